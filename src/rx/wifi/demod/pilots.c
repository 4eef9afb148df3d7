#include "rx/wifi/demod/pilots.h"

#include "base/arith.h"

/* What is expected before any pilot is seen, as standard deviations. */
static const float CLOCK_SPREAD = 40e-6f;
static const float CARRIER_SPREAD_HZ = 8e3f;
static const float GAIN_SPREAD_PER_S = 500;

static const float LARGEST_CLOCK_ERROR = 250e-6f; /* The window stays within WIFI_DEMOD_MARGIN. */
static const float UNWRAPPING_SNR = 16;           /* A sum of pilots this clear never slips a cycle. */

enum { CLOCK_STEPS = 2 };
enum { FIRST_STRETCH = 960, STRETCH_GROWTH = 2 }; /* In samples at 20 MS/s. */

static void match_pilots(pilot_tracker *self, const frame_symbols *frame, int symbol)
{
    int8_t signs[MAX_PATHS][WIFI_MAX_PILOTS] = {{0}};
    for (int path = 0; path < frame->n_paths; path++)
        wifi_data_pilots(frame->ppdu, (unsigned)symbol, (unsigned)path, signs[path]);
    const split_complex row = symbols_row(frame, symbol);
    float power = FLT_MIN, first_moment = 0, second_moment = 0, energy = 0;
    for (int slot = frame->n_data, p = 0; slot < frame->n_used; slot++, p++) {
        if (frame->is_spoilt[symbol]) {
            self->matched_re[p][symbol] = self->matched_im[p][symbol] = 0;
            continue;
        }
        lane_complex expected = lane_scaled(row_get(&frame->channel[0], slot), signs[0][p]);
        if (frame->n_paths > 1)
            expected = lane_plus(expected, lane_scaled(row_get(&frame->channel[1], slot), signs[1][p]));
        const lane_complex received = split_get(row, (size_t)slot);
        const lane_complex matched = lane_times(received, lane_conjugate(expected));
        self->matched_re[p][symbol] = matched.re;
        self->matched_im[p][symbol] = matched.im;
        const float k = frame->tone[slot], own_power = lane_power(expected);
        power += own_power, first_moment += k * own_power, second_moment += k * k * own_power;
        energy += lane_power(received);
    }
    self->power[symbol] = power;
    self->leverage[symbol] = lane_max(second_moment - first_moment * (first_moment / power), 0);
    self->energy[symbol] = energy;
}

VECTORISED static void sum_pilots(pilot_tracker *self, const frame_symbols *frame, int n_symbols)
{
    for (int m = 0; m < n_symbols; m++)
        self->sum_re[m] = self->sum_im[m] = self->moment_re[m] = self->moment_im[m] = 0;
    for (int p = 0; p < frame->n_used - frame->n_data; p++) {
        const float k = frame->tone[frame->n_data + p], turns_per_sample = k / (float)frame->plan->n_fft;
#pragma omp simd
        for (int m = 0; m < n_symbols; m++) {
            const float delay = frame->clock_error * frame->time[m] - frame->window[m];
            const lane_complex pilot =
                lane_times((lane_complex){self->matched_re[p][m], self->matched_im[p][m]},
                           lane_phasor(turns_per_sample * delay));
            self->sum_re[m] += pilot.re, self->moment_re[m] += k * pilot.re;
            self->sum_im[m] += pilot.im, self->moment_im[m] += k * pilot.im;
        }
    }
}

static lane_complex sum_of(const pilot_tracker *self, int symbol)
{
    return (lane_complex){self->sum_re[symbol], self->sum_im[symbol]};
}

