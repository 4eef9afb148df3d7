/* Times of day as ISO 8601 writes them, such as 2024-03-01T12:00:00.25Z, and as nanoseconds since 1970. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NS_PER_S UINT64_C(1000000000)

enum { UTC_TEXT_BYTES = 48 };

/* The zone is Z or an offset such as +02:00, and UTC if there is none. False for anything else, and for a
 * time before 1970 or after 2105, which a pcap file cannot hold. */
bool parse_utc(uint64_t *time_ns, const char *text);

const char *format_utc(char text[UTC_TEXT_BYTES], uint64_t time_ns); /* Returns `text`. */

uint64_t utc_now_ns(void);
