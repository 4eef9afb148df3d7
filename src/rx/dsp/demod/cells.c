#include "rx/dsp/demod/cells.h"

#include <float.h>

#include "base/arith.h"
#include "base/cpu.h"

TWIN size_t cells_for_symbols(size_t n_symbols)
{
    return divide_up(n_symbols, CHUNK_SYMBOLS) * CHUNK_CELLS;
}

TWIN void cells_init(cell_frame *cells, arena *memory, size_t max_symbols)
{
    const size_t max_cells = cells_for_symbols(max_symbols);
    cells->data = arena_split(memory, max_cells * CELL_SYMBOLS);
    cells->precision = arena_floats(memory, max_cells * CELL_SYMBOLS);
    cells->known = arena_split(memory, max_cells);
    cells->tallies = (known_tally *)arena_take(memory, max_cells, sizeof *cells->tallies);
    cells->cell_precision = arena_floats(memory, max_cells);
}

/* A gain that brings the symbols near 1, so that their fourth powers fit a float. The median of a few
 * ignores a silent or deafening part. */
TWIN static float rough_gain(const symbol_frame *frame)
{
    enum { N_PROBES = 15 };
    float sizes[N_PROBES];
    size_t n_sizes = 0;
    for (size_t probe = 0; probe < N_PROBES; probe++) {
        const lane_complex symbol = lane_get(frame->symbols, probe * frame->n_symbols / N_PROBES);
        const float size = fabsf(symbol.re) + fabsf(symbol.im);
        if (!(size >= FLT_MIN && size <= FLT_MAX))
            continue;
        size_t place = n_sizes++;
        for (; place > 0 && sizes[place - 1] > size; place--)
            sizes[place] = sizes[place - 1];
        sizes[place] = size;
    }
    return n_sizes > 0 ? 1 / sizes[n_sizes / 2] : 1;
}

/* One rotation takes off both the carrier and the scrambling. */
VECTORISED static void load_chunk(split_complex out, const symbol_frame *frame, size_t first, float turns,
                                  float frequency, float gain)
{
    TEAM_LOCAL float scrambling[CHUNK_SYMBOLS];
    const int n_scrambled =
        frame->n_scrambled > first ? (int)MIN((size_t)CHUNK_SYMBOLS, frame->n_scrambled - first) : 0;
    TEAM_FOR (i, n_scrambled)
        scrambling[i] = frame->quarter_turns[first + i];
    TEAM_FOR (i, CHUNK_SYMBOLS - n_scrambled)
        scrambling[n_scrambled + i] = 0;

    const complex_float *symbols = frame->symbols + first;
    const int count = (int)MIN((size_t)CHUNK_SYMBOLS, frame->n_symbols - first);
#pragma omp simd
    TEAM_FOR (i, count) {
        const float phase = turns + frequency * (float)i + scrambling[i] / 4;
        split_set(out, i, lane_times(lane_scaled(lane_get(symbols, i), gain), lane_phasor(-phase)));
    }
    TEAM_FOR (i, CHUNK_SYMBOLS - count)
        split_set(out, count + i, (lane_complex){0, 0});
}

/* The step between neighbours measures the noise, whatever the phase and nearly whatever the frequency. */
TWIN static void take_known_run(const cell_frame *cells, const known_run *run)
{
    lane_complex previous = {0, 0};
    float previous_weight = 0;
    for (size_t place = run->first, end = place + run->n_symbols; place < end;) {
        const size_t cell = place / CELL_SYMBOLS;
        known_tally tally = cells->tallies[cell];
        lane_complex sum = split_get(cells->known, cell);
        for (; place < MIN(end, (cell + 1) * CELL_SYMBOLS); place++) {
            const lane_complex received = split_get(cells->data, place);
            const lane_complex sent = lane_get(run->values, place - run->first);
            const lane_complex product = lane_times(received, lane_conjugate(sent));
            const float weight = lane_power(sent);
            tally.energy += lane_power(received);
            tally.n_symbols++;
            if (weight * previous_weight > 0) {
                const lane_complex step =
                    lane_minus(lane_scaled(product, previous_weight), lane_scaled(previous, weight));
                tally.scatter += lane_power(step) / (weight * previous_weight * (weight + previous_weight));
                tally.n_scatters++;
            }
            sum = lane_plus(sum, product);
            previous = product;
            previous_weight = weight;
        }
        cells->tallies[cell] = tally;
        split_set(cells->known, cell, sum);
    }
    for (size_t i = 0; i < run->n_symbols; i++)
        split_set(cells->data, run->first + i, (lane_complex){0, 0});
}

