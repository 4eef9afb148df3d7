#include "rx/pipeline/ring_receiver.h"

#include <math.h>

#include "base/clock.h"

#define NO_FLUSH UINT64_MAX

void ring_receiver_init(ring_receiver *self, const receiver_kind *kind, const receiver_options *options)
{
    receiver_base_init(&self->base, kind, options);
    self->flush_after_runs = NO_FLUSH;
    scoreboard_init(&self->board, options->times_stages, options->signal.log);
    self->board.status.tracking.frontend = options->signal.frontend;
    self->started_s = self->finished_s = NAN;
}

void ring_receiver_release(ring_receiver *self)
{
    sample_ring_destroy(self->ring);
    scoreboard_release(&self->board);
    receiver_base_release(&self->base);
}

void *ring_receiver_room(receiver *rx, size_t *max_samples)
{
    return sample_ring_room(((ring_receiver *)rx)->ring, max_samples);
}

bool ring_receiver_has_room(receiver *rx)
{
    return sample_ring_has_room(((ring_receiver *)rx)->ring);
}

void ring_receiver_commit(receiver *rx, size_t n_samples)
{
    ring_receiver *self = (ring_receiver *)rx;
    if (n_samples == 0)
        return;
    receiver_status *status = scoreboard_lock(&self->board);
    if (status->n_samples == 0)
        self->started_s = clock_now_s();
    self->finished_s = NAN;
    self->is_flushed = false;
    status->n_samples += n_samples;
    scoreboard_unlock(&self->board);
    self->is_in_gap = false;
    sample_ring_commit(self->ring, n_samples);
}

void ring_receiver_mark_gap(receiver *rx, uint64_t n_lost)
{
    ring_receiver *self = (ring_receiver *)rx;
    receiver_status *status = scoreboard_lock(&self->board);
    status->n_gaps += !self->is_in_gap;
    status->n_samples_dropped += n_lost;
    scoreboard_unlock(&self->board);
    self->is_in_gap = true;
    sample_ring_count_lost(self->ring, n_lost);
    sample_ring_end(self->ring, END_RUN);
}

void ring_receiver_end_signal(receiver *rx)
{
    sample_ring_end(((ring_receiver *)rx)->ring, END_SIGNAL);
}

void ring_receiver_flush(receiver *rx)
{
    ring_receiver *self = (ring_receiver *)rx;
    scoreboard_lock(&self->board);
    self->is_flushed = true;
    scoreboard_unlock(&self->board);
    self->flush_after_runs = sample_ring_end(self->ring, END_SIGNAL);
    doorbell_ring(&rx->has_output);
}

bool ring_receiver_is_flush_due(const ring_receiver *self, uint64_t n_runs_ended)
{
    return n_runs_ended >= self->flush_after_runs;
}

/* A later flush may just have taken its place. */
bool ring_receiver_take_flush(ring_receiver *self, uint64_t n_runs_ended)
{
    uint_least64_t due = self->flush_after_runs;
    if (due > n_runs_ended || !atomic_compare_exchange_strong(&self->flush_after_runs, &due, NO_FLUSH))
        return false;
    scoreboard_lock(&self->board);
    if (self->is_flushed)
        self->finished_s = clock_now_s();
    scoreboard_unlock(&self->board);
    return true;
}

static double seconds_between(double from_s, double to_s)
{
    return isnan(from_s) ? 0 : fmax(to_s - from_s, 0);
}

void ring_receiver_get_status(ring_receiver *self, receiver_status *status)
{
    *status = *scoreboard_lock(&self->board);
    const double now_s = isnan(self->finished_s) ? clock_now_s() : self->finished_s;
    status->seconds = seconds_between(self->started_s, now_s);
    scoreboard_unlock(&self->board);
    status->idle_s = seconds_between(sample_ring_idle_since_s(self->ring), now_s);
    status->n_samples_queued = sample_ring_backlog(self->ring);
    status->sample_queue_fill = sample_ring_fill(self->ring);
}
