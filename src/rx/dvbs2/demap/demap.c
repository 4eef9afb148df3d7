#include "rx/dvbs2/demap/demap.h"

#include <stdlib.h>
#include <string.h>

#include "base/cpu.h"
#include "base/error.h"
#include "rx/dvbs2/mapping.h"
#include "rx/dvbs2/options.h"
#include "rx/dvbs2/plheader.h"

_Static_assert((int)DVBS2_MAX_KNOWN_RUNS <= DEMAP_MAX_KNOWN_RUNS, "a job must hold them");

struct dvbs2_demapper {
    uint8_t quarter_turns[DVBS2_MAX_FRAME_SYMBOLS]; /* From the header on. */
    float complex headers[DVBS2_N_PLS][DVBS2_HEADER_SYMBOLS];
    float complex pilots[DVBS2_PILOT_SYMBOLS];
    constellation constellations[1 + DVBS2_N_MODCODS];
};

qcrx_status dvbs2_demapper_create(dvbs2_demapper **out, const waveform_options *options)
{
    *out = NULL;
    dvbs2_pl_scrambler scrambler;
    TRY(dvbs2_pl_scrambler_init(&scrambler, dvbs2_options_of(options).gold_code));
    dvbs2_demapper *tables = calloc(1, sizeof *tables);
    if (!tables)
        return FAIL_OUT_OF_MEMORY();

    memcpy(tables->quarter_turns + DVBS2_HEADER_SYMBOLS, scrambler.quarter_turns,
           sizeof scrambler.quarter_turns);
    for (unsigned pls = 0; pls < DVBS2_N_PLS; pls++)
        dvbs2_header_symbols(tables->headers[pls], pls);
    for (size_t i = 0; i < DVBS2_PILOT_SYMBOLS; i++)
        tables->pilots[i] = DVBS2_PILOT;
    for (unsigned pls = 0; pls < DVBS2_N_PLS; pls++) {
        dvbs2_mode mode;
        if (dvbs2_mode_of_pls(&mode, pls) && mode.kind == DVBS2_DATA && !mode.has_pilots)
            dvbs2_constellation(&tables->constellations[mode.modcod], &mode);
    }
    *out = tables;
    return QCRX_OK;
}

void dvbs2_demapper_destroy(dvbs2_demapper *tables)
{
    free(tables);
}

demodulator *dvbs2_demap_scratch_create(void)
{
    return demodulator_create(DVBS2_MAX_FRAME_SYMBOLS + DVBS2_HEADER_SYMBOLS);
}

VECTORISED static void conjugate(float complex *symbols, size_t n_symbols)
{
    for (size_t i = 0; i < n_symbols; i++)
        symbols[i] = conjf(symbols[i]);
}

void dvbs2_interpolate(dvbs2_frame *frame)
{
    frame_timing_interpolate(&frame->timing, frame->symbols);
    if (frame->symbol_rate_hz < 0)
        conjugate(frame->symbols, frame->timing.n_symbols);
}

static size_t list_known_runs(known_run *runs, const dvbs2_demapper *tables, const dvbs2_frame *frame)
{
    size_t count = 0;
    runs[count++] = (known_run){0, DVBS2_HEADER_SYMBOLS, tables->headers[frame->mode.pls]};
    for (size_t block = 0; block < frame->mode.n_pilot_blocks; block++)
        runs[count++] = (known_run){dvbs2_pilot_block_start(block), DVBS2_PILOT_SYMBOLS, tables->pilots};
    if (frame->has_next_header)
        runs[count++] =
            (known_run){frame->mode.n_symbols, DVBS2_HEADER_SYMBOLS, tables->headers[frame->next_pls]};
    return count;
}

symbol_frame dvbs2_describe_symbols(const dvbs2_demapper *tables, const dvbs2_frame *frame, known_run *known)
{
    const dvbs2_mode *mode = &frame->mode;
    return (symbol_frame){
        .symbols = frame->symbols,
        .n_symbols = mode->n_symbols + (frame->has_next_header ? DVBS2_HEADER_SYMBOLS : 0),
        .known = known,
        .n_known_runs = list_known_runs(known, tables, frame),
        .quarter_turns = tables->quarter_turns,
        .n_scrambled = mode->n_symbols,
        .constellation = frame->is_corrected ? &frame->arrived : &tables->constellations[mode->modcod],
        .carrier = frame->carrier,
        .order = dvbs2_llr_order(mode),
        .needed_esn0 = powf(10, mode->ideal_esn0_db / 10),
    };
}

static void take_result(dvbs2_frame *frame, const demodulator_result *result, unsigned attempt)
{
    frame->base.esn0_db = result->esn0_db;
    if (attempt > 0)
        return;
    frame->base.cfo_hz -= frame->cfo_refinement_hz;
    frame->cfo_refinement_hz = (result->frequency - frame->carrier.frequency) * frame->symbol_rate_hz;
    frame->base.cfo_hz += frame->cfo_refinement_hz;
}

bool dvbs2_demap_symbols(demodulator *scratch, dvbs2_frame *frame, const symbol_frame *symbols,
                         unsigned attempt, int8_t *llr)
{
    if (attempt > 0 && demodulator_is_hopeless(symbols, frame->base.esn0_db))
        return false;
    demodulator_result result;
    if (!demodulate_codeword(scratch, symbols, frame->code, attempt, llr, &result))
        return false;
    take_result(frame, &result, attempt);
    frame->base.n_plot_points = demodulator_plot(scratch, frame->base.plot, FRAME_PLOT_POINTS);
    return true;
}

bool dvbs2_demap(const dvbs2_demapper *tables, demodulator *scratch, dvbs2_frame *frame, unsigned attempt,
                 int8_t *llr)
{
    known_run known[DVBS2_MAX_KNOWN_RUNS];
    const symbol_frame symbols = dvbs2_describe_symbols(tables, frame, known);
    return dvbs2_demap_symbols(scratch, frame, &symbols, attempt, llr);
}

qcrx_status dvbs2_demapper_clone(dvbs2_demapper **on_card, card *gpu, const dvbs2_demapper *tables)
{
    return card_clone(gpu, (void **)on_card, tables, sizeof *tables);
}

void dvbs2_describe_job(const dvbs2_demapper *on_card, const dvbs2_frame *frame, demap_job *job)
{
    job->frame = dvbs2_describe_symbols(on_card, frame, job->known);
    job->is_mirrored = frame->symbol_rate_hz < 0;
}

void dvbs2_take_report(dvbs2_frame *frame, const demap_report *report)
{
    take_result(frame, &report->result, 0);
    frame->base.n_plot_points = report->n_plot_points;
    memcpy(frame->base.plot, report->plot, report->n_plot_points * sizeof *report->plot);
}
