/* A frame source whose frames never leave the card. */
#include <stdlib.h>

#include "base/arith.h"
#include "ldpc_cuda/context.h"
#include "ldpc_cuda/device_buffer.h"
#include "ldpc_cuda/encoder/encoder.h"
#include "measure/link/frame_source.h"
#include "measure/link/frame_source_kernels.h"
#include "util_kernels/gpu_timer.h"

typedef struct {
    frame_source_setup setup;
    int card;
    size_t message_bytes;
    gpu_timer timer;
    gpu_encoder *encoder;
    device_buffer messages, sent, llr, decoded, results, outcomes, soft;
} gpu_source;

static qcrx_status release(gpu_source *source)
{
    device_buffer *buffers[] = {&source->messages, &source->sent,     &source->llr, &source->decoded,
                                &source->results,  &source->outcomes, &source->soft};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        device_buffer_free(buffers[i]);
    gpu_encoder_destroy(source->encoder);
    gpu_timer_close(&source->timer);
    return QCRX_OK;
}

static void destroy(void *state)
{
    gpu_source *source = state;
    if (source)
        (void)ON_CARD(source->card, release(source));
    free(source);
}

static qcrx_status allocate(gpu_source *source)
{
    const qcrx_code *code = source->setup.code;
    const size_t n_frames = source->setup.capacity_frames;
    TRY(gpu_timer_open(&source->timer));
    TRY(device_buffer_reserve(&source->llr, n_frames * code->n_sent));
    TRY(device_buffer_reserve(&source->messages, n_frames * source->message_bytes));
    TRY(device_buffer_reserve(&source->sent, n_frames * bytes_for_bits(code->n_sent)));
    TRY(device_buffer_zero(&source->decoded, n_frames * source->message_bytes));
    TRY(device_buffer_zero(&source->results, n_frames * sizeof(qcrx_frame_result)));
    TRY(device_buffer_reserve(&source->outcomes, n_frames * sizeof(frame_outcome)));
    return gpu_encoder_create(&source->encoder, code, n_frames);
}

static qcrx_status create(void **state, const frame_source_setup *setup)
{
    *state = NULL;
    gpu_source *source = calloc(1, sizeof *source);
    if (!source)
        return FAIL_OUT_OF_MEMORY();
    source->setup = *setup;
    source->card = (int)setup->device;
    source->message_bytes = bytes_for_bits(setup->code->k);
    const qcrx_status status = ON_CARD(source->card, allocate(source));
    if (status == QCRX_OK)
        *state = source;
    else
        destroy(source);
    return status;
}

static qcrx_status draw_on_card(const gpu_source *source, const frame_draw *draw)
{
    const qcrx_code *code = source->setup.code;
    cudaStream_t stream = source->timer.stream;
    TRY(random_messages_cuda(source->messages.data, code->k, draw, stream));
    TRY(gpu_encoder_run(source->encoder, source->messages.data, draw->n_frames, source->sent.data, stream));
    TRY(noisy_llr_cuda(source->llr.data, source->sent.data, code->n_sent, draw, stream));
    return CUDA_STATUS(cudaStreamSynchronize(stream));
}

static qcrx_status draw_frames(void *state, const frame_draw *draw)
{
    const gpu_source *source = state;
    return ON_CARD(source->card, draw_on_card(source, draw));
}

static qcrx_status time_decoder(const gpu_source *source, const qcrx_batch *batch, double *seconds)
{
    TRY(gpu_timer_start(&source->timer));
    TRY(qcrx_decoder_submit(source->setup.decoder, batch));
    const qcrx_status timed = gpu_timer_stop(&source->timer, seconds);
    TRY(qcrx_decoder_wait(source->setup.decoder));
    return timed;
}

static qcrx_status decode(void *state, size_t first, size_t n_frames, double *seconds)
{
    const gpu_source *source = state;
    qcrx_batch batch = QCRX_BATCH_INIT;
    batch.n_frames = n_frames;
    batch.llr = (const int8_t *)source->llr.data + first * source->setup.code->n_sent;
    batch.messages = (uint8_t *)source->decoded.data + first * source->message_bytes;
    batch.results = (qcrx_frame_result *)source->results.data + first;
    batch.soft = source->soft.data;
    batch.memory = QCRX_MEMORY_DEVICE;
    batch.stream = source->timer.stream;
    return ON_CARD(source->card, time_decoder(source, &batch, seconds));
}

static qcrx_status copy_to_host(const gpu_source *source, void *to, const device_buffer *from, size_t n_bytes)
{
    return ON_CARD(source->card, copy_and_wait(to, from->data, n_bytes, source->timer.stream));
}

static qcrx_status count(void *state, size_t n_frames, frame_outcome *outcomes)
{
    const gpu_source *source = state;
    TRY(ON_CARD(source->card, count_outcomes_cuda(source->outcomes.data, source->messages.data,
                                                  source->decoded.data, source->results.data,
                                                  source->message_bytes, n_frames, source->timer.stream)));
    return copy_to_host(source, outcomes, &source->outcomes, n_frames * sizeof *outcomes);
}

static qcrx_status download(void *state, size_t n_frames, int8_t *llr, uint8_t *messages)
{
    const gpu_source *source = state;
    TRY(copy_to_host(source, llr, &source->llr, n_frames * source->setup.code->n_sent));
    return copy_to_host(source, messages, &source->messages, n_frames * source->message_bytes);
}

static qcrx_status time_upload(const gpu_source *source, size_t n_frames, const int8_t *llr, double *seconds)
{
    TRY(gpu_timer_start(&source->timer));
    TRY_CUDA(cudaMemcpyAsync(source->llr.data, llr, n_frames * source->setup.code->n_sent,
                             cudaMemcpyHostToDevice, source->timer.stream));
    return gpu_timer_stop(&source->timer, seconds);
}

static qcrx_status upload(void *state, size_t n_frames, const int8_t *llr, double *seconds)
{
    const gpu_source *source = state;
    return ON_CARD(source->card, time_upload(source, n_frames, llr, seconds));
}

static qcrx_status add_soft_output(void *state, size_t max_batch_frames)
{
    gpu_source *source = state;
    const size_t n_bytes = max_batch_frames * source->setup.code->n * sizeof(float);
    return ON_CARD(source->card, device_buffer_reserve(&source->soft, n_bytes));
}

const frame_source_backend cuda_frame_source = {
    .create = create,
    .destroy = destroy,
    .draw = draw_frames,
    .decode = decode,
    .count = count,
    .download = download,
    .upload = upload,
    .add_soft_output = add_soft_output,
};
