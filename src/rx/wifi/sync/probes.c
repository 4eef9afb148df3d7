#include "rx/wifi/sync/probes.h"

#include "base/cpu.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/lane_math.h"
#include "rx/wifi/format/ppdu.h"

enum {
    DSSS_SYMBOL = 20,
    DSSS_SYMBOLS = DSSS_PROBE_SAMPLES / DSSS_SYMBOL - 1,
    DSSS_SUMMED = 16, /* Of each symbol's samples. */
    UNRELATED_LAG = 100,
};

static const float LEAST_DSSS_VARIANCE = 0.2f;  /* A clean preamble has 0.5 or more, and noise about 0.02. */
static const float MAX_WIDE_CORRELATION = 0.5f; /* Three samples apart, where Bluetooth has nearly 1. */
static const float LEAST_SHARE_ON_LINE = 0.6f;
static const float MAX_LEVEL_RATIO = 4;
static const float LEAST_DEVIATIONS = 4;

static float energy_in(const float complex *samples, size_t count)
{
    return crealf(inner_product(samples, samples, count));
}

static float correlation_at(const float complex *samples, size_t n_samples, size_t lag)
{
    if (n_samples <= lag)
        return 0;
    return cabsf(inner_product(samples + lag, samples, n_samples - lag)) /
           (energy_in(samples, n_samples) + FLT_MIN);
}

static bool is_wide(const float complex *samples, size_t n_samples)
{
    return correlation_at(samples, n_samples, 3) < MAX_WIDE_CORRELATION;
}

/* For how many samples, in whole symbols, the level stays that of the first. */
static size_t steady_length(const float complex *samples, size_t n_samples)
{
    const float first = energy_in(samples, WIFI_SYMBOL);
    size_t length = 0;
    for (; length + WIFI_SYMBOL <= n_samples; length += WIFI_SYMBOL) {
        const float energy = energy_in(samples + length, WIFI_SYMBOL);
        if (energy <= first / MAX_LEVEL_RATIO || energy >= first * MAX_LEVEL_RATIO)
            break;
    }
    return length;
}

typedef struct {
    float variance, mean_power;
} line_moments;

/* Of the products of neighbouring symbols. Zeros unless they lie along one line, as DBPSK's do. */
VECTORISED static line_moments moments_along_a_line(const float complex *samples, size_t n_symbols)
{
    float complex sum = 0, squares = 0;
    float power = 0;
    for (size_t symbol = 0; symbol < n_symbols; symbol++) {
        const float complex *now = samples + symbol * DSSS_SYMBOL, *next = now + DSSS_SYMBOL;
        float re = 0, im = 0, energy = FLT_MIN;
#pragma omp simd reduction(+ : re, im, energy)
        for (size_t i = 0; i < DSSS_SUMMED; i++) {
            const lane_complex product = lane_times(lane_get(next, i), lane_conjugate(lane_get(now, i)));
            re += product.re;
            im += product.im;
            energy += lane_power(lane_get(next, i)) + lane_power(lane_get(now, i));
        }
        const float complex correlation = (re + I * im) * (2 / energy);
        sum += correlation;
        squares += correlation * correlation;
        power += energy_of_sample(correlation);
    }
    if (sqrtf(energy_of_sample(squares)) < LEAST_SHARE_ON_LINE * power)
        return (line_moments){0};
    const float complex mean = sum / (float)n_symbols;
    return (line_moments){sqrtf(energy_of_sample(squares / (float)n_symbols - mean * mean)),
                          energy_of_sample(mean)};
}

/* A glance at a few symbols settles nearly every probe. The products must take both signs: a tone's do not
 * vary, and those of a field that repeats for only part of the probe vary from 0 to 1. */
bool looks_like_dsss(const float complex *samples)
{
    if (moments_along_a_line(samples, DSSS_SYMBOLS / 4).variance <= LEAST_DSSS_VARIANCE / 2)
        return false;
    const line_moments products = moments_along_a_line(samples, DSSS_SYMBOLS);
    return products.variance - products.mean_power > LEAST_DSSS_VARIANCE &&
           steady_length(samples, DSSS_PROBE_SAMPLES) + WIFI_SYMBOL > DSSS_PROBE_SAMPLES &&
           is_wide(samples, DSSS_PROBE_SAMPLES);
}

bool starts_inside_ofdm(const float complex *samples, size_t n_samples)
{
    const size_t length = steady_length(samples, n_samples);
    if (length == 0 || !is_wide(samples, length))
        return false;
    const float of_guards =
        fmaxf(correlation_at(samples, length, WIFI_FFT), correlation_at(samples, length, WIFI_HE_FFT));
    return of_guards > LEAST_DEVIATIONS / sqrtf((float)length) &&
           of_guards > 2 * correlation_at(samples, length, UNRELATED_LAG);
}
