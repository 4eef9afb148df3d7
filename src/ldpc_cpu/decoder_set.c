#include "ldpc_cpu/decoder_set.h"

#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"

enum { MIN_COARSE_LIFTING = 2 * LDPC_MAX_VECTOR_BYTES, MAX_COARSE_BIT_DEGREE = 20 };

typedef struct {
    ldpc_frame_decoder *whole;
    ldpc_frame_decoder **with_rows; /* 5G NR: [n_block_rows], by a frame's rows. */
} code_decoders;

struct ldpc_decoder_set {
    const ldpc_setup *setup;
    ldpc_instruction_set instructions;
    uint8_t *workspaces; /* Each is big enough for any of the codes, with any rows. */
    size_t workspace_bytes;
    code_decoders of_code[];
};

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

static qcrx_status add_plan(const ldpc_decoder_set *set, ldpc_frame_decoder *decoder, ldpc_rule rule)
{
    const qcrx_decoder_options *options = &set->setup->options;
    const bool coarse = rule == LDPC_MIN_SUM && suits_coarse_kernels(&decoder->code, options);
    const ldpc_kernels *kernels = coarse ? set->instructions.coarse : set->instructions.fine;
    ldpc_plan *plan = &decoder->plans[rule];
    if (kernels == decoder->plans[LDPC_MIN_SUM].kernels) { /* Two rules on the same kernels share a plan. */
        *plan = decoder->plans[LDPC_MIN_SUM];
        return QCRX_OK;
    }
    TRY(ldpc_plan_init(plan, &decoder->code, options, kernels));
    return decoder->engine->prepare(plan);
}

static qcrx_status add_plans(const ldpc_decoder_set *set, ldpc_frame_decoder *decoder)
{
    const qcrx_algorithm algorithm = set->setup->options.algorithm;
    if (algorithm != QCRX_ALGORITHM_SUM_PRODUCT)
        TRY(add_plan(set, decoder, LDPC_MIN_SUM));
    return algorithm == QCRX_ALGORITHM_MIN_SUM ? QCRX_OK : add_plan(set, decoder, LDPC_SUM_PRODUCT);
}

static void destroy_decoder(ldpc_frame_decoder *decoder)
{
    if (!decoder)
        return;
    if (decoder->plans[LDPC_SUM_PRODUCT].kernels == decoder->plans[LDPC_MIN_SUM].kernels)
        decoder->plans[LDPC_SUM_PRODUCT] = (ldpc_plan){0};
    for (ldpc_plan *plan = decoder->plans; plan < decoder->plans + LDPC_N_RULES; plan++) {
        decoder->engine->release(plan);
        ldpc_plan_free(plan);
    }
    free(decoder);
}

static qcrx_status create_decoder(ldpc_frame_decoder **out, const ldpc_decoder_set *set,
                                  const qcrx_code *code, unsigned n_block_rows)
{
    ldpc_frame_decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder)
        return FAIL_OUT_OF_MEMORY();
    decoder->engine = choose_engine(set->setup, code);
    decoder->code = ldpc_code_with_rows(code, n_block_rows);
    const qcrx_status status = add_plans(set, decoder);
    if (status == QCRX_OK)
        *out = decoder;
    else
        destroy_decoder(decoder);
    return status;
}

static qcrx_status add_code(ldpc_decoder_set *set, code_decoders *decoders, const qcrx_code *code)
{
    TRY(create_decoder(&decoders->whole, set, code, 0));
    /* Fewer rows never need more workspace: they run on the same kernels, as 5G NR suits no coarse ones. */
    set->workspace_bytes = MAX(set->workspace_bytes, ldpc_frame_workspace_bytes(decoders->whole));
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

qcrx_status decoder_set_create(ldpc_decoder_set **out, const ldpc_setup *setup)
{
    ldpc_decoder_set *set = *out = calloc(1, sizeof *set + setup->n_codes * sizeof(code_decoders));
    if (!set)
        return FAIL_OUT_OF_MEMORY();
    set->setup = setup;
    set->instructions = ldpc_choose_instruction_set(&setup->options, &setup->overrides);
    for (size_t i = 0; i < setup->n_codes; i++)
        TRY(add_code(set, &set->of_code[i], setup->codes[i]));
    void *workspaces;
    TRY(ldpc_allocate_aligned(&workspaces, setup->options.n_threads * set->workspace_bytes));
    set->workspaces = workspaces;
    return QCRX_OK;
}

void decoder_set_destroy(ldpc_decoder_set *set)
{
    if (!set)
        return;
    for (size_t i = 0; i < set->setup->n_codes; i++)
        remove_code(&set->of_code[i]);
    free(set->workspaces);
    free(set);
}

static ldpc_frame_decoder *find_decoder(const ldpc_decoder_set *set, unsigned code, unsigned n_block_rows)
{
    const code_decoders *decoders = &set->of_code[code];
    return n_block_rows == 0 || n_block_rows == decoders->whole->code.n_block_rows
               ? decoders->whole
               : decoders->with_rows[n_block_rows];
}

qcrx_status decoder_set_add_rows(ldpc_decoder_set *set, unsigned code, unsigned n_block_rows)
{
    return find_decoder(set, code, n_block_rows) ? QCRX_OK
                                                 : create_decoder(&set->of_code[code].with_rows[n_block_rows],
                                                                  set, set->setup->codes[code], n_block_rows);
}

void decoder_set_decode(const ldpc_decoder_set *set, unsigned thread, const qcrx_batch *frames)
{
    for (qcrx_batch rest = *frames; rest.n_frames > 0;) {
        const qcrx_batch frame = ldpc_batch_take(&rest, 1, set->setup->codes);
        ldpc_decode_frame(find_decoder(set, ldpc_code_of(&frame, 0), ldpc_rows_of(&frame, 0)),
                          &set->setup->options, set->workspaces + thread * set->workspace_bytes, &frame);
    }
}

const char *decoder_set_kernel_name(const ldpc_decoder_set *set)
{
    return set->setup->overrides.reference ? "reference" : set->instructions.name;
}
