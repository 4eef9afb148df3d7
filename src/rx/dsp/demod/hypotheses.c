#include "rx/dsp/demod/hypotheses.h"

#include "base/arith.h"

#define RIVAL_NATS 12.0 /* A hypothesis this far below the best is not worth a decoding. */
#define DRIFT_NATS 4.0  /* What a drift of its own must gain. */
#define SAME_TURNS 0.1f /* Over a frame. */

enum { MAX_DRIFT_FITS = 3 };

/* From a clean carrier to the worst that any mode survives. Where the data says little, a loose walk fits
 * chance patterns about as well as the truth does, so it has to earn its place. */
TWIN static const struct {
    float deg; /* Each symbol. */
    double log_prior;
} walks[] = {{0.02f, 0}, {0.08f, -0.5}, {0.2f, -1}, {0.4f, -3}, {0.8f, -6}};
enum { STIFFEST_WALK = 0, MIDDLING_WALK = 2 };

/* The frequency was fitted, not given. The stiffer the walk, the narrower the range that would have done. */
TWIN static double log_frequency_width(float walk_deg, size_t n_symbols)
{
    const double end_error_deg = 4;
    return log(walk_deg * walk_deg * (double)n_symbols + end_error_deg * end_error_deg) / 2;
}

TWIN static hypothesis try_walk(phase_tracker *tracker, size_t walk)
{
    const double log_likelihood = phase_tracker_filter(tracker, walks[walk].deg);
    return (hypothesis){.offset = tracker->offset,
                        .walk_deg = walks[walk].deg,
                        .log_likelihood = log_likelihood + walks[walk].log_prior +
                                          log_frequency_width(walks[walk].deg, tracker->cells->n_symbols)};
}

/* Climbs from the middling walk to the likeliest. */
TWIN static hypothesis try_offset(phase_tracker *tracker, const phase_evidence *evidence,
                                  carrier_offset offset)
{
    phase_tracker_observe(tracker, evidence, offset, TRACK_NORMALLY);
    hypothesis best = try_walk(tracker, MIDDLING_WALK);
    for (int direction = -1; direction <= 1 && best.walk_deg == walks[MIDDLING_WALK].deg; direction += 2)
        for (int walk = MIDDLING_WALK + direction; walk >= 0 && walk < (int)COUNT_OF(walks);
             walk += direction) {
            const hypothesis next = try_walk(tracker, walk);
            if (next.log_likelihood <= best.log_likelihood)
                break;
            best = next;
        }
    return best;
}

TWIN static carrier_offset refit(phase_tracker *tracker, float walk_deg, bool bend)
{
    phase_tracker_filter(tracker, walk_deg);
    phase_tracker_smooth(tracker);
    return phase_tracker_refit(tracker, tracker->cells->n_symbols, bend);
}

TWIN static hypothesis fit_candidate(phase_tracker *tracker, const phase_evidence *evidence,
                                     carrier_offset candidate)
{
    phase_tracker_observe(tracker, evidence, candidate, TRACK_NORMALLY);
    hypothesis best = try_offset(tracker, evidence, refit(tracker, walks[MIDDLING_WALK].deg, false));

    /* Drift that was not allowed for looks like phase noise. */
    for (int fit = 0; fit < MAX_DRIFT_FITS && best.walk_deg > walks[STIFFEST_WALK].deg; fit++) {
        hypothesis bent = try_offset(tracker, evidence, refit(tracker, best.walk_deg, true));
        bent.log_likelihood -= DRIFT_NATS;
        if (bent.log_likelihood <= best.log_likelihood)
            break;
        best = bent;
    }
    return best;
}

TWIN static bool is_loose(const hypothesis *guess)
{
    return guess->walk_deg >= walks[MIDDLING_WALK].deg;
}

TWIN static bool alike(const hypothesis *a, const hypothesis *b, size_t n_symbols)
{
    return is_loose(a) == is_loose(b) &&
           fabsf(a->offset.frequency - b->offset.frequency) * (float)n_symbols < SAME_TURNS;
}

/* Puts a hypothesis at `place`, or further up if it is likelier than those. */
TWIN static void rank(hypothesis_list *list, size_t place, const hypothesis *found)
{
    for (; place > 0 && list->ranked[place - 1].log_likelihood < found->log_likelihood; place--)
        list->ranked[place] = list->ranked[place - 1];
    list->ranked[place] = *found;
}

TWIN static void drop_distant_rivals(hypothesis_list *list)
{
    while (list->ranked[list->count - 1].log_likelihood < list->ranked[0].log_likelihood - RIVAL_NATS)
        list->count--;
}

TWIN static void insert(hypothesis_list *list, hypothesis found, size_t n_symbols,
                        const frequency_prior *prior)
{
    found.log_likelihood += frequency_log_prior(prior, found.offset.frequency);
    size_t place = 0;
    while (place < list->count && !alike(&list->ranked[place], &found, n_symbols))
        place++;
    if (place == list->count)
        list->count++;
    else if (list->ranked[place].log_likelihood >= found.log_likelihood)
        return;
    rank(list, place, &found);
}

TWIN void weigh_hypotheses(hypothesis_list *list, phase_tracker *tracker, const phase_evidence *evidence,
                           const frequency_list *candidates, const frequency_prior *prior)
{
    TEAM_ONCE(list->count = 0);
    for (size_t i = 0; i < candidates->count; i++) {
        const carrier_offset candidate = {candidates->ranked[i].frequency, 0};
        const hypothesis fitted = fit_candidate(tracker, evidence, candidate);
        TEAM_ONCE(insert(list, fitted, tracker->cells->n_symbols, prior));
        if (is_loose(&fitted)) {
            phase_tracker_observe(tracker, evidence, candidate, TRACK_NORMALLY);
            const hypothesis stiff = try_walk(tracker, STIFFEST_WALK);
            TEAM_ONCE(insert(list, stiff, tracker->cells->n_symbols, prior));
        }
    }
    TEAM_ONCE(drop_distant_rivals(list));
}

TWIN bool has_steady_hypothesis(const hypothesis_list *list, size_t count, float frequency, float tolerance)
{
    for (const hypothesis *guess = list->ranked; guess < list->ranked + count; guess++)
        if (guess->walk_deg == walks[STIFFEST_WALK].deg && guess->offset.drift == 0 &&
            guess->fork.width_turns == 0 && fabsf(guess->offset.frequency - frequency) < tolerance)
            return true;
    return false;
}

TWIN void add_slipped_hypotheses(hypothesis_list *list, phase_tracker *tracker,
                                 const phase_evidence *evidence)
{
    const unsigned order = evidence_highest_order(evidence);
    if (order == 1)
        return;
    hypothesis parents[FORKED_HYPOTHESES];
    const size_t n_parents = MIN(list->count, COUNT_OF(parents));
    memcpy(parents, list->ranked, n_parents * sizeof *parents);
    for (const hypothesis *parent = parents; parent < parents + n_parents; parent++) {
        phase_tracker_observe(tracker, evidence, parent->offset, TRACK_NORMALLY);
        phase_tracker_filter(tracker, parent->walk_deg);
        phase_tracker_smooth(tracker);
        for (int side = -1; side <= 1; side += 2) {
            hypothesis slipped = *parent;
            slipped.fork = phase_tracker_find_fork(tracker, (float)side / (float)order);
            slipped.log_likelihood += fminf(logf(slipped.fork.probability), 0);
            TEAM_ONCE(rank(list, list->count++, &slipped));
        }
    }
    TEAM_ONCE(drop_distant_rivals(list));
}
