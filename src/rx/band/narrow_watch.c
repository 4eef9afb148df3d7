#include "rx/band/narrow_watch.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/arith.h"
#include "rx/band/band_receiver.h"
#include "rx/dsp/filter/channel_filter.h"
#include "rx/pipeline/carrier_receiver.h"
#include "rx/pipeline/receiver_calls.h"

typedef enum { PLAIN, BAND, N_RIVALS, UNDECIDED = N_RIVALS } rival;

typedef struct {
    receiver base;
    receiver *rivals[N_RIVALS];
    band_rival race;
    atomic_int winner;
    logger log;
    atomic_bool has_band_spoken;
    double sample_rate_hz;

    /* The pushing thread's. */
    rival feeds; /* The winner, once this thread has acted on it. */
    void *rooms[N_RIVALS];

    bool has_given_header; /* The puller's. */

    /* A flush is over when all in the race have given theirs. The lock keeps a later flush from coming
     * between. */
    pthread_mutex_t flushing;
    atomic_bool has_flushed[N_RIVALS];
} narrow_watch;

static const receiver_kind watch_kind;

static const double SURE_SAMPLES_PER_SYMBOL = 0.99 * MAX_SAMPLES_PER_SYMBOL;

static void declare_winner(narrow_watch *self, rival winner)
{
    int undecided = UNDECIDED;
    if (atomic_compare_exchange_strong(&self->winner, &undecided, (int)winner))
        doorbell_ring(&self->base.has_room); /* The pusher may be waiting for the other. */
}

/* For one that has received something. A spectrum gives only a rough rate, so the band may have taken a
 * carrier that the plain one can have too. That goes to the plain one, whichever was the quicker. */
static void judge(narrow_watch *self, rival one)
{
    if (self->winner != UNDECIDED)
        return;
    receiver_status status;
    receiver_get_status(self->rivals[one], &status);
    const bool is_plains = status.tracking.symbol_rate_hz * SURE_SAMPLES_PER_SYMBOL > self->sample_rate_hz;
    declare_winner(self, is_plains ? PLAIN : one);
}

static bool is_in_race(rival winner, rival one)
{
    return winner == UNDECIDED || winner == one;
}

/* Pushing. */

static void look_for_winner(narrow_watch *self)
{
    for (rival one = 0; one < N_RIVALS && self->winner == UNDECIDED; one++) {
        receiver_status status;
        receiver_get_status(self->rivals[one], &status);
        if (one == PLAIN ? status.ever_locked : status.n_frames > status.n_frames_failed)
            judge(self, one);
    }
    self->feeds = self->winner;
    if (self->feeds == PLAIN)
        band_receiver_stand_down(self->rivals[BAND]);
    if (self->feeds == BAND)
        self->race.has_lost = true;
}

static void *room(receiver *rx, size_t *max_samples)
{
    narrow_watch *self = (narrow_watch *)rx;
    if (self->feeds == UNDECIDED)
        look_for_winner(self);
    if (self->feeds != UNDECIDED)
        return receiver_room(self->rivals[self->feeds], max_samples, 0);
    size_t n_samples[N_RIVALS] = {0};
    for (rival one = 0; one < N_RIVALS; one++)
        if (!(self->rooms[one] = receiver_room(self->rivals[one], &n_samples[one], 0)))
            return NULL;
    *max_samples = MIN(n_samples[PLAIN], n_samples[BAND]);
    return self->rooms[PLAIN];
}

static void copy_in(receiver *rx, void *to, const void *from, size_t n_bytes)
{
    narrow_watch *self = (narrow_watch *)rx;
    receiver *one = self->rivals[self->feeds == BAND ? BAND : PLAIN];
    one->kind->copy_in(one, to, from, n_bytes);
}

