#include "rx/pipeline/sample_ring.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/threads.h"
#include "base/utc.h"

enum { PAGE_SAMPLES = 32768, MAX_PENDING_RUNS = 256, MAX_ROOM_PAGES = 32 };

struct sample_ring {
    sample_ring_setup setup;
    size_t sample_bytes, n_pages;
    uint8_t *memory;
    uint8_t **page_table; /* Sample i is on page i / PAGE_SAMPLES, which is entry (page % n_pages). */

    pthread_mutex_t lock;
    pthread_cond_t has_samples;
    uint8_t **free_pages;
    size_t n_free_pages;
    uint64_t first_page, end_page;
    uint64_t position, wanted_end, written;
    run_start run_starts[MAX_PENDING_RUNS]; /* Of the runs after the reader's. */
    uint64_t n_runs_written, n_runs_read;
    uint64_t n_lost; /* The writer's own. */
    double idle_since_s;
    bool is_in_run; /* The writer's next sample may continue its latest run. */
    bool signal_has_ended, closed;
    bool waits_for_samples, waits_for_run; /* The reader, with no deadline. */
};

static qcrx_status allocate_pages(sample_ring *ring)
{
    const size_t page_bytes = PAGE_SAMPLES * ring->sample_bytes;
    if (ring->setup.pinned_for)
        TRY(card_alloc(ring->setup.pinned_for, PINNED_MEMORY, (void **)&ring->memory,
                       ring->n_pages * page_bytes));
    else
        ring->memory = malloc(ring->n_pages * page_bytes);
    ring->page_table = calloc(ring->n_pages, sizeof *ring->page_table);
    ring->free_pages = calloc(ring->n_pages, sizeof *ring->free_pages);
    if (!ring->memory || !ring->page_table || !ring->free_pages)
        return FAIL_OUT_OF_MEMORY();
    for (size_t page = ring->n_pages; page-- > 0;)
        ring->page_table[page] = ring->free_pages[ring->n_free_pages++] = ring->memory + page * page_bytes;
    return QCRX_OK;
}

qcrx_status sample_ring_create(sample_ring **out, const sample_ring_setup *setup)
{
    sample_ring *ring = calloc(1, sizeof *ring);
    if (!ring)
        return FAIL_OUT_OF_MEMORY();
    pthread_mutex_init(&ring->lock, NULL);
    condition_init(&ring->has_samples);
    ring->setup = *setup;
    ring->setup.keeps_order |= setup->pinned_for != NULL;
    ring->idle_since_s = clock_now_s();
    ring->sample_bytes = sample_format_bytes(setup->format);
    const size_t max_held = setup->history_samples + MAX(setup->backlog_samples, setup->max_wanted_samples) +
                            setup->max_claimed_samples;
    ring->n_pages = divide_up(max_held, PAGE_SAMPLES) + 1; /* The two ends lie within pages. */
    const qcrx_status status = allocate_pages(ring);
    if (status == QCRX_OK)
        *out = ring;
    else
        sample_ring_destroy(ring);
    return status;
}

void sample_ring_destroy(sample_ring *ring)
{
    if (!ring)
        return;
    pthread_cond_destroy(&ring->has_samples);
    pthread_mutex_destroy(&ring->lock);
    free(ring->free_pages);
    free(ring->page_table);
    if (ring->setup.pinned_for)
        card_free(ring->setup.pinned_for, PINNED_MEMORY, ring->memory);
    else
        free(ring->memory);
    free(ring);
}

static uint8_t *address_of(const sample_ring *ring, uint64_t sample)
{
    return ring->page_table[sample / PAGE_SAMPLES % ring->n_pages] +
           sample % PAGE_SAMPLES * ring->sample_bytes;
}

static size_t rest_of_page(uint64_t sample)
{
    return PAGE_SAMPLES - sample % PAGE_SAMPLES;
}

static size_t n_pending_runs(const sample_ring *ring)
{
    return ring->n_runs_written - ring->n_runs_read;
}

static uint64_t writers_limit(const sample_ring *ring)
{
    return MAX(ring->position + ring->setup.backlog_samples, ring->wanted_end);
}

static bool writer_may_go_on(const sample_ring *ring)
{
    return n_pending_runs(ring) < MAX_PENDING_RUNS && ring->written < writers_limit(ring);
}

/* Called with the lock held, whenever the writer may have gained room or lost it. */
static void time_idleness(sample_ring *ring)
{
    if (!writer_may_go_on(ring))
        ring->idle_since_s = NAN;
    else if (isnan(ring->idle_since_s))
        ring->idle_since_s = clock_now_s();
}

