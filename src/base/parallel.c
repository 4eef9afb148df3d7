#include "base/parallel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/arith.h"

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
    pthread_t *others = n_wanted > 1 ? calloc(n_wanted - 1, sizeof *others) : NULL;
    size_t n_others = 0;
    while (others && n_others + 1 < n_wanted &&
           pthread_create(&others[n_others], NULL, take_items, &loop) == 0)
        n_others++;
    take_items(&loop);
    while (n_others > 0)
        pthread_join(others[--n_others], NULL);
    free(others);
}
