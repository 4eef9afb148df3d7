/* The channel that is received, and where in it a frame may lie.
 *
 * Every frame starts with a legacy preamble in each 20 MHz that it covers. So the receiver watches each such
 * subchannel apart, at 20 MS/s, and a frame of any width is a set of them. */
#pragma once

#include "qcrx/status.h"
#include "rx/wifi/format/ppdu.h"

enum { WIFI_MAX_SUBCHANNELS = 5, WIFI_MAX_PARTS = 9 };

typedef unsigned subchannel_set; /* Bit i is subchannel i. */

/* A place for a frame. */
typedef struct {
    wifi_width width;
    double offset_hz; /* Above the channel's centre. */
    subchannel_set subchannels;
} channel_part;

typedef struct {
    double sample_rate_hz;
    double centre_hz; /* Above that of the samples. */
    wifi_width width;
    size_t n_subchannels, n_parts;
    channel_part parts[WIFI_MAX_PARTS]; /* The subchannels come first. */
} wifi_channel;

/* A bandwidth of 0 takes the widest channel that the samples hold, and also the narrower ones with its
 * centre: the samples may be just a fast recording of one of those. Fails if the channel does not fit. */
qcrx_status wifi_channel_plan(wifi_channel *channel, double sample_rate_hz, double centre_hz,
                              unsigned bandwidth_mhz);

/* Input samples for each one of a frame of this width. */
static inline double wifi_channel_step(const wifi_channel *channel, wifi_width width)
{
    return channel->sample_rate_hz / (WIFI_BASE_RATE_HZ * wifi_n_subchannels(width));
}

static inline bool has_subchannel(subchannel_set set, size_t subchannel)
{
    return set >> subchannel & 1;
}