TWIN static bool joins_run_before(const symbol_frame *frame, size_t run)
{
    if (run == 0 || run == frame->n_known_runs)
        return false;
    const known_run *before = &frame->known[run - 1];
    return (before->first + before->n_symbols - 1) / CELL_SYMBOLS == frame->known[run].first / CELL_SYMBOLS;
}

/* Runs that share a cell go to one thread. */
TWIN static void take_known_runs(const cell_frame *cells, const symbol_frame *frame)
{
    TEAM_FOR (cell, cells->n_cells) {
        split_set(cells->known, cell, (lane_complex){0, 0});
        cells->tallies[cell] = (known_tally){0, 0, 0, 0};
    }
    TEAM_FOR (first, frame->n_known_runs) {
        if (joins_run_before(frame, first))
            continue;
        size_t run = first;
        do
            take_known_run(cells, &frame->known[run]);
        while (joins_run_before(frame, ++run));
    }
}

TWIN static void take_sizes(cell_frame *cells, const symbol_frame *frame)
{
    cells->n_symbols = frame->n_symbols;
    cells->is_real = frame->is_real;
    cells->given_noise = frame->given_noise;
    cells->n_cells = cells_for_symbols(frame->n_symbols);
}

TWIN TEAM_NO_INLINE void cells_load(cell_frame *cells, const symbol_frame *frame,
                                    const carrier_estimate *carrier)
{
    TEAM_ONCE(take_sizes(cells, frame));
    const float gain = rough_gain(frame);
    for (size_t first = 0; first < frame->n_symbols; first += CHUNK_SYMBOLS) {
        const double time = (double)first - (double)frame->n_symbols / 2;
        const double turns = time * (carrier->frequency + carrier->drift * time / 2);
        const double frequency = carrier->frequency + carrier->drift * (time + CHUNK_SYMBOLS / 2.0);
        load_chunk(split_from(cells->data, first), frame, first, (float)(turns - rint(turns)),
                   (float)frequency, gain);
    }
    take_known_runs(cells, frame);
}

VECTORISED static void scale(split_complex values, size_t count, float gain)
{
#pragma omp simd
    TEAM_FOR (i, count) {
        values.re[i] = gain == 0 ? 0 : values.re[i] * gain;
        values.im[i] = gain == 0 ? 0 : values.im[i] * gain;
    }
}

TWIN TEAM_NO_INLINE void cells_scale(cell_frame *cells, size_t first_cell, size_t n_cells, float gain)
{
    scale(split_from(cells->data, first_cell * CELL_SYMBOLS), n_cells * CELL_SYMBOLS, gain);
    scale(split_from(cells->known, first_cell), n_cells, gain);
}

TWIN void cells_erase(cell_frame *cells, size_t cell)
{
    for (size_t i = 0; i < CELL_SYMBOLS; i++)
        split_set(cells->data, cell * CELL_SYMBOLS + i, (lane_complex){0, 0});
    split_set(cells->known, cell, (lane_complex){0, 0});
}

VECTORISED static void turn_back(const cell_frame *cells, const cell_phases *phases)
{
    enum { LANES = TEAM_LANES(CELL_SYMBOLS), PIECES_IN_CELL = CELL_SYMBOLS / LANES };
    const split_complex data = cells->data, known = cells->known;
    TEAM_FOR (piece, cells->n_cells * PIECES_IN_CELL) {
        const int cell = piece / PIECES_IN_CELL, first = piece % PIECES_IN_CELL * LANES;
        const float turns = phases->turns[cell], frequency = phases->frequency[cell];
        const float precision =
            cells->cell_precision[cell] / (1 + cells->cell_precision[cell] * phases->noise[cell]);
        const split_complex symbols = split_from(data, (size_t)piece * LANES);
        float *precisions = cells->precision + (size_t)piece * LANES;
#pragma omp simd
        for (int i = 0; i < LANES; i++) {
            const float phase = turns + frequency * ((float)(first + i) - (CELL_SYMBOLS - 1) / 2.0f);
            split_set(symbols, i, lane_times(split_get(symbols, i), lane_phasor(-phase)));
            precisions[i] = precision;
        }
    }
#pragma omp simd
    TEAM_FOR (cell, cells->n_cells)
        split_set(known, cell, lane_times(split_get(known, cell), lane_phasor(-phases->turns[cell])));
}

TWIN TEAM_NO_INLINE void cells_correct(cell_frame *cells, const symbol_frame *frame,
                                       const cell_phases *phases)
{
    turn_back(cells, phases);
    TEAM_FOR (run, frame->n_known_runs)
        memset(cells->precision + frame->known[run].first, 0, frame->known[run].n_symbols * sizeof(float));
    TEAM_FOR (i, cells->n_cells * CELL_SYMBOLS - cells->n_symbols)
        cells->precision[cells->n_symbols + i] = 0;
}
