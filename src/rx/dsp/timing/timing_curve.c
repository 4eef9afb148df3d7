#include "rx/dsp/timing/timing_curve.h"

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/reductions.h"
#include "rx/dsp/timing/band_edge.h"

enum {
    STATISTICS_SEGMENTS = 256,
    SLOPE_SEGMENTS = 1024,
    SLIPPING_JUMPS = 40,    /* Noise in a fade causes fewer, before the statistics catch up. */
    SETTLING_SEGMENTS = 16, /* Before that the statistics mean little. */
    MAX_GROUP_SEGMENTS = 16,
    GROUPS_SINCE_JUMP = 16, /* At least, since a young mean moves fast. */
    GROUPS_IN_WINDOW = 8,
    ANGLES_AT_ONCE = 64,
};

/* Either keeps the loss from timing noise under 0.007 dB: the first for strong signals, where the window
 * must hold this many symbols' worth of roll-off band, and the second, in rad^2, for weak ones. */
static const double LEAST_BAND_SYMBOLS = 450;
static const double WANTED_ANGLE_VARIANCE = 6e-3;

static const float JUMP_EVIDENCE = 16;         /* Chance gets there once in 10^7 tries. */
static const float MOST_EVIDENCE_AT_ONCE = 6;  /* The vectors' tails are heavier than a Gaussian's. */
static const double LARGEST_SLOPE_STEP = 0.05; /* Cycles. More is a jump, and says nothing of the rate. */

LANE_INLINE const timing_entry *entry(const timing_curve *curve, uint64_t segment)
{
    return &curve->history[segment % TIMING_HISTORY];
}

LANE_INLINE double complex sum_between(const timing_curve *curve, uint64_t first, uint64_t end)
{
    return entry(curve, end)->total - entry(curve, first)->total;
}

LANE_INLINE lane_complex narrowed(double complex value)
{
    return (lane_complex){(float)creal(value), (float)cimag(value)};
}

/* The window that ends at `end`, begins no earlier than `last_jump`, and is as long as it may be. */
LANE_INLINE uint64_t window_start(const timing_curve *curve, uint64_t last_jump, uint64_t end)
{
    return end - MIN(end - last_jump, curve->window);
}

void timing_curve_start(timing_curve *curve, double rolloff, double slope)
{
    *curve = (timing_curve){
        .window = TIMING_MAX_WINDOW,
        .min_window = (size_t)fmin(LEAST_BAND_SYMBOLS / (rolloff * SEGMENT_PERIODS), TIMING_MAX_WINDOW),
        .slope = slope * SEGMENT_PERIODS,
    };
}

/* Vectors that are compared with one mean, which moves too slowly to be worth a square root and three
 * divisions for each. Those past the last are silent. */
typedef struct {
    float complex steadied[MAX_GROUP_SEGMENTS]; /* Turned back by the timing that the rate predicts. */
    float along[MAX_GROUP_SEGMENTS];            /* Its part in the mean's direction, */
    float across[MAX_GROUP_SEGMENTS];           /* and at a right angle to it. */
    int is_heard[MAX_GROUP_SEGMENTS];           /* Silence says nothing. */
} vector_group;

/* Sums over a group's vectors. */
typedef struct {
    double n_vectors;
    double along, along_squared, across_squared; /* `along` is less the mean length so far. */
} scatter;

LANE_INLINE void turn_group(vector_group *restrict group, const float complex *vectors, int n_vectors,
                            float expected, float slope, lane_complex to_mean)
{
    float complex padded[MAX_GROUP_SEGMENTS];
    if (n_vectors < MAX_GROUP_SEGMENTS) {
        memset(padded, 0, sizeof padded);
        vectors = memcpy(padded, vectors, n_vectors * sizeof *vectors);
    }
#pragma omp simd
    for (int i = 0; i < MAX_GROUP_SEGMENTS; i++) {
        const lane_complex steadied =
            lane_times(lane_get(vectors, i), lane_phasor(-expected - slope * (float)i));
        const lane_complex relative = lane_times(steadied, to_mean);
        lane_set(group->steadied, i, steadied);
        group->along[i] = relative.re;
        group->across[i] = relative.im;
        group->is_heard[i] = (relative.re != 0) | (relative.im != 0);
    }
}

