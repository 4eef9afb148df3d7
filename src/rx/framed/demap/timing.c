#include "rx/framed/demap/timing.h"

#include "base/arith.h"
#include "rx/dsp/complex_math.h"

#define USUAL_CLOCK_ERROR (MAX_CLOCK_ERROR / 3)
#define LOUD_RIPPLE 9 /* Times the mean energy. */

enum {
    MIN_SEGMENT_SYMBOLS = 16,
    MAX_SEGMENTS = 128,
    MIN_SEGMENTS = 8,     /* With fewer, their scatter says too little of how far to trust them. */
    TRIES_PER_PEAK = 8,   /* Of the clock error. */
    POINTS_PER_SYMBOL = 4 /* The ripple would alias at two. */
};

/* Weighted least squares for the delay of symbol t, which is delay + slope * t symbols after where the sync
 * word and the nominal clock put it. */
typedef struct {
    double weight, time, squared_time, delay, time_delay;
} line_fit;

static void add_delay(line_fit *fit, double time, double delay, double error)
{
    const double weight = 1 / (error * error);
    fit->weight += weight;
    fit->time += weight * time;
    fit->squared_time += weight * time * time;
    fit->delay += weight * delay;
    fit->time_delay += weight * time * delay;
}

typedef struct {
    double delay, slope;
} delay_line;

static delay_line solve(const line_fit *fit)
{
    const double slope = (fit->weight * fit->time_delay - fit->time * fit->delay) /
                         (fit->weight * fit->squared_time - fit->time * fit->time);
    return (delay_line){(fit->delay - slope * fit->time) / fit->weight, slope};
}

/* Whatever the fit says, the line stays inside the frame's samples. */
static symbol_line line_of(const framed_frame *frame, delay_line found)
{
    return (symbol_line){frame->sync.place + SAMPLES_PER_SYMBOL * fmax(-1, fmin(found.delay, 1)),
                         SAMPLES_PER_SYMBOL *
                             (1 + fmax(-MAX_CLOCK_ERROR, fmin(found.slope, MAX_CLOCK_ERROR)))};
}

/* With no next word, the chain's period gives the slope, about as well as two words would. */
static void add_period(line_fit *fit, const sync_word *word, const framed_frame *frame)
{
    const double error =
        M_SQRT2 * sync_match_timing_error(word, &frame->sync) / (double)word->format->n_symbols;
    const double slope = frame->period_samples / (double)framed_frame_samples(word->format) - 1;
    fit->squared_time += 1 / (error * error);
    fit->time_delay += slope / (error * error);
}

static line_fit fit_sync_words(const sync_word *word, const framed_frame *frame, bool uses_next_sync)
{
    line_fit fit = {.squared_time = 1 / (USUAL_CLOCK_ERROR * USUAL_CLOCK_ERROR)};
    const double middle = (double)word->format->n_sync_symbols / 2, length = (double)word->format->n_symbols;
    add_delay(&fit, middle, 0, sync_match_timing_error(word, &frame->sync));
    if (uses_next_sync)
        add_delay(&fit, middle + length,
                  (frame->next_sync.place - frame->sync.place) / SAMPLES_PER_SYMBOL - length,
                  sync_match_timing_error(word, &frame->next_sync));
    else if (frame->has_period && frame->attempt.reading != READ_ALONE && !word->is_timed)
        add_period(&fit, word, frame);
    return fit;
}

symbol_line timing_from_sync_words(const sync_word *word, const framed_frame *frame, bool uses_next_sync)
{
    const line_fit fit = fit_sync_words(word, frame, uses_next_sync && !word->is_timed);
    return line_of(frame, solve(&fit));
}

/* The square-law estimator: the DFT bin at the symbol rate of the energy, whose angle is the delay of these
 * symbols, in cycles. OQPSK's I and Q ripple in opposite phase. The second difference keeps out the slow
 * changes of energy, which would leak in at a segment's ends. */
static double complex measure_ripple(const sync_word *word, const float complex *samples, double start,
                                     size_t n_symbols)
{
    enum { CHUNK_POINTS = POINTS_PER_SYMBOL * MIN_SEGMENT_SYMBOLS };
    const double step = (double)SAMPLES_PER_SYMBOL / POINTS_PER_SYMBOL;
    const float quadrature_sign = word->format->offset_quadrature ? -1 : 1;
    double sums[POINTS_PER_SYMBOL] = {0};
    for (size_t first = 0; first < n_symbols; first += MIN_SEGMENT_SYMBOLS) {
        float complex points[CHUNK_POINTS + 2];
        float energy[CHUNK_POINTS + 2];
        resample(&word->between, samples, start + SAMPLES_PER_SYMBOL * (double)first - step, step,
                 COUNT_OF(points), points);
        for (size_t i = 0; i < COUNT_OF(points); i++)
            energy[i] = crealf(points[i]) * crealf(points[i]) +
                        quadrature_sign * cimagf(points[i]) * cimagf(points[i]);
        for (size_t i = 0; i < CHUNK_POINTS; i++)
            sums[i % POINTS_PER_SYMBOL] += 2 * energy[i + 1] - energy[i] - energy[i + 2];
    }
    return sums[0] - sums[2] + I * (sums[1] - sums[3]);
}

