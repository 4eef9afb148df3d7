#include "rx/dsp/demod/levels.h"

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/demod/demapper.h"

#define LEAST_NOISE 1e-5f /* Es/N0 is taken to lie between 50 dB */
#define MOST_NOISE 10.0f  /* and -10 dB. */
#define LEAST_POWER 1e-12f
#define MOST_ENERGY 1e12f
#define SPLIT_NATS 25.0f      /* By chance, the best split of a steady frame gains under 10. */
#define QUIET_CELL_RATIO 0.1f /* A cell of pure noise passes either limit less than once in 1e10. */
#define LOUD_CELL_RATIO 4.0f
#define SCATTER_VARIANCE 1.5 /* Relative, times n: more than 1, as neighbouring steps share a symbol. */
#define LEAST_CONTRAST 0.25  /* Between the kurtosis of noise and that of a constellation. */
#define MOST_DISAGREEMENT 5  /* Deviations of the scatter. */

enum {
    MIN_STRETCH_SYMBOLS = 96, /* Fewer give no level, unless they are the whole frame. */
    MIN_SCATTERS = 12,
    MAX_SUMMING_THREADS = 64,
};

TWIN void levels_init(frame_levels *levels, arena *memory, size_t max_symbols)
{
    const size_t max_cells = cells_for_symbols(max_symbols);
    levels->energy = arena_floats(memory, max_cells);
    levels->squared_energy = arena_floats(memory, max_cells);
    levels->n_data = arena_floats(memory, max_cells);
    levels->split_cost = arena_floats(memory, 4 * max_cells);
}

VECTORISED static void sum_moments(frame_levels *levels, const cell_frame *cells)
{
    for (size_t cell = 0; cell < cells->n_cells; cell += CHUNK_CELLS) {
        const split_complex symbols = split_from(cells->data, cell * CELL_SYMBOLS);
        TEAM_LOCAL float energy[CHUNK_SYMBOLS], squared[CHUNK_SYMBOLS];
        TEAM_FOR (i, CHUNK_SYMBOLS) {
            energy[i] = lane_min(lane_power(split_get(symbols, i)), MOST_ENERGY);
            squared[i] = energy[i] * energy[i];
        }
        sum_cells_of_chunk(levels->energy + cell, energy);
        sum_cells_of_chunk(levels->squared_energy + cell, squared);
    }
}

/* N0 over the noise power that the symbols hold. */
TWIN static float n0_per_noise(const cell_frame *cells)
{
    return cells->is_real ? 2 : 1;
}

TWIN static size_t symbols_in_cell(const cell_frame *cells, size_t cell)
{
    return MIN((size_t)CELL_SYMBOLS, cells->n_symbols - cell * CELL_SYMBOLS);
}

/* Minus the log-likelihood of Gaussian symbols at their own mean power, but for a constant. */
LANE_INLINE float steady_cost(float energy, float n_symbols, float reference_power)
{
    const float power = lane_max(energy / lane_max(n_symbols, 1), LEAST_POWER);
    return n_symbols * LN_2 * lane_log2(power / reference_power);
}

/* Totals over some cells' data. */
typedef struct {
    float energy, n_data;
} data_sum;

/* For each cell of a stretch, the totals before it, and from it on. */
typedef struct {
    float *before, *n_before, *after, *n_after;
} running_sums;

/* From each end, as a difference would drown a quiet part. Each thread takes a piece of the stretch. */
LANE_INLINE void sum_from_both_ends(running_sums sums, const float *energy, const float *n_data, size_t n)
{
    const int n_pieces = MIN(team_size(), (int)MAX_SUMMING_THREADS);
    const size_t piece_cells = divide_up(n, n_pieces);
    TEAM_LOCAL data_sum of_piece[MAX_SUMMING_THREADS];
    TEAM_FOR (piece, n_pieces > 1 ? n_pieces : 0) {
        data_sum sum = {0, 0};
        for (size_t i = piece * piece_cells; i < MIN((piece + 1) * piece_cells, n); i++)
            sum = (data_sum){sum.energy + energy[i], sum.n_data + n_data[i]};
        of_piece[piece] = sum;
    }
    TEAM_FOR (piece, n_pieces) {
        data_sum head = {0, 0}, tail = {0, 0};
        for (int other = 0; other < piece; other++)
            head = (data_sum){head.energy + of_piece[other].energy, head.n_data + of_piece[other].n_data};
        for (int other = n_pieces - 1; other > piece; other--)
            tail = (data_sum){tail.energy + of_piece[other].energy, tail.n_data + of_piece[other].n_data};
        const size_t end = MIN((piece + 1) * piece_cells, n);
        for (size_t i = piece * piece_cells, back = end - 1; i < end; i++, back--) {
            sums.before[i] = head.energy;
            sums.n_before[i] = head.n_data;
            head = (data_sum){head.energy + energy[i], head.n_data + n_data[i]};
            sums.after[back] = tail.energy += energy[back];
            sums.n_after[back] = tail.n_data += n_data[back];
        }
    }
}

