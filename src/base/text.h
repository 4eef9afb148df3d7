/* Text files, however an editor saved them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "qcrx/status.h"

/* Reads a whole file as a string that the caller frees. A BOM is dropped, UTF-16 becomes UTF-8, every
 * line ends in a plain \n, and a no-break space becomes a space. A binary file, a folder or more than
 * `max_bytes` is an error that names the path. */
qcrx_status text_read_file(char **out, const char *path, size_t max_bytes);

/* The same for bytes already in memory; `name` is for messages. */
qcrx_status text_decode(char **out, const void *bytes, size_t n_bytes, const char *name);

/* A whole file as it is, which may be binary. The caller frees the bytes in any case. */
qcrx_status file_read_bytes(char **bytes, size_t *n_bytes, const char *path, size_t max_bytes);

/* Ends the line at *cursor in place, returns it and moves on. NULL after the last. */
char *text_next_line(char **cursor);

/* As text_decode, but with no copy where none is needed: *bytes, from malloc, then becomes NULL. */
qcrx_status text_decode_in_place(char **out, char **bytes, size_t n_bytes, const char *name);

char *text_trim(char *text);                               /* Cuts white space off both ends, in place. */
bool text_ends_with(const char *text, const char *ending); /* In any letter case. */

/* Whether the `length` bytes from `start` are `word`, in any letter case. */
bool text_is_word(const char *start, size_t length, const char *word);

char *text_put_utf8(char *out, uint32_t code); /* Writes 1 to 4 bytes, and returns their end. */
