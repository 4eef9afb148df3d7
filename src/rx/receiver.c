#include "rx/receiver.h"

#include "rx/band/band_receiver.h"
#include "rx/band/narrow_watch.h"
#include "rx/pipeline/carrier_receiver.h"

qcrx_status receiver_create(receiver **out, receiver_context *context, const receiver_options *options)
{
    if (options->waveform->is_packet_radio)
        return carrier_receiver_create(out, context, options, &(band_part){0});
    if (options->carriers.choice != CARRIERS_ONE || is_given_as_narrow(&options->signal))
        return band_receiver_create(out, context, options, NULL);
    if (options->signal.symbol_rate_hz == 0 && options->signal.sample_rate_hz > 0)
        return narrow_watch_create(out, context, options);
    return carrier_receiver_create(out, context, options, &(band_part){0});
}

qcrx_status receiver_create_alone(receiver **out, const context_options *context,
                                  const receiver_options *options)
{
    *out = NULL;
    receiver_context *own = NULL;
    TRY(receiver_context_create(&own, context));
    const qcrx_status status = receiver_create(out, own, options);
    receiver_context_release(own);
    return status;
}
