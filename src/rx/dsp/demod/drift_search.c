#include "rx/dsp/demod/drift_search.h"

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/demod/work_space.h"
#include "rx/dsp/doppler.h"

/* The tracker follows either by itself: so many cycles at the frame's ends, or so slight a drift. */
#define NEGLIGIBLE_CYCLES 0.03
#define NEGLIGIBLE_DRIFT 4e-9
#define CLEAR_GAIN_NATS 5.0f
#define CELL_TURNS 0.2 /* Of the highest harmonic in one cell, at the edge of a tile. */

enum {
    MAX_SEGMENTS = 16,
    LEAST_SEGMENTS = 4, /* Enough for the three unknowns. */
    LEAST_SEGMENT_SYMBOLS = 512,
    COHERENT_SYMBOLS = 2048, /* So long a segment outlasts ordinary phase noise. */
    MAX_STEPS = 96,          /* Of each unknown, to each side. */
    MAX_COLUMNS = 2 * 3 * MAX_STEPS + 1,
    CHEAP_TILES = 16,
    MAX_TILES = 128,
    FIRST_STEPS_PER_PEAK = 2,
    FINE_STEPS_PER_PEAK = 8,
    FINE_STEPS = 10,
};

/* A frequency along the frame, in Legendre polynomials of u, which runs from -1 to 1:
 * mean + sweep * u + bend * (u^2 - 1/3). Their errors are unrelated, so each has a range of its own. */
typedef struct {
    double mean, sweep, bend;
} frequency_shape;

typedef struct {
    frequency_shape shape;
    float score; /* Log-likelihood, but for a constant. */
} scored_shape;

typedef struct {
    evidence_source source;
    double half_symbols; /* Of the frame. */
    unsigned order;      /* The highest harmonic. */

    size_t n_segments;
    double spacing; /* Of the frequencies tried. */
    float likelihoods[MAX_SEGMENTS][MAX_COLUMNS];
} stack_slide;

static carrier_curve curve_of(const stack_slide *search, frequency_shape shape)
{
    const double half = search->half_symbols;
    return (carrier_curve){shape.mean - shape.bend / 3, shape.sweep / half, 2 * shape.bend / (half * half)};
}

static void cut_into(stack_slide *search, size_t n_segments, int steps_per_peak)
{
    search->n_segments = n_segments;
    search->spacing = (double)n_segments / (2 * search->half_symbols * search->order * steps_per_peak);
}

/* Adds one cell to the sum at each frequency: `value`, turned by first_cycles + column * step_cycles. */
VECTORISED static void add_cell(split_complex sums, int n_columns, lane_complex value, float first_cycles,
                                float step_cycles)
{
#pragma omp simd
    for (int column = 0; column < n_columns; column++)
        split_set(sums, column,
                  lane_plus(split_get(sums, column),
                            lane_times(value, lane_phasor(first_cycles + step_cycles * (float)column))));
}

/* The phase is unknown, so a sum counts as log I0 of its length, in frequency_search.c's approximation. */
static void add_likelihoods(float *likelihoods, split_complex sums, int n_columns)
{
    for (int column = 0; column < n_columns; column++) {
        const float length = sqrtf(lane_power(split_get(sums, column)) + 2.25f);
        likelihoods[column] += length - logf(length + 0.5f) / 2;
    }
}

/* Fills a segment's row, for `reach` steps to each side. The evidence still has the `jerk` in it. */
static void measure_segment(stack_slide *search, const phase_evidence *evidence, double jerk, size_t segment,
                            int reach)
{
    const size_t n_cells = divide_up(evidence->cells->n_symbols, CELL_SYMBOLS);
    const size_t first = segment * n_cells / search->n_segments,
                 end = (segment + 1) * n_cells / search->n_segments;
    const int n_columns = 2 * reach + 1;
    memset(search->likelihoods[segment], 0, sizeof search->likelihoods[segment]);
    for (size_t term = 0; term < evidence->n_terms; term++) {
        float re[MAX_COLUMNS] = {0}, im[MAX_COLUMNS] = {0};
        const split_complex sums = {re, im};
        const double order = evidence->order[term];
        for (size_t cell = first; cell < end; cell++) {
            const lane_complex value = split_get(evidence->values[term], cell);
            if (value.re == 0 && value.im == 0)
                continue;
            const double step = order * search->spacing * (double)((cell - first) * CELL_SYMBOLS);
            const double bent =
                curve_cycles((carrier_curve){.jerk = jerk}, cell_time(evidence->cells, (int)cell));
            add_cell(sums, n_columns, value, (float)(step * reach - order * bent), (float)-step);
        }
        add_likelihoods(search->likelihoods[segment], sums, n_columns);
    }
}

