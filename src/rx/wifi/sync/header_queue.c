#include "rx/wifi/sync/header_queue.h"

#include <math.h>
#include <stdlib.h>

struct header_queue {
    size_t capacity, first, length;
    wifi_header headers[];
};

header_queue *header_queue_create(const wifi_channel *channel, size_t n_blocks)
{
    const size_t capacity = n_blocks * wifi_max_headers(channel);
    header_queue *self = calloc(1, sizeof *self + capacity * sizeof(wifi_header));
    if (self)
        self->capacity = capacity;
    return self;
}

void header_queue_destroy(header_queue *self)
{
    free(self);
}

static wifi_header *header_at(header_queue *self, size_t index)
{
    return &self->headers[(self->first + index) % self->capacity];
}

static wifi_header *find_twin(header_queue *self, const wifi_header *header)
{
    for (size_t i = self->length; i > 0; i--) {
        wifi_header *other = header_at(self, i - 1);
        if (other->start < header->start - WIFI_BORDER_SAMPLES)
            break;
        if (other->start <= header->start + WIFI_BORDER_SAMPLES && (other->subchannels & header->subchannels))
            return other;
    }
    return NULL;
}

/* The strongest copy of a legacy duplicate goes first, since later ones only stand in for it. */
static bool goes_before(const wifi_header *a, const wifi_header *b)
{
    const bool are_copies = a->kind == WIFI_KIND_RECEIVABLE && b->kind == WIFI_KIND_RECEIVABLE &&
                            a->ppdu.format == WIFI_LEGACY && b->ppdu.format == WIFI_LEGACY &&
                            a->ppdu.psdu_bytes == b->ppdu.psdu_bytes &&
                            fabs(a->start - b->start) <= WIFI_SHORT_GUARD;
    return are_copies ? a->power > b->power : a->start < b->start;
}

void header_queue_add(header_queue *self, const wifi_header *header)
{
    wifi_header *twin = find_twin(self, header);
    if (twin) {
        if (twin->kind == WIFI_KIND_BAD_CRC)
            *twin = *header;
        return;
    }
    size_t place = self->length++;
    for (; place > 0 && goes_before(header, header_at(self, place - 1)); place--)
        *header_at(self, place) = *header_at(self, place - 1);
    *header_at(self, place) = *header;
}

const wifi_header *header_queue_first(const header_queue *self)
{
    return self->length > 0 ? &self->headers[self->first] : NULL;
}

void header_queue_drop_first(header_queue *self)
{
    self->first = --self->length > 0 ? (self->first + 1) % self->capacity : 0;
}
