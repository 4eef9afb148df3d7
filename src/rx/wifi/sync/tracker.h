/* Takes each block's headers in turn, and gives them back in order, each once its frame's samples have come.
 * It reads no samples itself. */
#pragma once

#include "rx/wifi/sync/search.h"

typedef struct {
    wifi_header header;
    uint64_t first_sample;                 /* Of the input, as are the next two. */
    uint64_t first_readable, readable_end; /* So much of its run has come. */
    bool is_cut;                           /* By either end of the run. */
} tracked_frame;

typedef struct wifi_tracker wifi_tracker;

/* A frame waits for `margin_samples` of input after its end. NULL means out of memory. */
wifi_tracker *wifi_tracker_create(const wifi_channel *channel, size_t margin_samples);
void wifi_tracker_destroy(wifi_tracker *self); /* Accepts NULL. */

void wifi_tracker_begin_run(wifi_tracker *self, const sample_span *start);
void wifi_tracker_add_block(wifi_tracker *self, const sample_span *block, const wifi_header *headers,
                            size_t n_headers);

/* Call it after each block, until it returns false. */
bool wifi_tracker_next(wifi_tracker *self, tracked_frame *frame);
