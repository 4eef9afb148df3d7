#include "rx/wifi/options.h"

#include <math.h>

#include "base/error.h"
#include "base/number.h"
#include "base/spelling.h"
#include "base/utc.h"
#include "rx/wifi/transmit/transmitter.h"

#define OPTION(member) FIELD(wifi_options, member)

/* Channels are known by their MHz, and every other option is in Hz, so both are taken. */
static qcrx_status parse_bandwidth(void *field, const char *text)
{
    unsigned *bandwidth_mhz = field;
    *bandwidth_mhz = 0;
    double value;
    if (names_equal(text, "auto"))
        return QCRX_OK;
    if (parse_real(&value, text) == QCRX_OK)
        for (unsigned mhz = 20; mhz <= 80; mhz *= 2)
            *bandwidth_mhz = value == mhz || value == mhz * 1e6 ? mhz : *bandwidth_mhz;
    return *bandwidth_mhz > 0 ? QCRX_OK : FAIL(QCRX_ERR_ARGUMENT, "give 20, 40 or 80 MHz, or auto");
}

static qcrx_status parse_start_time(void *field, const char *text)
{
    wifi_start_time *start = field;
    *start = (wifi_start_time){.follows_clock = names_equal(text, "now")};
    double seconds;
    if (start->follows_clock || parse_utc(&start->ns, text))
        return QCRX_OK;
    if (parse_real(&seconds, text) != QCRX_OK || seconds < 0 || seconds > UINT32_MAX)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "give now, seconds since 1970, or a time such as 2024-03-01T12:00:00Z");
    start->ns = 1000 * (uint64_t)llround(1e6 * seconds); /* A double holds no more of today's time. */
    return QCRX_OK;
}

static const option_spec option_table[] = {
    {"bandwidth", OPTION_CUSTOM, OPTION(bandwidth_mhz), .unit = "auto|20|40|80", .parse = parse_bandwidth,
     .fallback = "auto",
     .help = "The channel's width in MHz; auto receives the widest that the samples hold"},
    {"center-frequency", OPTION_REAL, OPTION(capture.center_frequency_hz), .unit = "HZ", .min = 1e6,
     .max = 65e9, .help = "What the radio was tuned to, for the pcap's channel; else the recording's own"},
    {"start-time", OPTION_CUSTOM, OPTION(capture.start_time), .unit = "now|SECONDS|UTC",
     .parse = parse_start_time,
     .help = "Of the first sample, for the pcap's times; else the recording's own, now for a network, or 0"},
    {0},
};

static qcrx_status finish_options(void *own, const waveform_options *signal, const option_set *given)
{
    (void)own;
    const double *pulse_options[] = {&signal->symbol_rate_hz, &signal->rolloff};
    for (size_t i = 0; i < 2; i++)
        if (option_given(given, pulse_options[i]))
            return FAIL(QCRX_ERR_ARGUMENT, "%s is for single carriers; Wi-Fi's OFDM has only a `bandwidth`",
                        option_origin(given, pulse_options[i]));
    if (signal->frontend == FRONTEND_GPU)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "%s is only for `waveform = dvbs2`; Wi-Fi uses the card for LDPC alone",
                    option_origin(given, &signal->frontend));
    if (signal->demapper == DEMAPPER_LIQUID)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "%s is only for `waveform = framed`: OFDM needs a weight for each tone",
                    option_origin(given, &signal->demapper));
    return QCRX_OK;
}

static const option_group option_groups[] = {
    {.title = "Wi-Fi: 802.11a/g, n, ac and ax", .options = option_table}, {0}};

const waveform_kind wifi_waveform_kind = {
    .options = {"wifi", option_groups, sizeof(wifi_options)},
    .stages = &wifi_waveform,
    .finish_options = finish_options,
    .transmitter = &wifi_transmitter,
};

const wifi_options *wifi_options_of(const waveform_options *signal)
{
    static const wifi_options zeros;
    return signal->own ? signal->own : &zeros;
}
