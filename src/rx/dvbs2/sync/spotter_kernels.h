/* Header correlation on the card, at both samples of every period, as the timing is not known yet:
 *
 *     gate       flags the places that correlate with the start of frame
 *     compact    lists them
 *     correlate  tries all 256 headers at each, and marks those that score as wanted by the host */
#pragma once

#include "rx/dsp/card/filter_kernels.h"
#include "rx/dvbs2/header_score.h"

enum {
    SPOTTED_SYMBOLS = DVBS2_SOF_SYMBOLS + DVBS2_PLS_SYMBOLS,
    SPOTTED_SLACK_PERIODS = 3, /* To each side, for the timing. */
    PAGE_PLACES = 2 * PAGE_PERIODS,
};

/* Its pointers are the card's. */
typedef struct {
    filter_job *pages;
    bool inverted;
    complex_float factors[SPOTTED_SYMBOLS]; /* They take PLS 0's header and the carrier off. */
    uint32_t *flags;                        /* PAGE_PLACES for each of the gate's teams. */
    uint32_t *places, *n_places;
    uint32_t n_correlating_teams;
} spotter_job;

extern const card_kernel gate_kernel, correlate_kernel;