bool sample_ring_has_room(sample_ring *ring)
{
    pthread_mutex_lock(&ring->lock);
    const bool has_room = writer_may_go_on(ring);
    pthread_mutex_unlock(&ring->lock);
    return has_room;
}

/* How many whole pages lie right after the writer's, and are its to fill. */
static size_t further_pages(const sample_ring *ring)
{
    const uint64_t page = ring->written / PAGE_SAMPLES,
                   last_allowed = (writers_limit(ring) - 1) / PAGE_SAMPLES;
    return MIN(MIN(last_allowed - page, ring->n_pages - 1 - page % ring->n_pages), MAX_ROOM_PAGES - 1);
}

static void take_pages(sample_ring *ring, size_t n_samples)
{
    while (!ring->setup.keeps_order && ring->end_page * PAGE_SAMPLES < ring->written + n_samples)
        ring->page_table[ring->end_page++ % ring->n_pages] = ring->free_pages[--ring->n_free_pages];
}

void *sample_ring_room(sample_ring *ring, size_t *max_samples)
{
    pthread_mutex_lock(&ring->lock);
    if (!writer_may_go_on(ring)) {
        pthread_mutex_unlock(&ring->lock);
        return NULL;
    }
    *max_samples = rest_of_page(ring->written);
    if (ring->setup.keeps_order)
        *max_samples += further_pages(ring) * PAGE_SAMPLES;
    take_pages(ring, 1);
    pthread_mutex_unlock(&ring->lock);
    return address_of(ring, ring->written);
}

bool sample_ring_claim(sample_ring *ring, size_t n_samples)
{
    pthread_mutex_lock(&ring->lock);
    const bool has_room = writer_may_go_on(ring);
    if (has_room)
        take_pages(ring, n_samples);
    pthread_mutex_unlock(&ring->lock);
    return has_room;
}

uint64_t sample_ring_first_claimed(const sample_ring *ring)
{
    return ring->written;
}

void sample_ring_store(sample_ring *ring, size_t skip, const void *samples, size_t n_samples)
{
    const uint64_t first = ring->written + skip;
    for (size_t done = 0, n; done < n_samples; done += n) {
        n = MIN(n_samples - done, rest_of_page(first + done));
        memcpy(address_of(ring, first + done), (const uint8_t *)samples + done * ring->sample_bytes,
               n * ring->sample_bytes);
    }
}

void sample_ring_commit(sample_ring *ring, size_t n_samples)
{
    if (n_samples == 0)
        return;
    pthread_mutex_lock(&ring->lock);
    if (ring->closed) {
        pthread_mutex_unlock(&ring->lock);
        return;
    }
    const bool starts_run = !ring->is_in_run;
    if (starts_run)
        ring->run_starts[ring->n_runs_written++ % MAX_PENDING_RUNS] =
            (run_start){{ring->written, ring->n_lost, utc_now_ns()}, ring->signal_has_ended};
    ring->is_in_run = true;
    ring->signal_has_ended = false;
    ring->written += n_samples;
    ring->idle_since_s = NAN;
    time_idleness(ring);
    const bool is_news = starts_run || ring->written >= ring->wanted_end;
    pthread_mutex_unlock(&ring->lock);
    if (is_news)
        pthread_cond_signal(&ring->has_samples);
}

uint64_t sample_ring_end(sample_ring *ring, sample_ending ending)
{
    pthread_mutex_lock(&ring->lock);
    ring->is_in_run = false;
    ring->signal_has_ended |= ending >= END_SIGNAL;
    ring->closed |= ending >= END_INPUT;
    const uint64_t n_runs = ring->n_runs_written;
    pthread_mutex_unlock(&ring->lock);
    pthread_cond_signal(&ring->has_samples);
    return n_runs;
}

void sample_ring_count_lost(sample_ring *ring, uint64_t n_samples)
{
    ring->n_lost += n_samples;
}

static run_extent current_run(const sample_ring *ring)
{
    if (n_pending_runs(ring) > 0)
        return (run_extent){ring->run_starts[ring->n_runs_read % MAX_PENDING_RUNS].origin.first_sample, true};
    return (run_extent){ring->written, !ring->is_in_run};
}

run_extent sample_ring_wait(sample_ring *ring, uint64_t wanted_end, double deadline_s)
{
    pthread_mutex_lock(&ring->lock);
    ring->wanted_end = wanted_end;
    time_idleness(ring);
    run_extent run = current_run(ring);
    for (bool has_time = true; has_time && run.end < wanted_end && !run.complete;) {
        ring->waits_for_samples = isinf(deadline_s);
        doorbell_ring(ring->setup.has_room);
        if (isinf(deadline_s))
            pthread_cond_wait(&ring->has_samples, &ring->lock);
        else
            has_time = condition_wait_until(&ring->has_samples, &ring->lock, deadline_s);
        run = current_run(ring);
    }
    ring->waits_for_samples = false;
    pthread_mutex_unlock(&ring->lock);
    return run;
}

