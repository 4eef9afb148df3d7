#include "rx/dsp/equalise/equaliser.h"

#include "base/cpu.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/equalise/known_pieces.h"
#include "rx/dsp/equalise/polynomials.h"

enum {
    BINS = EQUALISER_BINS,
    REACH = EQUALISER_REACH,
    MAX_STEPS = 16,
    BLOCKS_AN_ORDER = 2,
    NOISE_HALVINGS = 12,
    COARSE_STRIDE = 4, /* Of the bins, which still resolves the longest lag. */
    N_COARSE_BINS = BINS / COARSE_STRIDE,
};

static const float LONGEST_STEP = 0.4f;     /* In rms nepers and radians. Newton's step holds only nearby. */
static const float SETTLED_GAIN = 2e-3f;    /* A step that changes the noise by less is the last. */
static const float LUCKY_DEVIATIONS = 1.5f; /* By which known symbols may fit worse afterwards. */

void equaliser_init(equaliser *self, const fft_bank *ffts, arena *memory, size_t max_symbols)
{
    const size_t max_blocks = divide_up(max_symbols, EQUALISER_BLOCK_SYMBOLS),
                 row = BINS * sizeof(float complex);
    self->ffts = ffts;
    for (int order = 0; order < EQUALISER_TIME_ORDERS; order++)
        self->weights[order] = arena_floats(memory, max_blocks);
    self->spectra = arena_take(memory, max_blocks, row);
    self->filtered = arena_take(memory, max_blocks, row);
    self->log_responses = arena_take(memory, EQUALISER_TIME_ORDERS, row);
    self->cross_spectra = arena_take(memory, EQUALISER_TIME_ORDERS, row);
    self->response = arena_take(memory, 1, row);
    self->block = arena_take(memory, 1, row);
    self->bins = arena_take(memory, 1, row);
}

/* Blocks. Each has its own symbols from place REACH on, and its neighbours' round them. */

static size_t symbols_in_block(const equaliser *self, size_t block)
{
    return MIN(self->hop, self->n_symbols - block * self->hop);
}

static void transform_block(equaliser *self, const float complex *values, size_t block, size_t margin,
                            float complex *spectrum)
{
    const size_t first = block * self->hop, n_before = MIN(first, margin);
    const size_t n_from = MIN(self->hop + margin, self->n_symbols - first);
    memset(self->block, 0, BINS * sizeof *self->block);
    memcpy(self->block + REACH - n_before, values + first - n_before, (n_before + n_from) * sizeof *values);
    fft_forward(self->ffts, BINS, self->block, spectrum);
}

static void cut_into_blocks(equaliser *self, size_t n_symbols)
{
    self->n_symbols = n_symbols;
    self->n_blocks = divide_up(n_symbols, EQUALISER_BLOCK_SYMBOLS);
    self->hop = divide_up(n_symbols, self->n_blocks);
    self->n_orders = (int)MIN(1 + self->n_blocks / BLOCKS_AN_ORDER, EQUALISER_TIME_ORDERS);
    for (size_t block = 0; block < self->n_blocks; block++)
        for (int order = 0; order < self->n_orders; order++)
            self->weights[order][block] = order % 2 == 0 ? 1.0f : 0.0f;
    for (int order = 1; order < self->n_orders; order++)
        next_polynomial(self->weights[order], self->weights[order - 1], order, (int)self->n_blocks);
}

/* The step. */

VECTORISED static void add_cross_spectrum(float complex *restrict sum, const float complex *errors,
                                          const float complex *symbols, float weight)
{
    for (int bin = 0; bin < BINS; bin++) {
        const lane_complex product =
            lane_times(lane_get(errors, bin), lane_conjugate(lane_get(symbols, bin)));
        lane_set(sum, bin, lane_plus(lane_get(sum, bin), lane_scaled(product, weight)));
    }
}

static void correlate(equaliser *self, const float complex *spectra, const residuals *errors)
{
    memset(self->cross_spectra, 0, (size_t)self->n_orders * BINS * sizeof *self->cross_spectra);
    const float scale = 1 / ((float)self->n_symbols * BINS);
    for (size_t block = 0; block < self->n_blocks; block++) {
        transform_block(self, errors->values, block, 0, self->bins);
        for (int order = 0; order < self->n_orders; order++)
            add_cross_spectrum(self->cross_spectra + (size_t)order * BINS, self->bins, spectra + block * BINS,
                               scale * self->weights[order][block]);
    }
}

