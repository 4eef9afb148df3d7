#include "tx/channel.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "rx/transmitter.h"
#include "tx/distortion.h"
#include "tx/impairments.h"
#include "tx/resampler.h"

/* The filter that takes distorted samples to the receiver's clock. Its transition is 0.28 symbol rates wide.
 */
enum {
    LOW_PASS_HALF_SYMBOLS = 10,
    LOW_PASS_HALF_SPAN = LOW_PASS_HALF_SYMBOLS * DISTORTION_SAMPLES_PER_SYMBOL
};
static const double low_pass_guard = 0.15; /* Puts the transition outside the band that is kept. */

_Static_assert((int)TRANSMITTER_OVERSAMPLING == DISTORTION_SAMPLES_PER_SYMBOL,
               "OFDM enters the distortion as it is");

struct channel {
    channel_options options;
    size_t n_lead_in;       /* Inputs still to go before the caller's first. */
    size_t n_tail;          /* Inputs of silence that bring out the last pulse. */
    sample_writer entry;    /* The first of the stages below. */
    resampler *shaper;      /* NULL for oversampled input. */
    distortion *distortion; /* NULL if no step distorts. */
    resampler *sampler; /* NULL if the shaper comes just before it, and keeps the receiver's clock itself. */
    impairments *impairments;
};

static bool is_bare(const channel_options *options)
{
    return options->samples_per_symbol == 1 && !options->is_oversampled;
}

static size_t inputs_per_symbol(const channel_options *options)
{
    return options->is_oversampled ? TRANSMITTER_OVERSAMPLING : 1;
}

static double bare_pulse(double time, double rolloff)
{
    (void)rolloff;
    return fabs(time) < 0.5;
}

/* Of unit energy. */
static double root_raised_cosine(double time, double rolloff)
{
    const double t = fabs(time) + 1e-7; /* Steps aside from the formula's two poles. */
    const double a = rolloff;
    return (sin(M_PI * t * (1 - a)) + 4 * a * t * cos(M_PI * t * (1 + a))) /
           (M_PI * t * (1 - 16 * a * a * t * t));
}

/* A sinc under a Blackman window. The cut-off is in cycles a sample. */
static double low_pass(double time, double cut_off)
{
    const double angle = M_PI * time / LOW_PASS_HALF_SPAN;
    const double sinc = time == 0 ? 2 * cut_off : sin(2 * M_PI * cut_off * time) / (M_PI * time);
    return sinc * (0.42 + 0.5 * cos(angle) + 0.08 * cos(2 * angle));
}

static bool step_is_in_hertz(const channel_step *step)
{
    return step->kind == STEP_PHASE_MASK || step->kind == STEP_ORBIT || step->turn_hz != 0;
}

static qcrx_status check_steps(const channel_options *o)
{
    if (is_bare(o) && (steps_distort(&o->steps) || channel_steps_find(&o->steps, STEP_ORBIT)))
        return FAIL(QCRX_ERR_ARGUMENT, "one sample a symbol leaves no room for echo, tilt, gd, twta or leo");
    if (o->steps.symbol_rate_hz != 0 && o->steps.symbol_rate_hz != o->symbol_rate_hz)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`channel` names %.10g baud, but `symbol-rate` is %.10g; leave one out",
                    o->steps.symbol_rate_hz, o->symbol_rate_hz);
    for (const channel_step *step = o->steps.step; step < o->steps.step + o->steps.n_steps; step++) {
        if (step_is_in_hertz(step) && !(o->symbol_rate_hz > 0))
            return FAIL(QCRX_ERR_ARGUMENT, "pn, leo and a turning echo need the symbol rate");
        if (step->kind == STEP_TONE && fabs(o->cfo + step->place) > o->samples_per_symbol / 2)
            return FAIL(QCRX_ERR_ARGUMENT,
                        "the step 'cw:%g:%g' puts a tone %g symbol rates out, but the samples reach %g",
                        step->db, step->place, o->cfo + step->place, o->samples_per_symbol / 2);
    }
    return QCRX_OK;
}

