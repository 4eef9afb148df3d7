#include "rx/band/band_receiver.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "rx/band/carriers/chooser.h"
#include "rx/band/carriers/collector.h"
#include "rx/band/channeliser.h"
#include "rx/dsp/filter/down_converter.h"
#include "rx/pipeline/receiver_calls.h"
#include "rx/pipeline/ring_receiver.h"

enum {
    HISTORY_STEPS = SURVEY_MAX_DELAY_STEPS + CHOOSING_STEPS + 1,
    BACKLOG_STEPS = 10,      /* For a live input to go on while a new carrier catches up. */
    WATCHING_SPARSENESS = 3, /* Beside a rival the survey sees fewer hops, since it seldom finds anything. */
    DEFAULT_MAX_RING_BYTES = 400 * 1000 * 1000,
};

/* Beside a rival it seeks only narrow carriers, so its bins suit this rate. */
static const double SLOW_CARRIER_HZ = 4000;

typedef struct {
    ring_receiver input;
    /* It takes no sample. It shows at once whether the options will do, and holds the codes and the decoder.
     */
    receiver *model;
    handover shared;
    channeliser *channeliser;
    collector collector;
} band_receiver;

static const receiver_kind band_kind;

bool is_given_as_narrow(const waveform_options *signal)
{
    return signal->symbol_rate_hz > 0 &&
           signal->sample_rate_hz / signal->symbol_rate_hz > MAX_SAMPLES_PER_SYMBOL;
}

/* Beginning and end. */

static qcrx_status check_options(const receiver_options *options)
{
    const waveform_options *signal = &options->signal;
    const int max_samples_per_symbol = BAND_MAX_BINS / 2;
    if (signal->symbol_rate_hz == signal->sample_rate_hz)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "at one sample a symbol the samples are bare symbols, with no band to search");
    if (signal->symbol_rate_hz > 0 &&
        signal->sample_rate_hz > max_samples_per_symbol * signal->symbol_rate_hz)
        return FAIL(
            QCRX_ERR_ARGUMENT,
            "a sample rate of %g Hz and a symbol rate of %g Hz make %.6g samples a symbol; the most is %d",
            signal->sample_rate_hz, signal->symbol_rate_hz, signal->sample_rate_hz / signal->symbol_rate_hz,
            max_samples_per_symbol);
    for (size_t i = 0; i < options->carriers.n_offsets; i++)
        TRY(down_converter_check_offset(options->carriers.offsets_hz[i], signal->sample_rate_hz));
    return down_converter_check_offset(signal->frequency_offset_hz, signal->sample_rate_hz);
}

static qcrx_status open_model(band_receiver *band)
{
    reception_setup *setup = &band->shared.setup;
    receiver_options options = setup->options;
    waveform_options *signal = &options.signal;
    if (is_given_as_narrow(signal))
        signal->sample_rate_hz = 2 * signal->symbol_rate_hz;
    signal->frequency_offset_hz = 0;
    signal->expected_symbol_rate_hz = signal->symbol_rate_hz > 0 ? 0 : signal->sample_rate_hz / 2;
    TRY(carrier_receiver_create(&band->model, setup->context, &options, &(band_part){.is_model = true}));
    setup->gpu = carrier_receiver_card(band->model);
    return QCRX_OK;
}

static qcrx_status open_ring(band_receiver *band, size_t *history_samples)
{
    const reception_setup *setup = &band->shared.setup;
    const size_t budget_bytes =
        setup->options.memory_bytes ? setup->options.memory_bytes : DEFAULT_MAX_RING_BYTES;
    const double wanted_bytes = (double)(band->input.base.sample_bytes * step_samples(&setup->grid) *
                                         (HISTORY_STEPS + BACKLOG_STEPS));
    const double samples_per_part =
        fmin((double)budget_bytes / wanted_bytes, 1) * (double)step_samples(&setup->grid);
    const size_t n_past =
        chooser_needs_survey(&setup->options) ? (size_t)(HISTORY_STEPS * samples_per_part) : 0;
    if (n_past > 0 && !band->shared.rival && setup->options.memory_bytes &&
        (double)budget_bytes < wanted_bytes)
        log_line(&setup->options.signal.log,
                 "with so little `memory`, a carrier may lose its first frames; %.1fM would do",
                 ceil(wanted_bytes / 1e5) / 10);
    *history_samples = n_past + setup->grid.n_bins;
    return sample_ring_create(&band->input.ring,
                              &(sample_ring_setup){
                                  .format = setup->options.format,
                                  .history_samples = *history_samples,
                                  .backlog_samples = (size_t)(BACKLOG_STEPS * samples_per_part) + 1,
                                  .max_wanted_samples = channeliser_max_wanted_samples(&setup->grid),
                                  .has_room = &band->input.base.has_room,
                                  .pinned_for = setup->gpu,
                                  .keeps_order = true,
                              });
}

