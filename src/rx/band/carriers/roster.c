#include "rx/band/carriers/roster.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "rx/pipeline/receiver_calls.h"

typedef struct {
    carrier_outline outline;
    reception *oldest;
    receiver_status past; /* Of its receptions that are over. */
} roster_entry;

struct roster {
    pthread_mutex_t lock;
    size_t n_entries;
    roster_entry *entries[ROSTER_MAX_CARRIERS];
};

roster *roster_create(void)
{
    roster *self = calloc(1, sizeof *self);
    if (self)
        pthread_mutex_init(&self->lock, NULL);
    return self;
}

void roster_destroy(roster *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->n_entries; i++) {
        while (self->entries[i]->oldest)
            roster_retire(self, self->entries[i]->oldest);
        free(self->entries[i]);
    }
    pthread_mutex_destroy(&self->lock);
    free(self);
}

size_t roster_count(roster *self)
{
    pthread_mutex_lock(&self->lock);
    const size_t count = self->n_entries;
    pthread_mutex_unlock(&self->lock);
    return count;
}

/* ROSTER_MAX_CARRIERS if there is none. */
static size_t find_place(roster *self)
{
    if (self->n_entries < ROSTER_MAX_CARRIERS) {
        self->entries[self->n_entries] = malloc(sizeof(roster_entry));
        return self->entries[self->n_entries] ? self->n_entries++ : ROSTER_MAX_CARRIERS;
    }
    size_t stalest = ROSTER_MAX_CARRIERS;
    for (size_t i = 0; i < self->n_entries; i++) {
        const roster_entry *entry = self->entries[i];
        if (!entry->outline.is_on_air && !entry->oldest && !entry->past.ever_locked &&
            (stalest == ROSTER_MAX_CARRIERS ||
             entry->outline.last_sample < self->entries[stalest]->outline.last_sample))
            stalest = i;
    }
    return stalest;
}

bool roster_add(roster *self, const carrier_outline *outline, size_t *index)
{
    pthread_mutex_lock(&self->lock);
    *index = find_place(self);
    if (*index < ROSTER_MAX_CARRIERS)
        *self->entries[*index] = (roster_entry){.outline = *outline, .past = blank_status()};
    pthread_mutex_unlock(&self->lock);
    return *index < ROSTER_MAX_CARRIERS;
}

carrier_outline roster_outline(roster *self, size_t index)
{
    pthread_mutex_lock(&self->lock);
    const carrier_outline outline = self->entries[index]->outline;
    pthread_mutex_unlock(&self->lock);
    return outline;
}

void roster_update(roster *self, size_t index, const carrier_outline *outline)
{
    pthread_mutex_lock(&self->lock);
    self->entries[index]->outline = *outline;
    pthread_mutex_unlock(&self->lock);
}

void roster_join(roster *self, reception *opened)
{
    pthread_mutex_lock(&self->lock);
    reception **link = &self->entries[opened->plan.carrier]->oldest;
    while (*link)
        link = &(*link)->next;
    *link = opened;
    pthread_mutex_unlock(&self->lock);
}

bool roster_is_oldest(roster *self, const reception *one)
{
    pthread_mutex_lock(&self->lock);
    const bool is_oldest = self->entries[one->plan.carrier]->oldest == one;
    pthread_mutex_unlock(&self->lock);
    return is_oldest;
}

/* Status. */

