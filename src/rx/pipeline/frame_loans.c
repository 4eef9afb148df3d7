#include "rx/pipeline/frame_loans.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct {
    uint64_t first_codeword; /* Counted as if the pool had no end. */
    uint64_t position;
} loan;

struct frame_loans {
    size_t n_frames, n_codewords;
    batcher_member *batcher;
    uint64_t next_codeword;

    pthread_mutex_t lock;
    pthread_cond_t returned;
    uint64_t n_taken, n_returned;
    loan loans[];
};

frame_loans *frame_loans_create(size_t n_frames, size_t n_codewords, batcher_member *batcher)
{
    frame_loans *self = calloc(1, sizeof *self + n_frames * sizeof(loan));
    if (!self)
        return NULL;
    self->n_frames = n_frames;
    self->n_codewords = n_codewords;
    self->batcher = batcher;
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
           (oldest->first_codeword < limit.first_codeword || oldest->position < limit.position);
}

/* Called with the lock held. */
static void await_loans_before(frame_loans *self, loan limit)
{
    if (!has_loan_before(self, limit))
        return;
    batcher_begin_hurry(self->batcher);
    while (has_loan_before(self, limit))
        pthread_cond_wait(&self->returned, &self->lock);
    batcher_end_hurry(self->batcher);
}

size_t frame_loans_take(frame_loans *self, size_t n_codewords, uint64_t position)
{
    pthread_mutex_lock(&self->lock);
    /* An empty pool starts again, so that a slow signal touches only its first codewords. */
    uint64_t first = self->n_returned < self->n_taken ? self->next_codeword : 0;
    if (first % self->n_codewords + n_codewords > self->n_codewords)
        first += self->n_codewords - first % self->n_codewords;
    self->next_codeword = first + n_codewords;
    if (self->next_codeword > self->n_codewords)
        await_loans_before(self, (loan){.first_codeword = self->next_codeword - self->n_codewords});
    self->loans[self->n_taken++ % self->n_frames] = (loan){first, position};
    pthread_mutex_unlock(&self->lock);
    return first % self->n_codewords;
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
