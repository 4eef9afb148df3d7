#include "rx/band/carriers/lineup.h"

#include <math.h>

#include "base/arith.h"
#include "base/parallel.h"
#include "rx/dsp/doppler.h"
#include "rx/dsp/filter/channel_filter.h"
#include "rx/pipeline/receiver_calls.h"

#define ON_TRUST UINT64_MAX

static const double LIKE_WIDTHS = 1.2; /* As a ratio. A receiver takes a little more than this. */
static const double LIKE_PLACES = 0.3; /* Symbol rates. */
/* Symbol rates: the widest usual roll-off, and the error of a first sighting. */
static const double FLAT_SYMBOL_RATES = 1.55;

static const waveform_options *signal_of(const lineup *self)
{
    return &self->shared->setup.options.signal;
}

static bool have_like_widths(double a, double b)
{
    return a < LIKE_WIDTHS * b && b < LIKE_WIDTHS * a;
}

bool look_alike(const sighting *a, const sighting *b)
{
    return have_like_widths(a->symbol_rate, b->symbol_rate) &&
           fabs(remainder(a->frequency - b->frequency, 1)) < LIKE_PLACES * a->symbol_rate;
}

bool lie_together(const sighting *a, const sighting *b)
{
    return fabs(remainder(a->frequency - b->frequency, 1)) < fmax(a->symbol_rate, b->symbol_rate) / 2;
}

bool has_given_rate(const lineup *self, const sighting *seen)
{
    const waveform_options *signal = signal_of(self);
    return signal->symbol_rate_hz == 0 ||
           have_like_widths(seen->symbol_rate * signal->sample_rate_hz, signal->symbol_rate_hz);
}

static uint64_t start_of_step(const timeline *time, uint64_t step)
{
    return time
        ->step_starts[MAX(step, time->n_steps - MIN(time->n_steps, TIMELINE_STEPS - 1)) % TIMELINE_STEPS];
}

static uint64_t start_of_spell(const timeline *time, const sighting *seen)
{
    return start_of_step(time, MAX(seen->first_step, seen->resumed_step));
}

/* The survey lists a carrier for some steps after it has stopped, and looks at it only every few. */
static uint64_t end_of_sighting(const timeline *time, const sighting *seen)
{
    enum { STEPS_BETWEEN_LOOKS = 4 };
    const bool goes_on = seen->last_step + 1 + STEPS_BETWEEN_LOOKS >= time->n_steps;
    return goes_on ? time->sample : start_of_step(time, seen->last_step + 1);
}

static void post_outline(const lineup *self, const followed_carrier *one, bool is_on_air)
{
    const double sample_rate_hz = signal_of(self)->sample_rate_hz;
    const carrier_outline before = roster_outline(self->shared->roster, one->carrier);
    const uint64_t since_sample = start_of_spell(self->time, &one->seen);
    const bool has_returned = is_on_air && before.last_sample > 0 && since_sample > before.last_sample;
    const carrier_outline outline = {
        .frequency_hz = one->seen.frequency * sample_rate_hz,
        .symbol_rate_hz = one->seen.symbol_rate * sample_rate_hz,
        .rolloff = one->seen.rolloff,
        .esn0_db = one->seen.esn0_db,
        .is_on_air = is_on_air,
        .first_sample = before.last_sample > 0 ? before.first_sample : one->first_sample,
        .last_sample = is_on_air ? end_of_sighting(self->time, &one->seen) : before.last_sample,
        .n_samples_away = before.n_samples_away + (has_returned ? since_sample - before.last_sample : 0),
    };
    roster_update(self->shared->roster, one->carrier, &outline);
}

static void refuse(lineup *self, const reception_plan *plan, const char *reason)
{
    scoreboard_lock(self->shared->board)->n_carriers_refused++;
    scoreboard_unlock(self->shared->board);
    if (reason)
        log_line(&signal_of(self)->log, "the carrier at %+.0f kHz is not received: %s",
                 plan->frequency_hz / 1e3, reason);
}

