#include "rx/wifi/sync/level.h"

#include <math.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/lane_math.h"

enum { MAX_GAIN_EXPONENT = 120 };

/* A mean of this power, over that of its own error, is taken for DC. */
static const double LEAST_SIGNIFICANCE = 4;

VECTORISED static float largest_value(const float *values, size_t count)
{
    float largest = 0;
#pragma omp simd reduction(max : largest)
    for (size_t i = 0; i < count; i++)
        largest = lane_max(largest, fabsf(values[i]));
    return largest;
}

typedef struct {
    float complex mean;
    float power;
} cell_moments;

VECTORISED static cell_moments moments_of_cell(const float complex *samples, size_t count, float gain)
{
    float re = 0, im = 0, energy = 0;
#pragma omp simd reduction(+ : re, im, energy)
    for (size_t i = 0; i < count; i++) {
        const lane_complex value = lane_scaled(lane_get(samples, i), gain);
        re += value.re;
        im += value.im;
        energy += lane_power(value);
    }
    return (cell_moments){(re + I * im) / (float)count, energy / (float)count};
}

static float complex measure_dc(const float complex *samples, size_t n_samples, size_t cell_samples,
                                float gain)
{
    double weights = 0, squared_weights = 0, scatter = 0;
    double complex sum = 0, squared_sum = 0;
    for (size_t first = 0; first + cell_samples <= n_samples; first += cell_samples) {
        const cell_moments cell = moments_of_cell(samples + first, cell_samples, gain);
        if (cell.power == 0) /* Padding, which no radio made. */
            continue;
        const double rounding = 1e-6 * cell.power + 1e-20;
        const double weight = 1 / fmax(cell.power - energy_of_sample(cell.mean), rounding);
        weights += weight;
        sum += weight * cell.mean;
        squared_weights += weight * weight;
        squared_sum += weight * weight * cell.mean;
        scatter += weight * weight * energy_of_sample(cell.mean);
    }
    if (weights == 0)
        return 0;
    const double complex mean = sum / weights;
    scatter += squared_weights * energy_of(mean) - 2 * creal(squared_sum * conj(mean));
    return energy_of(sum) > LEAST_SIGNIFICANCE * scatter ? (float complex)mean : 0;
}

input_level measure_input_level(const float complex *samples, size_t n_samples, size_t cell_samples)
{
    int exponent;
    frexpf(largest_value((const float *)samples, 2 * n_samples), &exponent);
    const float gain = ldexpf(1, MAX(MIN(-exponent, MAX_GAIN_EXPONENT), -MAX_GAIN_EXPONENT));
    return (input_level){gain, measure_dc(samples, n_samples, cell_samples, gain)};
}

VECTORISED static void scale_and_shift(const float complex *in, size_t n_samples, float gain, lane_complex dc,
                                       float complex *out)
{
#pragma omp simd
    for (size_t i = 0; i < n_samples; i++)
        lane_set(out, i, lane_minus(lane_scaled(lane_get(in, i), gain), dc));
}

void apply_input_level(input_level level, const float complex *in, size_t n_samples, float complex *out)
{
    scale_and_shift(in, n_samples, level.gain, lane_get(&level.dc, 0), out);
}
