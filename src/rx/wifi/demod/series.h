/* Smooths a quantity that is measured once a symbol, such as the carrier's phase, as far as it allows.
 *
 * A line is fitted, and what is left goes through a two-sided exponential window. Its width is the one that
 * best predicts each value from the others (leave-one-out cross-validation). Each value then keeps as much of
 * its own measurement as the prediction's error calls for, so that jumps are followed. */
#pragma once

#include "rx/wifi/format/ppdu.h"

enum { SERIES_MAX_VALUES = WIFI_MAX_SYMBOLS + 1, SERIES_N_WIDTHS = 8 };

#define SERIES_LEAST_WEIGHT 1e-6f

/* Value 0 is the training field's, at time 0, and value m + 1 that of data symbol m. */
typedef struct {
    size_t count; /* At least 2. */
    float time[SERIES_MAX_VALUES];
    float value[SERIES_MAX_VALUES];
    float weight[SERIES_MAX_VALUES]; /* The inverse of the value's variance. */
    /* Work space: for each width, the weighted sum of a value's neighbours, and of their weights. */
    float sums[SERIES_MAX_VALUES][SERIES_N_WIDTHS], weights[SERIES_MAX_VALUES][SERIES_N_WIDTHS];
} series;

/* Smooths the values in place, and returns the line's slope. Beforehand, that is taken to be 0 within
 * slope_spread. */
float series_smooth(series *self, float slope_spread);
