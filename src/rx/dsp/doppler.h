/* The most that a low orbit does to a carrier: an overhead pass at 400 km, in X band. */
#pragma once

#include <math.h>

#define DOPPLER_MAX_SHIFT_HZ 210e3
#define DOPPLER_MAX_DRIFT_HZ_PER_S 4e3
#define DOPPLER_MAX_DRIFT_CHANGE_PER_S 0.03 /* As a share of the drift itself. */

/* In cycles a symbol, each symbol. Past the cap, a long frame would leave its matched filter. */
static inline double doppler_max_drift(double symbol_rate_hz)
{
    const double cap = 1e-5;
    return fmin(DOPPLER_MAX_DRIFT_HZ_PER_S / (symbol_rate_hz * symbol_rate_hz), cap);
}

/* The share of itself by which a drift may change in one symbol. Slower rates count as the slowest. */
static inline double doppler_max_drift_change(double symbol_rate_hz)
{
    const double slowest_hz = 5e3;
    return DOPPLER_MAX_DRIFT_CHANGE_PER_S / fmax(symbol_rate_hz, slowest_hz);
}
