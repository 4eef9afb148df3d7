#include "rx/pipeline/frames/frame_loans.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct {
    pool_amounts first; /* Counted as if the pools had no end. */
    uint64_t position;
} loan;

struct frame_loans {
    size_t n_frames;
    pool_amounts capacity, next;
    batcher_member *member;

    pthread_mutex_t lock;
    pthread_cond_t returned;
    uint64_t n_taken, n_returned;
    loan loans[];
};

frame_loans *frame_loans_create(size_t n_frames, pool_amounts capacity, batcher_member *member)
{
    frame_loans *self = calloc(1, sizeof *self + n_frames * sizeof(loan));
    if (!self)
        return NULL;
    self->n_frames = n_frames;
    self->capacity = capacity;
    self->member = member;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->returned, NULL);
    return self;
}

void frame_loans_destroy(frame_loans *self)
{
    if (!self)
        return;
    pthread_cond_destroy(&self->returned);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

/* Called with the lock held. */
static bool has_loan_before(const frame_loans *self, loan limit)
{
    const loan *oldest = &self->loans[self->n_returned % self->n_frames];
    return self->n_returned < self->n_taken &&
           (oldest->first.codewords < limit.first.codewords || oldest->first.bytes < limit.first.bytes ||
            oldest->position < limit.position);
}

/* Called with the lock held. */
static void await_loans_before(frame_loans *self, loan limit)
{
    if (!has_loan_before(self, limit))
        return;
    batcher_begin_hurry(self->member);
    while (has_loan_before(self, limit))
        pthread_cond_wait(&self->returned, &self->lock);
    batcher_end_hurry(self->member);
}

/* Moves `next` past a run that does not wrap round, and returns its start. */
static uint64_t reserve(uint64_t *next, uint64_t wanted, uint64_t capacity)
{
    const uint64_t rest = capacity - *next % capacity;
    const uint64_t first = wanted > rest ? *next + rest : *next;
    *next = first + wanted;
    return first;
}

static uint64_t a_turn_before(uint64_t place, uint64_t capacity)
{
    return place > capacity ? place - capacity : 0;
}

pool_amounts frame_loans_take(frame_loans *self, pool_amounts wanted, uint64_t position)
{
    const pool_amounts capacity = self->capacity;
    pthread_mutex_lock(&self->lock);
    if (self->n_returned == self->n_taken) /* A slow signal then touches only the start of each pool. */
        self->next = (pool_amounts){0};
    const pool_amounts first = {reserve(&self->next.codewords, wanted.codewords, capacity.codewords),
                                reserve(&self->next.bytes, wanted.bytes, capacity.bytes)};
    await_loans_before(self, (loan){.first = {a_turn_before(self->next.codewords, capacity.codewords),
                                              a_turn_before(self->next.bytes, capacity.bytes)}});
    self->loans[self->n_taken++ % self->n_frames] = (loan){first, position};
    pthread_mutex_unlock(&self->lock);
    return (pool_amounts){first.codewords % capacity.codewords, first.bytes % capacity.bytes};
}

void frame_loans_await(frame_loans *self, uint64_t position)
{
    pthread_mutex_lock(&self->lock);
    await_loans_before(self, (loan){.position = position});
    pthread_mutex_unlock(&self->lock);
}

void frame_loans_return_oldest(frame_loans *self)
{
    pthread_mutex_lock(&self->lock);
    self->n_returned++;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->returned);
}
