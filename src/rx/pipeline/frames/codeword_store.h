/* Room for codewords of a waveform's largest code: those of one frame, or a pool that frames borrow from. */
#pragma once

#include "rx/open_waveform.h"

/* What has been spent on one codeword. */
typedef struct {
    unsigned n_attempts, n_iterations;
    float esn0_db; /* The frame's, at the codeword's latest attempt. */
} codeword_history;

typedef struct {
    waveform_codeword *codewords;
    codeword_history *history;
    int8_t *llr; /* These two hold the parts of all the codewords. */
    uint8_t *messages;
} codeword_store;

/* The store must be destroyed even if this fails. */
qcrx_status codeword_store_create(codeword_store *store, const open_waveform *wave, size_t n_codewords);
void codeword_store_destroy(codeword_store *store);
