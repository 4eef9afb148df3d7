#include "rx/dsp/timing/band_edge.h"

#include <stdint.h>

#include "base/arith.h"
#include "base/cpu.h"

/* Compilers move whole words far better than they do complex numbers. */
typedef uint64_t sample_word __attribute__((may_alias, aligned(4)));

VECTORISED static void split(const sample_word *samples, size_t n_periods, sample_word *restrict even,
                             sample_word *restrict odd)
{
    for (size_t i = 0; i < n_periods; i++) {
        even[i] = samples[2 * i];
        odd[i] = samples[2 * i + 1];
    }
}

void split_into_pairs(const float complex *samples, size_t n_periods, sample_pairs out)
{
    split((const sample_word *)samples, n_periods, (sample_word *)out.even, (sample_word *)out.odd);
}

VECTORISED static float complex segment_timing(const float *even, const float *odd, float *level)
{
    float difference = 0, product = 0, power = 0;
#pragma omp simd reduction(+ : difference, product, power)
    for (int i = 0; i < 2 * SEGMENT_PERIODS; i++) {
        difference += band_edge_terms(even, odd, i).difference;
        product += band_edge_terms(even, odd, i).product;
        power += band_edge_terms(even, odd, i).power;
    }
    const lane_complex vector = band_edge_vector((band_edge_sums){difference, product, power}, level);
    return vector.re + I * vector.im;
}

void measure_timing(sample_pairs in, size_t n_segments, float complex *timing, float *levels)
{
    for (size_t s = 0; s < n_segments; s++)
        timing[s] = segment_timing((const float *)(in.even + s * SEGMENT_PERIODS),
                                   (const float *)(in.odd + s * SEGMENT_PERIODS), &levels[s]);
}
