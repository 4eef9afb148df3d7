#include "rx/dvbs2/drift.h"

#include "rx/dsp/demod/drift_search.h"

void dvbs2_refit_carrier(demodulator *scratch, dvbs2_frame *frame, symbol_frame *symbols)
{
    const double rate_hz = frame->symbol_rate_hz;
    const drift_prior prior = {.carrier = frame->carrier,
                               .drift_error = frame->drift_error,
                               .symbol_rate_hz = fabs(rate_hz),
                               .n_symbols = symbols->n_symbols};
    drift_finding found;
    if (frame->is_refitted || !drift_search_symbols(scratch, symbols, &prior, &found))
        return;
    /* The demodulator takes off the rest. */
    remove_curve(frame->symbols, symbols->n_symbols, -(double)symbols->n_symbols / 2, 1,
                 (carrier_curve){.jerk = found.curve.jerk});
    frame->base.cfo_hz += (found.curve.frequency - frame->carrier.frequency) * rate_hz;
    frame->carrier = symbols->carrier =
        (carrier_estimate){found.curve.frequency, found.curve.drift, found.frequency_error};
    frame->base.drift_hz_per_s = found.curve.drift * rate_hz * fabs(rate_hz);
    frame->is_refitted = true;
}