/* How the correlations answer a term of one kind, and the variance of the term that they then give. */
typedef struct {
    float slope, variance;
} sensitivity;

/* A gain shows in the symbols' spectrum, whatever they are. A phase shows only as far as they are not
 * Gaussian, which is little where noise is strong. `sign` is 1 for the first and -1 for the second. */
static sensitivity sensitivity_of(const residuals *errors, size_t n_symbols, float sign)
{
    const float b = errors->correlation;
    const float information = fmaxf(errors->power * errors->symbol_power + sign * b * b, 1e-3f);
    const float slope = fmaxf(errors->slope * errors->symbol_power + sign * b, information / 2);
    return (sensitivity){2 * slope, information / (2 * (float)n_symbols * slope * slope)};
}

/* Empirical Bayes. A term's size is expected to be whatever stands above chance in itself, or in the mean of
 * the lags round it, since a filter's terms lie together. */
static void expect_sizes(float *sizes, const float complex *terms, float variance, float wariness)
{
    static const struct {
        int reach;
        float chance; /* The mean power over so many lags, which noise passes about once in 1,000. */
    } windows[] = {{0, 7}, {2, 3}, {8, 1.9f}};
    const float harmful_variance = 4e-3f; /* From about here, a term taken by chance would do real harm. */
    wariness += variance / harmful_variance;
    double below[REACH + 2] = {0};
    for (int lag = 1; lag <= REACH; lag++)
        below[lag + 1] = below[lag] + energy_of_sample(terms[lag]);
    for (int lag = 1; lag <= REACH; lag++) {
        sizes[lag] = 0;
        for (size_t i = 0; i < COUNT_OF(windows); i++) {
            const int first = MAX(lag - windows[i].reach, 1), end = MIN(lag + windows[i].reach, REACH) + 1;
            const float mean = (float)(below[end] - below[first]) / (float)(end - first);
            /* A neighbour that is far greater says only that this term is worth its noise. */
            const float excess = mean - wariness * windows[i].chance * variance;
            sizes[lag] = fmaxf(sizes[lag], i == 0 ? excess : fminf(excess, variance));
        }
    }
}

static void shrink(cepstrum *terms, sensitivity gain, sensitivity phase, float wariness)
{
    float gain_sizes[REACH + 1], phase_sizes[REACH + 1];
    expect_sizes(gain_sizes, terms->gain, gain.variance, wariness);
    expect_sizes(phase_sizes, terms->phase, phase.variance, wariness);
    for (int lag = 1; lag <= REACH; lag++) {
        const float phase_size = fmaxf(phase_sizes[lag], gain_sizes[lag]); /* An echo has both alike. */
        terms->gain[lag] *= gain_sizes[lag] / (gain_sizes[lag] + gain.variance);
        terms->phase[lag] *= phase_size / (phase_size + phase.variance);
    }
}

/* The mean square of the log response by which two differ. */
static float distance_between(const cepstrum *a, const cepstrum *b)
{
    float sum = 0;
    for (int lag = 1; lag <= REACH; lag++)
        sum +=
            energy_of_sample(a->gain[lag] - b->gain[lag]) + energy_of_sample(a->phase[lag] - b->phase[lag]);
    return 2 * sum;
}

/* Where two symbols lie in blocks of different weights, their product no longer cancels out of a phase. */
static float seam_variance(const equaliser *self, int order, float slope)
{
    float squares = 0;
    for (size_t block = 1; block < self->n_blocks; block++)
        squares += powf(self->weights[order][block] - self->weights[order][block - 1], 2);
    return REACH * squares / powf((float)self->n_symbols * slope, 2);
}

static cepstrum newton_step(equaliser *self, int order, const residuals *errors)
{
    const sensitivity gain = sensitivity_of(errors, self->n_symbols, 1);
    sensitivity phase = sensitivity_of(errors, self->n_symbols, -1);
    phase.variance += seam_variance(self, order, phase.slope);
    fft_inverse(self->ffts, self->cross_spectra + (size_t)order * BINS, self->block);
    cepstrum next = self->channel[order];
    for (int lag = 1; lag <= REACH; lag++) {
        const float complex late = self->block[lag], early = conjf(self->block[BINS - lag]);
        next.gain[lag] += (late + early) / gain.slope;
        next.phase[lag] += (late - early) / phase.slope;
    }
    shrink(&next, gain, phase, order == 0 ? 1 : 1.5f); /* Most channels stand still. */
    return next;
}

