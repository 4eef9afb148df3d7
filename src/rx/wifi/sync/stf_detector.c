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
    TAIL_CELL = WINDOW_CELLS - 2,
    RIVAL_CELLS = STF_LEAST_SPACING / STF_PERIOD - 1,
    CELLS_AFTER = LATER_CELL + 2 * WINDOW_CELLS, /* That a cell's score reads. */
};

/* At a tone's Es/N0 of 0 dB the field's correlation is 0.45, with a deviation of 0.06. Noise has an RMS of
 * 0.085, and so passes this about once in 40,000 samples. */
static const float LEAST_CORRELATION = 0.24f;
static const float LEAST_OWN_POWER = 0.5f; /* Of that, squared, once what lasts is taken off. */
static const float LEAST_TAIL_CORRELATION = 0.75f;
static const float LEAST_ENERGY = 1e-24f; /* Far above what underflows. */

struct stf_detector {
    void *memory;
    split_complex sum, product, window; /* A product is of a cell with the next. */
    float *energy, *score;
};

static void lay_out(stf_detector *self, arena *memory, size_t n_cells)
{
    self->sum = (split_complex){arena_floats(memory, n_cells), arena_floats(memory, n_cells)};
    self->product = (split_complex){arena_floats(memory, n_cells), arena_floats(memory, n_cells)};
    self->window = (split_complex){arena_floats(memory, n_cells), arena_floats(memory, n_cells)};
    self->energy = arena_floats(memory, n_cells);
    self->score = arena_floats(memory, n_cells);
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
LANE_INLINE float energy_about_mean(const stf_detector *self, size_t cell)
{
    return 1.0001f * self->energy[cell] - lane_power(split_get(self->sum, cell)) / STF_PERIOD;
}

/* Each cell is scaled by its own energy, so that a step in level neither hides a field nor mimics one. */
VECTORISED static void correlate_cells(const stf_detector *self, size_t n_cells)
{
#pragma omp simd
    for (size_t cell = 0; cell < n_cells; cell++) {
        const lane_complex mean = lane_scaled(split_get(self->sum, cell), 1.f / STF_PERIOD);
        const lane_complex shared = lane_times(split_get(self->sum, cell + 1), lane_conjugate(mean));
        const float energy = (energy_about_mean(self, cell) + energy_about_mean(self, cell + 1)) / 2;
        split_set(
            self->product, cell,
            lane_scaled(lane_minus(split_get(self->product, cell), shared), 1 / (energy + LEAST_ENERGY)));
    }
}

VECTORISED static void average_windows(const float *cells, size_t n_windows, float *restrict windows)
{
#pragma omp simd
    for (size_t first = 0; first < n_windows; first++) {
        const float *cell = cells + first;
        windows[first] =
            (cell[0] + cell[1] + cell[2] + cell[3] + cell[4] + cell[5] + cell[6] + cell[7] + cell[8]) *
            (1.f / WINDOW_CELLS);
    }
}

LANE_INLINE lane_complex mean_of_two(split_complex values, size_t first, size_t distance)
{
    return lane_scaled(lane_plus(split_get(values, first), split_get(values, first + distance)), 0.5f);
}

LANE_INLINE lane_complex lasting_part(const stf_detector *self, size_t cell)
{
    return mean_of_two(self->window, cell + LATER_CELL, WINDOW_CELLS);
}

VECTORISED static void rate_cells(const stf_detector *self, size_t n_cells)
{
#pragma omp simd
    for (size_t cell = 0; cell < n_cells; cell++) {
        const lane_complex all = split_get(self->window, cell);
        const float whole = lane_min(lane_power(all),
                                     lane_power(lane_minus(all, lasting_part(self, cell))) / LEAST_OWN_POWER);
        const float tail = lane_power(mean_of_two(self->product, cell + TAIL_CELL, 1));
        const float after = lane_power(mean_of_two(self->product, cell + WINDOW_CELLS, 1));
        const bool has_tail = (tail > LEAST_TAIL_CORRELATION * LEAST_TAIL_CORRELATION) & (after < tail / 2);
        self->score[cell] =
            (whole > LEAST_CORRELATION * LEAST_CORRELATION ? whole : 0) + (has_tail ? tail / 4 : 0);
    }
}

static bool is_peak(const float *score)
{
    for (int distance = 1; distance <= RIVAL_CELLS; distance++)
        if (score[-distance] >= *score || score[distance] > *score)
            return false;
    return true;
}

/* What lasts is taken off only if it is clearly a tone's, as it brings its own noise. */
static stf_candidate candidate_at(const stf_detector *self, size_t cell)
{
    const lane_complex all = split_get(self->window, cell), lasting = lasting_part(self, cell);
    const lane_complex tail = mean_of_two(self->product, cell + TAIL_CELL, 1);
    const bool has_tone = lane_power(lasting) > LEAST_CORRELATION * LEAST_CORRELATION;
    const bool is_buried = 4 * lane_power(all) < lane_power(tail);
    const lane_complex own = is_buried ? tail : has_tone ? lane_minus(all, lasting) : all;
    return (stf_candidate){.start = (long)(cell - RIVAL_CELLS) * STF_PERIOD,
                           .strength = self->score[cell] * self->energy[cell + TAIL_CELL],
                           .frequency = cycles_of(own.re + I * own.im) / STF_PERIOD};
}

size_t stf_detect(stf_detector *self, const float complex *samples, size_t n_samples, stf_candidate *found)
{
    const size_t n_own = divide_up(n_samples, STF_PERIOD), n_rated = n_own + 2 * (size_t)RIVAL_CELLS;
    const size_t n_cells = n_rated + CELLS_AFTER, n_windows = n_cells - WINDOW_CELLS;
    sum_cells(self, samples - (ptrdiff_t)RIVAL_CELLS * STF_PERIOD, n_cells);
    correlate_cells(self, n_cells - 1);
    average_windows(self->product.re, n_windows, self->window.re);
    average_windows(self->product.im, n_windows, self->window.im);
    rate_cells(self, n_rated);

    size_t n_found = 0;
    for (size_t cell = RIVAL_CELLS; cell < RIVAL_CELLS + n_own; cell++)
        if (self->score[cell] > 0 && is_peak(self->score + cell))
            found[n_found++] = candidate_at(self, cell);
    return n_found;
}
