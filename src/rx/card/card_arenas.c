#include "rx/card/card_arenas.h"

#include "base/error.h"

static qcrx_status allocate(arena *counted, card *gpu, card_memory kind)
{
    void *memory = NULL;
    if (counted->n_bytes > 0)
        TRY(card_alloc(gpu, kind, &memory, counted->n_bytes));
    *counted = (arena){.memory = memory};
    return QCRX_OK;
}

qcrx_status card_arenas_allocate(card_arenas *memory, card *gpu)
{
    memory->gpu = gpu;
    TRY(allocate(&memory->on_card, gpu, CARD_MEMORY));
    return allocate(&memory->pinned, gpu, PINNED_MEMORY);
}

void card_arenas_free(card_arenas *memory)
{
    card_free(memory->gpu, CARD_MEMORY, memory->on_card.memory);
    card_free(memory->gpu, PINNED_MEMORY, memory->pinned.memory);
}

mirrored card_arenas_mirror(card_arenas *memory, size_t n_bytes)
{
    return (mirrored){arena_take(&memory->pinned, 1, n_bytes), arena_take(&memory->on_card, 1, n_bytes)};
}
