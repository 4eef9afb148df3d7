#include "station/status_report.h"

#include <math.h>

#include "base/arith.h"
#include "io/formats/json_line.h"
#include "options/decoder_settings.h"

static json_t *count(uint64_t value)
{
    return json_integer((json_int_t)MIN(value, (uint64_t)INT64_MAX));
}

static json_t *streams_seen(const qcrx_receiver_status *status)
{
    json_t *streams = json_array();
    for (size_t id = 0; id < COUNT_OF(status->stream_seen); id++)
        if (status->stream_seen[id])
            json_array_append_new(streams, count(id));
    return streams;
}

static json_t *unreceivable_by_kind(const qcrx_receiver_status *status)
{
    if (!status->is_packet_radio)
        return json_null();
    json_t *counts = json_object();
    for (size_t i = 0; status->unreceivable_kinds[i]; i++)
        json_object_set_new(counts, status->unreceivable_kinds[i], count(status->n_unreceivable_of_kind[i]));
    return counts;
}

/* To three decimals, which keeps a line short. */
static json_t *rounded(double value)
{
    return json_real_or_null(round(1e3 * value) / 1e3);
}

static json_t *response(const qcrx_receiver_status *status, const float points[QCRX_RESPONSE_POINTS])
{
    if (!status->channel_measured)
        return json_null();
    json_t *array = json_array();
    for (size_t i = 0; i < QCRX_RESPONSE_POINTS; i++)
        json_array_append_new(array, rounded(points[i]));
    return array;
}

static json_t *tones(const qcrx_receiver_status *status)
{
    if (!status->channel_measured)
        return json_null();
    json_t *array = json_array();
    for (size_t i = 0; i < status->n_tones; i++)
        json_array_append_new(array, json_pack("{so so}", "offset_hz", rounded(status->tone_offset_hz[i]),
                                               "level_db", rounded(status->tone_level_db[i])));
    return array;
}

static json_t *add_status(json_t *object, const station_status *now, bool is_summary)
{
    const qcrx_receiver_status *status = &now->receiver;
    const json_member members[] = {
        {"backend", json_string(backend_name(status->backend))},
        {"device", json_text_or_null(status->device_name)},
        {"frontend", json_text_or_null(status->frontend)},
        {"locked", json_boolean(is_summary ? status->ever_locked : status->locked)},
        {"mode", json_text_or_null(status->mode[0] ? status->mode : NULL)},
        {"fault", json_text_or_null(status->fault)},
        {"reason", json_text_or_null(status->fault ? status->reason : NULL)},
        {"samples", count(status->n_samples)},
        {"samples_dropped", count(status->n_samples_dropped)},
        {"samples_invalid", count(status->n_samples_invalid)},
        {"gaps", count(status->n_gaps)},
        {"sync_losses", count(status->n_sync_losses)},
        {"frames", count(status->n_frames)},
        {"frames_failed", count(status->n_frames_failed)},
        {"frames_retried", count(status->n_frames_retried)},
        {"frames_skipped", count(status->n_frames_skipped)},
        {"frames_reserved", count(status->n_frames_reserved)},
        {"frames_unreceivable", count(status->n_frames_unreceivable)},
        {"unreceivable", unreceivable_by_kind(status)},
        {"packets", count(status->n_packets)},
        {"packets_flagged", count(status->n_packets_flagged)},
        {"packets_dropped", count(status->n_packets_dropped)},
        {"packets_undelivered", count(now->n_packets_undelivered)},
        {"payload_bytes", count(status->n_packet_bytes)},
        {"streams", streams_seen(status)},
        {"esn0_db", json_real_or_null(status->esn0_db)},
        {"esn0_latest_db", json_real_or_null(status->esn0_latest_db)},
        {"link_margin_db", json_real_or_null(status->link_margin_db)},
        {"cfo_hz", json_real_or_null(status->cfo_hz)},
        {"symbol_rate_hz", json_real_or_null(status->symbol_rate_hz)},
        {"rolloff", json_real_or_null(status->rolloff)},
        {"inverted", status->ever_locked ? json_boolean(status->inverted) : json_null()},
        {"gold_code", status->root_code ? count(status->gold_code) : json_null()},
        {"root_code", status->root_code ? count(status->root_code) : json_null()},
        {"iterations_mean", json_real_or_null(status->iterations_mean)},
        {"sample_queue_fill", json_real(status->sample_queue_fill)},
        {"frame_queue_fill", json_real(status->frame_queue_fill)},
        {"seconds", json_real(status->seconds)},
        {"drift_hz_per_s", rounded(status->drift_hz_per_s)},
        {"phase_noise_deg", rounded(status->phase_noise_deg)},
        {"compression_db", rounded(status->compression_db)},
        {"am_pm_deg", rounded(status->am_pm_deg)},
        {"tones", tones(status)},
        {"isi_db", rounded(status->isi_db)},
        {"response_gain_db", response(status, status->response_gain_db)},
        {"response_delay_symbols", response(status, status->response_delay_symbols)},
    };
    return json_add_members(object, members, COUNT_OF(members));
}

json_t *status_json(const station_status *now, bool is_summary)
{
    return add_status(json_object(), now, is_summary);
}

static json_t *carrier_json(const station *of, size_t index, bool is_summary)
{
    const station_status now = station_get_carrier_status(of, index);
    const json_member members[] = {
        {"index", count(index)},
        {"frequency_offset_hz", rounded(now.receiver.frequency_offset_hz)},
        {"on_air", json_boolean(now.receiver.on_air)},
        {"ever_locked", json_boolean(now.receiver.ever_locked)},
        {"output", json_text_or_null(now.output)},
    };
    return add_status(json_add_members(json_object(), members, COUNT_OF(members)), &now, is_summary);
}

static json_t *carriers(const station *of, size_t n_carriers, bool is_summary)
{
    json_t *array = json_array();
    for (size_t index = 0; index < n_carriers; index++) {
        if (json_array_append_new(array, carrier_json(of, index, is_summary)) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

json_t *station_json(const station *of, bool is_summary)
{
    const station_status now = station_get_status(of);
    json_t *object = status_json(&now, is_summary);
    if (!of->is_band)
        return object;
    const json_member members[] = {
        {"esn0_db", json_null()}, /* These two belong to one carrier. */
        {"inverted", json_null()},
        {"carriers_refused", count(now.receiver.n_carriers_refused)},
        {"carriers", carriers(of, now.receiver.n_carriers, is_summary)},
    };
    return json_add_members(object, members, COUNT_OF(members));
}
