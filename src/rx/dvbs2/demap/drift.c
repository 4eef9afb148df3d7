#include "rx/dvbs2/demap/drift.h"

#include "rx/dsp/demod/drift_search.h"

/* The demodulator takes a drift off in straight pieces. From this one on they miss it by 3 degrees, so it
 * comes off the symbols instead. A slighter one stays, as tones that do not share it then stand still. */
static const double STEEP_DRIFT = 3.0 / 360 * 8 / CHUNK_SYMBOLS / CHUNK_SYMBOLS;

void dvbs2_refit_carrier(demodulator *scratch, dvbs2_frame *frame, symbol_frame *symbols)
{
    const double rate_hz = frame->symbol_rate_hz;
    const carrier_estimate before = frame->carrier;
    const drift_prior prior = {.carrier = before,
                               .drift_error = frame->drift_error,
                               .symbol_rate_hz = fabs(rate_hz),
                               .n_symbols = symbols->n_symbols};
    drift_finding found = {{before.frequency, before.drift, 0}, before.frequency_error};
    if (frame->is_refitted)
        return;
    const bool is_steep = fabs(before.drift) > STEEP_DRIFT;
    if (!drift_search_symbols(scratch, symbols, &prior, &found) && !is_steep)
        return;
    const carrier_curve curve = found.curve,
                        removed = {0, fabs(curve.drift) > STEEP_DRIFT ? curve.drift : 0, curve.jerk};
    remove_curve(frame->symbols, symbols->n_symbols, -(double)symbols->n_symbols / 2, 1, removed);
    frame->carrier = symbols->carrier =
        (carrier_estimate){curve.frequency, curve.drift - removed.drift, found.frequency_error};
    frame->base.cfo_hz += (curve.frequency - before.frequency) * rate_hz;
    frame->is_refitted = true;
    frame->refit.is_in_doubt = !is_steep;
    frame->refit.given = before;
    frame->refit.removed = removed;
}

bool dvbs2_restore_carrier(dvbs2_frame *frame, size_t n_symbols)
{
    if (!frame->is_refitted || !frame->refit.is_in_doubt)
        return false;
    const carrier_curve removed = frame->refit.removed;
    remove_curve(frame->symbols, n_symbols, -(double)n_symbols / 2, 1,
                 (carrier_curve){0, -removed.drift, -removed.jerk});
    frame->base.cfo_hz += (frame->refit.given.frequency - frame->carrier.frequency) * frame->symbol_rate_hz;
    frame->carrier = frame->refit.given;
    frame->refit.is_in_doubt = false;
    return true;
}
