/* The codes of a decoder that several receivers share. Each receiver opens its own, so they are matched by
 * their matrices and bit maps, and never by name: two files may differ under one name. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "qcrx/code.h"

typedef struct {
    qcrx_code **codes;
    size_t n_codes;
    size_t max_sent_bits, max_message_bytes; /* Of any one code. */
} code_set;

/* Keeps the codes open, even after their owner has closed them. */
qcrx_status code_set_open(code_set *set, const qcrx_code *const *codes, size_t n_codes);
void code_set_close(code_set *set); /* Accepts all zeros. */

/* The index of a code that decodes just as `code` does, or n_codes if there is none. */
size_t code_set_find(const code_set *set, const qcrx_code *code);
