#include "ldpc_cuda/batch/slot.h"

#include "base/arith.h"
#include "util_kernels/cuda_status.h"

_Static_assert(sizeof(frame_verdict) == sizeof(qcrx_frame_result) &&
                   offsetof(frame_verdict, parity_ok) == offsetof(qcrx_frame_result, parity_ok),
               "kernels write results in place");

static qcrx_status reserve_buffers(batch_slot *slot)
{
    const ldpc_setup *decoder = &slot->setup->decoder;
    const size_t n_frames = slot->setup->max_batch_frames;
    for (size_t i = 0; i < decoder->n_codes && !slot->maps_host_memory; i++) {
        TRY(device_buffer_reserve(&slot->llr, n_frames * decoder->codes[i]->n_sent));
        TRY(device_buffer_reserve(&slot->messages, n_frames * bytes_for_bits(decoder->codes[i]->k)));
        TRY(device_buffer_reserve(&slot->verdicts, n_frames * sizeof(frame_verdict)));
    }
    const size_t max_runs = sorter_max_runs(&slot->setup->shapes, n_frames);
    if (max_runs > 1) {
        TRY(device_buffer_reserve(&slot->places, n_frames * sizeof(frame_place)));
        TRY(device_buffer_reserve(&slot->runs, (max_runs + 1) * sizeof(run_start)));
        TRY(side_streams_open(&slot->sides));
        TRY(place_kernels_prepare());
    }
    return second_pass_open(&slot->second, slot->setup);
}

qcrx_status batch_slot_open(batch_slot *slot)
{
    const engine_setup *setup = slot->setup;
    TRY_CUDA(cudaHostAlloc(&slot->sorter_memory, sorter_pinned_bytes(&setup->shapes, setup->max_batch_frames),
                           cudaHostAllocMapped));
    TRY(sorter_open(&slot->sorter, &setup->shapes, setup->max_batch_frames, slot->sorter_memory));
    TRY_CUDA(cudaStreamCreateWithFlags(&slot->stream, cudaStreamNonBlocking));
    TRY_CUDA(cudaEventCreateWithFlags(&slot->done_sleeping, cudaEventDisableTiming | cudaEventBlockingSync));
    TRY_CUDA(cudaEventCreateWithFlags(&slot->done_spinning, cudaEventDisableTiming));
    return reserve_buffers(slot);
}

void batch_slot_close(batch_slot *slot)
{
    device_buffer *buffers[] = {&slot->llr,  &slot->messages, &slot->verdicts,
                                &slot->soft, &slot->places,   &slot->runs};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        device_buffer_free(buffers[i]);
    second_pass_close(&slot->second);
    sorter_close(&slot->sorter);
    side_streams_close(&slot->sides);
    if (slot->sorter_memory)
        (void)cudaFreeHost(slot->sorter_memory);
    if (slot->done_sleeping)
        (void)cudaEventDestroy(slot->done_sleeping);
    if (slot->done_spinning)
        (void)cudaEventDestroy(slot->done_spinning);
    if (slot->stream)
        (void)cudaStreamDestroy(slot->stream);
}

static qcrx_status enqueue_passes(batch_slot *slot, decode_job job, cudaStream_t stream)
{
    kernel_call call = {job, slot->sorter.runs,
                        slot->setup->uses_rule[RULE_MIN_SUM] ? RULE_MIN_SUM : RULE_SUM_PRODUCT, slot->index,
                        stream};
    if (job.n_runs > 1) {
        TRY(place_frames_cuda(slot->places.data, slot->runs.data, &slot->sorter.batch, stream));
        call.job.places = slot->places.data;
        call.job.runs = slot->runs.data;
    }
    call.job.unsolved = second_pass_is_run(&slot->second, &job) ? slot->second.unsolved.data : NULL;
    TRY(pass_enqueue(&call, FIRST_PASS, &slot->sides));
    return second_pass_enqueue(&slot->second, &call, slot->llr.data, &slot->sides);
}

/* A buffer of the caller's, as the kernels reach it. */
typedef struct {
    void *callers;
    size_t n_bytes;
    device_buffer *copy;
    void *reached; /* The caller's own memory, or the copy. */
} transfer;

