/* The modes that the transmitter sends in turn, from a list such as "legacy-54,ht20-0..7:bcc,vht80-9:short".
 */
#pragma once

#include "qcrx/status.h"
#include "rx/wifi/format/sig.h"

enum { WIFI_MAX_SCHEDULE = 512 };

typedef struct {
    wifi_ppdu ppdu;    /* Its mode alone. */
    unsigned part;     /* Which part of the channel it takes, counted in its own width from the lowest. */
    wifi_kind feigned; /* What its header is to claim, for testing a receiver; or WIFI_KIND_RECEIVABLE. */
} wifi_mode;

typedef struct {
    wifi_mode modes[WIFI_MAX_SCHEDULE];
    size_t n_modes;
    wifi_width channel;
} wifi_schedule;

/* The channel is as wide as the widest mode if channel_mhz is 0. With no `text` there is one mode, which
 * fills the channel. */
qcrx_status wifi_schedule_parse(wifi_schedule *schedule, const char *text, unsigned channel_mhz);

typedef struct {
    uint64_t first, last;
} wifi_range;

/* N, or FIRST..LAST. It may be an option's `parse`, for a wifi_range. */
qcrx_status wifi_range_parse(void *range, const char *text);
