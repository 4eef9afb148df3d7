#include "rx/dsp/acquire/symbol_rate.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/acquire/band_columns.h"
#include "rx/dsp/acquire/line_shape.h"
#include "rx/dsp/complex_math.h"

enum {
    LEAST_RATE_BINS = 256, /* The symbol rate spans this many bins, or up to twice as many. */
    LEAST_SPECTRA = 4,
    MAX_SPECTRA = 2 * RATE_ESTIMATOR_MAX_SYMBOLS / LEAST_RATE_BINS + 2,
    MAX_BAND_VALUES = 3 * RATE_ESTIMATOR_MAX_SYMBOLS / 2,
    PADDING = 2, /* Of the transform over time, at least. */
    MAX_LINE_BINS = 4 * MAX_SPECTRA,
    REFINEMENTS = 4,
    GHOST_BINS = 2, /* A line shows again, more weakly, every so many bins away. */
    FLAT_PARTS = 2, /* Of the bins within each edge, that are compared for flatness. */
};

static const double HALF_BAND = 0.3;          /* Symbol rates kept to each side of an edge. */
static const double LEAST_SNR = 20;           /* Noise gets there in about one search of 10^4. */
static const double ERROR_PER_ROLLOFF = 1.5;  /* At an SNR of 1. */
static const double LEAST_SURE_ROLLOFF = 0.1; /* A narrower arch may be a chance peak in a wider one. */
static const float LOUDEST_BIN = 1.5f;        /* Of the carrier's level. More is a neighbour or a spur. */
static const float FAINTEST_BIN = 0.05f;      /* Of that level. Any line in fainter ones is leakage. */
static const double FLAT_RATIO = 1.25;        /* Between the parts of a spectrum that counts as flat. */
static const double UNEVEN_ERROR = 0.04;      /* A slope across the bands moves the arch this much further. */

/* The search round a hump. Its arch is a staircase, whose centre moves by two stairs at a time. */
enum { N_STAIRS = 5 };
static const float STAIR_HEIGHTS[N_STAIRS] = {0.31f, 0.81f, 1, 0.81f, 0.31f};
static const double SEARCH_ROLLOFF = 0.15;
static const double SEARCH_SNR = 26; /* Noise gets there as seldom as to LEAST_SNR from a guess. */
static const double SEARCH_RATE_ERROR = 0.004;

/* A band's power in each bin, and what turned the loud ones down. */
typedef struct {
    float power[MAX_BAND], gain[MAX_BAND];
    float level; /* The carrier's. */
} band_levels;

struct symbol_rate_estimator {
    const fft_bank *ffts;
    spectrogram *spectra;
    const double *rolloffs;
    size_t n_rolloffs;

    /* One row of `width` bins for each spectrum, centred on the bin of an edge. */
    float complex *lower, *upper;
    size_t n_bins, n_spectra;
    long lower_bin, upper_bin, half_width, width;
    band_levels lower_levels, upper_levels;

    float complex *products, *transform;

    band_columns *columns;
    float (*stairs)[2 * MAX_SPECTRA]; /* The sums under each, as a ring. */
};

/* The bands moved `spread` bins further apart, and the line that their product then shows. */
typedef struct {
    long spread;
    double frequency; /* Cycles from one spectrum to the next. */
    double power;
} line_peak;

symbol_rate_estimator *symbol_rate_estimator_create(const fft_bank *ffts, spectrogram *spectra,
                                                    const double *rolloffs, size_t n_rolloffs)
{
    symbol_rate_estimator *estimator = malloc(sizeof *estimator);
    if (!estimator)
        return NULL;
    *estimator = (symbol_rate_estimator){
        .ffts = ffts,
        .spectra = spectra,
        .rolloffs = rolloffs,
        .n_rolloffs = n_rolloffs,
        .lower = fft_buffer(MAX_BAND_VALUES),
        .upper = fft_buffer(MAX_BAND_VALUES),
        .products = fft_buffer(MAX_LINE_BINS),
        .transform = fft_buffer(MAX_LINE_BINS),
        .columns = band_columns_create(MAX_BAND_VALUES),
        .stairs = malloc(N_STAIRS * sizeof *estimator->stairs),
    };
    if (estimator->lower && estimator->upper && estimator->products && estimator->transform &&
        estimator->columns && estimator->stairs)
        return estimator;
    symbol_rate_estimator_destroy(estimator);
    return NULL;
}