bool sample_ring_is_starved(sample_ring *ring)
{
    pthread_mutex_lock(&ring->lock);
    const run_extent run = current_run(ring);
    const bool is_starved = (ring->waits_for_samples && run.end < ring->wanted_end && !run.complete) ||
                            (ring->waits_for_run && n_pending_runs(ring) == 0);
    pthread_mutex_unlock(&ring->lock);
    return is_starved;
}

bool sample_ring_signal_ends(sample_ring *ring)
{
    pthread_mutex_lock(&ring->lock);
    while (n_pending_runs(ring) == 0 && !ring->signal_has_ended)
        pthread_cond_wait(&ring->has_samples, &ring->lock);
    const bool ends =
        n_pending_runs(ring) == 0 || ring->run_starts[ring->n_runs_read % MAX_PENDING_RUNS].begins_signal;
    pthread_mutex_unlock(&ring->lock);
    return ends;
}

void sample_ring_advance(sample_ring *ring, uint64_t position)
{
    pthread_mutex_lock(&ring->lock);
    ring->position = position;
    time_idleness(ring);
    while (!ring->setup.keeps_order &&
           (ring->first_page + 1) * PAGE_SAMPLES + ring->setup.history_samples <= position)
        ring->free_pages[ring->n_free_pages++] = ring->page_table[ring->first_page++ % ring->n_pages];
    pthread_mutex_unlock(&ring->lock);
    doorbell_ring(ring->setup.has_room);
}

bool sample_ring_next_run(sample_ring *ring, run_start *start)
{
    pthread_mutex_lock(&ring->lock);
    while (n_pending_runs(ring) == 0 && !ring->closed) {
        ring->waits_for_run = true;
        doorbell_ring(ring->setup.has_room);
        pthread_cond_wait(&ring->has_samples, &ring->lock);
    }
    ring->waits_for_run = false;
    const bool found = n_pending_runs(ring) > 0;
    *start = found ? ring->run_starts[ring->n_runs_read++ % MAX_PENDING_RUNS]
                   : (run_start){.origin.first_sample = ring->written};
    pthread_mutex_unlock(&ring->lock);
    sample_ring_advance(ring, start->origin.first_sample);
    return found;
}

void sample_ring_trim(sample_ring *ring)
{
    const size_t system_page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const size_t skip = -(uintptr_t)ring->memory % system_page_bytes;
    const size_t n_bytes = ring->n_pages * PAGE_SAMPLES * ring->sample_bytes;
    if (!ring->setup.pinned_for && n_bytes > skip)
        madvise(ring->memory + skip, (n_bytes - skip) / system_page_bytes * system_page_bytes, MADV_DONTNEED);
}

size_t sample_ring_convert(const sample_ring *ring, uint64_t first, size_t n_samples, float complex *out)
{
    size_t n_invalid = 0;
    for (size_t done = 0; done < n_samples;) {
        const size_t n = MIN(n_samples - done, rest_of_page(first + done));
        n_invalid += samples_to_cf32(out + done, address_of(ring, first + done), n, ring->setup.format);
        done += n;
    }
    return n_invalid;
}

size_t sample_ring_count_invalid(const sample_ring *ring, uint64_t first, size_t n_samples,
                                 float complex *scratch)
{
    const bool holds_floats = sample_format_layout(ring->setup.format).kind == VALUE_FLOATING;
    return holds_floats ? sample_ring_convert(ring, first, n_samples, scratch) : 0;
}

ring_memory sample_ring_memory(const sample_ring *ring)
{
    return (ring_memory){ring->memory, ring->n_pages * PAGE_SAMPLES, ring->setup.format};
}

size_t sample_ring_max_backlog(const sample_ring *ring)
{
    return ring->setup.backlog_samples;
}

uint64_t sample_ring_backlog(sample_ring *ring)
{
    pthread_mutex_lock(&ring->lock);
    const uint64_t n_samples = ring->written - ring->position;
    pthread_mutex_unlock(&ring->lock);
    return n_samples;
}

double sample_ring_fill(sample_ring *ring)
{
    return MIN(1, (double)sample_ring_backlog(ring) / (double)ring->setup.backlog_samples);
}

double sample_ring_idle_since_s(sample_ring *ring)
{
    pthread_mutex_lock(&ring->lock);
    const double since_s = ring->idle_since_s;
    pthread_mutex_unlock(&ring->lock);
    return since_s;
}
