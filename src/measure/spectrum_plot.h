/* A band's spectrum as an SVG file, with each carrier shaded and labelled. */
#pragma once

#include "measure/plot.h"

typedef struct {
    double centre_hz, width_hz;
    bool is_received; /* Others are grey. */
    char label[PLOT_TEXT_BYTES];
} plotted_carrier;

typedef struct {
    char title[PLOT_TEXT_BYTES], subtitle[PLOT_TEXT_BYTES];
    double sample_rate_hz;
    double centre_hz;       /* On the air. If it is 0, the axis shows offsets. */
    const float *levels_db; /* From the lowest frequency up. May be NULL. */
    size_t n_bins;
    const plotted_carrier *carriers; /* In that order too, by their offsets. */
    size_t n_carriers;
} spectrum_plot;

qcrx_status spectrum_plot_write(const spectrum_plot *figure, const char *path);
