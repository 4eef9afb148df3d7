#include "rx/dsp/equalise/tones.h"

#include "base/cpu.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/equalise/polynomials.h"

enum {
    CELL_SYMBOLS = 32, /* A tone's amplitude stands still for so long. */
    CELLS_AN_ORDER = 4,
    FLOOR_BINS = 128, /* Echoes colour the spectrum, so a peak is judged among this many neighbours. */
};

/* In units of the noise in one bin, or in one coefficient. */
static const float PEAK_SNR = 17;   /* Noise gets there in one long frame of 700. */
static const float MOST_COLOUR = 2; /* More than that over the whole spectrum's mean is the tones' own. */
static const float ORDER_COST = 2.5f, NEW_TONE_GAIN = 10;

void tone_canceller_init(tone_canceller *self, const fft_bank *ffts, arena *memory, size_t max_symbols)
{
    const size_t max_cells = divide_up(max_symbols, CELL_SYMBOLS);
    self->ffts = ffts;
    self->least_colour = 0;
    self->padded = arena_take(memory, TONE_FFT_SIZE, sizeof *self->padded);
    self->spectrum = arena_take(memory, TONE_FFT_SIZE, sizeof *self->spectrum);
    self->cells = (split_complex){arena_floats(memory, max_cells), arena_floats(memory, max_cells)};
    self->envelope = (split_complex){arena_floats(memory, max_cells), arena_floats(memory, max_cells)};
    for (size_t i = 0; i < COUNT_OF(self->polynomials); i++)
        self->polynomials[i] = arena_floats(memory, max_cells);
}

/* Where tones are looked for: `seen` holds `gain` times whatever tone the symbols hold, in noise. */
typedef struct {
    float complex *symbols, *seen;
    size_t n_symbols;
    float gain;
} tone_evidence;

typedef struct {
    double frequency;
    float power, noise; /* The peak's own, and that of a symbol near its frequency. */
} peak;

VECTORISED static float band_powers(float *restrict powers, const float complex *bins, float *greatest)
{
    float total = 0, most = 0;
#pragma omp simd reduction(+ : total) reduction(max : most)
    for (int i = 0; i < FLOOR_BINS; i++) {
        powers[i] = lane_power(lane_get(bins, i));
        total += powers[i];
        most = lane_max(most, powers[i]);
    }
    *greatest = most;
    return total / FLOOR_BINS;
}

/* The mean of the bins that noise could explain, so that tones do not raise it. */
static float floor_of(const float *powers, float mean)
{
    const float most_ratio = 3, kept_share = 0.95f; /* Of the power of noise. */
    for (float before = INFINITY; mean < 0.9f * before || 0.9f * mean > before;) {
        float total = 0;
        for (int i = 0; i < FLOOR_BINS; i++)
            total += lane_min(powers[i], most_ratio * mean);
        before = mean;
        mean = total / FLOOR_BINS / kept_share;
    }
    return mean;
}

/* Keeps the list sorted, and drops its weakest when it is full. */
static size_t insert_peak(peak *peaks, size_t n_peaks, peak found)
{
    size_t place = n_peaks;
    for (; place > 0 && peaks[place - 1].power < found.power; place--)
        if (place < MAX_TONES)
            peaks[place] = peaks[place - 1];
    if (place < MAX_TONES)
        peaks[place] = found;
    return MIN(n_peaks + 1, MAX_TONES);
}

/* Returns how many, the strongest first. */
static size_t find_peaks(tone_canceller *self, const tone_evidence *evidence, peak peaks[MAX_TONES])
{
    const size_t n_used = MIN(evidence->n_symbols, TONE_FFT_SIZE);
    const size_t size = power_of_two_from((double)MAX(n_used, FLOOR_BINS));
    memcpy(self->padded, evidence->seen + (evidence->n_symbols - n_used) / 2, n_used * sizeof *self->padded);
    memset(self->padded + n_used, 0, (size - n_used) * sizeof *self->padded);
    fft_forward(self->ffts, size, self->padded, self->spectrum);

    const float overall =
        crealf(inner_product(self->padded, self->padded, n_used)); /* The mean of all bins. */
    size_t n_peaks = 0;
    for (size_t first = 0; first < size; first += FLOOR_BINS) {
        float powers[FLOOR_BINS], greatest;
        const float mean =
            fminf(band_powers(powers, self->spectrum + first, &greatest), MOST_COLOUR * overall);
        if (!(greatest > PEAK_SNR / 2 * mean))
            continue;
        const float noise = fmaxf(floor_of(powers, mean), self->least_colour * overall);
        for (size_t i = 0; i < FLOOR_BINS; i++) {
            const float below = energy_of_sample(self->spectrum[(first + i - 1) & (size - 1)]);
            const float above = energy_of_sample(self->spectrum[(first + i + 1) & (size - 1)]);
            if (powers[i] <= PEAK_SNR * noise || powers[i] < below || powers[i] <= above)
                continue;
            const double bin =
                (double)(first + i) + parabola_peak(sqrtf(below), sqrtf(powers[i]), sqrtf(above));
            const peak found = {remainder(bin / (double)size, 1), powers[i], noise / (float)n_used};
            n_peaks = insert_peak(peaks, n_peaks, found);
        }
    }
    return n_peaks;
}

