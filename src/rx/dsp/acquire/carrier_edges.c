#include "rx/dsp/acquire/carrier_edges.h"

#include <string.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/complex_math.h"

enum { LEAST_BINS = 1024, WANTED_SPECTRA = 128, EDGE_STEPS = 12, SPIKE_BINS = 3 };

static const double LEAST_SCORE = 3;
static const double LEAST_SPIKE = 1.45;     /* Over the bins SPIKE_BINS to each side. */
static const double LEAST_SHARE = 1e-6;     /* Of all the power. Less is some spur of a stronger carrier. */
static const double FARTHEST_CENTRE = 0.45; /* Symbol rates from the frequency asked for. */
static const double LIKE_RATES = 0.15;      /* Guesses closer than this fraction are one carrier. */

/* A step compares a zone inside the edge with one outside. Narrow zones find sharp edges and fit between
 * close neighbours; wide ones find weak carriers. All is in symbol rates. */
typedef struct {
    double zone, grid, rate_error, rolloff;
} edge_scale;

static const edge_scale scales[] = {
    {0.025, 0.0125, 0.03, 0.08}, {0.07, 0.025, 0.05, 0.2}, {0.2, 0.025, 0.07, 0.3}};

VECTORISED static void add_powers(const float complex *bins, size_t n_bins, double *restrict powers)
{
    for (size_t i = 0; i < n_bins; i++)
        powers[i] += energy_of_sample(bins[i]);
}

void power_spectrum_measure(power_spectrum *spectrum, spectrogram *spectra,
                            const sample_correction *correction, sample_view view)
{
    const size_t wanted_bins = power_of_two_from((double)view.n_samples / WANTED_SPECTRA);
    const size_t n_bins = MIN(MAX(wanted_bins, LEAST_BINS), POWER_SPECTRUM_MAX_BINS);
    spectrum->n_bins = n_bins;
    spectrum->n_samples = view.n_samples;
    memset(spectrum->below, 0, (n_bins + 1) * sizeof *spectrum->below);
    for (size_t n_left = spectrogram_start(spectra, correction, view, n_bins); n_left > 0; n_left--)
        add_powers(spectrogram_next(spectra), n_bins, spectrum->below + 1);
    for (size_t i = 0; i < n_bins; i++)
        spectrum->below[i + 1] += spectrum->below[i];
}

static double power_of_bin(const power_spectrum *spectrum, size_t bin)
{
    const double *below = spectrum->below + bin % spectrum->n_bins;
    return below[1] - below[0];
}

double power_spectrum_spike_share(const power_spectrum *spectrum)
{
    double power = 0;
    for (size_t bin = spectrum->n_bins; bin < 2 * spectrum->n_bins; bin++) {
        const double level =
            fmax(power_of_bin(spectrum, bin - SPIKE_BINS), power_of_bin(spectrum, bin + SPIKE_BINS));
        power += power_of_bin(spectrum, bin) > LEAST_SPIKE * level ? power_of_bin(spectrum, bin) - level : 0;
    }
    return power / spectrum->below[spectrum->n_bins];
}

/* The spectrum's integral. It repeats for ever, since a carrier may wrap round the band's edge. */
static inline double power_below(const power_spectrum *spectrum, double frequency)
{
    const int cycles_ahead = 4; /* Makes every place positive. */
    const double place = (frequency + cycles_ahead) * (double)spectrum->n_bins + 0.5;
    const long whole = (long)place, bin = whole & (long)(spectrum->n_bins - 1);
    const double *below = spectrum->below;
    return (double)(whole >> __builtin_ctzl(spectrum->n_bins)) * below[spectrum->n_bins] + below[bin] +
           (place - (double)whole) * (below[bin + 1] - below[bin]);
}

double power_spectrum_share(const power_spectrum *spectrum, double frequency, double width)
{
    return (power_below(spectrum, frequency + width / 2) - power_below(spectrum, frequency - width / 2)) /
           spectrum->below[spectrum->n_bins];
}

