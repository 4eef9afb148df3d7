#include "ldpc_cuda/batch_slot.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "util_kernels/cuda_status.h"
#include "util_kernels/scan.h"

_Static_assert(sizeof(frame_verdict) == sizeof(qcrx_frame_result) &&
                   offsetof(frame_verdict, parity_ok) == offsetof(qcrx_frame_result, parity_ok),
               "kernels write results in place");

static bool has_second_pass(const batch_slot *slot)
{
    return slot->setup->uses_rule[RULE_MIN_SUM] && slot->setup->uses_rule[RULE_SUM_PRODUCT];
}

static qcrx_status reserve_buffers(batch_slot *slot)
{
    const ldpc_setup *decoder = &slot->setup->decoder;
    const size_t n_frames = slot->setup->max_batch_frames;
    for (size_t i = 0; i < decoder->n_codes && !slot->maps_host_memory; i++) {
        TRY(device_buffer_reserve(&slot->llr, n_frames * decoder->codes[i]->n_sent));
        TRY(device_buffer_reserve(&slot->messages, n_frames * bytes_for_bits(decoder->codes[i]->k)));
        TRY(device_buffer_reserve(&slot->verdicts, n_frames * sizeof(frame_verdict)));
    }
    if (decoder->n_codes > 1) {
        TRY(device_buffer_reserve(&slot->places, n_frames * sizeof(frame_place)));
        TRY_CUDA(cudaMallocHost((void **)&slot->host_places, n_frames * sizeof(frame_place)));
    }
    if (has_second_pass(slot)) {
        TRY(device_buffer_reserve(&slot->unsolved, n_frames * sizeof(uint32_t)));
        TRY(device_buffer_reserve(&slot->selected, (1 + n_frames) * sizeof(uint32_t)));
        TRY(device_buffer_reserve(&slot->scan_workspace, scan_workspace_bytes(n_frames)));
    }
    return QCRX_OK;
}

qcrx_status batch_slot_open(batch_slot *slot)
{
    slot->n_frames_of_code = calloc(slot->setup->decoder.n_codes, sizeof(uint32_t));
    slot->next_position_of_code = calloc(slot->setup->decoder.n_codes, sizeof(uint32_t));
    if (!slot->n_frames_of_code || !slot->next_position_of_code)
        return FAIL_OUT_OF_MEMORY();
    TRY_CUDA(cudaStreamCreateWithFlags(&slot->stream, cudaStreamNonBlocking));
    TRY_CUDA(cudaEventCreateWithFlags(&slot->done_sleeping, cudaEventDisableTiming | cudaEventBlockingSync));
    TRY_CUDA(cudaEventCreateWithFlags(&slot->done_spinning, cudaEventDisableTiming));
    return reserve_buffers(slot);
}

void batch_slot_close(batch_slot *slot)
{
    device_buffer *buffers[] = {&slot->llr,    &slot->messages, &slot->verdicts, &slot->soft,
                                &slot->places, &slot->unsolved, &slot->selected, &slot->scan_workspace};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        device_buffer_free(buffers[i]);
    if (slot->host_places)
        (void)cudaFreeHost(slot->host_places);
    if (slot->done_sleeping)
        (void)cudaEventDestroy(slot->done_sleeping);
    if (slot->done_spinning)
        (void)cudaEventDestroy(slot->done_spinning);
    if (slot->stream)
        (void)cudaStreamDestroy(slot->stream);
    free(slot->n_frames_of_code);
    free(slot->next_position_of_code);
}

static void advance(frame_place *place, const qcrx_code *code, size_t n_frames)
{
    place->llr_offset += n_frames * code->n_sent;
    place->message_offset += n_frames * bytes_for_bits(code->k);
    place->soft_offset += n_frames * code->n;
    place->result_offset += n_frames;
}

/* Sorts a batch of mixed codes by code, so that blocks find frames to decode together. */
static qcrx_status place_frames(batch_slot *slot, const qcrx_batch *batch, decode_job *job, frame_place *end,
                                cudaStream_t stream)
{
    const ldpc_setup *decoder = &slot->setup->decoder;
    memset(slot->n_frames_of_code, 0, decoder->n_codes * sizeof(uint32_t));
    if (!batch->code_of)
        slot->n_frames_of_code[0] = batch->n_frames;
    for (size_t i = 0; batch->code_of && i < batch->n_frames; i++)
        slot->n_frames_of_code[batch->code_of[i]]++;
    if (!batch->code_of || slot->n_frames_of_code[job->code] == batch->n_frames) {
        advance(end, decoder->codes[job->code], batch->n_frames);
        return QCRX_OK;
    }

    for (uint32_t code = 0, position = 0; code < decoder->n_codes; position += slot->n_frames_of_code[code++])
        slot->next_position_of_code[code] = position;
    for (size_t i = 0; i < batch->n_frames; i++) {
        end->code = batch->code_of[i];
        slot->host_places[slot->next_position_of_code[end->code]++] = *end;
        advance(end, decoder->codes[end->code], 1);
    }
    job->places = slot->places.data;
    return CUDA_STATUS(cudaMemcpyAsync(slot->places.data, slot->host_places,
                                       batch->n_frames * sizeof(frame_place), cudaMemcpyHostToDevice,
                                       stream));
}

static qcrx_status enqueue_passes(batch_slot *slot, decode_job job, cudaStream_t stream)
{
    const check_rule first_rule = slot->setup->uses_rule[RULE_MIN_SUM] ? RULE_MIN_SUM : RULE_SUM_PRODUCT;
    job.unsolved = slot->unsolved.data;
    TRY(slot->engine->enqueue(slot->engine_state, slot->index, first_rule, &job, slot->n_frames_of_code,
                              stream));
    if (!has_second_pass(slot))
        return QCRX_OK;

    uint32_t *n_selected = slot->selected.data, *selected = n_selected + 1;
    TRY(compact_cuda(selected, n_selected, job.unsolved, job.n_frames, slot->scan_workspace.data, stream));
    job.unsolved = NULL;
    job.selected = selected;
    job.n_selected = n_selected;
    return slot->engine->enqueue(slot->engine_state, slot->index, RULE_SUM_PRODUCT, &job,
                                 slot->n_frames_of_code, stream);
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
    decode_job job = {
        .code = batch->code_of ? batch->code_of[0] : 0,
        .n_frames = batch->n_frames,
        .max_iterations = options->max_iterations,
        .early_stop = !options->no_early_stop,
    };
    frame_place end = {0};
    TRY(place_frames(slot, batch, &job, &end, stream));

    enum { LLR, MESSAGES, VERDICTS, SOFT, N_BUFFERS };
    transfer buffers[N_BUFFERS] = {
        [LLR] = {.callers = (void *)batch->llr, .n_bytes = end.llr_offset, .copy = &slot->llr},
        [MESSAGES] = {.callers = batch->messages, .n_bytes = end.message_offset, .copy = &slot->messages},
        [VERDICTS] = {.callers = batch->results,
                      .n_bytes = end.result_offset * sizeof(frame_verdict),
                      .copy = &slot->verdicts},
        [SOFT] = {.callers = batch->soft, .n_bytes = end.soft_offset * sizeof(float), .copy = &slot->soft},
    };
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

    /* Who keeps data on the card wants the least delay. A receiver would rather have the core. */
    slot->done = on_card ? slot->done_spinning : slot->done_sleeping;
    return CUDA_STATUS(cudaEventRecord(slot->done, stream));
}

qcrx_status batch_slot_wait(batch_slot *slot)
{
    return CUDA_STATUS(cudaEventSynchronize(slot->done));
}
