#include "rx/dsp/equalise/intermodulation.h"

#include <liquid/liquid.h>

#include "base/cpu.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/equalise/decisions.h"

enum { N_ROUNDS = 3, N_TERMS = N_OWN_TERMS + N_MIXED_TERMS, MARGIN = 16 };
_Static_assert((int)MARGIN >= PULSE_REACH, "the filters read so far");

static const float ROLLOFF = 0.2f; /* The taps that matter are nearly the same for any. */
static const float SURE_DEVIATIONS = 5;
static const float LEAST_SHARE = 0.005f; /* Of the noise, which that part must explain. */

static split_complex with_margins(arena *memory, size_t count)
{
    const split_complex values = arena_split(memory, count + 2 * (size_t)MARGIN);
    return memory->memory ? split_from(values, MARGIN) : values;
}

void intermodulation_init(intermodulation *self, arena *memory, size_t max_symbols)
{
    const size_t count = cells_for_symbols(max_symbols) * CELL_SYMBOLS;
    liquid_firdes_rrcos(2, PULSE_REACH, ROLLOFF, 0, self->pulse); /* Its energy is 2, so power is kept. */
    self->cleaned = arena_split(memory, count);
    self->errors = arena_split(memory, count);
    for (int term = 0; term < N_TERMS; term++)
        self->terms[term] = arena_split(memory, count);
    self->sent = with_margins(memory, count);
    for (int half = 0; half < 2; half++) {
        self->samples[half] = with_margins(memory, count);
        self->distorted[half] = with_margins(memory, count);
    }
}

/* The correlation coefficient of the residuals' radial parts with the neighbours' product. */
VECTORISED static float correlate_with_neighbours(const float complex *symbols, const float complex *values,
                                                  size_t n_symbols)
{
    float matched = 0, radial_energy = 1, product_energy = 1;
#pragma omp simd reduction(+ : matched, radial_energy, product_energy)
    for (size_t i = 1; i < n_symbols - 1; i++) {
        const float radial = lane_times(lane_get(values, i), lane_conjugate(lane_get(symbols, i))).re - 1;
        const float product =
            lane_times(lane_get(symbols, i - 1), lane_conjugate(lane_get(symbols, i + 1))).re;
        matched += radial * product;
        radial_energy += radial * radial;
        product_energy += product * product;
    }
    return matched / sqrtf(radial_energy * product_energy);
}

bool intermodulation_shows(const float complex *symbols, size_t n_symbols, const residuals *errors)
{
    const float correlation = correlate_with_neighbours(symbols, errors->values, n_symbols);
    return correlation > fmaxf(SURE_DEVIATIONS / sqrtf((float)n_symbols), sqrtf(LEAST_SHARE));
}

static void clear_margins(split_complex values, size_t count)
{
    for (ptrdiff_t i = 1; i <= MARGIN; i++)
        values.re[-i] = values.im[-i] = values.re[count + i - 1] = values.im[count + i - 1] = 0;
}

/* Decides on the cleaned symbols, but leaves the errors of those that were received. */
VECTORISED static void decide_softly(intermodulation *self, const cell_frame *cells,
                                     const constellation *sent, const constellation *arrived, size_t count)
{
    point_chances chances;
    for (size_t first = 0; first < count; first += DECISION_TILE) {
        weigh_points(chances, arrived, split_from(self->cleaned, first), cells->precision + first);
        expect_points(split_from(self->sent, first), chances, sent);
        expect_points(split_from(self->errors, first), chances, arrived);
    }
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        split_set(self->errors, i, lane_minus(split_get(cells->data, i), split_get(self->errors, i)));
}

/* The cells are descrambled, but the amplifier saw the symbols as they were sent. */
VECTORISED static void scramble(split_complex values, const symbol_frame *frame)
{
#pragma omp simd
    for (size_t i = 0; i < frame->n_scrambled; i++) {
        const int turns = frame->quarter_turns[i];
        const float sign = (float)(1 - (turns & 2));
        const lane_complex turn = {turns & 1 ? 0 : sign, turns & 1 ? sign : 0};
        split_set(values, i, lane_times(split_get(values, i), turn));
    }
}

static void add_known_symbols(split_complex sent, const symbol_frame *frame)
{
    for (const known_run *run = frame->known; run < frame->known + frame->n_known_runs; run++)
        for (size_t i = 0; i < run->n_symbols; i++)
            split_set(sent, run->first + i, lane_get(run->values, i));
}

/* out[i] += the sum over k of in[i - k] times the pulse at k symbols and `halves`, which is -1, 0 or 1. */
VECTORISED static void add_filtered(float *restrict out, const float *in, size_t count, const float *pulse,
                                    int halves)
{
    const float *middle = pulse + 2 * PULSE_REACH + halves;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++) {
        float sum = out[i];
#pragma GCC unroll 16
        for (ptrdiff_t k = 1 - PULSE_REACH; k < PULSE_REACH; k++)
            sum += middle[2 * k] * in[i - k];
        out[i] = sum;
    }
}

