#include "rx/dsp/equalise/rings.h"

#include "base/arith.h"
#include "base/cpu.h"

enum { N_BINS = MAGNITUDE_BINS, RIGID_STEPS = 6, FREE_STEPS = 40, BESSEL_ORDERS = 4 };

static const float SAME_RADIUS = 1e-3f;
static const float LEAST_NOISE = 2e-3f, LEAST_SIGNAL = 0.1f; /* Of the power. The bins resolve no less. */
static const float LEAST_CONTRAST = 0.1f; /* Between the kurtosis of noise and that of the constellation. */
static const float MOVED_NATS = 12;       /* What free radii must gain, */
static const float NATS_A_BAND = 2;       /* and more for each band past those that stay distinct. */
static const float SETTLED_NATS = 0.1f;

typedef float by_bin[N_BINS];

/* Parts values, which are in rising order, at their widest gaps, and numbers the groups. Returns how many. */
static size_t group_by_gaps(uint8_t *group_of, const float *values, size_t count, size_t max_groups)
{
    bool begins_group[CONSTELLATION_MAX_POINTS] = {false};
    size_t n_groups = 1;
    for (; n_groups < max_groups; n_groups++) {
        size_t widest = 0;
        float most = SAME_RADIUS;
        for (size_t i = 1; i < count; i++) {
            if (!begins_group[i] && values[i] - values[i - 1] > most) {
                most = values[i] - values[i - 1];
                widest = i;
            }
        }
        if (widest == 0)
            break;
        begins_group[widest] = true;
    }
    for (size_t i = 0, group = 0; i < count; i++)
        group_of[i] = (uint8_t)(group += begins_group[i]);
    return n_groups;
}

void ring_set_init(ring_set *rings, const constellation *table)
{
    const size_t n_points = constellation_size(table);
    float radii[CONSTELLATION_MAX_POINTS];
    uint8_t labels[CONSTELLATION_MAX_POINTS], ring_of[CONSTELLATION_MAX_POINTS];
    for (size_t label = 0; label < n_points; label++) {
        const float radius = sqrtf(lane_power(lane_get(table->points, label)));
        size_t place = label;
        for (; place > 0 && radii[place - 1] > radius; place--) {
            radii[place] = radii[place - 1];
            labels[place] = labels[place - 1];
        }
        radii[place] = radius;
        labels[place] = (uint8_t)label;
    }

    *rings = (ring_set){.count = group_by_gaps(ring_of, radii, n_points, MAX_RINGS)};
    for (size_t i = 0; i < n_points; i++) {
        rings->of_label[labels[i]] = ring_of[i];
        rings->share[ring_of[i]] += 1 / (float)n_points;
        rings->radius[ring_of[i]] += radii[i] / (float)n_points;
    }
    for (size_t ring = 0; ring < rings->count; ring++)
        rings->radius[ring] /= rings->share[ring];
    group_by_gaps(rings->band, rings->radius, rings->count, MAX_BANDS_OF_RINGS);
}

/* I1(x) / I0(x): the mean cosine of the angle between a point and its noisy copy. */
LANE_INLINE float mean_cosine(float x)
{
    const float top = BESSEL_ORDERS + 1;
    float ratio = x / (top - 0.5f + sqrtf(x * x + (top + 0.5f) * (top + 0.5f)));
    for (int order = BESSEL_ORDERS; order >= 1; order--)
        ratio = x / (2 * (float)order + x * ratio);
    return ratio;
}

/* Sums over the symbols, each weighed by its chance of being the ring's. */
typedef struct {
    float count[MAX_RINGS], along[MAX_RINGS]; /* The second is of their part in the point's direction. */
    float log_likelihood;
} ring_sums;

/* The first half of a step of expectation-maximisation. Also sets the fit's expected radii. */
VECTORISED static void share_among_rings(ring_sums *sums, ring_fit *fit, const ring_set *rings,
                                         const magnitude_histogram *histogram)
{
    by_bin density[MAX_RINGS], cosine[MAX_RINGS], total = {0}, expected = {0};
    const float precision = 1 / fit->noise, bin_width = 1 / histogram->bins_per_radius;
    for (size_t ring = 0; ring < rings->count; ring++) {
        const float radius = fit->radius[ring], scale = rings->share[ring] * precision;
#pragma omp simd
        for (int bin = 0; bin < N_BINS; bin++) {
            const float r = ((float)bin + 0.5f) * bin_width, x = 2 * r * radius * precision;
            const float s = sqrtf(x * x + 2.25f); /* I0(x) is nearly exp(s) / sqrt(s + 1/2). */
            const float exponent = s - x - (r - radius) * (r - radius) * precision;
            density[ring][bin] = scale * lane_exp2(lane_max(LOG2_E * exponent, -60)) / sqrtf(s + 0.5f);
            cosine[ring][bin] = mean_cosine(x);
            total[bin] += density[ring][bin];
            expected[bin] += density[ring][bin] * cosine[ring][bin] * radius;
        }
    }
    float log2_likelihood = 0, n_symbols = 0, area = 0; /* The last would be constant, were I0 exact. */
#pragma omp simd reduction(+ : log2_likelihood, n_symbols, area)
    for (int bin = 0; bin < N_BINS; bin++) {
        n_symbols += histogram->count[bin];
        area += total[bin] * ((float)bin + 0.5f);
        log2_likelihood += histogram->count[bin] * lane_log2(total[bin]);
        fit->expected_radius[bin] = expected[bin] / total[bin];
        total[bin] = histogram->count[bin] / total[bin];
    }
    sums->log_likelihood = LN_2 * log2_likelihood - n_symbols * logf(area);
    for (size_t ring = 0; ring < rings->count; ring++) {
        float count = 0, along = 0;
#pragma omp simd reduction(+ : count, along)
        for (int bin = 0; bin < N_BINS; bin++) {
            count += total[bin] * density[ring][bin];
            along += total[bin] * density[ring][bin] * cosine[ring][bin] * ((float)bin + 0.5f);
        }
        sums->count[ring] = count;
        sums->along[ring] = along * bin_width;
    }
}

