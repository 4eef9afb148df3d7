/* The mask spans more decades than an FIR filter can. So this is a cascade of first-order shelves, three to
 * a decade, the usual way to make 1/f noise. Each is deepened by the error that is left across its own band,
 * until all is within 1 dB. Real poles cannot make the sharp corner at 100 Hz, so a resonator does. */
#include "tx/mask_filter.h"

#include <math.h>

#include "base/arith.h"

enum { MASK_POINTS = 6, SHELVES_PER_DECADE = 3, N_FITTING_ROUNDS = 10 };
static const double first_point_hz = 100, lowest_edge_hz = 5;
static const double highest_edge = 0.35; /* Of the sample rate. */

/* In dBc/Hz, a decade apart. */
static const double mask_points[][MASK_POINTS] = {
    [PHASE_MASK_TYPICAL] = {-25, -50, -73, -93, -103, -114},
    [PHASE_MASK_CRITICAL] = {-25, -50, -73, -85, -103, -114},
};

static double mask_db(phase_mask mask, double hz)
{
    const double at = fmin(fmax(log10(hz / first_point_hz), 0), MASK_POINTS - 1);
    const size_t below = MIN((size_t)at, MASK_POINTS - 2);
    const double *point = &mask_points[mask][below];
    return point[0] + (point[1] - point[0]) * (at - (double)below);
}

/* Frequencies are in cycles a sample. Shelf i lies between edges i and i + 1, counted from the top. */
static double edge(double index)
{
    return highest_edge * pow(10, -index / SHELVES_PER_DECADE);
}

static double shortfall_db(const mask_filter *self, phase_mask mask, double sample_rate_hz, size_t edge_index)
{
    const double frequency = edge((double)edge_index);
    const double complex delay = cexp(-2 * M_PI * I * frequency);
    double complex response = self->corner_residue / (1 - self->corner_pole * delay) +
                              conj(self->corner_residue) / (1 - conj(self->corner_pole) * delay);
    for (const mask_shelf *shelf = self->shelves; shelf < self->shelves + self->n_shelves; shelf++)
        response *= (1 - shelf->zero * delay) / (1 - shelf->pole * delay);
    return mask_db(mask, frequency * sample_rate_hz) - 20 * log10(cabs(response)) +
           10 * log10(sample_rate_hz);
}

/* With a Q of 1, and a zero at the same frequency. */
static void place_corner(mask_filter *self, double frequency)
{
    const double corner_rad = 2 * M_PI * frequency;
    const double complex pole = self->corner_pole = cexp(corner_rad * cexp(2 * M_PI * I / 3));
    self->corner_residue = (pole - exp(-corner_rad)) / (pole - conj(pole));
}

static void place_shelves(mask_filter *self, const double *depths_db)
{
    for (size_t i = 0; i < self->n_shelves; i++) {
        const double centre_rad = 2 * M_PI * edge((double)i + 0.5), spread = pow(10, depths_db[i] / 40);
        self->shelves[i].pole = exp(-centre_rad / spread);
        self->shelves[i].zero = exp(-centre_rad * spread);
    }
}

void mask_filter_init(mask_filter *self, phase_mask mask, double sample_rate_hz)
{
    *self = (mask_filter){0};
    while (self->n_shelves < MASK_FILTER_MAX_SHELVES &&
           edge((double)self->n_shelves) * sample_rate_hz > lowest_edge_hz)
        self->n_shelves++;
    place_corner(self, fmin(first_point_hz / sample_rate_hz, highest_edge));

    double depths_db[MASK_FILTER_MAX_SHELVES] = {0};
    for (int round = 0; round < N_FITTING_ROUNDS; round++) {
        for (size_t i = 0; i < self->n_shelves; i++)
            depths_db[i] +=
                shortfall_db(self, mask, sample_rate_hz, i + 1) - shortfall_db(self, mask, sample_rate_hz, i);
        place_shelves(self, depths_db);
    }

    double sum_db = 0;
    for (size_t i = 0; i <= self->n_shelves; i++)
        sum_db += shortfall_db(self, mask, sample_rate_hz, i);
    self->gain = pow(10, sum_db / (double)(self->n_shelves + 1) / 20);
}

double mask_filter_next(mask_filter *self, double normal)
{
    self->corner_state = self->corner_pole * self->corner_state + self->gain * normal;
    double value = 2 * creal(self->corner_residue * self->corner_state);
    for (mask_shelf *shelf = self->shelves; shelf < self->shelves + self->n_shelves; shelf++) {
        const double out = value + shelf->state;
        shelf->state = shelf->pole * out - shelf->zero * value;
        value = out;
    }
    return value;
}
