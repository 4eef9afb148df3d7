#include "rx/framed/track/finder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "rx/dsp/complex_math.h"
#include "rx/framed/detector.h"
#include "rx/framed/level.h"
#include "rx/framed/track/candidates.h"
#include "rx/framed/track/flywheel.h"

#define LINK_EVIDENCE 7.0f  /* For a sync word just where a frame ends. */
#define FOLLOWED_ERROR 0.03 /* Cycles a symbol. The mixer follows a drift while it may be no further out. */
#define URGENT_SWEEP 0.01   /* Cycles a symbol in a frame. The mixer cannot wait for a long chain. */

enum {
    BURST_LOCK_SYMBOLS = 65536,           /* How long after its last frame a signal counts as present. */
    HISTORY_FRAMES = FLYWHEEL_FRAMES + 5, /* Those that await a word, and those that give their level. */
    REMEMBERED_FRAMES = 4 * FLYWHEEL_FRAMES
};

/* A frame that found no sync word after itself. */
typedef struct {
    bool is_open;
    candidate last;
    float power;
    bool is_a_loss; /* Of lock, unless a later word confirms the stream. */
} loose_end;

/* A frame that has been emitted. */
typedef struct {
    double end;
    float evidence;
} cover;

/* The carrier that the mixer should follow, as the samples have it. */
typedef struct {
    double frequency, drift; /* At `place`, which counts as first_place does. */
    double place, n_symbols; /* The drift holds for so many. */
} course;

/* Places count from samples[0]. */
struct frame_finder {
    const sync_word *word;
    double frame_samples, slack_samples;
    size_t margin_samples;

    float complex *samples;
    size_t n_samples, capacity, n_history;
    double first_place; /* Of samples[0], on a count that only rises. */

    candidate_list waiting;
    cover latest, sure;  /* The latest frame of any kind, and the latest that was sure. */
    double believed_end; /* Of the latest frame of a chain that is believed. */
    loose_end loose;
    double emitted_places[REMEMBERED_FRAMES]; /* Of the latest frames, counted as first_place is. */
    size_t n_emitted;
    double search_start;
    tuner_grid grid; /* Of samples[]. */
    double symbol_rate_hz, mixer_hz;
    course followed, foreseen; /* The second is tune's, for the chains that start along it. */
    double foreseen_error;     /* Of its drift. */
    finder_state state;
};

void finder_restart(frame_finder *self)
{
    self->first_place += (double)self->n_samples;
    self->n_samples = 2 * framed_kept_samples(self->word->format); /* The first frame looks back. */
    memset(self->samples, 0, self->n_samples * sizeof *self->samples);
    self->waiting.count = self->n_emitted = 0;
    self->loose.is_open = false;
    self->believed_end = -INFINITY;
    self->latest = self->sure = (cover){.end = -INFINITY};
    self->search_start = (double)self->n_samples;
    self->followed = self->foreseen = (course){0};
}

frame_finder *finder_create(const sync_word *word, size_t max_block_samples)
{
    const framed_format *format = word->format;
    frame_finder *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->word = self->waiting.word = word;
    self->frame_samples = (double)framed_frame_samples(format);
    self->slack_samples = (double)framed_slack_samples(format);
    self->margin_samples = framed_margin_samples(format);
    self->n_history = HISTORY_FRAMES * framed_kept_samples(format);
    self->capacity = 2 * self->n_history + max_block_samples;
    self->samples = malloc((self->capacity + framed_kept_samples(format)) * sizeof *self->samples);
    self->waiting.items = malloc(detector_max_matches(word, self->capacity) * sizeof *self->waiting.items);
    if (!self->samples || !self->waiting.items) {
        finder_destroy(self);
        return NULL;
    }
    finder_restart(self);
    return self;
}

void finder_destroy(frame_finder *self)
{
    if (!self)
        return;
    free(self->samples);
    free(self->waiting.items);
    free(self);
}

static float evidence_of(const frame_finder *self, const sync_match *match)
{
    return sync_word_evidence(self->word, match->fit);
}

