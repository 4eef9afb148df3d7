/* Transport blocks that never leave the card. */
#include "base/arith.h"
#include "ldpc_cuda/context.h"
#include "ldpc_cuda/device_buffer.h"
#include "ldpc_cuda/encoder/nr_encoder.h"
#include "measure/link/frame_source_kernels.h"
#include "measure/link/nr_source.h"
#include "util_kernels/cuda_status.h"

typedef struct {
    nr_source_setup setup;
    int card;
    size_t payload_bytes;
    cudaStream_t stream;
    gpu_nr_encoder *encoder;
    device_buffer payloads, workspace, sent, llr, decoded, outcomes;
} gpu_source;

static qcrx_status allocate(gpu_source *source)
{
    const qcrx_nr_format *format = &source->setup.format;
    const size_t n_blocks = source->setup.capacity_blocks;
    size_t workspace_bytes;
    TRY_CUDA(cudaStreamCreateWithFlags(&source->stream, cudaStreamNonBlocking));
    TRY(gpu_nr_encoder_create(&source->encoder));
    TRY(gpu_nr_encoder_workspace_bytes(&workspace_bytes, source->encoder, format, n_blocks));
    TRY(device_buffer_reserve(&source->workspace, workspace_bytes));
    TRY(device_buffer_reserve(&source->payloads, n_blocks * source->payload_bytes));
    TRY(device_buffer_reserve(&source->sent, n_blocks * bytes_for_bits(format->n_sent_bits)));
    TRY(device_buffer_reserve(&source->llr, n_blocks * format->n_sent_bits));
    TRY(device_buffer_reserve(&source->decoded, n_blocks * source->payload_bytes));
    return device_buffer_reserve(&source->outcomes, n_blocks * sizeof(frame_outcome));
}

static qcrx_status open_source(void *state, nr_source_buffers *buffers, const nr_source_setup *setup)
{
    gpu_source *source = state;
    source->setup = *setup;
    source->card = (int)setup->device;
    source->payload_bytes = bytes_for_bits(setup->format.tb_size_bits);
    TRY(ON_CARD(source->card, allocate(source)));
    *buffers =
        (nr_source_buffers){source->llr.data, source->decoded.data, QCRX_MEMORY_DEVICE, source->stream};
    return QCRX_OK;
}

static qcrx_status release(gpu_source *source)
{
    device_buffer *buffers[] = {&source->payloads, &source->workspace, &source->sent,
                                &source->llr,      &source->decoded,   &source->outcomes};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        device_buffer_free(buffers[i]);
    gpu_nr_encoder_destroy(source->encoder);
    if (source->stream)
        (void)cudaStreamDestroy(source->stream);
    return QCRX_OK;
}

static void close_source(void *state)
{
    gpu_source *source = state;
    (void)ON_CARD(source->card, release(source));
}

/* The whole draw is sent, as that takes little time beside decoding. */
static qcrx_status send_all(const gpu_source *source, const nr_transmission *transmission)
{
    const qcrx_nr_format *format = transmission->format;
    TRY(random_messages_cuda(source->payloads.data, format->tb_size_bits, &transmission->payloads,
                             source->stream));
    TRY(gpu_nr_encode(source->encoder, source->workspace.data, format, source->payloads.data,
                      transmission->payloads.n_frames, source->sent.data, source->stream));
    TRY(noisy_llr_cuda(source->llr.data, source->sent.data, format->n_sent_bits, &transmission->noise,
                       source->stream));
    return CUDA_STATUS(cudaStreamSynchronize(source->stream));
}

static qcrx_status send_blocks(void *state, const nr_transmission *transmission)
{
    const gpu_source *source = state;
    return ON_CARD(source->card, send_all(source, transmission));
}

static qcrx_status count(void *state, size_t n_blocks, frame_outcome *outcomes)
{
    const gpu_source *source = state;
    const size_t n_bytes = n_blocks * sizeof *outcomes;
    TRY(ON_CARD(source->card, copy_and_wait(source->outcomes.data, outcomes, n_bytes, source->stream)));
    TRY(ON_CARD(source->card,
                count_outcomes_cuda(source->outcomes.data, source->payloads.data, source->decoded.data, NULL,
                                    source->payload_bytes, n_blocks, source->stream)));
    return ON_CARD(source->card, copy_and_wait(outcomes, source->outcomes.data, n_bytes, source->stream));
}

static qcrx_status download(void *state, int8_t *llr, uint8_t *payload)
{
    const gpu_source *source = state;
    TRY(ON_CARD(source->card,
                copy_and_wait(llr, source->llr.data, source->setup.format.n_sent_bits, source->stream)));
    return ON_CARD(source->card,
                   copy_and_wait(payload, source->payloads.data, source->payload_bytes, source->stream));
}

const nr_source_backend cuda_nr_source = {
    .state_bytes = sizeof(gpu_source),
    .open = open_source,
    .close = close_source,
    .send = send_blocks,
    .count = count,
    .download = download,
};
