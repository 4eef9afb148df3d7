/* The batch's rows are the plan's workspace, then the core's outputs, then a fresh block for each step.
 * As nothing is overwritten, the steps are the block rows of one matrix of circulants, and a run of them
 * in which none reads another is one product. Such a run is a *stage*. */
#include "ldpc_cuda/encoder/encoder.h"

#include <stdlib.h>

#include "base/arith.h"
#include "ldpc/encoder/encoder.h"
#include "ldpc_cuda/device_buffer.h"
#include "ldpc_cuda/encoder/kernels.h"
#include "util_kernels/cuda_status.h"

/* A stage with this many XORs for each word, or a z this large, repays a launch of its own. */
enum { WIDE_STAGE_TERMS = 1 << 13, WIDE_Z = 256 };

/* Built on the host and copied whole. */
typedef struct {
    uint32_t *first_of_step, *block_of_term, *shift_of_term;
    uint32_t *first_of_stage;
    uint32_t *row_of_sent;
    uint32_t *latest_block; /* Where each of the plan's blocks now is. */
} encoder_tables;

struct gpu_encoder {
    const qcrx_code *code;
    const ldpc_encoder *plan;
    uint32_t first_step_block, core_input_row, n_rows, n_stages;
    encoder_tables host, device;
    device_buffer tables, row_of_message, core, batch;
};

static size_t count_terms(const ldpc_encoder *plan)
{
    size_t n_terms = 0;
    for (uint32_t i = 0; i < plan->n_steps; i++)
        n_terms += plan->steps[i].n_terms;
    return n_terms;
}

static size_t table_bytes(const qcrx_code *code)
{
    const ldpc_encoder *plan = code->encoder;
    return (2 * (plan->n_steps + 1 + count_terms(plan)) + code->n_sent + plan->n_blocks) * sizeof(uint32_t);
}

static encoder_tables tables_in(uint32_t *words, const qcrx_code *code)
{
    const size_t n_offsets = code->encoder->n_steps + 1, n_terms = count_terms(code->encoder);
    encoder_tables tables = {.first_of_step = words};
    tables.first_of_stage = tables.first_of_step + n_offsets;
    tables.block_of_term = tables.first_of_stage + n_offsets;
    tables.shift_of_term = tables.block_of_term + n_terms;
    tables.row_of_sent = tables.shift_of_term + n_terms;
    tables.latest_block = tables.row_of_sent + code->n_sent;
    return tables;
}

static void add_steps(gpu_encoder *encoder, uint32_t first, uint32_t end)
{
    const ldpc_encoder *plan = encoder->plan;
    const encoder_tables *tables = &encoder->host;
    for (uint32_t i = first; i < end; i++) {
        const ldpc_step *step = &plan->steps[i];
        uint32_t term = tables->first_of_step[i], newest_read = 0;
        for (uint32_t j = 0; j < step->n_terms; j++, term++) {
            tables->block_of_term[term] = tables->latest_block[plan->terms[step->first_term + j].block];
            tables->shift_of_term[term] = plan->terms[step->first_term + j].shift;
            newest_read = MAX(newest_read, tables->block_of_term[term]);
        }
        tables->first_of_step[i + 1] = term;
        tables->latest_block[step->target] = encoder->first_step_block + i;
        if (i == first || step[-1].accumulate ||
            newest_read >= encoder->first_step_block + tables->first_of_stage[encoder->n_stages - 1])
            tables->first_of_stage[encoder->n_stages++] = i;
    }
    tables->first_of_stage[encoder->n_stages] = end;
}

