#include "cli/rx_totals.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "station/channel_summary.h"

enum { PHRASE_BYTES = 128 };

static const char *format_counts(char text[PHRASE_BYTES], const qcrx_receiver_status *status)
{
    snprintf(text, PHRASE_BYTES, "%" PRIu64 " frames, %" PRIu64 " failed; %" PRIu64 " packets",
             status->n_frames, status->n_frames_failed, status->n_packets);
    return text;
}

static void tell_carrier(const logger *log, size_t index, const station_status *carrier)
{
    const qcrx_receiver_status *status = &carrier->receiver;
    char counts[PHRASE_BYTES];
    const bool has_output = carrier->output && status->n_packets > 0;
    log_line(log, "carrier %zu at %+.1f kHz: %s%s%s", index, status->frequency_offset_hz / 1e3,
             status->ever_locked ? format_counts(counts, status) : "never locked", has_output ? " to " : "",
             has_output ? carrier->output : "");
}

static void tell_channel(const logger *log, const qcrx_receiver_status *status)
{
    char *channel = channel_summary(status);
    if (channel && *channel)
        log_line(log, "channel: %s", channel);
    free(channel);
}

static void tell_unreceivable(const logger *log, const qcrx_receiver_status *status)
{
    char kinds[QCRX_MESSAGE_BYTES] = "";
    for (size_t i = 0; status->unreceivable_kinds[i]; i++) {
        const size_t n_used = strlen(kinds);
        if (status->n_unreceivable_of_kind[i] > 0)
            snprintf(kinds + n_used, sizeof kinds - n_used, "%s%s %" PRIu64, n_used > 0 ? ", " : "",
                     status->unreceivable_kinds[i], status->n_unreceivable_of_kind[i]);
    }
    if (*kinds)
        log_line(log, "frames that cannot be received: %s", kinds);
}

void tell_totals(const logger *log, const station *of)
{
    const qcrx_receiver_status totals = station_get_status(of).receiver;
    char counts[PHRASE_BYTES];
    if (!of->is_band) {
        tell_channel(log, &totals);
        tell_unreceivable(log, &totals);
        log_line(log, "%s", format_counts(counts, &totals));
        return;
    }
    for (size_t index = 0; index < totals.n_carriers; index++) {
        const station_status carrier = station_get_carrier_status(of, index);
        tell_carrier(log, index, &carrier);
    }
    log_line(log, "%" PRIu32 " carrier%s: %s", totals.n_carriers, totals.n_carriers == 1 ? "" : "s",
             format_counts(counts, &totals));
}

void tell_undelivered(const logger *log, const station *of)
{
    const size_t n_carriers = station_get_status(of).receiver.n_carriers;
    for (size_t index = 0; index < n_carriers; index++) {
        const station_status carrier = station_get_carrier_status(of, index);
        const bool is_standard_output =
            carrier.output && strcmp(carrier.output, "-") == 0; /* It may leave. */
        if (carrier.n_packets_undelivered > 0 && !is_standard_output)
            log_line(log, "carrier %zu: %" PRIu64 " of %" PRIu64 " packets never reached %s", index,
                     carrier.n_packets_undelivered, carrier.receiver.n_packets,
                     carrier.output ? carrier.output : "an output");
    }
}