/* How many cells come before the likeliest change of power; 0 if there is none to speak of. */
VECTORISED static size_t find_split(const frame_levels *levels, const stretch *part)
{
    const size_t n = part->n_cells;
    float *before = levels->split_cost, *n_before = before + n, *after = n_before + n, *n_after = after + n;
    sum_from_both_ends((running_sums){before, n_before, after, n_after}, levels->energy + part->first_cell,
                       levels->n_data + part->first_cell, n);

    const float power = lane_max(after[0] / lane_max(n_after[0], 1), LEAST_POWER);
    float *cost = before, least = 0;
#pragma omp simd reduction(min : least)
    TEAM_FOR (i, n) {
        cost[i] = steady_cost(before[i], n_before[i], power) + steady_cost(after[i], n_after[i], power);
        least = lane_min(least, cost[i]);
    }
    least = -team_max(-least);
    size_t split = 0;
    while (least < -SPLIT_NATS && cost[split] > least)
        split++;
    return split;
}

TWIN static void split_stretch(frame_levels *levels, stretch *part, size_t n_before)
{
    levels->stretches[levels->n_stretches++] =
        (stretch){.first_cell = part->first_cell + n_before, .n_cells = part->n_cells - n_before};
    part->n_cells = n_before;
}

/* Change-point detection by binary segmentation: splits each stretch until none gains by it. */
TWIN static void split_into_stretches(frame_levels *levels)
{
    for (size_t i = 0; i < levels->n_stretches && levels->n_stretches < MAX_STRETCHES;) {
        const size_t n_before = find_split(levels, &levels->stretches[i]);
        if (n_before == 0)
            i++;
        else
            TEAM_ONCE(split_stretch(levels, &levels->stretches[i], n_before));
    }
}

/* Sets the flags of the stretch's cells that do not fit it. */
TWIN static void flag_misfits(float *is_misfit, const frame_levels *levels, const cell_frame *cells,
                              const stretch *part, level_method method)
{
    const size_t first = part->first_cell;
    float energy = 0, n_data = 0;
    TEAM_FOR (i, part->n_cells) {
        energy += levels->energy[first + i];
        n_data += levels->n_data[first + i];
    }
    n_data = team_sum(n_data);
    const bool too_short = levels->n_stretches > 1 && n_data < MIN_STRETCH_SYMBOLS;
    const float power = team_sum(energy) / lane_max(n_data, 1);
    const bool steady = method != LEVEL_FROM_KNOWN_SYMBOLS;
    const float least = CELL_SYMBOLS * lane_max(steady ? QUIET_CELL_RATIO * power : 0, 2 * LEAST_POWER);
    const float most = lane_min(steady ? CELL_SYMBOLS * LOUD_CELL_RATIO * power : INFINITY, MOST_ENERGY);
    TEAM_FOR (i, part->n_cells) {
        const float total = levels->energy[first + i] + cells->tallies[first + i].energy;
        const bool too_quiet = total < least && symbols_in_cell(cells, first + i) == CELL_SYMBOLS;
        is_misfit[first + i] = too_short || too_quiet || !(total < most);
    }
}

/* Sets each cell's precision to 1, or to 0 if it is erased. What goes wrong in one cell spills into the next,
 * and a change of level lies somewhere in the two cells beside it. */
TWIN static void erase_misfits(const frame_levels *levels, cell_frame *cells, size_t n_used_cells,
                               level_method method)
{
    float *is_misfit = levels->split_cost + 1;
    TEAM_ONCE(is_misfit[-1] = is_misfit[n_used_cells] = 0);
    for (size_t i = 0; i < levels->n_stretches; i++)
        flag_misfits(is_misfit, levels, cells, &levels->stretches[i], method);
    TEAM_FOR (cell, n_used_cells)
        cells->cell_precision[cell] = is_misfit[cell - 1] + is_misfit[cell] + is_misfit[cell + 1] == 0;
    TEAM_FOR (i, cells->n_cells - n_used_cells)
        cells->cell_precision[n_used_cells + i] = 0;
    for (const stretch *part = levels->stretches + 1; part < levels->stretches + levels->n_stretches; part++)
        TEAM_ONCE(cells->cell_precision[part->first_cell - 1] = cells->cell_precision[part->first_cell] = 0);
}

