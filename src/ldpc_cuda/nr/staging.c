#include "ldpc_cuda/nr/staging.h"

#include <string.h>

#include "util_kernels/cuda_status.h"

qcrx_status nr_staging_open(nr_staging *staging, const nr_slot_limits *limits)
{
    TRY_CUDA(cudaHostAlloc((void **)&staging->llr, limits->max_llrs * sizeof(float), cudaHostAllocMapped));
    return CUDA_STATUS(cudaHostAlloc((void **)&staging->outputs, limits->max_jobs * NR_MAX_MESSAGE_BYTES,
                                     cudaHostAllocMapped));
}

void nr_staging_close(nr_staging *staging)
{
    if (staging->llr)
        (void)cudaFreeHost(staging->llr);
    if (staging->outputs)
        (void)cudaFreeHost(staging->outputs);
}

typedef struct {
    const char *name;
    const void *start;
    size_t n_bytes;
    qcrx_memory memory;
} callers_buffer;

/* *in_place is the card's address of it, or NULL if it needs a copy. Both ends are looked at, as a program
 * may have pinned only a part. */
static qcrx_status locate(void **in_place, callers_buffer buffer, int card_index)
{
    struct cudaPointerAttributes first, last;
    TRY_CUDA(cudaPointerGetAttributes(&first, buffer.start));
    TRY_CUDA(cudaPointerGetAttributes(&last, (const char *)buffer.start + buffer.n_bytes - 1));
    const bool is_on_card = first.type == cudaMemoryTypeDevice;
    *in_place =
        last.type == first.type && first.type != cudaMemoryTypeUnregistered ? first.devicePointer : NULL;
    if (buffer.memory == QCRX_MEMORY_HOST)
        return is_on_card ? FAIL(QCRX_ERR_ARGUMENT, "its %s is in device memory, but the slot says host",
                                 buffer.name)
                          : QCRX_OK;
    if (is_on_card && first.device != card_index)
        return FAIL(QCRX_ERR_ARGUMENT, "its %s is on GPU %d, but the decoder is on GPU %d", buffer.name,
                    first.device, card_index);
    return *in_place
               ? QCRX_OK
               : FAIL(QCRX_ERR_ARGUMENT, "the %zu bytes of its %s are not in device memory, as the slot says",
                      buffer.n_bytes, buffer.name);
}

static qcrx_status reach_block(nr_block *block, nr_staging *unused, const qcrx_nr_slot *slot, int card_index)
{
    const size_t llr_bytes = block->format.n_sent_bits * nr_llr_bytes(slot->llr_type),
                 output_bytes = bytes_for_bits(block->format.tb_size_bits);
    void *llr, *output;
    TRY(locate(&llr, (callers_buffer){"llr", block->llr, llr_bytes, slot->llr_memory}, card_index));
    TRY(locate(&output, (callers_buffer){"output", block->output, output_bytes, slot->output_memory},
               card_index));
    if (!llr) {
        llr = memcpy(unused->llr, block->llr, llr_bytes);
        unused->llr += llr_bytes;
    }
    if (!output) {
        output = unused->outputs;
        unused->outputs += output_bytes;
        block->copy_output_to = block->output;
    }
    block->llr = llr;
    block->output = output;
    return QCRX_OK;
}

qcrx_status nr_staging_reach(const nr_staging *staging, nr_slot *slot, int card_index)
{
    nr_staging unused = *staging;
    for (nr_block *block = slot->blocks; block < slot->blocks + slot->n_blocks; block++) {
        const qcrx_status status = reach_block(block, &unused, &slot->given, card_index);
        if (status != QCRX_OK)
            return nr_blame_block(slot, block->index, status);
    }
    return QCRX_OK;
}

void nr_staging_deliver(const nr_slot *slot)
{
    for (const nr_block *block = slot->blocks; block < slot->blocks + slot->n_blocks; block++)
        if (block->copy_output_to)
            memcpy(block->copy_output_to, block->output, bytes_for_bits(block->format.tb_size_bits));
}
