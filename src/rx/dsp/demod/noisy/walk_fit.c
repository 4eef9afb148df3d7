/* The walk's strength is found by maximum likelihood, together with the step that suits it:
 *
 *     until neither the step nor the frequency changes much:
 *         observe the frame in the steps that suit the walk so far
 *         climb to the likeliest walk
 *         if those steps can follow it: fit frequency and drift to the smoothed phase */
#include "rx/dsp/demod/noisy/walk_fit.h"

#include "rx/dsp/complex_math.h"

#define FIRST_WALK_DEG 0.5f
#define LEAST_WALK_DEG 0.02f
#define MOST_WALK_DEG 15.0f
#define RUNG_RATIO ((float)M_SQRT2)
#define STEADY_WALK_DEG 0.2f /* What a first attempt follows at no loss, */
#define NOISY_WALK_DEG 0.3f  /* and where it begins to lose. */

#define PLAINLY_STIFFER 3
#define FOLLOWED_RATIO 3       /* Steps this much longer than would suit a walk still follow it. */
#define LEAST_FITTED_DEG 0.05f /* An offset that a walk this stiff takes up is not worth another round. */
#define SLIPPING_RAD2 0.04f
#define SIGNIFICANT_DEVIATIONS 2.5f

enum {
    MAX_ROUNDS = 6,
    MAX_RUNGS = 4, /* In one round. */
    MAX_TEETH = 3,
};

bool walk_fit_is_needless(phase_tracker *tracker, const phase_evidence *evidence, float searched_frequency)
{
    phase_tracker_observe(tracker, evidence, (carrier_offset){searched_frequency, 0}, TRACK_NORMALLY);
    const double steady = phase_tracker_filter(tracker, STEADY_WALK_DEG);
    return steady > phase_tracker_filter(tracker, NOISY_WALK_DEG) &&
           steady > phase_tracker_filter(tracker, 2 * FIRST_WALK_DEG);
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

/* A step's mean phase changes with only 2/3 of the walk's variance. That shows as far as a step can be
 * measured more finely than it changes. */
static float walk_within_steps_too(float walk_deg, unsigned step_symbols, float noise)
{
    const float n = (float)step_symbols, walk_rad = walk_deg * TWO_PI / 360;
    const float sharpness = walk_rad * walk_rad * n * n / noise;
    return walk_deg / sqrtf(1 - (1 - 1 / (n * n)) / 3 * sharpness / (1 + sharpness));
}

static double weigh(const walk_fit *fit, polar_frame *symbols, phase_tracker *tracker)
{
    polar_frame_observe(symbols, tracker, fit->offset, fit->walk_deg);
    return phase_tracker_filter(tracker, fit->walk_deg);
}

/* Known runs fix the phase but for whole turns. So where the data says little, a fit can settle one turn off
 * in each run of data, and make up for it by slips. True if another of those frequencies is likelier. */
static bool climb_comb(walk_fit *fit, polar_frame *symbols, phase_tracker *tracker, size_t data_run)
{
    double most = weigh(fit, symbols, tracker);
    int n_climbed = 0;
    for (int side = -1; side <= 1 && n_climbed == 0; side += 2) {
        for (; n_climbed < MAX_TEETH; n_climbed++) {
            walk_fit next = *fit;
            next.offset.frequency += (float)side / (float)data_run;
            const double log_likelihood = weigh(&next, symbols, tracker);
            if (log_likelihood <= most)
                break;
            most = log_likelihood;
            *fit = next;
        }
    }
    return n_climbed > 0;
}

static float mean_variance(const phase_tracker *tracker)
{
    float sum = 0;
    for (size_t step = 0; step < tracker->n_steps; step++)
        sum += tracker->doubt[step];
    return sum / (float)tracker->n_steps;
}

static void converge(walk_fit *fit, polar_frame *symbols, phase_tracker *tracker)
{
    polar_frame_observe(symbols, tracker, fit->offset, fit->walk_deg);
    summit top;
    for (int round = 1;; round++) {
        top = climb(tracker, fit->walk_deg);
        fit->walk_deg = fminf(fmaxf(top.walk_deg, LEAST_WALK_DEG), MOST_WALK_DEG);
        const unsigned suited = polar_frame_step_for(symbols, fit->walk_deg);
        const bool is_followed = tracker->step_symbols < FOLLOWED_RATIO * suited;
        const bool has_moved = is_followed && refit_offset(tracker, fit);
        const bool is_at_end = top.is_peak || fit->walk_deg != top.walk_deg;
        fit->is_slipping = is_followed && mean_variance(tracker) > SLIPPING_RAD2;
        if (round == MAX_ROUNDS || (is_followed && !has_moved && is_at_end))
            break;
        if (has_moved || suited != tracker->step_symbols)
            polar_frame_observe(symbols, tracker, fit->offset, fit->walk_deg);
    }
    fit->is_loose = fit->walk_deg > NOISY_WALK_DEG;
    const float stiffer_deg = fminf(STEADY_WALK_DEG, fit->walk_deg / PLAINLY_STIFFER);
    fit->lead_nats = fit->is_loose ? top.log_likelihood - phase_tracker_filter(tracker, stiffer_deg) : 0;
}

walk_fit walk_fit_find(polar_frame *symbols, phase_tracker *tracker, const phase_evidence *evidence,
                       float searched_frequency, size_t data_run)
{
    walk_fit fit = {.offset = choose_start(tracker, evidence, searched_frequency),
                    .walk_deg = FIRST_WALK_DEG};
    converge(&fit, symbols, tracker);
    if (fit.is_slipping && data_run > 0 && climb_comb(&fit, symbols, tracker, data_run))
        converge(&fit, symbols, tracker);
    fit.walk_deg = walk_within_steps_too(fit.walk_deg, tracker->step_symbols, symbols->noise);
    return fit;
}

float walk_fit_follow_cells(phase_tracker *tracker, const phase_evidence *evidence)
{
    walk_fit fit = {.walk_deg = 2 * FIRST_WALK_DEG};
    for (int round = 1;; round++) {
        phase_tracker_observe_cells(tracker, evidence, fit.offset);
        fit.walk_deg = fminf(fmaxf(climb(tracker, fit.walk_deg).walk_deg, LEAST_WALK_DEG), MOST_WALK_DEG);
        if (round == MAX_ROUNDS || !refit_offset(tracker, &fit))
            return fit.walk_deg;
    }
}