typedef struct {
    double energy, squared_energy, n_data;
    double known_energy, n_known, scatter, n_scatters;
} moments;

TWIN static moments gather_moments(const frame_levels *levels, const cell_frame *cells, const stretch *part)
{
    moments sum = {0};
    TEAM_FOR (i, part->n_cells) {
        const size_t cell = part->first_cell + i;
        if (cells->cell_precision[cell] == 0)
            continue;
        sum.energy += levels->energy[cell];
        sum.squared_energy += levels->squared_energy[cell];
        sum.n_data += levels->n_data[cell];
        const known_tally *tally = &cells->tallies[cell];
        if (tally->n_symbols == 0)
            continue;
        sum.known_energy += tally->energy;
        sum.n_known += tally->n_symbols;
        if (cell == 0 || cells->cell_precision[cell - 1] != 0) { /* Its first step starts there. */
            sum.scatter += tally->scatter;
            sum.n_scatters += tally->n_scatters;
        }
    }
    return (moments){team_sum_double(sum.energy),    team_sum_double(sum.squared_energy),
                     team_sum_double(sum.n_data),    team_sum_double(sum.known_energy),
                     team_sum_double(sum.n_known),   team_sum_double(sum.scatter),
                     team_sum_double(sum.n_scatters)};
}

/* How a constellation's own energies are spread. */
typedef struct {
    double kurtosis;       /* The mean squared energy: 1 for PSK. */
    double noise_kurtosis; /* 2, or 3 if it is real. */
    double draw_variance;  /* What the luck of the data adds to the variance of the noise's share, times n. */
} envelope;

TWIN static envelope envelope_of(const constellation *table, bool is_real)
{
    const size_t n_points = constellation_size(table);
    double mean[5] = {0}; /* Of each power of the energy. */
    for (size_t label = 0; label < n_points; label++) {
        double term = 1.0 / (double)n_points;
        for (size_t power = 1; power < COUNT_OF(mean); power++)
            mean[power] += term *= lane_power(lane_get(table->points, label));
    }
    const double k = mean[2];
    return (envelope){k, is_real ? 3.0 : 2.0,
                      fmax(mean[4] - 4 * k * mean[3] + 4 * k * k * k - k * k, 0.0) / 4};
}

/* The noise's share of the power: the data's second and fourth moments give one estimate, and the known
 * symbols' scatter another, each weighed by the inverse of its variance.
 *
 * For a constellation of kurtosis k in noise of kurtosis n, M2M4 gives the signal's share as
 * sqrt((n - M4 / M2^2) / (n - k)). */
TWIN static double noise_share(const moments *sum, double power, const envelope *shape)
{
    const double by_scatter = sum->scatter / fmax(sum->n_scatters, 1.0) / power;
    const double scatter_weight = sum->n_scatters / SCATTER_VARIANCE;
    const double contrast = shape->noise_kurtosis - shape->kurtosis;
    if (contrast < LEAST_CONTRAST)
        return by_scatter;

    const double kurtosis = sum->squared_energy / sum->n_data / (power * power);
    const double by_moments = 1 - sqrt(fmax(shape->noise_kurtosis - kurtosis, 0.0) / contrast);
    const bool has_rings = shape->draw_variance > LEAST_NOISE;
    if (has_rings && !(fabs(log(by_moments / by_scatter)) * sqrt(scatter_weight) < MOST_DISAGREEMENT))
        return by_scatter; /* An amplifier has moved the rings, or the data favours some. */

    const double noise = fmin(by_moments / (1 - by_moments), (double)MOST_NOISE);
    const double by_luck = has_rings ? shape->draw_variance / (by_scatter * by_scatter) : 0;
    const double weight = sum->n_data * contrast * contrast / (2 + noise * (4 + noise) + by_luck);
    return (weight * by_moments + scatter_weight * by_scatter) / (weight + scatter_weight);
}

