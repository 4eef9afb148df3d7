#include "station/scan/findings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "io/formats/json_line.h"
#include "rx/api/handle.h"
#include "rx/band/survey/survey.h"

static qcrx_status add_carriers(scan_findings *findings, size_t n_carriers)
{
    if (n_carriers <= findings->n_carriers)
        return QCRX_OK;
    carrier_found *grown = reallocarray(findings->carriers, n_carriers, sizeof *grown);
    if (!grown)
        return FAIL_OUT_OF_MEMORY();
    findings->carriers = grown;
    for (; findings->n_carriers < n_carriers; findings->n_carriers++)
        grown[findings->n_carriers] = (carrier_found){
            .index = findings->n_carriers, .needed_esn0_db = NAN, .latest_frame_sample = UINT64_MAX};
    return QCRX_OK;
}

/* The status has the mode of the latest frame that a pull has reached. */
static void note_mode(const scan_findings *findings, carrier_found *carrier, uint64_t n_good_frames)
{
    carrier->status = station_get_carrier_status(findings->from, carrier->index).receiver;
    const qcrx_receiver_status *status = &carrier->status;
    size_t place = 0;
    while (place < carrier->n_modes && strcmp(carrier->modes[place].name, status->mode) != 0)
        place++;
    /* A failed frame may have a misread header, and so counts only if there is no other. */
    if (!status->mode[0] || place == MAX_MODES_FOUND || (n_good_frames == 0 && carrier->n_modes > 0))
        return;
    carrier->n_modes += place == carrier->n_modes;
    carrier->needed_esn0_db = fmax(carrier->needed_esn0_db, status->esn0_latest_db - status->link_margin_db);

    mode_found mode = {.n_frames = carrier->modes[place].n_frames + n_good_frames};
    memcpy(mode.name, status->mode, sizeof mode.name);
    for (; place > 0 && carrier->modes[place - 1].n_frames < mode.n_frames; place--)
        carrier->modes[place] = carrier->modes[place - 1];
    carrier->modes[place] = mode;
}

qcrx_status scan_findings_note_packet(void *context, const qcrx_packet *packet)
{
    scan_findings *findings = context;
    TRY(add_carriers(findings, packet->carrier + 1UL));
    carrier_found *carrier = &findings->carriers[packet->carrier];
    if (packet->is_file_header || packet->sample == carrier->latest_frame_sample)
        return QCRX_OK;
    carrier->latest_frame_sample = packet->sample;
    note_mode(findings, carrier, 1);
    return QCRX_OK;
}

static int compare_frequencies(const void *a, const void *b)
{
    const carrier_found *first = a, *second = b;
    const double difference_hz = first->status.frequency_offset_hz - second->status.frequency_offset_hz;
    return difference_hz != 0 ? (difference_hz > 0) - (difference_hz < 0)
                              : (int)first->index - (int)second->index;
}

static bool is_empty_passband(const qcrx_receiver_status *status, double sample_rate_hz)
{
    return !status->ever_locked && may_be_passband(status->frequency_offset_hz / sample_rate_hz,
                                                   status->symbol_rate_hz / sample_rate_hz);
}

qcrx_status scan_findings_finish(scan_findings *findings, double sample_rate_hz)
{
    TRY(add_carriers(findings, station_get_status(findings->from).receiver.n_carriers));
    size_t n_kept = 0;
    for (size_t index = 0; index < findings->n_carriers; index++) {
        carrier_found *carrier = &findings->carriers[index];
        note_mode(findings, carrier, 0);
        receiver_status details;
        if (receiver_handle_get_carrier(findings->from->rx, index, &details))
            carrier->n_samples_away = details.n_samples_away;
        const bool is_there =
            carrier->status.ever_locked || carrier->status.last_sample > 0; /* If it was listed. */
        if (is_there && !is_empty_passband(&carrier->status, sample_rate_hz))
            memmove(&findings->carriers[n_kept++], carrier, sizeof *carrier);
    }
    findings->n_carriers = n_kept;
    if (findings->carriers)
        qsort(findings->carriers, findings->n_carriers, sizeof *findings->carriers, compare_frequencies);
    return QCRX_OK;
}

void scan_findings_free(scan_findings *findings)
{
    free(findings->carriers);
}

static json_t *mode_names(const carrier_found *carrier)
{
    json_t *names = json_array();
    for (size_t i = 0; i < carrier->n_modes; i++)
        json_array_append_new(names, json_string(carrier->modes[i].name));
    return names;
}

json_t *carrier_found_json(const carrier_found *carrier, const recording_info *recording)
{
    const qcrx_receiver_status *status = &carrier->status;
    const double centre_hz = recording->center_frequency_hz != 0 ? recording->center_frequency_hz : NAN;
    const double sample_s = status->last_sample > 0 ? 1 / recording->sample_rate_hz : NAN;
    const json_member members[] = {
        {"index", json_integer((json_int_t)carrier->index)},
        {"frequency_offset_hz", json_real_or_null(status->frequency_offset_hz)},
        {"frequency_hz", json_real_or_null(centre_hz + status->frequency_offset_hz)},
        {"symbol_rate_hz", json_real_or_null(status->symbol_rate_hz)},
        {"rolloff", json_real_or_null(status->rolloff)},
        {"esn0_db", json_real_or_null(status->esn0_db)},
        {"mode", json_text_or_null(carrier->n_modes > 0 ? carrier->modes[0].name : NULL)},
        {"modes", mode_names(carrier)},
        {"link_margin_db", json_real_or_null(status->esn0_db - carrier->needed_esn0_db)},
        {"locked", json_boolean(status->ever_locked)},
        {"inverted", status->ever_locked ? json_boolean(status->inverted) : json_null()},
        {"frames", json_integer((json_int_t)status->n_frames)},
        {"frames_failed", json_integer((json_int_t)status->n_frames_failed)},
        {"start_s", json_real_or_null((double)status->first_sample * sample_s)},
        {"stop_s", json_real_or_null((double)status->last_sample * sample_s)},
        {"away_s", json_real_or_null((double)carrier->n_samples_away * sample_s)},
        {"fault", json_text_or_null(status->fault)},
        {"reason", json_text_or_null(status->fault ? status->reason : NULL)},
    };
    return json_add_members(json_object(), members, COUNT_OF(members));
}
