#include "rx/wifi/sync/preamble.h"

#include <stdlib.h>

#include "base/arith.h"
#include "rx/dsp/complex_math.h"
#include "rx/wifi/demod/ofdm.h"
#include "rx/wifi/demod/path_fit.h"
#include "rx/wifi/format/training.h"

enum {
    LTF_SYMBOL_START = WIFI_L_LTF_START + WIFI_L_LTF_GUARD,
    LTF_HIGHEST_TONE = 26,
    N_STARTS = 2 * PREAMBLE_SEARCH_SAMPLES,
    N_LAGS = N_STARTS + WIFI_FFT,
    EARLY_SAMPLES = 4, /* Each FFT starts so far inside its guard interval. */
};

/* The strongest path's share of the energy. At 0 dB, a channel of one path gives 0.45, and noise 0.016. */
static const float LEAST_PATH_SHARE = 0.06f;
static const float MAX_SNR = 100; /* More would let one copy's errors outweigh the other copies. */
static const float LEAST_SNR = 0.3f, CERTAIN_SNR = 1;
static const float LEAST_EXPLAINED = 0.4f;   /* Of what repeats, by paths within a guard interval. */
static const float LEAST_CERTAIN_TONES = 12; /* Rayleigh fading leaves 26. */

struct preamble_reader {
    ofdm_transform transform;
    const fft_bank *ffts;
    path_fitter *fitter;
    float complex ltf[WIFI_FFT]; /* One symbol, at unit energy. */
};

static const int8_t *ltf_signs(void)
{
    return wifi_ltf(WIFI_LEGACY, WIFI_20_MHZ, 0);
}

preamble_reader *preamble_reader_create(const fft_bank *ffts)
{
    preamble_reader *self = aligned_alloc(_Alignof(preamble_reader), sizeof *self);
    if (!self)
        return NULL;
    self->ffts = ffts;
    for (int n = 0; n < WIFI_FFT; n++) {
        double complex sum = 0;
        for (int k = -LTF_HIGHEST_TONE; k <= LTF_HIGHEST_TONE; k++)
            sum += ltf_signs()[k] * phasor_of_cycles((double)(k * n) / WIFI_FFT);
        self->ltf[n] = (float complex)(sum / sqrt(2.0 * LTF_HIGHEST_TONE * WIFI_FFT));
    }
    self->fitter = path_fitter_create(ffts);
    if (self->fitter)
        return self;
    free(self);
    return NULL;
}

void preamble_reader_destroy(preamble_reader *self)
{
    if (self)
        path_fitter_destroy(self->fitter);
    free(self);
}

/* Timing. */

VECTORISED static void match_ltf(const float complex *samples, const float complex *ltf,
                                 float *restrict sizes)
{
    enum { LANES = 32 };
    float re[N_LAGS + WIFI_FFT], im[N_LAGS + WIFI_FFT];
    for (size_t i = 0; i < COUNT_OF(re); i++)
        split_set((split_complex){re, im}, i, lane_get(samples, i));
    for (size_t first = 0; first < N_LAGS; first += LANES) {
        float sum_re[LANES] = {0}, sum_im[LANES] = {0};
        for (size_t tap = 0; tap < WIFI_FFT; tap++) {
            const lane_complex known = lane_get(ltf, tap);
#pragma omp simd
            for (size_t i = 0; i < LANES; i++) {
                sum_re[i] += re[first + tap + i] * known.re + im[first + tap + i] * known.im;
                sum_im[i] += im[first + tap + i] * known.re - re[first + tap + i] * known.im;
            }
        }
        for (size_t i = 0; i < LANES; i++)
            sizes[first + i] = sqrtf(sum_re[i] * sum_re[i] + sum_im[i] * sum_im[i]);
    }
}

/* The correlation of samples an FFT's length apart, over the variance of its noise. */
static double complex weighed_turn(const float complex *samples, size_t count)
{
    const float complex *later = samples + WIFI_FFT;
    const double energy =
        crealf(inner_product(samples, samples, count) + inner_product(later, later, count)) / 2;
    const double complex correlation = inner_product(later, samples, count) / (energy + FLT_MIN);
    const double squared = energy_of(correlation);
    return correlation * (double)count * sqrt(squared) / (1 + 1 / MAX_SNR - squared);
}

/* Both training fields repeat so. Radios are still settling in the L-STF's first periods. */
static double refine_frequency(const float complex *frame, double rough)
{
    const double complex turn =
        weighed_turn(frame + 2 * (ptrdiff_t)STF_PERIOD, WIFI_FFT - EARLY_SAMPLES) +
        weighed_turn(frame + WIFI_L_LTF_START + WIFI_GUARD / 2, WIFI_SYMBOL + EARLY_SAMPLES);
    return rough + cycles_of(turn * phasor_of_cycles(-rough * WIFI_FFT)) / WIFI_FFT;
}

