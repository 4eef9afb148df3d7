#include "station/live/metrics.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"

enum { NAME_BYTES = 64 };

/* Each is named after its key in the status. */
typedef struct {
    const char *key, *help;
} metric;

static const metric counters[] = {
    {"samples", "Samples received"},
    {"samples_dropped", "Samples known to have been lost on the way"},
    {"samples_invalid", "Samples that were NaN or infinite"},
    {"gaps", "Breaks in the samples"},
    {"sync_losses", "Losses of lock"},
    {"frames", "Data frames, failed ones included"},
    {"frames_failed", "Frames that could not be decoded"},
    {"frames_retried", "Frames that were decoded more than once"},
    {"frames_skipped", "Good frames of another stream or payload"},
    {"frames_reserved", "Frames stepped over, as the standard reserves their mode"},
    {"frames_unreceivable", "Frames that were seen, but are of a kind that cannot be received"},
    {"packets", "Packets given to the output"},
    {"packets_flagged", "Packets marked as damaged"},
    {"packets_dropped", "Packets that were incomplete or failed their own check"},
    {"packets_undelivered", "Packets that the output could not deliver"},
    {"payload_bytes", "Bytes given to the output"},
};

static const metric gauges[] = {
    {"locked", "1 while a carrier is being followed"},
    {"esn0_db", "Mean Es/N0 of all frames"},
    {"esn0_latest_db", "Es/N0 of the latest frame"},
    {"link_margin_db", "Es/N0 of the latest frame, less what its mode needs"},
    {"cfo_hz", "Carrier offset"},
    {"symbol_rate_hz", "Symbol rate"},
    {"iterations_mean", "Mean LDPC iterations a frame"},
    {"sample_queue_fill", "Share of the sample queue in use"},
    {"frame_queue_fill", "Share of the frame queue in use"},
    {"seconds", "Time since the first sample"},
    {"drift_hz_per_s", "How fast the carrier offset moves"},
    {"phase_noise_deg", "Phase noise, as the rms step of a random walk in one symbol"},
    {"compression_db", "Gain of the innermost ring of points over that of the outermost"},
    {"am_pm_deg", "How much further the outermost ring is turned than the innermost"},
    {"tones", "Tones found inside the carrier"},
    {"isi_db", "Power that the channel spreads to other symbols, over the symbol's own"},
};

/* Named after their keys in each of the status's tones. */
static const metric tone_gauges[] = {
    {"offset_hz", "A tone's distance from the carrier's centre; rank 1 is the strongest"},
    {"level_db", "A tone's power over the carrier's; rank 1 is the strongest"},
};

/* Only a carrier of a band has these. */
static const metric carrier_gauges[] = {
    {"frequency_offset_hz", "The carrier's centre, above that of the samples"},
    {"on_air", "1 while the spectrum shows the carrier, or it is locked"},
};

static const metric band_gauge = {"carriers", "Carriers seen so far"};
static const metric band_counter = {"carriers_refused", "Carriers not received, as too many were on the air"};

static const char *const info_labels[] = {"backend", "device", "frontend", "mode", "fault", NULL};
static const char *const carrier_info_labels[] = {"mode", "fault", "output", NULL};

/* The receiver's own series, or those of its carriers. The latter have names of their own, so that a sum over
 * one name counts nothing twice. */
typedef struct {
    FILE *out;
    const char *prefix;
    const json_t *statuses; /* An object, or an array of them. */
} family;

static size_t count_members(const family *of)
{
    return json_is_array(of->statuses) ? json_array_size(of->statuses) : 1;
}

static const json_t *member_value(const family *of, size_t member, const char *key)
{
    return json_object_get(json_is_array(of->statuses) ? json_array_get(of->statuses, member) : of->statuses,
                           key);
}

/* Opens the braces, for at least one more label. */
static void start_labels(const family *of, size_t member)
{
    fputc('{', of->out);
    if (json_is_array(of->statuses))
        fprintf(of->out, "carrier=\"%zu\",", member);
}

