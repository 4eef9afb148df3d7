#include "rx/dsp/filter/interpolator.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/arith.h"
#include "base/cpu.h"

static const float STOP_BAND_DB = 60;

static double bessel_i0(double x)
{
    double sum = 1, term = 1;
    for (int k = 1; term > FLT_EPSILON * sum; k++) {
        term *= x * x / (4.0 * k * k);
        sum += term;
    }
    return sum;
}

void design_lowpass(float *taps, size_t n_taps, double cutoff, double stop_band_db)
{
    const double shape = 0.1102 * (stop_band_db - 8.7); /* Kaiser's rule, from 50 dB up. */
    const double middle = (double)(n_taps - 1) / 2, peak = bessel_i0(shape);
    for (size_t i = 0; i < n_taps; i++) {
        const double time = (double)i - middle, angle = 2 * M_PI * cutoff * time, edge = time / middle;
        taps[i] = (float)((time == 0 ? 1 : sin(angle) / angle) *
                          bessel_i0(shape * sqrt(fmax(0, 1 - edge * edge))) / peak);
    }
}

void scale_to_sum(float *taps, unsigned n_taps, double wanted)
{
    double sum = 0;
    for (unsigned i = 0; i < n_taps; i++)
        sum += taps[i];
    for (unsigned i = 0; i < n_taps; i++)
        taps[i] *= (float)(wanted / sum);
}

void interpolator_init(interpolator *table)
{
    float prototype[INTERPOLATOR_TAPS * INTERPOLATOR_PHASES + 1];
    design_lowpass(prototype, COUNT_OF(prototype), 0.5 / INTERPOLATOR_PHASES, STOP_BAND_DB);
    for (int phase = 0; phase < INTERPOLATOR_PHASES; phase++)
        for (int lane = 0; lane < 2 * INTERPOLATOR_TAPS; lane++)
            table->taps[phase][lane] = prototype[(lane / 2 + 1) * INTERPOLATOR_PHASES - phase];
}

typedef float four_floats __attribute__((vector_size(16), aligned(4), may_alias));

VECTORISED static void resample_fixed(const interpolator *table, const float complex *in, int64_t place,
                                      int64_t step, size_t n_out, float complex *out)
{
    for (size_t i = 0; i < n_out; i++, place += step) {
        const four_floats *x = (const four_floats *)(in + (place >> TAP_FRACTION_BITS));
        const four_floats *h = (const four_floats *)taps_at(table, place);
        const four_floats halves = (x[0] * h[0] + x[1] * h[1]) + (x[2] * h[2] + x[3] * h[3]);
        const four_floats sum = halves + (four_floats){halves[2], halves[3], halves[0], halves[1]};
        memcpy(&out[i], &sum, sizeof *out);
    }
}

void resample(const interpolator *table, const float complex *in, double first, double step, size_t n_out,
              float complex *out)
{
    resample_fixed(table, in, first_tap_at(first), tap_step(step), n_out, out);
}

/* The taps fall on `a` and `b` in turn. As they are real, I and Q need not be told apart. */
VECTORISED static void filter_pairs(const float *restrict taps, const float *a, const float *b,
                                    size_t n_floats, float *restrict out)
{
    for (size_t i = 0; i < n_floats; i++) {
        float from_a = taps[0] * a[i], from_b = taps[2] * b[i];
        for (int k = 1; k < INTERPOLATOR_TAPS / 2; k++) {
            from_a += taps[4 * k] * a[i + 2 * k];
            from_b += taps[4 * k + 2] * b[i + 2 * k];
        }
        out[i] = from_a + from_b;
    }
}

void sample_each_period(const interpolator *table, sample_pairs in, double first, size_t n_out,
                        float complex *out)
{
    const int64_t place = first_tap_at(2 * first), sample = place >> TAP_FRACTION_BITS, period = sample >> 1;
    const float complex *a = sample & 1 ? in.odd + period : in.even + period;
    const float complex *b = sample & 1 ? in.even + period + 1 : in.odd + period;
    filter_pairs(taps_at(table, place), (const float *)a, (const float *)b, 2 * n_out, (float *)out);
}
