/* The CPU's sweeps for ldpc/hard_decisions.h. */
#pragma once

#include "ldpc/code/code.h"

/* If a frame is of hard decisions, writes them to `resized` at the size that suits the code, and returns the
 * factor. Otherwise it writes nothing, and returns 0. */
float ldpc_resize_hard_decisions(int8_t *resized, const int8_t *llr, const qcrx_code *code);
