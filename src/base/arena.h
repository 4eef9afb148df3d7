/* Lays many arrays out in one piece of memory. A first pass with no memory finds how much they need. */
#pragma once

#include <stdbool.h>

#include "base/arith.h"

enum { ARENA_ALIGNMENT = 128 }; /* For any SIMD, and a card's cache line. */

typedef struct {
    uint8_t *memory; /* NULL for the first pass, whose arrays are all NULL. */
    size_t n_bytes;  /* Taken so far. */
} arena;

/* Not initialised. */
HOST_DEVICE void *arena_take(arena *from, size_t count, size_t item_bytes)
{
    const size_t first = from->n_bytes;
    from->n_bytes += round_up(count * item_bytes, ARENA_ALIGNMENT);
    return from->memory ? from->memory + first : NULL;
}

HOST_DEVICE float *arena_floats(arena *from, size_t count)
{
    return (float *)arena_take(from, count, sizeof(float));
}

/* After the first pass: gets its memory from the heap, for free() to release. False if there is none. */
bool arena_allocate(arena *counted);