/* Returns about what share of the noise it takes away. */
static float step(equaliser *self, const float complex *spectra, const residuals *errors)
{
    static const cepstrum flat;
    correlate(self, spectra, errors);
    cepstrum next[EQUALISER_TIME_ORDERS];
    float distance = 0;
    for (int order = 0; order < self->n_orders; order++) {
        next[order] = newton_step(self, order, errors);
        distance += distance_between(&next[order], &self->channel[order]);
    }
    const float share = LONGEST_STEP / fmaxf(sqrtf(distance), LONGEST_STEP);
    self->n_orders_in_use = 0;
    for (int order = 0; order < self->n_orders; order++) {
        cepstrum *terms = &self->channel[order];
        for (int lag = 1; lag <= REACH; lag++) {
            terms->gain[lag] = (1 - share) * terms->gain[lag] + share * next[order].gain[lag];
            terms->phase[lag] = (1 - share) * terms->phase[lag] + share * next[order].phase[lag];
        }
        if (distance_between(terms, &flat) > 0)
            self->n_orders_in_use = order + 1;
    }
    return distance * errors->symbol_power / errors->fit.noise;
}

/* The filter. */

static void transform_cepstra(equaliser *self)
{
    memset(self->block, 0, BINS * sizeof *self->block);
    for (int order = 0; order < MAX(self->n_orders_in_use, 1); order++) {
        const cepstrum *terms = &self->channel[order];
        for (int lag = 1; lag <= REACH; lag++) {
            self->block[lag] = terms->gain[lag] + terms->phase[lag];
            self->block[BINS - lag] = conjf(terms->gain[lag] - terms->phase[lag]);
        }
        fft_forward(self->ffts, BINS, self->block, self->log_responses + (size_t)order * BINS);
    }
    for (int bin = 0; bin < BINS && self->delay != 0; bin++)
        self->log_responses[bin] -= I * (TWO_PI / BINS * (float)(bin * self->delay));
}

LANE_INLINE float inverse_gain(float nepers)
{
    const float most_log2 = 8;
    return lane_exp2(lane_min(lane_max(-LOG2_E * nepers, -most_log2), most_log2));
}

/* The steps settle between the whitening filter, in strong noise, and the best one. There, at any frequency,
 * the gain G through channel and filter and the noise n that the filter passes obey
 *     slope (G^2 - G + n) + (1 - slope noise) G = 1.
 * This gives G. */
LANE_INLINE float overall_gain(float slope, float noise, float passed_noise)
{
    const float half = (slope * (1 + noise) - 1) / (2 * slope), least = 0.1f;
    return lane_max(half + sqrtf(lane_max(half * half + 1 / slope - passed_noise, 0)), least);
}

LANE_INLINE float passed_noise(const equaliser *self, float input_noise, float filter_gain)
{
    return input_noise * filter_gain * filter_gain / self->output.signal;
}

/* The white noise before the filter that makes the mean of G be 1, by bisection. */
static float find_input_noise(const equaliser *self)
{
    float gains[N_COARSE_BINS], low = 0, high = 2 * self->output.noise * self->output.signal;
    for (size_t i = 0; i < N_COARSE_BINS; i++)
        gains[i] = inverse_gain(crealf(self->log_responses[i * COARSE_STRIDE]));
    for (int halving = 0; halving < NOISE_HALVINGS; halving++) {
        const float middle = (low + high) / 2;
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < N_COARSE_BINS; i++)
            sum += overall_gain(self->output.slope, self->output.noise, passed_noise(self, middle, gains[i]));
        *(sum > (float)N_COARSE_BINS ? &low : &high) = middle;
    }
    return (low + high) / 2;
}

/* With no input noise, it is only the inverse of the channel. */
VECTORISED static void design_response(equaliser *self, size_t block)
{
    float complex *restrict response = self->response;
    memcpy(response, self->log_responses, BINS * sizeof *response);
    for (int order = 1; order < self->n_orders_in_use; order++) {
        const float *terms = (const float *)(self->log_responses + (size_t)order * BINS);
        const float weight = self->weights[order][block];
        for (int i = 0; i < 2 * BINS; i++)
            ((float *)response)[i] += weight * terms[i];
    }
    const float slope = self->output.slope, noise = self->output.noise;
    const float unit_noise = passed_noise(self, self->input_noise, 1);
#pragma omp simd
    for (int bin = 0; bin < BINS; bin++) {
        const lane_complex channel = lane_get(response, bin);
        const float gain = inverse_gain(channel.re), passed = unit_noise * gain * gain;
        const float overall = overall_gain(slope, noise, passed);
        const float shape = unit_noise > 0 ? overall / (overall * overall + passed) : 1;
        lane_set(response, bin, lane_scaled(lane_phasor(-channel.im / TWO_PI), gain * shape));
    }
}

