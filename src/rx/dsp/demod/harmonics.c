#include "rx/dsp/demod/harmonics.h"

#include "base/arith.h"
#include "base/cpu.h"

#define SAME_RADIUS 1e-3f
#define LEAST_STRENGTH 2e-5f /* The mean of w^2. At this, the longest frame shows nothing. */
#define LEAST_STRENGTH_RATIO 0.02f
#define LEAST_MOMENT_POWER 0.01f /* A ring's mean of e^(-j h angle), squared: for harmonic h to show, */
#define EVEN_MOMENT_POWER 0.99f  /* and for its points to be evenly spaced. */

enum {
    MOST_ESN0_DB = 25, /* Past it, rings are thinner than the bins. */
    BIN_LANES = TEAM_LANES(RADIUS_BINS),
};

typedef float by_radius[RADIUS_BINS];

/* A constellation's points by radius and angle. */
typedef struct {
    float radius[CONSTELLATION_MAX_POINTS], turns[CONSTELLATION_MAX_POINTS];
    uint8_t first_of_ring[CONSTELLATION_MAX_POINTS]; /* The lowest label at the same radius. */
    int16_t n_in_ring[CONSTELLATION_MAX_POINTS];     /* By that label; 0 for the others. */
    int count;
} polar_points;

/* Those at one radius. */
typedef struct {
    float radius, share;
    float moment_re[1 + MAX_HARMONIC_ORDER], moment_im[1 + MAX_HARMONIC_ORDER]; /* Mean of e^(-j h angle). */
} ring;

struct radial_model {
    by_radius radius, density;
    by_radius re[1 + MAX_HARMONIC_ORDER], im[1 + MAX_HARMONIC_ORDER]; /* Density times w, by order. */
    bool shown[1 + MAX_HARMONIC_ORDER];
    harmonic fitted[1 + MAX_HARMONIC_ORDER];
    float strength[1 + MAX_HARMONIC_ORDER];
};

TWIN void harmonics_init(harmonic_set *set, arena *memory)
{
    set->table.n_bits = 0;
    set->model = (radial_model *)arena_take(memory, 1, sizeof(radial_model));
}

TWIN static float radius_of(const constellation *table, size_t label)
{
    return sqrtf(lane_power(lane_get(table->points, label)));
}

TWIN bool has_constant_envelope(const constellation *table)
{
    for (size_t label = 0; label < constellation_size(table); label++)
        if (!(fabsf(radius_of(table, label) - 1) < SAME_RADIUS))
            return false;
    return true;
}

TWIN static void sort_into_rings(polar_points *points, const constellation *table)
{
    TEAM_ONCE(points->count = (int)constellation_size(table));
    TEAM_FOR (label, points->count) {
        const lane_complex point = lane_get(table->points, label);
        points->radius[label] = radius_of(table, label);
        points->turns[label] = atan2f(point.im, point.re) / TWO_PI;
    }
    TEAM_FOR (label, points->count) {
        int first = 0;
        while (first < label && !(fabsf(points->radius[first] - points->radius[label]) < SAME_RADIUS))
            first++;
        points->first_of_ring[label] = (uint8_t)first;
    }
    TEAM_FOR (first, points->count) {
        int16_t n_points = 0;
        for (int label = first; label < points->count; label++)
            n_points = (int16_t)(n_points + (points->first_of_ring[label] == first));
        points->n_in_ring[first] = n_points;
    }
}

VECTORISED static void take_ring(ring *found, const polar_points *points, int first_label)
{
    enum { LANES = TEAM_LANES(MAX_HARMONIC_ORDER) };
    const int n_points = points->n_in_ring[first_label];
    const float radius = points->radius[first_label];
    const float weight = radius > SAME_RADIUS ? 1 / (float)n_points : 0;
    TEAM_ONCE(found->radius = radius, found->share = (float)n_points / (float)points->count);
    TEAM_FOR (piece, MAX_HARMONIC_ORDER / LANES) {
        const int lowest = 1 + piece * LANES;
        float re[LANES] = {0}, im[LANES] = {0};
        for (int label = first_label; label < points->count; label++) {
            if (points->first_of_ring[label] != first_label)
                continue;
            for (int i = 0; i < LANES; i++) {
                const lane_complex back = lane_phasor(-(float)(lowest + i) * points->turns[label]);
                re[i] += weight * back.re;
                im[i] += weight * back.im;
            }
        }
        memcpy(found->moment_re + lowest, re, sizeof re);
        memcpy(found->moment_im + lowest, im, sizeof im);
    }
}

/* Evenly spaced points show one harmonic, as its multiples add next to nothing. Others may show any. */
TWIN static void mark_shown(bool *shown, const ring *points)
{
    for (unsigned order = 1; order <= MAX_HARMONIC_ORDER; order++) {
        const float power = lane_power((lane_complex){points->moment_re[order], points->moment_im[order]});
        if (power > LEAST_MOMENT_POWER)
            shown[order] = true;
        if (power > EVEN_MOMENT_POWER)
            return;
    }
}

/* At radius r, a point at radius a has Rice's density, and its angle is spread so that harmonic h shrinks
 * by I_h(x) / I_0(x), with x = 2 r a / N0. The ratios of neighbouring Bessel functions are stable downwards
 * from Amos's bound. */
