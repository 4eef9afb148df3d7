/* A part's buffers, in one piece of the card's memory and one of pinned memory. */
#pragma once

#include "base/arena.h"
#include "rx/card/card.h"

/* Start from all zeros. Lay the buffers out, allocate, and lay them out again. */
typedef struct {
    card *gpu;
    arena on_card, pinned;
} card_arenas;

qcrx_status card_arenas_allocate(card_arenas *memory, card *gpu);
void card_arenas_free(card_arenas *memory); /* Even after a failure. */

/* A buffer with a copy on each side. */
typedef struct {
    void *on_host, *on_card;
} mirrored;

mirrored card_arenas_mirror(card_arenas *memory, size_t n_bytes);