static void forget_old_samples(frame_finder *self)
{
    const size_t n_forgotten = (self->n_samples - self->n_history) / SAMPLES_PER_SYMBOL * SAMPLES_PER_SYMBOL;
    self->n_samples -= n_forgotten;
    memmove(self->samples, self->samples + n_forgotten, self->n_samples * sizeof *self->samples);
    const double shift = (double)n_forgotten;
    self->first_place += shift;
    self->latest.end -= shift;
    self->sure.end -= shift;
    self->believed_end -= shift;
    self->search_start -= shift;
    self->loose.last.match.place -= shift;
    for (size_t i = 0; i < self->waiting.count; i++)
        self->waiting.items[i].match.place -= shift;
}

static candidate start_chain(const frame_finder *self, sync_match first)
{
    const course *foreseen = &self->foreseen;
    carrier_model trend;
    carrier_model_start(&trend, self->symbol_rate_hz);
    if (foreseen->drift != 0 &&
        self->first_place + first.place < foreseen->place + SAMPLES_PER_SYMBOL * foreseen->n_symbols)
        carrier_model_expect(&trend, 0, first.mirrored ? -foreseen->drift : foreseen->drift,
                             self->foreseen_error);
    return chain_start(self->word, first, &trend);
}

static void take_block(frame_finder *self, const searched_block *block)
{
    if (self->n_samples + block->n_samples > self->capacity)
        forget_old_samples(self);
    self->symbol_rate_hz = block->symbol_rate_hz;
    for (size_t i = 0; i < block->n_matches; i++) {
        sync_match match = block->matches[i];
        match.place += (double)self->n_samples;
        candidates_add(&self->waiting, start_chain(self, match));
    }
    self->grid = block->grid;
    self->grid.first_sample -= (double)self->n_samples * block->grid.samples_per_output;
    memcpy(self->samples + self->n_samples, block->samples, block->n_samples * sizeof *block->samples);
    self->n_samples += block->n_samples;
    self->mixer_hz = block->mixer_hz;
}

void finder_shift(frame_finder *self, double frequency)
{
    const double step_cycles = -frequency / SAMPLES_PER_SYMBOL;
    turn_values(self->samples, self->samples, (long)self->n_samples, -step_cycles * (double)self->n_samples,
                step_cycles);
    for (candidate *c = self->waiting.items; c < self->waiting.items + self->waiting.count; c++)
        chain_shift(c, frequency);
    chain_shift(&self->loose.last, frequency);
    self->followed.frequency -= frequency;
}

void finder_expect_drift(frame_finder *self, const tuner_news *news)
{
    self->followed = (course){0, news->drift, self->first_place + (double)self->n_samples, news->n_symbols};
    self->foreseen = self->followed;
    self->foreseen_error = news->drift_error;
}

/* `next` may be NULL. */
static course course_after(const frame_finder *self, const candidate *c, const candidate *next)
{
    const double drift = next ? carrier_model_drift(&next->trend) : 0;
    const bool is_urgent = fabs(drift) * (double)self->word->format->n_symbols > URGENT_SWEEP;
    if (!next || (c->n_frames_before < CONTINUOUS_FRAMES && !is_urgent))
        return drift != 0 && self->foreseen.drift != 0 ? self->followed : (course){0};
    const double sign = c->match.mirrored ? -1 : 1;
    const double n_symbols = FOLLOWED_ERROR / carrier_model_drift_error(&next->trend, 0);
    return (course){sign * next->mean_frequency, sign * drift, self->first_place + next->match.place,
                    fmin(n_symbols, BURST_LOCK_SYMBOLS + self->frame_samples / SAMPLES_PER_SYMBOL)};
}

static double newest_frequency(const frame_finder *self)
{
    const course *followed = &self->followed;
    const double n_symbols =
        (self->first_place + (double)self->n_samples - followed->place) / SAMPLES_PER_SYMBOL;
    return followed->frequency + followed->drift * fmin(n_symbols, followed->n_symbols);
}

/* Looks for the sync word of the next frame (direction 1) or of the one before (-1). */
static bool find_neighbour(const frame_finder *self, const candidate *from, int direction, sync_match *found)
{
    return chain_find_neighbour(self->word, self->samples, from, direction, found) >= LINK_EVIDENCE;
}

/* Frames that touch must not count as overlapping. */
static double frame_end(const frame_finder *self, const candidate *start)
{
    return start->match.place + self->frame_samples - self->slack_samples - 2 * SAMPLES_PER_SYMBOL;
}

