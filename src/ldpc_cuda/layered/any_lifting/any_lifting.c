#include "ldpc_cuda/layered/any_lifting/any_lifting.h"

#include <stdlib.h>

#include "base/arith.h"
#include "ldpc_cuda/early_launch.h"
#include "ldpc_cuda/layered/any_lifting/planner.h"
#include "ldpc_cuda/layered/block_scratch.h"
#include "util_kernels/cuda_status.h"

_Static_assert((int)NR_CORE_ROWS == LDPC_NR_CORE_ROWS &&
                   (int)NR_PUNCTURED_COLUMNS == LDPC_NR_PUNCTURED_COLUMNS,
               "the kernel and the codes must agree");

enum { SCHEDULERS_PER_SM = 4 };

struct any_lifting {
    gpu_kernel kernel;
    const any_lifting_kernel *built[N_CHECK_RULES];
    size_t shared_bytes[N_CHECK_RULES];
    bool launches_early;
    device_buffer shapes;
    block_scratch scratch;
};

uint32_t any_lifting_task_cost(uint32_t z, uint32_t n_circulants)
{
    return n_circulants * (1 + divide_up(z * any_lifting_pairs(z), SCHEDULERS_PER_SM * WARP_LANES));
}

static qcrx_status enqueue(const gpu_kernel *kernel, const kernel_call *call)
{
    const any_lifting *decoder = (const any_lifting *)kernel;
    any_lifting_job work = {
        .job = call->job,
        .shapes = decoder->shapes.data,
        .frames_per_task = call->runs[0].frames_per_task,
        .task_counter = block_scratch_counter(&decoder->scratch, call->slot),
        .scratch = block_scratch_memory(&decoder->scratch, call->slot),
        .scratch_bytes_per_block = decoder->scratch.bytes_per_block,
    };
    size_t n_tasks = 0;
    for (const frame_run *run = call->runs; run < call->runs + call->job.n_runs; run++)
        n_tasks += run->n_tasks;
    return launch_maybe_early(decoder->built[call->rule]->function, MIN(n_tasks, decoder->scratch.max_blocks),
                              NR_MAX_LIFTING, decoder->shared_bytes[call->rule], call->stream, &work,
                              decoder->launches_early);
}

/* The corrections depend on the rows, so they come from the very layers that the other kernels would use. */
static qcrx_status describe(nr_shape *shape, const qcrx_code *code, const qcrx_decoder_options *options)
{
    *shape = (nr_shape){
        .base_graph = code->nr_base_graph,
        .z = code->z,
        .n_rows = code->n_block_rows,
        .n_pairs = any_lifting_pairs(code->z),
        .n_message_bits = code->k,
        .n_sent = code->n_sent,
    };
    for (unsigned i = 0; i < NR_LIFTING_SIZES; i++)
        if (any_lifting_min_sum.liftings[code->nr_base_graph - 1][i].z == code->z)
            shape->table_at = any_lifting_min_sum.liftings[code->nr_base_graph - 1][i].table_at;
    layer_list list;
    const qcrx_status status = layer_list_create(&list, code, NULL, options);
    for (uint32_t row = 0; status == QCRX_OK && row < list.n_layers; row++) {
        shape->scales[row] = list.layers[row].scale;
        shape->offset = list.layers[row].offset;
        if (row < NR_CORE_ROWS)
            shape->needs_no_cap[row] = list.layers[row].needs_no_cap;
    }
    layer_list_destroy(&list);
    return status;
}

static qcrx_status upload_shapes(any_lifting *decoder, const engine_setup *setup, bool *has_offset)
{
    const shape_index *index = &setup->shapes;
    nr_shape *shapes = calloc(index->n_shapes, sizeof *shapes);
    qcrx_status status = shapes ? QCRX_OK : FAIL_OUT_OF_MEMORY();
    for (uint32_t i = 0; i < index->n_shapes && status == QCRX_OK; i++) {
        const qcrx_code code = shape_code(index, i);
        if (code.nr_base_graph)
            status = describe(&shapes[i], &code, &setup->decoder.options);
        *has_offset |= shapes[i].offset != 0;
    }
    if (status == QCRX_OK)
        status = device_buffer_upload(&decoder->shapes, shapes, index->n_shapes * sizeof *shapes);
    free(shapes);
    return status;
}

/* A card may be running the code of an earlier generation, so the kernel itself says what it needs. */
static qcrx_status load_kernels(any_lifting *decoder, const engine_setup *setup, bool *fit)
{
    size_t scratch_bytes = 0;
    for (check_rule rule = 0; rule < N_CHECK_RULES; rule++) {
        if (!setup->uses_rule[rule])
            continue;
        const any_lifting_kernel *built = decoder->built[rule];
        struct cudaFuncAttributes attributes;
        TRY_CUDA(cudaFuncGetAttributes(&attributes, built->function));
        decoder->launches_early = setup->decoder.overrides.is_in_chain && can_launch_early(&attributes);
        const unsigned size = SHARED_SIZE_OF_GENERATION(attributes.ptxVersion);
        decoder->shared_bytes[rule] = built->needs[size].shared_bytes;
        if (decoder->shared_bytes[rule] + attributes.sharedSizeBytes > setup->max_shared_bytes)
            return QCRX_OK;
        TRY_CUDA(cudaFuncSetAttribute(built->function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      (int)decoder->shared_bytes[rule]));
        scratch_bytes = MAX(scratch_bytes, built->needs[size].scratch_bytes);
    }
    *fit = true;
    return block_scratch_reserve(&decoder->scratch, MIN(setup->card.n_sms, setup->max_batch_frames),
                                 scratch_bytes);
}

qcrx_status any_lifting_create(any_lifting **out, const gpu_kernel **kernel_of, const engine_setup *setup)
{
    bool is_wanted = false, has_offset = false, fit = false;
    for (size_t i = 0; i < setup->decoder.n_codes; i++)
        is_wanted |= setup->decoder.codes[i]->nr_base_graph != 0;
    if (!is_wanted)
        return QCRX_OK;
    any_lifting *decoder = *out = calloc(1, sizeof *decoder);
    if (!decoder)
        return FAIL_OUT_OF_MEMORY();
    decoder->kernel = (gpu_kernel){"any-lifting", enqueue};
    TRY(upload_shapes(decoder, setup, &has_offset));
    decoder->built[RULE_MIN_SUM] = has_offset ? &any_lifting_offset_min_sum : &any_lifting_min_sum;
    decoder->built[RULE_SUM_PRODUCT] = &any_lifting_sum_product;
    TRY(load_kernels(decoder, setup, &fit));
    for (size_t i = 0; i < setup->decoder.n_codes && fit; i++)
        if (setup->decoder.codes[i]->nr_base_graph)
            kernel_of[i] = &decoder->kernel;
    return QCRX_OK;
}

void any_lifting_destroy(any_lifting *decoder)
{
    if (!decoder)
        return;
    device_buffer_free(&decoder->shapes);
    block_scratch_free(&decoder->scratch);
    free(decoder);
}
