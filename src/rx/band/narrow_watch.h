/* The receiver of one carrier whose symbol rate is to be found. Nearly always a plain receiver does that. But
 * the carrier may be too narrow for it, so a band gets the same samples until one of the two has locked. The
 * other is then left aside for good. */
#pragma once

#include "rx/pipeline/context.h"
#include "rx/pipeline/receiver_kind.h"

/* On failure, *out is NULL. */
qcrx_status narrow_watch_create(receiver **out, receiver_context *context, const receiver_options *options);
