#include "ldpc_cuda/layered/table/table_driven.h"

#include <stdlib.h>

#include "base/arith.h"
#include "ldpc_cuda/context.h"
#include "ldpc_cuda/layered/block_scratch.h"
#include "ldpc_cuda/layered/table/step_builder.h"
#include "ldpc_cuda/layered/table/table_kernel.h"
#include "util_kernels/cuda_status.h"

enum { SCRATCH_MEMORY_DIVISOR = 8 }; /* Scratch takes at most this part of the card's memory. */

/* A launch is sized for the largest shape in it, so that a long code does not crowd the batches without it.
 */
typedef struct {
    table_launch launch;
    unsigned blocks_per_sm[N_CHECK_RULES];
} shape_launch;

struct table_driven {
    gpu_kernel kernel;
    const engine_setup *setup;
    table_launch launch;      /* For the largest code. */
    size_t n_posterior_words; /* Of the largest code, with the constant. */

    step_table *tables;     /* By shape; the host's copy. */
    shape_launch *launches; /* By shape. */
    step_storage *storage;
    device_buffer device_tables;
    size_t message_bytes;
    block_scratch scratch;
};

static void make_room_for(table_driven *decoder, const qcrx_code *code)
{
    const posterior_layout layout = step_layout(code);
    const unsigned n_threads = MAX(decoder->launch.n_threads, step_threads(&layout));
    const size_t n_words = MAX(decoder->n_posterior_words, layout_lanes(&layout) * code->n_block_columns + 1);
    const size_t shared_bytes = n_threads * RING_QUADS * QUAD_BYTES + n_words * sizeof(uint32_t);
    const bool on_chip = n_words <= MAX_SHORT_SLOT_WORDS &&
                         shared_bytes + SHARED_BYTES_RESERVED <= decoder->setup->max_shared_bytes;
    decoder->n_posterior_words = n_words;
    decoder->launch = (table_launch){
        .on_chip = on_chip, .n_threads = n_threads, .shared_bytes = on_chip ? shared_bytes : 0};
}

static qcrx_status reserve_scratch(table_driven *decoder)
{
    const engine_setup *setup = decoder->setup;
    for (const step_table *table = decoder->tables; table < decoder->tables + setup->shapes.n_shapes;
         table++) {
        const size_t n_quads = table->narrow && !setup->uses_rule[RULE_SUM_PRODUCT] ? 1 : MAX_MESSAGE_QUADS;
        decoder->message_bytes =
            MAX(decoder->message_bytes, table->n_packets * n_quads * QUAD_BYTES * decoder->launch.n_threads);
    }
    const size_t bytes_per_block =
        decoder->message_bytes +
        (decoder->launch.on_chip ? 0 : decoder->n_posterior_words * sizeof(uint32_t));
    size_t resident = 0;
    for (uint32_t shape = 0; shape < setup->shapes.n_shapes; shape++)
        for (check_rule rule = 0; rule < N_CHECK_RULES; rule++)
            resident =
                MAX(resident, (size_t)setup->card.n_sms * decoder->launches[shape].blocks_per_sm[rule]);
    const size_t affordable =
        setup->card.memory_bytes / SCRATCH_MEMORY_DIVISOR / QCRX_MAX_IN_FLIGHT / MAX(bytes_per_block, 1);
    return block_scratch_reserve(
        &decoder->scratch, MIN(MIN(resident, MAX(affordable, 1)), setup->max_batch_frames), bytes_per_block);
}

static qcrx_status size_launch(table_driven *decoder, uint32_t shape, const step_table *table)
{
    const engine_setup *setup = decoder->setup;
    shape_launch *own = &decoder->launches[shape];
    own->launch = decoder->launch;
    if (own->launch.on_chip)
        own->launch.shared_bytes -= (decoder->n_posterior_words - (table->n_words + 1)) * sizeof(uint32_t);
    for (check_rule rule = 0; rule < N_CHECK_RULES; rule++)
        if (setup->uses_rule[rule])
            TRY(table_kernel_prepare(&own->launch, rule, setup->card.shared_bytes_per_block,
                                     &own->blocks_per_sm[rule]));
    return QCRX_OK;
}

static qcrx_status upload_table(table_driven *decoder, uint32_t shape, const layer_list *layers)
{
    const size_t slot_bytes = decoder->launch.on_chip ? sizeof(uint16_t) : sizeof(uint32_t);
    step_table table;
    TRY(step_table_upload(&table, &decoder->storage[shape], layers, decoder->launch.n_threads, slot_bytes));
    TRY(device_buffer_write(&decoder->device_tables, shape * sizeof table, &table, sizeof table));
    TRY(size_launch(decoder, shape, &table));
    decoder->tables[shape] = table;
    return QCRX_OK;
}

