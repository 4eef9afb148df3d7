/* The known-answer codewords under QCRX_REFERENCE, one file for each family. A failure ends the test. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "qcrx/decoder.h"

enum { N_KNOWN_FAMILIES = 7 };

typedef struct {
    const char *name;
    const qcrx_code *code;
    const uint8_t *message;
    const uint8_t *codeword; /* All n bits. */
} known_answer;

/* Calls `check` for each line of one family's file. */
void for_each_known_answer(size_t family, void (*check)(const known_answer *answer));
