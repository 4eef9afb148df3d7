/* Complex arithmetic with angles in cycles. */
#pragma once

#include <complex.h>
#include <math.h>
#include <stddef.h>

static inline double complex phasor_of_cycles(double cycles)
{
    const double radians = 2 * M_PI * (cycles - rint(cycles));
    return cos(radians) + I * sin(radians);
}

static inline double cycles_of(double complex value)
{
    return atan2f((float)cimag(value), (float)creal(value)) / (2 * M_PI);
}

static inline double energy_of(double complex value)
{
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

static inline float energy_of_sample(float complex value)
{
    return crealf(value) * crealf(value) + cimagf(value) * cimagf(value);
}

/* The sum of each of `a` times the conjugate of its `b`. */
static inline float complex inner_product(const float complex *a, const float complex *b, size_t count)
{
    float re = 0, im = 0;
#pragma omp simd reduction(+ : re, im)
    for (size_t i = 0; i < count; i++) {
        re += crealf(a[i]) * crealf(b[i]) + cimagf(a[i]) * cimagf(b[i]);
        im += cimagf(a[i]) * crealf(b[i]) - crealf(a[i]) * cimagf(b[i]);
    }
    return re + I * im;
}

/* Turns value i by first_cycles + i * step_cycles, and leaves the result in `out`, which may be `in`. */
static inline void turn_values(float complex *out, const float complex *in, long n_values,
                               double first_cycles, double step_cycles)
{
    const double complex step = phasor_of_cycles(step_cycles);
    double complex turn = phasor_of_cycles(first_cycles);
    for (long i = 0; i < n_values; i++, turn *= step)
        out[i] = in[i] * (float complex)turn;
}

/* Where the parabola through three equally spaced values peaks, in steps from the middle one. */
static inline double parabola_peak(double before, double middle, double after)
{
    const double curvature = 2 * middle - before - after;
    return curvature > 0 ? fmax(-1, fmin(1, (after - before) / (2 * curvature))) : 0;
}
