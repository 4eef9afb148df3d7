/* Recognises two kinds of burst that have no L-STF, so that they can be counted. Samples are at 20 MS/s. */
#pragma once

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>

/* Probes so far apart hit even 802.11b's short preamble. */
enum { DSSS_PROBE_SPACING = 768, DSSS_PROBE_SAMPLES = 660 };

/* Whether the samples are wide, and repeat each microsecond but for their sign, like 802.11b's preamble. */
bool looks_like_dsss(const float complex *samples);

/* Whether the samples start in the middle of an OFDM frame, by the correlation of its guard intervals. */
bool starts_inside_ofdm(const float complex *samples, size_t n_samples);
