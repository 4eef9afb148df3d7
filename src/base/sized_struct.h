/* The public structs start with their size, so that programs built on another release keep working. */
#pragma once

#include <stddef.h>

#include "qcrx/status.h"

/* Copies `given`, which may be of any release from the struct's first (`oldest_bytes`) on, later ones
 * included. Fields that it lacks read as 0. Fields that we lack are accepted while they are 0. */
qcrx_status read_sized_struct(void *copy, size_t our_bytes, size_t oldest_bytes, const void *given,
                              const char *type);

/* For a struct that we fill in: checks `given`'s size, and then copies as much of `ours` as it has room for.
 * Its struct_bytes stays, and fields that we lack become 0. */
qcrx_status check_struct_bytes(const void *given, size_t oldest_bytes, const char *type);
void write_sized_struct(void *given, const void *ours, size_t our_bytes);

/* The size of a struct that ends with `field`. clang-tidy mistrusts the size of a pointer, but not that of
 * its type. */
#define BYTES_THROUGH(type, field) (offsetof(type, field) + sizeof(__typeof__(((type *)0)->field)))
