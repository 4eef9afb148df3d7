/* A coherent search would have to try 2,000 frequencies and 16 headers at each sample. But a symbol times the
 * conjugate of an earlier one in its run is the same in every header, and a carrier only turns it. So:
 *
 *     for each lag up to 8, and both samples of a period:
 *         correlate those products with the header's, by FFT
 *     at each sample, add up the lags as each of 32 frequencies would turn them
 *     where that stands out, glance at the runs; where they do too, read the header coherently */
#include "rx/dvbs2/vlsnr/detector.h"

#include <stdlib.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/complex_math.h"

enum {
    FFT_SIZE = VLSNR_DETECTOR_PERIODS + VLSNR_RUNS_SYMBOLS,
    N_LAGS = 8,
    N_PRODUCTS = VLSNR_N_RUNS * (N_LAGS * VLSNR_RUN_SYMBOLS - N_LAGS * (N_LAGS + 1) / 2),
    N_FREQUENCIES = 32,
    N_FINE_FREQUENCIES = 128,
    TILE_PERIODS = 64,
    ECHO_PERIODS = 100, /* Of candidates that lie so near each other, only the strongest is tried. */
};

_Static_assert((FFT_SIZE & (FFT_SIZE - 1)) == 0, "the bank has only powers of two");
_Static_assert(VLSNR_DETECTOR_PERIODS % TILE_PERIODS == 0, "a block is whole tiles");

/* At -9.9 dB and the worst timing, a header has on average 8 deviations, and a score of 87. */
static const float LEAST_DEVIATIONS = 3.8f; /* Noise: once in 400 symbols. */
static const float LEAST_SCORE = 38;        /* Noise: less than once in 10^12 symbols. */

/* How far each step may leave the frequency off for the next. */
static const double LAG_ERROR = 0.016, GLANCE_ERROR = 0.005;
static const double INSTANT_ERROR = 0.5;
static const double ROUNDING_SHARE = 1e-5; /* Of a block's energy. In silence, the FFT's errors are all. */

/* What the lags show at one of the two samples of each period. */
typedef struct {
    float complex *correlations[N_LAGS]; /* Conjugated. */
    float deviations[VLSNR_DETECTOR_PERIODS];
} lag_sums;

struct vlsnr_detector {
    const fft_bank *ffts;
    const vlsnr_reader *reader;
    float complex *memory, *symbols, *products, *spectrum;
    bool has_patterns; /* Most receivers never need them. */
    float complex *patterns[N_LAGS];
    lane_complex turns[N_FINE_FREQUENCIES];
    lag_sums sums[2];
};

vlsnr_detector *vlsnr_detector_create(const fft_bank *ffts, const vlsnr_reader *reader)
{
    vlsnr_detector *detector = calloc(1, sizeof *detector);
    float complex *next = fft_buffer((3 + 3 * N_LAGS) * FFT_SIZE + N_LAGS);
    if (!detector || !next) {
        free(detector);
        free(next);
        return NULL;
    }
    detector->ffts = ffts;
    detector->reader = reader;
    detector->memory = detector->products = next;
    detector->spectrum = next += FFT_SIZE;
    for (size_t lag = 0; lag < N_LAGS; lag++) {
        detector->patterns[lag] = next += FFT_SIZE;
        detector->sums[0].correlations[lag] = next += FFT_SIZE;
        detector->sums[1].correlations[lag] = next += FFT_SIZE;
    }
    detector->symbols = next + FFT_SIZE;
    return detector;
}

void vlsnr_detector_destroy(vlsnr_detector *detector)
{
    if (detector)
        free(detector->memory);
    free(detector);
}

/* Each of `a` times the conjugate of its `b`. */
VECTORISED static void multiply_conjugates(float complex *restrict out, const float complex *a,
                                           const float complex *b)
{
    for (size_t i = 0; i < FFT_SIZE; i++)
        lane_set(out, i, lane_times(lane_get(a, i), lane_conjugate(lane_get(b, i))));
}

