#include "base/arena.h"

#include <stdlib.h>

bool arena_allocate(arena *counted)
{
    *counted = (arena){.memory = aligned_alloc(ARENA_ALIGNMENT, counted->n_bytes)};
    return counted->memory;
}
