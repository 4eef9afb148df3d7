/* A scan's plot: the mean spectrum of its samples, with the carriers that it found. */
#pragma once

#include "station/scan/findings.h"

typedef struct scan_plot scan_plot;

/* Fails now if the file could not be written. It keeps the pointers. */
qcrx_status scan_plot_create(scan_plot **out, const char *path, const recording_info *recording,
                             sample_format format);
void scan_plot_destroy(scan_plot *self); /* Accepts NULL. */

void scan_plot_add_samples(scan_plot *self, const void *raw, size_t n_samples);
qcrx_status scan_plot_write(scan_plot *self, const scan_findings *findings, const char *input_name);