/* What is left of the pilots when each symbol may have any gain and phase. */
static void measure_noise(const pilot_tracker *self, frame_symbols *frame)
{
    float left = 0, n_free = 0;
#pragma omp simd reduction(+ : left, n_free)
    for (int m = 0; m < frame->n_symbols; m++) {
        left += lane_max(self->energy[m] - lane_power(sum_of(self, m)) / self->power[m], 0);
        n_free += frame->symbol_trust[m] * (float)(frame->n_used - frame->n_data - 1);
    }
    const float assumed = frame->ltf_noise * (1 + frame->error_share);
    frame->noise = (left + LTF_NOISE_WEIGHT * assumed) / (n_free + LTF_NOISE_WEIGHT);
}

/* One Gauss-Newton step. The pilots' slope across the tones gives each symbol's delay, whatever its phase,
 * and a line through the delays gives the clock. The training field ties the line to 0, as firmly as it is
 * known. */
static void refine_clock(const pilot_tracker *self, frame_symbols *frame, int n_symbols)
{
    double w = self->leverage[0] / frame->error_share + FLT_MIN, wt = 0, wtt = 0, wv = 0, wtv = 0;
    for (int m = 0; m < n_symbols; m++) {
        const double weight = self->leverage[m], time = frame->time[m];
        const double weighted_slope =
            (self->moment_im[m] * self->sum_re[m] - self->moment_re[m] * self->sum_im[m]) / self->power[m];
        w += weight, wt += weight * time, wtt += weight * time * time;
        wv += weighted_slope, wtv += weighted_slope * time;
    }
    const double radians = -2 * M_PI / frame->plan->n_fft; /* For each tone, and each sample of delay. */
    const double evidence = (wtt - wt * wt / w) * radians * radians;
    const double prior = frame->noise / 2 / ((double)CLOCK_SPREAD * CLOCK_SPREAD);
    const double error = ((wtv - wt * wv / w) * radians + evidence * frame->clock_error) / (evidence + prior);
    frame->clock_error = lane_min(lane_max((float)error, -LARGEST_CLOCK_ERROR), LARGEST_CLOCK_ERROR);
}

/* In stretches that grow, so that the clock is always known well enough for the next one's windows. */
static void follow_clock(pilot_tracker *self, frame_symbols *frame)
{
    frame->noise = frame->ltf_noise;
    int end = FIRST_STRETCH / (int)(frame->ppdu->guard + frame->ppdu->data_fft);
    for (int first = 0; first < frame->n_symbols; first = end, end *= STRETCH_GROWTH) {
        end = MIN(end, frame->n_symbols);
        symbols_transform(frame, first, end);
        for (int m = first; m < end; m++)
            match_pilots(self, frame, m);
        for (int step = 0; step < CLOCK_STEPS; step++) {
            sum_pilots(self, frame, end);
            refine_clock(self, frame, end);
        }
    }
    sum_pilots(self, frame, frame->n_symbols);
}

/* In cycles a symbol, from correlations at lags that grow. */
static float rough_rate(const pilot_tracker *self, int n_symbols)
{
    float rate = 0;
    for (int lag = 1; 2 * lag <= n_symbols && lag <= 16; lag *= 4) {
        float re = 0, im = 0;
#pragma omp simd reduction(+ : re, im)
        for (int m = lag; m < n_symbols; m++) {
            const lane_complex product = lane_times(sum_of(self, m), lane_conjugate(sum_of(self, m - lag)));
            re += product.re, im += product.im;
        }
        rate +=
            rough_cycles_of(lane_times((lane_complex){re, im}, lane_phasor(-rate * (float)lag))) / (float)lag;
    }
    return rate;
}

/* Sets the frame's phases to a rough track, and turns the sums back by it. Where one symbol's pilots are too
 * weak for that, their neighbours are added. */
