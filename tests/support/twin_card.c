#include "support/twin_card.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "util_kernels/scan.h"

enum { N_SMS = 2, MAX_CARD_BUFFERS = 256 };

twin_card_state twin_card;

typedef struct pending {
    card_command command;
    size_t n_followed; /* How many the leader had been given. */
    struct pending *next;
} pending;

typedef struct {
    pending *first, *last;
    size_t n_given, n_done;
} twin_queue;

/* Commands run one at a time. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    uintptr_t first, end;
} card_buffers[MAX_CARD_BUFFERS];

/* MAX_CARD_BUFFERS if none holds it. NULL finds an unused one. */
static size_t buffer_holding(const void *memory)
{
    const uintptr_t address = (uintptr_t)memory;
    size_t i = 0;
    while (i < MAX_CARD_BUFFERS &&
           !(address ? card_buffers[i].first <= address && address < card_buffers[i].end
                     : card_buffers[i].end == 0))
        i++;
    return i;
}

static qcrx_status describe(unsigned index, card_facts *facts)
{
    (void)index;
    *facts = (card_facts){N_SMS, twin_card.is_integrated};
    return QCRX_OK;
}

static qcrx_status alloc(unsigned index, card_memory kind, void **out, size_t n_bytes)
{
    (void)index;
    if (++twin_card.n_allocs == twin_card.failing_alloc || posix_memalign(out, ARENA_ALIGNMENT, n_bytes) != 0)
        return FAIL(QCRX_ERR_MEMORY, "GPU: out of memory");
    memset(*out, UINT8_MAX, n_bytes);
    twin_card.n_live_allocs++;
    pthread_mutex_lock(&lock);
    const size_t unused = buffer_holding(NULL);
    if (kind == CARD_MEMORY && unused < MAX_CARD_BUFFERS) {
        card_buffers[unused].first = (uintptr_t)*out;
        card_buffers[unused].end = (uintptr_t)*out + n_bytes;
    }
    pthread_mutex_unlock(&lock);
    return QCRX_OK;
}

static void release(unsigned index, card_memory kind, void *memory)
{
    (void)index;
    pthread_mutex_lock(&lock);
    const size_t buffer = buffer_holding(memory);
    if ((buffer < MAX_CARD_BUFFERS) != (kind == CARD_MEMORY))
        abort(); /* CUDA would refuse it. */
    if (kind == CARD_MEMORY)
        card_buffers[buffer].first = card_buffers[buffer].end = 0;
    pthread_mutex_unlock(&lock);
    twin_card.n_live_allocs--;
    free(memory);
}

static qcrx_status load(unsigned index, const card_kernel *kernel)
{
    (void)index;
    (void)kernel;
    return QCRX_OK;
}

static qcrx_status open_queue(unsigned index, void **out)
{
    (void)index;
    *out = calloc(1, sizeof(twin_queue));
    return *out ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

static void close_queue(unsigned index, void *queue)
{
    (void)index;
    if (((twin_queue *)queue)->first)
        abort(); /* Its buffers are about to be freed. */
    free(queue);
}

static void launch(const card_kernel *kernel, size_t n_teams, void *arguments)
{
    for (int team = (int)n_teams; team-- > 0;) { /* Backwards, as no team may count on another. */
        if (twin_card.run_team)
            twin_card.run_team(kernel, arguments, team);
        else
            kernel->on_host(arguments, team);
    }
}

static void run_command(const card_command *command)
{
    if (command->kind == COMMAND_COPY) {
        memcpy(command->copy.to, command->copy.from, command->copy.n_bytes);
        const bool goes_up = buffer_holding(command->copy.to) < MAX_CARD_BUFFERS;
        *(goes_up ? &twin_card.n_bytes_up : &twin_card.n_bytes_down) += command->copy.n_bytes;
    } else if (command->kind == COMMAND_LAUNCH) {
        launch(command->launch.kernel, command->launch.n_teams, command->launch.arguments);
    } else {
        const card_compaction *list = &command->compact;
        compact_plain(list->indices, list->n_indices, list->flags, list->count);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): it goes back along a chain of leaders.
static void run_up_to(twin_queue *queue, size_t n_commands)
{
    for (pending *next; queue->n_done < n_commands && (next = queue->first); queue->n_done++) {
        queue->first = next->next;
        if (next->command.kind == COMMAND_FOLLOW)
            run_up_to(next->command.leader, next->n_followed);
        else
            run_command(&next->command);
        free(next);
    }
}

static qcrx_status wait_for_queue(unsigned index, void *queue)
{
    (void)index;
    pthread_mutex_lock(&lock);
    run_up_to(queue, SIZE_MAX);
    pthread_mutex_unlock(&lock);
    return QCRX_OK;
}

static qcrx_status enqueue(unsigned index, void *own, const card_command *command)
{
    if (++twin_card.n_commands >= twin_card.failing_command && twin_card.failing_command > 0)
        return FAIL(QCRX_ERR_DEVICE, "GPU: the twin was told to fail");
    twin_queue *queue = own;
    pending *added = malloc(sizeof *added);
    if (!added)
        return FAIL_OUT_OF_MEMORY();
    pthread_mutex_lock(&lock);
    *added = (pending){*command,
                       command->kind == COMMAND_FOLLOW ? ((twin_queue *)command->leader)->n_given : 0, NULL};
    *(queue->first ? &queue->last->next : &queue->first) = added;
    queue->last = added;
    queue->n_given++;
    pthread_mutex_unlock(&lock);
    return twin_card.is_eager ? wait_for_queue(index, queue) : QCRX_OK;
}

static void *no_stream(void *queue)
{
    (void)queue;
    return NULL;
}

const card_driver twin_card_driver = {
    .describe = describe,
    .alloc = alloc,
    .free = release,
    .load = load,
    .open_queue = open_queue,
    .close_queue = close_queue,
    .enqueue = enqueue,
    .wait = wait_for_queue,
    .stream_of = no_stream,
};