static void fill_tables(gpu_encoder *encoder)
{
    const qcrx_code *code = encoder->code;
    const ldpc_encoder *plan = encoder->plan;
    uint32_t *latest_block = encoder->host.latest_block;
    for (uint32_t block = 0; block < plan->n_blocks; block++)
        latest_block[block] = block;
    add_steps(encoder, 0, plan->n_steps_before_dense);
    if (plan->dense.n_outputs > 0) /* Its inputs come from consecutive steps. */
        encoder->core_input_row = latest_block[code->n];
    for (uint32_t i = 0; i < plan->dense.n_outputs; i++)
        latest_block[plan->dense.column_of_output[i]] = plan->n_blocks + i;
    add_steps(encoder, plan->n_steps_before_dense, plan->n_steps);
    for (uint32_t column = 0; column < code->n; column++)
        if (code->sent_of_column[column] >= 0)
            encoder->host.row_of_sent[code->sent_of_column[column]] =
                latest_block[column / plan->z] * plan->z + column % plan->z;
}

qcrx_status gpu_encoder_create(gpu_encoder **out, const qcrx_code *code, size_t max_frames)
{
    gpu_encoder *encoder = *out = calloc(1, sizeof *encoder);
    if (!encoder)
        return FAIL_OUT_OF_MEMORY();
    const ldpc_encoder *plan = code->encoder;
    encoder->code = code;
    encoder->plan = plan;
    encoder->first_step_block = plan->n_blocks + plan->dense.n_outputs;
    encoder->n_rows = (encoder->first_step_block + plan->n_steps) * plan->z;
    uint32_t *words = calloc(1, table_bytes(code));
    if (!words)
        return FAIL_OUT_OF_MEMORY();
    encoder->host = tables_in(words, code);
    fill_tables(encoder);

    TRY(device_buffer_upload(&encoder->tables, encoder->host.first_of_step, table_bytes(code)));
    encoder->device = tables_in(encoder->tables.data, code);
    TRY(device_buffer_upload(&encoder->row_of_message, code->column_of_message, code->k * sizeof(uint32_t)));
    if (plan->dense.n_outputs > 0)
        TRY(device_buffer_upload(&encoder->core, plan->dense.rows,
                                 sizeof *plan->dense.rows * plan->dense.n_outputs *
                                     plan->dense.words_per_row));
    return device_buffer_reserve(&encoder->batch, gpu_encoder_workspace_bytes(encoder, max_frames));
}

void gpu_encoder_destroy(gpu_encoder *encoder)
{
    if (!encoder)
        return;
    device_buffer_free(&encoder->tables);
    device_buffer_free(&encoder->row_of_message);
    device_buffer_free(&encoder->core);
    device_buffer_free(&encoder->batch);
    free(encoder->host.first_of_step);
    free(encoder);
}

static bit_matrix rows_of(bit_matrix batch, uint32_t first, uint32_t n_rows)
{
    return (bit_matrix){bit_matrix_row(batch, first), n_rows, batch.row_words};
}

static bit_matrix rows_of_steps(const gpu_encoder *encoder, bit_matrix batch, uint32_t first, uint32_t end)
{
    const uint32_t z = encoder->plan->z;
    return rows_of(batch, (encoder->first_step_block + first) * z, (end - first) * z);
}

static edge_lists steps_from(const gpu_encoder *encoder, uint32_t first)
{
    return (edge_lists){.shape = {.z = encoder->plan->z, .incomplete_edge = -1},
                        .first_of_row = encoder->device.first_of_step + first,
                        .column = encoder->device.block_of_term,
                        .shift = encoder->device.shift_of_term};
}

/* Whether a stage can share a launch with its neighbours. */
static bool is_narrow(const gpu_encoder *encoder, uint32_t stage)
{
    const uint32_t first = encoder->host.first_of_stage[stage], end = encoder->host.first_of_stage[stage + 1];
    const size_t n_terms = encoder->host.first_of_step[end] - encoder->host.first_of_step[first];
    const ldpc_encoder *plan = encoder->plan;
    return plan->z < WIDE_Z && n_terms * plan->z < WIDE_STAGE_TERMS && !plan->steps[end - 1].accumulate;
}

