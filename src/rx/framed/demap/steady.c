#include "rx/framed/demap/steady.h"

void steady_frame(const framed_format *format, framed_frame *frame, carrier_curve curve)
{
    const carrier_curve before = frame->removed;
    const carrier_curve change = {curve.frequency - before.frequency, curve.drift - before.drift,
                                  curve.jerk - before.jerk};
    if (change.frequency == 0 && change.drift == 0 && change.jerk == 0)
        return;
    const double middle = frame->sync.place / SAMPLES_PER_SYMBOL + (double)format->n_symbols / 2;
    remove_curve(frame->samples, framed_kept_samples(format), -middle, 1.0 / SAMPLES_PER_SYMBOL, change);
    frame->removed = curve;
}

/* From the frame's middle to that of the symbols searched, which may take in the next sync word. */
static double time_of_middle(const framed_format *format, size_t n_symbols)
{
    return ((double)n_symbols - (double)format->n_symbols) / 2;
}

drift_prior steady_prior(const framed_format *format, const framed_frame *frame, size_t n_symbols)
{
    const double time = time_of_middle(format, n_symbols);
    const double frequency =
        frame->trend.frequency + frame->trend.drift * time - curve_frequency(frame->removed, time);
    return (drift_prior){.carrier = {.frequency = frequency, .frequency_error = frame->trend.frequency_error},
                         .drift_error = frame->drift_error,
                         .removed_drift = frame->removed.drift,
                         .symbol_rate_hz = frame->symbol_rate_hz,
                         .n_symbols = n_symbols};
}

void steady_refit(const framed_format *format, framed_frame *frame, size_t n_symbols,
                  const drift_finding *found)
{
    const double time = -time_of_middle(format, n_symbols);
    const carrier_curve curve = {frame->removed.frequency + curve_frequency(found->curve, time),
                                 frame->removed.drift + found->curve.drift + found->curve.jerk * time,
                                 frame->removed.jerk + found->curve.jerk};
    frame->other_carrier = (frame_carrier){curve, curve.frequency, found->frequency_error};
    steady_swap_carriers(frame);
}

void steady_swap_carriers(framed_frame *frame)
{
    const frame_carrier next = frame->other_carrier;
    frame->other_carrier =
        (frame_carrier){frame->curve, frame->continuous_frequency, frame->trend.frequency_error};
    frame->curve = next.curve;
    frame->continuous_frequency = next.continuous_frequency;
    frame->trend.frequency_error = next.frequency_error;
    frame->refit = frame->refit == REFIT_IN_USE ? REFIT_SET_ASIDE : REFIT_IN_USE;
}
