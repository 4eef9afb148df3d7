/* The walk's strength is found by maximum likelihood, together with the step that suits it:
 *
 *     until neither the step nor the frequency changes much:
 *         observe the frame in steps over which the walk so far is small beside the points' spacing
 *         climb to the likeliest walk
 *         if those steps can follow it: fit frequency and drift to the smoothed phase */
#include "rx/dsp/demod/noisy_carrier.h"

#include <stdlib.h>

#include "rx/dsp/complex_math.h"
#include "rx/dsp/demod/polar_frame.h"

#define FIRST_WALK_DEG 0.5f
#define LEAST_WALK_DEG 0.02f
#define MOST_WALK_DEG 15.0f
#define RUNG_RATIO ((float)M_SQRT2)
#define STEADY_WALK_DEG 0.2f /* What attempt 0 follows at no loss. */
#define NOISY_WALK_DEG 0.3f
#define PLAIN_NATS 8.0
#define TELLING_NATS 3.0

#define STEP_SHARE 0.1f /* The walk over a step, as a share of the angle between neighbouring points. */
#define MOST_STEP_DEG 8.0f
#define FOLLOWED_RATIO 1.7f    /* A walk this much looser than the steps were made for is still followed. */
#define LEAST_FITTED_DEG 0.05f /* An offset that a walk this stiff takes up is not worth another round. */
#define SIGNIFICANT_DEVIATIONS 2.5f

enum {
    MOST_STEPS = 8448, /* 17 MB, which is touched only as far as the noise demands. */
    LEAST_STEPS = 32,
    LONGEST_STEP = 128,
    MAX_ROUNDS = 6,
    MAX_RUNGS = 4, /* In one round. */
};

struct noisy_carrier {
    polar_frame symbols;
    phase_tracker tracker;
    float step_deg; /* The walk over a step that suits the constellation. */
    void *memory;
};

static void lay_out(noisy_carrier *self, const cell_frame *cells, arena *memory, size_t max_symbols)
{
    polar_frame_init(&self->symbols, cells, memory, max_symbols);
    phase_tracker_init_steps(&self->tracker, cells, memory, max_symbols, MIN(max_symbols, MOST_STEPS));
}

noisy_carrier *noisy_carrier_create(const cell_frame *cells, size_t max_symbols)
{
    noisy_carrier *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    arena memory = {0};
    lay_out(self, cells, &memory, max_symbols);
    if (!arena_allocate(&memory)) {
        free(self);
        return NULL;
    }
    self->memory = memory.memory;
    lay_out(self, cells, &memory, max_symbols);
    phase_tracker_tabulate(&self->tracker);
    return self;
}

void noisy_carrier_destroy(noisy_carrier *self)
{
    if (self)
        free(self->memory);
    free(self);
}

/* About the least turn that takes a point to another. */
static float spacing_deg(const constellation *table)
{
    float least_distance2 = INFINITY, most_radius2 = 0;
    for (size_t label = 0; label < constellation_size(table); label++) {
        most_radius2 = fmaxf(most_radius2, energy_of_sample(table->points[label]));
        for (size_t other = 0; other < label; other++)
            least_distance2 =
                fminf(least_distance2, energy_of_sample(table->points[label] - table->points[other]));
    }
    return sqrtf(least_distance2 / most_radius2) * 360 / TWO_PI;
}

static unsigned step_for(const noisy_carrier *self, float walk_deg)
{
    const size_t n_symbols = self->tracker.cells->n_symbols;
    const float ratio = self->step_deg / walk_deg;
    const size_t suited = MIN((size_t)fminf(ratio * ratio, LONGEST_STEP), n_symbols / LEAST_STEPS);
    return (unsigned)MAX(suited, divide_up(n_symbols, MOST_STEPS));
}

static void observe(noisy_carrier *self, const walk_fit *fit)
{
    polar_frame_observe(&self->symbols, &self->tracker, fit->offset, step_for(self, fit->walk_deg),
                        fit->walk_deg);
}

/* The frequency search assumes a steady carrier. Its result is a better start than the frame's own frequency
 * only if it lets a stiffer walk do as well. */
static carrier_offset choose_start(phase_tracker *tracker, const phase_evidence *evidence, float searched)
{
    const carrier_offset given = {0, 0}, found = {searched, 0};
    phase_tracker_observe(tracker, evidence, given, TRACK_NORMALLY);
    const double loose = phase_tracker_filter(tracker, 2 * FIRST_WALK_DEG);
    phase_tracker_observe(tracker, evidence, found, TRACK_NORMALLY);
    return phase_tracker_filter(tracker, FIRST_WALK_DEG) > loose ? found : given;
}

