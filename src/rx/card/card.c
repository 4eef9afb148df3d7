#include "rx/card/card.h"

#include <stdlib.h>

#include "base/first_failure.h"
#include "ldpc/backend.h"
#include "rx/card/driver.h"

struct card {
    const card_driver *driver;
    unsigned index;
    card_facts facts;
    first_failure failure;
};

struct card_queue {
    card *gpu;
    void *own; /* The driver's. */
};

qcrx_status card_open(card **out, const card_driver *driver, unsigned index)
{
    *out = NULL;
#if QCRX_HAVE_CUDA
    driver = driver ? driver : &cuda_card_driver;
#else
    if (!driver)
        return ldpc_cuda_require_device(index); /* It says that this build has no CUDA. */
#endif
    card_facts facts;
    TRY(driver->describe(index, &facts));
    *out = calloc(1, sizeof **out);
    if (!*out)
        return FAIL_OUT_OF_MEMORY();
    (*out)->driver = driver;
    (*out)->index = index;
    (*out)->facts = facts;
    return QCRX_OK;
}

void card_close(card *gpu)
{
    free(gpu);
}

card_facts card_describe(const card *gpu)
{
    return gpu->facts;
}

qcrx_status card_failure(const card *gpu)
{
    return report_failure(&gpu->failure);
}

qcrx_status card_alloc(card *gpu, card_memory kind, void **out, size_t n_bytes)
{
    void *memory = NULL;
    const qcrx_status status = gpu->driver->alloc(gpu->index, kind, &memory, n_bytes);
    *out = status == QCRX_OK ? memory : NULL;
    return status;
}

void card_free(card *gpu, card_memory kind, void *memory)
{
    if (memory)
        gpu->driver->free(gpu->index, kind, memory);
}

qcrx_status card_clone(card *gpu, void **out, const void *from, size_t n_bytes)
{
    card_queue *queue = NULL;
    TRY(card_alloc(gpu, CARD_MEMORY, out, n_bytes));
    TRY(card_queue_open(&queue, gpu));
    card_copy(queue, *out, from, n_bytes);
    const qcrx_status status = card_queue_wait(queue);
    card_queue_close(queue);
    return status;
}

qcrx_status card_load(card *gpu, const card_kernel *kernel)
{
    return gpu->driver->load(gpu->index, kernel);
}

qcrx_status card_queue_open(card_queue **out, card *gpu)
{
    *out = NULL;
    card_queue *queue = malloc(sizeof *queue);
    if (!queue)
        return FAIL_OUT_OF_MEMORY();
    queue->gpu = gpu;
    const qcrx_status status = gpu->driver->open_queue(gpu->index, &queue->own);
    if (status == QCRX_OK)
        *out = queue;
    else
        free(queue);
    return status;
}

void card_queue_close(card_queue *queue)
{
    if (queue)
        queue->gpu->driver->close_queue(queue->gpu->index, queue->own);
    free(queue);
}

static void enqueue(card_queue *queue, const card_command *command)
{
    card *gpu = queue->gpu;
    if (!has_failed(&gpu->failure))
        succeeds(&gpu->failure, gpu->driver->enqueue(gpu->index, queue->own, command));
}

void card_copy(card_queue *queue, void *to, const void *from, size_t n_bytes)
{
    if (n_bytes > 0)
        enqueue(queue, &(card_command){COMMAND_COPY, .copy = {to, from, n_bytes}});
}

void card_launch(card_queue *queue, const card_kernel *kernel, size_t n_teams, void *arguments)
{
    if (n_teams > 0)
        enqueue(queue, &(card_command){COMMAND_LAUNCH, .launch = {kernel, n_teams, arguments}});
}

void card_compact(card_queue *queue, const card_compaction *compaction)
{
    enqueue(queue, &(card_command){COMMAND_COMPACT, .compact = *compaction});
}

void card_queue_follow(card_queue *queue, card_queue *leader)
{
    enqueue(queue, &(card_command){COMMAND_FOLLOW, .leader = leader->own});
}

/* It waits even after a failure, as what was enqueued before may still be writing. */
qcrx_status card_queue_wait(card_queue *queue)
{
    card *gpu = queue->gpu;
    succeeds(&gpu->failure, gpu->driver->wait(gpu->index, queue->own));
    return card_failure(gpu);
}

void *card_queue_stream(card_queue *queue)
{
    return queue->gpu->driver->stream_of(queue->own);
}
