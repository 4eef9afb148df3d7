/* With the carrier and a quarter turn a symbol taken off, a header's runs are real signs. So:
 *
 *     for both samples of a period:
 *         at each that lies near enough to the grid, add up the runs' powers, as vlsnr_glance does
 *         where that stands out, read the header coherently */
#include "rx/dvbs2/vlsnr/grid_detector.h"

#include "base/cpu.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/lane_math.h"

enum {
    N_SYMBOLS = VLSNR_DETECTOR_PERIODS + VLSNR_RUNS_SYMBOLS,
    RUN_FLOATS = 2 * VLSNR_RUN_SYMBOLS,
    LANES = 8
};

_Static_assert(RUN_FLOATS % LANES == 0, "a run is whole vectors");

/* Twice each, for a symbol's two parts. */
static void list_signs(float *signs, const vlsnr_reader *reader)
{
    float complex expected = reader->runs[0];
    for (size_t i = 0; i < VLSNR_RUNS_SYMBOLS; i++, expected *= I)
        signs[2 * i] = signs[2 * i + 1] = copysignf(1, crealf(reader->runs[i] * conjf(expected)));
}

VECTORISED static float power_of_runs(const float *parts, const float *signs)
{
    float power = 0;
    for (size_t run = 0; run < VLSNR_N_RUNS; run++, parts += RUN_FLOATS, signs += RUN_FLOATS) {
        float sums[LANES] = {0};
        for (size_t first = 0; first < RUN_FLOATS; first += LANES) {
#pragma omp simd
            for (size_t i = 0; i < LANES; i++)
                sums[i] += parts[first + i] * signs[first + i];
        }
        power += lane_power(
            (lane_complex){sums[0] + sums[4] + (sums[2] + sums[6]), sums[1] + sums[5] + (sums[3] + sums[7])});
    }
    return power;
}

static bool detect_at_whole_periods(const vlsnr_reader *reader, const symbol_sampler *sampler,
                                    frame_grid grid, double first, vlsnr_sighting *found)
{
    float signs[2 * VLSNR_RUNS_SYMBOLS];
    list_signs(signs, reader);
    float complex symbols[N_SYMBOLS];
    sampler->read(sampler->source, first + VLSNR_FIRST_RUN, N_SYMBOLS, symbols);
    turn_values(symbols, symbols, N_SYMBOLS, 0, -grid.frequency + (grid.header->inverted ? 0.25 : -0.25));
    const float run_noise =
        VLSNR_RUN_SYMBOLS * crealf(inner_product(symbols, symbols, N_SYMBOLS)) / N_SYMBOLS;

    const double distance = first - grid.header->instant, spacing = FRAME_GRID_SYMBOLS * grid.clock->step;
    const double error = fmin(frame_clock_error(grid.clock, grid.header, distance + N_SYMBOLS), spacing / 2);
    for (long node = lrint(distance / spacing);
         (double)node * spacing - error < distance + VLSNR_DETECTOR_PERIODS; node++) {
        const double middle = (double)node * spacing - distance;
        const long last = lrint(fmin(floor(middle + error), VLSNR_DETECTOR_PERIODS - 1));
        for (long period = lrint(fmax(ceil(middle - error), 0)); period <= last; period++) {
            const vlsnr_sighting guess = {.instant = first + (double)period,
                                          .frequency = grid.frequency,
                                          .inverted = grid.header->inverted};
            if (power_of_runs((const float *)(symbols + period), signs) > VLSNR_LEAST_GLANCE * run_noise &&
                vlsnr_confirm(reader, sampler, guess, found))
                return true;
        }
    }
    return false;
}

bool vlsnr_detect_on_grid(const vlsnr_reader *reader, const symbol_sampler *sampler, frame_grid grid,
                          double first, vlsnr_sighting *found)
{
    return detect_at_whole_periods(reader, sampler, grid, first, found) ||
           (!sampler->holds_symbols && detect_at_whole_periods(reader, sampler, grid, first + 0.5, found));
}
