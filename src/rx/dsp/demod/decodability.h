/* Tells, for the price of about one iteration, when decoding a codeword would only use up the iterations. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/host_device.h"
#include "qcrx/code.h"

/* True if the LLRs of the code's sent bits hold less information than its message, and its parity checks
 * confirm that. Never true on the LLRs' size alone, which rests on an estimate of the noise. */
TWIN bool is_undecodable(const qcrx_code *code, const int8_t *llr);
