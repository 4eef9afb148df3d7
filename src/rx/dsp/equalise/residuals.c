#include "rx/dsp/equalise/residuals.h"

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/equalise/known_pieces.h"

enum { OUTLIER_BIN = MAGNITUDE_BINS - 1 };

static const float MOST_MAGNITUDE = 3.2f; /* Of the rms. Noise alone passes it once in 28,000 symbols. */
static const float MOST_SLOPE_RATIO = 2;  /* Of known symbols to data. PSK has this. */

VECTORISED static float mean_symbol_power(const float complex *symbols, size_t n_symbols)
{
    float energy = 0;
#pragma omp simd reduction(+ : energy)
    for (size_t i = 0; i < n_symbols; i++)
        energy += lane_power(lane_get(symbols, i));
    return energy / (float)n_symbols;
}

VECTORISED static void bin_magnitudes(uint8_t *restrict bins, const float complex *symbols, size_t n_symbols,
                                      float bins_per_radius)
{
    for (size_t i = 0; i < n_symbols; i++)
        bins[i] =
            (uint8_t)(int)lane_min(sqrtf(lane_power(lane_get(symbols, i))) * bins_per_radius, OUTLIER_BIN);
}

/* Known symbols are left out, as they need not lie on any ring. */
static void count_data(magnitude_histogram *histogram, const symbol_frame *frame, const uint8_t *bins)
{
    int counts[MAGNITUDE_BINS] = {0};
    for (size_t i = 0; i < frame->n_symbols; i++)
        counts[bins[i]]++;
    for (const known_run *run = frame->known; run < frame->known + frame->n_known_runs; run++)
        for (size_t i = 0; run->n_symbols >= LEAST_PIECE_SYMBOLS && i < run->n_symbols; i++)
            counts[bins[run->first + i]]--;
    counts[OUTLIER_BIN] = 0;
    counts[OUTLIER_BIN / 3]++; /* About the rms, so that the histogram is never empty. */
    for (int bin = 0; bin < MAGNITUDE_BINS; bin++)
        histogram->count[bin] = (float)counts[bin];
}

VECTORISED static void weigh_by_magnitude(float complex *restrict values, const float complex *symbols,
                                          const uint8_t *bins, size_t n_symbols, const float *gain_of_bin)
{
    for (size_t i = 0; i < n_symbols; i++)
        lane_set(values, i, lane_scaled(lane_get(symbols, i), gain_of_bin[bins[i]]));
}

/* Sums of what the residuals keep the means of. */
typedef struct {
    double count, symbol_power, power, correlation, slope;
} residual_sums;

/* A residual f(r) along the symbol's direction has a slope of f' along it and f / r across it. */
static residual_sums take_data(residuals *self, const symbol_frame *frame, const float complex *symbols,
                               const magnitude_histogram *histogram)
{
    float size[MAGNITUDE_BINS], gain[MAGNITUDE_BINS] = {0};
    for (int bin = 0; bin < MAGNITUDE_BINS; bin++)
        size[bin] = (radius_of_bin(histogram, bin) - self->fit.expected_radius[bin]) / self->fit.noise;
    residual_sums sums = {0};
    for (int bin = 0; bin < OUTLIER_BIN; bin++) {
        const double count = histogram->count[bin], radius = radius_of_bin(histogram, bin);
        const double rise = (size[bin + 1] - (bin > 0 ? size[bin - 1] : -size[0])) / 2;
        gain[bin] = (float)(size[bin] / radius);
        sums.count += count;
        sums.symbol_power += count * radius * radius;
        sums.power += count * size[bin] * size[bin];
        sums.correlation += count * size[bin] * radius;
        sums.slope += count * (rise * histogram->bins_per_radius + gain[bin]) / 2;
    }
    weigh_by_magnitude(self->values, symbols, self->bins, frame->n_symbols, gain);
    return sums;
}

/* A piece that fits worse than the data does, as under phase noise, counts for less. */
static void take_known_piece(residuals *self, residual_sums *sums, const symbol_frame *frame,
                             const float complex *symbols, known_run piece, float least_noise)
{
    float complex expected[MOST_PIECE_SYMBOLS];
    expect_known(expected, frame, &piece);
    const float complex *received = symbols + piece.first;
    const float complex matched = inner_product(received, expected, piece.n_symbols);
    const float expected_energy = crealf(inner_product(expected, expected, piece.n_symbols)) + 1e-6f;
    const float energy = crealf(inner_product(received, received, piece.n_symbols));
    const float count = (float)piece.n_symbols;
    const float unexplained = fmaxf(energy - energy_of_sample(matched) / expected_energy, 0);
    const float precision = 1 / fmaxf(least_noise, unexplained / count);
    const float complex gain = matched / expected_energy;
    for (size_t i = 0; i < piece.n_symbols; i++)
        self->values[piece.first + i] = (received[i] - gain * expected[i]) * precision;
    sums->count += count;
    sums->symbol_power += energy;
    sums->power += unexplained * precision * precision;
    sums->correlation += unexplained * precision;
    sums->slope += (count - 1) * precision;
}

static void take_known(residuals *self, residual_sums *sums, const symbol_frame *frame,
                       const float complex *symbols, float least_noise)
{
    for (const known_run *run = frame->known; run < frame->known + frame->n_known_runs; run++) {
        const size_t n_pieces = divide_up(run->n_symbols, MOST_PIECE_SYMBOLS);
        for (size_t i = 0; run->n_symbols >= LEAST_PIECE_SYMBOLS && i < n_pieces; i++) {
            const size_t first = i * run->n_symbols / n_pieces, end = (i + 1) * run->n_symbols / n_pieces;
            take_known_piece(self, sums, frame, symbols, piece_of(run, first, end - first), least_noise);
        }
    }
}

void residuals_measure(residuals *self, const symbol_frame *frame, const ring_set *rings,
                       const float complex *symbols)
{
    const float rms = sqrtf(fmaxf(mean_symbol_power(symbols, frame->n_symbols), 1e-6f));
    magnitude_histogram histogram = {.bins_per_radius = MAGNITUDE_BINS / (MOST_MAGNITUDE * rms)};
    bin_magnitudes(self->bins, symbols, frame->n_symbols, histogram.bins_per_radius);
    count_data(&histogram, frame, self->bins);
    const known_misfit known =
        rings_may_blur(rings) ? known_pieces_misfit(frame, symbols) : (known_misfit){0};
    rings_fit(&self->fit, rings, &histogram, known.count > 0 ? known.noise : 0);

    residual_sums sums = take_data(self, frame, symbols, &histogram);
    /* Fits take the slope to be the same all along the frame, and would overshoot where it is far steeper. */
    const bool is_limited = rings_may_blur(rings) && sums.slope > 0;
    const float least_noise = is_limited ? (float)(sums.count / sums.slope) / MOST_SLOPE_RATIO : 0;
    take_known(self, &sums, frame, symbols, fmaxf(self->fit.noise, least_noise));
    self->symbol_power = (float)(sums.symbol_power / sums.count);
    self->power = (float)(sums.power / sums.count);
    self->correlation = (float)(sums.correlation / sums.count);
    self->slope = (float)(sums.slope / sums.count);
}
