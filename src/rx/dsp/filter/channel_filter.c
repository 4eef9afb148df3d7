#include "rx/dsp/filter/channel_filter.h"

#include <liquid/liquid.h>
#include <math.h>

#include "base/arith.h"

static const double LEAST_DECIMATED_RATE = 1.95; /* Samples a symbol that the interpolator needs. */
static const double CLOCK_SLACK = 120e-6;        /* What the symbol clock makes up for at no loss. */

static const double LEAST_FLAT_OVERSAMPLING = 1.45; /* The same need, in samples an output. */
static const double FLAT_STOP_BAND_DB = 60;
enum { MAX_FLAT_REACH = 255 }; /* Outputs. */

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

/* In outputs to each side, by Kaiser's rule. */
static size_t flat_reach(double transition)
{
    return MIN((size_t)ceil((FLAT_STOP_BAND_DB - 7.95) / (2 * 14.36 * transition)), MAX_FLAT_REACH);
}

size_t channel_flat_tap_count(const channel_tuning *tuning, double taps_per_output)
{
    return 2 * (size_t)ceil((double)flat_reach(tuning->transition) * taps_per_output) + 1;
}

void channel_flat_taps(const channel_tuning *tuning, double taps_per_output, float *taps)
{
    const size_t n_taps = channel_flat_tap_count(tuning, taps_per_output);
    design_lowpass(taps, n_taps, (1 - tuning->transition) / 2 / taps_per_output, FLAT_STOP_BAND_DB);
    scale_to_sum(taps, (unsigned)n_taps, 1);
}

void channel_tuning_init_flat(channel_tuning *tuning, double step, double transition)
{
    const bool only_decimates = step == exp2(floor(log2(step)));
    const double decimation = only_decimates ? step : exp2(floor(log2(step / LEAST_FLAT_OVERSAMPLING)));
    const size_t reach = (size_t)ceil((double)flat_reach(transition) * step / decimation);
    *tuning = (channel_tuning){
        .samples_per_symbol = 2 * step,
        .step = step,
        .fft_size = (size_t)(CHANNEL_BINS * decimation),
        .margin_samples = (size_t)((double)round_up(reach + 2 * INTERPOLATOR_REACH, 8) * decimation),
        .transition = transition,
        .gain = 1,
    };
    float taps[4 * MAX_FLAT_REACH + 1];
    channel_flat_taps(tuning, 2, taps);
    const double bins_per_output_rate = CHANNEL_BINS * decimation / step;
    float complex *centre = tuning->response + CHANNEL_BINS / 2;
    for (int bin = 0; bin < bins_per_output_rate / 2; bin++)
        centre[bin] = centre[-bin] = (float)(response_at(taps, (unsigned)channel_flat_tap_count(tuning, 2),
                                                         bin / (2 * bins_per_output_rate)) /
                                             (double)tuning->fft_size);
}

double channel_tuning_mix(channel_tuning *tuning, double frequency)
{
    tuning->centre_bin = lround(frequency * (double)tuning->fft_size);
    return (double)tuning->centre_bin / (double)tuning->fft_size;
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
