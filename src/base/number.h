/* Strict numbers: the whole text must be one decimal number, such as 010 (ten), -3.5, 2.4e6, 2.4M, 250k
 * or 64Mi, whatever the locale. A failure is QCRX_ERR_ARGUMENT, and its message quotes the text: put the
 * place in front of it. */
#pragma once

#include <stdint.h>

#include "qcrx/status.h"

qcrx_status parse_real(double *out, const char *text); /* Never NaN or infinite. */
qcrx_status parse_unsigned(uint64_t *out, const char *text);

enum { NUMBER_TEXT_BYTES = 32 };

/* Writes a number as people would type it, such as 2.4M, and returns `text`. */
const char *format_number(char text[NUMBER_TEXT_BYTES], double value);
