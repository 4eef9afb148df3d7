#include "rx/dsp/equalise/corrector.h"

#include <float.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/demod/work_space.h"
#include "rx/dsp/equalise/compression.h"
#include "rx/dsp/equalise/equaliser.h"
#include "rx/dsp/equalise/intermodulation.h"
#include "rx/dsp/equalise/known_pieces.h"
#include "rx/dsp/equalise/report.h"
#include "rx/dsp/equalise/tones.h"

_Static_assert((int)TONE_FFT_SIZE <= CORRECTOR_FFT_SIZE, "the bank must serve the tones");

enum {
    LEVEL_ROUNDS = 8,
    DENSE_BITS = 6,
    WALK_SYMBOLS = 6144, /* Enough to report the phase noise, which is most of what a survey costs. */
};

static const float MOST_MAGNITUDE = 5; /* Of the rms. An impulse is cut down to it. */
/* Shares of the noise: worth the equaliser's steps, worth another decoding, and more than chance in a glance.
 */
static const float EQUALISED_SHARE = 0.002f, WORTHWHILE_SHARE = 0.01f, GLANCE_SHARE = 0.03f;

static const float GLANCE_SHORTFALL = 0.8f; /* Of the Es/N0 that is needed: 1 dB. */
static const float GLANCE_ESN0 =
    4; /* A glance takes one block of a mode that needs this, and more below it. */
static const float DENSE_ESN0_A_BLOCK = 12; /* That shows a tone which costs 1 dB. */

struct corrector {
    void *memory;
    float complex *symbols;
    ring_set rings;
    residuals errors;
    tone_canceller tones;
    equaliser linear;
    intermodulation mixing;

    /* Of the latest frame. */
    float carrier_power;
    bool has_ring_gains;
    ring_gains gains;
    constellation table;
};

static void lay_out(corrector *self, const fft_bank *ffts, arena *memory, size_t max_symbols)
{
    self->symbols = arena_take(memory, max_symbols, sizeof *self->symbols);
    self->errors.values = arena_take(memory, max_symbols, sizeof *self->errors.values);
    self->errors.bins = arena_take(memory, max_symbols, sizeof *self->errors.bins);
    tone_canceller_init(&self->tones, ffts, memory, max_symbols);
    equaliser_init(&self->linear, ffts, memory, max_symbols);
    intermodulation_init(&self->mixing, memory, max_symbols);
}

corrector *corrector_create(const fft_bank *ffts, size_t max_symbols)
{
    corrector *self = calloc(1, sizeof *self);
    arena memory = {0};
    if (self)
        lay_out(self, ffts, &memory, max_symbols);
    if (!self || !arena_allocate(&memory)) {
        free(self);
        return NULL;
    }
    self->memory = memory.memory;
    lay_out(self, ffts, &memory, max_symbols);
    return self;
}

void corrector_destroy(corrector *self)
{
    if (self)
        free(self->memory);
    free(self);
}

/* Returns the mean power that it leaves. */
VECTORISED static float scale_and_limit(float complex *out, const float complex *in, size_t n_symbols,
                                        float gain)
{
    float energy = 0;
#pragma omp simd reduction(+ : energy)
    for (size_t i = 0; i < 2 * n_symbols; i++) {
        const float part = lane_min(lane_max(gain * ((const float *)in)[i], -MOST_MAGNITUDE), MOST_MAGNITUDE);
        ((float *)out)[i] = part;
        energy += part * part;
    }
    return energy / (float)n_symbols;
}

VECTORISED static float mean_magnitude(const float complex *symbols, size_t n_symbols)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < 2 * n_symbols; i++)
        sum += fabsf(((const float *)symbols)[i]);
    return sum / (float)n_symbols;
}