typedef struct {
    const double complex *values;
    size_t count, n_symbols_each;
} ripple_list;

static double time_of(const ripple_list *ripples, size_t index)
{
    return ((double)index + 0.5) * (double)ripples->n_symbols_each;
}

static double complex sum_along(const ripple_list *ripples, double slope)
{
    const double complex step = phasor_of_cycles(-slope * (double)ripples->n_symbols_each);
    double complex sum = 0, turn = phasor_of_cycles(-slope * time_of(ripples, 0));
    for (size_t i = 0; i < ripples->count; i++, turn *= step)
        sum += ripples->values[i] * turn;
    return sum;
}

/* A maximum a posteriori search: the ripples' periodogram over the slope, with a Gaussian prior from the sync
 * words. */
static double likeliest_slope(const ripple_list *ripples, double energy, const line_fit *known)
{
    const double spacing = 1 / (double)(TRIES_PER_PEAK * ripples->count * ripples->n_symbols_each);
    const double expected = solve(known).slope,
                 precision = known->squared_time - known->time * known->time / known->weight;
    const int n_tries = (int)(MAX_CLOCK_ERROR / spacing);
    double best_slope = 0, best_score = -INFINITY;
    for (int i = -n_tries; i <= n_tries; i++) {
        const double miss = i * spacing, score = energy_of(sum_along(ripples, expected + miss)) / energy -
                                                 precision * miss * miss / 2;
        if (score > best_score) {
            best_score = score;
            best_slope = expected + miss;
        }
    }
    return best_slope;
}

/* Each ripple is a small correction to the line that they agree on. Their scatter sets their weight. */
static void add_ripples(line_fit *fit, const ripple_list *ripples)
{
    double energy = 0;
    for (size_t i = 0; i < ripples->count; i++)
        energy += energy_of(ripples->values[i]);
    const double slope = likeliest_slope(ripples, energy, fit), count = (double)ripples->count;
    const double complex mean = sum_along(ripples, slope) / count;
    const double variance = fmax(energy - count * energy_of(mean), 1e-6 * energy) / (count - 1);
    const double strength = energy_of(mean) - 2 * variance / count; /* Less what chance would give. */
    if (!(strength > 0))
        return;
    const double error = sqrt(variance / (2 * strength)) / (2 * M_PI), delay = cycles_of(mean);
    for (size_t i = 0; i < ripples->count; i++) {
        const double time = time_of(ripples, i);
        const double across = cimag(ripples->values[i] * phasor_of_cycles(-slope * time) / mean) / (2 * M_PI);
        add_delay(fit, time, delay + slope * time + across, error);
    }
}

/* Interference over a sync word spills into the segment beside it, and would outweigh all the others. */
static void drop_loud_ends(double complex *values, size_t count)
{
    double mean_energy = 0;
    for (size_t i = 1; i + 1 < count; i++)
        mean_energy += energy_of(values[i]) / (double)(count - 2);
    for (size_t i = 0; i < count; i += count - 1)
        if (energy_of(values[i]) > LOUD_RIPPLE * mean_energy)
            values[i] = 0;
}

symbol_line timing_from_symbols(const sync_word *word, const framed_frame *frame, bool uses_next_sync,
                                const float complex *samples, size_t n_symbols)
{
    double complex values[MAX_SEGMENTS];
    ripple_list ripples = {values, .n_symbols_each =
                                       round_up(divide_up(n_symbols, MAX_SEGMENTS), MIN_SEGMENT_SYMBOLS)};
    ripples.count = n_symbols / ripples.n_symbols_each;
    if (word->is_timed || ripples.count < MIN_SEGMENTS)
        return timing_from_sync_words(word, frame, uses_next_sync);
    for (size_t i = 0; i < ripples.count; i++)
        values[i] = measure_ripple(
            word, samples, frame->sync.place + (double)(SAMPLES_PER_SYMBOL * i * ripples.n_symbols_each),
            ripples.n_symbols_each);
    drop_loud_ends(values, ripples.count);
    line_fit fit = fit_sync_words(word, frame, uses_next_sync);
    add_ripples(&fit, &ripples);
    return line_of(frame, solve(&fit));
}
