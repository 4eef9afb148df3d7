#include "rx/framed/sync_word.h"

#include <math.h>

#define BEST_FIT 0.998f /* Past this, neighbouring data and the filters set the error, not the noise. */
#define NEAR_FIT 0.9f
#define WORST_FIT 0.01f

/* On Gaussian noise, the fit of n symbols is Beta(1, n - 1), whose tail is (1 - fit)^(n - 1). */
float sync_word_evidence(const sync_word *word, float fit)
{
    return -(float)(word->format->n_sync_symbols - 1) * log1pf(-fit);
}

float sync_word_fit_for(const sync_word *word, float evidence)
{
    return -expm1f(-evidence / (float)(word->format->n_sync_symbols - 1));
}

bool is_clearly_stronger(const sync_word *word, float evidence, float other)
{
    return evidence > other + 4 * sqrtf((float)word->format->n_sync_symbols);
}

bool fits_far_worse(const sync_word *word, float fit, float other)
{
    return fit < NEAR_FIT * other &&
           is_clearly_stronger(word, sync_word_evidence(word, other), sync_word_evidence(word, fit));
}

void sync_word_template(const sync_word *word, word_part part, double frequency, float complex *samples)
{
    const framed_format *format = word->format;
    const word_part on_i = format->first_bit_is_on_q ? SECOND_BITS : FIRST_BITS;
    for (size_t i = 0; i < sync_word_samples(word); i++) {
        const float complex symbol = format->sync[i / SAMPLES_PER_SYMBOL];
        const bool on_symbol = i % SAMPLES_PER_SYMBOL == 0;
        const bool has_in_phase = on_symbol && (part == on_i || part == WHOLE_WORD),
                   has_quadrature = on_symbol != format->offset_quadrature && part != on_i;
        const float complex value =
            (has_in_phase ? crealf(symbol) : 0) + I * (has_quadrature ? cimagf(symbol) : 0);
        samples[i] = value * cexp(I * 2 * M_PI * frequency * (double)i / SAMPLES_PER_SYMBOL);
    }
}

/* The samples in which I and Q peak. They are the same ones but for OQPSK. */
typedef struct {
    float complex in_phase[FRAMED_MAX_SYNC_SYMBOLS], quadrature[FRAMED_MAX_SYNC_SYMBOLS];
} rails;

static void read_rail(const sync_word *word, const float complex *samples, const sync_match *at, size_t lag,
                      float complex *rail)
{
    const size_t count = word->format->n_sync_symbols;
    resample(&word->between, samples, at->place + (double)lag, SAMPLES_PER_SYMBOL, count, rail);
    const float angle = (float)(-2 * M_PI * at->frequency);
    const float complex turn = cexpf(I * angle);
    float complex carrier = cexpf(I * angle * (float)lag / SAMPLES_PER_SYMBOL);
    for (size_t i = 0; i < count; i++, carrier *= turn)
        rail[i] = (at->mirrored ? conjf(rail[i]) : rail[i]) * carrier;
}

/* Fills `seen`, and returns its correlation with the word. */
static float complex correlate(const sync_word *word, const float complex *samples, const sync_match *at,
                               rails *seen)
{
    const framed_format *format = word->format;
    const known_run sent = framed_sync_run(format, at->is_late);
    read_rail(word, samples, at, 0, seen->in_phase);
    if (format->offset_quadrature)
        read_rail(word, samples, at, 1, seen->quadrature);
    float complex sum = 0;
    for (size_t i = 0; i < sent.n_symbols; i++) {
        if (!format->offset_quadrature)
            seen->quadrature[i] = seen->in_phase[i];
        sum += crealf(sent.values[i]) * seen->in_phase[i] - I * cimagf(sent.values[i]) * seen->quadrature[i];
    }
    return sum;
}

/* The fit at just the guess's place and frequency. */
static float sync_word_fit(const sync_word *word, const float complex *samples, sync_match guess)
{
    rails seen;
    const float complex sum = correlate(word, samples, &guess, &seen);
    const float size = cabsf(sum);
    if (!isnormal(size))
        return WORST_FIT;
    const float complex back = conjf(sum) / size / size;
    float energy = 0;
    const size_t n_symbols = framed_sync_run(word->format, guess.is_late).n_symbols;
    for (size_t i = 0; i < n_symbols; i++) {
        const float re = crealf(seen.in_phase[i] * back), im = cimagf(seen.quadrature[i] * back);
        energy += re * re + im * im;
    }
    return fminf(fmaxf(1 / (energy * (float)n_symbols), WORST_FIT), BEST_FIT);
}

/* Moves *coordinate, a field of *match, by at most `step` to the top of a parabola through three tries. */
static void climb(const sync_word *word, const float complex *samples, sync_match *match, double *coordinate,
                  double step)
{
    const double centre = *coordinate;
    float size[3];
    for (int i = 0; i < 3; i++) {
        rails seen;
        *coordinate = centre + (i - 1) * step;
        size[i] = cabsf(correlate(word, samples, match, &seen));
    }
    const float slope = size[2] - size[0], bend = 2 * (2 * size[1] - size[0] - size[2]);
    *coordinate = centre + step * (bend > fabsf(slope) ? slope / bend : (slope > 0) - (slope < 0));
}

/* Coordinate ascent on the correlation, by parabolic interpolation. */
sync_match sync_word_match(const sync_word *word, const float complex *samples, sync_match guess)
{
    static const double steps[] = {0.75, 0.25};
    for (int round = 0; round < 2; round++) {
        if (!word->is_timed)
            climb(word, samples, &guess, &guess.place, steps[round]);
        climb(word, samples, &guess, &guess.frequency, steps[round] * sync_word_frequency_step(word));
    }
    guess.fit = sync_word_fit(word, samples, guess);
    return guess;
}

float sync_word_find_near(const sync_word *word, const float complex *samples, sync_match guess, size_t slack,
                          sync_match *found)
{
    const int reach = word->is_timed ? 0 : (int)slack;
    const double centre = guess.place;
    sync_match best = {0};
    for (int shift = -reach; shift <= reach; shift++) {
        guess.place = centre + shift;
        guess.fit = sync_word_fit(word, samples, guess);
        if (guess.fit > best.fit)
            best = guess;
    }
    *found = sync_word_match(word, samples, best);
    return sync_word_evidence(word, found->fit) - logf((float)(2 * reach + 1));
}

/* The word's energy over N0. */
static double word_snr(const sync_word *word, const sync_match *match)
{
    return (double)word->format->n_sync_symbols * match->fit / (1 - match->fit);
}

double sync_match_timing_error(const sync_word *word, const sync_match *match)
{
    const double pulse_curvature = 3.5; /* Of a raised cosine at its peak; roll-off changes it little. */
    const double neighbours = 1 / (pulse_curvature * (double)word->format->n_sync_symbols);
    return hypot(sqrt(1 / (2 * pulse_curvature * word_snr(word, match))), neighbours);
}

double sync_match_frequency_error(const sync_word *word, const sync_match *match)
{
    return sqrt(6 / word_snr(word, match)) / (2 * M_PI * (double)word->format->n_sync_symbols);
}
