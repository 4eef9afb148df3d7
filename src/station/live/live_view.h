/* A read-only web server, on a thread of its own, that shows a running receiver:
 *
 *     /    /status.json    /plots.json    /metrics
 *
 * Of a band, /plots.json?carrier=N has that one's constellation.
 */
#pragma once

#include "base/sample_format.h"
#include "station/station.h"

typedef struct {
    const char *address; /* HOST:PORT, or only PORT for loopback. Port 0 is any free one. */
    const station *station;
    const char *input_name;
    sample_format format;
    double sample_rate_hz, frequency_offset_hz;
} live_view_setup;

typedef struct live_view live_view;

/* Keeps the setup's pointers. On failure, *out is NULL. */
qcrx_status live_view_start(live_view **out, const live_view_setup *setup);
void live_view_stop(live_view *view); /* Frees it. Accepts NULL. */

const char *live_view_url(const live_view *view);

/* From the input's thread. Never waits. */
void live_view_offer_samples(live_view *view, const void *raw, size_t n_samples);
