/* Finds PLHEADERs among the pages on the card, so that only they need come to the host, where track reads
 * them at their exact timing. One that it misses costs only time: track then fetches its page. */
#pragma once

#include "rx/dsp/card/card_filter.h"
#include "rx/dvbs2/sync/header_detector.h"

/* A header that lies across two blocks lies within this many periods of where they meet. */
enum { SPOTTER_EDGE_PERIODS = DVBS2_HEADER_SYMBOLS + 6 };

typedef struct header_spotter header_spotter;

qcrx_status header_spotter_create(header_spotter **out,
                                  const card_plan *plan); /* On failure, *out is NULL. */
void header_spotter_destroy(header_spotter *spotter);     /* Accepts NULL. */

/* Between card_filter_begin and card_filter_end. */
void header_spotter_enqueue(header_spotter *spotter, const card_group *group, filled_pages pages,
                            const header_hypothesis *carrier);