VECTORISED static void multiply_spectra(float complex *restrict product, const float complex *a,
                                        const float complex *b)
{
    for (int bin = 0; bin < BINS; bin++)
        lane_set(product, bin, lane_times(lane_get(a, bin), lane_get(b, bin)));
}

VECTORISED static void copy_scaled(float *restrict to, const float *from, size_t count, float scale)
{
    for (size_t i = 0; i < count; i++)
        to[i] = scale * from[i];
}

/* Overlap-save. */
static void filter(equaliser *self, float complex *symbols)
{
    for (size_t block = 0; block < self->n_blocks; block++) {
        if (block == 0 || self->n_orders_in_use > 1)
            design_response(self, block);
        multiply_spectra(self->filtered + block * BINS, self->spectra + block * BINS, self->response);
        fft_inverse(self->ffts, self->filtered + block * BINS, self->block);
        copy_scaled((float *)(symbols + block * self->hop), (const float *)(self->block + REACH),
                    2 * symbols_in_block(self, block), 1.0f / BINS);
    }
}

static void note_output(equaliser *self, const residuals *errors)
{
    self->output.signal = errors->fit.signal;
    self->output.noise = errors->fit.noise / errors->fit.signal;
    self->output.slope = fmaxf(errors->slope * errors->fit.signal, 1 / (1 + self->output.noise));
}

static void forget_channel(equaliser *self)
{
    memset(self->channel, 0, sizeof self->channel);
    self->n_orders_in_use = self->delay = 0;
    self->input_noise = 0;
}

float equaliser_begin(equaliser *self, const float complex *symbols, size_t n_symbols,
                      const residuals *errors)
{
    cut_into_blocks(self, n_symbols);
    forget_channel(self);
    note_output(self, errors);
    for (size_t block = 0; block < self->n_blocks; block++)
        transform_block(self, symbols, block, REACH, self->spectra + block * BINS);
    return step(self, self->spectra, errors);
}

void equaliser_finish(equaliser *self, float complex *symbols, const symbol_frame *frame,
                      const ring_set *rings, residuals *errors)
{
    const known_misfit before = known_pieces_misfit(frame, symbols);
    for (int n_steps = 1; n_steps < MAX_STEPS; n_steps++) {
        transform_cepstra(self);
        filter(self, symbols);
        const int delay = known_pieces_delay(frame, symbols);
        self->delay += delay;
        if (delay != 0)
            continue;
        residuals_measure(errors, frame, rings, symbols);
        if (step(self, self->filtered, errors) < SETTLED_GAIN)
            break;
    }
    transform_cepstra(self);
    note_output(self, errors);
    self->input_noise = find_input_noise(self);
    filter(self, symbols);

    /* The data's magnitudes mislead it if they are not independent, as when the level wavers. */
    if (known_pieces_misfit(frame, symbols).noise >
        before.noise * (1 + LUCKY_DEVIATIONS / sqrtf(before.count))) {
        forget_channel(self);
        transform_cepstra(self);
        filter(self, symbols);
    }
    residuals_measure(errors, frame, rings, symbols);
}

channel_point equaliser_channel_at(const equaliser *self, double frequency)
{
    double nepers = 0, phase_rad = 0, delay = 0;
    const double complex advance = phasor_of_cycles(-frequency);
    double complex turn = advance;
    for (int lag = 1; lag <= REACH; lag++, turn *= advance) {
        double complex gain = 0, phase = 0;
        for (int order = 0; order < self->n_orders_in_use; order++) {
            gain += self->weights[order][self->n_blocks / 2] * self->channel[order].gain[lag];
            phase += self->weights[order][self->n_blocks / 2] * self->channel[order].phase[lag];
        }
        nepers += 2 * creal(gain * turn);
        phase_rad += 2 * cimag(phase * turn);
        delay += 2 * lag * creal(phase * turn);
    }
    const float filter_gain = inverse_gain((float)nepers);
    const float overall = overall_gain(self->output.slope, self->output.noise,
                                       passed_noise(self, self->input_noise, filter_gain));
    return (channel_point){overall / filter_gain, (float)delay, (float)phase_rad};
}
