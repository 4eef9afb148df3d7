#include "cli/scan_table.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "cli/report.h"

/* A carrier that misses less of the scan than this, at each end and between, is taken to have been there
 * throughout. */
static const double least_absence = 0.05;

static const report_column all_columns[] = {
    {"index", "n", 3, 0, false},
    {"offset_khz", "offset kHz", 10, 1, false},
    {"frequency_mhz", "frequency MHz", 13, 4, false},
    {"kbaud", "kbaud", 8, 1, false},
    {"rolloff", "roll-off", 8, 2, false},
    {"esn0_db", "Es/N0 dB", 8, 1, false},
    {"link_margin_db", "margin dB", 9, 1, false},
    {"on_air", "on the air", -21, 0, false},
    {"content", "mode", 0, 0, false},
    {0},
};

static json_t *scaled(const json_t *row, const char *key, double unit)
{
    const json_t *value = json_object_get(row, key);
    /* To 100 Hz, as printed, so that no zero has a sign. */
    return json_is_real(value) ? json_real(100 * (double)llround(json_real_value(value) / 100) / unit)
                               : json_null();
}

static json_t *describe_span(const json_t *row, double scanned_s)
{
    const double start_s = json_real_value(json_object_get(row, "start_s"));
    const double stop_s = json_real_value(json_object_get(row, "stop_s"));
    if (stop_s <= start_s)
        return json_null();
    const double away_s = json_real_value(json_object_get(row, "away_s"));
    const int n_decimals = scanned_s < 10 ? 2 : scanned_s < 1000 ? 1 : 0;
    if (away_s >= least_absence * scanned_s)
        return json_sprintf("%.0f%% of %.*f to %.*f s", 100 - 100 * away_s / (stop_s - start_s), n_decimals,
                            start_s, n_decimals, stop_s);
    if (fmax(start_s, scanned_s - stop_s) < least_absence * scanned_s)
        return json_string("throughout");
    return json_sprintf("%.*f to %.*f s", n_decimals, start_s, n_decimals, stop_s);
}

static json_t *describe_content(const carrier_found *carrier)
{
    const qcrx_receiver_status *status = &carrier->status;
    if (carrier->n_modes == 0)
        return json_string(status->ever_locked ? "locked, but no data frame" : "not ours to receive");
    char *text = NULL;
    size_t n_bytes = 0;
    FILE *out = open_memstream(&text, &n_bytes);
    if (!out)
        return NULL;
    for (size_t i = 0; i < carrier->n_modes; i++)
        fprintf(out, "%s%s", i > 0 ? ", " : "", carrier->modes[i].name);
    if (status->inverted)
        fputs("; inverted", out);
    if (status->n_frames_failed > 0)
        fprintf(out, "; %" PRIu64 " of %" PRIu64 " frames failed", status->n_frames_failed, status->n_frames);
    json_t *content = fclose(out) == 0 ? json_string(text) : NULL;
    free(text);
    return content;
}

static json_t *add_cells(json_t *row, const carrier_found *carrier, double scanned_s)
{
    const json_member cells[] = {
        {"offset_khz", scaled(row, "frequency_offset_hz", 1e3)},
        {"frequency_mhz", scaled(row, "frequency_hz", 1e6)},
        {"kbaud", scaled(row, "symbol_rate_hz", 1e3)},
        {"on_air", describe_span(row, scanned_s)},
        {"content", describe_content(carrier)},
    };
    return json_add_members(row, cells, COUNT_OF(cells));
}

qcrx_status print_findings(const scan_findings *findings, const recording_info *recording, uint64_t n_samples,
                           bool as_json)
{
    report_column columns[COUNT_OF(all_columns)] = {0};
    for (size_t i = 0, n_columns = 0; all_columns[i].key; i++)
        if (recording->center_frequency_hz != 0 || strcmp(all_columns[i].key, "frequency_mhz") != 0)
            columns[n_columns++] = all_columns[i];
    report table = {.columns = columns, .as_json = as_json};
    for (size_t i = 0; i < findings->n_carriers; i++) {
        const carrier_found *carrier = &findings->carriers[i];
        json_t *row = carrier_found_json(carrier, recording);
        TRY(report_row(
            &table, as_json ? row : add_cells(row, carrier, (double)n_samples / recording->sample_rate_hz)));
    }
    return QCRX_OK;
}
