/* A scan's findings on stdout: a table for people, or a line of JSON for each carrier. */
#pragma once

#include "station/scan/findings.h"

/* `n_samples` is how many were scanned. */
qcrx_status print_findings(const scan_findings *findings, const recording_info *recording, uint64_t n_samples,
                           bool as_json);
