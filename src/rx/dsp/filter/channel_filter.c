#include "rx/dsp/filter/channel_filter.h"

#include <liquid/liquid.h>
#include <math.h>

#include "base/arith.h"

static const double LEAST_DECIMATED_RATE = 1.95; /* Samples a symbol that the interpolator needs. */
static const double CLOCK_SLACK = 120e-6;        /* What the symbol clock makes up for at no loss. */

/* A pulse's energy beyond t symbols falls as 1 / (rolloff^2 t^3). This leaves about -55 dB, and room for a
 * resampler. */
static size_t reach_symbols(double rolloff)
{
    return (size_t)ceil(7 / cbrt(rolloff * rolloff)) + INTERPOLATOR_REACH;
}

unsigned channel_matched_taps(const channel_tuning *tuning, float taps[MAX_MATCHED_TAPS])
{
    const unsigned reach = MIN(tuning->reach_symbols - INTERPOLATOR_REACH - 1, MAX_MATCHED_TAPS / 4);
    liquid_firdes_rrcos(2, reach, (float)tuning->rolloff, 0, taps);
    scale_to_sum(taps, 4 * reach + 1, 1);
    return 4 * reach + 1;
}

/* Of symmetric taps, at a frequency in cycles a tap: a cosine series, by Clenshaw's recurrence. */
static double response_at(const float *taps, unsigned n_taps, double frequency)
{
    const double cosine = cos(2 * M_PI * frequency);
    double later = 0, latest = 0;
    for (unsigned i = 0; i < n_taps / 2; i++) {
        const double term = taps[i] + 2 * cosine * later - latest;
        latest = later;
        later = term;
    }
    return taps[n_taps / 2] + 2 * (cosine * later - latest);
}

/* It ends at its first zero. The side lobes beyond would only let a strong neighbour in. */
static void fill_response(channel_tuning *tuning, double bins_per_symbol_rate)
{
    float taps[MAX_MATCHED_TAPS];
    const unsigned n_taps = channel_matched_taps(tuning, taps);
    float complex *centre = tuning->response + CHANNEL_BINS / 2;
    for (int bin = 0; bin < CHANNEL_BINS / 2 && bin <= bins_per_symbol_rate; bin++) {
        const double response = response_at(taps, n_taps, bin / (2 * bins_per_symbol_rate));
        if (response <= 0)
            break;
        centre[bin] = centre[-bin] = (float)(response * tuning->gain / (double)tuning->fft_size);
    }
}

size_t channel_fft_size(double samples_per_symbol)
{
    return (size_t)(CHANNEL_BINS * exp2(floor(log2(samples_per_symbol / LEAST_DECIMATED_RATE))));
}

void channel_tuning_init(channel_tuning *tuning, double samples_per_symbol, double rolloff, double frequency,
                         float gain)
{
    const double decimation = (double)channel_fft_size(samples_per_symbol) / CHANNEL_BINS;
    const double bins_per_symbol_rate = CHANNEL_BINS * decimation / samples_per_symbol;
    const double step = samples_per_symbol / 2;
    const size_t reach = reach_symbols(rolloff);
    /* A multiple of 8 decimated samples keeps every FFT's input aligned. */
    const size_t margin = round_up((size_t)ceil((double)reach * samples_per_symbol / decimation), 8);
    *tuning = (channel_tuning){
        .samples_per_symbol = samples_per_symbol,
        .rolloff = rolloff,
        .step = fabs(step / decimation - 1) < CLOCK_SLACK ? decimation : step,
        .fft_size = channel_fft_size(samples_per_symbol),
        .centre_bin = lround(frequency * CHANNEL_BINS * decimation),
        .reach_symbols = reach,
        .margin_samples = (size_t)((double)margin * decimation),
        .gain = gain,
    };
    fill_response(tuning, bins_per_symbol_rate);
}

/* The input that the interpolator reads before the first output or after the last. */
static size_t interpolator_samples(const channel_tuning *tuning)
{
    return INTERPOLATOR_REACH * tuning->fft_size / CHANNEL_BINS;
}

size_t channel_outputs_from(const channel_tuning *tuning, size_t n_ffts)
{
    const size_t hop = tuning->fft_size - 2 * tuning->margin_samples;
    return (size_t)((double)(n_ffts * hop - 2 * interpolator_samples(tuning)) / tuning->step);
}

size_t channel_input_samples(const channel_tuning *tuning, size_t n_out)
{
    return (size_t)ceil((double)n_out * tuning->step) + 2 * tuning->margin_samples + 1;
}
