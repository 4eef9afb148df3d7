#include "rx/band/carriers/chooser.h"

#include <math.h>

#include "base/arith.h"
#include "rx/dsp/filter/channel_filter.h"

static const double LONE_HOLD_S = 2;      /* The strongest is not left for another any sooner. */
static const double PATIENCE_S = 1;       /* Before the user is told that there is nothing. */
static const double COVERED_OFFSET = 0.6; /* Symbol rates. So near, a carrier lies at a listed offset. */
static const double TRIAL_SYMBOLS =
    250e3; /* Enough to find a carrier, and then three of the longest frames. */
static const double CLEARLY_STRONGER_DB = 3;
static const double NARROW_SAMPLES_PER_SYMBOL =
    0.9 * MAX_SAMPLES_PER_SYMBOL; /* A sighting's width is rough. */

static const receiver_options *options_of(const chooser *self)
{
    return &self->lineup->shared->setup.options;
}

/* One carrier at the signal's own offset is a list of one. */
static size_t count_listed(const receiver_options *options)
{
    return options->carriers.choice == CARRIERS_ONE ? 1 : options->carriers.n_offsets;
}

static double listed_hz(const receiver_options *options, size_t index)
{
    return options->carriers.choice == CARRIERS_ONE ? options->signal.frequency_offset_hz
                                                    : options->carriers.offsets_hz[index];
}

qcrx_status chooser_fill_roster(roster *carriers, const receiver_options *options)
{
    const bool seeks_strongest = options->carriers.choice == CARRIERS_STRONGEST;
    for (size_t i = 0, index; i < count_listed(options) + seeks_strongest; i++) {
        const carrier_outline unseen = {
            seeks_strongest ? NAN : listed_hz(options, i), NAN, NAN, NAN, false, 0, 0, 0};
        if (!roster_add(carriers, &unseen, &index))
            return FAIL_OUT_OF_MEMORY();
    }
    return QCRX_OK;
}

bool chooser_needs_survey(const receiver_options *options)
{
    return count_listed(options) == 0 || options->signal.symbol_rate_hz == 0;
}

void chooser_begin_signal(chooser *self, lineup *followed)
{
    *self = (chooser){
        .lineup = followed, .succession.lineup = followed, .signal_first_sample = followed->time->run_first};
    const receiver_options *options = options_of(self);
    for (size_t i = 0; !chooser_needs_survey(options) && i < count_listed(options); i++)
        lineup_add_on_trust(followed, i, listed_hz(options, i));
    lineup_open_planned(followed);
}

/* Real samples show each carrier twice. */
static bool is_mirrored(const chooser *self, const sighting *seen)
{
    return sample_format_is_real(options_of(self)->format) && seen->frequency < 0;
}

static followed_carrier *find_followed(const chooser *self, size_t carrier)
{
    lineup *followed = self->lineup;
    for (followed_carrier *one = followed->carriers; one < followed->carriers + followed->n_carriers; one++)
        if (one->carrier == carrier)
            return one;
    return NULL;
}

/* All. */

/* A carrier that comes back gets the index that it had. */
static bool find_index(chooser *self, const sighting *seen, size_t *index)
{
    roster *carriers = self->lineup->shared->roster;
    const double sample_rate_hz = options_of(self)->signal.sample_rate_hz;
    for (*index = roster_count(carriers); (*index)-- > 0;) {
        const carrier_outline known = roster_outline(carriers, *index);
        const sighting before = {.frequency = known.frequency_hz / sample_rate_hz,
                                 .symbol_rate = known.symbol_rate_hz / sample_rate_hz};
        if (look_alike(&before, seen) && !find_followed(self, *index))
            return true;
    }
    if (self->succession.has_spare_index)
        *index = self->succession.spare_index;
    else if (!roster_add(carriers, &(carrier_outline){.frequency_hz = seen->frequency * sample_rate_hz},
                         index))
        return false;
    self->succession.has_spare_index = false;
    self->lineup->fed_until[*index] = 0;
    return true;
}

