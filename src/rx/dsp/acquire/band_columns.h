/* Two roll-off bands, stored bin by bin. Many pairs of bins can then be multiplied along time, at the speed
 * of whole vectors. */
#pragma once

#include <complex.h>
#include <stddef.h>

typedef struct band_columns band_columns;

band_columns *band_columns_create(size_t max_values); /* In each band. NULL means out of memory. */
void band_columns_destroy(band_columns *columns);     /* Accepts NULL. */

/* Each band has a row of `width` bins for each spectrum. */
void band_columns_load(band_columns *columns, const float complex *lower, const float complex *upper,
                       size_t n_spectra, size_t width);

/* For each spectrum, sums upper times conjugate lower over `n_bins`. Writes all the real parts, and then all
 * the imaginary ones. */
void band_columns_multiply(const band_columns *columns, size_t lower_bin, size_t upper_bin, size_t n_bins,
                           float *sums);
