/* What a decoder back end implements. decoder.c checks every argument first, and chooses among them. */
#pragma once

#include "base/private_api.h"
#include "qcrx/decoder.h"

enum {
    LDPC_DEVICE_NAME_BYTES = 128,
    LDPC_DEFAULT_ITERATIONS = 50,
    LDPC_MAX_ITERATIONS = 10000,
    LDPC_MAX_THREADS = 1024,
    LDPC_MAX_BATCH_FRAMES = 1 << 24,
    LDPC_MAX_OFFSET = 8,   /* In whole LLR units, like the next. */
    LDPC_MESSAGE_CAP = 32, /* A check takes no bit to be surer than this. */
};

typedef enum {
    LDPC_KERNEL_AUTO,         /* The fastest that is ready. Faster ones compile once there is work enough. */
    LDPC_KERNEL_BEST,         /* The same, but ldpc_decoder_create calls `prepare`. */
    LDPC_KERNEL_BUILT_IN,     /* Only those built ahead of time: never compiles, and ignores the cache. */
    LDPC_KERNEL_TABLE_DRIVEN, /* Only that one. */
} ldpc_kernel_choice;

/* Choices that the public API makes by itself, and that tests and benchmarks may force. */
typedef struct {
    ldpc_kernel_choice kernel;
    size_t max_shared_bytes;  /* GPU: a block's shared memory; 0 for the device's limit. */
    size_t max_scratch_bytes; /* GPU: what flooding works in, for one batch; 0 for its own choice. */
    bool before_sm86;         /* GPU: JIT kernels use only older cards' instructions. */
    bool mapped_buffers;      /* GPU: read and write pinned host memory in place, as if integrated. */
    bool is_in_chain; /* GPU: the caller has kernels before and after on the stream, and waits for the last
                         itself. */
    bool reference;   /* CPU: the plain floating-point decoder. */
    bool no_avx512;   /* CPU: go no wider than AVX2. */
    unsigned fail_at_batch; /* This batch, counting from 1, and all after it fail as a lost device does. */
} ldpc_overrides;

typedef struct {
    const qcrx_code *const *codes; /* Outlives the back end. */
    size_t n_codes;
    qcrx_decoder_options options; /* Defaults filled in, but for max_batch_frames, scale and offset. */
    ldpc_overrides overrides;
} ldpc_setup;

typedef struct {
    char device_name[LDPC_DEVICE_NAME_BYTES];
    size_t max_batch_frames;
} ldpc_capacity;

/* A slot, below QCRX_MAX_IN_FLIGHT, holds one batch from submit until wait. One thread may be in submit
 * while another is in wait for another slot. */
typedef struct {
    qcrx_status (*create)(void **state, const ldpc_setup *setup, ldpc_capacity *capacity);
    void (*destroy)(void *state);
    qcrx_status (*submit)(void *state, unsigned slot, const qcrx_batch *batch); /* At least one frame. */
    qcrx_status (*wait)(void *state, unsigned slot);
    qcrx_status (*alloc)(void *state, void **out, size_t n_bytes);
    void (*free)(void *state, void *buffer);
    qcrx_status (*prepare)(void *state); /* These three are as their qcrx_decoder_ functions. */
    const char *(*kernel_name)(void *state, size_t code); /* NULL until a batch has held the code. */
    const char *(*warning)(void *state);                  /* Any thread may call it, at any time. */
} ldpc_backend;

extern const ldpc_backend ldpc_cpu_backend;
extern const ldpc_backend ldpc_cuda_backend; /* Only if QCRX_HAVE_CUDA, like the next. */
qcrx_status ldpc_cuda_four_cycles(uint64_t *n_cycles, const qcrx_code *code);

/* A build without CUDA finds nothing. */
size_t ldpc_cuda_device_count(void);
bool ldpc_cuda_is_installed(void); /* This machine has an NVIDIA driver or card. */
/* A failure gives the real cause. */
qcrx_status ldpc_cuda_require_device(unsigned index) PRIVATE_API("require_device");

/* qcrx_decoder_create, with overrides. */
qcrx_status ldpc_decoder_create(qcrx_decoder **out, const qcrx_code *const *codes, size_t n_codes,
                                const qcrx_decoder_options *options, const ldpc_overrides *overrides)
    PRIVATE_API("decoder_create");

static inline unsigned ldpc_code_of(const qcrx_batch *batch, size_t frame)
{
    return batch->code_of ? batch->code_of[frame] : 0;
}

/* 0 for all of the code's. */
static inline unsigned ldpc_rows_of(const qcrx_batch *batch, size_t frame)
{
    return batch->n_block_rows_of ? batch->n_block_rows_of[frame] : 0;
}

/* Returns up to `max_frames` from the front of `rest`, which keeps the others. */
qcrx_batch ldpc_batch_take(qcrx_batch *rest, size_t max_frames, const qcrx_code *const *codes);
