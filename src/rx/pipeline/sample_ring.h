/* The samples between the input and the scheduler, kept as they arrived so that workers can convert them
 * in parallel. One thread writes and one reads; samples are counted from the first ever written.
 *
 * The ring is made of pages, and reuses the latest one freed. So it touches only as much memory as it has
 * ever held at once, however much the reader might ask for. A ring that is pinned for a card has all its
 * memory anyway, and keeps its pages in order, so that few copies take the samples there. */
#pragma once

#include <stdint.h>

#include "base/sample_format.h"
#include "rx/card/card.h"
#include "rx/pipeline/threads/doorbell.h"
#include "rx/waveform.h"

typedef struct {
    sample_format format;
    size_t history_samples;     /* Kept behind the reader's position. */
    size_t backlog_samples;     /* The writer may get this far ahead, or further if the reader wants more. */
    size_t max_wanted_samples;  /* The furthest ahead that the reader will ask. */
    size_t max_claimed_samples; /* The most that the writer will claim at once. */
    doorbell *has_room;         /* Rung whenever the writer may have gained some. */
    card *pinned_for;           /* NULL for plain memory. */
    bool keeps_order;           /* As a pinned ring does. The writer then gets room of many pages at once. */
} sample_ring_setup;

typedef struct sample_ring sample_ring;

qcrx_status sample_ring_create(sample_ring **out, const sample_ring_setup *setup);
void sample_ring_destroy(sample_ring *ring); /* Accepts NULL. */

/* The writer never waits: it asks for room, which is NULL if there is none, fills some of it, and commits
 * that. */
void *sample_ring_room(sample_ring *ring, size_t *max_samples);
bool sample_ring_has_room(sample_ring *ring);
void sample_ring_commit(sample_ring *ring, size_t n_samples);

/* In place of sample_ring_room, so that any threads can then store these samples in any order. `skip` counts
 * from the first that was claimed. False if there is no room. */
bool sample_ring_claim(sample_ring *ring, size_t n_samples);
void sample_ring_store(sample_ring *ring, size_t skip, const void *samples, size_t n_samples);
uint64_t sample_ring_first_claimed(const sample_ring *ring); /* For a card to store them. */

/* Whether the reader has nothing to do until the writer goes on. */
bool sample_ring_is_starved(sample_ring *ring);

/* Each says more than the one before. */
typedef enum {
    END_RUN,    /* The next sample starts another run. */
    END_SIGNAL, /* That run may hold another signal. */
    END_INPUT,  /* Later samples are dropped. Any thread may say so. */
} sample_ending;

/* Completes the latest run, and returns how many runs there have been. */
uint64_t sample_ring_end(sample_ring *ring, sample_ending ending);

void sample_ring_count_lost(sample_ring *ring, uint64_t n_samples); /* Before the next run. */

/* How far the reader's run goes so far. */
typedef struct {
    uint64_t end;
    bool complete;
} run_extent;

/* Waits until the run reaches `wanted_end` or is complete, or until the deadline on clock_now_s's clock. */
run_extent sample_ring_wait(sample_ring *ring, uint64_t wanted_end, double deadline_s);
void sample_ring_advance(sample_ring *ring, uint64_t position);

typedef struct {
    run_origin origin;
    bool begins_signal; /* It follows END_SIGNAL. */
} run_start;

/* After a complete run: waits until it is known whether the signal ends with it. */
bool sample_ring_signal_ends(sample_ring *ring);

/* Moves on from a complete run, and waits for a sample of the next. False at the end of the input. */
bool sample_ring_next_run(sample_ring *ring, run_start *start);

/* For the reader, at the end of the input: gives the pages back to the system. */
void sample_ring_trim(sample_ring *ring);

/* Any thread, for samples that the reader has seen and still holds. Returns how many were not finite. */
size_t sample_ring_convert(const sample_ring *ring, uint64_t first, size_t n_samples, float complex *out);

/* The same count alone, which costs nothing for integers. */
size_t sample_ring_count_invalid(const sample_ring *ring, uint64_t first, size_t n_samples,
                                 float complex *scratch);

/* Of a pinned ring. Sample i lies at i modulo n_samples. */
typedef struct {
    const uint8_t *bytes;
    size_t n_samples;
    sample_format format;
} ring_memory;

ring_memory sample_ring_memory(const sample_ring *ring);

size_t sample_ring_max_backlog(const sample_ring *ring);
uint64_t sample_ring_backlog(sample_ring *ring); /* Samples written, and not yet left behind. */
double sample_ring_fill(sample_ring *ring);      /* The backlog's share that is in use. */

/* Since when there has been room but no commit, on clock_now_s's clock; NaN while there is no room. */
double sample_ring_idle_since_s(sample_ring *ring);
