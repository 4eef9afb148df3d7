#include "base/parallel.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/threads.h"

typedef struct {
    size_t n_items;
    void (*work)(void *context, size_t item);
    void *context;
    atomic_size_t next_item;
} shared_loop;

static void *take_items(void *argument)
{
    shared_loop *loop = argument;
    for (size_t item; (item = loop->next_item++) < loop->n_items;)
        loop->work(loop->context, item);
    return NULL;
}

/* A thread that cannot be started only leaves more to the others. */
void parallel_for(size_t n_items, unsigned n_threads, void (*work)(void *context, size_t item), void *context)
{
    shared_loop loop = {n_items, work, context, 0};
    const size_t n_wanted = MIN(n_items, n_threads);
    thread *others = n_wanted > 1 ? calloc(n_wanted - 1, sizeof *others) : NULL;
    size_t n_others = 0;
    while (others && n_others + 1 < n_wanted &&
           thread_start(&others[n_others], "qcrx-parallel", take_items, &loop) == QCRX_OK)
        n_others++;
    take_items(&loop);
    while (n_others > 0)
        thread_join(&others[--n_others]);
    free(others);
}
