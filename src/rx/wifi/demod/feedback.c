#include "rx/wifi/demod/feedback.h"

#include <stdlib.h>

#include "base/arith.h"

enum { N_ROUNDS = 3 };

/* Where decisions are poor the observed information is too, and a step of Newton's would be wild. */
static const float LEAST_EFFICIENCY = 0.5f;

/* What went through each path in one symbol of a block, from the points that the block holds. */
static void expect_sent(decision_feedback *self, const frame_symbols *frame, int first, int index)
{
    memcpy(self->sent[0].re, self->mean[index].re, (size_t)frame->n_data * sizeof(float));
    memcpy(self->sent[0].im, self->mean[index].im, (size_t)frame->n_data * sizeof(float));
    if (frame->n_paths > 1)
        for (int i = 0; i < frame->n_data; i++)
            row_set(&self->sent[1], i,
                    lane_scaled(lane_conjugate(row_get(&self->mean[!index], i)), index ? 1 : -1));
    for (int path = 0; path < frame->n_paths; path++) {
        int8_t signs[WIFI_MAX_PILOTS];
        wifi_data_pilots(frame->ppdu, (unsigned)(first + index), (unsigned)path, signs);
        for (int i = frame->n_data; i < frame->n_slots; i++) {
            row_set(&self->sent[path], i,
                    (lane_complex){i < frame->n_used ? signs[i - frame->n_data] : 0, 0});
            self->variance[path][i] = 0;
        }
    }
}

/* With STBC, symbol `index` of a pair sends its own points through path 0 and the other's through path 1. So
 * a path's variance is that of the points numbered path ^ index. */
VECTORISED static void add_symbol(decision_feedback *self, const frame_symbols *frame,
                                  const slot_row *aligned, int first, int index)
{
    slot_row expected;
    float doubt[MAX_SLOTS]; /* The variance of what is expected. */
    for (int i = 0; i < frame->n_slots; i++)
        expected.re[i] = expected.im[i] = doubt[i] = 0;
    for (int path = 0; path < frame->n_paths; path++)
#pragma omp simd
        for (int i = 0; i < frame->n_slots; i++) {
            const lane_complex h = row_get(&frame->channel[path], i);
            row_set(&expected, i,
                    lane_plus(row_get(&expected, i), lane_times(h, row_get(&self->sent[path], i))));
            doubt[i] += lane_power(h) * self->variance[path ^ index][i];
        }
    const float per_noise = 1 / lane_max(frame->noise, frame->least_noise);
    for (int path = 0; path < frame->n_paths; path++)
#pragma omp simd
        for (int i = 0; i < frame->n_slots; i++) {
            const lane_complex error = lane_minus(row_get(aligned, i), row_get(&expected, i));
            const lane_complex step =
                lane_minus(lane_times(error, lane_conjugate(row_get(&self->sent[path], i))),
                           lane_scaled(row_get(&frame->channel[path], i), self->variance[path ^ index][i]));
            slot_row *sum = &self->tones.gradient[path];
            row_set(sum, i, lane_plus(row_get(sum, i), step));
        }
    float gradient = 0, information = 0, power = 0, error = 0;
#pragma omp simd reduction(+ : gradient, information, power, error)
    for (int i = 0; i < frame->n_slots; i++) {
        const lane_complex y = row_get(aligned, i), mean = row_get(&expected, i);
        const float efficiency = 1 - doubt[i] * per_noise;
        const float own_error = lane_power(lane_minus(y, mean)) + doubt[i];
        self->tones.information[i] += lane_power(row_get(&self->sent[0], i)) * efficiency;
        self->tones.error[i] += own_error;
        gradient += lane_times(y, lane_conjugate(mean)).im;
        information += lane_power(mean) * efficiency;
        power += lane_power(mean);
        error += own_error;
    }
    self->symbols.gradient[first + index] = gradient;
    self->symbols.information[first + index] = lane_max(information, LEAST_EFFICIENCY * power) + FLT_MIN;
    self->symbols.error[first + index] = error;
}

static void skip_block(decision_feedback *self, const frame_symbols *frame, int first)
{
    for (int m = first; m < first + frame->n_paths; m++) {
        self->symbols.gradient[m] = 0;
        self->symbols.information[m] = FLT_MIN;
        self->symbols.error[m] = frame->noise * (float)frame->n_used;
    }
}

static void gather_sums(decision_feedback *self, const frame_symbols *frame, block_equaliser *equaliser,
                        const int8_t *known_signs)
{
    const size_t n_bits = frame->ppdu->coded_bits_per_symbol;
    memset(&self->tones, 0, sizeof self->tones);
    self->n_summed = 0;
    equaliser_prepare(equaliser, frame);
    for (int first = 0; first < frame->n_symbols; first += frame->n_paths) {
        if (frame->is_spoilt[first] || frame->is_spoilt[first + frame->n_paths - 1]) {
            skip_block(self, frame, first);
            continue;
        }
        self->n_summed += frame->n_paths;
        equaliser_demap(equaliser, frame, first, self->llr);
        for (int i = 0; i < frame->n_paths; i++)
            qam_expect(frame->ppdu->bits_per_tone, self->llr + (size_t)i * n_bits,
                       known_signs ? known_signs + (size_t)(first + i) * n_bits : NULL, frame->n_data,
                       &self->mean[i], self->variance[i]);
        for (int i = 0; i < frame->n_paths; i++) {
            expect_sent(self, frame, first, i);
            add_symbol(self, frame, &equaliser->aligned[i], first, i);
        }
    }
}

