/* What rx and scan share: an input, and a receiver for it. */
#pragma once

#include "cli/command.h"
#include "io/source/source.h"
#include "rx/api/settings.h"
#include "station/station.h"

#define INPUT_HELP "Samples: a recording, - for stdin, udp://HOST:PORT or zmq+sub|pull|req://HOST:PORT"

/* Start from zeros. */
typedef struct {
    sample_source *source;
    receiver_options options;
    context_options context;
    const atomic_bool *stop;
} rx_input;

/* Opens the source, and settles the options with what it states. From here on, a signal sets `stop`. Close
 * the source even if this fails. */
qcrx_status rx_input_open(rx_input *input, const invocation *call, const char *source_name,
                          receiver_settings *settings, context_settings *context);

qcrx_status rx_input_create_receiver(const rx_input *input, station *at);