static void add_pulses(const intermodulation *self, split_complex out, split_complex in, size_t count,
                       int halves)
{
    add_filtered(out.re, in.re, count, self->pulse, halves);
    add_filtered(out.im, in.im, count, self->pulse, halves);
}

static void clear(split_complex values, size_t count)
{
    memset(values.re, 0, count * sizeof(float));
    memset(values.im, 0, count * sizeof(float));
}

static void copy(split_complex to, split_complex from, size_t count)
{
    memcpy(to.re, from.re, count * sizeof(float));
    memcpy(to.im, from.im, count * sizeof(float));
}

/* Multiplies by p / (1 + p), where p is the power of `by`. Saleh's model of a tube has that form. */
VECTORISED static void saturate(split_complex out, split_complex in, split_complex by, size_t count)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const float power = lane_power(split_get(by, i));
        split_set(out, i, lane_scaled(split_get(in, i), power / (1 + power)));
    }
}

static void make_terms(intermodulation *self, size_t count)
{
    copy(self->terms[0], self->sent, count);
    for (int term = 1; term < N_OWN_TERMS; term++)
        saturate(self->terms[term], self->terms[term - 1], self->sent, count);

    for (int term = N_OWN_TERMS; term < N_TERMS; term++)
        clear(self->terms[term], count);
    for (int half = 0; half < 2; half++) {
        const split_complex samples = self->samples[half], distorted = self->distorted[half];
        clear(samples, count);
        add_pulses(self, samples, self->sent, count, half);
        clear_margins(distorted, count);
        for (int term = N_OWN_TERMS; term < N_TERMS; term++) {
            saturate(distorted, term == N_OWN_TERMS ? samples : distorted, samples, count);
            add_pulses(self, self->terms[term], distorted, count, -half);
        }
    }
}

/* Over the symbols that are usable data. */
VECTORISED static float complex product_over_data(split_complex a, split_complex b, const float *precision,
                                                  size_t count)
{
    float re = 0, im = 0;
#pragma omp simd reduction(+ : re, im)
    for (size_t i = 0; i < count; i++) {
        const lane_complex product = lane_times(split_get(a, i), lane_conjugate(split_get(b, i)));
        re += precision[i] * product.re;
        im += precision[i] * product.im;
    }
    return re + I * im;
}

VECTORISED static void subtract_scaled(split_complex values, split_complex term, float complex weight,
                                       size_t count)
{
    const lane_complex factor = {crealf(weight), cimagf(weight)};
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        split_set(values, i, lane_minus(split_get(values, i), lane_times(split_get(term, i), factor)));
}

/* Least squares by Gram-Schmidt. Leaves in `cleaned` minus the mixed terms' share of the errors. */
static void fit_terms(intermodulation *self, const float *precision, size_t count)
{
    clear(self->cleaned, count);
    for (int term = 0; term < N_TERMS; term++) {
        const split_complex basis = self->terms[term];
        const float energy = crealf(product_over_data(basis, basis, precision, count)) + 1; /* Never 0. */
        for (int later = term + 1; later < N_TERMS; later++)
            subtract_scaled(self->terms[later], basis,
                            product_over_data(self->terms[later], basis, precision, count) / energy, count);
        if (term >= N_OWN_TERMS)
            subtract_scaled(self->cleaned, basis,
                            product_over_data(self->errors, basis, precision, count) / energy, count);
    }
}

static void conjugate(split_complex values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values.im[i] = -values.im[i];
}

void intermodulation_cancel(intermodulation *self, const symbol_frame *frame, const constellation *arrived,
                            const cell_frame *cells, float complex *symbols)
{
    const size_t count = cells->n_cells * CELL_SYMBOLS;
    clear_margins(self->sent, count);
    copy(self->cleaned, cells->data, count);
    for (int round = 0; round < N_ROUNDS; round++) {
        decide_softly(self, cells, frame->constellation, arrived, count);
        add_known_symbols(self->sent, frame);
        scramble(self->sent, frame);
        scramble(self->errors, frame);
        make_terms(self, count);
        fit_terms(self, cells->precision, count);
        conjugate(self->cleaned, count); /* Between two of these, scrambling undoes itself. */
        scramble(self->cleaned, frame);
        conjugate(self->cleaned, count);
        subtract_scaled(self->cleaned, cells->data, -1, count);
    }

    /* A symbol over its cell's value is the carrier and the level, which the cleaned one must get back. */
    for (size_t i = 0; i < frame->n_symbols; i++) {
        const lane_complex received = split_get(cells->data, i);
        const lane_complex change = lane_times(split_get(self->cleaned, i), lane_conjugate(received));
        if (cells->precision[i] > 0 && lane_power(received) > 1e-12f)
            lane_set(symbols, i,
                     lane_times(lane_get(symbols, i), lane_scaled(change, 1 / lane_power(received))));
    }
}
