/* Keeps a costly search to one part in 32 of a long input, but lets it run on for a while after a rest. It
 * searches in bursts that are long enough to hold a frame. Everything is counted in symbols. */
#pragma once

#include <math.h>
#include <stdbool.h>

enum { RATION_BURST_SYMBOLS = 36000, RATION_FULL_SYMBOLS = 8 * RATION_BURST_SYMBOLS, RATION_PARTS = 32 };

/* Start from zeros, which is a full one. */
typedef struct {
    double n_owed, n_left_in_burst;
} search_ration;

/* For all the input that passes, searched or not. */
static inline void search_ration_earn(search_ration *ration, double n_symbols)
{
    ration->n_owed = fmax(ration->n_owed - n_symbols / RATION_PARTS, 0);
}

/* Whether to search the next symbols. Unless something `is_likely` there, only a full ration starts a burst.
 */
static inline bool search_ration_spend(search_ration *ration, double n_symbols, bool is_likely)
{
    if (ration->n_left_in_burst <= 0) {
        if (ration->n_owed > (is_likely ? RATION_FULL_SYMBOLS - RATION_BURST_SYMBOLS : 0))
            return false;
        ration->n_owed += RATION_BURST_SYMBOLS;
        ration->n_left_in_burst += RATION_BURST_SYMBOLS;
    }
    ration->n_left_in_burst -= n_symbols;
    return true;
}
