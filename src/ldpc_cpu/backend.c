/* The CPU back end: each thread decodes whole frames, with the engine that suits the frame's code. */
#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "ldpc_cpu/decoder_set.h"
#include "ldpc_cpu/pool.h"

enum {
    BATCH_BITS_PER_THREAD = 1 << 18, /* By default: enough that handing a batch over costs little. */
    SHARE_BITS = 16384,              /* Short frames are taken several at a time, to keep the lock cool. */
};

typedef struct {
    ldpc_setup setup;
    ldpc_decoder_set *decoders;
    ldpc_pool *pool;
    qcrx_batch untaken[QCRX_MAX_IN_FLIGHT];
    qcrx_batch *shares;   /* By thread. */
    bool was_submitted[]; /* By code. */
} cpu_backend;

static size_t take_frames(void *context, unsigned thread, unsigned slot, size_t n_left)
{
    cpu_backend *cpu = context;
    const qcrx_code *next = cpu->setup.codes[ldpc_code_of(&cpu->untaken[slot], 0)];
    const size_t n_frames =
        MIN(divide_up(SHARE_BITS, next->n), divide_up(n_left, cpu->setup.options.n_threads));
    cpu->shares[thread] = ldpc_batch_take(&cpu->untaken[slot], n_frames, cpu->setup.codes);
    return n_frames;
}

static void decode_frames(void *context, unsigned thread)
{
    const cpu_backend *cpu = context;
    decoder_set_decode(cpu->decoders, thread, &cpu->shares[thread]);
}

static void destroy(void *state)
{
    cpu_backend *cpu = state;
    ldpc_pool_destroy(cpu->pool);
    decoder_set_destroy(cpu->decoders);
    free(cpu->shares);
    free(cpu);
}

static qcrx_status start(cpu_backend *cpu)
{
    const unsigned n_threads = cpu->setup.options.n_threads;
    TRY(decoder_set_create(&cpu->decoders, &cpu->setup));
    cpu->shares = calloc(n_threads, sizeof *cpu->shares);
    if (!cpu->shares)
        return FAIL_OUT_OF_MEMORY();
    return ldpc_pool_create(&cpu->pool, n_threads, (ldpc_pool_client){take_frames, decode_frames, cpu});
}

static void describe(ldpc_capacity *capacity, const cpu_backend *cpu)
{
    const qcrx_decoder_options *options = &cpu->setup.options;
    uint32_t longest_bits = 1;
    for (size_t i = 0; i < cpu->setup.n_codes; i++)
        longest_bits = MAX(longest_bits, cpu->setup.codes[i]->n);
    capacity->max_batch_frames = options->max_batch_frames
                                     ? options->max_batch_frames
                                     : options->n_threads * divide_up(BATCH_BITS_PER_THREAD, longest_bits);
    ldpc_name_cpu(capacity, decoder_set_kernel_name(cpu->decoders), options->n_threads);
}

static qcrx_status create(void **state, const ldpc_setup *setup, ldpc_capacity *capacity)
{
    cpu_backend *cpu = calloc(1, sizeof *cpu + setup->n_codes * sizeof(bool));
    if (!cpu)
        return FAIL_OUT_OF_MEMORY();
    cpu->setup = *setup;
    const qcrx_status status = start(cpu);
    if (status != QCRX_OK) {
        destroy(cpu);
        return status;
    }
    describe(capacity, cpu);
    *state = cpu;
    return QCRX_OK;
}

static qcrx_status submit(void *state, unsigned slot, const qcrx_batch *batch)
{
    cpu_backend *cpu = state;
    for (size_t i = 0; i < batch->n_frames; i++)
        TRY(decoder_set_add_rows(cpu->decoders, ldpc_code_of(batch, i), ldpc_rows_of(batch, i)));
    for (size_t i = 0; i < batch->n_frames; i++)
        cpu->was_submitted[ldpc_code_of(batch, i)] = true;
    cpu->untaken[slot] = *batch;
    ldpc_pool_submit(cpu->pool, slot, batch->n_frames);
    return QCRX_OK;
}

static qcrx_status wait_for_slot(void *state, unsigned slot)
{
    const cpu_backend *cpu = state;
    ldpc_pool_wait(cpu->pool, slot);
    return QCRX_OK;
}

static qcrx_status prepare(void *state)
{
    (void)state;
    return QCRX_OK;
}

static const char *kernel_name(void *state, size_t code)
{
    const cpu_backend *cpu = state;
    return cpu->was_submitted[code] ? decoder_set_kernel_name(cpu->decoders) : NULL;
}

static const char *warning(void *state)
{
    (void)state;
    return NULL;
}

const ldpc_backend ldpc_cpu_backend = {
    .create = create,
    .destroy = destroy,
    .submit = submit,
    .wait = wait_for_slot,
    .alloc = ldpc_cpu_alloc,
    .free = ldpc_cpu_free,
    .prepare = prepare,
    .kernel_name = kernel_name,
    .warning = warning,
};
