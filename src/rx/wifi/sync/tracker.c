#include "rx/wifi/sync/tracker.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "rx/wifi/sync/header_queue.h"
#include "rx/wifi/sync/probes.h"

enum {
    LONGEST_HEADER = WIFI_L_SIG_END + 3 * WIFI_SYMBOL,
    DSSS_PAUSE = 3 * DSSS_PROBE_SPACING, /* Probes closer than this have hit the same burst. */
};

struct wifi_tracker {
    double step, margin_samples;
    header_queue *waiting;
    uint64_t run_first, tracked_end;
    uint64_t latest_start; /* Times never step back, though the queue may swap frames that start together. */
    bool has_run_ended;
    bool has_cut_frame, follows_cut_frame; /* At the end of this run, and of the one before. */
    double dsss_until;
};

wifi_tracker *wifi_tracker_create(const wifi_channel *channel, size_t margin_samples)
{
    wifi_tracker *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->step = wifi_channel_step(channel, WIFI_20_MHZ);
    self->margin_samples = (double)margin_samples;
    self->waiting = header_queue_create(channel, divide_up(WIFI_MAX_FRAME_SAMPLES, WIFI_BLOCK_SAMPLES) + 3);
    if (self->waiting)
        return self;
    free(self);
    return NULL;
}

void wifi_tracker_destroy(wifi_tracker *self)
{
    if (self)
        header_queue_destroy(self->waiting);
    free(self);
}

void wifi_tracker_begin_run(wifi_tracker *self, const sample_span *start)
{
    self->run_first = self->latest_start = start->first_sample;
    self->follows_cut_frame = self->has_cut_frame && !start->begins_signal;
    self->has_cut_frame = false;
    self->dsss_until = start->begins_signal ? 0 : self->dsss_until;
}

/* False if it is more of a burst that is known already. */
static bool is_new(wifi_tracker *self, const wifi_header *header)
{
    if (header->kind == WIFI_KIND_DSSS) {
        const bool follows_pause = header->start >= self->dsss_until;
        self->dsss_until = header->start + DSSS_PAUSE;
        return follows_pause;
    }
    const bool is_remainder = (header->start + WIFI_L_SIG_START) * self->step < (double)self->run_first;
    return !(is_remainder && self->follows_cut_frame);
}

void wifi_tracker_add_block(wifi_tracker *self, const sample_span *block, const wifi_header *headers,
                            size_t n_headers)
{
    self->tracked_end = block->first_sample + block->n_samples;
    self->has_run_ended = block->ends_run;
    for (size_t i = 0; i < n_headers; i++)
        if (is_new(self, &headers[i]))
            header_queue_add(self->waiting, &headers[i]);
}

bool wifi_tracker_next(wifi_tracker *self, tracked_frame *frame)
{
    const wifi_header *header = header_queue_first(self->waiting);
    if (!header)
        return false;
    const unsigned n_wanted = header->kind == WIFI_KIND_RECEIVABLE ? header->ppdu.n_samples : LONGEST_HEADER;
    const double start = header->start * self->step, end = start + n_wanted * self->step;
    if (!self->has_run_ended && end + self->margin_samples > (double)self->tracked_end)
        return false;
    const double timing_slack = WIFI_SHORT_GUARD * self->step;
    const bool lacks_end = end - timing_slack > (double)self->tracked_end;
    self->latest_start = (uint64_t)llround(fmax(start, (double)self->latest_start));
    *frame = (tracked_frame){.header = *header,
                             .first_sample = self->latest_start,
                             .first_readable = self->run_first,
                             .readable_end = self->tracked_end,
                             .is_cut = lacks_end || start + timing_slack < (double)self->run_first};
    self->has_cut_frame |= lacks_end;
    header_queue_drop_first(self->waiting);
    return true;
}
