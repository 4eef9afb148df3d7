#include "rx/dsp/tone_guard.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/equalise/tones.h"

enum {
    PIECE_SEGMENTS = TONE_GUARD_SYMBOLS / SEGMENT_PERIODS,
    PIECE_PERIODS = TONE_GUARD_SYMBOLS + 2 * PAGE_GUARD_PERIODS,
    MAX_ROUNDS = 3, /* A strong tone's skirts hide weaker ones until it is gone. */
    PATIENCE = 64,  /* Stretches in a row without such tones, before it stops cancelling. */
    READS_PER_PROBE = 8,
    LEAST_SAMPLED_SYMBOLS = 256, /* Enough to show a tone as strong as the rest. */
};

/* Tones' powers are over that of the carrier and its noise. */
static const double LEAST_HEADER_POWER = 0.04;
static const double LEAST_EDGE_POWER = 0.03;  /* In one band, where it adds noise. */
static const double LEAST_FALSE_LINE = 0.01;  /* For each unit of roll-off, from tones in both bands. */
static const double EDGE_FILTER_REACH = 0.25; /* Of band_edge.h's filters, in symbol rates. */

struct tone_guard {
    double rolloff;
    unsigned n_reads_left, n_pieces_left; /* That it will clean, unless it finds tones again. */
    unsigned n_searches;
    tone_canceller canceller;
    void *memory;
    float complex values[2 * PIECE_PERIODS], even[PIECE_PERIODS], odd[PIECE_PERIODS];
};

tone_guard *tone_guard_create(const fft_bank *ffts)
{
    tone_guard *guard = calloc(1, sizeof *guard);
    if (!guard)
        return NULL;
    arena memory = {0};
    tone_canceller_init(&guard->canceller, ffts, &memory, COUNT_OF(guard->values));
    if (!arena_allocate(&memory)) {
        free(guard);
        return NULL;
    }
    guard->memory = memory.memory;
    tone_canceller_init(&guard->canceller, ffts, &memory, COUNT_OF(guard->values));
    return guard;
}

void tone_guard_destroy(tone_guard *guard)
{
    if (guard)
        free(guard->memory);
    free(guard);
}

/* The power of tones after the matched filter: in all, and as the filter of each roll-off band sees it. */
typedef struct {
    double total, lower, upper;
} tone_powers;

/* `place` is in symbol rates from the carrier's centre. */
static void add_tone(tone_powers *powers, double place, double power)
{
    const double distance = fmin(fabs(fabs(place) - 0.5) / EDGE_FILTER_REACH, 1);
    powers->total += power;
    *(place < 0 ? &powers->lower : &powers->upper) += power * pow(cos(M_PI / 2 * distance), 4);
}

static void weigh_tones(tone_guard *guard, tone_powers powers, double carrier_power)
{
    if (powers.total > LEAST_HEADER_POWER * carrier_power)
        guard->n_reads_left = PATIENCE;
    if (fmax(powers.lower, powers.upper) > LEAST_EDGE_POWER * carrier_power ||
        sqrt(powers.lower * powers.upper) > LEAST_FALSE_LINE * guard->rolloff * carrier_power)
        guard->n_pieces_left = PATIENCE;
}

static double raised_cosine(double place, double rolloff)
{
    return (1 - sin(M_PI * fmax(-0.5, fmin((fabs(place) - 0.5) / rolloff, 0.5)))) / 2;
}

void tone_guard_start(tone_guard *guard, const acquisition_result *finding)
{
    const carrier_fit *carrier = &finding->carrier;
    guard->rolloff = carrier->rolloff;
    guard->n_reads_left = guard->n_pieces_left = guard->n_searches = 0;
    tone_powers powers = {0};
    for (size_t i = 0; i < finding->tones.n_tones; i++) {
        const excised_tone *found = &finding->tones.tones[i];
        const double place = remainder(found->frequency - carrier->frequency, 1) / carrier->symbol_rate;
        add_tone(&powers, place, found->power * raised_cosine(place, carrier->rolloff));
    }
    weigh_tones(guard, powers, carrier->power);
}

static void cancel_tones(tone_guard *guard, size_t n_values, int values_per_symbol)
{
    const tone_canceller *canceller = &guard->canceller;
    tone_powers powers = {0};
    for (int round = 0; round < MAX_ROUNDS; round++) {
        tones_cancel_plain(&guard->canceller, guard->values, n_values);
        for (size_t i = 0; i < canceller->count; i++)
            add_tone(&powers, canceller->tones[i].frequency * values_per_symbol, canceller->tones[i].power);
        if (canceller->count == 0)
            break;
    }
    double energy = 0;
    for (size_t i = 0; i < n_values; i++)
        energy += energy_of_sample(guard->values[i]);
    weigh_tones(guard, powers, energy / (double)n_values);
}

