#include "rx/band/carriers/reception.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "rx/pipeline/receiver_calls.h"

/* Carriers in a band come and go, so it is no news that one which had locked has gone. */
static bool tells_of_lost_lock(const reception *self, const char *line)
{
    if (strncmp(line, NO_LOCK_PREFIX, strlen(NO_LOCK_PREFIX)) != 0)
        return false;
    receiver_status status;
    receiver_get_status(self->rx, &status);
    return status.ever_locked;
}

static void pass_line_on(void *context, const char *line)
{
    const reception *self = context;
    const receiver_options *options = &self->setup->options;
    if (!takes_several(&options->carriers))
        log_line(&options->signal.log, "%s", line);
    else if (!tells_of_lost_lock(self, line))
        log_line(&options->signal.log, "carrier %zu at %+ld kHz: %s", self->plan.carrier,
                 lround(self->plan.frequency_hz / 1e3), line);
}

static qcrx_status open_parts(reception *self)
{
    const reception_setup *setup = self->setup;
    const reception_plan *plan = &self->plan;
    self->subband = subband_create(&setup->grid, plan->frequency_hz, plan->flat_hz);
    if (!self->subband)
        return FAIL_OUT_OF_MEMORY();
    receiver_options options = setup->options;
    waveform_options *signal = &options.signal;
    options.format = SAMPLE_CF32;
    signal->sample_rate_hz = subband_sample_rate_hz(self->subband);
    signal->centre_hz = subband_mixer_hz(self->subband);
    signal->frequency_offset_hz = plan->frequency_hz - signal->centre_hz;
    signal->expected_symbol_rate_hz = plan->seen_symbol_rate_hz;
    signal->has_neighbours = plan->seen_symbol_rate_hz > 0 || takes_several(&options.carriers);
    if (signal->frontend == FRONTEND_AUTO && !carrier_receiver_prefers_card(setup->context, &options))
        signal->frontend = FRONTEND_FAST;
    signal->log = (logger){pass_line_on, self};
    const band_part part = {.max_round_samples = setup->grid.step_hops * subband_hop_outputs(self->subband),
                            .fed_by = setup->gpu};
    return carrier_receiver_create(&self->rx, setup->context, &options, &part);
}

qcrx_status reception_open(reception **out, const reception_setup *setup, const reception_plan *plan)
{
    reception *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_OUT_OF_MEMORY();
    self->setup = setup;
    self->plan = *plan;
    self->next_hop = plan->first_hop;
    self->cut_sample = UINT64_MAX;
    const qcrx_status status = open_parts(self);
    if (status == QCRX_OK)
        *out = self;
    else
        reception_destroy(self);
    return status;
}

void reception_destroy(reception *self)
{
    if (!self)
        return;
    receiver_destroy(self->rx);
    subband_destroy(self->subband);
    free(self);
}

/* A run may end within a hop. Its outputs are then as many as keep the two counts of samples in proportion.
 */
bool reception_claim(reception *self, uint64_t end_hop, uint64_t end_sample)
{
    const size_t hop_outputs = subband_hop_outputs(self->subband),
                 hop_samples = self->setup->grid.hop_samples;
    const uint64_t n_samples = end_sample - self->plan.first_sample;
    const uint64_t n_due =
        n_samples / hop_samples * hop_outputs + n_samples % hop_samples * hop_outputs / hop_samples;
    const size_t n_whole = (end_hop - self->next_hop) * hop_outputs;
    const size_t n_outputs =
        n_due + 1 < self->n_outputs + n_whole ? n_due - MIN(n_due, self->n_outputs) : n_whole;
    self->feed =
        (subband_feed){self->subband, carrier_receiver_claim(self->rx, n_outputs), self->next_hop, n_outputs};
    return self->feed.ring;
}

void reception_commit(reception *self, uint64_t end_hop)
{
    receiver_commit(self->rx, self->feed.n_outputs);
    self->n_outputs += self->feed.n_outputs;
    self->next_hop = end_hop;
}

void reception_end(reception *self)
{
    doorbell *has_output = self->setup->options.owner.has_output;
    receiver_flush(self->rx);
    self->has_ended = true;
    doorbell_ring(has_output);
}

uint64_t reception_band_sample(const reception *self, uint64_t sample)
{
    const double ratio = (double)self->setup->grid.hop_samples / (double)subband_hop_outputs(self->subband);
    return self->plan.first_sample + (uint64_t)llround((double)sample * ratio);
}