static qcrx_status check_options(const channel_options *o)
{
    if (!(o->delay_symbols >= 0))
        return FAIL(QCRX_ERR_ARGUMENT, "the delay is %g symbols; it cannot be negative", o->delay_symbols);
    if (is_bare(o) && (o->sco_ppm != 0 || o->offset_quadrature || fmod(o->delay_symbols, 1) != 0))
        return FAIL(QCRX_ERR_ARGUMENT, "one sample a symbol leaves no room for a clock offset or for OQPSK");
    TRY(check_steps(o));
    if (is_bare(o) || o->is_oversampled)
        return QCRX_OK;
    if (!(o->rolloff > 0 && o->rolloff <= 1))
        return FAIL(QCRX_ERR_ARGUMENT, "the roll-off is %g; it must be above 0 and at most 1", o->rolloff);
    if (!(o->samples_per_symbol >= 1 + o->rolloff - 1e-9))
        return FAIL(QCRX_ERR_ARGUMENT, "%g samples a symbol cannot hold a roll-off of %g, which needs %g",
                    o->samples_per_symbol, o->rolloff, 1 + o->rolloff);
    return QCRX_OK;
}

static qcrx_status put_shaper_first(channel *ch, const resampler_options *pulses)
{
    TRY(resampler_create(&ch->shaper, pulses, ch->entry));
    ch->entry = (sample_writer){resampler_write, ch->shaper};
    return QCRX_OK;
}

/* Oversamples between the pulses and the receiver's clock, both of which `direct` describes. */
static qcrx_status join_oversampled(channel *ch, const resampler_options *direct)
{
    const double oversampling = DISTORTION_SAMPLES_PER_SYMBOL;
    const resampler_options pulses = {.kernel = direct->kernel,
                                      .shape = direct->shape,
                                      .half_span = direct->half_span,
                                      .offset_quadrature = direct->offset_quadrature,
                                      .first_time = (double)direct->half_span,
                                      .outputs_per_input = oversampling};
    const double cut_off = fmin(ch->options.samples_per_symbol / 2, 1) + low_pass_guard; /* Symbol rates. */
    const resampler_options clock = {.kernel = low_pass,
                                     .shape = cut_off / oversampling,
                                     .half_span = LOW_PASS_HALF_SPAN,
                                     .first_time = oversampling * (direct->first_time - pulses.first_time),
                                     .outputs_per_input = direct->outputs_per_input / oversampling,
                                     .n_outputs = direct->n_outputs,
                                     .orbit = direct->orbit,
                                     .input_rate_hz = oversampling * direct->input_rate_hz};
    TRY(resampler_create(&ch->sampler, &clock, ch->entry));
    ch->entry = (sample_writer){resampler_write, ch->sampler};
    if (steps_distort(&ch->options.steps)) {
        TRY(distortion_create(&ch->distortion, &ch->options.steps, ch->options.symbol_rate_hz,
                              clock.first_time, ch->entry));
        ch->entry = (sample_writer){distortion_write, ch->distortion};
    }
    return ch->options.is_oversampled ? QCRX_OK : put_shaper_first(ch, &pulses);
}

/* In symbols. */
static size_t pulse_half_span(const channel_options *o)
{
    if (o->is_oversampled)
        return 0;
    return is_bare(o) ? 1 : round_up((size_t)fmin(4 / o->rolloff, RESAMPLER_MAX_HALF_SPAN), 8);
}

static qcrx_status join_stages(channel *ch, double samples_per_symbol, uint64_t n_samples,
                               sample_writer writer)
{
    const channel_options *o = &ch->options;
    TRY(channel_steps_settle(&ch->options.steps, o->symbol_rate_hz));
    TRY(check_options(o));
    const bool oversamples = o->is_oversampled || steps_distort(&o->steps);
    const size_t half_span = pulse_half_span(o);
    const size_t margin =
        oversamples ? LOW_PASS_HALF_SYMBOLS + (size_t)ceil(distortion_spread_symbols(&o->steps)) : 0;
    const size_t lead_in_symbols = half_span + margin + (size_t)ceil(o->delay_symbols);
    ch->n_lead_in = inputs_per_symbol(o) * lead_in_symbols;
    /* The last input must ring out, and the filters must then see past that. */
    const size_t ringing_symbols = o->is_oversampled ? margin : is_bare(o) ? 0 : half_span;
    ch->n_tail = inputs_per_symbol(o) * (ringing_symbols + half_span + margin);
    const resampler_options direct = {.kernel = is_bare(o) ? bare_pulse : root_raised_cosine,
                                      .shape = o->rolloff,
                                      .half_span = half_span,
                                      .offset_quadrature = o->offset_quadrature,
                                      .first_time = (double)lead_in_symbols - o->delay_symbols,
                                      .outputs_per_input = samples_per_symbol,
                                      .n_outputs = n_samples,
                                      .orbit = channel_steps_find(&o->steps, STEP_ORBIT),
                                      .input_rate_hz = o->symbol_rate_hz};
    TRY(impairments_create(&ch->impairments, o, samples_per_symbol, writer));
    ch->entry = (sample_writer){impairments_write, ch->impairments};
    return oversamples ? join_oversampled(ch, &direct) : put_shaper_first(ch, &direct);
}