void symbol_rate_estimator_destroy(symbol_rate_estimator *estimator)
{
    if (!estimator)
        return;
    free(estimator->lower);
    free(estimator->upper);
    free(estimator->products);
    free(estimator->transform);
    band_columns_destroy(estimator->columns);
    free(estimator->stairs);
    free(estimator);
}

static float mean_of(const float *values, long n_values)
{
    float sum = 0;
    for (long k = 0; k < n_values; k++)
        sum += values[k] / (float)n_values;
    return sum;
}

/* Measures each bin's power, and turns down those above the carrier's level. That is read from the third of
 * the band that starts at `inner`. */
static void level_band(const symbol_rate_estimator *estimator, float complex *band, long inner,
                       band_levels *levels)
{
    float *power = levels->power;
    memset(power, 0, estimator->width * sizeof *power);
    for (size_t t = 0; t < estimator->n_spectra; t++)
        for (long k = 0; k < estimator->width; k++)
            power[k] += energy_of_sample(band[t * estimator->width + k]) / (float)estimator->n_spectra;
    levels->level = mean_of(power + inner, estimator->width / 3);
    for (long k = 0; k < estimator->width; k++) {
        const float loudest = LOUDEST_BIN * levels->level;
        levels->gain[k] = power[k] > loudest ? loudest / power[k] : 1;
        for (size_t t = 0; power[k] > loudest && t < estimator->n_spectra; t++)
            band[t * estimator->width + k] *= levels->gain[k];
    }
}

static void gather_bands(symbol_rate_estimator *estimator, const sample_correction *correction,
                         sample_view view, const carrier_guess *guess)
{
    const size_t n_bins = MIN(power_of_two_from(LEAST_RATE_BINS / guess->symbol_rate), SPECTROGRAM_MAX_BINS);
    const size_t n_samples = MIN(view.n_samples, (size_t)(RATE_ESTIMATOR_MAX_SYMBOLS / guess->symbol_rate));
    view = (sample_view){view.samples + (view.n_samples - n_samples), n_samples};
    estimator->n_bins = n_bins;
    estimator->lower_bin = lround((guess->frequency - guess->symbol_rate / 2) * (double)n_bins);
    estimator->upper_bin = estimator->lower_bin + lround(guess->symbol_rate * (double)n_bins);
    estimator->half_width = (long)(HALF_BAND * guess->symbol_rate * (double)n_bins);
    estimator->width = 2 * estimator->half_width + 1;
    estimator->n_spectra = spectrogram_start(estimator->spectra, correction, view, n_bins);
    estimator->n_spectra = MIN(estimator->n_spectra, MAX_SPECTRA);
    for (size_t t = 0; t < estimator->n_spectra; t++) {
        const float complex *bins = spectrogram_next(estimator->spectra);
        float complex *lower = estimator->lower + t * estimator->width,
                      *upper = estimator->upper + t * estimator->width;
        for (long k = 0; k < estimator->width; k++) {
            lower[k] = bins[(size_t)(estimator->lower_bin - estimator->half_width + k) & (n_bins - 1)];
            upper[k] = bins[(size_t)(estimator->upper_bin - estimator->half_width + k) & (n_bins - 1)];
        }
    }
    level_band(estimator, estimator->lower, estimator->width - estimator->width / 3,
               &estimator->lower_levels);
    level_band(estimator, estimator->upper, 0, &estimator->upper_levels);
}

/* False if the spectrum slopes or ripples within the edges. */
static bool is_flat(const symbol_rate_estimator *estimator)
{
    const long n_bins = estimator->width / (4 * FLAT_PARTS);
    double least = INFINITY, greatest = 0;
    for (long part = 0; part < FLAT_PARTS; part++) {
        const float *lower = estimator->lower_levels.power + estimator->width - (part + 1) * n_bins;
        const double lower_mean = mean_of(lower, n_bins);
        const double upper_mean = mean_of(estimator->upper_levels.power + part * n_bins, n_bins);
        least = fmin(least, fmin(lower_mean, upper_mean));
        greatest = fmax(greatest, fmax(lower_mean, upper_mean));
    }
    return greatest < FLAT_RATIO * least;
}

/* The middles of the two bands within their rows, once they are spread. */
static long lower_middle(const symbol_rate_estimator *estimator, long spread)
{
    return estimator->half_width - spread / 2;
}

static long upper_middle(const symbol_rate_estimator *estimator, long spread)
{
    return lower_middle(estimator, spread) + spread;
}

static const float complex *lower_at(const symbol_rate_estimator *estimator, size_t t, long spread)
{
    return estimator->lower + t * estimator->width + lower_middle(estimator, spread);
}