static void take_all(chooser *self, const sighting *sightings, size_t n_sightings)
{
    lineup *followed = self->lineup;
    for (const sighting *seen = sightings; seen < sightings + n_sightings; seen++) {
        size_t index;
        if (lineup_follows(followed, seen) || is_mirrored(self, seen) ||
            followed->n_carriers == COUNT_OF(followed->carriers))
            continue;
        if (find_index(self, seen, &index)) {
            lineup_add(followed, index, seen);
        } else if (!self->has_complained) {
            self->has_complained = true;
            log_line(&options_of(self)->signal.log,
                     "%d different carriers have been received, which is the limit; restart to take new ones",
                     ROSTER_MAX_CARRIERS);
        }
    }
}

/* Those listed. */

/* NULL if there is none. */
static const sighting *nearest_to(double frequency, const sighting *sightings, size_t n_sightings,
                                  double *symbol_rates_away)
{
    const sighting *nearest = NULL;
    double least_gap = INFINITY;
    for (const sighting *seen = sightings; seen < sightings + n_sightings; seen++) {
        const double distance = fabs(remainder(seen->frequency - frequency, 1));
        if (distance - seen->symbol_rate / 2 < least_gap) {
            least_gap = distance - seen->symbol_rate / 2;
            nearest = seen;
            *symbol_rates_away = distance / seen->symbol_rate;
        }
    }
    return nearest;
}

static void take_listed(chooser *self, const sighting *sightings, size_t n_sightings)
{
    const receiver_options *options = options_of(self);
    band_rival *rival = self->lineup->shared->rival;
    for (size_t i = 0; i < count_listed(options); i++) {
        if (find_followed(self, i))
            continue;
        double away = INFINITY;
        const sighting *seen =
            nearest_to(listed_hz(options, i) / options->signal.sample_rate_hz, sightings, n_sightings, &away);
        const bool is_rivals =
            rival && !rival->has_lost && seen && seen->symbol_rate * NARROW_SAMPLES_PER_SYMBOL > 1;
        if (away > COVERED_OFFSET || is_rivals)
            continue;
        lineup_add(self->lineup, i, seen);
        if (rival)
            rival->is_contested = true;
    }
}

/* The strongest. */

static bool was_passed_over(const chooser *self, const sighting *seen)
{
    for (size_t i = 0; i < MIN(self->n_passed_over, MAX_PASSED_OVER); i++)
        if (self->passed_over[i] == seen->id)
            return true;
    return false;
}

/* Of those that it does not follow. NULL if there is none. */
static const sighting *strongest_other(const chooser *self, const sighting *sightings, size_t n_sightings)
{
    const sighting *best = NULL;
    for (const sighting *seen = sightings; seen < sightings + n_sightings; seen++) {
        const bool is_followed = self->lineup->n_carriers > 0 && lineup_follows(self->lineup, seen) &&
                                 lineup_unseen_s(self->lineup, self->lineup->carriers) == 0;
        if (!is_followed && !is_mirrored(self, seen) && !was_passed_over(self, seen) &&
            has_given_rate(self->lineup, seen) && (!best || seen->esn0_db > best->esn0_db))
            best = seen;
    }
    return best;
}

/* One that has locked is kept for as long as it lasts. */
static bool is_worth_leaving(chooser *self, const followed_carrier *one, const sighting *other, bool is_last)
{
    lineup *followed = self->lineup;
    const double unseen_s = lineup_unseen_s(followed, one);
    if (unseen_s > LONE_HOLD_S || (unseen_s > 0 && lie_together(&one->seen, other)))
        return true;
    const bool has_had_time = is_last || followed->time->sample >= self->trial_end_sample;
    if (self->is_confirmed || !(has_had_time || other->esn0_db > one->seen.esn0_db + CLEARLY_STRONGER_DB))
        return false;
    self->is_confirmed = lineup_lock_of(followed, one).has_locked;
    if (!self->is_confirmed && has_had_time)
        self->passed_over[self->n_passed_over++ % MAX_PASSED_OVER] = one->seen.id;
    return !self->is_confirmed;
}

