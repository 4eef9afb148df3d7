#include "rx/dsp/timing/period_pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "base/error.h"
#include "rx/dsp/fft_bank.h"

_Static_assert((int)PAGE_GUARD_PERIODS <= PAGE_MARGIN_PERIODS, "the guard must fit");

enum { PAGE_SAMPLES = 2 * PAGE_ROW_PERIODS };

/* It lies apart from its samples, so that track touches none of them and unused pages take no memory. It has
 * a cache line to itself, as other threads count the holders of its neighbours. */
struct period_page {
    _Alignas(CACHE_LINE_BYTES) period_pool *pool;
    float complex *rows, *card_rows;
    segment_set absent; /* From the host's rows. */
    atomic_uint n_holders;
};

typedef struct slab {
    struct slab *next;
    float complex *samples, *card_samples;
    period_page pages[];
} slab;

struct period_pool {
    pthread_mutex_t lock;
    pthread_cond_t has_room;
    slab *slabs;
    period_page **free_pages; /* A stack. A list would fetch each page from another core in turn. */
    size_t n_free, n_pages;
    atomic_size_t n_kept; /* Changed under the lock. */
    size_t max_kept;
    size_t n_wanted; /* By track's latest call, which is woken only once they all fit. */
    card *gpu;       /* NULL unless it is on the card. */
    card_queue *fetches;
};

static period_pool *create_empty(size_t max_kept_pages)
{
    period_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_room, NULL);
    pool->max_kept = max_kept_pages;
    return pool;
}

period_pool *period_pool_create(size_t max_kept_pages)
{
    period_pool *pool = create_empty(max_kept_pages);
    if (pool && period_pool_reserve(pool, max_kept_pages))
        return pool;
    period_pool_destroy(pool);
    return NULL;
}

void period_pool_destroy(period_pool *pool)
{
    if (!pool)
        return;
    while (pool->slabs) {
        slab *first = pool->slabs;
        pool->slabs = first->next;
        if (pool->gpu)
            card_free(pool->gpu, PINNED_MEMORY, first->samples);
        else
            free(first->samples);
        card_free(pool->gpu, CARD_MEMORY, first->card_samples);
        free(first);
    }
    free(pool->free_pages);
    card_queue_close(pool->fetches);
    pthread_cond_destroy(&pool->has_room);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

static void push_free(period_pool *pool, period_page *page)
{
    pool->free_pages[pool->n_free++] = page;
}

static qcrx_status allocate_samples(const period_pool *pool, slab *empty, size_t n_pages)
{
    if (!pool->gpu) {
        empty->samples = fft_buffer(n_pages * PAGE_SAMPLES);
        return empty->samples ? QCRX_OK : FAIL_OUT_OF_MEMORY();
    }
    const size_t n_bytes = n_pages * PAGE_SAMPLES * sizeof *empty->samples;
    TRY(card_alloc(pool->gpu, PINNED_MEMORY, (void **)&empty->samples, n_bytes));
    return card_alloc(pool->gpu, CARD_MEMORY, (void **)&empty->card_samples, n_bytes);
}

/* Called with the lock held. */
static qcrx_status grow_stack(period_pool *pool, size_t n_pages)
{
    period_page **grown = realloc(pool->free_pages, (pool->n_pages + n_pages) * sizeof(period_page *));
    if (!grown)
        return FAIL_OUT_OF_MEMORY();
    pool->free_pages = grown;
    pool->n_pages += n_pages;
    return QCRX_OK;
}

static qcrx_status add_slab(period_pool *pool, size_t n_pages)
{
    slab *added = aligned_alloc(CACHE_LINE_BYTES, sizeof *added + n_pages * sizeof(period_page));
    if (!added)
        return FAIL_OUT_OF_MEMORY();
    *added = (slab){0};
    qcrx_status status = allocate_samples(pool, added, n_pages);
    pthread_mutex_lock(&pool->lock);
    if (status == QCRX_OK)
        status = grow_stack(pool, n_pages);
    added->next = pool->slabs;
    pool->slabs = added;
    for (size_t i = n_pages; status == QCRX_OK && i-- > 0;) {
        added->pages[i] =
            (period_page){.pool = pool,
                          .rows = added->samples + i * PAGE_SAMPLES,
                          .card_rows = pool->gpu ? added->card_samples + i * PAGE_SAMPLES : NULL};
        push_free(pool, &added->pages[i]);
    }
    pthread_mutex_unlock(&pool->lock);
    return status;
}

bool period_pool_reserve(period_pool *pool, size_t n_pages)
{
    return add_slab(pool, n_pages) == QCRX_OK;
}

qcrx_status period_pool_create_on_card(period_pool **out, card *gpu, size_t max_kept_pages, size_t n_reserved)
{
    *out = NULL;
    period_pool *pool = create_empty(max_kept_pages);
    if (!pool)
        return FAIL_OUT_OF_MEMORY();
    pool->gpu = gpu;
    qcrx_status status = card_queue_open(&pool->fetches, gpu);
    if (status == QCRX_OK)
        status = add_slab(pool, max_kept_pages + n_reserved);
    if (status == QCRX_OK)
        *out = pool;
    else
        period_pool_destroy(pool);
    return status;
}

size_t period_page_bytes(void)
{
    return sizeof(period_page) + sizeof(float complex[PAGE_SAMPLES]);
}

void period_pool_take(period_pool *pool, period_page **pages, size_t n_pages)
{
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; i < n_pages; i++)
        pages[i] = pool->free_pages[--pool->n_free];
    pthread_mutex_unlock(&pool->lock);
}