static qcrx_status run_wide_stage(const gpu_encoder *encoder, bit_matrix batch, uint32_t stage,
                                  gpu_stream stream)
{
    const uint32_t first = encoder->host.first_of_stage[stage], end = encoder->host.first_of_stage[stage + 1];
    const edge_lists steps = steps_from(encoder, first);
    TRY(matrix_circulant_product_cuda(rows_of_steps(encoder, batch, first, end), &steps, batch, stream));
    if (!encoder->plan->steps[end - 1].accumulate)
        return QCRX_OK;
    return accumulate_rows(rows_of_steps(encoder, batch, end - 1, end), stream);
}

/* Runs the stages from *stage that start before `end_step`. */
static qcrx_status run_stages(const gpu_encoder *encoder, bit_matrix batch, uint32_t *stage,
                              uint32_t end_step, gpu_stream stream)
{
    const uint32_t *first_of_stage = encoder->host.first_of_stage;
    const edge_lists steps = steps_from(encoder, 0);
    const bit_matrix product = rows_of_steps(encoder, batch, 0, encoder->plan->n_steps);
    while (first_of_stage[*stage] < end_step) {
        const uint32_t start = *stage;
        while (first_of_stage[*stage] < end_step && is_narrow(encoder, *stage))
            ++*stage;
        if (*stage > start)
            TRY(multiply_in_stages(product, &steps, batch, encoder->device.first_of_stage + start,
                                   *stage - start, stream));
        else
            TRY(run_wide_stage(encoder, batch, (*stage)++, stream));
    }
    return QCRX_OK;
}

static qcrx_status run_core(const gpu_encoder *encoder, bit_matrix batch, gpu_stream stream)
{
    const ldpc_dense_part *core = &encoder->plan->dense;
    const bit_matrix dense = {encoder->core.data, core->n_outputs, core->words_per_row * 2};
    return matrix_dense_product_cuda(rows_of(batch, encoder->plan->n_blocks, core->n_outputs), dense,
                                     rows_of(batch, encoder->core_input_row, core->n_inputs), stream);
}

static bit_matrix batch_in(void *workspace, const gpu_encoder *encoder, size_t n_frames)
{
    return (bit_matrix){workspace, encoder->n_rows, (uint32_t)divide_up(n_frames, WORD_BITS)};
}

size_t gpu_encoder_workspace_bytes(const gpu_encoder *encoder, size_t n_frames)
{
    return bit_matrix_bytes(batch_in(NULL, encoder, n_frames));
}

qcrx_status gpu_encoder_run_in(const gpu_encoder *encoder, void *workspace, const uint8_t *messages,
                               size_t n_frames, uint8_t *sent, gpu_stream stream)
{
    if (n_frames == 0)
        return QCRX_OK;
    const qcrx_code *code = encoder->code;
    const bit_matrix batch = batch_in(workspace, encoder, n_frames);
    const bit_matrix of_plan = rows_of(batch, 0, encoder->plan->n_blocks * encoder->plan->z);
    TRY_CUDA(cudaMemsetAsync(of_plan.words, 0, bit_matrix_bytes(of_plan), stream));
    TRY(frames_to_batch(batch, messages, (frame_bits){encoder->row_of_message.data, code->k, n_frames},
                        stream));
    uint32_t stage = 0;
    TRY(run_stages(encoder, batch, &stage, encoder->plan->n_steps_before_dense, stream));
    TRY(run_core(encoder, batch, stream));
    TRY(run_stages(encoder, batch, &stage, encoder->plan->n_steps, stream));
    return batch_to_frames(sent, batch, (frame_bits){encoder->device.row_of_sent, code->n_sent, n_frames},
                           stream);
}

qcrx_status gpu_encoder_run(const gpu_encoder *encoder, const uint8_t *messages, size_t n_frames,
                            uint8_t *sent, gpu_stream stream)
{
    if (gpu_encoder_workspace_bytes(encoder, n_frames) > encoder->batch.n_bytes)
        return FAIL(QCRX_ERR_ARGUMENT, "%zu frames are more than the encoder was made for", n_frames);
    return gpu_encoder_run_in(encoder, encoder->batch.data, messages, n_frames, sent, stream);
}