/* Data may hold the sync word itself, so a match as good as the frame around it stays if it has a next. */
static bool is_covered(const frame_finder *self, const candidate *c, bool has_next)
{
    const cover *around = c->match.place < self->sure.end ? &self->sure : &self->latest;
    const float evidence = evidence_of(self, &c->match);
    if (c->match.place >= around->end || c->n_frames_before)
        return false;
    if (around == &self->sure && !has_next)
        return !is_clearly_stronger(self->word, evidence, around->evidence);
    return is_clearly_stronger(self->word, around->evidence, evidence);
}

/* Inside a chain, the median of three words: a mean would let a strong burst vouch for two chance links. */
static cover cover_of(const frame_finder *self, const candidate *c, const candidate *next)
{
    const float own = evidence_of(self, &c->match);
    if (!next || !c->n_frames_before)
        return (cover){frame_end(self, c), own};
    const float before = c->evidence_before, after = evidence_of(self, &next->match);
    return (cover){frame_end(self, c), median_of_three(before, own, after)};
}

static bool is_sure(const frame_finder *self, const candidate *c, const candidate *next)
{
    const cover own = cover_of(self, c, next);
    for (size_t i = 0; i < self->waiting.count && self->waiting.items[i].match.place < own.end; i++)
        if (is_clearly_stronger(self->word, evidence_of(self, &self->waiting.items[i].match), own.evidence))
            return false;
    /* A neighbour lends no more than the frame has itself: noise follows many a strong burst. */
    const float support = fminf(c->evidence_before, own.evidence) +
                          (next ? fminf(evidence_of(self, &next->match), own.evidence) : 0);
    return own.evidence + support >= SURE_EVIDENCE && c->match.place >= self->sure.end;
}

static void fill_frame(const frame_finder *self, framed_frame *frame, const candidate *c,
                       const candidate *next)
{
    const size_t first =
        ((size_t)c->match.place - self->margin_samples) / SAMPLES_PER_SYMBOL * SAMPLES_PER_SYMBOL;
    const float complex *samples = self->samples + first;
    for (size_t i = 0, count = framed_kept_samples(self->word->format); i < count; i++)
        frame->samples[i] = c->match.mirrored ? conjf(samples[i]) : samples[i];
    const double start = c->match.place - (c->match.is_late ? SAMPLES_PER_SYMBOL : 0);
    frame->base.first_sample =
        (uint64_t)fmax(self->grid.first_sample + start * self->grid.samples_per_output + 0.5, 0);
    frame->samples_place = self->first_place + (double)first;
    frame->symbol_rate_hz = self->symbol_rate_hz;
    frame->mixer_hz = self->mixer_hz;
    chain_describe(self->word, c, next, (double)first, frame);
}

static void emit_frame(frame_finder *self, const candidate *c, const candidate *next, bool sure,
                       const frame_emitter *frames)
{
    framed_frame *frame = (framed_frame *)frames->take(frames->context);
    frame->base.kind = FRAME_DATA;
    frame->base.tentative = !sure;
    fill_frame(self, frame, c, next);
    frames->emit(frames->context, &frame->base);
    self->emitted_places[self->n_emitted++ % REMEMBERED_FRAMES] = self->first_place + c->match.place;
    if (sure || c->is_believed)
        self->believed_end = frame_end(self, c);
    if (sure || !c->is_lost)
        self->latest = cover_of(self, c, next);
    if (sure) {
        self->sure = self->latest;
        self->state.mirrored = c->match.mirrored;
        self->followed = course_after(self, c, next);
        self->state.drifts = carrier_model_drift(&c->trend) != 0;
    }
}

static bool was_emitted(const frame_finder *self, double place, double doubt_samples)
{
    for (size_t i = 0; i < MIN(self->n_emitted, REMEMBERED_FRAMES); i++)
        if (fabs(self->emitted_places[i] - self->first_place - place) < doubt_samples)
            return true;
    return false;
}

static stream_view view_from(const frame_finder *self, const candidate *c, float power)
{
    stream_view stream = {self->word, self->samples, c->match,
                          c->beat,    power,         carrier_model_drift(&c->trend)};
    stream.last.frequency = c->mean_frequency;
    return stream;
}

