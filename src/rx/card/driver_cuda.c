/* A queue is a stream. The receiver's library holds a CUDA runtime of its own, which shares the card's
 * primary context with the decoder's, and so its memory and streams. */
#include <stdlib.h>

#include "ldpc/backend.h"
#include "ldpc_cuda/context.h"
#include "rx/card/driver.h"
#include "rx/card/huge_pages.h"
#include "util_kernels/cuda_status.h"
#include "util_kernels/scan.h"

typedef struct {
    cudaStream_t stream;
    cudaEvent_t reached, done; /* For other queues, and for the host, which sleeps on it. */
} cuda_queue;

static qcrx_status describe(unsigned index, card_facts *facts)
{
    TRY(ldpc_cuda_require_device(index));
    int n_sms = 0, is_integrated = 0;
    TRY_CUDA(cudaDeviceGetAttribute(&n_sms, cudaDevAttrMultiProcessorCount, (int)index));
    TRY_CUDA(cudaDeviceGetAttribute(&is_integrated, cudaDevAttrIntegrated, (int)index));
    *facts = (card_facts){(unsigned)n_sms, is_integrated};
    return QCRX_OK;
}

/* cudaHostAlloc clears and pins small pages, one thread at a time. Registering huge pages that are ready
 * is far quicker, which counts when a band starts its carriers. */
static bool registers_memory(unsigned index)
{
    int can_register = 0, keeps_address = 0;
    (void)cudaDeviceGetAttribute(&can_register, cudaDevAttrHostRegisterSupported, (int)index);
    (void)cudaDeviceGetAttribute(&keeps_address, cudaDevAttrCanUseHostPointerForRegisteredMem, (int)index);
    return can_register && keeps_address;
}

static qcrx_status pin(unsigned index, void **out, size_t n_bytes)
{
    if (!registers_memory(index))
        return CUDA_STATUS(cudaHostAlloc(out, n_bytes, cudaHostAllocMapped));
    *out = huge_pages_map(n_bytes);
    if (!*out)
        return FAIL_OUT_OF_MEMORY();
    const qcrx_status status = CUDA_STATUS(cudaHostRegister(*out, n_bytes, cudaHostRegisterMapped));
    if (status != QCRX_OK)
        huge_pages_unmap(*out);
    return status;
}

static void unpin(unsigned index, void *memory)
{
    if (!registers_memory(index)) {
        (void)cudaFreeHost(memory);
        return;
    }
    (void)cudaHostUnregister(memory);
    huge_pages_unmap(memory);
}

static qcrx_status alloc(unsigned index, card_memory kind, void **out, size_t n_bytes)
{
    gpu_visit visit;
    TRY(gpu_visit_begin(&visit, (int)index));
    return gpu_visit_end(&visit, kind == CARD_MEMORY ? CUDA_STATUS(cudaMalloc(out, n_bytes))
                                                     : pin(index, out, n_bytes));
}

static void release(unsigned index, card_memory kind, void *memory)
{
    gpu_visit visit;
    const bool is_reachable = gpu_visit_begin(&visit, (int)index) == QCRX_OK;
    if (is_reachable && kind == CARD_MEMORY)
        (void)cudaFree(memory);
    else if (is_reachable)
        unpin(index, memory);
    gpu_visit_end(&visit, QCRX_OK);
}

static qcrx_status load(unsigned index, const card_kernel *kernel)
{
    gpu_visit visit;
    struct cudaFuncAttributes unused;
    TRY(gpu_visit_begin(&visit, (int)index));
    return gpu_visit_end(&visit, CUDA_STATUS(cudaFuncGetAttributes(&unused, (const void *)kernel->on_card)));
}

static void close_queue(unsigned index, void *own)
{
    cuda_queue *queue = own;
    gpu_visit visit;
    if (gpu_visit_begin(&visit, (int)index) == QCRX_OK) {
        if (queue->done)
            (void)cudaEventDestroy(queue->done);
        if (queue->reached)
            (void)cudaEventDestroy(queue->reached);
        if (queue->stream)
            (void)cudaStreamDestroy(queue->stream);
    }
    gpu_visit_end(&visit, QCRX_OK);
    free(queue);
}

static qcrx_status start_queue(cuda_queue *queue)
{
    TRY_CUDA(cudaStreamCreateWithFlags(&queue->stream, cudaStreamNonBlocking));
    TRY_CUDA(cudaEventCreateWithFlags(&queue->reached, cudaEventDisableTiming));
    return CUDA_STATUS(
        cudaEventCreateWithFlags(&queue->done, cudaEventDisableTiming | cudaEventBlockingSync));
}

static qcrx_status open_queue(unsigned index, void **out)
{
    gpu_visit visit;
    TRY(gpu_visit_begin(&visit, (int)index));
    cuda_queue *queue = calloc(1, sizeof *queue);
    const qcrx_status status = gpu_visit_end(&visit, queue ? start_queue(queue) : FAIL_OUT_OF_MEMORY());
    if (status == QCRX_OK)
        *out = queue;
    else if (queue)
        close_queue(index, queue);
    return status;
}

static qcrx_status follow(const cuda_queue *queue, const cuda_queue *leader)
{
    TRY_CUDA(cudaEventRecord(leader->reached, leader->stream));
    return CUDA_STATUS(cudaStreamWaitEvent(queue->stream, leader->reached, 0));
}

static qcrx_status launch(const cuda_queue *queue, const card_kernel *kernel, size_t n_teams, void *arguments)
{
    const dim3 grid = {(unsigned)n_teams, 1, 1}, block = {TEAM_THREADS, 1, 1};
    return CUDA_STATUS(cudaLaunchKernel((const void *)kernel->on_card, grid, block, (void *[]){&arguments}, 0,
                                        queue->stream));
}

static qcrx_status add_to_stream(const cuda_queue *queue, const card_command *command)
{
    const card_compaction *list = &command->compact;
    switch (command->kind) {
    case COMMAND_COPY:
        return CUDA_STATUS(cudaMemcpyAsync(command->copy.to, command->copy.from, command->copy.n_bytes,
                                           cudaMemcpyDefault, queue->stream));
    case COMMAND_LAUNCH:
        return launch(queue, command->launch.kernel, command->launch.n_teams, command->launch.arguments);
    case COMMAND_COMPACT:
        return compact_cuda(list->indices, list->n_indices, list->flags, list->count, list->workspace,
                            queue->stream);
    case COMMAND_FOLLOW:
        break;
    }
    return follow(queue, command->leader);
}

static qcrx_status enqueue(unsigned index, void *queue, const card_command *command)
{
    gpu_visit visit;
    TRY(gpu_visit_begin(&visit, (int)index));
    return gpu_visit_end(&visit, add_to_stream(queue, command));
}

static qcrx_status sleep_until_done(const cuda_queue *queue)
{
    TRY_CUDA(cudaEventRecord(queue->done, queue->stream));
    return CUDA_STATUS(cudaEventSynchronize(queue->done));
}

static qcrx_status wait_for_queue(unsigned index, void *queue)
{
    gpu_visit visit;
    TRY(gpu_visit_begin(&visit, (int)index));
    return gpu_visit_end(&visit, sleep_until_done(queue));
}

static void *stream_of(void *queue)
{
    return ((cuda_queue *)queue)->stream;
}

const card_driver cuda_card_driver = {
    .describe = describe,
    .alloc = alloc,
    .free = release,
    .load = load,
    .open_queue = open_queue,
    .close_queue = close_queue,
    .enqueue = enqueue,
    .wait = wait_for_queue,
    .stream_of = stream_of,
};