static void take_strongest(chooser *self, const sighting *sightings, size_t n_sightings, bool is_last)
{
    lineup *followed = self->lineup;
    const sighting *best = strongest_other(self, sightings, n_sightings);
    if (!best || (self->n_steps_waited++ < CHOOSING_STEPS && !is_last))
        return;
    if (followed->n_carriers > 0) {
        if (!is_worth_leaving(self, followed->carriers, best, is_last))
            return;
        lineup_remove(followed, followed->carriers);
        followed->fed_until[0] = 0;
    }
    const waveform_options *signal = &options_of(self)->signal;
    log_line(&signal->log, "taking the carrier of about %.0f baud at %+.0f Hz%s",
             best->symbol_rate * signal->sample_rate_hz, best->frequency * signal->sample_rate_hz,
             self->n_passed_over > 0 ? ", as no stronger one locks" : "");
    const followed_carrier *one = lineup_add(followed, 0, best);
    self->trial_end_sample = one->plan.first_sample + (uint64_t)(TRIAL_SYMBOLS / best->symbol_rate);
    self->is_confirmed = false;
}

/* Telling the user what is missing. */

static void complain_of_listed(const chooser *self, const sighting *sightings, size_t n_sightings)
{
    const receiver_options *options = options_of(self);
    const double sample_rate_hz = options->signal.sample_rate_hz;
    for (size_t i = 0; i < options->carriers.n_offsets; i++) {
        if (roster_outline(self->lineup->shared->roster, i).last_sample > 0)
            continue;
        double away;
        const double offset_hz = listed_hz(options, i);
        const sighting *nearest = nearest_to(offset_hz / sample_rate_hz, sightings, n_sightings, &away);
        if (nearest)
            log_line(&options->signal.log,
                     "carrier %zu: nothing at %+.0f Hz yet; the nearest is of about %.0f baud at %+.0f Hz", i,
                     offset_hz, nearest->symbol_rate * sample_rate_hz, nearest->frequency * sample_rate_hz);
        else
            log_line(&options->signal.log, "carrier %zu: nothing at %+.0f Hz yet", i, offset_hz);
    }
}

static void complain(chooser *self, const sighting *sightings, size_t n_sightings)
{
    const receiver_options *options = options_of(self);
    const handover *shared = self->lineup->shared;
    const logger log = scoreboard_logger(shared->board);
    self->has_complained = true;
    complain_of_listed(self, sightings, n_sightings);
    if (count_listed(options) > 0 || self->has_received)
        return;
    if (n_sightings > 0 && options->signal.symbol_rate_hz > 0)
        log_line(&log,
                 NO_LOCK_PREFIX ": no carrier of %.0f baud, but one of about %.0f; check `sample-rate`, or "
                                "try `symbol-rate = auto`",
                 options->signal.symbol_rate_hz, sightings->symbol_rate * options->signal.sample_rate_hz);
    else
        log_line(
            &log,
            NO_LOCK_PREFIX
            ": the spectrum shows no carrier wider than %.0f Hz; check the antenna, the tuning and `format`",
            SURVEY_LEAST_BINS * options->signal.sample_rate_hz / (double)shared->setup.grid.n_bins);
}

void chooser_step(chooser *self, const sighting *sightings, size_t n_sightings, bool is_last)
{
    const receiver_options *options = options_of(self);
    lineup_refresh(self->lineup, sightings, n_sightings);
    succession_drop_strayed(&self->succession);
    if (options->carriers.choice == CARRIERS_STRONGEST) {
        take_strongest(self, sightings, n_sightings, is_last);
    } else if (!takes_several(&options->carriers)) {
        succession_drop_stopped(&self->succession, sightings, n_sightings);
        take_listed(self, sightings, n_sightings);
    } else {
        succession_drop_replaced(&self->succession, sightings, n_sightings);
        const sighting *candidates = self->succession.candidates;
        const size_t n_candidates = succession_list_candidates(&self->succession, sightings, n_sightings);
        succession_drop_stopped(&self->succession, candidates, n_candidates);
        (options->carriers.choice == CARRIERS_ALL ? take_all : take_listed)(self, candidates, n_candidates);
    }
    lineup_open_planned(self->lineup);
    self->has_received |= self->lineup->n_receptions > 0;
    const double n_samples = (double)(self->lineup->time->sample - self->signal_first_sample);
    if (!self->has_complained && (is_last || n_samples > PATIENCE_S * options->signal.sample_rate_hz))
        complain(self, sightings, n_sightings);
}
