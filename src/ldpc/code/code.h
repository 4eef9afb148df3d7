/* What a code is: a parity-check matrix H of z-by-z circulants, and where its bits go.
 *
 * Three orders occur. A *column* is a position in the quasi-cyclic H. A *codeword bit* is a position in
 * the order of the standard or of the user's file. A *sent bit* is a position on the channel.
 * A matrix with no structure has z = 1, and one circulant for each edge. */
#pragma once

#include <stdint.h>

#include "base/log.h"
#include "base/private_api.h"
#include "qcrx/code.h"
#include "util_kernels/circulant.h"

enum {
    LDPC_NAME_BYTES = 256,
    LDPC_MAX_COLUMNS = 1 << 20,
    LDPC_MAX_EDGES = 1 << 24,
    LDPC_MAX_FILE_BYTES = 1 << 29,
    LDPC_MIN_CHECK_DEGREE = 2,
    LDPC_MAX_DEGREE = 256,         /* Of a check, and of a bit. */
    LDPC_NR_CORE_ROWS = 4,         /* The fewest block rows that a 5G NR code can have. */
    LDPC_NR_PUNCTURED_COLUMNS = 2, /* Its first block columns, which are never sent. */
};

/* Check i of block row `row` reads bit (i + shift) mod z of block column `column`. */
typedef circulant ldpc_circulant;

/* In sent_of_column, for the columns that are not sent. */
enum { LDPC_PUNCTURED = -1, LDPC_KNOWN_ZERO = -2 };

struct qcrx_code {
    char name[LDPC_NAME_BYTES];
    uint32_t n, m; /* Columns and rows of H. Rows may be redundant. */
    uint32_t k;    /* Message bits, known zeros left out. */
    uint32_t n_sent;

    uint32_t z, n_block_rows, n_block_columns;
    uint32_t nr_base_graph; /* 1 or 2 for a built-in 5G NR code, else 0. */
    uint32_t n_circulants;
    ldpc_circulant *circulants;   /* Sorted by row, column, shift. Several may share a block. */
    int32_t incomplete_circulant; /* DVB: the one that check 0 of its block row does not read. Else -1. */

    int32_t *sent_of_column;     /* [n]: the sent bit, LDPC_PUNCTURED or LDPC_KNOWN_ZERO. */
    uint32_t *column_of_message; /* [k] */
    uint32_t *column_of_bit;     /* [n], by codeword bit. */

    struct ldpc_encoder *encoder;
    uint32_t n_retained; /* Owners beyond the first. Changed atomically. */
};

/* qcrx_code_open, which also says if it had to guess what a file means, or will take long. */
qcrx_status ldpc_code_open(qcrx_code **out, const char *name_or_path, const qcrx_code_options *options,
                           const logger *log) PRIVATE_API("code_open");

/* qcrx_code_open, for a matrix file that is already in memory. */
qcrx_status ldpc_code_from_memory(qcrx_code **out, const char *name, const void *bytes, size_t n_bytes,
                                  const qcrx_code_options *options) PRIVATE_API("code_from_memory");

/* The code as if it had been opened with this many block rows, a count that qcrx_code_sent_bits_in_rows
 * allows; 0 gives all. It is for decoding only: it has no encoder, shares the code's arrays, and is not
 * closed. */
qcrx_code ldpc_code_with_rows(const qcrx_code *code, unsigned n_block_rows);

typedef struct {
    uint32_t n_sent, n;
} ldpc_frame_size;

/* Those two fields of ldpc_code_with_rows, fast enough to work out for every frame. */
static inline ldpc_frame_size ldpc_frame_size_in_rows(const qcrx_code *code, unsigned n_block_rows)
{
    ldpc_frame_size size = {code->n_sent, code->n};
    if (n_block_rows) {
        const uint32_t n_parity = n_block_rows * code->z, n_punctured = LDPC_NR_PUNCTURED_COLUMNS * code->z;
        const uint32_t n_held = (code->k > n_punctured ? code->k - n_punctured : 0) + n_parity;
        size.n_sent = n_held < code->n_sent ? n_held : code->n_sent;
        size.n = code->n - code->m + n_parity;
    }
    return size;
}

/* H as the utility kernels take it. */
static inline circulant_matrix ldpc_matrix_of(const qcrx_code *code)
{
    const circulant_shape shape = {code->z, code->n_block_rows, code->n_block_columns, code->n_circulants,
                                   code->incomplete_circulant};
    const circulant_matrix matrix = {shape, code->circulants};
    return matrix;
}