void add_counts(receiver_status *total, const receiver_status *part)
{
    total->tracking.locked |= part->tracking.locked;
    total->tracking.n_sync_losses += part->tracking.n_sync_losses;
    total->ever_locked |= part->ever_locked;
    total->n_frames += part->n_frames;
    total->n_frames_failed += part->n_frames_failed;
    total->n_frames_retried += part->n_frames_retried;
    total->n_message_bits += part->n_message_bits;
    total->n_iterations += part->n_iterations;
    total->n_esn0_estimates += part->n_esn0_estimates;
    total->esn0_sum_db += part->esn0_sum_db;
    total->n_packets += part->n_packets;
    total->n_packet_bytes += part->n_packet_bytes;
    total->deframed.n_packets_flagged += part->deframed.n_packets_flagged;
    total->deframed.n_packets_dropped += part->deframed.n_packets_dropped;
    total->tracking.n_reserved_frames += part->tracking.n_reserved_frames;
    total->deframed.n_frames_skipped += part->deframed.n_frames_skipped;
    for (size_t id = 0; id < MAX_STREAM_IDS; id++)
        total->deframed.stream_seen[id] |= part->deframed.stream_seen[id];
    total->n_samples_queued += part->n_samples_queued;
    total->n_frames_queued += part->n_frames_queued;
    total->frame_queue_fill = fmax(total->frame_queue_fill, part->frame_queue_fill);
    for (size_t stage = 0; stage < N_STAGES; stage++)
        total->stage_cpu_s[stage] += part->stage_cpu_s[stage];
}

/* A later reception that has no frame yet leaves the figures of an earlier one that had. */
static void add_reception(receiver_status *total, const reception *later)
{
    const uint64_t n_packets_cut = later->n_packets_cut, n_bytes_cut = later->n_bytes_cut;
    receiver_status part;
    receiver_get_status(later->rx, &part);
    part.n_packets -= n_packets_cut;
    part.n_packet_bytes -= n_bytes_cut;
    const uint64_t first_sample = later->plan.first_sample;
    const uint64_t n_samples = total->n_samples + reception_band_sample(later, part.n_samples) - first_sample;
    part.n_samples_queued = reception_band_sample(later, part.n_samples_queued) - first_sample;
    if (part.n_frames > 0 || total->n_frames == 0) {
        add_counts(&part, total);
        *total = part;
    } else {
        add_counts(total, &part);
    }
    total->n_samples = n_samples;
    total->n_gaps = 0;
}

void roster_retire(roster *self, reception *oldest)
{
    pthread_mutex_lock(&self->lock);
    roster_entry *entry = self->entries[oldest->plan.carrier];
    receiver_status *past = &entry->past;
    add_reception(past, oldest);
    past->tracking.locked = false;
    past->n_samples_queued = past->n_frames_queued = 0;
    past->sample_queue_fill = past->frame_queue_fill = 0;
    entry->oldest = oldest->next;
    pthread_mutex_unlock(&self->lock);
    reception_destroy(oldest);
}

static void add_outline(receiver_status *status, const carrier_outline *outline)
{
    status->is_on_air = outline->is_on_air || status->tracking.locked;
    status->first_sample_on_air = outline->first_sample;
    status->last_sample_on_air = outline->last_sample;
    status->n_samples_away = outline->n_samples_away;
    status->seen_esn0_db = outline->esn0_db;
    status->n_carriers = 1;
    if (status->ever_locked && !status->is_on_air)
        status->no_lock = (fault_report){0};
    if (status->n_frames == 0)
        status->frequency_offset_hz = outline->frequency_hz;
    if (isnan(status->tracking.symbol_rate_hz) || status->tracking.symbol_rate_hz == 0)
        status->tracking.symbol_rate_hz = outline->symbol_rate_hz;
    if (isnan(status->tracking.rolloff) || status->tracking.rolloff == 0)
        status->tracking.rolloff = outline->rolloff;
}

bool roster_get_carrier(roster *self, size_t index, receiver_status *status)
{
    pthread_mutex_lock(&self->lock);
    const roster_entry *entry = index < self->n_entries ? self->entries[index] : NULL;
    if (entry) {
        *status = entry->past;
        for (const reception *each = entry->oldest; each; each = each->next)
            add_reception(status, each);
        add_outline(status, &entry->outline);
    }
    pthread_mutex_unlock(&self->lock);
    return entry;
}