static void plan_reception(lineup *self, followed_carrier *one, const reception_plan *plan)
{
    _Static_assert(MAX_CARRIERS == 256, "the message gives the number");
    one->plan = *plan;
    one->is_planned = self->n_receptions < MAX_CARRIERS;
    self->n_receptions += one->is_planned;
    if (one->is_planned)
        return;
    refuse(self, plan,
           self->has_told_limit ? NULL : "256 are on the air already; further ones are only counted");
    self->has_told_limit = true;
}

typedef struct {
    const reception_setup *setup;
    followed_carrier *carriers[MAX_CARRIERS];
} opening;

static void open_one(void *context, size_t item)
{
    const opening *all = context;
    followed_carrier *one = all->carriers[item];
    succeeds(&one->failure, reception_open(&one->reception, all->setup, &one->plan));
}

/* One carrier among several that cannot be had is no reason to lose the others. */
static void pass_reception_on(lineup *self, followed_carrier *one)
{
    handover *shared = self->shared;
    one->is_planned = false;
    if (one->reception && handover_wait_for_place(shared)) {
        handover_pass(shared, (handover_item){.opened = one->reception});
        return;
    }
    reception_destroy(one->reception);
    one->reception = NULL;
    self->n_receptions--;
    const qcrx_status status = report_failure(&one->failure);
    if (status != QCRX_OK && takes_several(&shared->setup.options.carriers))
        refuse(self, &one->plan, qcrx_last_error());
    else
        succeeds(&shared->failure, status);
}

void lineup_open_planned(lineup *self)
{
    opening all = {.setup = &self->shared->setup};
    size_t count = 0;
    for (followed_carrier *one = self->carriers; one < self->carriers + self->n_carriers; one++)
        if (one->is_planned)
            all.carriers[count++] = one;
    parallel_for(count, context_worker_count(all.setup->context), open_one, &all);
    for (size_t i = 0; i < count; i++)
        pass_reception_on(self, all.carriers[i]);
}

static double flat_hz_for(const waveform_options *signal, double symbol_rate_hz)
{
    return fmax(FLAT_SYMBOL_RATES, 1.2 + signal->rolloff) * fmax(symbol_rate_hz, signal->symbol_rate_hz);
}

followed_carrier *lineup_add(lineup *self, size_t carrier, const sighting *seen)
{
    const timeline *time = self->time;
    const waveform_options *signal = signal_of(self);
    const size_t hop_samples = self->shared->setup.grid.hop_samples;
    followed_carrier *one = &self->carriers[self->n_carriers++];
    *one = (followed_carrier){.carrier = carrier,
                              .seen = *seen,
                              .first_symbol_rate = seen->symbol_rate,
                              .first_sample = start_of_spell(time, seen),
                              .last_seen_sample = time->sample,
                              .n_holds = 1};
    post_outline(self, one, true);

    /* What its last reception was fed must not come out twice. */
    const uint64_t from = MAX(MAX(one->first_sample, self->fed_until[carrier]), time->run_first);
    const uint64_t first_hop = MAX((from - time->run_first) / hop_samples, time->earliest_hop);
    const reception_plan plan = {
        .carrier = carrier,
        .frequency_hz = seen->frequency * signal->sample_rate_hz,
        .flat_hz = flat_hz_for(signal, seen->symbol_rate * signal->sample_rate_hz),
        .seen_symbol_rate_hz = seen->symbol_rate * signal->sample_rate_hz,
        .first_hop = first_hop,
        .first_sample = time->run_first + first_hop * hop_samples,
    };
    if (has_given_rate(self, seen))
        plan_reception(self, one, &plan);
    return one;
}