LANE_INLINE scatter sum_scatter(const vector_group *group, int n_vectors, float length)
{
    float counts[MAX_GROUP_SEGMENTS], along[MAX_GROUP_SEGMENTS];
    float along_squared[MAX_GROUP_SEGMENTS], across_squared[MAX_GROUP_SEGMENTS];
#pragma omp simd
    for (int i = 0; i < MAX_GROUP_SEGMENTS; i++) {
        counts[i] = (i < n_vectors) & group->is_heard[i] ? 1.f : 0.f;
        along[i] = counts[i] * (group->along[i] - length);
        along_squared[i] = along[i] * along[i];
        across_squared[i] = counts[i] * group->across[i] * group->across[i];
    }
    return (scatter){lanes_total(counts, MAX_GROUP_SEGMENTS), lanes_total(along, MAX_GROUP_SEGMENTS),
                     lanes_total(along_squared, MAX_GROUP_SEGMENTS),
                     lanes_total(across_squared, MAX_GROUP_SEGMENTS)};
}

LANE_INLINE void update_window(timing_curve *curve, const scatter *sums)
{
    if (sums->n_vectors == 0)
        return;
    const double weight = 1 / (double)MIN(curve->n_segments - 1, STATISTICS_SEGMENTS);
    const double growth = weight * sums->along;
    const double along_squared = sums->along_squared - growth * (2 * sums->along - sums->n_vectors * growth);
    curve->length += growth;
    curve->length_variance += weight * (along_squared - sums->n_vectors * curve->length_variance);
    curve->angle_variance += weight * (sums->across_squared - sums->n_vectors * curve->angle_variance);

    const double tolerated = WANTED_ANGLE_VARIANCE * curve->length * fabs(curve->length);
    curve->window = curve->angle_variance < tolerated * TIMING_MAX_WINDOW
                        ? MAX((size_t)(curve->angle_variance / tolerated), curve->min_window)
                        : TIMING_MAX_WINDOW;
}

/* The latest vector showed a jump. It lies where the greatest evidence began to grow. */
static void mark_jump(timing_curve *curve)
{
    const jump_evidence *evidence = &curve->evidence;
    int likeliest = 0;
    for (int angle = 1; angle < TIMING_JUMP_ANGLES; angle++)
        likeliest = evidence->sum[angle] > evidence->sum[likeliest] ? angle : likeliest;
    const uint64_t jump = curve->n_segments - (uint64_t)MIN(evidence->age[likeliest], TIMING_MAX_WINDOW);
    const bool is_soon = jump < entry(curve, curve->n_segments)->last_jump + 2 * curve->window;
    curve->n_recent_jumps = is_soon ? curve->n_recent_jumps + 1 : 0;
    for (uint64_t segment = jump; segment <= curve->n_segments; segment++)
        curve->history[segment % TIMING_HISTORY].last_jump = jump;
    curve->evidence = (jump_evidence){0};
}

/* Page's cumulative sum (CUSUM; Page, 1954), once for each eighth of a cycle by which the timing may have
 * jumped. `scale` makes log-likelihood ratios of the vectors. Returns whether any sum showed a jump. */
