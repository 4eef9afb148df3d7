/* qcrx/receiver.h: the status, and messages for the user. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/sized_struct.h"
#include "rx/api/handle.h"
#include "rx/dvbs2/scrambling/sequence.h"

_Static_assert(QCRX_MESSAGE_BYTES >= ERROR_MESSAGE_BYTES, "a message must fit");
_Static_assert(sizeof((qcrx_receiver_status *)0)->stream_seen == sizeof((deframe_counters *)0)->stream_seen,
               "every stream must have its place");
_Static_assert(sizeof((qcrx_receiver_status *)0)->reason >= FAULT_REASON_BYTES, "a reason must fit");
_Static_assert(QCRX_MAX_FRAME_KINDS == MAX_UNRECEIVABLE_KINDS, "every kind must have its place");
_Static_assert(QCRX_MAX_CARRIERS == MAX_CARRIERS, "the header states the limit");
_Static_assert(QCRX_RESPONSE_POINTS == CHANNEL_RESPONSE_POINTS && QCRX_MAX_TONES == CHANNEL_MAX_TONES,
               "a channel report must fit");

static const double MAX_LOCKED_IDLE_S = 2;

static const char *const frontend_names[] = {
    [FRONTEND_AUTO] = NULL, [FRONTEND_LIQUID] = "liquid", [FRONTEND_FAST] = "fast", [FRONTEND_GPU] = "gpu"};

static double mean(double sum, uint64_t count)
{
    return count > 0 ? sum / (double)count : NAN;
}

static void describe_channel(qcrx_receiver_status *status, const channel_report *found)
{
    const bool known = status->channel_measured = found->is_measured;
    status->isi_db = known ? found->isi_db : NAN;
    status->compression_db = known ? found->compression_db : NAN;
    status->am_pm_deg = known ? found->am_pm_deg : NAN;
    status->phase_noise_deg = known ? found->phase_noise_deg : NAN;
    for (size_t i = 0; i < QCRX_RESPONSE_POINTS; i++) {
        status->response_gain_db[i] = known ? found->gain_db[i] : NAN;
        status->response_delay_symbols[i] = known ? found->group_delay_symbols[i] : NAN;
    }
    status->n_tones = known ? (uint32_t)found->n_tones : 0;
    for (size_t i = 0; i < QCRX_MAX_TONES; i++) {
        status->tone_offset_hz[i] = i < status->n_tones ? found->tones[i].offset_hz : NAN;
        status->tone_level_db[i] = i < status->n_tones ? found->tones[i].level_db : NAN;
    }
}

static void describe_scrambling(qcrx_receiver_status *status, gold_choice gold)
{
    const bool has_good_frame = status->n_frames > status->n_frames_failed;
    if (gold.source == GOLD_NONE || (gold.source == GOLD_GUESSED && !has_good_frame))
        return;
    status->gold_code = gold.code;
    status->root_code = dvbs2_root_of_gold(gold.code);
}

static void describe_unreceivable(qcrx_receiver_status *status, const deframe_counters *counters)
{
    for (size_t i = 0; i < QCRX_MAX_FRAME_KINDS; i++) {
        status->unreceivable_kinds[i] = counters->unreceivable_kinds[i];
        status->n_unreceivable_of_kind[i] = counters->n_unreceivable[i];
        status->n_frames_unreceivable += counters->n_unreceivable[i];
    }
}

static qcrx_status check_status_call(const qcrx_receiver *rx, const qcrx_receiver_status *status)
{
    TRY(check_receiver(rx));
    REQUIRE_POINTER(status);
    return check_struct_bytes(status, BYTES_THROUGH(qcrx_receiver_status, stream_seen),
                              "qcrx_receiver_status");
}

static void publish(const qcrx_receiver *rx, size_t index, const receiver_status *now,
                    qcrx_receiver_status *status)
{
    const qcrx_decoder *decoder = receiver_decoder(rx->pipeline);
    const fault_report *trouble = now->no_lock.fault != FAULT_NONE ? &now->no_lock : &now->diagnosed;
    const double mean_esn0_db = mean(now->esn0_sum_db, now->n_esn0_estimates);
    qcrx_receiver_status ours = {
        .backend = qcrx_decoder_backend(decoder),
        .carrier = rx->carrier + (uint32_t)index,
        .device_name = qcrx_decoder_device_name(decoder),
        .frontend = frontend_names[now->tracking.frontend],
        .locked = now->tracking.locked && now->idle_s < MAX_LOCKED_IDLE_S,
        .ever_locked = now->ever_locked,
        .inverted = now->tracking.inverted,
        .n_samples = now->n_samples,
        .n_samples_dropped = now->n_samples_dropped,
        .n_samples_invalid = now->n_samples_invalid,
        .n_gaps = now->n_gaps,
        .n_sync_losses = now->tracking.n_sync_losses,
        .n_frames = now->n_frames,
        .n_frames_failed = now->n_frames_failed,
        .n_frames_retried = now->n_frames_retried,
        .n_frames_skipped = now->deframed.n_frames_skipped,
        .n_message_bits = now->n_message_bits,
        .n_packets = now->n_packets,
        .n_packets_flagged = now->deframed.n_packets_flagged,
        .n_packets_dropped = now->deframed.n_packets_dropped,
        .n_packet_bytes = now->n_packet_bytes,
        .esn0_db = isnan(mean_esn0_db) ? now->seen_esn0_db : mean_esn0_db,
        .esn0_latest_db = now->latest_frame.esn0_db,
        .cfo_hz = now->latest_frame.cfo_hz,
        .symbol_rate_hz = now->tracking.symbol_rate_hz,
        .rolloff = now->tracking.rolloff,
        .iterations_mean =
            mean((double)now->n_iterations, now->is_packet_radio ? now->n_burst_codewords : now->n_frames),
        .sample_queue_fill = now->sample_queue_fill,
        .frame_queue_fill = now->frame_queue_fill,
        .seconds = now->seconds,
        .idle_s = now->idle_s,
        .link_margin_db = now->latest_frame.esn0_db - now->latest_frame.needed_esn0_db,
        .fault = fault_name(trouble->fault),
        .drift_hz_per_s = now->latest_frame.drift_hz_per_s,
        .on_air = now->is_on_air,
        .frequency_offset_hz = now->frequency_offset_hz,
        .first_sample = now->first_sample_on_air,
        .last_sample = now->last_sample_on_air,
        .n_carriers = (uint32_t)now->n_carriers,
        .n_carriers_refused = (uint32_t)now->n_carriers_refused,
        .n_frames_reserved = now->tracking.n_reserved_frames,
        .is_packet_radio = now->is_packet_radio,
    };
    describe_channel(&ours, &now->channel);
    describe_unreceivable(&ours, &now->deframed);
    describe_scrambling(&ours, now->tracking.gold);
    snprintf(ours.reason, sizeof ours.reason, "%s", trouble->reason);
    snprintf(ours.mode, sizeof ours.mode, "%s", now->latest_frame.mode);
    memcpy(ours.stream_seen, now->deframed.stream_seen, sizeof ours.stream_seen);
    write_sized_struct(status, &ours, sizeof ours);
}

qcrx_status qcrx_receiver_get_status(qcrx_receiver *rx, qcrx_receiver_status *status)
{
    TRY(check_status_call(rx, status));
    receiver_status now;
    receiver_get_status(rx->pipeline, &now);
    publish(rx, 0, &now, status);
    return QCRX_OK;
}

qcrx_status qcrx_receiver_get_carrier_status(qcrx_receiver *rx, size_t index, qcrx_receiver_status *status)
{
    TRY(check_status_call(rx, status));
    receiver_status now;
    if (!receiver_get_carrier(rx->pipeline, index, &now))
        return FAIL(QCRX_ERR_ARGUMENT, "index is %zu, but there have not been so many carriers", index);
    publish(rx, index, &now, status);
    return QCRX_OK;
}

qcrx_status qcrx_receiver_next_message(qcrx_receiver *rx, char *line, size_t capacity_bytes)
{
    TRY(check_receiver(rx));
    REQUIRE_POINTER(line);
    if (capacity_bytes == 0)
        return FAIL(QCRX_ERR_ARGUMENT, "capacity_bytes is 0");
    const char *warning = qcrx_decoder_warning(receiver_decoder(rx->pipeline));
    if (warning && !atomic_exchange(&rx->has_told_warning, true)) {
        snprintf(line, capacity_bytes, "%s", warning);
        return QCRX_OK;
    }
    line[0] = '\0';
    return mailbox_take(&rx->messages, line, capacity_bytes) ? QCRX_OK : QCRX_AGAIN;
}