VECTORISED static void add_ring(radial_model *restrict model, const ring *restrict points, float noise)
{
    const float top = MAX_HARMONIC_ORDER;
    const float negligible = 1e-20f; /* Keeps clear of denormals. */
    TEAM_FOR (piece, RADIUS_BINS / BIN_LANES) {
        const int first = piece * BIN_LANES;
        float x[BIN_LANES], density[BIN_LANES], ratio[1 + MAX_HARMONIC_ORDER][BIN_LANES];
        for (int i = 0; i < BIN_LANES; i++) {
            const float r = model->radius[first + i], miss = r - points->radius;
            x[i] = 2 * r * points->radius / noise;
            const float gaussian = lane_exp2(lane_max(-LOG2_E * miss * miss / noise, -40));
            density[i] = points->share * r * gaussian / sqrtf(1 + TWO_PI * x[i]);
            model->density[first + i] += density[i];
            ratio[MAX_HARMONIC_ORDER][i] =
                x[i] / (top - 0.5f + sqrtf(x[i] * x[i] + (top + 0.5f) * (top + 0.5f)));
        }
        TEAM_UNROLL
        for (int order = MAX_HARMONIC_ORDER - 1; order >= 1; order--)
            for (int i = 0; i < BIN_LANES; i++)
                ratio[order][i] = x[i] / (2 * (float)order + x[i] * ratio[order + 1][i]);
        TEAM_UNROLL
        for (int order = 1; order <= MAX_HARMONIC_ORDER; order++) {
            for (int i = 0; i < BIN_LANES; i++) {
                density[i] = lane_max(density[i] * ratio[order][i], negligible);
                model->re[order][first + i] += density[i] * points->moment_re[order];
                model->im[order][first + i] += density[i] * points->moment_im[order];
            }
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

/* Fisher's information on the phase in one symbol. */
TWIN static float information_of(const radial_model *model, unsigned order)
{
    return 2 * (float)(order * order) * model->strength[order];
}

/* The same for a ring of too many points to show a harmonic. Noise spreads their angles as a Gaussian. */
TWIN static float information_beyond(const ring *points, int n_points, float noise)
{
    const float order2 = (float)(n_points * n_points), radius2 = points->radius * points->radius;
    return n_points > MAX_HARMONIC_ORDER ? 2 * order2 * points->share * expf(-order2 * noise / (2 * radius2))
                                         : 0;
}

TWIN static void keep_strongest(harmonic_set *set, radial_model *model)
{
    float least = LEAST_STRENGTH;
    for (set->n_harmonics = 0; set->n_harmonics < MAX_HARMONICS; set->n_harmonics++) {
        unsigned best = 0;
        float most = 0;
        for (unsigned order = 1; order <= MAX_HARMONIC_ORDER; order++) {
            if (model->shown[order] && model->strength[order] > most) {
                most = model->strength[order];
                best = order;
            }
        }
        if (most < least)
            return;
        set->harmonics[set->n_harmonics] = model->fitted[best];
        model->shown[best] = false;
        least = fmaxf(least, LEAST_STRENGTH_RATIO * most);
    }
}

/* Whether the set holds less than half of all the information, of which no order holds `beyond`. */
TWIN static bool is_partial(const harmonic_set *set, const radial_model *model, float beyond)
{
    float kept = 0, total = beyond;
    for (size_t index = 0; index < set->n_harmonics; index++)
        kept += information_of(model, set->harmonics[index].order);
    for (unsigned order = 1; order <= MAX_HARMONIC_ORDER; order++)
        total += information_of(model, order);
    return 2 * kept < total;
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
    float outermost = 0;
    TEAM_FOR (label, constellation_size(table)) {
        set->table.points[label] = table->points[label];
        outermost = fmaxf(outermost, radius_of(table, label));
    }
    const float n_deviations = 2.5f;
    const float bins_per_radius = RADIUS_BINS / (team_max(outermost) + n_deviations * sqrtf(noise));
    TEAM_ONCE(set->table.n_bits = table->n_bits, set->esn0_db = esn0_db,
              set->bins_per_radius = bins_per_radius);

    radial_model *model = set->model;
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
    begin_design(set, table, esn0_db, noise);

    radial_model *model = set->model;
    TEAM_LOCAL polar_points points;
    TEAM_LOCAL ring found;
    sort_into_rings(&points, table);
    int n_rings = 0;
    float beyond = 0;
    for (int label = 0; label < points.count; label++) {
        if (points.n_in_ring[label] == 0)
            continue;
        take_ring(&found, &points, label);
        add_ring(model, &found, noise);
        TEAM_ONCE(mark_shown(model->shown, &found));
        n_rings++;
        beyond += information_beyond(&found, points.n_in_ring[label], noise);
    }
    const bool has_many_rings = n_rings > MAX_HARMONICS; /* Or else each has its own harmonic. */
    TEAM_FOR (order, 1 + MAX_HARMONIC_ORDER)
        if (model->shown[order] || has_many_rings)
            model->strength[order] = fit_harmonic(&model->fitted[order], model, order);
    TEAM_ONCE(keep_strongest(set, model), set->is_partial = has_many_rings && is_partial(set, model, beyond));
}
