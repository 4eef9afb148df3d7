#include "cli/scan_plot.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "measure/spectrum_plot.h"
#include "station/spectrum.h"

static const double most_transformed_hz = 10e6; /* A faster input is sampled in parts. */

struct scan_plot {
    const char *path;
    const recording_info *recording;
    spectrum *levels;
    size_t sample_bytes;
    size_t n_between, n_to_skip; /* Samples between two segments, and before the next. */
    uint64_t n_samples;
};

qcrx_status scan_plot_create(scan_plot **out, const char *path, const recording_info *recording,
                             sample_format format)
{
    TRY(plot_check_path(path));
    const size_t n_bins = spectrum_bins_for_band(recording->sample_rate_hz);
    scan_plot *self = malloc(sizeof *self);
    spectrum *levels = spectrum_create(format, n_bins, 1);
    if (!self || !levels) {
        free(self);
        spectrum_destroy(levels);
        return FAIL_OUT_OF_MEMORY();
    }
    *self = (scan_plot){.path = path,
                        .recording = recording,
                        .levels = levels,
                        .sample_bytes = sample_format_bytes(format),
                        .n_between =
                            n_bins * ((size_t)ceil(recording->sample_rate_hz / most_transformed_hz) - 1)};
    *out = self;
    return QCRX_OK;
}

void scan_plot_destroy(scan_plot *self)
{
    if (self)
        spectrum_destroy(self->levels);
    free(self);
}

void scan_plot_add_samples(scan_plot *self, const void *raw, size_t n_samples)
{
    self->n_samples += n_samples;
    for (size_t done = 0; done < n_samples;) {
        const size_t n_skipped = MIN(self->n_to_skip, n_samples - done);
        self->n_to_skip -= n_skipped;
        done += n_skipped;
        done +=
            spectrum_offer(self->levels, (const uint8_t *)raw + done * self->sample_bytes, n_samples - done);
        if (spectrum_absorb(self->levels))
            self->n_to_skip = self->n_between;
    }
}

/* A mode's first two words are its modulation and its rate. */
static int brief_length(const char *mode)
{
    const char *space = strchr(mode, ' ');
    return (int)(space ? (size_t)(space + 1 - mode) + strcspn(space + 1, " ") : strlen(mode));
}

static plotted_carrier describe_carrier(const carrier_found *carrier)
{
    const qcrx_receiver_status *status = &carrier->status;
    plotted_carrier plotted = {.centre_hz = status->frequency_offset_hz,
                               .width_hz = fmax(status->symbol_rate_hz, 0),
                               .is_received = carrier->n_modes > 0};
    const char *other = status->ever_locked ? "idle" : "not ours";
    const char *mode = carrier->modes[0].name;
    const bool is_fast = plotted.width_hz >= 0.9995e6;
    snprintf(plotted.label, sizeof plotted.label, "%zu: %.3g %cBd, %.*s%s", carrier->index,
             plotted.width_hz / (is_fast ? 1e6 : 1e3), is_fast ? 'M' : 'k',
             plotted.is_received ? brief_length(mode) : (int)strlen(other),
             plotted.is_received ? mode : other, carrier->n_modes > 1 ? " ..." : "");
    return plotted;
}

qcrx_status scan_plot_write(scan_plot *self, const scan_findings *findings, const char *input_name)
{
    plotted_carrier *carriers = calloc(findings->n_carriers + 1, sizeof *carriers);
    if (!carriers)
        return FAIL_OUT_OF_MEMORY();
    for (size_t i = 0; i < findings->n_carriers; i++)
        carriers[i] = describe_carrier(&findings->carriers[i]);
    const double rate_hz = self->recording->sample_rate_hz;
    spectrum_plot figure = {.sample_rate_hz = rate_hz,
                            .centre_hz = self->recording->center_frequency_hz,
                            .levels_db = spectrum_levels_db(self->levels),
                            .n_bins = spectrum_bins(self->levels),
                            .carriers = carriers,
                            .n_carriers = findings->n_carriers};
    const char *slash = strstr(input_name, "://") ? NULL : strrchr(input_name, '/');
    snprintf(figure.title, sizeof figure.title, "%zu carrier%s in %s", figure.n_carriers,
             figure.n_carriers == 1 ? "" : "s",
             slash                          ? slash + 1
             : strcmp(input_name, "-") == 0 ? "standard input"
                                            : input_name);
    snprintf(figure.subtitle, sizeof figure.subtitle, "The mean of %.3g s at %.6g MS/s, in bins of %.3g kHz",
             (double)self->n_samples / rate_hz, rate_hz / 1e6, rate_hz / (double)figure.n_bins / 1e3);
    const qcrx_status status = spectrum_plot_write(&figure, self->path);
    free(carriers);
    return status;
}
