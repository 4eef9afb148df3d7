#include "rx/band/carriers/collector.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "rx/pipeline/receiver_calls.h"

enum { PACKETS_IN_TURN = 256 };

void collector_release(collector *self)
{
    free(self->header);
}

/* A mark waits until the receptions before it have run dry. */
static const handover_item *next_item(collector *self)
{
    const handover_item *item = handover_peek(self->shared);
    return item && (item->opened || self->n_receptions == 0) ? item : NULL;
}

/* Stops after a mark that ends `max_runs_ended`, so that a flush comes before the next signal's packets. */
static void admit(collector *self, uint64_t max_runs_ended)
{
    for (const handover_item *item; self->n_runs_ended < max_runs_ended && (item = next_item(self));) {
        const handover_item taken = *item;
        handover_take(self->shared);
        if (taken.opened) {
            self->receptions[self->n_receptions++] = taken.opened;
        } else {
            self->n_runs_ended = taken.n_runs_ended;
            handover_retire(self->shared, NULL);
        }
    }
}

static bool has_its_turn(collector *self, reception *one)
{
    one->is_oldest = one->is_oldest || roster_is_oldest(self->shared->roster, one);
    return one->is_oldest;
}

static void fail(collector *self, qcrx_status status)
{
    succeeds(&self->shared->failure, status);
    doorbell_ring(&self->shared->has_room);
}

static void keep_header(collector *self, const waveform_packet *header)
{
    if (self->header)
        return;
    self->header = malloc(header->n_bytes);
    if (!self->header) {
        fail(self, FAIL_OUT_OF_MEMORY());
        return;
    }
    self->n_header_bytes = header->n_bytes;
    memcpy(self->header, header->bytes, header->n_bytes);
}

static bool pull_from(collector *self, reception *one, received_packet *packet)
{
    while (!one->has_run_dry && has_its_turn(self, one)) {
        pull_outcome outcome = PULLED_NOTHING;
        const qcrx_status status = receiver_pull(one->rx, packet, 0, &outcome);
        if (status != QCRX_OK)
            fail(self, status);
        one->has_run_dry = status != QCRX_OK || outcome == PULLED_FLUSH;
        if (status != QCRX_OK || outcome != PULLED_PACKET)
            return false;
        packet->carrier = one->plan.carrier;
        packet->first_sample = reception_band_sample(one, packet->first_sample);
        if (packet->content.is_file_header) {
            keep_header(self, &packet->content);
        } else if (packet->first_sample >= one->cut_sample) {
            one->n_packets_cut++;
            one->n_bytes_cut += packet->content.n_bytes;
        } else {
            return true;
        }
    }
    return false;
}

static void put_header_first(collector *self, received_packet *packet)
{
    if (!self->header || self->has_had_header[packet->carrier])
        return;
    self->has_had_header[packet->carrier] = self->holds_packet = true;
    self->held = *packet;
    packet->content =
        (waveform_packet){.bytes = self->header, .n_bytes = self->n_header_bytes, .is_file_header = true};
}

static bool is_over(const reception *one)
{
    return one->has_run_dry && one->has_ended;
}

static void retire_one(void *context, size_t item)
{
    collector *self = context;
    handover_retire(self->shared, self->receptions[self->n_receptions + item]);
}

/* glibc would keep most of what a reception freed. The end of a signal is not worth holding up for that. */
static void give_memory_back(collector *self)
{
#ifdef __GLIBC__
    if (!handover_peek(self->shared))
        malloc_trim(0);
#else
    (void)self;
#endif
}

/* Side by side, as at the end of a signal they all go. Returns whether there were any. */
static bool retire_dry(collector *self)
{
    const size_t n_before = self->n_receptions;
    for (size_t i = n_before; i-- > 0;) {
        reception *one = self->receptions[i];
        if (is_over(one)) {
            self->receptions[i] = self->receptions[--self->n_receptions];
            self->receptions[self->n_receptions] = one;
        }
    }
    parallel_for(n_before - self->n_receptions, context_worker_count(self->shared->setup.context), retire_one,
                 self);
    if (self->n_receptions < n_before)
        give_memory_back(self);
    return self->n_receptions < n_before;
}

static bool pull_in_turn(collector *self, received_packet *packet)
{
    if (self->n_packets_in_turn == PACKETS_IN_TURN) {
        self->turn++;
        self->n_packets_in_turn = 0;
    }
    for (size_t n_asked = 0; n_asked < self->n_receptions;
         n_asked++, self->turn++, self->n_packets_in_turn = 0) {
        self->turn %= self->n_receptions;
        if (pull_from(self, self->receptions[self->turn], packet)) {
            self->n_packets_in_turn++;
            return true;
        }
    }
    return false;
}

bool collector_pull(collector *self, received_packet *packet, uint64_t max_runs_ended)
{
    if (self->holds_packet) {
        self->holds_packet = false;
        *packet = self->held;
        return true;
    }
    /* Dry ones are looked for between turns too, or a busy band would never give their memory back. */
    if (self->n_packets_in_turn == PACKETS_IN_TURN)
        retire_dry(self);
    do {
        admit(self, max_runs_ended);
        if (pull_in_turn(self, packet)) {
            put_header_first(self, packet);
            return true;
        }
    } while (retire_dry(self));
    return false;
}

bool collector_has_work(collector *self)
{
    for (size_t i = 0; i < self->n_receptions; i++) {
        reception *one = self->receptions[i];
        if (is_over(one) ||
            (!one->has_run_dry && has_its_turn(self, one) && one->rx->kind->has_output(one->rx)))
            return true;
    }
    return self->holds_packet || next_item(self);
}

bool collector_is_drained(collector *self)
{
    return self->shared->has_finished && self->n_receptions == 0 && !handover_peek(self->shared);
}
