/* Between a caller's arrays on the card and what the library takes: packed bits, and LLRs in steps.
 * Every call only enqueues. Outputs are aligned to 16 bytes, as PyTorch's and CuPy's new arrays are. */
#pragma once

#include "qcrx/decoder.h"
#include "util_kernels/gpu_stream.h"

#ifdef __cplusplus
extern "C" {
#endif

/* In the order of _ELEMENT_TYPES in _card/arrays.py. */
typedef enum {
    ELEMENT_FLOAT16,
    ELEMENT_BFLOAT16,
    ELEMENT_FLOAT32,
    ELEMENT_FLOAT64,
    ELEMENT_INTEGER8, /* Whether an integer is 0 or 1 does not depend on its being signed. */
    ELEMENT_INTEGER16,
    ELEMENT_INTEGER32,
    ELEMENT_INTEGER64,
} element_type;

typedef struct {
    const void *values;
    element_type type;
    size_t n_rows, row_length;
    unsigned long long *first_fault; /* Falls to the index of the first value that is refused. */
} checked_array;

/* qcrx_llr_quantize. With NULL for `steps`, it only looks for a NaN. */
qcrx_status quantize_cuda(int8_t *steps, const checked_array *llr, gpu_stream stream);

/* Each row is padded to a whole byte. A value that is neither 0 nor 1 is refused. */
qcrx_status pack_cuda(uint8_t *packed, const checked_array *bits, gpu_stream stream);

typedef struct {
    const uint8_t *packed;
    int8_t *bits;
    size_t n_rows;
    uint32_t n_row_bits;
    const qcrx_frame_result *results; /* Optional: one a row, to be split into the next two. */
    bool *ok;
    int32_t *n_iterations;
} unpacking;

qcrx_status unpack_cuda(const unpacking *job, gpu_stream stream);

#ifdef __cplusplus
}
#endif