LANE_INLINE bool weigh_jumps(jump_evidence *evidence, const vector_group *group, float scale, size_t first,
                             size_t end)
{
    static const float cosine[TIMING_JUMP_ANGLES] = {1,  M_SQRT1_2,  0, -M_SQRT1_2,
                                                     -1, -M_SQRT1_2, 0, M_SQRT1_2};
    static const float sine[TIMING_JUMP_ANGLES] = {0, M_SQRT1_2, 1, M_SQRT1_2, 0, -M_SQRT1_2, -1, -M_SQRT1_2};
    /* Each sum is a plain total less its lowest value so far, so a step waits for one addition only. */
    float total[TIMING_JUMP_ANGLES], lowest[TIMING_JUMP_ANGLES];
    float age[TIMING_JUMP_ANGLES], peak[TIMING_JUMP_ANGLES];
#pragma omp simd
    for (int angle = 0; angle < TIMING_JUMP_ANGLES; angle++) {
        total[angle] = evidence->sum[angle];
        age[angle] = evidence->age[angle];
        lowest[angle] = peak[angle] = 0;
    }
    for (size_t i = first; i < end; i++) {
        if (!group->is_heard[i])
            continue;
#pragma omp simd
        for (int angle = 0; angle < TIMING_JUMP_ANGLES; angle++) {
            const float gain =
                scale * (cosine[angle] - 1) * group->along[i] + scale * sine[angle] * group->across[i];
            total[angle] += lane_min(gain, MOST_EVIDENCE_AT_ONCE);
            age[angle] = total[angle] > lowest[angle] ? age[angle] + 1 : 0;
            lowest[angle] = lane_min(lowest[angle], total[angle]);
            peak[angle] = lane_max(peak[angle], total[angle] - lowest[angle]);
        }
    }
    int is_enough = 0;
#pragma omp simd reduction(| : is_enough)
    for (int angle = 0; angle < TIMING_JUMP_ANGLES; angle++) {
        evidence->sum[angle] = lane_max(total[angle] - lowest[angle], 0);
        evidence->age[angle] = age[angle];
        is_enough |= peak[angle] > JUMP_EVIDENCE;
    }
    return is_enough;
}

/* Weighs vectors until one shows a jump, and returns how many came before it. Jumps are rare, so all are
 * first tried at once. */
LANE_INLINE size_t weigh_until_jump(jump_evidence *evidence, const vector_group *group, float scale,
                                    size_t n_vectors)
{
    const jump_evidence before = *evidence;
    if (!weigh_jumps(evidence, group, scale, 0, n_vectors))
        return n_vectors;
    *evidence = before;
    size_t n_steady = 0;
    while (n_steady < n_vectors && !weigh_jumps(evidence, group, scale, n_steady, n_steady + 1))
        n_steady++;
    return n_steady;
}

static void follow_rate(timing_curve *curve)
{
    const size_t n_segments = curve->n_segments - curve->stretch_start;
    if (n_segments < curve->window)
        return;
    const double complex stretch = sum_between(curve, curve->stretch_start, curve->n_segments);
    const bool is_clear = energy_of(stretch) > JUMP_EVIDENCE * 2 * curve->angle_variance * (double)n_segments;
    double step = 0;
    if (is_clear && curve->last_stretch != 0)
        step = rough_cycles_of(narrowed(stretch * conj(curve->last_stretch)));
    step = MAX(-LARGEST_SLOPE_STEP, MIN(step, LARGEST_SLOPE_STEP));
    curve->slope += step / (double)(SLOPE_SEGMENTS + 2 * n_segments);
    curve->stretch_start = curve->n_segments;
    curve->last_stretch = is_clear ? stretch : 0;
}

LANE_INLINE double evidence_scale(const timing_curve *curve)
{
    const double variance = (curve->length_variance + curve->angle_variance) / 2;
    const bool is_known = curve->n_segments >= SETTLING_SEGMENTS && curve->length > 0 && variance > 0;
    return is_known ? curve->length / variance : 0;
}

LANE_INLINE void extend_history(timing_curve *curve, const vector_group *group, size_t n_vectors)
{
    const double slope = curve->slope;
    uint64_t n_segments = curve->n_segments;
    timing_entry own = *entry(curve, n_segments);
    for (size_t i = 0; i < n_vectors; i++) {
        own.total += group->steadied[i];
        own.expected += slope;
        curve->history[++n_segments % TIMING_HISTORY] = own;
    }
    curve->history[n_segments % TIMING_HISTORY].expected -= (int)own.expected;
    curve->n_segments = n_segments;
}