static void make_patterns(vlsnr_detector *detector)
{
    const float complex *runs = detector->reader->runs;
    for (size_t lag = 1; lag <= N_LAGS; lag++) {
        memset(detector->products, 0, FFT_SIZE * sizeof *detector->products);
        for (size_t i = 0; i < VLSNR_RUNS_SYMBOLS; i++)
            if (i % VLSNR_RUN_SYMBOLS + lag < VLSNR_RUN_SYMBOLS)
                detector->products[i] = runs[i + lag] * conjf(runs[i]) / FFT_SIZE;
        fft_forward(detector->ffts, FFT_SIZE, detector->products, detector->patterns[lag - 1]);
    }
    for (size_t i = 0; i < N_FINE_FREQUENCIES; i++)
        detector->turns[i] = lane_phasor((float)i / N_FINE_FREQUENCIES);
    detector->has_patterns = true;
}

/* Raises `best` to the sum of the lags at each of four frequencies: f, -f, and those plus one half. */
LANE_INLINE void try_frequencies(float *restrict best, const float re[N_LAGS][TILE_PERIODS],
                                 const float im[N_LAGS][TILE_PERIODS], const lane_complex turns[N_LAGS])
{
#pragma omp simd
    for (int i = 0; i < TILE_PERIODS; i++) {
        float odd_cosines = 0, odd_sines = 0, even_cosines = 0, even_sines = 0;
#pragma GCC unroll 4
        for (int lag = 0; lag < N_LAGS; lag += 2) {
            odd_cosines += re[lag][i] * turns[lag].re;
            odd_sines += im[lag][i] * turns[lag].im;
            even_cosines += re[lag + 1][i] * turns[lag + 1].re;
            even_sines += im[lag + 1][i] * turns[lag + 1].im;
        }
        best[i] = lane_max(best[i], even_cosines + lane_max(fabsf(odd_cosines + odd_sines) + even_sines,
                                                            fabsf(odd_cosines - odd_sines) - even_sines));
    }
}

VECTORISED static void add_lags(const vlsnr_detector *detector, lag_sums *sums)
{
    lane_complex turns[N_FREQUENCIES / 4 + 1][N_LAGS];
    for (size_t step = 0; step < COUNT_OF(turns); step++)
        for (size_t lag = 1; lag <= N_LAGS; lag++)
            turns[step][lag - 1] =
                detector->turns[step * lag * (N_FINE_FREQUENCIES / N_FREQUENCIES) % N_FINE_FREQUENCIES];
    for (size_t first = 0; first < VLSNR_DETECTOR_PERIODS; first += TILE_PERIODS) {
        float re[N_LAGS][TILE_PERIODS], im[N_LAGS][TILE_PERIODS];
        for (size_t lag = 0; lag < N_LAGS; lag++)
            for (size_t i = 0; i < TILE_PERIODS; i++)
                split_set((split_complex){re[lag], im[lag]}, i, lane_get(sums->correlations[lag], first + i));
        memset(sums->deviations + first, 0, TILE_PERIODS * sizeof *sums->deviations);
        for (size_t step = 0; step < COUNT_OF(turns); step++)
            try_frequencies(sums->deviations + first, re, im, turns[step]);
    }
}

/* A product of noise has the symbols' mean power as its deviation. */
static void divide_by_deviation(lag_sums *sums, const float complex *symbols)
{
    const float per_energy = sqrtf(N_PRODUCTS / 2.0f) / VLSNR_RUNS_SYMBOLS;
    const double least = ROUNDING_SHARE * crealf(inner_product(symbols, symbols, FFT_SIZE)) + 1e-12;
    double energy = least + crealf(inner_product(symbols, symbols, VLSNR_RUNS_SYMBOLS));
    for (size_t i = 0; i < VLSNR_DETECTOR_PERIODS; i++) {
        sums->deviations[i] /= per_energy * (float)energy;
        energy += energy_of_sample(symbols[i + VLSNR_RUNS_SYMBOLS]) - energy_of_sample(symbols[i]);
    }
}

