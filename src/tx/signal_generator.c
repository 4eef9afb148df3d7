#include "tx/signal_generator.h"

#include <stdlib.h>

#include "base/error.h"

struct signal_generator {
    signal_generator_options options;
    sample_writer writer;
    void *sender;
    channel *channel;
    float complex *frame;
    sample_buffer period; /* The symbols of a seamless loop. */
};

static qcrx_status prepare(signal_generator *self)
{
    signal_generator_options *o = &self->options;
    if (o->seamless && (o->channel.phase_noise_deg != 0 || o->pause_symbols))
        return FAIL(QCRX_ERR_ARGUMENT, "a seamless loop can have neither phase noise nor gaps");
    if (o->seamless)
        TRY(channel_check_loop(&o->channel));
    if (o->seamless && !o->payload.n_frames && !o->payload.input.read)
        return FAIL(QCRX_ERR_ARGUMENT, "a seamless loop needs a number of frames");
    if (o->channel.symbol_rate_hz > 0)
        o->payload.start_s = o->channel.delay_symbols / o->channel.symbol_rate_hz;
    o->payload.sco_ppm = o->channel.sco_ppm;
    transmitter_layout layout;
    TRY(o->transmitter->create(&self->sender, &o->signal, &o->payload, &layout));
    o->channel.offset_quadrature = layout.offset_quadrature;
    o->pause_symbols += layout.pause_symbols;
    TRY(channel_create(&self->channel, &o->channel, self->writer));
    self->frame = malloc(layout.max_frame_symbols * sizeof *self->frame);
    return self->frame ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

qcrx_status signal_generator_create(signal_generator **out, const signal_generator_options *options,
                                    sample_writer writer)
{
    *out = NULL;
    signal_generator *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_OUT_OF_MEMORY();
    self->options = *options;
    self->writer = writer;
    const qcrx_status status = prepare(self);
    if (status == QCRX_OK)
        *out = self;
    else
        signal_generator_destroy(self);
    return status;
}

void signal_generator_destroy(signal_generator *self)
{
    if (!self)
        return;
    self->options.transmitter->destroy(self->sender);
    channel_destroy(self->channel);
    free(self->frame);
    free(self->period.samples);
    free(self);
}

static qcrx_status send_symbols(signal_generator *self, const float complex *symbols, size_t n_symbols)
{
    if (self->options.seamless)
        return sample_buffer_writer(&self->period).write(&self->period, symbols, n_symbols);
    return channel_send(self->channel, symbols, n_symbols);
}

qcrx_status signal_generator_frame(signal_generator *self, bool *ended)
{
    size_t n_symbols;
    TRY(self->options.transmitter->next_frame(self->sender, self->frame, &n_symbols));
    *ended = n_symbols == 0;
    if (*ended)
        return QCRX_OK;
    TRY(send_symbols(self, self->frame, n_symbols));
    return send_symbols(self, NULL, self->options.pause_symbols);
}

qcrx_status signal_generator_finish(signal_generator *self)
{
    if (self->options.seamless)
        return channel_loop(&self->options.channel, self->period.samples, self->period.n_samples,
                            self->writer);
    return channel_finish(self->channel);
}