/* The tone at unit amplitude, a cell at a time. */
typedef struct {
    double frequency;
    size_t n_symbols, n_cells;
    float complex in_cell[CELL_SYMBOLS];
} oscillator;

static void oscillator_init(oscillator *wave, double frequency, size_t n_symbols)
{
    *wave = (oscillator){.frequency = frequency, .n_symbols = n_symbols, .n_cells = n_symbols / CELL_SYMBOLS};
    for (int i = 0; i < CELL_SYMBOLS; i++)
        wave->in_cell[i] = (float complex)phasor_of_cycles(frequency * i);
}

/* Leaves the mean of each whole cell, with the tone brought to a standstill. */
VECTORISED static void mix_into_cells(split_complex cells, const float complex *seen, const oscillator *wave)
{
    const double complex step = phasor_of_cycles(-wave->frequency * CELL_SYMBOLS);
    double complex turn = 1.0 / CELL_SYMBOLS;
    for (size_t cell = 0; cell < wave->n_cells; cell++, turn *= step) {
        float re = 0, im = 0;
#pragma omp simd reduction(+ : re, im)
        for (int i = 0; i < CELL_SYMBOLS; i++) {
            const lane_complex mixed = lane_times(lane_get(seen + cell * CELL_SYMBOLS, i),
                                                  lane_conjugate(lane_get(wave->in_cell, i)));
            re += mixed.re;
            im += mixed.im;
        }
        split_set(cells, cell,
                  lane_times((lane_complex){re, im}, (lane_complex){(float)creal(turn), (float)cimag(turn)}));
    }
}

/* The envelope goes on in a straight line within each cell, and past the last whole one. */
VECTORISED static void subtract_tone(float complex *restrict values, split_complex envelope,
                                     const oscillator *wave, float scale)
{
    const double complex step = phasor_of_cycles(wave->frequency * CELL_SYMBOLS);
    double complex turn = scale;
    for (size_t first = 0; first < wave->n_symbols; first += CELL_SYMBOLS, turn *= step) {
        const size_t cell = MIN(first / CELL_SYMBOLS, wave->n_cells - 1);
        const size_t before = MAX(cell, 1) - 1, after = MIN(cell + 1, wave->n_cells - 1);
        const lane_complex phase = {(float)creal(turn), (float)cimag(turn)};
        const lane_complex middle = lane_times(split_get(envelope, cell), phase);
        const lane_complex slope =
            lane_times(lane_minus(split_get(envelope, after), split_get(envelope, before)),
                       lane_scaled(phase, 1 / (float)(CELL_SYMBOLS * MAX(after - before, 1))));
        const float start = (float)(first - cell * CELL_SYMBOLS) - (CELL_SYMBOLS - 1) / 2.0f;
        const int n_here = (int)MIN(wave->n_symbols - first, CELL_SYMBOLS);
        for (int i = 0; i < n_here; i++) {
            const lane_complex amplitude = lane_plus(middle, lane_scaled(slope, start + (float)i));
            lane_set(
                values + first, i,
                lane_minus(lane_get(values + first, i), lane_times(amplitude, lane_get(wave->in_cell, i))));
        }
    }
}

static void first_polynomial(tone_canceller *self, size_t n_cells)
{
    for (size_t cell = 0; cell < n_cells; cell++) {
        self->polynomials[0][cell] = 1;
        self->polynomials[1][cell] = 0;
    }
}

/* Call it for each order in turn, from 0. */
static const float *polynomial_of_order(tone_canceller *self, int order, size_t n_cells)
{
    if (order == 0)
        first_polynomial(self, n_cells);
    else
        next_polynomial(self->polynomials[order % 2], self->polynomials[1 - order % 2], order, (int)n_cells);
    return self->polynomials[order % 2];
}

