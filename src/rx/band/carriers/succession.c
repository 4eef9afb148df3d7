#include "rx/band/carriers/succession.h"

#include <math.h>

enum { STRAY_CHECK_STEPS = 12 };

static const double STRAY_SYMBOL_RATES = 0.15;
static const double HOLD_S = 0.25; /* A reception outlasts its carrier by this, in case that comes back. */
static const double RIDER_SYMBOL_RATES = 0.45; /* What is narrower may be interference on a carrier. */

static const receiver_options *options_of(const succession *self)
{
    return &self->lineup->shared->setup.options;
}

static bool is_displaced(const followed_carrier *one, const sighting *sightings, size_t n_sightings)
{
    for (size_t i = 0; i < n_sightings; i++)
        if (lie_together(&one->seen, &sightings[i]))
            return true;
    return false;
}

void succession_drop_stopped(succession *self, const sighting *sightings, size_t n_sightings)
{
    lineup *followed = self->lineup;
    const bool has_places = options_of(self)->carriers.choice != CARRIERS_ALL;
    for (size_t i = followed->n_carriers; i-- > 0;) {
        followed_carrier *one = &followed->carriers[i];
        const size_t carrier = one->carrier;
        const double unseen_s = lineup_unseen_s(followed, one);
        if (unseen_s == 0) {
            one->n_holds = 1;
        } else if (has_places && is_displaced(one, sightings, n_sightings)) {
            lineup_remove(followed, one);
            followed->fed_until[carrier] = 0;
        } else if (unseen_s > one->n_holds * HOLD_S) {
            one->n_holds++;
            if (!lineup_lock_of(followed, one).is_locked)
                lineup_remove(followed, one);
        }
    }
}

void succession_drop_strayed(succession *self)
{
    lineup *followed = self->lineup;
    const double sample_rate_hz = options_of(self)->signal.sample_rate_hz;
    for (size_t i = followed->n_carriers; i-- > 0 && followed->time->n_steps % STRAY_CHECK_STEPS == 0;) {
        followed_carrier *one = &followed->carriers[i];
        const double moved =
            fabs(remainder(one->seen.frequency - one->plan.frequency_hz / sample_rate_hz, 1));
        if (!options_of(self)->waveform->is_continuous ||
            moved < STRAY_SYMBOL_RATES * one->seen.symbol_rate || one->seen.is_paused ||
            lineup_unseen_s(followed, one) > 0)
            continue;
        const lock_state lock = lineup_lock_of(followed, one);
        if (lock.has_locked && !lock.is_locked)
            lineup_remove(followed, one);
    }
}

/* The survey lists a carrier for some steps beside its successor, and a passband beside what stands on it. */
static const sighting *successor_of(const sighting *seen, const sighting *sightings, size_t n_sightings)
{
    const double least_rate =
        may_be_passband(seen->frequency, seen->symbol_rate) ? 0 : RIDER_SYMBOL_RATES * seen->symbol_rate;
    for (const sighting *other = sightings; other < sightings + n_sightings; other++)
        if (other->id > seen->id && !other->is_paused && other->symbol_rate > least_rate &&
            lie_together(seen, other))
            return other;
    return NULL;
}

/* Its receiver would hold its lock through the pause, and so miss the start of another station. */
static bool is_worth_restarting(const succession *self, const sighting *seen)
{
    return seen->is_paused && options_of(self)->waveform->is_continuous;
}

/* An unbroken lock outweighs the spectrum. */
static void give_way(succession *self, followed_carrier *one, const sighting *successor)
{
    lineup *followed = self->lineup;
    const size_t carrier = one->carrier;
    const lock_state lock = lineup_lock_of(followed, one);
    if (lock.is_locked && !lock.has_lost_lock)
        return;
    const bool was_noise = !lock.has_locked && may_be_passband(one->seen.frequency, one->seen.symbol_rate);
    lineup_dismiss(followed, one, lock.is_locked ? NULL : successor);
    if (was_noise) {
        roster_update(followed->shared->roster, carrier, &(carrier_outline){0});
        self->has_spare_index = true;
        self->spare_index = carrier;
    }
}

void succession_drop_replaced(succession *self, const sighting *sightings, size_t n_sightings)
{
    lineup *followed = self->lineup;
    for (size_t i = followed->n_carriers; i-- > 0;) {
        followed_carrier *one = &followed->carriers[i];
        const sighting *successor = successor_of(&one->seen, sightings, n_sightings);
        if (is_worth_restarting(self, &one->seen))
            lineup_dismiss(followed, one, NULL);
        else if (successor)
            give_way(self, one, successor);
    }
}

size_t succession_list_candidates(succession *self, const sighting *sightings, size_t n_sightings)
{
    size_t count = 0;
    for (const sighting *seen = sightings; seen < sightings + n_sightings; seen++)
        if (lineup_follows(self->lineup, seen) ||
            !(is_worth_restarting(self, seen) || successor_of(seen, sightings, n_sightings)))
            self->candidates[count++] = *seen;
    return count;
}