/* Sets the stretch's power, and its noise, to NaN if it cannot tell. */
TWIN static void measure_stretch(stretch *part, const moments *sum, level_method method,
                                 const envelope *shape)
{
    const bool by_known = method == LEVEL_FROM_KNOWN_SYMBOLS && sum->n_known > 0;
    const double power = by_known ? sum->known_energy / sum->n_known : sum->energy / sum->n_data;
    const bool is_usable = sum->n_data > 0 && power > LEAST_POWER;
    part->n_data_symbols = is_usable ? (size_t)sum->n_data : 0;
    part->power = is_usable ? (float)power : 0;
    part->noise = NAN;
    if (!is_usable || (method != LEVEL_FROM_ENVELOPE && sum->n_scatters < MIN_SCATTERS))
        return;
    const double share = method == LEVEL_FROM_KNOWN_SYMBOLS ? sum->scatter / sum->n_scatters / power
                                                            : noise_share(sum, power, shape);
    part->noise =
        share < 1 ? fminf(fmaxf((float)(share / (1 - share)), LEAST_NOISE), MOST_NOISE) : MOST_NOISE;
}

/* With no known symbols to go by, the noise that just lets a dense constellation through. */
TWIN static float main_noise(const frame_levels *levels)
{
    const float guess = 0.03f;
    float noise = NAN;
    size_t most_data = 0;
    for (const stretch *part = levels->stretches; part < levels->stretches + levels->n_stretches; part++) {
        if (part->n_data_symbols > 0 && isnan(noise))
            noise = guess;
        if (part->n_data_symbols > most_data && !isnan(part->noise)) {
            most_data = part->n_data_symbols;
            noise = part->noise;
        }
    }
    return noise;
}

TWIN static void settle_noise(frame_levels *levels, const cell_frame *cells)
{
    for (size_t i = 0; i < levels->n_stretches; i++)
        levels->stretches[i].noise =
            cells->given_noise > 0 ? cells->given_noise : levels->stretches[i].noise * n0_per_noise(cells);
    levels->noise = main_noise(levels);
    for (size_t i = 0; i < levels->n_stretches; i++)
        if (isnan(levels->stretches[i].noise))
            levels->stretches[i].noise = levels->noise;
}

TWIN static void apply_levels(cell_frame *cells, const stretch *part)
{
    const bool usable = part->n_data_symbols > 0;
    const float precision = usable ? 1 / part->noise : 0;
    cells_scale(cells, part->first_cell, part->n_cells,
                usable ? sqrtf((1 + part->noise / n0_per_noise(cells)) / part->power) : 0);
    TEAM_FOR (i, part->n_cells) {
        const size_t cell = part->first_cell + i;
        if (cells->cell_precision[cell] == 0)
            cells_erase(cells, cell);
        cells->cell_precision[cell] *= precision;
    }
}

TWIN static void take_as_one_stretch(frame_levels *levels, size_t n_cells)
{
    levels->stretches[0] = (stretch){.n_cells = n_cells};
    levels->n_stretches = 1;
}

TWIN TEAM_NO_INLINE void levels_measure(frame_levels *levels, cell_frame *cells, const constellation *table,
                                        level_method method)
{
    const size_t n_used_cells = divide_up(cells->n_symbols, CELL_SYMBOLS);
    sum_moments(levels, cells);
    TEAM_FOR (cell, n_used_cells)
        levels->n_data[cell] = (float)(int)(symbols_in_cell(cells, cell) - cells->tallies[cell].n_symbols);

    TEAM_ONCE(take_as_one_stretch(levels, n_used_cells));
    if (method != LEVEL_FROM_KNOWN_SYMBOLS)
        split_into_stretches(levels);
    erase_misfits(levels, cells, n_used_cells, method);

    const envelope shape = envelope_of(table, cells->is_real);
    for (size_t i = 0; i < levels->n_stretches; i++) {
        const moments sum = gather_moments(levels, cells, &levels->stretches[i]);
        TEAM_ONCE(measure_stretch(&levels->stretches[i], &sum, method, &shape));
    }
    TEAM_ONCE(settle_noise(levels, cells));
    for (size_t i = 0; i < levels->n_stretches; i++)
        apply_levels(cells, &levels->stretches[i]);
}

typedef struct {
    float received, matched, expected; /* Sums of |y|^2, Re(y E[a]*) and E|a|^2. */
    float count, noise;                /* The noise that was assumed, summed. */
} decision_sums;