static qcrx_status enqueue(const gpu_kernel *kernel, const kernel_call *call)
{
    const table_driven *decoder = (const table_driven *)kernel;
    table_job work = {
        .job = call->job,
        .tables = decoder->device_tables.data,
        .task_counter = block_scratch_counter(&decoder->scratch, call->slot),
        .scratch = block_scratch_memory(&decoder->scratch, call->slot),
        .message_bytes = decoder->message_bytes,
        .scratch_bytes_per_block = decoder->scratch.bytes_per_block,
        .frames_per_task = 1,
    };
    const shape_launch *largest = &decoder->launches[call->runs[0].shape];
    for (const frame_run *run = call->runs; run < call->runs + call->job.n_runs; run++) {
        work.frames_per_task = MAX(work.frames_per_task, run->frames_per_task);
        if (decoder->launches[run->shape].launch.shared_bytes > largest->launch.shared_bytes)
            largest = &decoder->launches[run->shape];
    }
    const unsigned resident =
        MIN(decoder->setup->card.n_sms * largest->blocks_per_sm[call->rule], decoder->scratch.max_blocks);
    const unsigned n_blocks = MIN(divide_up(call->job.end - call->job.first, work.frames_per_task), resident);
    return table_kernel_launch(&largest->launch, call->rule, n_blocks, &work, call->stream);
}

qcrx_status table_driven_create(table_driven **out, const gpu_kernel **kernel_of, const engine_setup *setup,
                                const layer_list *layers)
{
    table_driven *decoder = *out = calloc(1, sizeof *decoder);
    if (!decoder)
        return FAIL_OUT_OF_MEMORY();
    const size_t n_codes = setup->decoder.n_codes, n_shapes = setup->shapes.n_shapes;
    decoder->kernel = (gpu_kernel){"table-driven", enqueue};
    decoder->setup = setup;
    for (size_t i = 0; i < n_codes; i++)
        if (!kernel_of[i])
            make_room_for(decoder, setup->decoder.codes[i]);
    if (decoder->launch.n_threads == 0)
        return QCRX_OK;

    decoder->tables = calloc(n_shapes, sizeof *decoder->tables);
    decoder->storage = calloc(n_shapes, sizeof *decoder->storage);
    decoder->launches = calloc(n_shapes, sizeof *decoder->launches);
    if (!decoder->tables || !decoder->storage || !decoder->launches)
        return FAIL_OUT_OF_MEMORY();
    TRY(device_buffer_reserve(&decoder->device_tables, n_shapes * sizeof *decoder->tables));
    for (size_t i = 0; i < n_codes; i++)
        if (!kernel_of[i]) {
            TRY(upload_table(decoder, setup->shapes.first_of_code[i], &layers[i]));
            kernel_of[i] = &decoder->kernel;
        }
    return reserve_scratch(decoder);
}

void table_driven_destroy(table_driven *decoder)
{
    if (!decoder)
        return;
    for (size_t i = 0; decoder->storage && i < decoder->setup->shapes.n_shapes; i++)
        step_storage_free(&decoder->storage[i]);
    device_buffer_free(&decoder->device_tables);
    block_scratch_free(&decoder->scratch);
    free(decoder->tables);
    free(decoder->launches);
    free(decoder->storage);
    free(decoder);
}

/* Fewer rows never need more threads, memory or packets than the whole code. */
qcrx_status table_driven_add_shape(table_driven *decoder, uint32_t shape, uint32_t *frames_per_task)
{
    const step_table *table = &decoder->tables[shape];
    if (!table->steps) {
        const qcrx_code code = shape_code(&decoder->setup->shapes, shape);
        layer_list layers;
        qcrx_status status = layer_list_create(&layers, &code, NULL, &decoder->setup->decoder.options);
        if (status == QCRX_OK)
            status = upload_table(decoder, shape, &layers);
        layer_list_destroy(&layers);
        TRY(status);
    }
    *frames_per_task = table->shape.folded ? 1 : 2 * table->shape.n_pairs;
    return QCRX_OK;
}

qcrx_status table_driven_occupancy(kernel_occupancy *occupancy, const gpu_card *card, const qcrx_code *code)
{
    const engine_setup setup = {.max_shared_bytes = card->shared_bytes_per_block};
    table_driven decoder = {.setup = &setup};
    make_room_for(&decoder, code);
    *occupancy = (kernel_occupancy){.n_threads = decoder.launch.n_threads,
                                    .shared_bytes = decoder.launch.shared_bytes};
    gpu_visit visit;
    qcrx_status status = gpu_visit_begin(&visit, card->index);
    if (status == QCRX_OK)
        status = table_kernel_prepare(&decoder.launch, RULE_MIN_SUM, card->shared_bytes_per_block,
                                      &occupancy->blocks_per_sm);
    return gpu_visit_end(&visit, status);
}
