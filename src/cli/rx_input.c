#include "cli/rx_input.h"

#include "rx/api/handle.h"
#include "station/recorded_signal.h"

qcrx_status rx_input_open(rx_input *input, const invocation *call, const char *source_name,
                          receiver_settings *settings, context_settings *context)
{
    TRY(context_settings_finish(&input->context, context, call->options));
    const source_options source = {.endpoint = source_name, .format = settings->format, .log = call->log};
    TRY(source_open(&input->source, &source));
    input->stop = stop_on_signals();
    TRY(take_from_recording(settings, call->options, source_info(input->source)));
    return receiver_settings_finish(&input->options, settings, call->options);
}

qcrx_status rx_input_create_receiver(const rx_input *input, station *at)
{
    at->abandon = abandon_on_signals();
    at->is_band = takes_several(&input->options.carriers);
    return receiver_handle_create(&at->rx, &input->options, &input->context);
}