typedef struct {
    float count, power, kurtosis;
} magnitude_moments;

static magnitude_moments moments_of(const magnitude_histogram *histogram)
{
    float count = 0, second = 0, fourth = 0;
    for (int bin = 0; bin < N_BINS; bin++) {
        const float energy = radius_of_bin(histogram, bin) * radius_of_bin(histogram, bin);
        count += histogram->count[bin];
        second += histogram->count[bin] * energy;
        fourth += histogram->count[bin] * energy * energy;
    }
    return (magnitude_moments){count, second / count, fourth * count / (second * second)};
}

/* By the M2M4 estimator, as in levels.c. Where noise is strong, no further step would improve on it. */
static float signal_share(const ring_set *rings, const magnitude_moments *moments)
{
    float contrast = 2;
    for (size_t ring = 0; ring < rings->count; ring++)
        contrast -= rings->share[ring] * powf(rings->radius[ring], 4);
    const float by_moments = sqrtf(fmaxf(2 - moments->kurtosis, 0) / fmaxf(contrast, LEAST_CONTRAST));
    /* Rings that an amplifier has pressed together look like no noise at all. */
    return fminf(by_moments, rings->count > 1 ? 0.95f : 1);
}

static void begin_fit(ring_fit *fit, const ring_set *rings, const magnitude_moments *moments, float share)
{
    fit->signal = moments->power * fminf(fmaxf(share, LEAST_SIGNAL), 1 - LEAST_NOISE);
    fit->noise = moments->power - fit->signal;
    fit->has_moved = false;
    for (size_t ring = 0; ring < rings->count; ring++)
        fit->radius[ring] = rings->radius[ring] * sqrtf(fit->signal);
}

/* The second half of a step: the least-squares radii, all by one gain, or by one for each band. */
static void refit(ring_fit *fit, const ring_set *rings, const ring_sums *sums,
                  const magnitude_moments *moments)
{
    struct {
        float count, along, energy;
    } bands[MAX_BANDS_OF_RINGS] = {0};
    float along = 0, energy = 0, explained = 0;
    for (size_t ring = 0; ring < rings->count; ring++) {
        const float radius = rings->radius[ring];
        bands[rings->band[ring]].count += sums->count[ring];
        bands[rings->band[ring]].along += sums->along[ring] * radius;
        bands[rings->band[ring]].energy += sums->count[ring] * radius * radius;
        along += sums->along[ring] * radius;
        energy += sums->count[ring] * radius * radius;
    }
    fit->signal = 0;
    for (size_t ring = 0; ring < rings->count; ring++) {
        const size_t band = rings->band[ring];
        const bool is_free = fit->has_moved && bands[band].count > 1 && bands[band].energy > 0;
        fit->radius[ring] =
            rings->radius[ring] * (is_free ? bands[band].along / bands[band].energy : along / energy);
        fit->signal += rings->share[ring] * fit->radius[ring] * fit->radius[ring];
        explained += fit->radius[ring] * sums->along[ring];
    }
    fit->noise = fmaxf(moments->power - explained / moments->count, LEAST_NOISE * moments->power);
}

/* Returns the log-likelihood, but for a constant. */
static float converge(ring_fit *fit, const ring_set *rings, const magnitude_histogram *histogram,
                      const magnitude_moments *moments, int max_steps)
{
    ring_sums sums;
    share_among_rings(&sums, fit, rings, histogram);
    for (int step = 0; step < max_steps; step++) {
        const float before = sums.log_likelihood;
        refit(fit, rings, &sums, moments);
        share_among_rings(&sums, fit, rings, histogram);
        if (sums.log_likelihood < before + SETTLED_NATS)
            break;
    }
    return sums.log_likelihood;
}

void rings_fit(ring_fit *fit, const ring_set *rings, const magnitude_histogram *histogram, float first_noise)
{
    const magnitude_moments moments = moments_of(histogram);
    begin_fit(fit, rings, &moments, first_noise > 0 ? 1 / (1 + first_noise) : signal_share(rings, &moments));
    const float rigid = converge(fit, rings, histogram, &moments, RIGID_STEPS);
    if (!rings_can_move(rings))
        return;
    ring_fit moved = *fit;
    moved.has_moved = true;
    const float n_bands = (float)MIN(rings->count, MAX_BANDS_OF_RINGS);
    const float least_gain =
        MOVED_NATS + (rings_may_blur(rings) ? NATS_A_BAND * (n_bands - MAX_DISTINCT_RINGS) : 0);
    const float to_match = converge(&moved, rings, histogram, &moments, FREE_STEPS) - least_gain;
    /* The further steps gain by themselves where noise is weak, so the rigid fit gets them too. */
    if (rigid < to_match && converge(fit, rings, histogram, &moments, FREE_STEPS) < to_match)
        *fit = moved;
}