/* Tiles of symbols, a stride apart, of which only those from `begin` up to `end` count. */
typedef struct {
    size_t first, stride, begin, end;
} tile_sample;

/* Takes as many tiles as make a chunk, which keeps a whole team busy. Each thread adds to its own sums. */
VECTORISED static void add_decisions(decision_sums *sums, const cell_frame *cells, const constellation *table,
                                     tile_sample sample)
{
    enum { TILE = DEMAPPER_TILE_SYMBOLS, LANES = TEAM_LANES(TILE) };
    const size_t n_symbols =
        MIN(divide_up(sample.end - sample.first, sample.stride) * TILE, (size_t)CHUNK_SYMBOLS);
    TEAM_LOCAL float seen_re[CHUNK_SYMBOLS], seen_im[CHUNK_SYMBOLS], precision[CHUNK_SYMBOLS];
    TEAM_FOR (piece, n_symbols / LANES) {
        const int to = piece * LANES;
        const int from = (int)(sample.first + (size_t)(to / TILE) * sample.stride) + to % TILE;
        for (int i = 0; i < LANES; i++) {
            const float used = from + i >= (int)sample.begin && from + i < (int)sample.end ? 1 : 0;
            seen_re[to + i] = used * cells->data.re[from + i];
            seen_im[to + i] = used * cells->data.im[from + i];
            precision[to + i] = used * cells->precision[from + i];
        }
    }
    const noisy_symbols seen = {{seen_re, seen_im}, precision, n_symbols};
    TEAM_LOCAL float re[CHUNK_SYMBOLS], im[CHUNK_SYMBOLS], energy[CHUNK_SYMBOLS];
    demap_expected((split_complex){re, im}, energy, table, &seen);
    float received = 0, matched = 0, expected = 0, count = 0, noise = 0;
#pragma omp simd reduction(+ : received, matched, expected, count, noise)
    TEAM_FOR (i, n_symbols) {
        const float used = precision[i] > 0 ? 1 : 0;
        received += lane_power(split_get(seen.values, i));
        matched += seen_re[i] * re[i] + seen_im[i] * im[i];
        expected += used * energy[i];
        count += used;
        noise += used / lane_max(precision[i], LEAST_POWER);
    }
    *sums = (decision_sums){sums->received + received, sums->matched + matched, sums->expected + expected,
                            sums->count + count, sums->noise + noise};
}

VECTORISED static void scale_values(float *values, size_t count, float factor)
{
    TEAM_FOR (i, count)
        values[i] *= factor;
}

/* Expectation-maximisation (Dempster, Laird and Rubin, 1977). The expected symbols are the first half of a
 * step, and the least-squares gain and the power that it leaves unexplained are the second. */
TWIN static void refine_stretch(const stretch *part, cell_frame *cells, const constellation *table,
                                size_t n_symbols)
{
    enum { TILE = DEMAPPER_TILE_SYMBOLS };
    const size_t begin = part->first_cell * CELL_SYMBOLS, length = part->n_cells * CELL_SYMBOLS,
                 end = begin + length;
    decision_sums sums = {0};
    tile_sample sample = {begin / TILE * TILE, TILE * divide_up(length, n_symbols), begin, end};
    for (; sample.first < end; sample.first += CHUNK_SYMBOLS / TILE * sample.stride)
        add_decisions(&sums, cells, table, sample);
    sums = (decision_sums){team_sum(sums.received), team_sum(sums.matched), team_sum(sums.expected),
                           team_sum(sums.count), team_sum(sums.noise)};
    if (sums.count < CELL_SYMBOLS || !(sums.matched > 0))
        return;

    const float gain = sums.matched / sums.expected;
    const float unexplained = (sums.received / (gain * gain) - sums.expected) / sums.count;
    const float noise = lane_max(unexplained * n0_per_noise(cells), LEAST_NOISE);
    const float sharpening = sums.noise / sums.count / noise;
    cells_scale(cells, part->first_cell, part->n_cells, 1 / gain);
    scale_values(cells->cell_precision + part->first_cell, part->n_cells, sharpening);
    scale_values(cells->precision + begin, length, sharpening);
}

TWIN TEAM_NO_INLINE void levels_refine(const frame_levels *levels, cell_frame *cells,
                                       const constellation *table, size_t n_symbols)
{
    for (size_t i = 0; i < levels->n_stretches; i++)
        refine_stretch(&levels->stretches[i], cells, table, n_symbols);
}
