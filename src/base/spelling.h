/* Comparing names as people type them, and finding the one that they meant. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Letter case does not matter, and - equals _. */
bool names_equal(const char *a, const char *b);

enum { SPELLING_HINT_BYTES = 96 };

/* Start from {.typed = word}, and offer every known name. */
typedef struct {
    const char *typed;
    const char *best; /* NULL while nothing offered is close. */
    size_t distance;
    char hint[SPELLING_HINT_BYTES]; /* "; did you mean 'BEST'?" or empty, to end a message with. */
} nearest_name;

void nearest_name_offer(nearest_name *nearest, const char *name);
