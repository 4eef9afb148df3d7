/* Another try at frames that min-sum left unsolved, with no return to the host in between.
 *
 * Under `auto`, sum-product takes them all. If min-sum is tuned, frames of hard decisions are resized first;
 * and where there is no sum-product, min-sum then takes those alone. */
#pragma once

#include "ldpc_cuda/batch/pass.h"
#include "ldpc_cuda/device_buffer.h"

/* Zeros are closed, and do nothing. */
typedef struct {
    const engine_setup *setup;
    bool has_sum_product, may_resize;
    device_buffer unsolved; /* For the first pass to fill. Empty if there is never a second. */
    device_buffer selected, selected_runs, scan_workspace;
    device_buffer shape_sizes, factors;
} second_pass;

/* Close it even if this fails. */
qcrx_status second_pass_open(second_pass *pass, const engine_setup *setup);
void second_pass_close(second_pass *pass);

/* These depend on the job's limit of iterations. */
bool second_pass_resizes(const second_pass *pass, const decode_job *job);
bool second_pass_is_run(const second_pass *pass, const decode_job *job);

/* Follows `first`, which holds all the batch's runs. If the pass resizes, `llr_room` is memory on the card of
 * the size of the batch's LLRs. It may be a copy of them that the first pass read. */
qcrx_status second_pass_enqueue(const second_pass *pass, const kernel_call *first, int8_t *llr_room,
                                const side_streams *sides);