VECTORISED static void unwrap_phases(pilot_tracker *self, frame_symbols *frame, float cycles_per_sample)
{
    const int n = frame->n_symbols;
    const float snr = frame->signal * (float)frame->plan->n_pilots / frame->noise;
    const int reach = (int)lane_min(UNWRAPPING_SNR / snr / 2 + 0.25f, 8);
    float *steady_re = self->moment_re, *steady_im = self->moment_im; /* The moments have served. */
#pragma omp simd
    for (int m = 0; m < n; m++) {
        const lane_complex steady =
            lane_times(sum_of(self, m), lane_phasor(-cycles_per_sample * frame->time[m]));
        steady_re[m] = steady.re, steady_im[m] = steady.im;
    }
    float phase = 0;
    for (int m = 0; m < n; m++) {
        lane_complex near = {0, 0};
        for (int i = MAX(m - reach, 0); i <= MIN(m + reach, n - 1); i++)
            near = lane_plus(near, (lane_complex){steady_re[i], steady_im[i]});
        const float wrapped = rough_cycles_of(near);
        phase = wrapped + lane_round(phase - wrapped);
        frame->phase[m] = phase + cycles_per_sample * frame->time[m];
    }
#pragma omp simd
    for (int m = 0; m < n; m++) {
        const lane_complex turned = lane_times(sum_of(self, m), lane_phasor(-frame->phase[m]));
        self->sum_re[m] = turned.re, self->sum_im[m] = turned.im;
    }
}

/* Sets out the series for a quantity of which one unit moves a pilot by `scale` times its own size. */
static void weigh_series(pilot_tracker *self, const frame_symbols *frame, float scale)
{
    series *all = &self->series;
    all->count = (size_t)frame->n_symbols + 1;
    for (int m = 0; m < frame->n_symbols; m++) {
        all->time[m + 1] = frame->time[m];
        all->weight[m + 1] = 2 * scale * scale * (self->power[m] / frame->noise) + SERIES_LEAST_WEIGHT;
    }
    all->time[0] = all->value[0] = 0;
    all->weight[0] = all->weight[1] / frame->error_share;
}

static float sample_rate_hz(const frame_symbols *frame)
{
    return (float)WIFI_BASE_RATE_HZ * (float)frame->n_subchannels;
}

static float follow_phase(pilot_tracker *self, frame_symbols *frame)
{
    const float symbol_samples =
        (float)((frame->ppdu->guard + frame->ppdu->data_fft) * (unsigned)frame->n_subchannels);
    unwrap_phases(self, frame, rough_rate(self, frame->n_symbols) / symbol_samples);
    float *phases = self->series.value + 1;
    weigh_series(self, frame, TWO_PI);
    for (int m = 0; m < frame->n_symbols; m++)
        phases[m] = frame->phase[m] + self->sum_im[m] / self->power[m] / TWO_PI;
    const float cycles_per_sample = series_smooth(&self->series, CARRIER_SPREAD_HZ / sample_rate_hz(frame));
    memcpy(frame->phase, phases, (size_t)frame->n_symbols * sizeof *phases);
    return cycles_per_sample;
}

/* Amplifiers droop as they warm. Most frames show no change, and then noise must not make one. */
static void follow_gain(pilot_tracker *self, frame_symbols *frame)
{
    const int n = frame->n_symbols;
    float *changes = self->series.value + 1, energy = FLT_MIN;
    weigh_series(self, frame, 1);
    for (int m = 0; m < n; m++)
        changes[m] = self->sum_re[m] / self->power[m] - 1;
    series_smooth(&self->series, GAIN_SPREAD_PER_S / sample_rate_hz(frame));
    for (int m = 0; m < n; m++)
        energy += self->series.weight[m + 1] * changes[m] * changes[m];
    const float of_noise = 4 * (2 + frame->error_share * (float)n), part = lane_max(1 - of_noise / energy, 0);
    for (int m = 0; m < n; m++)
        frame->gain[m] = lane_max(1 + part * changes[m], 0.25f);
}

float pilots_track(pilot_tracker *self, frame_symbols *frame)
{
    follow_clock(self, frame);
    measure_noise(self, frame);
    const float cycles_per_sample = follow_phase(self, frame);
    if (frame->ppdu->bits_per_tone > 2)
        follow_gain(self, frame);
    return cycles_per_sample;
}