void period_pool_put_back(period_pool *pool, period_page *const *pages, size_t n_pages)
{
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; i < n_pages; i++)
        push_free(pool, pages[i]);
    pthread_mutex_unlock(&pool->lock);
}

void period_pool_keep(period_pool *pool, period_page *const *pages, size_t n_pages)
{
    pthread_mutex_lock(&pool->lock);
    pool->n_wanted = n_pages;
    while (pool->n_kept + n_pages > pool->max_kept)
        pthread_cond_wait(&pool->has_room, &pool->lock);
    pool->n_kept += n_pages;
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < n_pages; i++)
        atomic_store_explicit(&pages[i]->n_holders, 1, memory_order_relaxed);
}

bool period_pool_can_keep(const period_pool *pool, size_t n_pages)
{
    return pool->n_kept + n_pages <= pool->max_kept;
}

void period_page_hold(period_page *page)
{
    page->n_holders++;
}

void period_pages_release(period_page *const *pages, size_t n_pages)
{
    period_pool *pool = NULL;
    for (size_t i = 0; i < n_pages; i++) {
        if (--pages[i]->n_holders > 0)
            continue;
        if (!pool) {
            pool = pages[i]->pool;
            pthread_mutex_lock(&pool->lock);
        }
        push_free(pool, pages[i]);
        if (--pool->n_kept + pool->n_wanted == pool->max_kept)
            pthread_cond_signal(&pool->has_room);
    }
    if (pool)
        pthread_mutex_unlock(&pool->lock);
}

void period_page_release(period_page *page)
{
    period_pages_release(&page, 1);
}

sample_pairs period_page_samples(const period_page *page)
{
    return pairs_in_rows(page->rows);
}

float complex *period_page_rows(const period_page *page)
{
    return page->rows;
}

float complex *period_page_card_rows(const period_page *page)
{
    return page->card_rows;
}

void period_page_set_on_host(period_page *page, segment_set segments)
{
    page->absent = ~segments;
}

void period_page_fetch(period_page *page, size_t first, size_t end)
{
    if (!(page->absent & ((1U << end) - (1U << first))))
        return;
    const size_t n_bytes = PAGE_SAMPLES * sizeof *page->rows;
    card_copy(page->pool->fetches, page->rows, page->card_rows, n_bytes);
    if (card_queue_wait(page->pool->fetches) != QCRX_OK)
        memset(page->rows, 0, n_bytes);
    page->absent = 0;
}