/* A lone carrier gets as much room for Doppler as its receiver can use. */
void lineup_add_on_trust(lineup *self, size_t carrier, double frequency_hz)
{
    const waveform_options *signal = signal_of(self);
    const double rate_hz = signal->symbol_rate_hz;
    const double doppler_room_hz = fmin(2 * DOPPLER_MAX_SHIFT_HZ, MAX_SAMPLES_PER_SYMBOL / 3.0 * rate_hz);
    const bool is_alone = !takes_several(&self->shared->setup.options.carriers);
    const reception_plan plan = {.carrier = carrier,
                                 .frequency_hz = frequency_hz,
                                 .flat_hz =
                                     flat_hz_for(signal, rate_hz) + (is_alone ? doppler_room_hz : rate_hz),
                                 .first_sample = self->time->run_first};
    followed_carrier *one = &self->carriers[self->n_carriers++];
    *one = (followed_carrier){.carrier = carrier, .seen.id = ON_TRUST};
    plan_reception(self, one, &plan);
}

static bool has_id(const lineup *self, uint64_t id)
{
    for (size_t i = 0; i < self->n_carriers; i++)
        if (self->carriers[i].seen.id == id)
            return true;
    return false;
}

bool lineup_follows(const lineup *self, const sighting *seen)
{
    return has_id(self, seen->id);
}

/* Its subband was cut for its first width, so a sighting must keep to that. NULL if there is none. */
static const sighting *find_sighting(const lineup *self, const followed_carrier *one,
                                     const sighting *sightings, size_t n_sightings)
{
    for (const sighting *seen = sightings; seen < sightings + n_sightings; seen++)
        if (seen->id == one->seen.id)
            return have_like_widths(seen->symbol_rate, one->first_symbol_rate) ? seen : NULL;
    sighting expected = one->seen;
    expected.symbol_rate = one->first_symbol_rate;
    for (const sighting *seen = sightings; seen < sightings + n_sightings; seen++)
        if (look_alike(&expected, seen) && !has_id(self, seen->id))
            return seen;
    return NULL;
}

void lineup_refresh(lineup *self, const sighting *sightings, size_t n_sightings)
{
    for (followed_carrier *one = self->carriers; one < self->carriers + self->n_carriers; one++) {
        const sighting *seen = find_sighting(self, one, sightings, n_sightings);
        if (seen) {
            one->seen = *seen;
            one->last_seen_sample = self->time->sample;
        }
        if (seen && one->reception)
            subband_follow(one->reception->subband, seen->frequency * signal_of(self)->sample_rate_hz);
        post_outline(self, one, seen);
    }
}

double lineup_unseen_s(const lineup *self, const followed_carrier *one)
{
    return (double)(self->time->sample - one->last_seen_sample) / signal_of(self)->sample_rate_hz;
}

void lineup_remove(lineup *self, followed_carrier *one)
{
    if (one->reception) {
        self->fed_until[one->carrier] = self->time->sample;
        self->n_receptions--;
        reception_end(one->reception);
    }
    *one = self->carriers[--self->n_carriers];
}

void lineup_dismiss(lineup *self, followed_carrier *one, const sighting *successor)
{
    const size_t carrier = one->carrier;
    const uint64_t cut_sample = successor ? start_of_spell(self->time, successor) : UINT64_MAX;
    carrier_outline outline = roster_outline(self->shared->roster, one->carrier);
    outline.is_on_air = false;
    if (one->seen.is_paused)
        outline.last_sample = start_of_step(self->time, self->time->n_steps - SURVEY_PAUSE_STEPS);
    outline.last_sample = MIN(outline.last_sample, MAX(cut_sample, outline.first_sample + 1));
    roster_update(self->shared->roster, carrier, &outline);
    if (one->reception)
        one->reception->cut_sample = cut_sample;
    lineup_remove(self, one);
    self->fed_until[carrier] = MIN(self->fed_until[carrier], cut_sample);
}

lock_state lineup_lock_of(lineup *self, const followed_carrier *one)
{
    if (!one->reception)
        return (lock_state){0};
    while (!carrier_receiver_is_starved(one->reception->rx) && handover_wait(self->shared))
        ;
    receiver_status status;
    receiver_get_status(one->reception->rx, &status);
    return (lock_state){status.tracking.locked, status.ever_locked, status.tracking.n_sync_losses > 0};
}