typedef struct {
    float walk_deg;
    double log_likelihood;
    bool is_peak;
} summit;

static summit climb(phase_tracker *tracker, float walk_deg)
{
    float ratio = RUNG_RATIO;
    double here = phase_tracker_filter(tracker, walk_deg);
    double ahead = phase_tracker_filter(tracker, walk_deg * ratio), behind = ahead;
    if (ahead <= here) {
        ratio = 1 / ratio;
        ahead = phase_tracker_filter(tracker, walk_deg * ratio);
    }
    for (int rung = 1; ahead > here; rung++) {
        walk_deg *= ratio;
        if (rung == MAX_RUNGS)
            return (summit){walk_deg, ahead, false};
        behind = here;
        here = ahead;
        ahead = phase_tracker_filter(tracker, walk_deg * ratio);
    }
    return (summit){walk_deg * powf(ratio, (float)parabola_peak(behind, here, ahead)), here, true};
}

/* True if the offset moved by more than the walk itself would make it seem to. */
static bool refit_offset(phase_tracker *tracker, walk_fit *fit)
{
    phase_tracker_filter(tracker, fit->walk_deg);
    phase_tracker_smooth(tracker);
    const carrier_offset found = phase_tracker_refit(tracker, tracker->cells->n_symbols, true);
    const float n = (float)tracker->cells->n_symbols;
    const float frequency_limit =
        SIGNIFICANT_DEVIATIONS * fmaxf(fit->walk_deg, LEAST_FITTED_DEG) / 360 / sqrtf(n);
    const bool has_moved = fabsf(found.frequency - fit->offset.frequency) > frequency_limit;
    const bool has_bent = fabsf(found.drift - fit->offset.drift) > frequency_limit * sqrtf(12) / n;
    fit->offset = (carrier_offset){found.frequency, has_bent ? found.drift : fit->offset.drift};
    return has_moved || has_bent;
}

walk_fit noisy_carrier_fit(noisy_carrier *self, const symbol_frame *frame, float noise,
                           const phase_evidence *evidence, float searched_frequency)
{
    phase_tracker *tracker = &self->tracker;
    polar_frame_load(&self->symbols, frame, noise);
    self->step_deg = fminf(STEP_SHARE * spacing_deg(frame->constellation), MOST_STEP_DEG);
    walk_fit fit = {.offset = choose_start(tracker, evidence, searched_frequency),
                    .walk_deg = FIRST_WALK_DEG};
    observe(self, &fit);
    summit top;
    for (int round = 1;; round++) {
        top = climb(tracker, fit.walk_deg);
        fit.walk_deg = fminf(fmaxf(top.walk_deg, LEAST_WALK_DEG), MOST_WALK_DEG);
        const float excess = (float)tracker->step_symbols / (float)step_for(self, fit.walk_deg);
        const bool is_followed = excess < FOLLOWED_RATIO * FOLLOWED_RATIO;
        const bool has_moved = is_followed && refit_offset(tracker, &fit);
        const bool is_at_end = top.is_peak || fit.walk_deg != top.walk_deg;
        if (round == MAX_ROUNDS || (is_followed && !has_moved && is_at_end))
            break;
        if (has_moved || step_for(self, fit.walk_deg) != tracker->step_symbols)
            observe(self, &fit);
    }
    if (fit.walk_deg > NOISY_WALK_DEG) {
        const double gain = top.log_likelihood - phase_tracker_filter(tracker, STEADY_WALK_DEG);
        fit.is_noisy = gain > PLAIN_NATS;
        fit.walk_deg = gain > TELLING_NATS ? fit.walk_deg : NAN;
    }
    return fit;
}

/* A step's mean phase changes with only 2/3 of the walk's variance. That shows as far as a step can be
 * measured more finely than it changes. */
float noisy_carrier_walk_deg(const noisy_carrier *self, const walk_fit *fit)
{
    const float n = (float)self->tracker.step_symbols, walk_rad = fit->walk_deg * TWO_PI / 360;
    const float sharpness = walk_rad * walk_rad * n * n / self->symbols.noise;
    return fit->walk_deg / sqrtf(1 - (1 - 1 / (n * n)) / 3 * sharpness / (1 + sharpness));
}
