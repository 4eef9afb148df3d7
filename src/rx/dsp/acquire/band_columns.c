#include "rx/dsp/acquire/band_columns.h"

#include <stdlib.h>
#include <string.h>

#include "base/cpu.h"

/* A bin's column is its real parts, and then its imaginary ones. */
struct band_columns {
    size_t n_spectra;
    float *lower, *upper;
    float values[];
};

band_columns *band_columns_create(size_t max_values)
{
    band_columns *columns = malloc(sizeof *columns + 2 * max_values * sizeof(float complex));
    if (!columns)
        return NULL;
    columns->lower = columns->values;
    columns->upper = columns->values + 2 * max_values;
    return columns;
}

void band_columns_destroy(band_columns *columns)
{
    free(columns);
}

static void transpose(const float complex *rows, size_t n_spectra, size_t width, float *column)
{
    for (size_t k = 0; k < width; k++, column += 2 * n_spectra)
        for (size_t t = 0; t < n_spectra; t++) {
            column[t] = crealf(rows[t * width + k]);
            column[n_spectra + t] = cimagf(rows[t * width + k]);
        }
}

void band_columns_load(band_columns *columns, const float complex *lower, const float complex *upper,
                       size_t n_spectra, size_t width)
{
    columns->n_spectra = n_spectra;
    transpose(lower, n_spectra, width, columns->lower);
    transpose(upper, n_spectra, width, columns->upper);
}

VECTORISED static void add_products(const float *lower, const float *upper, size_t n, size_t n_bins,
                                    float *restrict real, float *restrict imaginary)
{
    for (size_t k = 0; k < n_bins; k++, lower += 2 * n, upper += 2 * n)
#pragma omp simd
        for (size_t t = 0; t < n; t++) {
            real[t] += upper[t] * lower[t] + upper[n + t] * lower[n + t];
            imaginary[t] += upper[n + t] * lower[t] - upper[t] * lower[n + t];
        }
}

void band_columns_multiply(const band_columns *columns, size_t lower_bin, size_t upper_bin, size_t n_bins,
                           float *sums)
{
    const size_t n = columns->n_spectra;
    memset(sums, 0, 2 * n * sizeof *sums);
    add_products(columns->lower + 2 * n * lower_bin, columns->upper + 2 * n * upper_bin, n, n_bins, sums,
                 sums + n);
}
