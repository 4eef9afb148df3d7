/* The CPU back end: each thread decodes whole frames, with the engine that suits the frame's code. */
#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "ldpc_cpu/frame_decoder.h"
#include "ldpc_cpu/pool.h"

enum {
    BATCH_BITS_PER_THREAD = 1 << 18, /* By default: enough that handing a batch over costs little. */
    MIN_COARSE_LIFTING = 2 * LDPC_MAX_VECTOR_BYTES,
    MAX_COARSE_BIT_DEGREE = 20,
};

/* Workers read these without a lock: a decoder is whole before the pool hears of a frame that needs it, and
 * never changes after. */
typedef struct {
    ldpc_frame_decoder *whole;
    ldpc_frame_decoder **with_rows; /* 5G NR: [n_block_rows], by a frame's rows; each made on first use. */
    bool was_submitted;
} code_decoders;

typedef struct {
    ldpc_setup setup;
    ldpc_instruction_set instructions;
    ldpc_pool *pool;
    uint8_t *workspaces; /* One for each thread, big enough for any of the codes, with any rows. */
    size_t workspace_bytes;
    code_decoders of_code[];
} cpu_backend;

static ldpc_frame_decoder **decoder_of(cpu_backend *cpu, const qcrx_batch *batch, size_t frame)
{
    code_decoders *decoders = &cpu->of_code[ldpc_code_of(batch, frame)];
    const unsigned n_rows = ldpc_rows_of(batch, frame);
    return n_rows == 0 || n_rows == decoders->whole->code.n_block_rows ? &decoders->whole
                                                                       : &decoders->with_rows[n_rows];
}

static void decode_frames(void *context, unsigned thread, const qcrx_batch *frames)
{
    cpu_backend *cpu = context;
    for (qcrx_batch rest = *frames; rest.n_frames > 0;) {
        const qcrx_batch frame = ldpc_batch_take(&rest, 1, cpu->setup.codes);
        ldpc_decode_frame(*decoder_of(cpu, &frame, 0), &cpu->setup.options,
                          cpu->workspaces + thread * cpu->workspace_bytes, &frame);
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

static qcrx_status add_plan(const cpu_backend *cpu, ldpc_frame_decoder *decoder, ldpc_rule rule)
{
    const qcrx_decoder_options *options = &cpu->setup.options;
    const bool coarse = rule == LDPC_MIN_SUM && suits_coarse_kernels(&decoder->code, options);
    ldpc_plan *plan = &decoder->plans[rule];
    TRY(ldpc_plan_init(plan, &decoder->code, options,
                       coarse ? cpu->instructions.coarse : cpu->instructions.fine));
    return decoder->engine->prepare(plan);
}

static qcrx_status add_plans(const cpu_backend *cpu, ldpc_frame_decoder *decoder)
{
    const qcrx_algorithm algorithm = cpu->setup.options.algorithm;
    if (algorithm != QCRX_ALGORITHM_SUM_PRODUCT)
        TRY(add_plan(cpu, decoder, LDPC_MIN_SUM));
    return algorithm == QCRX_ALGORITHM_MIN_SUM ? QCRX_OK : add_plan(cpu, decoder, LDPC_SUM_PRODUCT);
}

static void destroy_decoder(ldpc_frame_decoder *decoder)
{
    if (!decoder)
        return;
    for (ldpc_plan *plan = decoder->plans; plan < decoder->plans + LDPC_N_RULES; plan++) {
        decoder->engine->release(plan);
        ldpc_plan_free(plan);
    }
    free(decoder);
}

static qcrx_status create_decoder(ldpc_frame_decoder **out, const cpu_backend *cpu, const qcrx_code *code,
                                  unsigned n_block_rows)
{
    ldpc_frame_decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder)
        return FAIL_OUT_OF_MEMORY();
    decoder->engine = choose_engine(&cpu->setup, code);
    decoder->code = ldpc_code_with_rows(code, n_block_rows);
    const qcrx_status status = add_plans(cpu, decoder);
    if (status == QCRX_OK)
        *out = decoder;
    else
        destroy_decoder(decoder);
    return status;
}

static qcrx_status add_code(cpu_backend *cpu, code_decoders *decoders, const qcrx_code *code)
{
    TRY(create_decoder(&decoders->whole, cpu, code, 0));
    /* Fewer rows never need more workspace: they run on the same kernels, as 5G NR suits no coarse ones. */
    cpu->workspace_bytes = MAX(cpu->workspace_bytes, ldpc_frame_workspace_bytes(decoders->whole));
    if (!code->nr_base_graph)
        return QCRX_OK;
    decoders->with_rows = calloc(code->n_block_rows, sizeof(ldpc_frame_decoder *));
    return decoders->with_rows ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

static void remove_code(code_decoders *decoders)
{
    for (uint32_t n_rows = 0; decoders->with_rows && n_rows < decoders->whole->code.n_block_rows; n_rows++)
        destroy_decoder(decoders->with_rows[n_rows]);
    free(decoders->with_rows);
    destroy_decoder(decoders->whole);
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
    for (size_t i = 0; i < cpu->setup.n_codes; i++)
        remove_code(&cpu->of_code[i]);
    free(cpu->workspaces);
    free(cpu);
}

static qcrx_status start(cpu_backend *cpu)
{
    for (size_t i = 0; i < cpu->setup.n_codes; i++)
        TRY(add_code(cpu, &cpu->of_code[i], cpu->setup.codes[i]));
    void *workspaces;
    TRY(ldpc_allocate_aligned(&workspaces, cpu->setup.options.n_threads * cpu->workspace_bytes));
    cpu->workspaces = workspaces;
    return ldpc_pool_create(&cpu->pool, &cpu->setup, decode_frames, cpu);
}

static const char *name_of_kernels(const cpu_backend *cpu)
{
    return cpu->setup.overrides.reference ? "reference" : cpu->instructions.name;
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
    ldpc_name_cpu(capacity, name_of_kernels(cpu), options->n_threads);
}

static qcrx_status create(void **state, const ldpc_setup *setup, ldpc_capacity *capacity)
{
    cpu_backend *cpu = calloc(1, sizeof *cpu + setup->n_codes * sizeof(code_decoders));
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
    cpu_backend *cpu = state;
    for (size_t i = 0; i < batch->n_frames; i++) {
        const unsigned code = ldpc_code_of(batch, i);
        ldpc_frame_decoder **decoder = decoder_of(cpu, batch, i);
        if (!*decoder)
            TRY(create_decoder(decoder, cpu, cpu->setup.codes[code], ldpc_rows_of(batch, i)));
    }
    for (size_t i = 0; i < batch->n_frames; i++)
        cpu->of_code[ldpc_code_of(batch, i)].was_submitted = true;
    ldpc_pool_submit(cpu->pool, slot, batch);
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
    return cpu->of_code[code].was_submitted ? name_of_kernels(cpu) : NULL;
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
    .alloc = allocate,
    .free = deallocate,
    .prepare = prepare,
    .kernel_name = kernel_name,
    .warning = warning,
};
