#include "station/channel_summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Less than these costs next to nothing, or may be the estimate's own noise. */
static const double least_isi_db = -20, least_compression_db = 0.5, least_am_pm_deg = 3;
static const double least_phase_noise_deg = 0.3, least_drift_hz_per_s = 20;

static FILE *next_item(FILE *out)
{
    if (ftell(out) > 0)
        fputs(", ", out);
    return out;
}

static void print_tones(FILE *out, const qcrx_receiver_status *status)
{
    if (status->n_tones == 1)
        fputs("a tone", out);
    else
        fprintf(out, "%" PRIu32 " tones with the strongest", status->n_tones);
    fprintf(out, " of %.0f dB at %+.1f kHz", status->tone_level_db[0], status->tone_offset_hz[0] / 1e3);
}

char *channel_summary(const qcrx_receiver_status *status)
{
    char *text = NULL;
    size_t n_bytes = 0;
    FILE *out = open_memstream(&text, &n_bytes);
    if (!out)
        return NULL;
    if (status->isi_db >= least_isi_db)
        fprintf(next_item(out), "ISI %.0f dB", status->isi_db);
    if (status->n_tones > 0)
        print_tones(next_item(out), status);
    if (fabs(status->compression_db) >= least_compression_db || fabs(status->am_pm_deg) >= least_am_pm_deg)
        fprintf(next_item(out), "compression %.1f dB and %.0f degrees", status->compression_db,
                status->am_pm_deg);
    if (status->phase_noise_deg >= least_phase_noise_deg)
        fprintf(next_item(out), "phase noise %.1f degrees a symbol", status->phase_noise_deg);
    if (fabs(status->drift_hz_per_s) >= least_drift_hz_per_s)
        fprintf(next_item(out), "drift %+.0f Hz/s", status->drift_hz_per_s);
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}
