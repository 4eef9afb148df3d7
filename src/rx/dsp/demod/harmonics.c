#include "rx/dsp/demod/harmonics.h"

#include "base/arith.h"
#include "base/cpu.h"

#define SAME_RADIUS 1e-3f
#define LEAST_STRENGTH 2e-5f /* The mean of w^2. At this, the longest frame shows nothing. */
#define LEAST_STRENGTH_RATIO 0.02f

enum { MOST_ESN0_DB = 25 }; /* Past it, rings are thinner than the bins. */

typedef float by_radius[RADIUS_BINS];

/* A constellation's points at one radius. */
typedef struct {
    float radius, share;
    lane_complex moment[1 + MAX_HARMONIC_ORDER]; /* The mean of e^(-j h angle). */
} ring;

TWIN static float radius_of(const constellation *table, size_t label)
{
    return sqrtf(lane_power(lane_get(table->points, label)));
}

TWIN static bool has_radius(const constellation *table, size_t label, float radius)
{
    return fabsf(radius_of(table, label) - radius) < SAME_RADIUS;
}

TWIN bool has_constant_envelope(const constellation *table)
{
    for (size_t label = 0; label < constellation_size(table); label++)
        if (!has_radius(table, label, 1))
            return false;
    return true;
}

/* The ring through a point, whose other points are marked as taken. */
TWIN static void take_ring(ring *found, const constellation *table, size_t first_label, bool *taken)
{
    memset(found, 0, sizeof *found);
    found->radius = radius_of(table, first_label);
    const float per_radius = found->radius > SAME_RADIUS ? 1 / found->radius : 0;
    float n_points = 0;
    for (size_t label = first_label; label < constellation_size(table); label++) {
        if (taken[label] || !has_radius(table, label, found->radius))
            continue;
        taken[label] = true;
        n_points++;
        const lane_complex back = lane_scaled(lane_conjugate(lane_get(table->points, label)), per_radius);
        lane_complex power = {1, 0};
        for (unsigned order = 1; order <= MAX_HARMONIC_ORDER; order++) {
            power = lane_times(power, back);
            found->moment[order] = lane_plus(found->moment[order], power);
        }
    }
    for (unsigned order = 1; order <= MAX_HARMONIC_ORDER; order++)
        found->moment[order] = lane_scaled(found->moment[order], 1 / n_points);
    found->share = n_points / (float)constellation_size(table);
}

/* The first harmonic that the ring shows; 0 for none. */
TWIN static unsigned ring_order(const ring *points)
{
    const float least_power = 0.01f;
    for (unsigned order = 1; order <= MAX_HARMONIC_ORDER; order++)
        if (lane_power(points->moment[order]) > least_power)
            return order;
    return 0;
}

struct radial_model {
    by_radius radius, density;
    by_radius re[1 + MAX_HARMONIC_ORDER], im[1 + MAX_HARMONIC_ORDER]; /* Density times w, by order. */
    bool shown[1 + MAX_HARMONIC_ORDER];
    by_radius ratio[1 + MAX_HARMONIC_ORDER]; /* For add_ring. */
};

TWIN void harmonics_init(harmonic_set *set, arena *memory)
{
    set->table.n_bits = 0;
    set->model = (radial_model *)arena_take(memory, 1, sizeof(radial_model));
}

/* At radius r, a point at radius a has Rice's density, and its angle is spread so that harmonic h shrinks
 * by I_h(x) / I_0(x), with x = 2 r a / N0. The ratios of neighbouring Bessel functions are stable downwards
 * from Amos's bound. */
VECTORISED static void add_ring(radial_model *model, const ring *points, float noise)
{
    const float top = MAX_HARMONIC_ORDER;
    TEAM_LOCAL by_radius x, density;
    by_radius *ratio = model->ratio;
    TEAM_FOR (bin, RADIUS_BINS) {
        const float r = model->radius[bin], miss = r - points->radius;
        x[bin] = 2 * r * points->radius / noise;
        const float gaussian = lane_exp2(lane_max(-LOG2_E * miss * miss / noise, -40));
        density[bin] = points->share * r * gaussian / sqrtf(1 + TWO_PI * x[bin]);
        model->density[bin] += density[bin];
        ratio[MAX_HARMONIC_ORDER][bin] =
            x[bin] / (top - 0.5f + sqrtf(x[bin] * x[bin] + (top + 0.5f) * (top + 0.5f)));
    }
    for (int order = MAX_HARMONIC_ORDER - 1; order >= 1; order--)
        TEAM_FOR (bin, RADIUS_BINS)
            ratio[order][bin] = x[bin] / (2 * (float)order + x[bin] * ratio[order + 1][bin]);

    const float negligible = 1e-20f; /* Keeps clear of denormals. */
    for (int order = 1; order <= MAX_HARMONIC_ORDER; order++) {
        const float re = points->moment[order].re, im = points->moment[order].im;
        TEAM_FOR (bin, RADIUS_BINS) {
            density[bin] = lane_max(density[bin] * ratio[order][bin], negligible);
            model->re[order][bin] += density[bin] * re;
            model->im[order][bin] += density[bin] * im;
        }
    }
}