/* A filter's edge may leave a quarter of the bands lower than the rest. */
bool power_spectrum_is_alone(const power_spectrum *spectrum, double frequency, double symbol_rate)
{
    enum { MAX_BANDS = 256 };
    const double flat_ratio = 1.4, side_lobe_share = 0.01, rest = 1 - 2 * symbol_rate;
    const int n_bands = (int)fmin(2 * rest / symbol_rate, MAX_BANDS);
    double shares[MAX_BANDS], greatest = 0;
    for (int i = 0; i < n_bands; i++) {
        const double width = rest / n_bands;
        shares[i] =
            power_spectrum_share(spectrum, frequency + symbol_rate + (i + 0.5) * width, width) / width;
        greatest = MAX(greatest, shares[i]);
    }
    greatest -= side_lobe_share * power_spectrum_share(spectrum, frequency, symbol_rate) / symbol_rate;
    for (int i = 0, n_lower = 0; i < n_bands; i++)
        if (flat_ratio * shares[i] < greatest && ++n_lower > n_bands / 4)
            return false;
    return true;
}

bool power_spectrum_is_flat(const power_spectrum *spectrum, const carrier_guess *guess)
{
    enum { N_PARTS = 6 };
    const double flat_ratio = 1.12, width = guess->symbol_rate / 10;
    double least = INFINITY, greatest = 0;
    for (int i = 0; i < N_PARTS; i++) {
        const double share =
            power_spectrum_share(spectrum, guess->frequency + (i - (N_PARTS - 1) / 2.0) * width, width);
        least = MIN(least, share);
        greatest = MAX(greatest, share);
    }
    return greatest < flat_ratio * least;
}

bool power_spectrum_dips_at(const power_spectrum *spectrum, const carrier_guess *guess, double frequency)
{
    const double width = fmax(guess->symbol_rate / 64, 2 / (double)spectrum->n_bins);
    return power_spectrum_share(spectrum, frequency, width) / width <
           power_spectrum_share(spectrum, guess->frequency, guess->symbol_rate) / guess->symbol_rate / 2;
}

/* The power in `width` above a frequency, less that in `width` below. */
static inline double step_at(const power_spectrum *spectrum, double frequency, double width)
{
    return power_below(spectrum, frequency + width) + power_below(spectrum, frequency - width) -
           2 * power_below(spectrum, frequency);
}

static double contrast_of(const power_spectrum *spectrum, double frequency, double rate, double zone)
{
    const double low = frequency - rate / 2, high = frequency + rate / 2, width = zone * rate;
    const double up = step_at(spectrum, low, width);
    if (up <= 0)
        return 0;
    const double down = -step_at(spectrum, high, width);
    const double power = power_below(spectrum, high) - power_below(spectrum, low) +
                         LEAST_SHARE * spectrum->below[spectrum->n_bins];
    return MIN(up, down) / (zone * power);
}

/* The greatest step up, or with a `sign` of -1 down, within half a zone of `frequency`. */
static double steepest_near(const power_spectrum *spectrum, double frequency, double width, double sign)
{
    double best = frequency;
    for (int i = -EDGE_STEPS; i <= EDGE_STEPS; i++) {
        const double place = frequency + width / 2 * i / EDGE_STEPS;
        best = sign * step_at(spectrum, place, width) > sign * step_at(spectrum, best, width) ? place : best;
    }
    return best;
}

/* The score favours high rates, since their zones are wider. Zones of one width place the edges fairly. */
static carrier_guess with_edges_placed(const power_spectrum *spectrum, carrier_guess guess, double zone)
{
    const double width = zone * guess.symbol_rate;
    const double low = steepest_near(spectrum, guess.frequency - guess.symbol_rate / 2, width, 1);
    const double high = steepest_near(spectrum, guess.frequency + guess.symbol_rate / 2, width, -1);
    guess.frequency = (low + high) / 2;
    guess.symbol_rate = high - low;
    return guess;
}

/* The centres that are tried, to each side of the frequency. */
typedef struct {
    double step;
    int n_steps;
} centre_grid;

/* A wide search takes steps of half a bin at least, and no zone that is narrower. */
static centre_grid centres_of(const power_spectrum *spectrum, const carrier_limits *limits,
                              const edge_scale *scale, double rate)
{
    const double least_step = limits->reach > 0 ? 0.5 / (double)spectrum->n_bins : 0;
    const double step = fmax(scale->grid * rate, least_step);
    const double reach = fmax(scale->zone * rate < least_step ? 0 : limits->reach, FARTHEST_CENTRE * rate);
    return (centre_grid){step, (int)(reach / step + 1e-9)};
}

