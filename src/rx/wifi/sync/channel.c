#include "rx/wifi/sync/channel.h"

#include <math.h>

#include "base/error.h"

static const double UNUSED_EDGE_HZ = 1e6; /* So much of each edge holds few tones or none. */
static const double MAX_SAMPLE_RATE_HZ = 1.28e9;

static double width_hz(wifi_width width)
{
    return WIFI_BASE_RATE_HZ * wifi_n_subchannels(width);
}

static double least_rate_hz(wifi_width width, double centre_hz)
{
    return width_hz(width) + 2 * fabs(centre_hz);
}

static bool fits(const wifi_channel *channel, wifi_width width)
{
    return channel->sample_rate_hz >= least_rate_hz(width, channel->centre_hz) - 2 * UNUSED_EDGE_HZ;
}

static void add_part(wifi_channel *channel, wifi_width width, unsigned lowest)
{
    const unsigned count = wifi_n_subchannels(width);
    const double offset_hz = WIFI_BASE_RATE_HZ * (lowest + count / 2.0) - width_hz(channel->width) / 2;
    channel->parts[channel->n_parts++] = (channel_part){width, offset_hz, ((1u << count) - 1) << lowest};
}

static void list_parts(wifi_channel *channel, bool has_centred_parts)
{
    const unsigned count = wifi_n_subchannels(channel->width);
    for (unsigned lowest = 0; lowest < count; lowest++)
        add_part(channel, WIFI_20_MHZ, lowest);
    if (has_centred_parts && count > 1)
        channel->parts[channel->n_parts++] = (channel_part){WIFI_20_MHZ, 0, 1u << count};
    channel->n_subchannels = channel->n_parts;
    for (unsigned lowest = 0; lowest + 2 <= count; lowest += has_centred_parts ? 1 : 2)
        add_part(channel, WIFI_40_MHZ, lowest);
    if (channel->width == WIFI_80_MHZ)
        add_part(channel, WIFI_80_MHZ, 0);
}

qcrx_status wifi_channel_plan(wifi_channel *channel, double sample_rate_hz, double centre_hz,
                              unsigned bandwidth_mhz)
{
    if (!(sample_rate_hz > 0))
        return FAIL(QCRX_ERR_ARGUMENT, "the sample rate is unknown; give `sample-rate`");
    if (sample_rate_hz > MAX_SAMPLE_RATE_HZ)
        return FAIL(QCRX_ERR_ARGUMENT, "Wi-Fi is received at up to %g MS/s, and `sample-rate` is %g MS/s",
                    MAX_SAMPLE_RATE_HZ / 1e6, sample_rate_hz / 1e6);
    *channel = (wifi_channel){.sample_rate_hz = sample_rate_hz, .centre_hz = centre_hz};
    for (wifi_width width = WIFI_20_MHZ; width < WIFI_N_WIDTHS; width++)
        if (bandwidth_mhz > 0 ? wifi_width_mhz(width) == bandwidth_mhz : fits(channel, width))
            channel->width = width;
    if (!fits(channel, channel->width) && centre_hz == 0)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "a Wi-Fi channel of %u MHz needs %g MS/s, and `sample-rate` is %g MS/s",
                    wifi_width_mhz(channel->width), width_hz(channel->width) / 1e6, sample_rate_hz / 1e6);
    if (!fits(channel, channel->width))
        return FAIL(QCRX_ERR_ARGUMENT,
                    "a Wi-Fi channel of %u MHz at a `frequency-offset` of %g MHz needs %g MS/s, and "
                    "`sample-rate` is %g MS/s",
                    wifi_width_mhz(channel->width), centre_hz / 1e6,
                    least_rate_hz(channel->width, centre_hz) / 1e6, sample_rate_hz / 1e6);
    list_parts(channel, bandwidth_mhz == 0);
    return QCRX_OK;
}
