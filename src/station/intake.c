#include "station/intake.h"

#include "base/arith.h"
#include "base/clock.h"
#include "base/error.h"
#include "io/pace.h"
#include "rx/api/handle.h"

static const double POLL_S = 0.05;     /* How soon a stop or a failure is noticed on a silent input. */
static const double MAX_DRAIN_S = 1.0; /* A sender that outruns the receiver must not put off a stop. */

typedef struct {
    const station *to;
    sample_source *source;
    const intake_options *options;
    pace pace;
    uint64_t n_samples;
} intake;

/* The wait ends: a pump that has no consumer left, or that was told to stop, still pulls. If the station is
 * abandoned, there may be no room. */
static qcrx_status wait_for_room(const station *to, void **room, size_t *max_samples)
{
    qcrx_status status = QCRX_AGAIN;
    while (status == QCRX_AGAIN && !station_is_abandoned(to)) {
        TRY(report_failure(&to->output_failure));
        status = qcrx_receiver_reserve(to->rx, room, max_samples, POLL_S);
    }
    return status == QCRX_AGAIN ? QCRX_OK : status;
}

static uint64_t count_wanted(const intake *in)
{
    return in->options->max_samples > 0 ? in->options->max_samples - in->n_samples : UINT64_MAX;
}

/* The source reads straight into the receiver's queue. */
static qcrx_status move_chunk(intake *in, double timeout_s, source_chunk *chunk)
{
    void *room = NULL;
    size_t max_samples = 0;
    TRY(wait_for_room(in->to, &room, &max_samples));
    max_samples = MIN(max_samples, count_wanted(in));
    *chunk = (source_chunk){.ended = count_wanted(in) == 0};
    if (room && !chunk->ended)
        TRY(source_read(in->source, room, pace_step_samples(&in->pace, max_samples), timeout_s, chunk));
    if (chunk->n_samples == 0)
        return QCRX_OK;
    in->n_samples += chunk->n_samples;
    first_failure observed = {0}; /* Samples that could not be recorded are still received. */
    if (in->options->observe)
        succeeds(&observed, in->options->observe(in->options->context, room, chunk));
    if (chunk->follows_gap)
        TRY(qcrx_receiver_mark_gap(in->to->rx, chunk->n_lost));
    if (chunk->restarts)
        receiver_end_signal(receiver_handle_pipeline(in->to->rx));
    TRY(qcrx_receiver_commit(in->to->rx, chunk->n_samples));
    return report_failure(&observed);
}

static qcrx_status take_what_has_arrived(intake *in)
{
    const bool is_recording = source_total_samples(in->source) > 0 || in->pace.rate_hz > 0;
    const double until_s = clock_now_s() + MAX_DRAIN_S;
    for (source_chunk chunk = {.n_samples = !is_recording}; chunk.n_samples > 0 && clock_now_s() < until_s;)
        TRY(move_chunk(in, 0, &chunk));
    return QCRX_OK;
}

static bool has_idled_out(const intake *in)
{
    const qcrx_receiver_status status = station_get_status(in->to).receiver;
    return in->options->idle_exit_s > 0 && status.n_samples > 0 && status.idle_s >= in->options->idle_exit_s;
}

qcrx_status take_in_samples(const station *to, sample_source *source, const intake_options *options)
{
    intake in = {to, source, options, {.rate_hz = options->pace_hz}, 0};
    while (!(options->stop && *options->stop)) {
        source_chunk chunk;
        TRY(move_chunk(&in, POLL_S, &chunk));
        if (chunk.ended || (chunk.n_samples == 0 && !chunk.more_waits && has_idled_out(&in)))
            return QCRX_OK;
        pace_keep(&in.pace, chunk.n_samples, options->stop);
    }
    return take_what_has_arrived(&in);
}

qcrx_status take_in_buffer(const station *to, const void *raw, size_t n_samples, sample_format format)
{
    qcrx_status status = QCRX_AGAIN;
    for (size_t done = 0, n_taken = 0; status == QCRX_AGAIN; done += n_taken)
        status = qcrx_receiver_push(to->rx, (const uint8_t *)raw + done * sample_format_bytes(format),
                                    n_samples - done, &n_taken, QCRX_MAX_TIMEOUT_S);
    return status;
}
