#include "rx/wifi/demod/demodulator.h"

#include <stdlib.h>

#include "base/arith.h"
#include "rx/wifi/demod/feedback.h"
#include "rx/wifi/demod/interference.h"
#include "rx/wifi/demod/pilots.h"
#include "rx/wifi/demod/prospects.h"

static const float HARMLESS_NOISE = 0.1f;    /* Against that at which the mode only just decodes. */
static const float HARMLESS_LEAKAGE = 0.05f; /* Between tones, against the noise. */

enum { CONFINED_ATTEMPT = 1 }; /* The others start from adaptive channels. */

enum { PLOTTED_BLOCKS = 8 };

struct wifi_demodulator {
    frame_symbols frame;
    block_equaliser equaliser;
    decision_feedback feedback;
    channel_estimator channel;
    pilot_tracker pilots;
    interference_canceller interference;
    fft_bank *ffts;
    arena memory;
    int8_t *llr;
    double cfo_hz; /* The latest estimates. */
    float esn0_db;
};

static void lay_out(wifi_demodulator *self, wifi_width widest)
{
    /* No symbol has more slots than samples. */
    const size_t max_slots = (size_t)WIFI_MAX_FRAME_SAMPLES * wifi_n_subchannels(widest);
    self->frame.rows = arena_floats(&self->memory, 2 * max_slots);
    self->llr = arena_take(&self->memory, max_slots, WIFI_MAX_BITS_PER_TONE);
    interference_init(&self->interference, self->ffts, &self->memory, widest);
}

wifi_demodulator *wifi_demodulator_create(wifi_width widest)
{
    wifi_demodulator *self = aligned_alloc(CACHE_LINE_BYTES, sizeof *self);
    if (!self)
        return NULL;
    self->ffts = fft_bank_create(TONE_FFT_SIZE);
    self->channel.fitter = path_fitter_create(self->ffts);
    self->memory = (arena){0};
    lay_out(self, widest);
    if (!self->ffts || !self->channel.fitter || !arena_allocate(&self->memory)) {
        wifi_demodulator_destroy(self);
        return NULL;
    }
    lay_out(self, widest);
    return self;
}

void wifi_demodulator_destroy(wifi_demodulator *self)
{
    if (!self)
        return;
    free(self->memory.memory);
    path_fitter_destroy(self->channel.fitter);
    fft_bank_destroy(self->ffts);
    free(self);
}

/* The power that a carrier offset leaks into other tones, or from one of STBC's channels into the other. */
static float carrier_leakage(const frame_symbols *frame, float cycles_per_sample)
{
    const float half_turn = (float)M_PI * cycles_per_sample * (float)frame->plan->n_fft;
    return frame->signal * half_turn * half_turn * (frame->ppdu->is_stbc ? 2 : 1.f / 3);
}

/* What brings the L-LTF to a size that does not depend on the input's. The estimators take fourth powers,
 * which could overflow. */
static float levelling_gain(const wifi_demod_input *input)
{
    const float complex *ltf =
        input->samples + WIFI_L_LTF_START * (size_t)wifi_n_subchannels(input->ppdu->width);
    float sum = FLT_MIN;
    for (int i = 0; i < WIFI_FFT; i++)
        sum += fabsf(crealf(ltf[i])) + fabsf(cimagf(ltf[i]));
    return 1 / sum;
}

/* Estimates all from the training and the pilots. If they show that the carrier or the clock was off by
 * enough to matter, does so once more. The first attempt leaves the clock's leakage, which few frames fail
 * for. False if the samples hold no signal. */
static bool estimate(wifi_demodulator *self, const wifi_demod_input *input, unsigned attempt)
{
    frame_symbols *frame = &self->frame;
    const double rate_hz = WIFI_BASE_RATE_HZ * wifi_n_subchannels(input->ppdu->width);
    const float needed_snr = powf(10, prospects_needed_esn0_db(input->ppdu) / 10),
                gain = levelling_gain(input);
    self->cfo_hz = input->cfo_hz;
    float clock_error = 0;
    for (int pass = 0; pass < 2; pass++) {
        symbols_begin(frame, input->ppdu, input->samples);
        ofdm_tune(&frame->transform, self->ffts, frame->plan->n_fft, self->cfo_hz / rate_hz);
        frame->transform.gain = gain;
        frame->transform.clock_error = clock_error;
        if (!channel_train(&self->channel, frame,
                           attempt == CONFINED_ATTEMPT ? CHANNEL_CONFINED : CHANNEL_ADAPTIVE))
            return false;
        frame->bearable_noise = frame->signal / needed_snr;
        frame->least_noise = HARMLESS_NOISE * frame->bearable_noise;
        const float left = pilots_track(&self->pilots, frame);
        if (!isfinite(left) || !isfinite(frame->noise))
            return false;
        self->cfo_hz += left * rate_hz;
        const float harmless = HARMLESS_LEAKAGE * lane_max(frame->ltf_noise, frame->least_noise);
        if (attempt > 0 && symbols_clock_leakage(frame) > harmless)
            clock_error = frame->clock_error;
        else if (carrier_leakage(frame, left) < harmless)
            break;
    }
    self->esn0_db = 10 * log10f(frame->signal * (1 + frame->error_share) / frame->noise);
    return true;
}

