#include "rx/dsp/carrier_curve.h"

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/lane_math.h"

enum { PIECE_VALUES = 256 }; /* Within so few, the phase is a parabola, and fits a float. */

VECTORISED static void turn_piece(float complex *values, int count, float cycles, float slope, float bend)
{
#pragma omp simd
    for (int i = 0; i < count; i++)
        lane_set(
            values, i,
            lane_times(lane_get(values, i), lane_phasor(-cycles - (float)i * (slope + (float)i * bend))));
}

void remove_curve(float complex *values, size_t count, double first_time, double time_step,
                  carrier_curve curve)
{
    for (size_t first = 0; first < count; first += PIECE_VALUES) {
        const double time = first_time + (double)first * time_step;
        turn_piece(values + first, (int)MIN(count - first, PIECE_VALUES),
                   (float)remainder(curve_cycles(curve, time), 1),
                   (float)remainder(curve_frequency(curve, time) * time_step, 1),
                   (float)((curve.drift + curve.jerk * time) * time_step * time_step / 2));
    }
}
