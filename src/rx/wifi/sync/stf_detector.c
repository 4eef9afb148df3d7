/* Everything is summed over cells of one period, so the search costs little more than reading the samples. */
#include "rx/wifi/sync/stf_detector.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/cpu.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/lane_math.h"

enum {
    WINDOW_CELLS = 9,              /* Pairs of periods in the field. */
    LATER_CELL = WINDOW_CELLS + 1, /* Two more windows from here show what is not the field's. */
    RIVAL_CELLS = STF_LEAST_SPACING / STF_PERIOD - 1,
    CELLS_AFTER = LATER_CELL + 2 * WINDOW_CELLS, /* That a cell's strength reads. */
};

/* At a tone's Es/N0 of 0 dB the field's correlation is 0.45, with a deviation of 0.06. Noise has an RMS of
 * 0.085, and so passes this about once in 40,000 samples. */
static const float LEAST_CORRELATION = 0.24f;
static const float LEAST_OWN_POWER = 0.5f; /* Of that, squared, once what lasts is taken off. */

struct stf_detector {
    void *memory;
    split_complex sum, product, window; /* A product is of a cell with the next. */
    float *energy, *window_energy, *strength;
};

static void lay_out(stf_detector *self, arena *memory, size_t n_cells)
{
    self->sum = (split_complex){arena_floats(memory, n_cells), arena_floats(memory, n_cells)};
    self->product = (split_complex){arena_floats(memory, n_cells), arena_floats(memory, n_cells)};
    self->window = (split_complex){arena_floats(memory, n_cells), arena_floats(memory, n_cells)};
    self->energy = arena_floats(memory, n_cells);
    self->window_energy = arena_floats(memory, n_cells);
    self->strength = arena_floats(memory, n_cells);
}

stf_detector *stf_detector_create(size_t max_samples)
{
    const size_t n_cells = divide_up(STF_READS_BEFORE + max_samples + STF_READS_AFTER, STF_PERIOD);
    stf_detector *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    arena memory = {0};
    lay_out(self, &memory, n_cells);
    if (!arena_allocate(&memory)) {
        free(self);
        return NULL;
    }
    self->memory = memory.memory;
    lay_out(self, &memory, n_cells);
    return self;
}

void stf_detector_destroy(stf_detector *self)
{
    if (self)
        free(self->memory);
    free(self);
}

typedef float two_samples __attribute__((vector_size(16), aligned(4), may_alias));

VECTORISED static void sum_cells(const stf_detector *self, const float complex *samples, size_t n_cells)
{
    for (size_t cell = 0; cell < n_cells; cell++) {
        const two_samples *now = (const two_samples *)(samples + cell * STF_PERIOD),
                          *next = now + STF_PERIOD / 2;
        two_samples sum = {0}, energy = {0}, straight = {0}, crossed = {0};
        for (size_t i = 0; i < STF_PERIOD / 2; i++) {
            sum += now[i];
            energy += now[i] * now[i];
            straight += now[i] * next[i];
            crossed += now[i] * (two_samples){next[i][1], next[i][0], next[i][3], next[i][2]};
        }
        split_set(self->sum, cell, (lane_complex){sum[0] + sum[2], sum[1] + sum[3]});
        self->energy[cell] = (energy[0] + energy[2]) + (energy[1] + energy[3]);
        self->product.re[cell] = (straight[0] + straight[2]) + (straight[1] + straight[3]);
        self->product.im[cell] = (crossed[0] + crossed[2]) - (crossed[1] + crossed[3]);
    }
}

/* The field has no mean, whereas a radio's DC may jump with its gain. The subtraction leaves rounding errors,
 * which a little of the energy covers. */
VECTORISED static void remove_cell_means(const stf_detector *self, size_t n_cells)
{
#pragma omp simd
    for (size_t cell = 0; cell < n_cells; cell++) {
        const lane_complex mean = lane_scaled(split_get(self->sum, cell), 1.f / STF_PERIOD);
        const lane_complex shared = lane_times(split_get(self->sum, cell + 1), lane_conjugate(mean));
        split_set(self->product, cell, lane_minus(split_get(self->product, cell), shared));
        self->energy[cell] = 1.0001f * self->energy[cell] - STF_PERIOD * lane_power(mean);
    }
}

VECTORISED static void sum_windows(const float *cells, size_t n_windows, float *restrict windows)
{
    for (size_t first = 0; first < n_windows; first++) {
        float sum = 0;
        for (size_t i = 0; i < WINDOW_CELLS; i++)
            sum += cells[first + i];
        windows[first] = sum;
    }
}

LANE_INLINE lane_complex lasting_part(split_complex window, size_t cell)
{
    return lane_scaled(
        lane_plus(split_get(window, cell + LATER_CELL), split_get(window, cell + LATER_CELL + WINDOW_CELLS)),
        0.5f);
}

VECTORISED static void rate_cells(const stf_detector *self, size_t n_cells)
{
#pragma omp simd
    for (size_t cell = 0; cell < n_cells; cell++) {
        const float energy = (self->window_energy[cell] + self->window_energy[cell + 1]) / 2;
        const float scale = 1 / (energy + FLT_MIN);
        const lane_complex all = split_get(self->window, cell);
        const lane_complex own = lane_minus(all, lasting_part(self->window, cell));
        const float squared = lane_min(lane_power(lane_scaled(all, scale)),
                                       lane_power(lane_scaled(own, scale)) / LEAST_OWN_POWER);
        self->strength[cell] = squared > LEAST_CORRELATION * LEAST_CORRELATION ? squared * energy : 0;
    }
}

static bool is_peak(const float *strength)
{
    for (int distance = 1; distance <= RIVAL_CELLS; distance++)
        if (strength[-distance] >= *strength || strength[distance] > *strength)
            return false;
    return true;
}

/* What lasts is taken off only if it is clearly a tone's, as it brings its own noise. */
static double frequency_at(const stf_detector *self, size_t cell)
{
    const lane_complex all = split_get(self->window, cell), lasting = lasting_part(self->window, cell);
    const bool has_tone = hypotf(lasting.re, lasting.im) > LEAST_CORRELATION * self->window_energy[cell];
    const lane_complex own = has_tone ? lane_minus(all, lasting) : all;
    return cycles_of(own.re + I * own.im) / STF_PERIOD;
}

size_t stf_detect(stf_detector *self, const float complex *samples, size_t n_samples, stf_candidate *found)
{
    const size_t n_own = divide_up(n_samples, STF_PERIOD), n_rated = n_own + 2 * (size_t)RIVAL_CELLS;
    const size_t n_cells = n_rated + CELLS_AFTER, n_windows = n_cells - WINDOW_CELLS;
    sum_cells(self, samples - (ptrdiff_t)RIVAL_CELLS * STF_PERIOD, n_cells);
    remove_cell_means(self, n_cells - 1);
    sum_windows(self->product.re, n_windows, self->window.re);
    sum_windows(self->product.im, n_windows, self->window.im);
    sum_windows(self->energy, n_windows, self->window_energy);
    rate_cells(self, n_rated);

    size_t n_found = 0;
    for (size_t cell = RIVAL_CELLS; cell < RIVAL_CELLS + n_own; cell++)
        if (self->strength[cell] > 0 && is_peak(self->strength + cell))
            found[n_found++] = (stf_candidate){(long)(cell - RIVAL_CELLS) * STF_PERIOD, self->strength[cell],
                                               frequency_at(self, cell)};
    return n_found;
}
