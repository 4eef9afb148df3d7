/* Seeded inputs for the utility kernels. The caller frees each one's memory. */
#pragma once

#include "util_kernels/matrix.h"

uint32_t *random_words_make(size_t count, uint64_t seed);
bit_matrix random_bit_matrix(uint32_t n_rows, uint32_t row_words, uint64_t seed);

/* Distinct circulants, in no order unless the shape has a gap: then they are sorted by row. */
circulant *random_circulants(circulant_shape shape, uint64_t seed);

/* By the plain graph transform. Its memory starts at first_of_row. */
edge_lists edge_lists_of(const circulant_matrix *matrix);