/* Adds vectors up to a jump, and returns how many. */
VECTORISED static size_t add_group(timing_curve *curve, const float complex *vectors, size_t n_vectors)
{
    const timing_entry *latest = entry(curve, curve->n_segments);
    const double complex mean =
        sum_between(curve, window_start(curve, latest->last_jump, curve->n_segments), curve->n_segments);
    const lane_complex back = narrowed(conj(mean));
    const lane_complex to_mean = lane_scaled(back, lane_power(back) > 0 ? 1 / sqrtf(lane_power(back)) : 0);
    vector_group group;
    turn_group(&group, vectors, (int)n_vectors, (float)latest->expected, (float)curve->slope, to_mean);

    const size_t n_steady =
        weigh_until_jump(&curve->evidence, &group, (float)evidence_scale(curve), n_vectors);
    const size_t n_added = MIN(n_steady + 1, n_vectors);
    extend_history(curve, &group, n_added);
    if (n_steady < n_vectors)
        mark_jump(curve);
    const scatter sums = sum_scatter(&group, (int)n_added, (float)curve->length);
    update_window(curve, &sums);
    return n_added;
}

/*     for each vector:
 *         turn it back by the timing that the clock's rate predicts, and add it to the running total
 *         compare it with the window's mean: look for a jump, and measure the noise
 *         set the window by the noise; once a window has passed, correct the rate */
void timing_curve_add(timing_curve *curve, const float complex *vectors, size_t n_vectors)
{
    for (size_t done = 0; done < n_vectors;) {
        const uint64_t n_steady = curve->n_segments - entry(curve, curve->n_segments)->last_jump;
        const size_t n_together = MIN(n_steady / GROUPS_SINCE_JUMP + 1, MAX_GROUP_SEGMENTS);
        done += add_group(curve, vectors + done, MIN(n_together, n_vectors - done));
        follow_rate(curve);
    }
}

bool timing_curve_is_slipping(const timing_curve *curve)
{
    return curve->n_recent_jumps >= SLIPPING_JUMPS;
}

/* The sum over the window round a segment. */
LANE_INLINE double complex sum_round(const timing_curve *curve, uint64_t segment)
{
    const uint64_t last_jump = entry(curve, segment)->last_jump;
    uint64_t end = MIN(curve->n_segments, MAX(segment + curve->window / 2 + 1, last_jump + curve->window));
    while (entry(curve, end - 1)->last_jump > segment)
        end = entry(curve, end - 1)->last_jump;
    return sum_between(curve, window_start(curve, last_jump, end), end);
}

/* Neighbours have nearly the same window, so they share one angle unless a jump lies between them. Reads up
 * to ANGLES_AT_ONCE such groups, and returns how many segments they hold. */
VECTORISED static size_t read_groups(const timing_curve *curve, uint64_t first, uint64_t end, float *timing)
{
    const size_t most_sharing = MIN(curve->window / GROUPS_IN_WINDOW + 1, MAX_GROUP_SEGMENTS);
    uint64_t starts[ANGLES_AT_ONCE + 1];
    starts[0] = first;
    float sum_re[ANGLES_AT_ONCE], sum_im[ANGLES_AT_ONCE], angles[ANGLES_AT_ONCE];
    const split_complex sums = {sum_re, sum_im};
    size_t n_groups = 0;
    for (uint64_t start = first; n_groups < ANGLES_AT_ONCE && start < end; start = starts[++n_groups]) {
        uint64_t group_end = MIN(start + most_sharing, end);
        while (entry(curve, group_end - 1)->last_jump > start)
            group_end = entry(curve, group_end - 1)->last_jump;
        split_set(sums, n_groups, narrowed(sum_round(curve, (start + group_end) / 2)));
        starts[n_groups + 1] = group_end;
    }
#pragma omp simd
    for (size_t i = 0; i < n_groups; i++)
        angles[i] = rough_cycles_of(split_get(sums, i));
    for (size_t i = 0; i < n_groups; i++)
        for (uint64_t segment = starts[i]; segment < starts[i + 1]; segment++)
            *timing++ = (float)entry(curve, segment)->expected + angles[i];
    return starts[n_groups] - first;
}

void timing_curve_read(const timing_curve *curve, uint64_t first, size_t n_segments, float *timing)
{
    for (size_t done = 0; done < n_segments;)
        done += read_groups(curve, first + done, first + n_segments, timing + done);
}