static qcrx_status assemble(band_receiver *band)
{
    handover *shared = &band->shared;
    TRY(check_options(&shared->setup.options));
    const waveform_options *signal = &shared->setup.options.signal;
    shared->setup.grid =
        band_grid_for(signal->sample_rate_hz, shared->rival ? SLOW_CARRIER_HZ : signal->symbol_rate_hz);
    if (shared->rival)
        shared->setup.grid.hops_per_spectrum *= WATCHING_SPARSENESS;
    if (!band->model)
        TRY(open_model(band));
    band->input.base.decoder = band->model->decoder;
    band->input.base.joins_packets = band->model->joins_packets;
    shared->setup.options.signal.shared_codes = carrier_receiver_layout(band->model)->codes;
    shared->roster = roster_create();
    if (!shared->roster)
        return FAIL_OUT_OF_MEMORY();
    channeliser_setup setup = {.shared = shared, .workers = carrier_receiver_workers(band->model)};
    TRY(open_ring(band, &setup.history_samples));
    setup.ring = band->input.ring;
    return channeliser_start(&band->channeliser, &setup);
}

void band_receiver_stand_down(receiver *rx)
{
    band_receiver *band = (band_receiver *)rx;
    band->shared.is_abandoned = true;
    doorbell_ring(&band->shared.has_room);
    sample_ring_end(band->input.ring, END_INPUT);
}

static void destroy(receiver *rx)
{
    band_receiver *band = (band_receiver *)rx;
    if (band->channeliser)
        band_receiver_stand_down(rx);
    channeliser_destroy(band->channeliser);
    roster_destroy(band->shared.roster);
    collector_release(&band->collector);
    sample_ring_destroy(band->input.ring); /* Before the model's card, for which it may be pinned. */
    band->input.ring = NULL;
    if (!band->shared.rival)
        receiver_destroy(band->model);
    doorbell_release(&band->shared.has_room);
    ring_receiver_release(&band->input);
    free(band);
}

qcrx_status band_receiver_create(receiver **out, receiver_context *context, const receiver_options *options,
                                 band_rival *rival)
{
    *out = NULL;
    band_receiver *band = calloc(1, sizeof *band);
    if (!band)
        return FAIL_OUT_OF_MEMORY();
    handover *shared = &band->shared;
    ring_receiver_init(&band->input, &band_kind, options);
    doorbell_init(&shared->has_room, NULL);
    shared->setup = (reception_setup){.context = context, .options = *options};
    shared->setup.options.owner = (receiver_bells){&shared->has_room, &band->input.base.has_output};
    shared->board = &band->input.board;
    shared->rival = rival;
    band->model = rival ? rival->plain : NULL;
    band->collector.shared = shared;
    const qcrx_status status = assemble(band);
    if (status == QCRX_OK)
        *out = &band->input.base;
    else
        destroy(&band->input.base);
    return status;
}

/* Pushing and pulling. */

static void copy_in(receiver *rx, void *room, const void *from, size_t n_bytes)
{
    (void)rx;
    memcpy(room, from, n_bytes);
}

/* One carrier's file has its header even if no packet comes. The model makes that at a flush. */
static bool pull_missing_header(band_receiver *band, received_packet *packet)
{
    bool *has_had_header = &band->collector.has_had_header[0];
    if (band->shared.rival || takes_several(&band->shared.setup.options.carriers) || *has_had_header)
        return false;
    *has_had_header = true;
    pull_outcome outcome = PULLED_NOTHING;
    receiver_flush(band->model);
    return receiver_pull(band->model, packet, 0, &outcome) == QCRX_OK && outcome == PULLED_PACKET;
}

