/* The LDPC decoder, on a GPU or on the CPU.
 *
 * An LLR is log(P0 / P1) as an int8_t in steps of 1/8, so positive favours bit 0. For one back end and
 * one set of options, a frame's result depends on its LLRs alone.
 *
 * fork leaves the parent's decoders as they were. In the child, if no call on the decoder was running:
 *   - A CPU decoder works, and starts its threads again at first use. But if it has several threads and had a
 *     batch in flight, its calls fail with QCRX_ERR_ARGUMENT.
 *   - A GPU decoder's calls fail with QCRX_ERR_DEVICE, and memory from qcrx_decoder_alloc must not be
 *     touched. CUDA does not support fork: once the parent has used it, even for qcrx_device_count or
 *     QCRX_BACKEND_AUTO, the child must ask for QCRX_BACKEND_CPU. To use a GPU there, fork first, or exec.
 *   - Any decoder may be destroyed, and codes stay valid. */
#ifndef QCRX_DECODER_H
#define QCRX_DECODER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "qcrx/code.h"
#include "qcrx/status.h"

#ifdef __cplusplus
extern "C" {
#endif

#define QCRX_LLR_STEPS_PER_UNIT 8
#define QCRX_MAX_IN_FLIGHT 4 /* Batches that may be submitted and not yet waited for. */

/* Use from one thread at a time, except that one thread may submit while another waits. */
typedef struct qcrx_decoder qcrx_decoder;

typedef enum {
    QCRX_BACKEND_AUTO = 0, /* A GPU if there is one. */
    QCRX_BACKEND_CUDA = 1, /* Never falls back. */
    QCRX_BACKEND_CPU = 2,
} qcrx_backend;

typedef enum {
    QCRX_ALGORITHM_AUTO = 0, /* Min-sum; then sum-product, from the channel LLRs, on what is unsolved. */
    QCRX_ALGORITHM_MIN_SUM = 1,
    QCRX_ALGORITHM_SUM_PRODUCT = 2,
} qcrx_algorithm;

typedef enum { QCRX_SCHEDULE_LAYERED = 0, QCRX_SCHEDULE_FLOODING = 1 } qcrx_schedule;

/* Start from QCRX_DECODER_OPTIONS_INIT. In every field, 0 asks for the default. */
typedef struct {
    size_t struct_bytes; /* Lets later releases add fields. */
    qcrx_backend backend;
    qcrx_algorithm algorithm;
    qcrx_schedule schedule;
    uint32_t device;           /* Which GPU. With any but 0, QCRX_BACKEND_AUTO does not fall back. */
    uint32_t n_threads;        /* CPU back end. Default: one for each core. */
    uint32_t max_iterations;   /* For each algorithm that runs; at most 10000. Default: 50. */
    uint32_t max_batch_frames; /* Default: enough to fill the device. */
    float scale;               /* Min-sum's factor, up to 1, and offset, in whole LLR units. With both */
    float offset;              /* at 0 they are tuned for the code; with one given, only it applies. */
    uint8_t no_early_stop;     /* Run every iteration, even once parity holds. */
    uint8_t no_simd;           /* CPU back end: use only the portable code. */
    uint8_t reserved[2];       /* Leave at 0. */
} qcrx_decoder_options;
/* clang-format off */
#define QCRX_DECODER_OPTIONS_INIT \
    {sizeof(qcrx_decoder_options), QCRX_BACKEND_AUTO, QCRX_ALGORITHM_AUTO, QCRX_SCHEDULE_LAYERED, \
     0, 0, 0, 0, 0, 0, 0, 0, {0, 0}}
/* clang-format on */

typedef struct {
    /* Those of both passes together, under QCRX_ALGORITHM_AUTO or where a GPU tries hard decisions again. */
    uint16_t n_iterations;
    bool parity_ok; /* Every check holds. False too if every LLR was zero. */
    uint8_t reserved;
} qcrx_frame_result;

typedef enum { QCRX_MEMORY_HOST = 0, QCRX_MEMORY_DEVICE = 1 } qcrx_memory;

/* Frames lie end to end in each buffer, each at its own code's size. Start from QCRX_BATCH_INIT. */
typedef struct {
    size_t struct_bytes; /* Lets later releases add fields. */
    size_t n_frames;
    const uint16_t *code_of;    /* Frame i uses codes[code_of[i]]; NULL means codes[0]. Always host memory. */
    const int8_t *llr;          /* qcrx_code_sent_bits a frame, in the order sent. */
    uint8_t *messages;          /* qcrx_code_message_bits a frame, MSB first, padded to a whole byte. */
    qcrx_frame_result *results; /* One a frame. A frame that fails still gets its best guess. */
    float *soft;        /* Optional: posterior LLRs in whole units, qcrx_code_codeword_bits a frame. */
    void *stream;       /* With QCRX_MEMORY_DEVICE: the cudaStream_t that orders the work. */
    qcrx_memory memory; /* Where llr, messages, results and soft are. */
    uint32_t reserved;  /* Leave at 0. */
    /* Optional, and always host memory. Frame i uses only this many block rows of its built-in 5G NR code,
     * from 4 up, as if the code had been opened with qcrx_code_options.n_block_rows. It then has
     * qcrx_code_sent_bits_in_rows LLRs, and Z fewer soft values for each row left out.
     * 0 means all of the code's rows, and is all that other codes take. */
    const uint8_t *n_block_rows_of;
    uint32_t max_iterations; /* For this batch; 0 for the decoder's. */
    uint32_t reserved_2;     /* Leave at 0. */
} qcrx_batch;
/* clang-format off */
#define QCRX_BATCH_INIT \
    {sizeof(qcrx_batch), 0, NULL, NULL, NULL, NULL, NULL, NULL, QCRX_MEMORY_HOST, 0, NULL, 0, 0}
/* clang-format on */

/* How many usable GPUs there are: 0 without a driver, or in a build without CUDA. */
QCRX_API size_t qcrx_device_count(void);

/* On a GPU, a decoder that is kept busy compiles faster kernels in the background, with the same results.
 * The codes must stay open until the decoder is destroyed. `options` may be NULL.
 * On failure, *out is NULL. */
QCRX_API qcrx_status qcrx_decoder_create(qcrx_decoder **out, const qcrx_code *const *codes, size_t n_codes,
                                         const qcrx_decoder_options *options);
QCRX_API void qcrx_decoder_destroy(qcrx_decoder *decoder); /* Waits for its batches. Accepts NULL. */

QCRX_API qcrx_backend qcrx_decoder_backend(const qcrx_decoder *decoder);    /* Never QCRX_BACKEND_AUTO. */
QCRX_API const char *qcrx_decoder_device_name(const qcrx_decoder *decoder); /* Such as "NVIDIA H100". */
QCRX_API size_t qcrx_decoder_max_batch_frames(const qcrx_decoder *decoder);

/* Compiles the fastest kernels of all the decoder's codes now, and returns when they are ready. A kernel that
 * cannot be made is no failure: a slower one serves, and qcrx_decoder_warning says why. The CPU needs none.
 */
QCRX_API qcrx_status qcrx_decoder_prepare(qcrx_decoder *decoder);

/* Which kernel decoded codes[code] in the latest submitted batch that held it. NULL if none has, or if there
 * is no such code. On the CPU it is the instruction set. On a GPU it is "written-out" (compiled at run time
 * for one code), "any-lifting" (5G NR), "long-frame" (DVB's 64,800 bits), "table-driven" or "flooding". */
QCRX_API const char *qcrx_decoder_kernel_name(const qcrx_decoder *decoder, size_t code);

/* NULL, or one line that says why the decoder is slower than it could be: why QCRX_BACKEND_AUTO took the CPU
 * on a machine with an NVIDIA driver or card, or why a kernel could not be compiled. One can arise at any
 * time, and any thread may ask. The string stays valid until the decoder is destroyed. */
QCRX_API const char *qcrx_decoder_warning(const qcrx_decoder *decoder);

/* Decodes any number of frames, and returns when they are done. No batch may be in flight. */
QCRX_API qcrx_status qcrx_decoder_run(qcrx_decoder *decoder, const qcrx_batch *batch);

/* Only enqueues at most qcrx_decoder_max_batch_frames frames. The buffers, code_of and n_block_rows_of
 * included, are in use until the matching qcrx_decoder_wait returns. */
QCRX_API qcrx_status qcrx_decoder_submit(qcrx_decoder *decoder, const qcrx_batch *batch);

/* Returns when the oldest batch in flight is done. */
QCRX_API qcrx_status qcrx_decoder_wait(qcrx_decoder *decoder);

/* Host memory that this decoder reads and writes fastest: pinned, on a GPU. Any other host memory works
 * too, but its copies do not overlap decoding. Free it before the decoder. */
QCRX_API qcrx_status qcrx_decoder_alloc(qcrx_decoder *decoder, void **out, size_t n_bytes);
QCRX_API void qcrx_decoder_free(qcrx_decoder *decoder, void *buffer); /* Accepts NULL. */

/* Rounds LLRs in whole units to steps, saturating at +-127. A NaN is an error that names its index. */
QCRX_API qcrx_status qcrx_llr_quantize(int8_t *steps, const float *llr, size_t count);

#ifdef __cplusplus
}
#endif
#endif