static void commit(receiver *rx, size_t n_samples)
{
    narrow_watch *self = (narrow_watch *)rx;
    receiver *band = self->rivals[BAND];
    if (self->feeds == UNDECIDED && n_samples > 0)
        band->kind->copy_in(band, self->rooms[BAND], self->rooms[PLAIN], n_samples * rx->sample_bytes);
    for (rival one = 0; one < N_RIVALS; one++)
        if (is_in_race(self->feeds, one))
            receiver_commit(self->rivals[one], n_samples);
}

static void mark_gap(receiver *rx, uint64_t n_lost)
{
    narrow_watch *self = (narrow_watch *)rx;
    for (rival one = 0; one < N_RIVALS; one++)
        if (is_in_race(self->feeds, one))
            receiver_mark_gap(self->rivals[one], n_lost);
}

static void end_signal(receiver *rx)
{
    narrow_watch *self = (narrow_watch *)rx;
    for (rival one = 0; one < N_RIVALS; one++)
        if (is_in_race(self->feeds, one))
            receiver_end_signal(self->rivals[one]);
}

static void flush(receiver *rx)
{
    narrow_watch *self = (narrow_watch *)rx;
    pthread_mutex_lock(&self->flushing);
    for (rival one = 0; one < N_RIVALS; one++) {
        self->has_flushed[one] = false;
        if (is_in_race(self->feeds, one))
            receiver_flush(self->rivals[one]);
    }
    pthread_mutex_unlock(&self->flushing);
}

static bool has_room(receiver *rx)
{
    narrow_watch *self = (narrow_watch *)rx;
    const rival winner = self->winner;
    for (rival one = 0; one < N_RIVALS; one++)
        if (is_in_race(winner, one) && !self->rivals[one]->kind->has_room(self->rivals[one]))
            return false;
    return true;
}

/* Pulling. */

/* Leaves out a second file header. The first true packet decides the race. */
static qcrx_status pull_from(narrow_watch *self, rival one, received_packet *packet, pull_outcome *outcome)
{
    do
        TRY(receiver_pull(self->rivals[one], packet, 0, outcome));
    while (*outcome == PULLED_PACKET && packet->content.is_file_header && self->has_given_header);
    if (*outcome == PULLED_FLUSH)
        self->has_flushed[one] = true;
    if (*outcome == PULLED_PACKET && packet->content.is_file_header)
        self->has_given_header = true;
    else if (*outcome == PULLED_PACKET)
        judge(self, one);
    if (*outcome != PULLED_PACKET || (!packet->content.is_file_header && self->winner != (int)one))
        *outcome = PULLED_NOTHING;
    return QCRX_OK;
}

static bool is_flush_due(const narrow_watch *self)
{
    const rival winner = self->winner;
    return winner == UNDECIDED ? self->has_flushed[PLAIN] && self->has_flushed[BAND]
                               : self->has_flushed[winner];
}

static bool may_pull(const narrow_watch *self, rival one)
{
    return is_in_race(self->winner, one) && !self->has_flushed[one];
}

static qcrx_status pull_from_either(narrow_watch *self, received_packet *packet, pull_outcome *outcome)
{
    *outcome = PULLED_NOTHING;
    for (rival one = 0; one < N_RIVALS && *outcome == PULLED_NOTHING; one++)
        if (may_pull(self, one))
            TRY(pull_from(self, one, packet, outcome));
    if (*outcome == PULLED_NOTHING && is_flush_due(self)) {
        self->has_flushed[PLAIN] = self->has_flushed[BAND] = false;
        *outcome = PULLED_FLUSH;
    }
    return QCRX_OK;
}

static qcrx_status pull(receiver *rx, received_packet *packet, pull_outcome *outcome)
{
    narrow_watch *self = (narrow_watch *)rx;
    if (self->winner != UNDECIDED)
        return pull_from_either(self, packet, outcome);
    pthread_mutex_lock(&self->flushing);
    const qcrx_status status = pull_from_either(self, packet, outcome);
    pthread_mutex_unlock(&self->flushing);
    return status;
}

static bool has_output(receiver *rx)
{
    narrow_watch *self = (narrow_watch *)rx;
    for (rival one = 0; one < N_RIVALS; one++)
        if (may_pull(self, one) && self->rivals[one]->kind->has_output(self->rivals[one]))
            return true;
    return is_flush_due(self);
}