static void correlate_lags(vlsnr_detector *detector, const symbol_sampler *sampler, double first,
                           lag_sums *sums)
{
    sampler->read(sampler->source, first + VLSNR_FIRST_RUN, FFT_SIZE + N_LAGS, detector->symbols);
    for (size_t lag = 1; lag <= N_LAGS; lag++) {
        multiply_conjugates(detector->products, detector->symbols + lag, detector->symbols);
        fft_forward(detector->ffts, FFT_SIZE, detector->products, detector->spectrum);
        multiply_conjugates(detector->products, detector->patterns[lag - 1], detector->spectrum);
        fft_forward(detector->ffts, FFT_SIZE, detector->products, sums->correlations[lag - 1]);
    }
    add_lags(detector, sums);
    divide_by_deviation(sums, detector->symbols);
}

/* A header that is inverted seems half a symbol rate away. */
static vlsnr_sighting guess_carrier(const vlsnr_detector *detector, const lag_sums *sums, size_t period)
{
    float best = 0;
    double frequency = 0;
    for (size_t step = 0; step < N_FINE_FREQUENCIES; step++) {
        float sum = 0;
        for (size_t lag = 1; lag <= N_LAGS; lag++)
            sum += lane_times(lane_get(sums->correlations[lag - 1], period),
                              detector->turns[step * lag % N_FINE_FREQUENCIES])
                       .re;
        if (sum > best) {
            best = sum;
            frequency = (double)step / N_FINE_FREQUENCIES;
        }
    }
    return (vlsnr_sighting){.frequency = remainder(frequency, 0.5), .inverted = fabs(frequency - 0.5) < 0.25};
}

static float deviations_at(const vlsnr_detector *detector, size_t sample)
{
    return detector->sums[sample % 2].deviations[sample / 2];
}

bool vlsnr_confirm(const vlsnr_reader *reader, const symbol_sampler *sampler, vlsnr_sighting guess,
                   vlsnr_sighting *found)
{
    *found = vlsnr_read(reader, sampler, guess, 0, GLANCE_ERROR);
    if (found->score > LEAST_SCORE * 2 / 3)
        *found = vlsnr_read(reader, sampler, *found, INSTANT_ERROR, GLANCE_ERROR);
    return found->score > 2 * LEAST_SCORE ||
           (found->score > LEAST_SCORE && !vlsnr_is_plain_bpsk(sampler, found->instant, found->frequency));
}

bool vlsnr_detect(vlsnr_detector *detector, const symbol_sampler *sampler, double first, size_t n_periods,
                  vlsnr_sighting *found)
{
    if (!detector->has_patterns)
        make_patterns(detector);
    correlate_lags(detector, sampler, first, &detector->sums[0]);
    if (!sampler->holds_symbols)
        correlate_lags(detector, sampler, first + 0.5, &detector->sums[1]);
    const size_t n_samples = 2 * n_periods, stride = sampler->holds_symbols ? 2 : 1;
    for (size_t sample = 0; sample < n_samples; sample += stride) {
        if (!(deviations_at(detector, sample) > LEAST_DEVIATIONS))
            continue;
        size_t best = sample;
        for (const size_t end = MIN(sample + 2 * ECHO_PERIODS, n_samples); sample + stride < end;) {
            sample += stride;
            best = deviations_at(detector, sample) > deviations_at(detector, best) ? sample : best;
        }
        vlsnr_sighting guess = guess_carrier(detector, &detector->sums[best % 2], best / 2);
        guess.instant = first + (double)best / 2;
        if (vlsnr_glance(detector->reader, sampler, &guess, LAG_ERROR) > VLSNR_LEAST_GLANCE &&
            vlsnr_confirm(detector->reader, sampler, guess, found))
            return true;
    }
    return false;
}