/* The two symbols are matched apart, as the candidate's frequency is too rough to add them. */
bool preamble_time(const preamble_reader *self, const float complex *samples, const stf_candidate *candidate,
                   preamble_timing *timing)
{
    const long earliest = candidate->start - PREAMBLE_SEARCH_SAMPLES;
    float complex ltf[WIFI_FFT];
    float sizes[N_LAGS];
    turn_values(ltf, self->ltf, WIFI_FFT, 0, candidate->frequency);
    match_ltf(samples + earliest + LTF_SYMBOL_START, ltf, sizes);
    long best = 1;
    for (long i = 0; i < N_STARTS; i++)
        sizes[i] *= sizes[i + WIFI_FFT];
    for (long i = 2; i < N_STARTS - 1; i++)
        best = sizes[i] > sizes[best] ? i : best;

    const float complex *frame = samples + earliest + best, *symbols = frame + LTF_SYMBOL_START;
    if (!(sizes[best] > LEAST_PATH_SHARE * crealf(inner_product(symbols, symbols, 2 * (size_t)WIFI_FFT)) / 2))
        return false;
    *timing = (preamble_timing){
        .start = earliest + best,
        .fraction = (float)parabola_peak(sqrtf(sizes[best - 1]), sqrtf(sizes[best]), sqrtf(sizes[best + 1])),
        .frequency = refine_frequency(frame, candidate->frequency),
    };
    return true;
}

/* The channel and the symbols. `tones` points to tone 0. */

static void transform(preamble_reader *self, const float complex *frame, long first, float complex *tones)
{
    const float complex *bins = ofdm_bins(&self->transform, frame, first - EARLY_SAMPLES, WIFI_FFT);
    for (int k = -SIG_HIGHEST_TONE; k <= SIG_HIGHEST_TONE; k++)
        tones[k] = bins[ofdm_bin_of(k, WIFI_FFT)];
}

/* How many tones of one size would spread their power as evenly. */
static float count_effective_tones(const float complex *channel, float mean_power)
{
    float squares = 0;
    for (int k = -LTF_HIGHEST_TONE; k <= LTF_HIGHEST_TONE; k++) {
        const float share = energy_of_sample(channel[k]) / (2 * LTF_HIGHEST_TONE * mean_power);
        squares += share * share;
    }
    return 1 / squares;
}

/* Returns a tone's noise. Neither noise nor a frame on an overlapping channel fits a few paths. */
static float estimate_channel(preamble_reader *self, const float complex *frame, float complex *channel,
                              preamble *out)
{
    const int8_t *signs = ltf_signs();
    const float n_tones = 2 * LTF_HIGHEST_TONE;
    float complex second_symbol[SIG_TONES], *second = second_symbol + SIG_HIGHEST_TONE;
    transform(self, frame, LTF_SYMBOL_START, channel);
    transform(self, frame, LTF_SYMBOL_START + WIFI_FFT, second);
    float power = 0, error = 0; /* Of a tone of their mean. */
    for (int k = -LTF_HIGHEST_TONE; k <= LTF_HIGHEST_TONE; k++) {
        const float half = 0.5f * (float)signs[k];
        error += energy_of_sample(half * (channel[k] - second[k])) / n_tones;
        channel[k] = half * (channel[k] + second[k]);
        power += energy_of_sample(channel[k]) / n_tones;
    }
    if (!(power > 1e-30f))
        return INFINITY;

    const bool is_wide = count_effective_tones(channel, power) > LEAST_CERTAIN_TONES;
    const tone_span span = {WIFI_FFT, 1, LTF_HIGHEST_TONE, 1};
    const delay_range delays = {EARLY_SAMPLES - 12, EARLY_SAMPLES + WIFI_GUARD};
    path_profile paths;
    path_fit(self->fitter, &span, delays, channel, channel, &paths);
    const float signal = fmaxf(power - error, 0), explained = power - paths.misfit;
    const float noise = fmaxf(2 * error, power / MAX_SNR);
    out->power = (power + error) * n_tones;
    out->snr = signal / noise;
    out->is_plausible = out->snr > LEAST_SNR && explained > LEAST_EXPLAINED * signal;
    out->is_certain = is_wide && out->snr > CERTAIN_SNR && explained > 2 * LEAST_EXPLAINED * signal;
    return noise;
}

void preamble_read(preamble_reader *self, const float complex *samples, const preamble_timing *timing,
                   preamble *out)
{
    const float complex *frame = samples + timing->start;
    float complex channel_tones[SIG_TONES], *channel = channel_tones + SIG_HIGHEST_TONE;
    *out = (preamble){0};
    ofdm_tune(&self->transform, self->ffts, WIFI_FFT, timing->frequency);
    const float noise = estimate_channel(self, frame, channel, out);
    if (isinf(noise))
        return;
    for (long symbol = 0; symbol < SIG_SYMBOLS; symbol++)
        transform(self, frame, WIFI_L_SIG_START + symbol * WIFI_SYMBOL + WIFI_GUARD,
                  out->sig.tones[symbol] + SIG_HIGHEST_TONE);
    for (int i = 0; i < SIG_TONES; i++) {
        const int he_training = wifi_he_edge_training(i - SIG_HIGHEST_TONE);
        if (he_training != 0)
            channel_tones[i] = 0.5f * (float)he_training * (out->sig.tones[0][i] + out->sig.tones[1][i]);
        const float complex weight = conjf(channel_tones[i]) / noise;
        for (size_t symbol = 0; symbol < SIG_SYMBOLS; symbol++)
            out->sig.tones[symbol][i] *= weight;
    }
}
