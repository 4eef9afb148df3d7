/* Measures a carrier's phase noise, and makes the attempts that follow more of it than steps of whole cells
 * can. This folder is only for the host. */
#pragma once

#include "rx/dsp/demod/evidence.h"
#include "rx/dsp/demod/noisy/code_aid.h"

enum { MAX_NOISY_ATTEMPTS = 5 };

typedef struct noisy_carrier noisy_carrier; /* Work space. */

noisy_carrier *noisy_carrier_create(const cell_frame *cells, size_t max_symbols); /* NULL: out of memory. */
void noisy_carrier_destroy(noisy_carrier *self);                                  /* Accepts NULL. */

code_aid *noisy_carrier_code_aid(noisy_carrier *self); /* For others to use between attempts. */

/* A frame that the cells hold, off its own carrier, at their levels but not yet corrected. */
typedef struct {
    const symbol_frame *frame;
    const qcrx_code *code; /* NULL, or that of which its LLRs are one codeword. */
    const phase_evidence *evidence;
    float noise;              /* N0 */
    float searched_frequency; /* The frequency search's likeliest. */
    size_t longest_data_run;
} loaded_frame;

float noisy_carrier_measure_deg(noisy_carrier *self, const loaded_frame *loaded); /* NaN if it cannot tell. */

typedef struct {
    const cell_phases *phases; /* NULL if there is no such attempt. Valid until the next call. */
    float frequency;           /* Relative to the cells' carrier. */

    /* If there is none. */
    unsigned n_attempts;  /* 0 on a steady carrier. */
    bool rules_out_cells; /* No attempt in steps of whole cells has a chance. */
} noisy_attempt;

/* The attempt of that rank, from 0. It writes LLRs to `planes`, as demap_exact does. */
noisy_attempt noisy_carrier_attempt(noisy_carrier *self, const loaded_frame *loaded, unsigned rank,
                                    int8_t *planes);