VECTORISED static lane_complex project_cells(split_complex cells, const float *polynomial, size_t n_cells)
{
    float re = 0, im = 0;
#pragma omp simd reduction(+ : re, im)
    for (size_t cell = 0; cell < n_cells; cell++) {
        re += cells.re[cell] * polynomial[cell];
        im += cells.im[cell] * polynomial[cell];
    }
    return (lane_complex){re / (float)n_cells, im / (float)n_cells};
}

/* Fits the envelope to the cells, up to the order that gains most over its cost. Returns how many terms that
 * is, or 0 if no order gains `least_gain`. `noise` is that of one coefficient. */
static int fit_envelope(tone_canceller *self, lane_complex *coefficients, size_t n_cells, float noise,
                        float least_gain)
{
    const int max_order = (int)MIN(n_cells / CELLS_AN_ORDER, TONE_MAX_ORDER);
    int n_terms = 0;
    float gain = 0, best_gain = least_gain;
    for (int order = 0; order <= max_order; order++) {
        coefficients[order] = project_cells(self->cells, polynomial_of_order(self, order, n_cells), n_cells);
        gain += lane_power(coefficients[order]) / noise - ORDER_COST;
        n_terms = gain > best_gain ? order + 1 : n_terms;
        best_gain = fmaxf(best_gain, gain);
    }

    memset(self->envelope.re, 0, n_cells * sizeof(float));
    memset(self->envelope.im, 0, n_cells * sizeof(float));
    for (int order = 0; order < n_terms; order++) {
        const float *polynomial = polynomial_of_order(self, order, n_cells);
        for (size_t cell = 0; cell < n_cells; cell++) {
            self->envelope.re[cell] += coefficients[order].re * polynomial[cell];
            self->envelope.im[cell] += coefficients[order].im * polynomial[cell];
        }
    }
    return n_terms;
}

/* Adds what it takes from the symbols to the tone, and returns whether that was anything. `noise` is a
 * symbol's. */
static bool cancel(tone_canceller *self, const tone_evidence *evidence, tone *target, float noise,
                   float least_gain)
{
    oscillator wave;
    oscillator_init(&wave, target->frequency, evidence->n_symbols);
    mix_into_cells(self->cells, evidence->seen, &wave);
    lane_complex coefficients[TONE_MAX_ORDER + 1];
    const int n_terms =
        fit_envelope(self, coefficients, wave.n_cells, noise / (float)evidence->n_symbols, least_gain);
    if (n_terms == 0)
        return false;
    subtract_tone(evidence->symbols, self->envelope, &wave, 1 / evidence->gain);
    if (evidence->seen != evidence->symbols)
        subtract_tone(evidence->seen, self->envelope, &wave, 1);
    for (int order = 0; order < n_terms; order++) {
        lane_complex *amplitude = &target->amplitude[order];
        target->power -= lane_power(*amplitude);
        *amplitude = lane_plus(*amplitude, lane_scaled(coefficients[order], 1 / evidence->gain));
        target->power += lane_power(*amplitude);
    }
    return true;
}

static void cancel_new_tones(tone_canceller *self, const tone_evidence *evidence)
{
    peak peaks[MAX_TONES];
    const size_t n_peaks = evidence->n_symbols >= CELL_SYMBOLS ? find_peaks(self, evidence, peaks) : 0;
    for (size_t i = 0; i < n_peaks && self->count < MAX_TONES; i++) {
        tone *next = &self->tones[self->count];
        *next = (tone){.frequency = peaks[i].frequency};
        self->count += cancel(self, evidence, next, peaks[i].noise, NEW_TONE_GAIN);
    }
}

void tones_cancel_plain(tone_canceller *self, float complex *symbols, size_t n_symbols)
{
    self->count = 0;
    cancel_new_tones(self, &(tone_evidence){symbols, symbols, n_symbols, 1});
}

void tones_cancel_faint(tone_canceller *self, float complex *symbols, size_t n_symbols, residuals *errors)
{
    if (!(errors->slope > 0))
        return;
    const tone_evidence evidence = {symbols, errors->values, n_symbols, errors->slope};
    for (size_t i = 0; i < self->count; i++)
        cancel(self, &evidence, &self->tones[i], errors->power, 0);
    cancel_new_tones(self, &evidence);
}
