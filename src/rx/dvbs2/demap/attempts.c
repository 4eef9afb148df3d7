#include "rx/dvbs2/demap/attempts.h"

#include "rx/dvbs2/demap/drift.h"

/* A decoding that fails costs several corrections, so under this margin the glance is worth its while. */
static const float RISKY_MARGIN_DB = -0.1f;

static int8_t *llrs_of(const dvbs2_frame *frame)
{
    return frame->base.codewords->llr;
}

static bool glance(const dvbs2_workbench *bench, dvbs2_frame *frame, const symbol_frame *symbols)
{
    if (frame->glance == GLANCE_NOT_TAKEN)
        frame->glance = corrector_glance(bench->correcting, symbols) ? GLANCE_IMPAIRED : GLANCE_CLEAN;
    return frame->glance == GLANCE_IMPAIRED;
}

static bool correct_copy(const dvbs2_workbench *bench, dvbs2_frame *frame, const symbol_frame *symbols,
                         symbol_frame *corrected)
{
    if (!corrector_run(bench->correcting, bench->demodulating, symbols, llrs_of(frame), corrected))
        return false;
    if (frame->base.is_surveyed && !frame->base.channel.is_measured)
        corrector_report(bench->correcting, bench->demodulating, corrected, frame->symbol_rate_hz,
                         &frame->base.channel);
    return true;
}

static bool demap(const dvbs2_workbench *bench, dvbs2_frame *frame)
{
    return dvbs2_demap(bench->tables, bench->demodulating, frame, frame->demodulator_attempt, llrs_of(frame));
}

static bool attempt_first(const dvbs2_workbench *bench, dvbs2_frame *frame)
{
    known_run known[DVBS2_MAX_KNOWN_RUNS];
    symbol_frame symbols = dvbs2_describe_symbols(bench->tables, frame, known), corrected;
    const bool has_offer = demap(bench, frame);
    const float esn0_db = fminf(frame->base.esn0_db, demodulator_decided_esn0_db(bench->demodulating));
    const bool is_risky = esn0_db < frame->mode.ideal_esn0_db + RISKY_MARGIN_DB;
    if (!is_risky || !glance(bench, frame, &symbols) || !correct_copy(bench, frame, &symbols, &corrected))
        return has_offer;
    frame->step = STEP_COPY;
    return dvbs2_demap_symbols(bench->demodulating, frame, &corrected, 0, llrs_of(frame));
}

/* `symbols` describe the frame, before and after. */
static void correct(const dvbs2_workbench *bench, dvbs2_frame *frame, symbol_frame *symbols)
{
    symbol_frame corrected;
    if ((corrector_glance_suffices(symbols, frame->base.esn0_db) && !glance(bench, frame, symbols)) ||
        !correct_copy(bench, frame, symbols, &corrected))
        return;
    memcpy(frame->symbols, corrected.symbols, corrected.n_symbols * sizeof *frame->symbols);
    frame->base.cfo_hz += (corrected.carrier.frequency - frame->carrier.frequency) * frame->symbol_rate_hz;
    frame->carrier = symbols->carrier = corrected.carrier;
    frame->arrived = *corrected.constellation;
    symbols->constellation = &frame->arrived;
    frame->is_corrected = true;
}

/* Returns whether it changed the frame. */
static bool examine_failure(const dvbs2_workbench *bench, dvbs2_frame *frame)
{
    known_run known[DVBS2_MAX_KNOWN_RUNS];
    symbol_frame symbols = dvbs2_describe_symbols(bench->tables, frame, known);
    frame->step = STEP_EXAMINED;
    correct(bench, frame, &symbols);
    if (frame->is_corrected || !demodulator_is_hopeless(&symbols, frame->base.esn0_db))
        dvbs2_refit_carrier(bench->demodulating, frame, &symbols);
    return frame->is_corrected || frame->is_refitted;
}

static bool demap_as_given(const dvbs2_workbench *bench, dvbs2_frame *frame)
{
    known_run known[DVBS2_MAX_KNOWN_RUNS];
    if (!dvbs2_restore_carrier(frame, dvbs2_describe_symbols(bench->tables, frame, known).n_symbols))
        return false;
    frame->demodulator_attempt = 0;
    return demap(bench, frame);
}

bool dvbs2_attempt(const dvbs2_workbench *bench, dvbs2_frame *frame, unsigned attempt)
{
    if (attempt == 0)
        return attempt_first(bench, frame);
    if (frame->step == STEP_COPY)
        frame->step = STEP_AS_RECEIVED;
    else if (frame->step == STEP_EXAMINED || !examine_failure(bench, frame))
        frame->demodulator_attempt++;
    return (frame->demodulator_attempt < DVBS2_DEMAP_ATTEMPTS && demap(bench, frame)) ||
           demap_as_given(bench, frame);
}

/* A corrected frame was reported while the corrector still held what it had found. */
void dvbs2_survey(const dvbs2_workbench *bench, dvbs2_frame *frame)
{
    known_run known[DVBS2_MAX_KNOWN_RUNS];
    const symbol_frame symbols = dvbs2_describe_symbols(bench->tables, frame, known);
    if (!frame->base.channel.is_measured && isfinite(frame->base.esn0_db))
        corrector_survey(bench->correcting, bench->demodulating, &symbols, llrs_of(frame),
                         frame->symbol_rate_hz, &frame->base.channel);
}
