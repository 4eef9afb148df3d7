/* Moves samples from a source into a station's receiver. */
#pragma once

#include <stdatomic.h>

#include "io/source/source.h"
#include "station/station.h"

/* Any of it may be left zero. */
typedef struct {
    double idle_exit_s;   /* Stop when this long has passed since the latest sample. */
    double pace_hz;       /* Take only this many samples a second. */
    uint64_t max_samples; /* Stop after this many. */
    const atomic_bool *stop;
    qcrx_status (*observe)(void *context, const void *raw, const source_chunk *chunk);
    void *context;
} intake_options;

/* Returns at the end of the input or of `max_samples`, or when it is idle, and fails when the source, the
 * receiver or the output does. When told to stop, it first takes the samples that a live source has already
 * received, unless the station is abandoned. */
qcrx_status take_in_samples(const station *to, sample_source *source, const intake_options *options);

/* The same for samples that are all in memory. */
qcrx_status take_in_buffer(const station *to, const void *raw, size_t n_samples, sample_format format);
