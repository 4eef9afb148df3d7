#include "calls.h"

#include "ldpc/encoder/encoder.h"
#include "ldpc_cuda/card.h"
#include "ldpc_cuda/context.h"
#include "util_kernels/cuda_status.h"

static qcrx_status clear_fault(const checked_array *array, gpu_stream stream)
{
    return CUDA_STATUS(cudaMemsetAsync(array->first_fault, 0xFF, sizeof *array->first_fault, stream));
}

static qcrx_status fetch_fault(int64_t *first_fault, const checked_array *array, gpu_stream stream)
{
    TRY_CUDA(cudaMemcpyAsync(first_fault, array->first_fault, sizeof *first_fault, cudaMemcpyDeviceToHost,
                             stream));
    return CUDA_STATUS(cudaStreamSynchronize(stream));
}

qcrx_status qcrx_python_quantize(int device, gpu_stream stream, int8_t *steps, const checked_array *llr,
                                 int64_t *first_fault)
{
    TRY(ON_CARD(device, clear_fault(llr, stream)));
    TRY(ON_CARD(device, quantize_cuda(steps, llr, stream)));
    return ON_CARD(device, fetch_fault(first_fault, llr, stream));
}

qcrx_status qcrx_python_pack(int device, gpu_stream stream, uint8_t *packed, const checked_array *bits,
                             int64_t *first_fault)
{
    TRY(ON_CARD(device, clear_fault(bits, stream)));
    TRY(ON_CARD(device, pack_cuda(packed, bits, stream)));
    return ON_CARD(device, fetch_fault(first_fault, bits, stream));
}

qcrx_status qcrx_python_unpack(int device, gpu_stream stream, int8_t *bits, const uint8_t *packed,
                               size_t n_rows, uint32_t n_row_bits)
{
    const unpacking job = {.packed = packed, .bits = bits, .n_rows = n_rows, .n_row_bits = n_row_bits};
    return ON_CARD(device, unpack_cuda(&job, stream));
}

/* Its message names the cause and the cure, as for a card that the build holds no code for. */
static qcrx_status require_usable(int device)
{
    gpu_card card;
    return gpu_card_query(&card, (unsigned)device);
}

qcrx_status qcrx_python_encoder_create(int device, gpu_encoder **out, const qcrx_code *code)
{
    TRY(require_usable(device));
    TRY(ldpc_encoder_complete(code, NULL));
    return ON_CARD(device, gpu_encoder_create(out, code, 0));
}

qcrx_status qcrx_python_encoder_destroy(int device, gpu_encoder *encoder)
{
    return encoder ? ON_CARD(device, (gpu_encoder_destroy(encoder), QCRX_OK)) : QCRX_OK;
}

qcrx_status qcrx_python_encode(int device, gpu_stream stream, const gpu_encoder *encoder, void *workspace,
                               const uint8_t *messages, size_t n_frames, uint8_t *sent)
{
    return ON_CARD(device, gpu_encoder_run_in(encoder, workspace, messages, n_frames, sent, stream));
}

qcrx_status qcrx_python_nr_encoder_create(int device, gpu_nr_encoder **out)
{
    TRY(require_usable(device));
    return ON_CARD(device, gpu_nr_encoder_create(out));
}

qcrx_status qcrx_python_nr_encoder_destroy(int device, gpu_nr_encoder *encoder)
{
    return encoder ? ON_CARD(device, (gpu_nr_encoder_destroy(encoder), QCRX_OK)) : QCRX_OK;
}

qcrx_status qcrx_python_nr_workspace_bytes(int device, size_t *n_bytes, gpu_nr_encoder *encoder,
                                           const qcrx_nr_format *format, size_t n_blocks)
{
    return ON_CARD(device, gpu_nr_encoder_workspace_bytes(n_bytes, encoder, format, n_blocks));
}

qcrx_status qcrx_python_nr_encode(int device, gpu_stream stream, gpu_nr_encoder *encoder, void *workspace,
                                  const qcrx_nr_format *format, const uint8_t *payloads, size_t n_blocks,
                                  uint8_t *sent)
{
    return ON_CARD(device, gpu_nr_encode(encoder, workspace, format, payloads, n_blocks, sent, stream));
}
