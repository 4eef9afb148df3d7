#include "rx/wifi/demod/symbols.h"

#include "base/arith.h"

/* Of a symbol that is not spoilt, against the training field's. */
static const float LEAST_POWER = 0.1f, MOST_POWER = 3;

static void set_out_slots(frame_symbols *self)
{
    const wifi_tone_plan *plan = self->plan;
    const int16_t *data_tones = wifi_point_tones(self->ppdu);
    self->n_data = (int)plan->n_data;
    self->n_used = (int)(plan->n_data + plan->n_pilots);
    self->n_slots = (int)round_up((size_t)self->n_used, SLOT_LANES);
    for (int i = 0; i < self->n_slots; i++) {
        const int k = i < self->n_data   ? data_tones[i]
                      : i < self->n_used ? plan->pilots[i - self->n_data]
                                         : 0;
        self->tone[i] = (float)k;
        self->bin[i] = (uint16_t)ofdm_bin_of(k, plan->n_fft);
        self->tone_trust[i] = 1;
    }
}

/* The middle of the training field's FFT, or of both. */
static float training_time(const wifi_ppdu *ppdu)
{
    const unsigned second = ppdu->is_stbc ? WIFI_SYMBOL : ppdu->format == WIFI_LEGACY ? WIFI_FFT : 0;
    return (float)(ppdu->ltf_start + ppdu->ltf_guard) + (float)(ppdu->ltf_fft + second) / 2;
}

static long end_of_guard(const wifi_ppdu *ppdu, int symbol)
{
    return ppdu->data_start + (long)symbol * (ppdu->guard + ppdu->data_fft) + ppdu->guard;
}

void symbols_begin(frame_symbols *self, const wifi_ppdu *ppdu, const float complex *samples)
{
    self->ppdu = ppdu;
    self->plan = wifi_tones(ppdu->format, ppdu->width);
    self->samples = samples;
    self->n_subchannels = (int)wifi_n_subchannels(ppdu->width);
    self->n_symbols = (int)ppdu->n_symbols;
    self->n_paths = ppdu->is_stbc ? 2 : 1;
    self->clock_error = 0;
    set_out_slots(self);
    const float origin = training_time(ppdu) - (float)ppdu->data_fft / 2;
    for (int m = 0; m < self->n_symbols; m++) {
        self->time[m] = ((float)end_of_guard(ppdu, m) - origin) * (float)self->n_subchannels;
        self->gain[m] = 1;
    }
}

split_complex symbols_row(const frame_symbols *self, int symbol)
{
    float *row = self->rows + 2 * (size_t)symbol * (size_t)self->n_slots;
    return (split_complex){row, row + self->n_slots};
}

VECTORISED static float row_energy(split_complex row, int n_slots)
{
    float energy = 0;
#pragma omp simd reduction(+ : energy)
    for (int i = 0; i < n_slots; i++)
        energy += lane_power(split_get(row, (size_t)i));
    return energy;
}

static void judge_power(frame_symbols *self, int symbol)
{
    const float expected = (self->signal + self->ltf_noise) * (float)self->n_used;
    const float ratio = row_energy(symbols_row(self, symbol), self->n_slots) / expected;
    self->is_spoilt[symbol] = !(ratio > LEAST_POWER && ratio < MOST_POWER);
    self->symbol_trust[symbol] = !self->is_spoilt[symbol];
}

void symbols_transform(frame_symbols *self, int first, int end)
{
    for (int m = first; m < end; m++) {
        self->window[m] = (float)self->best_window + lane_round(self->clock_error * self->time[m]);
        const long start = end_of_guard(self->ppdu, m) * self->n_subchannels + (long)self->window[m];
        const float complex *bins = ofdm_bins(&self->transform, self->samples, start, self->plan->n_fft);
        const split_complex row = symbols_row(self, m);
        for (size_t i = 0; i < (size_t)self->n_used; i++)
            split_set(row, i, lane_get(bins, self->bin[i]));
        for (size_t i = (size_t)self->n_used; i < (size_t)self->n_slots; i++)
            split_set(row, i, (lane_complex){0, 0});
        judge_power(self, m);
    }
}

VECTORISED static void align_row(const frame_symbols *self, int symbol, split_complex row, slot_row *aligned)
{
    const float delay = self->clock_error * self->time[symbol] - self->window[symbol];
    const float turns_per_tone = delay / (float)self->plan->n_fft, scale = 1 / self->gain[symbol];
    const float turns = lane_round(self->phase[symbol]) - self->phase[symbol];
#pragma omp simd
    for (int i = 0; i < self->n_slots; i++) {
        const lane_complex turn = lane_scaled(lane_phasor(turns + turns_per_tone * self->tone[i]), scale);
        row_set(aligned, i, lane_times(split_get(row, (size_t)i), turn));
    }
}

void symbols_align(const frame_symbols *self, int symbol, slot_row *aligned)
{
    align_row(self, symbol, symbols_row(self, symbol), aligned);
}

float symbols_clock_leakage(const frame_symbols *self)
{
    const float half_turn = (float)M_PI * self->clock_error * (float)self->plan->highest;
    return self->signal * half_turn * half_turn / 9;
}
