#include "station/live/metrics.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"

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

static const char *const info_labels[] = {"backend", "device", "frontend", "mode", "fault"};

static void print_metric(FILE *out, const json_t *status, const metric *m, bool is_counter)
{
    const json_t *value = json_object_get(status, m->key);
    const char *suffix = is_counter ? "_total" : "";
    fprintf(out, "# HELP qcrx_%s%s %s.\n", m->key, suffix, m->help);
    fprintf(out, "# TYPE qcrx_%s%s %s\n", m->key, suffix, is_counter ? "counter" : "gauge");
    if (json_is_null(value))
        fprintf(out, "qcrx_%s%s NaN\n", m->key, suffix);
    else if (json_is_array(value))
        fprintf(out, "qcrx_%s%s %zu\n", m->key, suffix, json_array_size(value));
    else
        fprintf(out, "qcrx_%s%s %.16g\n", m->key, suffix, json_is_true(value) ? 1 : json_number_value(value));
}

static void print_tone_gauge(FILE *out, const json_t *tones, const metric *m)
{
    fprintf(out, "# HELP qcrx_tone_%s %s.\n# TYPE qcrx_tone_%s gauge\n", m->key, m->help, m->key);
    for (size_t i = 0; i < json_array_size(tones); i++)
        fprintf(out, "qcrx_tone_%s{rank=\"%zu\"} %.16g\n", m->key, i + 1,
                json_number_value(json_object_get(json_array_get(tones, i), m->key)));
}

static void print_label_value(FILE *out, const char *text)
{
    for (; text && *text; text++) {
        if (*text == '"' || *text == '\\' || *text == '\n')
            fputc('\\', out);
        fputc(*text == '\n' ? 'n' : *text, out);
    }
}

static void print_info(FILE *out, const json_t *status)
{
    fputs("# HELP qcrx_info What is being received, and with what.\n# TYPE qcrx_info gauge\nqcrx_info{", out);
    for (size_t i = 0; i < COUNT_OF(info_labels); i++) {
        fprintf(out, "%s%s=\"", i > 0 ? "," : "", info_labels[i]);
        print_label_value(out, json_string_value(json_object_get(status, info_labels[i])));
        fputc('"', out);
    }
    fputs("} 1\n", out);
}

char *metrics_text(const json_t *status)
{
    char *text = NULL;
    size_t n_bytes = 0;
    FILE *out = status ? open_memstream(&text, &n_bytes) : NULL;
    if (!out)
        return NULL;
    print_info(out, status);
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        print_metric(out, status, &counters[i], true);
    for (size_t i = 0; i < COUNT_OF(gauges); i++)
        print_metric(out, status, &gauges[i], false);
    for (size_t i = 0; i < COUNT_OF(tone_gauges); i++)
        print_tone_gauge(out, json_object_get(status, "tones"), &tone_gauges[i]);
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}
