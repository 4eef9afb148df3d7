#include "rx/dsp/timing/symbol_clock.h"

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/lane_math.h"

enum { NEAR_SEGMENTS = 8 };
_Static_assert(2 * TIMING_MAX_WINDOW + MAX_SEGMENTS < TIMING_HISTORY, "a call's windows must be remembered");

void symbol_clock_start(symbol_clock *clock, double rolloff, double slope)
{
    timing_curve_start(&clock->curve, rolloff, slope);
    clock->segment = 0;
    clock->phase = 0;
}

LANE_INLINE int modulo_period(int steps)
{
    return (int)((unsigned)steps % OFFSET_STEPS_PER_PERIOD);
}

/* Takes each change the short way round, from the phase before. Returns the last phase. */
VECTORISED static int unwrap(int phase, const float *timing, size_t n_segments, symbol_offset *offsets)
{
    const int half_period = OFFSET_STEPS_PER_PERIOD / 2;
    int phases[CLOCK_MAX_SEGMENTS + 1];
    phases[0] = phase;
    for (size_t s = 0; s < n_segments; s++)
        phases[s + 1] = modulo_period((int)(OFFSET_STEPS_PER_PERIOD * timing[s]));
    for (size_t s = 0; s < n_segments; s++) {
        const int change = modulo_period(phases[s + 1] - phases[s] + half_period) - half_period;
        offsets[s] = (symbol_offset)(phases[s] + change);
    }
    return phases[n_segments];
}

size_t symbol_clock_advance(symbol_clock *clock, const float complex *vectors, size_t n_segments,
                            look_ahead look, symbol_offset offsets[CLOCK_MAX_SEGMENTS])
{
    timing_curve_add(&clock->curve, vectors, n_segments);
    const size_t n_waiting[] = {
        [LOOK_FAR] = clock->curve.window, [LOOK_NEAR] = NEAR_SEGMENTS, [LOOK_NOWHERE] = 0};
    const size_t n_untimed = clock->curve.n_segments - clock->segment;
    const size_t n_timed = n_untimed - MIN(n_untimed, n_waiting[look]);
    float timing[CLOCK_MAX_SEGMENTS];
    timing_curve_read(&clock->curve, clock->segment, n_timed, timing);
    clock->segment += n_timed;

    clock->phase = unwrap(clock->phase, timing, n_timed, offsets);
    return n_timed;
}

bool symbol_clock_is_slipping(const symbol_clock *clock)
{
    return timing_curve_is_slipping(&clock->curve);
}
