#include "rx/wifi/demod/equaliser.h"

VECTORISED static void invert_channel(block_equaliser *self, const frame_symbols *frame)
{
    const float least_power = frame->signal * 1e-9f, noise = lane_max(frame->noise, frame->least_noise);
    float *power = self->tone_snr;
    for (int i = 0; i < frame->n_slots; i++)
        power[i] = least_power;
    for (int path = 0; path < frame->n_paths; path++) {
#pragma omp simd
        for (int i = 0; i < frame->n_slots; i++)
            power[i] += lane_power(row_get(&frame->channel[path], i));
    }
    for (int path = 0; path < frame->n_paths; path++) {
#pragma omp simd
        for (int i = 0; i < frame->n_slots; i++)
            row_set(&self->taps[path], i,
                    lane_scaled(lane_conjugate(row_get(&frame->channel[path], i)), 1 / power[i]));
    }
#pragma omp simd
    for (int i = 0; i < frame->n_slots; i++)
        self->tone_snr[i] = power[i] * frame->tone_trust[i] / noise;
}

void equaliser_prepare(block_equaliser *self, const frame_symbols *frame)
{
    invert_channel(self, frame);
}

/* Alamouti's combiner, for y0 = h1 d0 - h2 conj(d1) and y1 = h1 d1 + h2 conj(d0). */
LANE_INLINE void combine_pair(block_equaliser *self, int n_slots)
{
#pragma omp simd
    for (int i = 0; i < n_slots; i++) {
        const lane_complex y0 = row_get(&self->aligned[0], i), y1 = row_get(&self->aligned[1], i);
        const lane_complex tap1 = row_get(&self->taps[0], i), tap2 = row_get(&self->taps[1], i);
        row_set(&self->points[0], i, lane_plus(lane_times(tap1, y0), lane_conjugate(lane_times(tap2, y1))));
        row_set(&self->points[1], i, lane_minus(lane_times(tap1, y1), lane_conjugate(lane_times(tap2, y0))));
    }
}

VECTORISED static void equalise_block(block_equaliser *self, const frame_symbols *frame, float trust,
                                      float *snr)
{
    if (frame->n_paths > 1) {
        combine_pair(self, frame->n_slots);
    } else {
#pragma omp simd
        for (int i = 0; i < frame->n_slots; i++)
            row_set(&self->points[0], i,
                    lane_times(row_get(&self->taps[0], i), row_get(&self->aligned[0], i)));
    }
#pragma omp simd
    for (int i = 0; i < frame->n_slots; i++)
        snr[i] = self->tone_snr[i] * trust;
}

void equaliser_demap(block_equaliser *self, const frame_symbols *frame, int symbol, int8_t *llr)
{
    float snr[MAX_SLOTS], trust = 1;
    for (int i = 0; i < frame->n_paths; i++) {
        symbols_align(frame, symbol + i, &self->aligned[i]);
        trust = lane_min(trust, frame->symbol_trust[symbol + i]);
    }
    equalise_block(self, frame, trust, snr);
    for (int i = 0; i < frame->n_paths; i++, llr += frame->ppdu->coded_bits_per_symbol)
        qam_demap(frame->ppdu->bits_per_tone, &self->points[i], snr, frame->n_data, llr);
}
