#include "rx/dsp/demod/noisy/slips.h"

#include "base/arith.h"
#include "base/random.h"

#define HOP_DEVIATIONS 4.0f

enum {
    MOST_HOP = 24, /* Phases, in a step. */
    STEADYING_STEPS = 2,
    N_VOTERS = 64,
    LEAST_VOTES = 2,
    HARMLESS_PROBES = 1, /* Ways that differ at no more are as good as each other. */
};

static size_t step_of_probe(const phase_tracker *tracker, size_t probe)
{
    return (2 * probe + 1) * tracker->n_steps / SLIP_PROBES / 2;
}

/* One of `count` phases from `first` on, by the belief in it times its weight. */
static int draw_phase(const phase_tracker *tracker, const float *belief, int first, const float *weights,
                      int count, float uniform)
{
    phase_row so_far;
    float total = 0;
    for (int i = 0; i < count; i++)
        so_far[i] = total += belief[(first + i) & (tracker->n_phases - 1)] * (weights ? weights[i] : 1);
    int chosen = 0;
    while (chosen + 1 < count && so_far[chosen] < uniform * total)
        chosen++;
    return first + chosen;
}

/* A draw is twice as far from the truth as the mean is. A moving average takes most of that jitter out. */
static void steady_path(int *path, size_t n_steps)
{
    enum { WIDTH = 2 * STEADYING_STEPS + 1 };
    int window[WIDTH], sum = WIDTH * path[0];
    for (size_t i = 0; i < WIDTH; i++)
        window[i] = path[0];
    for (size_t ahead = 0; ahead < n_steps + STEADYING_STEPS; ahead++) {
        const int next = path[MIN(ahead, n_steps - 1)];
        sum += next - window[ahead % WIDTH];
        window[ahead % WIDTH] = next;
        if (ahead >= STEADYING_STEPS)
            path[ahead - STEADYING_STEPS] = (int)lrintf((float)sum / WIDTH);
    }
}

slip_way slips_draw(const phase_tracker *tracker, unsigned number, int *path)
{
    const float deviation =
        tracker->walk_deg * sqrtf((float)tracker->step_symbols) * (float)tracker->n_phases / 360;
    const int reach = (int)fminf(ceilf(HOP_DEVIATIONS * deviation), MOST_HOP);
    float weights[2 * MOST_HOP + 1];
    for (int hop = -reach; hop <= reach; hop++)
        weights[reach + hop] = expf((float)(-hop * hop) / (2 * deviation * deviation));

    random_words words = {0};
    for (size_t done = 0, step = tracker->n_steps; step-- > 0; done++) {
        if (done % RANDOM_BLOCK_WORDS == 0)
            words = random_block((random_sequence){.seed = number}, (uint32_t)(done / RANDOM_BLOCK_WORDS));
        const float *belief = tracker->belief[step],
                    uniform = random_uniform(words.word[done % RANDOM_BLOCK_WORDS]);
        path[step] =
            done == 0 ? draw_phase(tracker, belief, 0, NULL, tracker->n_phases, uniform)
                      : draw_phase(tracker, belief, path[step + 1] - reach, weights, 2 * reach + 1, uniform);
    }
    steady_path(path, tracker->n_steps);

    slip_way way;
    for (size_t probe = 0; probe < SLIP_PROBES; probe++)
        way.at_probe[probe] = path[step_of_probe(tracker, probe)];
    return way;
}

/* A bit for each of the draws that go the same way as `way`. */
static uint64_t find_alike(const slip_way *way, const slip_way *draws, int n_phases, float slip_turns)
{
    uint64_t alike = 0;
    for (size_t i = 0; i < N_VOTERS; i++) {
        int n_apart = 0;
        for (size_t probe = 0; probe < SLIP_PROBES; probe++) {
            const float turns = (float)(way->at_probe[probe] - draws[i].at_probe[probe]) / (float)n_phases;
            n_apart += fabsf(turns - lane_round(turns)) > slip_turns / 2;
        }
        alike |= (uint64_t)(n_apart <= HARMLESS_PROBES) << i;
    }
    return alike;
}

/* Each rank goes to the draw that is like the most draws which no rank before it was like. */
unsigned slips_find_likely(slip_way *way, const phase_tracker *tracker, float slip_turns, unsigned rank,
                           int *path)
{
    slip_way draws[N_VOTERS];
    for (unsigned i = 0; i < N_VOTERS; i++)
        draws[i] = slips_draw(tracker, i, path);
    uint64_t left = UINT64_MAX;
    for (unsigned count = 0; count <= rank; count++) {
        uint64_t most = 0;
        for (size_t i = 0; i < N_VOTERS; i++) {
            const uint64_t votes = left & find_alike(&draws[i], draws, tracker->n_phases, slip_turns);
            if (__builtin_popcountll(votes) > __builtin_popcountll(most)) {
                most = votes;
                *way = draws[i];
            }
        }
        if (most == UINT64_MAX || __builtin_popcountll(most) < LEAST_VOTES)
            return count;
        left &= ~most;
    }
    return rank + 1;
}

void slips_impose(phase_tracker *tracker, const slip_way *way, float slip_turns)
{
    for (size_t probe = 0; probe < SLIP_PROBES; probe++) {
        const float turns = (float)way->at_probe[probe] / (float)tracker->n_phases;
        const phase_fork fork = {.symbol = step_of_probe(tracker, probe) * tracker->step_symbols,
                                 .from_turns = turns - slip_turns / 2,
                                 .width_turns = slip_turns};
        phase_tracker_take_fork(tracker, &fork);
    }
}
