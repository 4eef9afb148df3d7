/* A waveform's way to know its own carrier by a long run of known symbols, where no symbol clock shows. */
#pragma once

#include "rx/dsp/symbol_sampler.h"

typedef struct {
    /* Looks for one that starts in the first `n_periods`, and gives its frequency in cycles a symbol. NULL if
     * the waveform has none. */
    bool (*find)(void *context, const symbol_sampler *sampler, size_t n_periods, double *frequency);
    void *context;
    size_t max_periods, reach; /* The most for one call, and how much further it reads. */
} preamble_finder;