/* Joins the segments' samples, with a guard at each end. */
static void gather_piece(tone_guard *guard, const filtered_block *block, size_t first, size_t n_segments)
{
    float complex *out = guard->values;
    for (size_t segment = first; segment < first + n_segments; segment++) {
        period_page *page = block->pages[segment / PAGE_SEGMENTS];
        const size_t in_page = segment % PAGE_SEGMENTS;
        period_page_fetch(page, in_page, in_page + 1);
        const sample_pairs samples = period_page_samples(page);
        const long start = (long)(in_page * SEGMENT_PERIODS);
        const long end =
            start + SEGMENT_PERIODS + (segment + 1 == first + n_segments ? PAGE_GUARD_PERIODS : 0);
        for (long period = start - (segment == first ? PAGE_GUARD_PERIODS : 0); period < end; period++) {
            *out++ = samples.even[period];
            *out++ = samples.odd[period];
        }
    }
}

/* In pieces of equal length, since a short one would show only strong tones. */
void tone_guard_retime(tone_guard *guard, filtered_block *block)
{
    if (guard->n_pieces_left == 0)
        return;
    const size_t n_segments = block->n_periods / SEGMENT_PERIODS,
                 n_pieces = divide_up(n_segments, PIECE_SEGMENTS);
    float levels[MAX_SEGMENTS] = {0};
    for (size_t piece = 0; piece < n_pieces; piece++) {
        const size_t first = piece * n_segments / n_pieces,
                     n_here = (piece + 1) * n_segments / n_pieces - first;
        const size_t n_periods = n_here * SEGMENT_PERIODS + 2 * PAGE_GUARD_PERIODS;
        guard->n_pieces_left -= guard->n_pieces_left > 0;
        gather_piece(guard, block, first, n_here);
        cancel_tones(guard, 2 * n_periods, 2);
        split_into_pairs(guard->values, n_periods, (sample_pairs){guard->even, guard->odd});
        measure_timing((sample_pairs){guard->even + PAGE_GUARD_PERIODS, guard->odd + PAGE_GUARD_PERIODS},
                       n_here, block->timing + first, levels + first);
    }
    normalise_timing(block->timing, levels, (int)n_segments);
}

void tone_guard_read(tone_guard *guard, const symbol_store *store, uint64_t floor, bool is_searching,
                     uint64_t first, size_t n_symbols, float complex *symbols)
{
    const bool probes = is_searching && guard->n_searches++ % READS_PER_PROBE == 0;
    if (guard->n_reads_left > 0 || probes) {
        const uint64_t end =
            MIN(MAX(first + (n_symbols + TONE_GUARD_SYMBOLS) / 2, floor + TONE_GUARD_SYMBOLS),
                symbol_store_end(store));
        const size_t n_around = MIN(end - MIN(floor, first), TONE_GUARD_SYMBOLS);
        guard->n_reads_left -= guard->n_reads_left > 0;
        symbol_store_read(store, end - n_around, n_around, guard->values);
        cancel_tones(guard, n_around, 1);
        if (guard->n_reads_left > 0) {
            memcpy(symbols, guard->values + (n_around - (end - first)), n_symbols * sizeof *symbols);
            return;
        }
    }
    symbol_store_read(store, first, n_symbols, symbols);
}

void tone_guard_sample(tone_guard *guard, const symbol_store *store, double instant, size_t count,
                       float complex *values)
{
    const symbol_sampler plain = symbol_store_sampler(store);
    if (guard->n_reads_left == 0) {
        plain.read(plain.source, instant, count, values);
        return;
    }
    guard->n_reads_left -= count > LEAST_SAMPLED_SYMBOLS; /* Fewer may miss a tone that is still there. */
    for (size_t done = 0; done < count; done += TONE_GUARD_SYMBOLS) {
        const size_t n_here = MIN(count - done, TONE_GUARD_SYMBOLS);
        const size_t n_around = MAX(n_here, LEAST_SAMPLED_SYMBOLS), n_before = (n_around - n_here) / 2;
        plain.read(plain.source, instant + (double)done - (double)n_before, n_around, guard->values);
        cancel_tones(guard, n_around, 1);
        memcpy(values + done, guard->values + n_before, n_here * sizeof *values);
    }
}
