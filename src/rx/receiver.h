/* Makes the kind of receiver that its options need: that of one carrier (pipeline/carrier_receiver.h), or of
 * a band, which has one of those for each of its carriers (band/band_receiver.h). */
#pragma once

#include "rx/pipeline/context.h"
#include "rx/pipeline/receiver_calls.h"

/* On failure, *out is NULL. */
qcrx_status receiver_create(receiver **out, receiver_context *context, const receiver_options *options);

/* The same, in a context that no other receiver shares. */
qcrx_status receiver_create_alone(receiver **out, const context_options *context,
                                  const receiver_options *options);