static const float complex *upper_at(const symbol_rate_estimator *estimator, size_t t, long spread)
{
    return estimator->upper + t * estimator->width + upper_middle(estimator, spread);
}

/* Of the carrier whose bands are so spread, and moved up by `shift` bins. */
static double centre_frequency(const symbol_rate_estimator *estimator, long spread, double shift)
{
    const long both = estimator->lower_bin + lower_middle(estimator, spread) + estimator->upper_bin +
                      upper_middle(estimator, spread) - 2 * estimator->half_width;
    return ((double)both / 2 + shift) / (double)estimator->n_bins;
}

VECTORISED static float complex weighted_product(const float complex *upper, const float complex *lower,
                                                 const float *weights, long n_bins)
{
    const float *u = (const float *)upper, *l = (const float *)lower;
    float real = 0, imaginary = 0;
#pragma omp simd reduction(+ : real, imaginary)
    for (long k = 0; k < n_bins; k++) {
        real += weights[k] * (u[2 * k] * l[2 * k] + u[2 * k + 1] * l[2 * k + 1]);
        imaginary += weights[k] * (u[2 * k + 1] * l[2 * k] - u[2 * k] * l[2 * k + 1]);
    }
    return real + I * imaginary;
}

static void multiply_bands(symbol_rate_estimator *estimator, long spread, const float *arch, long reach)
{
    for (size_t t = 0; t < estimator->n_spectra; t++)
        estimator->products[t] =
            weighted_product(upper_at(estimator, t, spread) - reach, lower_at(estimator, t, spread) - reach,
                             arch, 2 * reach + 1);
}

/* Spectra are half a window apart, so a line at a whole number b of bins turns by b / 2 cycles each time.
 * This looks half a bin to each side of the bands' distance. */
static line_peak strongest_line(symbol_rate_estimator *estimator, long spread)
{
    const size_t size = power_of_two_from(PADDING * (double)MAX(estimator->n_spectra, LEAST_SPECTRA));
    memset(estimator->products + estimator->n_spectra, 0,
           (size - estimator->n_spectra) * sizeof *estimator->products);
    fft_forward(estimator->ffts, size, estimator->products, estimator->transform);
    const long middle = (estimator->upper_bin - estimator->lower_bin + spread) * (long)size / 2;
    line_peak best = {.spread = spread};
    for (long i = middle - (long)size / 4; i <= middle + (long)size / 4; i++) {
        const double power = energy_of_sample(estimator->transform[(size_t)i & (size - 1)]);
        if (power > best.power)
            best = (line_peak){spread, (double)i / (double)size, power};
    }
    return best;
}

static double complex line_at(const symbol_rate_estimator *estimator, double frequency)
{
    const double complex step = phasor_of_cycles(-frequency);
    double complex turn = 1, sum = 0;
    for (size_t t = 0; t < estimator->n_spectra; t++, turn *= step)
        sum += estimator->products[t] * turn;
    return sum;
}

static void refine_peak(const symbol_rate_estimator *estimator, line_peak *peak)
{
    const double step = 0.25 / (double)estimator->n_spectra;
    for (int i = 0; i < REFINEMENTS; i++)
        peak->frequency += step * parabola_peak(cabs(line_at(estimator, peak->frequency - step)),
                                                cabs(line_at(estimator, peak->frequency)),
                                                cabs(line_at(estimator, peak->frequency + step)));
    peak->power = energy_of(line_at(estimator, peak->frequency));
}

/* The power that the line would have if the bands were unrelated. */
static double chance_power(const symbol_rate_estimator *estimator, long spread, const float *arch, long reach)
{
    double power = 0;
    for (size_t t = 0; t < estimator->n_spectra; t++) {
        const float complex *lower = lower_at(estimator, t, spread) - reach,
                            *upper = upper_at(estimator, t, spread) - reach;
        for (long k = 0; k <= 2 * reach; k++)
            power += energy_of_sample(arch[k] * upper[k] * lower[k]);
    }
    return HANN_CORRELATION * power;
}

/*     for each distance between the bands, in whole bins:
 *         for each spectrum: sum upper times conjugate lower, under the arch
 *         transform those sums over time, and take the strongest line
 *     refine the best line's frequency, and compare its power with what chance would give
 *
 * Leaves the peak's own products in line->products. */