/* A continuous signal's first sync words may have been lost. `later` is further along its chain. */
static void emit_lost_frames_before(frame_finder *self, const candidate *first, const candidate *later,
                                    const frame_emitter *frames)
{
    candidate known = chain_guess(later, first->match.place);
    known.beat = (rhythm){.period_samples = later->beat.period_samples, .usual_fit = later->beat.usual_fit};
    const stream_view stream =
        view_from(self, &known, data_power(self->word, self->samples, first->match.place));
    const double first_place =
        fmax(fmax(self->sure.end, self->search_start - SAMPLES_PER_SYMBOL), (double)self->margin_samples);
    const size_t n_frames = flywheel_look_back(&stream, first_place);
    const double doubt_samples = 2 * (self->slack_samples + SAMPLES_PER_SYMBOL);
    size_t n_new = 0;
    while (n_new < n_frames &&
           !was_emitted(self, first->match.place - (double)(n_new + 1) * known.beat.period_samples,
                        doubt_samples))
        n_new++;
    for (; n_new > 0; n_new--) {
        const candidate lost =
            chain_guess(&known, first->match.place - (double)n_new * known.beat.period_samples);
        emit_frame(self, &lost, n_new == 1 ? first : NULL, false, frames);
    }
}

/* Or its first word may have been too weak for the search. */
static void emit_frames_before(frame_finder *self, candidate *c, sync_match next, const frame_emitter *frames)
{
    sync_match match;
    const bool has_earlier = find_neighbour(self, c, -1, &match) && match.place >= self->sure.end &&
                             !was_emitted(self, match.place, 1);
    const candidate first = has_earlier ? start_chain(self, match) : *c,
                    later = chain_link(self->word, c, next);
    if (evidence_of(self, &c->match) + evidence_of(self, &next) >= SURE_EVIDENCE)
        emit_lost_frames_before(self, &first, &later, frames);
    if (has_earlier) {
        *c = chain_link(self->word, &first, c->match);
        emit_frame(self, &first, c, is_sure(self, &first, c), frames);
    }
}

static void close_loose_end(frame_finder *self, bool is_lock_lost)
{
    self->state.n_losses += self->loose.is_open && self->loose.is_a_loss && is_lock_lost;
    self->loose.is_open = false;
}

static void leave_loose_end(frame_finder *self, const candidate *c, float power, bool is_last_of_run)
{
    close_loose_end(self, true);
    const bool was_continuous = chain_is_continuous(c) && !c->has_broken_off;
    self->loose = (loose_end){true, *c, power, .is_a_loss = was_continuous && !is_last_of_run};
}

/*     look for a next sync word, one frame on
 *     if a frame already emitted covers this candidate, and it is no real rival: drop it
 *     if it starts a chain: emit the frames before it, if there seem to be any
 *     emit its own frame, and make the next word a candidate, or else leave a loose end
 */
static void decide_first_candidate(frame_finder *self, bool is_last_of_run, const frame_emitter *frames)
{
    candidate c = self->waiting.items[0];
    candidates_remove(&self->waiting, 0);
    sync_match match;
    const bool has_next = find_neighbour(self, &c, 1, &match);
    if (is_covered(self, &c, has_next))
        return;
    if (has_next && !c.n_frames_before)
        emit_frames_before(self, &c, match, frames);
    c.is_believed |= evidence_of(self, &c.match) >= LIKELY_EVIDENCE && c.match.place >= self->believed_end;
    if (has_next) {
        candidate next = chain_link(self->word, &c, match);
        const bool sure = is_sure(self, &c, &next);
        emit_frame(self, &c, &next, sure, frames);
        c.is_believed = next.is_believed |= sure;
        next.is_stream |= sure && !next.beat.n_unclear;
        if (candidates_add(&self->waiting, next))
            return;
    } else {
        const bool sure = is_sure(self, &c, NULL);
        emit_frame(self, &c, NULL, sure, frames);
        c.is_believed |= sure;
    }
    if (c.is_believed) {
        const stream_view stream = view_from(self, &c, 0);
        leave_loose_end(self, &c, flywheel_power(&stream, c.n_frames_before), is_last_of_run);
    }
}

