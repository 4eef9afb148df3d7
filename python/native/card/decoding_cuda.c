#include "decoding.h"

#include <stdlib.h>

#include "base/arith.h"
#include "ldpc_cuda/context.h"
#include "ldpc_cuda/device_buffer.h"
#include "util_kernels/cuda_status.h"

struct card_decoding {
    int device;
    uint32_t n_message_bits;
    device_buffer messages, results;
    size_t capacity_frames;
    qcrx_batch batch;
    bool is_in_flight;
};

qcrx_status qcrx_python_decoding_create(int device, card_decoding **out, const qcrx_code *code)
{
    card_decoding *decoding = *out = calloc(1, sizeof *decoding);
    if (!decoding)
        return FAIL_OUT_OF_MEMORY();
    decoding->device = device;
    decoding->n_message_bits = (uint32_t)qcrx_code_message_bits(code);
    return QCRX_OK;
}

static qcrx_status free_buffers(card_decoding *decoding)
{
    device_buffer_free(&decoding->messages);
    device_buffer_free(&decoding->results);
    return QCRX_OK;
}

void qcrx_python_decoding_destroy(card_decoding *decoding)
{
    (void)ON_CARD(decoding->device, free_buffers(decoding));
    free(decoding);
}

static qcrx_status reserve_buffers(card_decoding *decoding, size_t n_frames)
{
    decoding->capacity_frames = 0; /* A failure leaves a buffer empty. */
    TRY(device_buffer_reserve(&decoding->messages, n_frames * bytes_for_bits(decoding->n_message_bits)));
    TRY(device_buffer_reserve(&decoding->results, n_frames * sizeof(qcrx_frame_result)));
    decoding->capacity_frames = n_frames;
    return QCRX_OK;
}

qcrx_status qcrx_python_decoding_start(card_decoding *decoding, qcrx_decoder *decoder, gpu_stream stream,
                                       const int8_t *llr, float *soft, size_t n_frames,
                                       uint32_t max_iterations)
{
    if (!decoder)
        return FAIL(QCRX_ERR_ARGUMENT, "the decoder is closed");
    const size_t batch_frames = qcrx_decoder_max_batch_frames(decoder);
    if (n_frames > decoding->capacity_frames)
        TRY(ON_CARD(decoding->device, reserve_buffers(decoding, round_up(n_frames, batch_frames))));
    decoding->batch = (qcrx_batch){
        .struct_bytes = sizeof(qcrx_batch),
        .n_frames = n_frames,
        .llr = llr,
        .messages = decoding->messages.data,
        .results = decoding->results.data,
        .soft = soft,
        .stream = stream,
        .memory = QCRX_MEMORY_DEVICE,
        .max_iterations = max_iterations,
    };
    if (n_frames > batch_frames)
        return qcrx_decoder_run(decoder, &decoding->batch);
    TRY(qcrx_decoder_submit(decoder, &decoding->batch));
    decoding->is_in_flight = true;
    return QCRX_OK;
}

/* It waits, so that the next call may use the buffers on another stream. */
static qcrx_status unpack_and_wait(const unpacking *job, gpu_stream stream)
{
    TRY(unpack_cuda(job, stream));
    return CUDA_STATUS(cudaStreamSynchronize(stream));
}

qcrx_status qcrx_python_decoding_finish(card_decoding *decoding, qcrx_decoder *decoder, int8_t *bits,
                                        bool *ok, int32_t *n_iterations)
{
    const qcrx_batch *batch = &decoding->batch;
    const unpacking job = {
        .packed = batch->messages,
        .bits = bits,
        .n_rows = batch->n_frames,
        .n_row_bits = decoding->n_message_bits,
        .results = batch->results,
        .ok = ok,
        .n_iterations = n_iterations,
    };
    const qcrx_status unpacked =
        bits ? ON_CARD(decoding->device, unpack_and_wait(&job, batch->stream)) : QCRX_OK;
    const qcrx_status decoded = decoding->is_in_flight ? qcrx_decoder_wait(decoder) : QCRX_OK;
    decoding->is_in_flight = false;
    return decoded == QCRX_OK ? unpacked : decoded;
}
