/* Scratch files for tests. */
#pragma once

#include <stddef.h>

/* Both return the path, which is valid until exit. */
const char *write_scratch_file(const char *name, const void *bytes, size_t n_bytes);
const char *write_scratch_text(const char *name, const char *text);
