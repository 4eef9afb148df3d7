/* The known-answer codewords under QCRX_REFERENCE, one file for each family. A failure ends the test. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "qcrx/decoder.h"

enum { N_KNOWN_FAMILIES = 7 };

typedef struct {
    const char *name;
    const qcrx_code *code;
    const uint8_t *message;
    const uint8_t *codeword; /* All n bits. */
} known_answer;

/* Calls `check` for each line of one family's file. */
void for_each_known_answer(size_t family, void (*check)(const known_answer *answer));

/* Sends the line's own codeword through noise, and checks that the decoder gives its message. */
void check_known_answer_decodes(const known_answer *answer, qcrx_backend backend);

enum { N_REFERENCE_MATRICES = 10 };

typedef struct {
    const char *file;
    uint32_t lifting; /* To give as an option. */
    uint32_t n, m, k, z, n_edges, n_sent;
    const char *equals; /* A built-in code, or NULL. */
} reference_matrix;

extern const reference_matrix reference_matrices[N_REFERENCE_MATRICES];

qcrx_code *open_reference_matrix(const reference_matrix *matrix);
void check_random_frames_decode(const qcrx_code *code, qcrx_backend backend);