static void print_heading(const family *of, const char *name, const char *help, bool is_counter)
{
    fprintf(of->out, "# HELP %s%s %s.\n# TYPE %s%s %s\n", of->prefix, name, help, of->prefix, name,
            is_counter ? "counter" : "gauge");
}

static void print_value(FILE *out, const json_t *value)
{
    if (json_is_null(value))
        fputs(" NaN\n", out);
    else if (json_is_array(value))
        fprintf(out, " %zu\n", json_array_size(value));
    else
        fprintf(out, " %.16g\n", json_is_true(value) ? 1 : json_number_value(value));
}

static void print_metric(const family *of, const metric *m, bool is_counter)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%s%s", m->key, is_counter ? "_total" : "");
    print_heading(of, name, m->help, is_counter);
    for (size_t member = 0; member < count_members(of); member++) {
        fprintf(of->out, "%s%s", of->prefix, name);
        if (json_is_array(of->statuses))
            fprintf(of->out, "{carrier=\"%zu\"}", member);
        print_value(of->out, member_value(of, member, m->key));
    }
}

static void print_tone_gauge(const family *of, const metric *m)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "tone_%s", m->key);
    print_heading(of, name, m->help, false);
    for (size_t member = 0; member < count_members(of); member++) {
        const json_t *tones = member_value(of, member, "tones");
        for (size_t i = 0; i < json_array_size(tones); i++) {
            fprintf(of->out, "%s%s", of->prefix, name);
            start_labels(of, member);
            fprintf(of->out, "rank=\"%zu\"}", i + 1);
            print_value(of->out, json_object_get(json_array_get(tones, i), m->key));
        }
    }
}

static void print_unreceivable(const family *of)
{
    json_t *counts = json_object_get(of->statuses, "unreceivable"), *value;
    const char *kind;
    if (!json_is_object(counts))
        return;
    print_heading(of, "unreceivable_total", "Frames that cannot be received, by kind", true);
    json_object_foreach(counts, kind, value)
    {
        fprintf(of->out, "%sunreceivable_total{kind=\"%s\"}", of->prefix, kind);
        print_value(of->out, value);
    }
}

static void print_label_value(FILE *out, const char *text)
{
    for (; text && *text; text++) {
        if (*text == '"' || *text == '\\' || *text == '\n')
            fputc('\\', out);
        fputc(*text == '\n' ? 'n' : *text, out);
    }
}

static void print_info(const family *of, const char *const *labels)
{
    print_heading(of, "info", "What is being received, and with what", false);
    for (size_t member = 0; member < count_members(of); member++) {
        fprintf(of->out, "%sinfo", of->prefix);
        start_labels(of, member);
        for (size_t i = 0; labels[i]; i++) {
            fprintf(of->out, "%s%s=\"", i > 0 ? "," : "", labels[i]);
            print_label_value(of->out, json_string_value(member_value(of, member, labels[i])));
            fputc('"', of->out);
        }
        fputs("} 1\n", of->out);
    }
}

static void print_family(const family *of, const char *const *labels)
{
    print_info(of, labels);
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        print_metric(of, &counters[i], true);
    for (size_t i = 0; i < COUNT_OF(gauges); i++)
        print_metric(of, &gauges[i], false);
    for (size_t i = 0; i < COUNT_OF(tone_gauges); i++)
        print_tone_gauge(of, &tone_gauges[i]);
}

char *metrics_text(const json_t *status)
{
    char *text = NULL;
    size_t n_bytes = 0;
    FILE *out = status ? open_memstream(&text, &n_bytes) : NULL;
    if (!out)
        return NULL;
    const family whole = {out, "qcrx_", status};
    const family carriers = {out, "qcrx_carrier_", json_object_get(status, "carriers")};
    print_family(&whole, info_labels);
    print_unreceivable(&whole);
    if (carriers.statuses) {
        print_metric(&whole, &band_gauge, false);
        print_metric(&whole, &band_counter, true);
        print_family(&carriers, carrier_info_labels);
        for (size_t i = 0; i < COUNT_OF(carrier_gauges); i++)
            print_metric(&carriers, &carrier_gauges[i], false);
    }
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}
