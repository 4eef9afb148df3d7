/* A station's status for programs, as JSON. */
#pragma once

#include <jansson.h>

#include "station/station.h"

/* In a summary `locked` means ever, and otherwise now. NULL means out of memory. */
json_t *status_json(const station_status *now, bool is_summary);

/* The same for a station as it is now. A band has `carriers` too, a list with the status of each. */
json_t *station_json(const station *of, bool is_summary);