static line_peak find_line(symbol_rate_estimator *estimator, const carrier_guess *guess, double *snr)
{
    const double rate_bins = guess->symbol_rate * (double)estimator->n_bins;
    const long max_spread = (long)ceil(guess->rate_error * rate_bins) + GHOST_BINS;
    float arch[MAX_BAND];
    const long reach =
        make_arch(arch, guess->rolloff * rate_bins, estimator->half_width - (max_spread + 1) / 2);
    line_peak best = {0};
    for (long spread = -max_spread; spread <= max_spread; spread++) {
        multiply_bands(estimator, spread, arch, reach);
        const line_peak peak = strongest_line(estimator, spread);
        if (peak.power > best.power)
            best = peak;
    }
    multiply_bands(estimator, best.spread, arch, reach);
    refine_peak(estimator, &best);
    const bool is_real = best.power > 0 && labs(best.spread) <= max_spread - GHOST_BINS;
    *snr = is_real ? best.power / chance_power(estimator, best.spread, arch, reach) : 0;
    return best;
}

static void measure_profile(const symbol_rate_estimator *estimator, const line_peak *peak,
                            line_profile *profile)
{
    const long reach = estimator->half_width - (labs(peak->spread) + 1) / 2;
    const double complex step = phasor_of_cycles(-peak->frequency);
    double complex turn =
        conj(line_at(estimator, peak->frequency)) / (sqrt(peak->power) * (double)estimator->n_spectra);
    *profile = (line_profile){.reach = reach, .rate_bins = 2 * peak->frequency};
    for (size_t t = 0; t < estimator->n_spectra; t++, turn *= step) {
        const float complex *lower = lower_at(estimator, t, peak->spread),
                            *upper = upper_at(estimator, t, peak->spread);
        for (long k = -reach; k <= reach; k++) {
            const float complex product = upper[k] * conjf(lower[k]) * (float complex)turn;
            profile->strength[MAX_HALF_BAND + k] += product;
            profile->chance_power[MAX_HALF_BAND + k] += energy_of_sample(product);
        }
    }
    for (long k = -reach; k <= reach; k++)
        profile->gain[MAX_HALF_BAND + k] =
            estimator->lower_levels.gain[lower_middle(estimator, peak->spread) + k] *
            estimator->upper_levels.gain[upper_middle(estimator, peak->spread) + k];
}

/* Fills in all but the SNR. */
static void describe_fit(const symbol_rate_estimator *estimator, const line_peak *peak,
                         const line_shape *shape, carrier_fit *fit)
{
    const band_levels *lower = &estimator->lower_levels, *upper = &estimator->upper_levels;
    const long centre = lround(shape->arch_centre);
    fit->symbol_rate = 2 * peak->frequency / (double)estimator->n_bins;
    fit->power = (lower->level + upper->level) / 2 * fit->symbol_rate;
    fit->rolloff = shape->rolloff;
    fit->frequency = centre_frequency(estimator, peak->spread, shape->centre);
    fit->coherence = shape->height / sqrtf(lower->power[lower_middle(estimator, peak->spread) + centre] *
                                           upper->power[upper_middle(estimator, peak->spread) + centre]);
    fit->frequency_error = ERROR_PER_ROLLOFF * MAX(fit->rolloff, LEAST_SURE_ROLLOFF) / sqrt(fit->snr) +
                           (shape->is_rippled || !is_flat(estimator) ? UNEVEN_ERROR : 0);
}

bool estimate_symbol_rate(symbol_rate_estimator *estimator, const sample_correction *correction,
                          sample_view view, const carrier_guess *guess, carrier_fit *fit)
{
    gather_bands(estimator, correction, view, guess);
    const line_peak peak = find_line(estimator, guess, &fit->snr);
    if (!(fit->snr > LEAST_SNR))
        return false;
    line_profile profile;
    measure_profile(estimator, &peak, &profile);
    const line_shape shape =
        fit_line_shape(estimator->ffts, &profile, estimator->rolloffs, estimator->n_rolloffs);
    fit->snr /= shape.excess;
    if (!(fit->snr > LEAST_SNR) || shape.rolloff == 0)
        return false;
    describe_fit(estimator, &peak, &shape, fit);
    return true;
}

static float levelled_power(const band_levels *levels, long bin)
{
    return MAX(levels->power[bin] * levels->gain[bin] * levels->gain[bin], FAINTEST_BIN * levels->level);
}

/* As chance_power, but from the bins' mean powers, which is far quicker. */
static double expected_power(const symbol_rate_estimator *estimator, long spread, long shift,
                             const float *arch, long reach)
{
    const long lower = lower_middle(estimator, spread) + shift - reach,
               upper = upper_middle(estimator, spread) + shift - reach;
    double power = 0;
    for (long k = 0; k <= 2 * reach; k++)
        power += arch[k] * arch[k] * levelled_power(&estimator->lower_levels, lower + k) *
                 levelled_power(&estimator->upper_levels, upper + k);
    return HANN_CORRELATION * (double)estimator->n_spectra * power;
}

