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
    float complex moment[1 + MAX_HARMONIC_ORDER]; /* The mean of e^(-j h angle). */
} ring;

static bool same_radius(float complex point, float radius)
{
    return fabsf(sqrtf(crealf(point * conjf(point))) - radius) < SAME_RADIUS;
}

bool has_constant_envelope(const constellation *table)
{
    for (size_t label = 0; label < constellation_size(table); label++)
        if (!same_radius(table->points[label], 1))
            return false;
    return true;
}

/* The ring through a point, whose other points are marked as taken. */
static ring take_ring(const constellation *table, size_t first_label, bool *taken)
{
    ring found = {.radius = cabsf(table->points[first_label])};
    float n_points = 0;
    for (size_t label = first_label; label < constellation_size(table); label++) {
        if (taken[label] || !same_radius(table->points[label], found.radius))
            continue;
        taken[label] = true;
        n_points++;
        const float complex back =
            found.radius > SAME_RADIUS ? conjf(table->points[label]) / found.radius : 0;
        float complex power = 1;
        for (unsigned order = 1; order <= MAX_HARMONIC_ORDER; order++) {
            power *= back;
            found.moment[order] += power;
        }
    }
    for (unsigned order = 1; order <= MAX_HARMONIC_ORDER; order++)
        found.moment[order] /= n_points;
    found.share = n_points / (float)constellation_size(table);
    return found;
}

/* The first harmonic that the ring shows; 0 for none. */
static unsigned ring_order(const ring *points)
{
    const float least_power = 0.01f;
    for (unsigned order = 1; order <= MAX_HARMONIC_ORDER; order++)
        if (crealf(points->moment[order] * conjf(points->moment[order])) > least_power)
            return order;
    return 0;
}

typedef struct {
    by_radius radius, density;
    by_radius re[1 + MAX_HARMONIC_ORDER], im[1 + MAX_HARMONIC_ORDER]; /* Density times w, by order. */
    bool shown[1 + MAX_HARMONIC_ORDER];
} radial_model;

/* At radius r, a point at radius a has Rice's density, and its angle is spread so that harmonic h shrinks
 * by I_h(x) / I_0(x), with x = 2 r a / N0. The ratios of neighbouring Bessel functions are stable downwards
 * from Amos's bound. */
VECTORISED static void add_ring(radial_model *model, const ring *points, float noise)
{
    const float top = MAX_HARMONIC_ORDER;
    by_radius x, density, ratio[1 + MAX_HARMONIC_ORDER];
    for (int bin = 0; bin < RADIUS_BINS; bin++) {
        const float r = model->radius[bin], miss = r - points->radius;
        x[bin] = 2 * r * points->radius / noise;
        const float gaussian = lane_exp2(lane_max(-LOG2_E * miss * miss / noise, -40));
        density[bin] = points->share * r * gaussian / sqrtf(1 + TWO_PI * x[bin]);
        model->density[bin] += density[bin];
        ratio[MAX_HARMONIC_ORDER][bin] =
            x[bin] / (top - 0.5f + sqrtf(x[bin] * x[bin] + (top + 0.5f) * (top + 0.5f)));
    }
    for (int order = MAX_HARMONIC_ORDER - 1; order >= 1; order--)
        for (int bin = 0; bin < RADIUS_BINS; bin++)
            ratio[order][bin] = x[bin] / (2 * (float)order + x[bin] * ratio[order + 1][bin]);

    const float negligible = 1e-20f; /* Keeps clear of denormals. */
    for (int order = 1; order <= MAX_HARMONIC_ORDER; order++) {
        const float re = crealf(points->moment[order]), im = cimagf(points->moment[order]);
        for (int bin = 0; bin < RADIUS_BINS; bin++) {
            density[bin] = lane_max(density[bin] * ratio[order][bin], negligible);
            model->re[order][bin] += density[bin] * re;
            model->im[order][bin] += density[bin] * im;
        }
    }
}

/* Projects w on its main direction, and returns the mean of its square. */
static float fit_harmonic(harmonic *out, const radial_model *model, unsigned order)
{
    double complex squares = 0;
    for (size_t bin = 0; bin < RADIUS_BINS; bin++) {
        const double complex value = model->re[order][bin] + I * model->im[order][bin];
        squares += value * value / model->density[bin];
    }
    const double angle = carg(squares) / 2;
    *out = (harmonic){.order = order, .direction = {(float)cos(angle), (float)sin(angle)}};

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

static void keep_strongest(harmonic_set *set, radial_model *model)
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

void harmonics_design(harmonic_set *set, const constellation *table, float noise)
{
    const int esn0_db = MIN((int)lrintf(-10 * log10f(noise)), MOST_ESN0_DB);
    const size_t n_points = constellation_size(table);
    bool same = set->esn0_db == esn0_db && set->table.n_bits == table->n_bits;
    for (size_t label = 0; same && label < n_points; label++)
        same = set->table.points[label] == table->points[label];
    if (same)
        return;
    set->table = *table;
    set->esn0_db = esn0_db;
    noise = powf(10, (float)-esn0_db / 10);

    float outermost = 0;
    for (size_t label = 0; label < n_points; label++)
        outermost = fmaxf(outermost, cabsf(table->points[label]));
    const float n_deviations = 2.5f;
    set->bins_per_radius = RADIUS_BINS / (outermost + n_deviations * sqrtf(noise));

    radial_model model = {0};
    for (int bin = 0; bin < RADIUS_BINS; bin++)
        model.radius[bin] = ((float)bin + 0.5f) / set->bins_per_radius;
    bool taken[CONSTELLATION_MAX_POINTS] = {0};
    set->n_rings = 0;
    for (size_t label = 0; label < n_points; label++) {
        if (taken[label])
            continue;
        const ring points = take_ring(table, label, taken);
        set->n_rings++;
        add_ring(&model, &points, noise);
        model.shown[ring_order(&points)] = true;
    }
    keep_strongest(set, &model);
}