/* Projects w on its main direction, and returns the mean of its square. */
TWIN static float fit_harmonic(harmonic *out, const radial_model *model, unsigned order)
{
    double squares_re = 0, squares_im = 0;
    for (size_t bin = 0; bin < RADIUS_BINS; bin++) {
        const lane_complex value = {model->re[order][bin], model->im[order][bin]};
        const lane_complex square = lane_times(value, lane_scaled(value, 1 / model->density[bin]));
        squares_re += square.re;
        squares_im += square.im;
    }
    const float angle = atan2f((float)squares_im, (float)squares_re) / 2;
    out->order = order;
    out->direction = (lane_complex){cosf(angle), sinf(angle)};

    double strength = 0, total = 0;
    for (size_t bin = 0; bin < RADIUS_BINS; bin++) {
        const float along =
            model->re[order][bin] * out->direction.re + model->im[order][bin] * out->direction.im;
        out->weight[bin] = along / model->density[bin];
        strength += (double)out->weight[bin] * along;
        total += model->density[bin];
    }
    return (float)(strength / total);
}

TWIN static void keep_strongest(harmonic_set *set, radial_model *model)
{
    float least = LEAST_STRENGTH;
    for (set->n_harmonics = 0; set->n_harmonics < MAX_HARMONICS; set->n_harmonics++) {
        harmonic *best = &set->harmonics[set->n_harmonics];
        float most = 0;
        for (unsigned order = 1; order <= MAX_HARMONIC_ORDER; order++) {
            harmonic candidate;
            const float strength = model->shown[order] ? fit_harmonic(&candidate, model, order) : 0;
            if (strength > most) {
                most = strength;
                *best = candidate;
            }
        }
        if (most < least)
            return;
        model->shown[best->order] = false;
        least = fmaxf(least, LEAST_STRENGTH_RATIO * most);
    }
}

TWIN static bool suits(const harmonic_set *set, const constellation *table, int esn0_db)
{
    bool same = set->table.n_bits == table->n_bits && set->esn0_db == esn0_db;
    for (size_t label = 0; same && label < constellation_size(table); label++)
        same =
            lane_power(lane_minus(lane_get(set->table.points, label), lane_get(table->points, label))) == 0;
    return same;
}

TWIN static void begin_design(harmonic_set *set, const constellation *table, int esn0_db, float noise)
{
    set->table.n_bits = table->n_bits;
    set->esn0_db = esn0_db;
    set->n_rings = 0;
    float outermost = 0;
    for (size_t label = 0; label < constellation_size(table); label++) {
        set->table.points[label] = table->points[label];
        outermost = fmaxf(outermost, radius_of(table, label));
    }
    const float n_deviations = 2.5f;
    set->bins_per_radius = RADIUS_BINS / (outermost + n_deviations * sqrtf(noise));
}

TWIN static void clear_model(radial_model *model, float bins_per_radius)
{
    TEAM_FOR (bin, RADIUS_BINS) {
        model->radius[bin] = ((float)bin + 0.5f) / bins_per_radius;
        model->density[bin] = 0;
    }
    TEAM_FOR (order, 1 + MAX_HARMONIC_ORDER) {
        memset(model->re[order], 0, sizeof(by_radius));
        memset(model->im[order], 0, sizeof(by_radius));
        model->shown[order] = false;
    }
}

TWIN void harmonics_design(harmonic_set *set, const constellation *table, float noise)
{
    const int esn0_db = MIN((int)lrintf(-10 * log10f(noise)), (int)MOST_ESN0_DB);
    if (suits(set, table, esn0_db))
        return;
    noise = powf(10, (float)-esn0_db / 10);
    TEAM_ONCE(begin_design(set, table, esn0_db, noise));

    radial_model *model = set->model;
    TEAM_LOCAL ring points;
    TEAM_LOCAL bool taken[CONSTELLATION_MAX_POINTS];
    clear_model(model, set->bins_per_radius);
    TEAM_FOR (label, CONSTELLATION_MAX_POINTS)
        taken[label] = false;
    for (size_t label = 0; label < constellation_size(table); label++) {
        if (taken[label])
            continue;
        TEAM_ONCE(take_ring(&points, table, label, taken));
        add_ring(model, &points, noise);
        TEAM_ONCE(model->shown[ring_order(&points)] = true);
        TEAM_ONCE(set->n_rings++);
    }
    TEAM_ONCE(keep_strongest(set, model));
}
