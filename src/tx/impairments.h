/* What happens to each sample by itself:
 *
 *     gain * ((signal * e^(j phase) + tones) * e^(j carrier offset) + white noise)
 *
 * where the phase is the sum of an orbit's Doppler, a Wiener process and noise that follows a mask. */
#pragma once

#include "tx/channel_options.h"
#include "tx/sample_writer.h"

typedef struct impairments impairments;

/* The options must outlive it. */
qcrx_status impairments_create(impairments **out, const channel_options *options, double samples_per_symbol,
                               sample_writer writer);
void impairments_destroy(impairments *self); /* Accepts NULL. */

/* A sample_writer's `write`. */
qcrx_status impairments_write(void *context, const float complex *samples, size_t n_samples);

/* Of all the tones together, over the carrier's. */
double tones_power(const channel_steps *steps);