static qcrx_status pull(receiver *rx, received_packet *packet, pull_outcome *outcome)
{
    band_receiver *band = (band_receiver *)rx;
    collector *packets = &band->collector;
    const bool is_draining = has_failed(&band->shared.failure);
    *outcome = PULLED_PACKET;
    if (collector_pull(packets, packet, is_draining ? UINT64_MAX : band->input.flush_after_runs))
        return QCRX_OK;
    *outcome = PULLED_NOTHING;
    if (has_failed(&band->shared.failure)) {
        sample_ring_end(band->input.ring, END_INPUT);
        doorbell_ring(&rx->has_room);
        if (!is_draining)
            doorbell_ring(&rx->has_output);
        return collector_is_drained(packets) ? report_failure(&band->shared.failure) : QCRX_OK;
    }
    if (!ring_receiver_is_flush_due(&band->input, packets->n_runs_ended)) {
        if (collector_has_work(packets)) /* A later flush took the place of the one that it stopped at. */
            doorbell_ring(&rx->has_output);
    } else if (pull_missing_header(band, packet)) {
        *outcome = PULLED_PACKET;
    } else if (ring_receiver_take_flush(&band->input, packets->n_runs_ended)) {
        *outcome = PULLED_FLUSH;
    }
    return QCRX_OK;
}

static bool has_output(receiver *rx)
{
    band_receiver *band = (band_receiver *)rx;
    return collector_has_work(&band->collector) || has_failed(&band->shared.failure) ||
           ring_receiver_is_flush_due(&band->input, band->collector.n_runs_ended);
}

/* For any thread. */

static qcrx_status failure(const receiver *rx)
{
    return report_failure(&((const band_receiver *)rx)->shared.failure);
}

static bool has_given_up(const receiver *rx)
{
    return has_failed(&((const band_receiver *)rx)->shared.failure);
}

/* What the band itself knows, and one of its carriers does not. */
static void add_input(receiver_status *status, const receiver_status *input)
{
    status->seconds = input->seconds;
    status->idle_s = input->idle_s;
    status->n_samples_dropped = input->n_samples_dropped;
    status->n_samples_invalid = input->n_samples_invalid;
    status->n_gaps = input->n_gaps;
}

static void get_lone_status(band_receiver *band, receiver_status *status)
{
    receiver_status input;
    ring_receiver_get_status(&band->input, &input);
    roster_get_carrier(band->shared.roster, 0, status);
    add_counts(status, &input);
    add_input(status, &input);
    status->n_samples = input.n_samples;
    status->sample_queue_fill = input.sample_queue_fill;
    if (status->n_frames > 0)
        status->latest_frame.cfo_hz =
            status->frequency_offset_hz - band->shared.setup.options.signal.frequency_offset_hz;
    if (!status->ever_locked && status->no_lock.fault == FAULT_NONE)
        status->no_lock = input.no_lock;
}

static void get_status(receiver *rx, receiver_status *status)
{
    band_receiver *band = (band_receiver *)rx;
    if (!takes_several(&band->shared.setup.options.carriers)) {
        get_lone_status(band, status);
        return;
    }
    ring_receiver_get_status(&band->input, status);
    for (receiver_status one; roster_get_carrier(band->shared.roster, status->n_carriers, &one);
         status->n_carriers++) {
        add_counts(status, &one);
        status->is_on_air |= one.is_on_air;
        if (one.tracking.frontend > status->tracking.frontend)
            status->tracking.frontend = one.tracking.frontend;
    }
    if (status->ever_locked)
        status->no_lock = (fault_report){0};
}

static bool get_carrier(receiver *rx, size_t index, receiver_status *status)
{
    band_receiver *band = (band_receiver *)rx;
    if (!takes_several(&band->shared.setup.options.carriers)) {
        get_lone_status(band, status);
        return index == 0;
    }
    receiver_status input;
    ring_receiver_get_status(&band->input, &input);
    if (!roster_get_carrier(band->shared.roster, index, status))
        return false;
    add_input(status, &input);
    return true;
}

static const receiver_kind band_kind = {
    .room = ring_receiver_room,
    .copy_in = copy_in,
    .commit = ring_receiver_commit,
    .mark_gap = ring_receiver_mark_gap,
    .end_signal = ring_receiver_end_signal,
    .flush = ring_receiver_flush,
    .has_room = ring_receiver_has_room,
    .pull = pull,
    .has_output = has_output,
    .failure = failure,
    .has_failed = has_given_up,
    .get_status = get_status,
    .get_carrier = get_carrier,
    .destroy = destroy,
};