/* Brings the symbols near unit power, whatever impulses they hold. False if they are silent. */
static bool load(corrector *self, const symbol_frame *frame)
{
    ring_set_init(&self->rings, frame->constellation);
    self->has_ring_gains = false;
    float gain = 1.2f / mean_magnitude(frame->symbols, frame->n_symbols);
    for (int round = 0; round < LEVEL_ROUNDS && gain > 0 && gain < FLT_MAX; round++) {
        const float power = scale_and_limit(self->symbols, frame->symbols, frame->n_symbols, gain);
        if (power > 0.5f)
            return true;
        gain /= sqrtf(power);
    }
    return false;
}

static float noise_of(const corrector *self)
{
    return self->errors.fit.noise / self->errors.fit.signal;
}

/* Returns as equaliser_begin. */
static float look_for_echoes(corrector *self, const symbol_frame *frame)
{
    residuals_measure(&self->errors, frame, &self->rings, self->symbols);
    self->carrier_power = self->errors.fit.signal;
    return equaliser_begin(&self->linear, self->symbols, frame->n_symbols, &self->errors);
}

void corrector_cancel_tones(corrector *self, float complex *symbols, size_t n_symbols)
{
    tones_cancel_plain(&self->tones, symbols, n_symbols);
}

/* The first look at the loaded symbols. */
static float begin(corrector *self, const symbol_frame *frame)
{
    tones_cancel_plain(&self->tones, self->symbols, frame->n_symbols);
    return look_for_echoes(self, frame);
}

/* The equaliser would take a faint tone for echoes, and cut a notch in the signal. */
static bool has_echoes_without_tones(corrector *self, const symbol_frame *frame)
{
    tones_cancel_faint(&self->tones, self->symbols, frame->n_symbols, &self->errors);
    return self->tones.count == 0 || look_for_echoes(self, frame) > EQUALISED_SHARE;
}

static bool shows_amplifier(const corrector *self, const symbol_frame *frame)
{
    return self->errors.fit.has_moved ||
           intermodulation_shows(self->symbols, frame->n_symbols, &self->errors);
}

static symbol_frame start_of_frame(symbol_frame frame, size_t n_symbols)
{
    if (n_symbols >= frame.n_symbols)
        return frame;
    frame.carrier.frequency -= frame.carrier.drift * (double)(frame.n_symbols - n_symbols) / 2;
    frame.n_symbols = n_symbols;
    while (frame.n_known_runs > 0 &&
           frame.known[frame.n_known_runs - 1].first + frame.known[frame.n_known_runs - 1].n_symbols >
               n_symbols)
        frame.n_known_runs--;
    return frame;
}

/* Noise hides the channel from a low mode, and a dense one is harmed by tones that its own signal hides. */
static size_t glance_symbols(const symbol_frame *frame)
{
    const float needed = fmaxf(frame->needed_esn0, 0.1f);
    const float for_tones = frame->constellation->n_bits >= DENSE_BITS ? needed / DENSE_ESN0_A_BLOCK : 0;
    return (size_t)ceilf(fmaxf(GLANCE_ESN0 / needed, for_tones)) * EQUALISER_BLOCK_SYMBOLS;
}

bool corrector_glance(corrector *self, const symbol_frame *frame)
{
    const symbol_frame part = start_of_frame(*frame, glance_symbols(frame));
    return load(self, &part) &&
           (begin(self, &part) > GLANCE_SHARE || self->tones.count > 0 || shows_amplifier(self, &part));
}

bool corrector_glance_suffices(const symbol_frame *frame, float esn0_db)
{
    return !(powf(10, esn0_db / 10) >= GLANCE_SHORTFALL * frame->needed_esn0);
}

/* Tones and echoes, from the loaded symbols. Returns the noise that it took out, relative to the signal. */
static float undo_linear(corrector *self, const symbol_frame *frame)
{
    const bool has_echoes = begin(self, frame) > EQUALISED_SHARE && has_echoes_without_tones(self, frame);
    const float noise_before = noise_of(self);
    if (has_echoes)
        equaliser_finish(&self->linear, self->symbols, frame, &self->rings, &self->errors);
    /* Until then, what the channel had spread counted as noise. */
    self->carrier_power =
        fmaxf(self->carrier_power, self->carrier_power * (1 + noise_before) / (1 + noise_of(self)));
    tones_cancel_faint(&self->tones, self->symbols, frame->n_symbols, &self->errors);

    float removed = fmaxf(noise_before - noise_of(self), 0);
    for (size_t i = 0; i < self->tones.count; i++)
        removed += self->tones.tones[i].power / self->carrier_power;
    if (self->tones.count > 0)
        residuals_measure(&self->errors, frame, &self->rings, self->symbols);
    return removed;
}