static qcrx_status reach(const batch_slot *slot, transfer *buffer, qcrx_memory memory)
{
    buffer->reached = buffer->callers;
    if (!buffer->callers || memory == QCRX_MEMORY_DEVICE)
        return QCRX_OK;
    if (slot->maps_host_memory) {
        struct cudaPointerAttributes attributes;
        TRY_CUDA(cudaPointerGetAttributes(&attributes, buffer->callers));
        buffer->reached = attributes.devicePointer;
        if (attributes.type == cudaMemoryTypeHost && buffer->reached)
            return QCRX_OK;
    }
    TRY(device_buffer_reserve(buffer->copy, buffer->n_bytes));
    buffer->reached = buffer->copy->data;
    return QCRX_OK;
}

static bool is_copied(const transfer *buffer)
{
    return buffer->reached && buffer->reached == buffer->copy->data;
}

qcrx_status batch_slot_submit(batch_slot *slot, const qcrx_batch *batch)
{
    const qcrx_decoder_options *options = &slot->setup->decoder.options;
    const bool on_card = batch->memory == QCRX_MEMORY_DEVICE;
    cudaStream_t stream = on_card ? batch->stream : slot->stream;
    frame_sorter *sorter = &slot->sorter;
    sorter_count(sorter, batch);
    TRY(slot->engine->route(slot->engine_state, sorter->runs, sorter->n_runs, batch));
    sorter_arrange(sorter);
    const frame_place end = sorter->end;
    decode_job job = {
        .shape = sorter->runs[0].shape,
        .end = batch->n_frames,
        .n_runs = sorter->n_runs,
        .max_iterations = batch->max_iterations,
        .early_stop = !options->no_early_stop,
    };

    enum { LLR, MESSAGES, VERDICTS, SOFT, N_BUFFERS };
    transfer buffers[N_BUFFERS] = {
        [LLR] = {.callers = (void *)batch->llr, .n_bytes = end.llr_offset, .copy = &slot->llr},
        [MESSAGES] = {.callers = batch->messages, .n_bytes = end.message_offset, .copy = &slot->messages},
        [VERDICTS] = {.callers = batch->results,
                      .n_bytes = end.result_offset * sizeof(frame_verdict),
                      .copy = &slot->verdicts},
        [SOFT] = {.callers = batch->soft, .n_bytes = end.soft_offset * sizeof(float), .copy = &slot->soft},
    };
    if (second_pass_resizes(&slot->second, &job))
        TRY(device_buffer_reserve(&slot->llr, end.llr_offset));
    for (int i = 0; i < N_BUFFERS; i++)
        TRY(reach(slot, &buffers[i], batch->memory));
    job.llr = buffers[LLR].reached;
    job.messages = buffers[MESSAGES].reached;
    job.verdicts = buffers[VERDICTS].reached;
    job.soft = buffers[SOFT].reached;

    if (is_copied(&buffers[LLR]))
        TRY_CUDA(cudaMemcpyAsync(buffers[LLR].reached, batch->llr, buffers[LLR].n_bytes,
                                 cudaMemcpyHostToDevice, stream));
    TRY(enqueue_passes(slot, job, stream));
    for (const transfer *output = &buffers[MESSAGES]; output < buffers + N_BUFFERS; output++)
        if (is_copied(output))
            TRY_CUDA(cudaMemcpyAsync(output->callers, output->reached, output->n_bytes,
                                     cudaMemcpyDeviceToHost, stream));

    if (slot->setup->decoder.overrides.is_in_chain)
        return QCRX_OK;
    /* Who keeps data on the card wants the least delay. A receiver would rather have the core. */
    slot->done = on_card ? slot->done_spinning : slot->done_sleeping;
    return CUDA_STATUS(cudaEventRecord(slot->done, stream));
}

qcrx_status batch_slot_wait(batch_slot *slot)
{
    return slot->done ? CUDA_STATUS(cudaEventSynchronize(slot->done)) : QCRX_OK;
}