/* For any thread. */

static qcrx_status failure(const receiver *rx)
{
    const narrow_watch *self = (const narrow_watch *)rx;
    for (rival one = 0; one < N_RIVALS; one++)
        if (is_in_race(self->winner, one))
            TRY(receiver_failure(self->rivals[one]));
    return QCRX_OK;
}

static bool has_given_up(const receiver *rx)
{
    const narrow_watch *self = (const narrow_watch *)rx;
    for (rival one = 0; one < N_RIVALS; one++)
        if (is_in_race(self->winner, one) && receiver_has_failed(self->rivals[one]))
            return true;
    return false;
}

static void get_status(receiver *rx, receiver_status *status)
{
    narrow_watch *self = (narrow_watch *)rx;
    const rival winner = self->winner;
    receiver_get_status(self->rivals[winner == BAND ? BAND : PLAIN], status);
    if (winner != UNDECIDED || status->ever_locked)
        return;
    receiver_status narrow;
    receiver_get_status(self->rivals[BAND], &narrow);
    if (narrow.ever_locked || narrow.is_on_air)
        *status = narrow;
}

/* Beginning and end. */

/* What the plain one says of a carrier that the band is receiving would only mislead. */
static void pass_plain_line_on(void *context, const char *line)
{
    narrow_watch *self = context;
    const rival winner = self->winner;
    if (winner == PLAIN || (winner == UNDECIDED && !self->race.is_contested))
        log_line(&self->log, "%s", line);
}

/* The band may try one ripple after another on a carrier that the plain one then receives. */
static void pass_band_line_on(void *context, const char *line)
{
    narrow_watch *self = context;
    const rival winner = self->winner;
    if (winner == BAND || (winner == UNDECIDED && !atomic_exchange(&self->has_band_spoken, true)))
        log_line(&self->log, "%s", line);
}

static void destroy(receiver *rx)
{
    narrow_watch *self = (narrow_watch *)rx;
    receiver_destroy(self->rivals[BAND]);
    receiver_destroy(self->rivals[PLAIN]);
    pthread_mutex_destroy(&self->flushing);
    receiver_base_release(rx);
    free(self);
}

static qcrx_status assemble(narrow_watch *self, receiver_context *context, receiver_options options)
{
    options.owner = (receiver_bells){&self->base.has_room, &self->base.has_output};
    options.signal.log = (logger){pass_plain_line_on, self};
    TRY(carrier_receiver_create(&self->rivals[PLAIN], context, &options, &(band_part){0}));
    self->base.decoder = self->rivals[PLAIN]->decoder;
    self->base.joins_packets = self->rivals[PLAIN]->joins_packets;
    options.signal.log = (logger){pass_band_line_on, self};
    self->race.plain = self->rivals[PLAIN];
    return band_receiver_create(&self->rivals[BAND], context, &options, &self->race);
}

qcrx_status narrow_watch_create(receiver **out, receiver_context *context, const receiver_options *options)
{
    *out = NULL;
    narrow_watch *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_OUT_OF_MEMORY();
    receiver_base_init(&self->base, &watch_kind, options);
    pthread_mutex_init(&self->flushing, NULL);
    self->winner = self->feeds = UNDECIDED;
    self->log = options->signal.log;
    self->sample_rate_hz = options->signal.sample_rate_hz;
    const qcrx_status status = assemble(self, context, *options);
    if (status == QCRX_OK)
        *out = &self->base;
    else
        destroy(&self->base);
    return status;
}

static const receiver_kind watch_kind = {
    .room = room,
    .copy_in = copy_in,
    .commit = commit,
    .mark_gap = mark_gap,
    .end_signal = end_signal,
    .flush = flush,
    .has_room = has_room,
    .pull = pull,
    .has_output = has_output,
    .failure = failure,
    .has_failed = has_given_up,
    .get_status = get_status,
    .destroy = destroy,
};