/* The best of the curves that differ only in their mean. `shape` is in steps. */
VECTORISED static scored_shape slide(const stack_slide *search, int reach, int n_means, frequency_shape shape)
{
    float scores[2 * MAX_STEPS + 1] = {0};
    for (size_t segment = 0; segment < search->n_segments; segment++) {
        const double u = (2 * (double)segment + 1) / (double)search->n_segments - 1;
        const float *row = search->likelihoods[segment] + reach - n_means +
                           lrint(shape.sweep * u + shape.bend * (u * u - 1.0 / 3));
        for (int i = 0; i <= 2 * n_means; i++)
            scores[i] += row[i];
    }
    int best = n_means;
    for (int i = 0; i <= 2 * n_means; i++)
        best = scores[i] > scores[best] ? i : best;
    shape.mean = best - n_means;
    return (scored_shape){shape, scores[best]};
}

static int steps_in(const stack_slide *search, double range)
{
    return (int)fmin(rint(range / search->spacing), MAX_STEPS);
}

/* The best shape within `range` of `centre`. */
static scored_shape search_tile(stack_slide *search, frequency_shape centre, frequency_shape range)
{
    const carrier_curve curve = curve_of(search, centre);
    const carrier_estimate carrier = {.frequency = curve.frequency, .drift = curve.drift};
    const phase_evidence *evidence = search->source.load(search->source.context, &carrier);
    scored_shape best = {.score = -INFINITY};
    if (!evidence)
        return best;
    const int n_means = steps_in(search, range.mean), n_sweeps = steps_in(search, range.sweep),
              n_bends = steps_in(search, range.bend), reach = n_means + n_sweeps + n_bends;
    for (size_t segment = 0; segment < search->n_segments; segment++)
        measure_segment(search, evidence, curve.jerk, segment, reach);
    for (int bend = -n_bends; bend <= n_bends; bend++)
        for (int sweep = -n_sweeps; sweep <= n_sweeps; sweep++) {
            const scored_shape tried = slide(search, reach, n_means, (frequency_shape){0, sweep, bend});
            best = tried.score > best.score ? tried : best;
        }
    best.shape = (frequency_shape){centre.mean + best.shape.mean * search->spacing,
                                   centre.sweep + best.shape.sweep * search->spacing,
                                   centre.bend + best.shape.bend * search->spacing};
    return best;
}

typedef struct {
    int n_means, n_sweeps;
} tiling;

/* A tile is as much as one loading of the evidence serves: the carrier must stand nearly still in a cell, and
 * its frequency in a segment. */
static tiling tiling_of(const stack_slide *search, frequency_shape range)
{
    const double widest = fmin(CELL_TURNS / (search->order * CELL_SYMBOLS), MAX_STEPS * search->spacing);
    const double steepest = fmin(widest / 2, (double)search->n_segments * search->spacing);
    return (tiling){(int)fmin(fmax(ceil(range.mean / widest), 1), MAX_TILES),
                    (int)fmin(fmax(ceil(range.sweep / steepest), 1), MAX_TILES * MAX_TILES)};
}

/* Long segments are more sensitive, but short ones take fewer tiles. */
static void choose_segments(stack_slide *search, size_t n_symbols, frequency_shape range)
{
    const size_t most = MIN(n_symbols / LEAST_SEGMENT_SYMBOLS, MAX_SEGMENTS);
    for (size_t count = MIN(MAX(n_symbols / COHERENT_SYMBOLS, LEAST_SEGMENTS), MAX_SEGMENTS);;
         count = MIN(2 * count, most)) {
        cut_into(search, count, FIRST_STEPS_PER_PEAK);
        const tiling tiles = tiling_of(search, range);
        if (count >= most || tiles.n_means * tiles.n_sweeps <= CHEAP_TILES)
            return;
    }
}

