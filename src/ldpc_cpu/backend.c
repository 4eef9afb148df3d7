/* The CPU back end: each thread decodes whole frames, with the engine that suits the frame's code. */
#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "ldpc_cpu/arena.h"
#include "ldpc_cpu/engine.h"
#include "ldpc_cpu/pool.h"

enum { BATCH_BITS_PER_THREAD = 1 << 18 }; /* By default: enough that handing a batch over costs little. */

typedef struct {
    const ldpc_engine *engine;
    ldpc_plan plan;
} code_decoder;

typedef struct {
    ldpc_setup setup;
    const ldpc_kernels *kernels;
    ldpc_pool *pool;
    uint8_t *workspaces; /* One for each thread, big enough for any of the codes. */
    size_t workspace_bytes;
    size_t n_decoders;
    code_decoder decoders[];
} cpu_backend;

static qcrx_frame_result run_rule(const code_decoder *decoder, void *workspace, const int8_t *llr,
                                  ldpc_rule rule, const qcrx_decoder_options *options)
{
    const ldpc_engine *engine = decoder->engine;
    qcrx_frame_result result = {0};
    engine->load(&decoder->plan, workspace, llr);
    while (!result.parity_ok && result.n_iterations < options->max_iterations) {
        engine->iterate(&decoder->plan, workspace, rule);
        if (++result.n_iterations == options->max_iterations || !options->no_early_stop)
            result.parity_ok = engine->parity_holds(&decoder->plan, workspace);
    }
    return result;
}

static void decode_frame(const cpu_backend *cpu, void *workspace, const qcrx_batch *frame)
{
    const qcrx_decoder_options *options = &cpu->setup.options;
    const code_decoder *decoder = &cpu->decoders[frame->code_of ? *frame->code_of : 0];
    const ldpc_rule first =
        options->algorithm == QCRX_ALGORITHM_SUM_PRODUCT ? LDPC_SUM_PRODUCT : LDPC_MIN_SUM;
    qcrx_frame_result result = run_rule(decoder, workspace, frame->llr, first, options);
    if (!result.parity_ok && options->algorithm == QCRX_ALGORITHM_AUTO) {
        const uint16_t n_min_sum_iterations = result.n_iterations;
        result = run_rule(decoder, workspace, frame->llr, LDPC_SUM_PRODUCT, options);
        result.n_iterations += n_min_sum_iterations;
    }
    result.parity_ok = result.parity_ok && !ldpc_all_zero(frame->llr, decoder->plan.code->n_sent);
    decoder->engine->store(&decoder->plan, workspace, frame->messages, frame->soft);
    *frame->results = result;
}

static void decode_frames(void *context, unsigned thread, const qcrx_batch *frames)
{
    const cpu_backend *cpu = context;
    for (qcrx_batch rest = *frames; rest.n_frames > 0;) {
        const qcrx_batch frame = ldpc_batch_take(&rest, 1, cpu->setup.codes);
        decode_frame(cpu, cpu->workspaces + thread * cpu->workspace_bytes, &frame);
    }
}

static const ldpc_engine *choose_engine(const ldpc_setup *setup, const qcrx_code *code)
{
    if (setup->overrides.reference)
        return &ldpc_reference_engine;
    return code->z > 1 ? &ldpc_circulant_engine : &ldpc_sparse_engine;
}

static qcrx_status add_code(cpu_backend *cpu, const qcrx_code *code)
{
    code_decoder *decoder = &cpu->decoders[cpu->n_decoders++];
    ldpc_plan *plan = &decoder->plan;
    decoder->engine = choose_engine(&cpu->setup, code);
    TRY(ldpc_plan_init(plan, code, &cpu->setup.options, cpu->kernels));
    TRY(decoder->engine->prepare(plan));
    cpu->workspace_bytes = MAX(cpu->workspace_bytes, round_up(plan->workspace_bytes, LDPC_ALIGNMENT_BYTES));
    return QCRX_OK;
}

static qcrx_status allocate(void *state, void **out, size_t n_bytes)
{
    (void)state;
    return ldpc_allocate_aligned(out, n_bytes);
}

static void deallocate(void *state, void *buffer)
{
    (void)state;
    free(buffer);
}

static void destroy(void *state)
{
    cpu_backend *cpu = state;
    ldpc_pool_destroy(cpu->pool);
    for (code_decoder *decoder = cpu->decoders; decoder < cpu->decoders + cpu->n_decoders; decoder++) {
        decoder->engine->release(&decoder->plan);
        ldpc_plan_free(&decoder->plan);
    }
    free(cpu->workspaces);
    free(cpu);
}

static qcrx_status start(cpu_backend *cpu)
{
    for (size_t i = 0; i < cpu->setup.n_codes; i++)
        TRY(add_code(cpu, cpu->setup.codes[i]));
    void *workspaces;
    TRY(ldpc_allocate_aligned(&workspaces, cpu->setup.options.n_threads * cpu->workspace_bytes));
    cpu->workspaces = workspaces;
    return ldpc_pool_create(&cpu->pool, &cpu->setup, decode_frames, cpu);
}

static const char *kernel_name(void *state)
{
    const cpu_backend *cpu = state;
    return cpu->setup.overrides.reference ? "reference" : cpu->kernels->name;
}

static void describe(ldpc_capacity *capacity, cpu_backend *cpu)
{
    const qcrx_decoder_options *options = &cpu->setup.options;
    uint32_t longest_bits = 1;
    for (size_t i = 0; i < cpu->setup.n_codes; i++)
        longest_bits = MAX(longest_bits, cpu->setup.codes[i]->n);
    capacity->max_batch_frames = options->max_batch_frames
                                     ? options->max_batch_frames
                                     : options->n_threads * divide_up(BATCH_BITS_PER_THREAD, longest_bits);
    ldpc_name_cpu(capacity, kernel_name(cpu), options->n_threads);
}

static qcrx_status create(void **state, const ldpc_setup *setup, ldpc_capacity *capacity)
{
    cpu_backend *cpu = calloc(1, sizeof *cpu + setup->n_codes * sizeof(code_decoder));
    if (!cpu)
        return FAIL_OUT_OF_MEMORY();
    cpu->setup = *setup;
    cpu->kernels = ldpc_choose_kernels(&setup->options, &setup->overrides);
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
    const cpu_backend *cpu = state;
    ldpc_pool_submit(cpu->pool, slot, batch);
    return QCRX_OK;
}

static qcrx_status wait_for_slot(void *state, unsigned slot)
{
    const cpu_backend *cpu = state;
    ldpc_pool_wait(cpu->pool, slot);
    return QCRX_OK;
}

const ldpc_backend ldpc_cpu_backend = {create,   destroy,    submit,     wait_for_slot,
                                       allocate, deallocate, kernel_name};
