#include "ldpc_cuda/batch/second_pass.h"

#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "ldpc/tuning.h"
#include "ldpc_cuda/batch/resize_kernels.h"
#include "ldpc_cuda/batch/sorter.h"
#include "util_kernels/scan.h"

/* Who allows no more than this has a deadline, such as a 5G slot's, and even launches that find no work take
 * microseconds. */
enum { DEADLINE_ITERATIONS = 10 };

static qcrx_status upload_shape_sizes(device_buffer *buffer, const shape_index *shapes)
{
    shape_size *sizes = calloc(shapes->n_shapes, sizeof *sizes);
    if (!sizes)
        return FAIL_OUT_OF_MEMORY();
    for (uint32_t shape = 0; shape < shapes->n_shapes; shape++) {
        const qcrx_code *code = shape_whole_code(shapes, shape);
        const ldpc_frame_size size = ldpc_frame_size_in_rows(code, shape_rows(shapes, shape));
        sizes[shape] = (shape_size){size.n_sent, code->k, size.n};
    }
    const qcrx_status status = device_buffer_upload(buffer, sizes, shapes->n_shapes * sizeof *sizes);
    free(sizes);
    return status;
}

bool second_pass_resizes(const second_pass *pass, const decode_job *job)
{
    return pass->may_resize && job->max_iterations > DEADLINE_ITERATIONS;
}

bool second_pass_is_run(const second_pass *pass, const decode_job *job)
{
    return pass->has_sum_product || second_pass_resizes(pass, job);
}

qcrx_status second_pass_open(second_pass *pass, const engine_setup *setup)
{
    const qcrx_decoder_options *options = &setup->decoder.options;
    const bool follows_min_sum = setup->uses_rule[RULE_MIN_SUM];
    *pass = (second_pass){
        .setup = setup,
        .has_sum_product = follows_min_sum && setup->uses_rule[RULE_SUM_PRODUCT],
        .may_resize = follows_min_sum && ldpc_tunes_min_sum(options),
    };
    if (!pass->has_sum_product && !pass->may_resize)
        return QCRX_OK;
    const size_t n_frames = setup->max_batch_frames, max_runs = sorter_max_runs(&setup->shapes, n_frames);
    TRY(device_buffer_reserve(&pass->unsolved, n_frames * sizeof(uint32_t)));
    TRY(device_buffer_reserve(&pass->selected, n_frames * sizeof(uint32_t)));
    TRY(device_buffer_zero(&pass->selected_runs, (max_runs + 1) * sizeof(run_start)));
    TRY(device_buffer_reserve(&pass->scan_workspace, scan_workspace_bytes(n_frames)));
    if (!pass->may_resize)
        return QCRX_OK;
    TRY(device_buffer_reserve(&pass->factors, n_frames * sizeof(uint16_t)));
    TRY(upload_shape_sizes(&pass->shape_sizes, &setup->shapes));
    return resize_kernels_prepare();
}

void second_pass_close(second_pass *pass)
{
    device_buffer *buffers[] = {&pass->unsolved,       &pass->selected,    &pass->selected_runs,
                                &pass->scan_workspace, &pass->shape_sizes, &pass->factors};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        device_buffer_free(buffers[i]);
}

/* Lists the frames that are flagged as unsolved, and finds each run's among them. */
static qcrx_status select_unsolved(const second_pass *pass, const kernel_call *first)
{
    const decode_job *job = &first->job;
    run_start *runs = pass->selected_runs.data;
    TRY(compact_cuda(pass->selected.data, &runs[job->n_runs].first, job->unsolved, job->end,
                     pass->scan_workspace.data, first->stream));
    return job->n_runs > 1
               ? select_runs_cuda(runs, job->runs, job->n_runs, pass->selected.data, first->stream)
               : QCRX_OK;
}

qcrx_status second_pass_enqueue(const second_pass *pass, const kernel_call *first, int8_t *llr_room,
                                const side_streams *sides)
{
    if (!second_pass_is_run(pass, &first->job))
        return QCRX_OK;
    const bool resizes = second_pass_resizes(pass, &first->job);
    const resize_job resize = {
        .sizes = pass->shape_sizes.data,
        .llr = llr_room,
        .factors = pass->factors.data,
        .keeps_soft = pass->has_sum_product,
        .n_sms = pass->setup->card.n_sms,
    };
    if (resizes)
        TRY(resize_unsolved_cuda(&resize, &first->job, first->stream));
    TRY(select_unsolved(pass, first));

    kernel_call call = *first;
    call.rule = pass->has_sum_product ? RULE_SUM_PRODUCT : RULE_MIN_SUM;
    call.job.llr = resizes ? llr_room : first->job.llr;
    call.job.unsolved = NULL;
    call.job.selected = pass->selected.data;
    call.job.runs = pass->selected_runs.data;
    TRY(pass_enqueue(&call, SECOND_PASS, sides));
    return resizes && call.job.soft ? restore_soft_cuda(&resize, &call.job, call.stream) : QCRX_OK;
}
