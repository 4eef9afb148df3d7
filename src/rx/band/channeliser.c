/*     for each run of samples:
 *         until it ends:
 *             transform the hops that have come, up to the end of the step, and feed them to every reception
 *             at the end of a step: survey it, open and end receptions, and let new ones catch up
 *         if the signal ends too: do so once more, end every reception, and pass on a mark
 */
#include "rx/band/channeliser.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/clock.h"
#include "base/threads.h"
#include "rx/band/carriers/chooser.h"
#include "rx/pipeline/receiver_calls.h"

static const double GATHERING_S = 0.005; /* How long a hop is worth holding back, to fill its round. */

struct channeliser {
    channeliser_setup setup;
    band_grid grid;
    thread thread;
    filter_bank *bank;
    carrier_survey *survey; /* NULL if there is nothing to find. */
    timeline time;
    lineup lineup;
    chooser chooser;

    uint64_t run_end, next_hop; /* The end as far as is known. */
    size_t n_hops_in_step;
    subband_feed feeds[MAX_CARRIERS];
};

size_t channeliser_max_wanted_samples(const band_grid *grid)
{
    return step_samples(grid) + grid->n_bins;
}

static uint64_t start_of_hop(const channeliser *self, uint64_t hop)
{
    return self->time.run_first + hop * self->grid.hop_samples;
}

static hop_round round_of(const channeliser *self, uint64_t first_hop, uint64_t end_hop)
{
    return (hop_round){.run_first = self->time.run_first,
                       .run_end = self->run_end,
                       .first_hop = first_hop,
                       .end_hop = end_hop,
                       .feeds = self->feeds,
                       .are_new = first_hop == self->next_hop,
                       .n_earlier_in_step = self->n_hops_in_step};
}

static reception *reception_behind(const channeliser *self, size_t index, uint64_t hop)
{
    reception *one = self->lineup.carriers[index].reception;
    return one && one->next_hop < hop ? one : NULL;
}

/* Feeds each reception those of the hops that it has not had. False if the band has given up. */
static bool start_round(channeliser *self, uint64_t first_hop, uint64_t end_hop)
{
    hop_round round = round_of(self, first_hop, end_hop);
    const uint64_t end_sample = MIN(start_of_hop(self, end_hop), self->run_end);
    for (size_t i = 0; i < self->lineup.n_carriers; i++) {
        reception *one = reception_behind(self, i, end_hop);
        while (one && !reception_claim(one, end_hop, end_sample))
            if (!handover_wait(self->setup.shared))
                return false;
        if (one)
            self->feeds[round.n_feeds++] = one->feed;
    }
    filter_bank_start(self->bank, &round);
    return true;
}

static void finish_round(channeliser *self, uint64_t end_hop)
{
    if (!succeeds(&self->setup.shared->failure, filter_bank_finish(self->bank)))
        return;
    for (size_t i = 0; i < self->lineup.n_carriers; i++) {
        reception *one = reception_behind(self, i, end_hop);
        if (one)
            reception_commit(one, end_hop);
    }
}

static void catch_up(channeliser *self)
{
    uint64_t hop = self->next_hop;
    for (size_t i = 0; i < self->lineup.n_carriers; i++) {
        const reception *one = reception_behind(self, i, hop);
        hop = one ? one->next_hop : hop;
    }
    for (uint64_t end_hop; hop < self->next_hop && !handover_has_given_up(self->setup.shared);
         hop = end_hop) {
        end_hop = MIN(hop + self->grid.step_hops, self->next_hop);
        if (start_round(self, hop, end_hop))
            finish_round(self, end_hop);
    }
}

static void choose(channeliser *self, bool is_last)
{
    const sighting *sightings = NULL;
    const size_t n_sightings = survey_sightings(self->survey, &sightings);
    chooser_step(&self->chooser, sightings, n_sightings, is_last);
    catch_up(self);
}

/* Returns whether the survey has seen it. */
static bool survey_the_step(channeliser *self)
{
    const float *powers = NULL;
    const double began_s = stage_begin(self->setup.shared->board);
    const size_t n_spectra = filter_bank_end_step(self->bank, &powers);
    const bool is_seen = n_spectra > 0 && self->survey;
    if (is_seen)
        survey_step(self->survey, powers, n_spectra);
    stage_end(self->setup.shared->board, STAGE_TUNE, began_s);
    return is_seen;
}

static void end_step(channeliser *self, bool was_seen)
{
    timeline *time = &self->time;
    self->n_hops_in_step = 0;
    if (!was_seen)
        return;
    time->step_starts[++time->n_steps % TIMELINE_STEPS] = time->sample;
    choose(self, false);
}

/* Waits for the next hop, and a little for the rest of its step. Returns how many can be transformed. */
static size_t wait_for_hops(channeliser *self, size_t n_wanted)
{
    sample_ring *ring = self->setup.ring;
    const uint64_t base = start_of_hop(self, self->next_hop), overlap = self->grid.margin_samples;
    const size_t hop_samples = self->grid.hop_samples;
    sample_ring_wait(ring, base + hop_samples + overlap, INFINITY);
    const run_extent run =
        sample_ring_wait(ring, base + n_wanted * hop_samples + overlap, clock_now_s() + GATHERING_S);
    self->run_end = run.end;
    if (run.end <= base)
        return 0;
    return MIN(run.complete ? divide_up(run.end - base, hop_samples)
                            : (run.end - base - overlap) / hop_samples,
               n_wanted);
}