/* As multiply_bands, for the arch that starts `first` bins from the bands' middles and is the `index`th of
 * its spread. It shares three stairs with the one before. */
static void multiply_stairs(symbol_rate_estimator *estimator, long spread, long first, long stair_bins,
                            long index)
{
    const size_t n_spectra = estimator->n_spectra;
    const float *sums[N_STAIRS];
    for (long i = 0; i < N_STAIRS; i++) {
        float *stair = estimator->stairs[(2 * index + i) % N_STAIRS];
        const long bin = first + i * stair_bins;
        if (index == 0 || i >= N_STAIRS - 2)
            band_columns_multiply(estimator->columns, lower_middle(estimator, spread) + bin,
                                  upper_middle(estimator, spread) + bin, stair_bins, stair);
        sums[i] = stair;
    }
    float *restrict products = (float *)estimator->products;
#pragma omp simd
    for (size_t t = 0; t < n_spectra; t++) {
        float real = 0, imaginary = 0;
        for (int i = 0; i < N_STAIRS; i++) {
            real += STAIR_HEIGHTS[i] * sums[i][t];
            imaginary += STAIR_HEIGHTS[i] * sums[i][n_spectra + t];
        }
        products[2 * t] = real;
        products[2 * t + 1] = imaginary;
    }
}

/* As find_line, over every pair of edges that the bands hold. The guess's score is its line's SNR. */
static carrier_guess search_bands(symbol_rate_estimator *estimator, const carrier_limits *limits,
                                  double hump_rate)
{
    const double n_bins = (double)estimator->n_bins;
    const long distance = estimator->upper_bin - estimator->lower_bin;
    const long stair_bins = (long)(SEARCH_ROLLOFF / N_STAIRS * hump_rate * n_bins) | 1;
    const long step = 2 * stair_bins, reach = N_STAIRS * stair_bins / 2;
    if (reach > estimator->half_width)
        return (carrier_guess){0};
    float arch[MAX_BAND];
    for (long k = 0; k <= 2 * reach; k++)
        arch[k] = STAIR_HEIGHTS[k / stair_bins];
    band_columns_load(estimator->columns, estimator->lower, estimator->upper, estimator->n_spectra,
                      estimator->width);
    const long room = estimator->half_width - reach;
    const long last = MIN(2 * room, (long)ceil(limits->greatest_rate * n_bins) - distance);
    carrier_guess best = {.rate_error = SEARCH_RATE_ERROR, .rolloff = SEARCH_ROLLOFF};
    for (long spread = MAX(-2 * room, (long)(limits->least_rate * n_bins) - distance); spread <= last;
         spread++) {
        const long farthest = (room - (labs(spread) + 1) / 2) / step * step;
        for (long shift = -farthest; shift <= farthest; shift += step) {
            multiply_stairs(estimator, spread, shift - reach, stair_bins, (shift + farthest) / step);
            const line_peak peak = strongest_line(estimator, spread);
            const double snr = peak.power / expected_power(estimator, spread, shift, arch, reach);
            if (snr > best.score) {
                best.score = snr;
                best.symbol_rate = 2 * peak.frequency / n_bins;
                best.frequency = centre_frequency(estimator, spread, (double)shift);
            }
        }
    }
    return best;
}

bool search_symbol_rate(symbol_rate_estimator *estimator, const sample_correction *correction,
                        sample_view view, const carrier_guess *hump, const carrier_limits *limits,
                        carrier_fit *fit)
{
    /* How far beyond the hump's edges each pair of bands is centred, in its widths. */
    static const struct {
        double below, above;
    } margins[] = {{0.1, 0.1}, {0.1, 0.6}, {0.6, 0.1}};
    for (size_t i = 0; i < COUNT_OF(margins); i++) {
        const double rate = hump->symbol_rate * (1 + margins[i].below + margins[i].above);
        const carrier_guess wider = {
            .frequency = hump->frequency + hump->symbol_rate * (margins[i].above - margins[i].below) / 2,
            .symbol_rate = fmin(rate, limits->greatest_rate)};
        gather_bands(estimator, correction, view, &wider);
        const carrier_guess guess = search_bands(estimator, limits, hump->symbol_rate);
        if (guess.score > SEARCH_SNR && estimate_symbol_rate(estimator, correction, view, &guess, fit) &&
            fit->snr > SEARCH_SNR)
            return true;
    }
    return false;
}