/* It stops after `n_samples`, unless that is 0. */
static qcrx_status create_with_clock(channel **out, const channel_options *options, double samples_per_symbol,
                                     uint64_t n_samples, sample_writer writer)
{
    *out = NULL;
    channel *ch = calloc(1, sizeof *ch);
    if (!ch)
        return FAIL_OUT_OF_MEMORY();
    ch->options = *options;
    if (options->symbol_rate_hz == 0)
        ch->options.symbol_rate_hz = options->steps.symbol_rate_hz;
    const qcrx_status status = join_stages(ch, samples_per_symbol, n_samples, writer);
    if (status == QCRX_OK)
        *out = ch;
    else
        channel_destroy(ch);
    return status;
}

static double true_samples_per_symbol(const channel_options *options)
{
    return options->samples_per_symbol * (1 + 1e-6 * options->sco_ppm);
}

qcrx_status channel_create(channel **out, const channel_options *options, sample_writer writer)
{
    return create_with_clock(out, options, true_samples_per_symbol(options), 0, writer);
}

void channel_destroy(channel *ch)
{
    if (!ch)
        return;
    resampler_destroy(ch->shaper);
    distortion_destroy(ch->distortion);
    resampler_destroy(ch->sampler);
    impairments_destroy(ch->impairments);
    free(ch);
}

qcrx_status channel_send(channel *ch, const float complex *symbols, size_t n_symbols)
{
    TRY(ch->entry.write(ch->entry.context, NULL, ch->n_lead_in));
    ch->n_lead_in = 0;
    return ch->entry.write(ch->entry.context, symbols, n_symbols);
}

qcrx_status channel_finish(channel *ch)
{
    TRY(channel_send(ch, NULL, ch->n_tail));
    return ch->distortion ? distortion_finish(ch->distortion) : QCRX_OK;
}

qcrx_status channel_check_loop(const channel_options *options)
{
    if (options->phase_noise_deg != 0)
        return FAIL(QCRX_ERR_ARGUMENT, "a seamless loop can have no phase noise");
    const channel_steps *steps = &options->steps;
    for (const channel_step *step = steps->step; step < steps->step + steps->n_steps; step++)
        if (step->kind == STEP_PHASE_WALK || step_is_in_hertz(step))
            return FAIL(QCRX_ERR_ARGUMENT, "a seamless loop can have no walk, pn, leo or turning echo");
    return QCRX_OK;
}

qcrx_status channel_loop(const channel_options *options, const float complex *symbols, size_t n_symbols,
                         sample_writer writer)
{
    TRY(channel_check_loop(options));
    if (n_symbols == 0)
        return FAIL(QCRX_ERR_ARGUMENT, "a seamless loop needs at least one frame");
    const double period = (double)n_symbols / (double)inputs_per_symbol(options),
                 n_samples = rint(period * true_samples_per_symbol(options));
    channel *ch;
    TRY(create_with_clock(&ch, options, n_samples / period, (uint64_t)n_samples, writer));
    ch->options.cfo = rint(options->cfo * period) / period;
    for (size_t i = 0; i < options->steps.n_steps; i++)
        ch->options.steps.step[i].place = rint(options->steps.step[i].place * period) / period;

    qcrx_status status = QCRX_OK;
    size_t first = n_symbols - ch->n_lead_in % n_symbols;
    for (; status == QCRX_OK && !resampler_has_stopped(ch->sampler ? ch->sampler : ch->shaper); first = 0)
        status = ch->entry.write(ch->entry.context, symbols + first, n_symbols - first);
    channel_destroy(ch);
    return status;
}
