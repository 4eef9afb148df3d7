#include "rx/band/grid.h"

#include <math.h>

#include "base/arith.h"
#include "rx/band/survey/survey.h"
#include "rx/dsp/fft_bank.h"

enum { LEAST_BINS = 2048, LEAST_STEP_HOPS = 8 };

static const double WIDEST_BIN_HZ = 1000; /* As long as a transform still fits the cache. */
static const double STEP_S = 0.02;
static const double LONGEST_STEP_SAMPLES = 1 << 23;

band_grid band_grid_for(double sample_rate_hz, double symbol_rate_hz)
{
    const double bin_hz =
        symbol_rate_hz > 0 ? fmin(WIDEST_BIN_HZ, symbol_rate_hz / (2 * SURVEY_LEAST_BINS)) : WIDEST_BIN_HZ;
    const size_t n_bins = power_of_two_from(fmin(fmax(sample_rate_hz / bin_hz, LEAST_BINS), BAND_MAX_BINS));
    const size_t margin = n_bins / BAND_MARGIN_PARTS, hop = n_bins - 2 * margin;
    const size_t step_hops =
        MAX((size_t)fmin(STEP_S * sample_rate_hz, LONGEST_STEP_SAMPLES) / hop, LEAST_STEP_HOPS);
    return (band_grid){
        sample_rate_hz, n_bins, margin, hop, step_hops, divide_up(step_hops, BAND_MAX_SPECTRA)};
}
