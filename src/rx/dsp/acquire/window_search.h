/* Looks for a carrier in one window of samples. */
#pragma once

#include "rx/dsp/acquire/carrier_meter.h"
#include "rx/dsp/acquire/preamble_probe.h"

typedef struct {
    uint64_t first_sample;
    preamble_probe *probe;     /* For when no line shows, unless it is NULL. */
    double recalled_frequency; /* It looks here first, unless this is NaN. */
    bool may_go_afield;        /* As far as Doppler reaches. */
    bool goes_only_afield;     /* The rest has been done in a window like this one. */
    bool searches_humps;       /* For edges that an echo has moved, which is slow. */
    bool is_steady;            /* The window's end is like the rest, so that may do for a strong carrier. */
    bool follows_shorter;      /* Shorter windows are looked in too. */
    bool precedes_longer;      /* This is the shortest, and the samples go on. */
} window_plan;

/* Which guesses showed no line, but were so weak or narrow that they might in a longer window. */
typedef enum { DOUBT_OF_NONE, DOUBT_OF_SOME, DOUBT_OF_BEST } window_doubt;

typedef struct {
    window_doubt doubt;
    double cost_ns, humps_cost_ns; /* The first leaves out the second. */
} window_outcome;

/* Fills the carrier, the correction and the tones of `found`, or returns false. */
bool search_window(carrier_meter *meter, sample_view view, const window_plan *plan, acquisition_result *found,
                   window_outcome *outcome);
