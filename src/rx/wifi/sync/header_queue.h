/* Headers, in the order of their starts, each waiting until the last sample of its frame has come. */
#pragma once

#include "rx/wifi/sync/search.h"

typedef struct header_queue header_queue;

/* For headers whose starts span so many blocks. NULL means out of memory. */
header_queue *header_queue_create(const wifi_channel *channel, size_t n_blocks);
void header_queue_destroy(header_queue *self); /* Accepts NULL. */

/* A frame that was found twice is kept once. */
void header_queue_add(header_queue *self, const wifi_header *header);

const wifi_header *header_queue_first(const header_queue *self); /* NULL if it is empty. */
void header_queue_drop_first(header_queue *self);
