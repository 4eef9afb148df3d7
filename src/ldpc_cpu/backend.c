/* The CPU back end: each thread decodes whole frames, with the engine that suits the frame's code. */
#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "ldpc_cpu/arena.h"
#include "ldpc_cpu/engine.h"
#include "ldpc_cpu/pool.h"

enum {
    BATCH_BITS_PER_THREAD = 1 << 18, /* By default: enough that handing a batch over costs little. */
    MIN_COARSE_LIFTING = 2 * LDPC_MAX_VECTOR_BYTES,
    MAX_COARSE_BIT_DEGREE = 20,
};

typedef struct {
    const ldpc_engine *engine;
    ldpc_plan plans[LDPC_N_RULES]; /* Only for the rules that the algorithm uses. */
} code_decoder;

typedef struct {
    ldpc_setup setup;
    ldpc_instruction_set instructions;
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
    const ldpc_plan *plan = &decoder->plans[rule];
    qcrx_frame_result result = {0};
    engine->load(plan, workspace, llr);
    while (!result.parity_ok && result.n_iterations < options->max_iterations) {
        engine->iterate(plan, workspace, rule);
        if (++result.n_iterations == options->max_iterations || !options->no_early_stop)
            result.parity_ok = engine->parity_holds(plan, workspace);
    }
    return result;
}

static void decode_frame(const cpu_backend *cpu, void *workspace, const qcrx_batch *frame)
{
    const qcrx_decoder_options *options = &cpu->setup.options;
    const code_decoder *decoder = &cpu->decoders[frame->code_of ? *frame->code_of : 0];
    ldpc_rule rule = options->algorithm == QCRX_ALGORITHM_SUM_PRODUCT ? LDPC_SUM_PRODUCT : LDPC_MIN_SUM;
    qcrx_frame_result result = run_rule(decoder, workspace, frame->llr, rule, options);
    if (!result.parity_ok && options->algorithm == QCRX_ALGORITHM_AUTO) {
        const uint16_t n_min_sum_iterations = result.n_iterations;
        rule = LDPC_SUM_PRODUCT;
        result = run_rule(decoder, workspace, frame->llr, rule, options);
        result.n_iterations += n_min_sum_iterations;
    }
    result.parity_ok = result.parity_ok && !ldpc_all_zero(frame->llr, decoder->plans[rule].code->n_sent);
    decoder->engine->store(&decoder->plans[rule], workspace, frame->messages, frame->soft);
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

/* Eight bits lose only a few hundredths of a dB where messages are large and posteriors seldom saturate: from
 * rate 1/2 up, with every bit sent, and none of high degree. They gain if a block row fills several vectors.
 */
static bool suits_coarse_kernels(const qcrx_code *code, const qcrx_decoder_options *options)
{
    if (options->schedule != QCRX_SCHEDULE_LAYERED || options->scale > 0 || options->offset > 0 ||
        code->z < MIN_COARSE_LIFTING || code->n_sent < code->n || 2 * code->k < code->n)
        return false;
    uint8_t bit_degree[LDPC_MAX_COLUMNS / MIN_COARSE_LIFTING] = {0};
    for (uint32_t c = 0; c < code->n_circulants; c++)
        if (++bit_degree[code->circulants[c].column] > MAX_COARSE_BIT_DEGREE)
            return false;
    return true;
}

static qcrx_status add_plan(cpu_backend *cpu, code_decoder *decoder, const qcrx_code *code, ldpc_rule rule)
{
    const qcrx_decoder_options *options = &cpu->setup.options;
    const bool coarse = rule == LDPC_MIN_SUM && suits_coarse_kernels(code, options);
    ldpc_plan *plan = &decoder->plans[rule];
    TRY(ldpc_plan_init(plan, code, options, coarse ? cpu->instructions.coarse : cpu->instructions.fine));
    TRY(decoder->engine->prepare(plan));
    cpu->workspace_bytes = MAX(cpu->workspace_bytes, round_up(plan->workspace_bytes, LDPC_MAX_VECTOR_BYTES));
    return QCRX_OK;
}

static qcrx_status add_code(cpu_backend *cpu, const qcrx_code *code)
{
    const qcrx_algorithm algorithm = cpu->setup.options.algorithm;
    code_decoder *decoder = &cpu->decoders[cpu->n_decoders++];
    decoder->engine = choose_engine(&cpu->setup, code);
    if (algorithm != QCRX_ALGORITHM_SUM_PRODUCT)
        TRY(add_plan(cpu, decoder, code, LDPC_MIN_SUM));
    return algorithm == QCRX_ALGORITHM_MIN_SUM ? QCRX_OK : add_plan(cpu, decoder, code, LDPC_SUM_PRODUCT);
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
    for (code_decoder *decoder = cpu->decoders; decoder < cpu->decoders + cpu->n_decoders; decoder++)
        for (ldpc_plan *plan = decoder->plans; plan < decoder->plans + LDPC_N_RULES; plan++) {
            decoder->engine->release(plan);
            ldpc_plan_free(plan);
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
    return cpu->setup.overrides.reference ? "reference" : cpu->instructions.name;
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
    cpu->instructions = ldpc_choose_instruction_set(&setup->options, &setup->overrides);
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
