#include "rx/dsp/demod/noisy/slips.h"

#include "base/arith.h"

#define RIVAL_PROBABILITY 0.001f   /* Less is not worth a decoding. */
#define HARMLESS_PROBABILITY 0.02f /* Less hardly weakens the LLRs. */

#define HOPELESS_DOUBT 0.6f /* With more, there are too many ways for a few to hold the right one. */

enum {
    N_PROBES = 48,
    LONG_PROBES = 3, /* A doubt that lasts over so many is long. */
    MAX_SETTLINGS = 4,
};

/* The phases within half a slip of the likeliest, at one of the probes. Its probability is that of all the
 * others. */
static phase_fork probe(const phase_tracker *tracker, size_t index, float slip_turns)
{
    const size_t step = (2 * index + 1) * tracker->n_steps / N_PROBES / 2;
    const int n_phases = tracker->n_phases, n_inside = (int)lrintf(slip_turns * (float)n_phases);
    const float *belief = tracker->belief[step];
    int likeliest = 0;
    for (int phase = 1; phase < n_phases; phase++)
        likeliest = belief[phase] > belief[likeliest] ? phase : likeliest;
    const int first = likeliest - n_inside / 2;
    float inside = 0, outside = 0;
    for (int i = 0; i < n_phases; i++)
        *(i < n_inside ? &inside : &outside) += belief[(first + i) & (n_phases - 1)];
    return (phase_fork){step * tracker->step_symbols, (float)first / (float)n_phases,
                        (float)n_inside / (float)n_phases, outside / (inside + outside)};
}

/* In the middle of the greatest long doubt. */
static phase_fork find_long_fork(const phase_tracker *tracker, float slip_turns)
{
    phase_fork probes[N_PROBES], best = {0};
    for (size_t i = 0; i < N_PROBES; i++)
        probes[i] = probe(tracker, i, slip_turns);
    for (size_t first = 0; first + LONG_PROBES <= N_PROBES; first++) {
        phase_fork middle = probes[first + LONG_PROBES / 2];
        for (size_t i = first; i < first + LONG_PROBES; i++)
            middle.probability = fminf(middle.probability, probes[i].probability);
        best = middle.probability > best.probability ? middle : best;
    }
    return best;
}

static void take(phase_tracker *tracker, phase_fork fork)
{
    phase_tracker_take_fork(tracker, &fork);
    phase_tracker_filter(tracker, tracker->walk_deg);
    phase_tracker_smooth(tracker);
}

static phase_fork other_side(phase_fork fork)
{
    fork.from_turns += fork.width_turns;
    fork.width_turns = 1 - fork.width_turns;
    return fork;
}

static void settle(phase_tracker *tracker, float slip_turns)
{
    for (int round = 0; round < MAX_SETTLINGS; round++) {
        const phase_fork fork = find_long_fork(tracker, slip_turns);
        if (fork.probability < HARMLESS_PROBABILITY)
            return;
        take(tracker, fork);
    }
}

/* The mean chance that the likeliest phase has slipped. */
static float mean_doubt(const phase_tracker *tracker, float slip_turns)
{
    float sum = 0;
    for (size_t i = 0; i < N_PROBES; i++)
        sum += probe(tracker, i, slip_turns).probability;
    return sum / N_PROBES;
}

unsigned slips_take_way(phase_tracker *tracker, float slip_turns, unsigned way, slip_forks *taken)
{
    taken->count = 0;
    if (way == 0 || mean_doubt(tracker, slip_turns) > HOPELESS_DOUBT)
        return 1;
    phase_fork fork = find_long_fork(tracker, slip_turns);
    /* With only harmless doubts, the likeliest way is the same as way 0. */
    unsigned n_ways = fork.probability < HARMLESS_PROBABILITY ? 1 : 2;
    for (; n_ways <= way; n_ways++) {
        if (n_ways == MAX_SLIP_WAYS || fork.probability < RIVAL_PROBABILITY)
            return n_ways;
        take(tracker, taken->forks[taken->count++] = n_ways == way ? other_side(fork) : fork);
        fork = find_long_fork(tracker, slip_turns);
    }
    settle(tracker, slip_turns);
    return n_ways;
}
