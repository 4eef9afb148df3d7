/* The encoder: a plan in plain data, which the CPU and the GPU both carry out.
 *
 * The plan works on `n_blocks` blocks of `z` bits. Bit c of that workspace, for c below the code's n, is
 * column c of H; the rest is scratch. It starts as zeros with the message at column_of_message. Then come
 * the first `n_steps_before_dense` steps, in order, then the dense part, then the other steps. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "ldpc/code/code.h"

/* Its bit i is bit (i + shift) mod z of block `block`. */
typedef struct {
    uint32_t block, shift;
} ldpc_term;

/* Overwrites block `target` with the XOR of some terms, perhaps none. No term reads the target. */
typedef struct {
    uint32_t target, first_term, n_terms;
    uint32_t accumulate; /* DVB: if 1, bit i then becomes the XOR of bits 0 to i. */
} ldpc_step;

/* A dense product over GF(2), which only plans with z = 1 have. */
typedef struct {
    uint32_t n_inputs; /* The bits of the workspace from the code's n on. */
    uint32_t n_outputs;
    uint32_t *column_of_output; /* [n_outputs] */
    uint32_t words_per_row;
    uint64_t *rows; /* [n_outputs][words_per_row]: input j is bit j % 64 of word j / 64. */
} ldpc_dense_part;

typedef struct ldpc_encoder {
    uint32_t z; /* The code's, or 1 if its parity does not fill whole blocks. */
    uint32_t n_blocks;
    uint32_t n_steps, n_steps_before_dense, n_terms;
    ldpc_step *steps;
    ldpc_term *terms;
    ldpc_dense_part dense; /* Mostly empty. Its rows are NULL until ldpc_encoder_complete. */
    pthread_mutex_t completing;
} ldpc_encoder;

/* Does the part of the plan that is slow and that decoding can do without, unless that is done. qcrx_encode
 * calls it, and whoever else carries out the plan must. For any thread. `log` may be NULL. */
qcrx_status ldpc_encoder_complete(const qcrx_code *code, const logger *log);

/* qcrx_encode, but writes all n bits of each codeword, sent or not. */
qcrx_status ldpc_encode_codewords(const qcrx_code *code, const uint8_t *messages, size_t n_frames,
                                  uint8_t *codewords);

/* Runs steps `first` to `end` - 1. The workspace has a byte for each bit, which holds it for eight frames. */
void ldpc_run_steps(const ldpc_encoder *plan, uint32_t first, uint32_t end, uint8_t *workspace);

enum { LDPC_LANES = 8 };

/* Between up to LDPC_LANES packed frames that lie end to end, and such a byte for each of their bits. */
void ldpc_frames_to_lanes(uint8_t *lanes, const uint8_t *frames, size_t frame_bytes, size_t n_frames);
void ldpc_lanes_to_frames(uint8_t *frames, const uint8_t *lanes, size_t frame_bytes, size_t n_frames);