static int count_rate_steps(const carrier_limits *limits, const edge_scale *scale)
{
    return (int)floor(log(limits->greatest_rate / limits->least_rate) / scale->grid);
}

/* The narrowest zones would take most of a wide search's time, so they only look round its best guess. */
static carrier_limits limits_at_scale(const carrier_limits *limits, const edge_scale *scale,
                                      const carrier_guess *best)
{
    if (limits->reach == 0 || scale != scales)
        return *limits;
    return (carrier_limits){limits->least_rate, limits->greatest_rate,
                            best ? best->frequency : limits->frequency, 0};
}

double count_edge_pairs(const power_spectrum *spectrum, const carrier_limits *limits)
{
    double n_pairs = 0;
    for (const edge_scale *scale = scales; scale < scales + COUNT_OF(scales); scale++) {
        const carrier_limits own = limits_at_scale(limits, scale, NULL);
        for (int step = count_rate_steps(&own, scale); step >= 0; step--)
            n_pairs +=
                2 * centres_of(spectrum, &own, scale, own.least_rate * exp(step * scale->grid)).n_steps + 1;
    }
    return n_pairs;
}

static carrier_guess best_of_rate(const power_spectrum *spectrum, const carrier_limits *limits,
                                  const edge_scale *scale, double rate)
{
    carrier_guess best = {.symbol_rate = rate, .rate_error = scale->rate_error, .rolloff = scale->rolloff};
    const centre_grid centres = centres_of(spectrum, limits, scale, rate);
    for (int step = -centres.n_steps; step <= centres.n_steps; step++) {
        const double frequency = limits->frequency + step * centres.step;
        const double contrast = contrast_of(spectrum, frequency, rate, scale->zone);
        if (contrast > best.contrast) {
            best.contrast = contrast;
            best.frequency = frequency;
        }
    }
    best.score = best.contrast * sqrt(scale->zone * rate * (double)spectrum->n_samples / 2);
    return best;
}

/* Keeps the list sorted, and drops its worst when it is full. */
static size_t insert_guess(carrier_guess *guesses, size_t n_guesses, const carrier_guess *guess)
{
    if (guess->score < LEAST_SCORE)
        return n_guesses;
    size_t place = n_guesses;
    for (; place > 0 && guesses[place - 1].score < guess->score; place--)
        if (place < MAX_CARRIER_GUESSES)
            guesses[place] = guesses[place - 1];
    if (place < MAX_CARRIER_GUESSES)
        guesses[place] = *guess;
    return MIN(n_guesses + 1, MAX_CARRIER_GUESSES);
}

static size_t guess_at_scale(const power_spectrum *spectrum, const carrier_limits *limits,
                             const edge_scale *scale, carrier_guess *guesses, size_t n_guesses)
{
    const int n_steps = count_rate_steps(limits, scale);
    carrier_guess peak = {0};
    double peak_rate = 0, last_score = 0;
    for (int step = 0; step <= n_steps; step++) {
        const double rate = limits->least_rate * exp(step * scale->grid);
        const carrier_guess guess = best_of_rate(spectrum, limits, scale, rate);
        if (rate > peak_rate * (1 + LIKE_RATES)) {
            n_guesses = insert_guess(guesses, n_guesses, &peak);
            peak.score = 0;
        }
        if (guess.score > peak.score && guess.score > last_score) {
            peak = with_edges_placed(spectrum, guess, scale->zone);
            peak_rate = rate;
        }
        last_score = guess.score;
    }
    return insert_guess(guesses, n_guesses, &peak);
}

/*     for each width of zone, the widest first:
 *         for each symbol rate, rising in equal ratios:
 *             find the centre at which the weaker of the two steps is greatest
 *         keep the rates at which that score peaks */
size_t guess_carriers(const power_spectrum *spectrum, const carrier_limits *limits,
                      carrier_guess guesses[MAX_CARRIER_GUESSES])
{
    size_t n_guesses = 0;
    for (size_t i = COUNT_OF(scales); i-- > 0;) {
        const carrier_limits own = limits_at_scale(limits, &scales[i], n_guesses > 0 ? guesses : NULL);
        n_guesses = guess_at_scale(spectrum, &own, &scales[i], guesses, n_guesses);
    }
    return n_guesses;
}