static void move_on(channeliser *self, size_t n_hops)
{
    timeline *time = &self->time;
    const size_t history_hops = (self->setup.history_samples - self->grid.n_bins) / self->grid.hop_samples;
    self->next_hop += n_hops;
    self->n_hops_in_step += n_hops;
    time->sample = MIN(start_of_hop(self, self->next_hop), self->run_end);
    time->earliest_hop = self->next_hop - MIN(self->next_hop, history_hops);
    sample_ring_advance(self->setup.ring, time->sample);
}

/* The first hop lacks the samples before it, so the second shows the radio's faults better. */
static void prime(channeliser *self)
{
    const uint64_t end = start_of_hop(self, 2) + self->grid.margin_samples;
    self->run_end = sample_ring_wait(self->setup.ring, end, INFINITY).end;
    const hop_round second = round_of(self, 1, 2);
    if (self->run_end >= end)
        filter_bank_prime(self->bank, &second);
}

static void begin_signal(channeliser *self)
{
    self->time.n_steps = 0;
    self->time.step_starts[0] = self->time.sample;
    filter_bank_reset(self->bank);
    prime(self);
    if (self->survey)
        survey_reset(self->survey);
    chooser_begin_signal(&self->chooser, &self->lineup);
}

/* The survey runs while a card cuts the step's last round. */
static void follow_run(channeliser *self)
{
    while (!handover_has_given_up(self->setup.shared)) {
        const size_t n_to_step = self->grid.step_hops - self->n_hops_in_step;
        const size_t n_hops = wait_for_hops(self, n_to_step);
        if (n_hops == 0 || !start_round(self, self->next_hop, self->next_hop + n_hops))
            break;
        const bool was_seen = n_hops == n_to_step && survey_the_step(self);
        finish_round(self, self->next_hop + n_hops);
        move_on(self, n_hops);
        if (n_hops == n_to_step)
            end_step(self, was_seen);
    }
    if (self->n_hops_in_step > 0)
        end_step(self, survey_the_step(self));
}

static void end_runs_of_receptions(channeliser *self)
{
    for (size_t i = 0; i < self->lineup.n_carriers; i++)
        if (self->lineup.carriers[i].reception)
            receiver_mark_gap(self->lineup.carriers[i].reception->rx, 0);
}

static void end_receptions(channeliser *self)
{
    while (self->lineup.n_carriers > 0)
        lineup_remove(&self->lineup, self->lineup.carriers);
}

static void end_signal(channeliser *self, uint64_t n_runs)
{
    if (self->survey)
        survey_finish(self->survey);
    bool has_opened = self->survey;
    for (size_t n_tries = 0; has_opened && n_tries < MAX_PASSED_OVER; n_tries++) {
        const uint64_t n_before = self->setup.shared->n_passed;
        choose(self, true);
        end_runs_of_receptions(self);
        has_opened = self->setup.shared->n_passed > n_before;
    }
    end_receptions(self);
    if (handover_wait_for_place(self->setup.shared))
        handover_pass(self->setup.shared, (handover_item){.n_runs_ended = n_runs});
}

static void begin_run(channeliser *self, uint64_t first_sample)
{
    self->time.run_first = self->time.sample = first_sample;
    self->time.earliest_hop = self->next_hop = 0;
    for (size_t i = 0; i < self->lineup.n_carriers; i++)
        if (self->lineup.carriers[i].reception)
            self->lineup.carriers[i].reception->next_hop = 0;
}

static void *channelise(void *argument)
{
    channeliser *self = argument;
    handover *shared = self->setup.shared;
    bool begins_signal = true;
    run_start start;
    for (uint64_t n_runs = 1;
         !handover_has_given_up(shared) && sample_ring_next_run(self->setup.ring, &start); n_runs++) {
        begin_run(self, start.origin.first_sample);
        if (begins_signal)
            begin_signal(self);
        follow_run(self);
        end_runs_of_receptions(self);
        begins_signal = !handover_has_given_up(shared) && sample_ring_signal_ends(self->setup.ring);
        if (begins_signal && !handover_has_given_up(shared))
            end_signal(self, n_runs);
    }
    end_receptions(self);
    shared->has_finished = true;
    doorbell_ring(shared->setup.options.owner.has_output);
    sample_ring_trim(self->setup.ring);
    return NULL;
}

static qcrx_status start(channeliser *self)
{
    handover *shared = self->setup.shared;
    self->lineup.shared = shared;
    self->lineup.time = &self->time;
    const filter_bank_setup bank = {self->grid,          self->setup.ring,
                                    self->setup.workers, context_worker_count(shared->setup.context),
                                    shared->board,       shared->setup.gpu};
    TRY(filter_bank_create(&self->bank, &bank));
    const bool needs_survey = chooser_needs_survey(&shared->setup.options);
    self->survey = needs_survey ? survey_create(self->grid.n_bins) : NULL;
    if (needs_survey && !self->survey)
        return FAIL_OUT_OF_MEMORY();
    TRY(chooser_fill_roster(shared->roster, &shared->setup.options));
    return thread_start(&self->thread, "qcrx-band", channelise, self);
}

qcrx_status channeliser_start(channeliser **out, const channeliser_setup *setup)
{
    channeliser *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_OUT_OF_MEMORY();
    self->setup = *setup;
    self->grid = setup->shared->setup.grid;
    const qcrx_status status = start(self);
    if (status == QCRX_OK)
        *out = self;
    else
        channeliser_destroy(self);
    return status;
}

void channeliser_destroy(channeliser *self)
{
    if (!self)
        return;
    thread_join(&self->thread);
    survey_destroy(self->survey);
    filter_bank_destroy(self->bank);
    free(self);
}
