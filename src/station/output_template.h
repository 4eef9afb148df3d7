/* An output's name with a place for each carrier's own number: {n}, its index, or {offset_khz}. Either may
 * have a whole number added, as in udp://127.0.0.1:{5000+n}. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "qcrx/status.h"

typedef struct {
    size_t index;
    double offset_hz;
    bool shares_offset; /* With an earlier carrier, so {offset_khz} is followed by _ and the index. */
} carrier_label;

/* Fails for braces that hold anything else. */
qcrx_status output_template_fill(char name[PATH_MAX], const char *pattern, const carrier_label *carrier);

/* The length of the part that is the same for all carriers. */
size_t output_template_fixed_length(const char *pattern);