/* The step that all symbols share is left to the channel, which would otherwise take it too. */
static void update_phases(decision_feedback *self, frame_symbols *frame)
{
    const symbol_sums *sums = &self->symbols;
    series *phases = &self->phases;
    float gradient = 0, information = 0;
    for (int m = 0; m < frame->n_symbols; m++)
        gradient += sums->gradient[m], information += sums->information[m];
    phases->count = (size_t)frame->n_symbols + 1;
    for (int m = 0; m < frame->n_symbols; m++) {
        const float radians = sums->gradient[m] / sums->information[m] - gradient / information;
        phases->time[m + 1] = frame->time[m];
        phases->value[m + 1] = frame->phase[m] + radians / TWO_PI;
        phases->weight[m + 1] =
            2 * TWO_PI * TWO_PI * sums->information[m] / frame->noise + SERIES_LEAST_WEIGHT;
    }
    phases->time[0] = phases->value[0] = 0;
    phases->weight[0] = phases->weight[1];
    series_smooth(phases, 1);
    memcpy(frame->phase, phases->value + 1, (size_t)frame->n_symbols * sizeof(float));
}

/* The training counts as one more symbol, which is known. */
static void update_channel(decision_feedback *self, frame_symbols *frame, channel_estimator *channel)
{
    const float least = LEAST_EFFICIENCY * (float)self->n_summed;
    for (int path = 0; path < frame->n_paths; path++) {
        slot_row measured;
        float variance = 0;
        for (int i = 0; i < frame->n_used; i++) {
            const lane_complex h = row_get(&frame->channel[path], i);
            const lane_complex gradient = lane_plus(row_get(&self->tones.gradient[path], i),
                                                    lane_minus(row_get(&self->trained[path], i), h));
            const float step = 1 / (lane_max(self->tones.information[i], least) + 1);
            row_set(&measured, i, lane_plus(h, lane_scaled(gradient, step)));
            variance += step * frame->noise / (float)frame->n_used;
        }
        channel_refit(channel, frame, path, &measured, variance);
    }
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* The typical term of errors that are each a sum of n_terms. Such a sum's median is below its mean. */
static float typical_error(const float *errors, int count, int n_terms)
{
    float sorted[MAX(MAX_SLOTS, WIFI_MAX_SYMBOLS)];
    memcpy(sorted, errors, (size_t)count * sizeof *errors);
    qsort(sorted, (size_t)count, sizeof *sorted, compare_floats);
    return sorted[(count - 1) / 2] / ((float)n_terms - 1.f / 3);
}

/* Wrong decisions hide much of a large error, so the trust falls faster than the error grows. */
static void distrust_outliers(const float *errors, int count, int n_terms, float least_noise, float *trust)
{
    const float usual = lane_max(typical_error(errors, count, n_terms), least_noise) * (float)n_terms;
    for (int i = 0; i < count; i++) {
        const float ratio = errors[i] / usual;
        if (ratio > 1 + 4 / sqrtf((float)n_terms))
            trust[i] /= ratio * lane_min(ratio, 4);
    }
}

/* A bad symbol raises every tone's error, and a bad tone every symbol's. */
static void update_noise(const decision_feedback *self, frame_symbols *frame)
{
    const float of_tones = typical_error(self->tones.error, frame->n_used, self->n_summed);
    const float of_symbols = typical_error(self->symbols.error, frame->n_symbols, frame->n_used);
    frame->noise = lane_max(lane_min(of_tones, of_symbols), frame->least_noise);
}

void feedback_refine(decision_feedback *self, frame_symbols *frame, channel_estimator *channel,
                     block_equaliser *equaliser, const int8_t *known_signs)
{
    memcpy(self->trained, frame->channel, (size_t)frame->n_paths * sizeof *self->trained);
    for (int round = 0; round < N_ROUNDS; round++) {
        gather_sums(self, frame, equaliser, known_signs);
        if (self->n_summed == 0)
            return;
        update_phases(self, frame);
        update_channel(self, frame, channel);
        update_noise(self, frame);
    }
    /* Only now: the soft decisions of a distrusted tone would shrink its channel. */
    distrust_outliers(self->tones.error, frame->n_used, self->n_summed, frame->least_noise,
                      frame->tone_trust);
    distrust_outliers(self->symbols.error, frame->n_symbols, frame->n_used, frame->least_noise,
                      frame->symbol_trust);
}