static double first_waiting_place(const frame_finder *self)
{
    return self->waiting.count ? self->waiting.items[0].match.place : INFINITY;
}

/* Emits the frame after the loose end, if there seems to be one. False if it is too early to say. */
static bool follow_loose_end(frame_finder *self, stream_bounds bounds, const frame_emitter *frames)
{
    const loose_end loose = self->loose;
    const stream_view stream = view_from(self, &loose.last, loose.power);
    const double word_end = chain_next_place(&loose.last) + (double)sync_word_samples(self->word);
    bounds.rival =
        self->sure.end > word_end ? -INFINITY : candidates_first_rival(&self->waiting, &loose.last);
    double place;
    const stream_verdict verdict = flywheel_look_ahead(&stream, &bounds, &place);
    if (verdict == STREAM_UNDECIDED)
        return false;
    const bool goes_on_anew = fabs(bounds.rival - place) < 1; /* The search's match displaced the link. */
    close_loose_end(self, (verdict == STREAM_ENDED && !goes_on_anew) || verdict == STREAM_UNCONFIRMED);
    const bool may_guess = loose.last.is_stream && loose.last.beat.n_unclear < MAX_UNCLEAR_WORDS;
    if (verdict == STREAM_ENDED || (verdict != STREAM_CONFIRMED && !may_guess))
        return true;

    if (first_waiting_place(self) < word_end)
        candidates_remove(&self->waiting, 0); /* What is left of the word. */
    candidate lost = chain_guess(&loose.last, place);
    lost.beat = rhythm_advance(&lost.beat, self->word, place - loose.last.match.place, 0);
    lost.is_stream = true;
    lost.has_broken_off |= verdict != STREAM_CONFIRMED;
    lost.evidence_before = evidence_of(self, &lost.match);
    sync_match match;
    const bool has_next = find_neighbour(self, &lost, 1, &match);
    const candidate next = chain_link(self->word, &lost, match);
    emit_frame(self, &lost, has_next ? &next : NULL, verdict == STREAM_CONFIRMED, frames);
    if (!has_next || !candidates_add(&self->waiting, next))
        leave_loose_end(self, &lost, loose.power, false);
    return true;
}

/* Frames leave in order of place, so a loose end holds up the candidates after it. */
static bool is_loose_end_first(const frame_finder *self)
{
    return self->loose.is_open && first_waiting_place(self) > chain_next_place(&self->loose.last) -
                                                                  (double)sync_word_samples(self->word);
}

finder_state finder_advance(frame_finder *self, const searched_block *block, const frame_emitter *frames)
{
    take_block(self, block);
    const size_t n_kept = framed_kept_samples(self->word->format);
    const double end = (double)self->n_samples;
    const double last_with_next = end - (double)(n_kept - self->margin_samples);
    const double last_whole = end - self->frame_samples + self->slack_samples + 2 * SAMPLES_PER_SYMBOL;
    if (block->ends_run)
        memset(self->samples + self->n_samples, 0, n_kept * sizeof *self->samples);
    const stream_bounds bounds = {
        .last_frame = block->ends_run ? last_whole : last_with_next, .end = end, .ends_run = block->ends_run};
    for (;;) {
        if (is_loose_end_first(self)) {
            if (!follow_loose_end(self, bounds, frames))
                break;
        } else if (first_waiting_place(self) <= bounds.last_frame) {
            const bool is_near_end = first_waiting_place(self) > last_with_next - self->frame_samples;
            decide_first_candidate(self, block->ends_run && is_near_end, frames);
        } else {
            break;
        }
    }

    /* A frame may be under way after last_with_next, or be waiting for a word to confirm it. */
    const bool is_waiting = self->loose.is_open && !self->loose.last.has_broken_off;
    const double decided =
        is_waiting ? fmin(last_with_next, chain_next_place(&self->loose.last)) : last_with_next;
    self->state.n_idle_symbols = (decided - fmax(self->sure.end, self->search_start)) / SAMPLES_PER_SYMBOL;
    self->state.locked = isfinite(self->sure.end) && self->state.n_idle_symbols < BURST_LOCK_SYMBOLS;
    self->state.continuous_frequency = newest_frequency(self);
    if (block->ends_run)
        finder_restart(self);
    return self->state;
}