/* If there are too many tiles, those of the greatest sweeps are left out. */
static scored_shape search_tiles(stack_slide *search, frequency_shape centre, frequency_shape range)
{
    const tiling wanted = tiling_of(search, range);
    const int n_means = wanted.n_means, n_sweeps = MIN(wanted.n_sweeps, MAX_TILES / n_means);
    const frequency_shape tile = {range.mean / n_means, range.sweep / wanted.n_sweeps, range.bend};
    scored_shape best = {.score = -INFINITY};
    for (int mean = 0; mean < n_means; mean++)
        for (int sweep = 0; sweep < n_sweeps; sweep++) {
            const frequency_shape middle = {centre.mean + (2 * mean + 1 - n_means) * tile.mean,
                                            centre.sweep + (2 * sweep + 1 - n_sweeps) * tile.sweep, 0};
            const scored_shape tried = search_tile(search, middle, tile);
            best = tried.score > best.score ? tried : best;
        }
    return best;
}

/* Halves the count of segments until it is the least. */
static frequency_shape refine(stack_slide *search, frequency_shape shape, bool may_bend)
{
    do {
        cut_into(search, MAX(search->n_segments / 2, LEAST_SEGMENTS), FINE_STEPS_PER_PEAK);
        const double range = FINE_STEPS * search->spacing;
        shape = search_tile(search, shape, (frequency_shape){range, range, may_bend ? range : 0}).shape;
    } while (search->n_segments > LEAST_SEGMENTS);
    return shape;
}

bool drift_may_matter(const drift_prior *prior)
{
    const double half = (double)prior->n_symbols / 2;
    return prior->drift_error * half * half / 2 > NEGLIGIBLE_CYCLES && prior->drift_error > NEGLIGIBLE_DRIFT;
}

bool drift_search(evidence_source source, const drift_prior *prior, drift_finding *found)
{
    const double half = (double)prior->n_symbols / 2;
    if (!drift_may_matter(prior))
        return false;
    const phase_evidence *evidence = source.load(source.context, &prior->carrier);
    if (!evidence)
        return false;
    stack_slide search = {.source = source, .half_symbols = half, .order = evidence_highest_order(evidence)};
    const double jerk = doppler_max_drift_change(prior->symbol_rate_hz) *
                        (fabs(prior->carrier.drift + prior->removed_drift) + prior->drift_error);
    const double bend = jerk * half * half / 2;
    const frequency_shape centre = {prior->carrier.frequency, prior->carrier.drift * half, 0};
    frequency_shape range = {prior->carrier.frequency_error + bend / 3, prior->drift_error * half, bend};
    choose_segments(&search, prior->n_symbols, range);
    range.mean = fmax(range.mean, search.spacing);
    range.sweep = fmax(range.sweep, search.spacing);
    const scored_shape straight = search_tiles(&search, centre, (frequency_shape){.mean = range.mean});
    const scored_shape best = search_tiles(&search, centre, range);
    if (!(best.score > straight.score + CLEAR_GAIN_NATS))
        return false;
    found->frequency_error = 2 * search.spacing;
    found->curve = curve_of(&search, refine(&search, best.shape, bend * half / 8 > NEGLIGIBLE_CYCLES));
    return true;
}

typedef struct {
    demodulator *work;
    const symbol_frame *frame;
} symbol_source;

static const phase_evidence *load_symbols(void *context, const carrier_estimate *carrier)
{
    const symbol_source *source = context;
    demodulator *work = source->work;
    const constellation *table = source->frame->constellation;
    cells_load(&work->cells, source->frame, carrier);
    levels_measure(&work->levels, &work->cells, table,
                   has_constant_envelope(table) ? LEVEL_FROM_ENVELOPE : LEVEL_FROM_DATA_POWER);
    if (isnan(work->levels.noise))
        return NULL;
    evidence_from_known(&work->evidence);
    evidence_add_harmonics(&work->evidence, table, work->levels.noise);
    return &work->evidence;
}

bool drift_search_symbols(demodulator *work, const symbol_frame *frame, const drift_prior *prior,
                          drift_finding *found)
{
    symbol_source source = {work, frame};
    return drift_search((evidence_source){load_symbols, &source}, prior, found);
}
