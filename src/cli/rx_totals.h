/* The closing lines of qcrx rx. */
#pragma once

#include "station/station.h"

/* The totals, after the channel of one carrier, or a line for each of a band's. */
void tell_totals(const logger *log, const station *of);

/* A line for each carrier of a band whose output has lost packets. */
void tell_undelivered(const logger *log, const station *of);