/* Four deviations of the frequency that the first known run gives, at the Cramer-Rao bound. */
static double frequency_error_in(const symbol_frame *frame, float noise)
{
    return 4 * sqrt(6 * noise / pow((double)frame->known[0].n_symbols, 3)) / (2 * M_PI);
}

/* Interference that is the same in every frame, as an echo of the known symbols is, has biased the frequency
 * that they gave. Now that it is gone, they may plainly show another. */
static symbol_frame with_own_symbols(const corrector *self, symbol_frame frame, float interference)
{
    frame.symbols = self->symbols;
    frame.carrier.frequency_error += frequency_error_in(&frame, interference);
    const double offset = known_pieces_frequency(&frame), error = frequency_error_in(&frame, noise_of(self));
    if (fabs(offset) > fmax(error, frame.carrier.frequency_error / 2)) {
        frame.carrier.frequency += offset;
        frame.carrier.frequency_error = fmax(frame.carrier.frequency_error, error);
    }
    return frame;
}

/* Returns whether an amplifier shows. The frame's symbols are the corrector's own. */
static bool undo_amplifier(corrector *self, demodulator *work, symbol_frame *frame, int8_t *llr)
{
    if (!shows_amplifier(self, frame))
        return false;
    self->table = *frame->constellation;
    self->has_ring_gains = rings_can_move(&self->rings);
    if (self->has_ring_gains) {
        self->gains = compression_measure(work, frame, &self->rings, &self->errors.fit, llr);
        compression_apply(&self->table, &self->rings, &self->gains);
        frame->liquid_soft_bits = false;
    } else {
        demodulator_find_phase(work, frame, llr);
    }
    intermodulation_cancel(&self->mixing, frame, &self->table, &work->cells, self->symbols);
    frame->constellation = &self->table;
    return true;
}

bool corrector_run(corrector *self, demodulator *work, const symbol_frame *frame, int8_t *llr,
                   symbol_frame *corrected)
{
    if (!load(self, frame))
        return false;
    const float removed = undo_linear(self, frame);
    *corrected = with_own_symbols(self, *frame, removed);
    return undo_amplifier(self, work, corrected, llr) || removed > WORTHWHILE_SHARE * noise_of(self);
}

void corrector_survey(corrector *self, demodulator *work, const symbol_frame *frame, int8_t *llr,
                      double symbol_rate_hz, channel_report *report)
{
    const symbol_frame part = start_of_frame(*frame, SURVEY_MAX_SYMBOLS);
    if (!load(self, &part))
        return;
    symbol_frame corrected = with_own_symbols(self, part, undo_linear(self, &part));
    if (self->tones.count == MAX_TONES) /* A comb: the data repeats itself. */
        return;
    undo_amplifier(self, work, &corrected, llr);
    corrector_report(self, work, &corrected, symbol_rate_hz, report);
}

void corrector_report(const corrector *self, demodulator *work, const symbol_frame *corrected,
                      double symbol_rate_hz, channel_report *report)
{
    const report_axis axis = {corrected->carrier.frequency, symbol_rate_hz};
    report_response(report, &self->linear, axis);
    report_tones(report, &self->tones, self->carrier_power, axis);
    report_compression(report, &self->rings, self->has_ring_gains ? &self->gains : NULL);
    const symbol_frame part = start_of_frame(*corrected, WALK_SYMBOLS);
    report->phase_noise_deg = demodulator_measure_walk_deg(work, &part);
    report->is_measured = true;
}
