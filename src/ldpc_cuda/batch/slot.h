/* One batch's way to the card, through the passes, and back. Slots have their own streams, so one's copies
 * overlap another's kernels. */
#pragma once

#include "ldpc_cuda/batch/second_pass.h"
#include "ldpc_cuda/batch/sorter.h"
#include "ldpc_cuda/device_buffer.h"

typedef struct {
    const engine_setup *setup;
    const gpu_engine *engine;
    void *engine_state;
    unsigned index;
    bool maps_host_memory; /* Kernels read and write pinned buffers in place. */

    cudaStream_t stream;
    cudaEvent_t done_sleeping, done_spinning, done;
    device_buffer llr, messages, verdicts, soft; /* Copies of the host's. Resized LLRs go in `llr` too. */
    device_buffer places, runs;
    second_pass second;
    side_streams sides;
    frame_sorter sorter; /* Has the runs of the latest batch. */
    void *sorter_memory;
} batch_slot;

/* Makes all that follows the slot's first fields, which the caller sets. Close it even if this fails. */
qcrx_status batch_slot_open(batch_slot *slot);
void batch_slot_close(batch_slot *slot);

qcrx_status batch_slot_submit(batch_slot *slot, const qcrx_batch *batch); /* Only enqueues. */
qcrx_status batch_slot_wait(batch_slot *slot);
