#include "rx/framed/track/chain.h"

#include <math.h>

enum { FREQUENCY_MEMORY = 32768 }; /* Symbols over which a carrier stands still enough to average. */

#define WIDEST_NEIGHBOUR_RANGE 0.15 /* Cycles a symbol. */

static frequency_measurement measurement_of(const sync_word *word, const sync_match *match)
{
    const double error = sync_match_frequency_error(word, match);
    return (frequency_measurement){match->frequency, error * error};
}

candidate chain_start(const sync_word *word, sync_match first, const carrier_model *trend)
{
    candidate start = {.match = first,
                       .mean_frequency = first.frequency,
                       .trend = *trend,
                       .beat = rhythm_start(word, &first)};
    carrier_model_update(&start.trend, 0, measurement_of(word, &first));
    return start;
}

/* Carries the frequencies on to another place. */
static void move_to(candidate *c, double place)
{
    const double n_symbols = (place - c->match.place) / SAMPLES_PER_SYMBOL;
    const double change = carrier_model_drift(&c->trend) * n_symbols;
    c->match.place = place;
    c->match.frequency += change;
    c->mean_frequency += change;
    c->trend.time -= n_symbols;
}

static double n_averaged_words(const sync_word *word, const candidate *last)
{
    return fmin((double)last->n_frames_before + 1, 1 + FREQUENCY_MEMORY / (double)word->format->n_symbols);
}

candidate chain_link(const sync_word *word, const candidate *from, sync_match next)
{
    candidate linked = *from;
    move_to(&linked, next.place);
    linked.match = next;
    linked.n_frames_before++;
    linked.evidence_before = sync_word_evidence(word, from->match.fit);
    linked.beat = rhythm_advance(&from->beat, word, next.place - from->match.place, next.fit);
    linked.is_lost = false;
    linked.has_broken_off &= linked.beat.n_unclear > 0;
    const double weight = rhythm_weight_of(&from->beat, word, next.fit) / n_averaged_words(word, &linked);
    linked.mean_frequency += fmin(weight, 1) * (next.frequency - linked.mean_frequency);
    if (!fits_far_worse(word, next.fit, from->beat.usual_fit))
        carrier_model_update(&linked.trend, 0, measurement_of(word, &next));
    if (carrier_model_drift(&linked.trend) != 0)
        linked.mean_frequency = carrier_model_at(&linked.trend, 0).frequency;
    return linked;
}

candidate chain_guess(const candidate *near, double place)
{
    candidate lost = *near;
    move_to(&lost, place);
    lost.match.fit = near->beat.usual_fit;
    lost.is_lost = true;
    return lost;
}

float chain_find_neighbour(const sync_word *word, const float complex *samples, const candidate *from,
                           int direction, sync_match *found)
{
    const double n_symbols = (double)word->format->n_symbols, step = sync_word_frequency_step(word);
    const size_t slack = framed_slack_samples(word->format);
    candidate there = *from;
    move_to(&there, from->match.place + direction * n_symbols * SAMPLES_PER_SYMBOL);
    const double range = carrier_model_drift_error(&there.trend, 0) * n_symbols;
    const int n_steps = (int)lrint(fmin(range, WIDEST_NEIGHBOUR_RANGE) / step);
    float best = -INFINITY;
    for (int i = -n_steps; i <= n_steps; i++) {
        sync_match match;
        there.match.frequency = there.mean_frequency + i * step;
        const float evidence = sync_word_find_near(word, samples, there.match, slack, &match) -
                               (i != 0 ? logf((float)(2 * n_steps + 1)) : 0);
        if (i == -n_steps || evidence > best) {
            best = evidence;
            *found = match;
        }
    }
    return best;
}

void chain_shift(candidate *c, double frequency)
{
    const double shift = c->match.mirrored ? -frequency : frequency;
    c->match.frequency -= shift;
    c->mean_frequency -= shift;
    c->trend.frequency -= shift;
}

void chain_describe(const sync_word *word, const candidate *c, const candidate *next, double first_place,
                    framed_frame *frame)
{
    const candidate *last = next ? next : c;
    frame->sync = c->match;
    frame->sync.place -= first_place;
    frame->next_sync = last->match;
    frame->next_sync.place -= first_place;
    frame->has_next_sync = next && !fits_far_worse(word, next->match.fit, c->match.fit);
    const double middle =
        (c->match.place - last->match.place) / SAMPLES_PER_SYMBOL + (double)word->format->n_symbols / 2;
    frame->trend = carrier_model_at(&last->trend, middle);
    frame->drift_error = carrier_model_drift_error(&last->trend, middle);
    frame->continuous_frequency = last->mean_frequency + frame->trend.drift * middle;
    frame->n_averaged_words = n_averaged_words(word, last);
    frame->period_samples = last->beat.period_samples;
    frame->has_period = last->beat.n_periods > 0;

    /* A chain's first word has only the next to be judged by. */
    const bool is_outdone = is_clearly_stronger(word, sync_word_evidence(word, last->match.fit),
                                                sync_word_evidence(word, c->match.fit));
    /* Noise after a burst now and then passes for a next word, and is not worth a second look. */
    const bool is_doubtful = is_outdone || (c->beat.n_unclear && (c->is_stream || (next && c->is_believed)));
    frame->word = c->is_lost ? WORD_LOST : is_doubtful ? WORD_DOUBTFUL : WORD_CLEAR;
    frame->expected_sync = frame->sync;
    frame->expected_sync.fit = (is_outdone ? last : c)->beat.usual_fit;
    const double most_shift = (double)framed_slack_samples(word->format) + 1;
    if (!c->is_lost)
        frame->expected_sync.place += fmax(-most_shift, fmin(rhythm_samples_to(&c->beat, 0), most_shift));
}
