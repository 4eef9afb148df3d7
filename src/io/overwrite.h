/* An output never overwrites an input. These take endpoints, and see through links, redirected standard
 * streams and the several files of a SigMF recording. */
#pragma once

#include "qcrx/status.h"

qcrx_status check_spares_input(const char *output, const char *input);
qcrx_status check_outputs_differ(const char *first, const char *second);
