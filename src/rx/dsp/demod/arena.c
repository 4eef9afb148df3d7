#include "rx/dsp/demod/arena.h"

#include <stdlib.h>

#include "base/arith.h"

enum { ALIGNMENT_BYTES = 64 };

void *arena_take(arena *memory, size_t count, size_t item_bytes)
{
    void *array = NULL;
    if (memory->n_arrays < ARENA_MAX_ARRAYS)
        array = aligned_alloc(ALIGNMENT_BYTES, round_up(count * item_bytes, ALIGNMENT_BYTES));
    if (array)
        memory->arrays[memory->n_arrays++] = array;
    else
        memory->failed = true;
    return array;
}

float *arena_floats(arena *memory, size_t count)
{
    return arena_take(memory, count, sizeof(float));
}

split_complex arena_split(arena *memory, size_t count)
{
    float *re = arena_floats(memory, count);
    return (split_complex){re, arena_floats(memory, count)};
}

void arena_free(arena *memory)
{
    while (memory->n_arrays > 0)
        free(memory->arrays[--memory->n_arrays]);
}