/* Takes some points from all over the band, so that the plot fills over the first few blocks. */
static void plot_block(const wifi_demodulator *self, int symbol, waveform_frame *report)
{
    const frame_symbols *frame = &self->frame;
    const int n_blocks = MIN(frame->n_symbols / frame->n_paths, PLOTTED_BLOCKS);
    const int count = MIN(frame->n_data, (int)divide_up(FRAME_PLOT_POINTS, (size_t)n_blocks));
    for (int i = 0; i < count && report->n_plot_points < FRAME_PLOT_POINTS; i++) {
        const int slot = (i * frame->n_data / count + symbol) % frame->n_data;
        lane_set(report->plot, report->n_plot_points++, row_get(&self->equaliser.points[0], slot));
    }
}

static const int8_t *demap_frame(wifi_demodulator *self, waveform_frame *report)
{
    const frame_symbols *frame = &self->frame;
    report->cfo_hz = self->cfo_hz;
    report->esn0_db = self->esn0_db;
    report->n_plot_points = 0;
    equaliser_prepare(&self->equaliser, frame);
    for (int m = 0; m < frame->n_symbols; m += frame->n_paths) {
        equaliser_demap(&self->equaliser, frame, m,
                        self->llr + (size_t)m * frame->ppdu->coded_bits_per_symbol);
        if (report->n_plot_points < FRAME_PLOT_POINTS)
            plot_block(self, m, report);
    }
    return self->llr;
}

/* A hopeless frame is still demapped, for its report. Viterbi's decoder costs too little to be spared it. */
static const int8_t *attempt_first(wifi_demodulator *self, const wifi_demod_input *input,
                                   wifi_demod_history *history, waveform_frame *report)
{
    *history = (wifi_demod_history){.is_hopeless = true};
    report->needed_esn0_db = prospects_needed_esn0_db(input->ppdu);
    if (!estimate(self, input, 0))
        return NULL;
    const frame_prospects prospects = prospects_judge(&self->frame, &self->channel);
    history->is_hopeless = prospects == PROSPECTS_HOPELESS;
    history->is_weak = prospects == PROSPECTS_WEAK;
    history->models_differ = self->channel.models_differ;
    const int8_t *llr = demap_frame(self, report);
    return history->is_hopeless && input->ppdu->is_ldpc ? NULL : llr;
}

/* A weak frame's failed codewords have a second chance only if they nearly decoded, as most others then did.
 */
static bool may_gain_from_feedback(const wifi_demod_input *input, const wifi_demod_history *history)
{
    if (history->is_weak && input->ppdu->is_ldpc)
        return 2 * input->n_known >= input->ppdu->n_coded_bits;
    return !history->is_hopeless || input->n_known > 0;
}

static const int8_t *attempt_again(wifi_demodulator *self, wifi_demod_input input, unsigned attempt,
                                   wifi_demod_history *history, waveform_frame *report)
{
    const bool starts_anew =
        attempt == CONFINED_ATTEMPT || (attempt == CONFINED_ATTEMPT + 1 && history->models_differ);
    if (input.n_known <= history->n_known && !starts_anew)
        return NULL;
    history->n_known = input.n_known;
    const float complex *cleaned = interference_cancel(&self->interference, &input, levelling_gain(&input));
    if (cleaned)
        input.samples = cleaned;
    else if (!may_gain_from_feedback(&input, history))
        return NULL;
    if (!estimate(self, &input, attempt))
        return NULL;
    if (cleaned && input.n_known == 0 && prospects_judge(&self->frame, &self->channel) == PROSPECTS_HOPELESS)
        return NULL;
    feedback_refine(&self->feedback, &self->frame, &self->channel, &self->equaliser,
                    input.n_known ? input.known_signs : NULL);
    return demap_frame(self, report);
}

const int8_t *wifi_demodulate(wifi_demodulator *self, const wifi_demod_input *input, unsigned attempt,
                              wifi_demod_history *history, waveform_frame *frame)
{
    if (input->ppdu->n_symbols == 0)
        return NULL;
    return attempt == 0 ? attempt_first(self, input, history, frame)
                        : attempt_again(self, *input, attempt, history, frame);
}
