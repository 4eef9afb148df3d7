#include "support/sync_testbench.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/random.h"
#include "rx/dsp/complex_math.h"
#include "rx/dvbs2/demap/demap.h"
#include "rx/dvbs2/options.h"
#include "rx/dvbs2/plheader.h"
#include "support/harness.h"

enum { FIT_SYMBOLS = 512, FARTHEST_MATCH = 128 };

static const double FITTED_VALUES = 1.5; /* Complex ones: a gain and a frequency. They absorb some noise. */
static const double LEAST_SNR = 0.1;     /* Of a frame that is the one sent. */

void sync_make_frames(sync_frames *sent, const uint8_t *pattern, size_t n_pattern, size_t n_frames,
                      uint64_t seed)
{
    ck_assert_uint_le(n_frames, SYNC_MAX_FRAMES);
    *sent = (sync_frames){.n_frames = n_frames};
    for (size_t i = 0; i < n_frames; i++) {
        dvbs2_mode mode;
        sent->pls[i] = pattern[i % n_pattern];
        ck_assert(dvbs2_mode_of_pls(&mode, sent->pls[i]));
        sent->start[i + 1] = sent->start[i] + mode.n_symbols;
    }
    const size_t n_symbols = sent->start[n_frames];
    uint8_t *bits = malloc(n_symbols / 4 + 1);
    sent->symbols = malloc((n_symbols + 1) * sizeof *sent->symbols);
    ck_assert(bits && sent->symbols);
    random_fill_bytes(bits, n_symbols / 4 + 1, (random_sequence){.seed = seed, .purpose = 1});
    for (size_t i = 0; i < n_symbols; i++)
        sent->symbols[i] = DVBS2_PILOT * (get_bit(bits, 2 * i) ? I : 1) * (get_bit(bits, 2 * i + 1) ? -1 : 1);
    for (size_t i = 0; i < n_frames; i++)
        dvbs2_header_symbols(sent->symbols + sent->start[i], sent->pls[i]);
    free(bits);
}

typedef struct {
    double signal, noise, frequency;
} frame_fit;

static double complex sum_of(const float complex *values, size_t n_values)
{
    double complex sum = 0;
    for (size_t i = 0; i < n_values; i++)
        sum += values[i];
    return sum;
}

static frame_fit fit_frame(const dvbs2_frame *frame, const float complex *sent)
{
    const size_t n_pieces = frame->mode.n_symbols / FIT_SYMBOLS, half = FIT_SYMBOLS / 2;
    frame_fit fit = {0};
    for (size_t piece = 0; piece < n_pieces; piece++) {
        const size_t first = piece * (frame->mode.n_symbols - FIT_SYMBOLS) / (n_pieces - 1);
        float complex tone[FIT_SYMBOLS];
        for (size_t i = 0; i < FIT_SYMBOLS; i++)
            tone[i] = frame->symbols[first + i] * conjf(sent[first + i]);
        turn_values(tone, tone, FIT_SYMBOLS, 0, -frame->carrier.frequency);
        const double frequency =
            cycles_of(sum_of(tone + half, half) * conj(sum_of(tone, half))) / (double)half;
        turn_values(tone, tone, FIT_SYMBOLS, 0, -frequency);
        const double complex mean = sum_of(tone, FIT_SYMBOLS) / FIT_SYMBOLS;
        double noise = 0;
        for (size_t i = 0; i < FIT_SYMBOLS; i++)
            noise += energy_of(tone[i] - mean) / (FIT_SYMBOLS - FITTED_VALUES);
        fit.signal += energy_of(mean) - noise * FITTED_VALUES / FIT_SYMBOLS;
        fit.noise += noise;
        fit.frequency += frequency / (double)n_pieces;
    }
    return fit;
}

typedef struct {
    const sync_frames *sent;
    sync_report *report;
    waveform_frame *frame;
    size_t next; /* Of the frames sent. */
    frame_fit total;
    double n_samples_read, delay_symbols, sample_rate_hz;
} listener;

static waveform_frame *take(void *context)
{
    return ((listener *)context)->frame;
}

static void record_arrival(listener *ear, const dvbs2_frame *frame, size_t index, frame_fit fit)
{
    sync_report *report = ear->report;
    report->frames[index] = (sync_arrival){true,
                                           10 * log10(fit.signal / fit.noise),
                                           frame->base.cfo_hz,
                                           fit.frequency / frame->carrier.frequency_error,
                                           frame->carrier.drift,
                                           frame->base.first_sample};
    report->n_arrived++;
    ear->total.signal += fit.signal;
    ear->total.noise += fit.noise;
    ear->next = index + 1;
    const double end = ((double)ear->sent->start[index + 1] + ear->delay_symbols) * ear->sample_rate_hz /
                       fabs(frame->symbol_rate_hz);
    if (2 * index >= ear->sent->n_frames)
        report->longest_delay = MAX(report->longest_delay, (size_t)fmax(0, ear->n_samples_read - end));
}

static void emit(void *context, waveform_frame *base)
{
    listener *ear = context;
    dvbs2_frame *frame = (dvbs2_frame *)base;
    if (base->kind == FRAME_BREAK) {
        ear->report->n_breaks++;
        return;
    }
    dvbs2_interpolate(frame);
    for (size_t i = ear->next; i < MIN(ear->sent->n_frames, ear->next + FARTHEST_MATCH); i++) {
        if (ear->sent->pls[i] != frame->mode.pls)
            continue;
        const frame_fit fit = fit_frame(frame, ear->sent->symbols + ear->sent->start[i]);
        if (fit.signal > LEAST_SNR * fit.noise) {
            record_arrival(ear, frame, i, fit);
            return;
        }
    }
    ear->report->n_strays++;
}

static void keep_line(void *context, const char *line)
{
    char *log = context;
    snprintf(log + strlen(log), SYNC_LOG_BYTES - strlen(log), "%s\n", line);
}

typedef struct {
    void *state, *scratch;
    waveform_layout layout;
    waveform_block *block;
    const sample_buffer *samples;
    size_t place, run_start, run_end;
    listener ear;
} sync_testbench;

static bool tune_from_place(sync_testbench *bench, tune_result *tuned)
{
    const size_t n_samples = bench->run_end;
    sample_span span = {.samples = bench->samples->samples + bench->place, .first_sample = bench->place};
    for (;;) {
        assert_ok(dvbs2_waveform.tune(bench->state, &span, tuned));
        ck_assert_uint_le(tuned->n_dropped, span.n_samples);
        bench->place += tuned->n_dropped;
        if (tuned->ready || span.ends_run)
            return tuned->ready;
        ck_assert_uint_le(tuned->n_wanted, bench->layout.max_tune_samples);
        span = (sample_span){.samples = bench->samples->samples + bench->place,
                             .n_samples = MIN(tuned->n_wanted, n_samples - bench->place),
                             .first_sample = bench->place,
                             .ends_run = bench->place + tuned->n_wanted >= n_samples};
    }
}

/* Each block gets a copy of exactly what it may read, so that a sanitizer sees any stray read. */
static void run_block(sync_testbench *bench, const tune_result *tuned)
{
    const size_t n_samples = bench->run_end, place = bench->place;
    const size_t n_window = tuned->overlap_before + tuned->block_samples + tuned->overlap_after;
    const size_t n_before = MIN(place - bench->run_start, tuned->overlap_before);
    const size_t n_after = MIN(n_samples - place, tuned->block_samples + tuned->overlap_after);
    ck_assert_uint_le(n_window, bench->layout.max_block_samples);
    float complex *window = calloc(n_window, sizeof *window), *own = window + tuned->overlap_before;
    memcpy(own - n_before, bench->samples->samples + place - n_before, (n_before + n_after) * sizeof *own);
    bench->block->span = (sample_span){.samples = own,
                                       .n_samples = MIN(tuned->block_samples, n_samples - place),
                                       .first_sample = place,
                                       .ends_run = place + tuned->block_samples >= n_samples};
    dvbs2_waveform.front(bench->state, bench->scratch, bench->block);
    free(window);

    sync_report *report = bench->ear.report;
    bench->ear.n_samples_read = (double)(place + n_after);
    dvbs2_waveform.track(bench->state, bench->block, &(frame_emitter){take, emit, &bench->ear},
                         &report->last);
    bench->place += bench->block->span.n_samples;
    report->was_locked |= report->last.locked;
    report->n_retunes += report->last.retune && !bench->block->span.ends_run;
}

static void run_until(sync_testbench *bench, size_t end)
{
    bench->place = bench->run_start = bench->run_end;
    bench->run_end = end;
    tune_result tuned;
    while (bench->place < end && tune_from_place(bench, &tuned)) {
        do
            run_block(bench, &tuned);
        while (bench->place < end && !bench->ear.report->last.retune);
    }
}

void sync_testbench_run(waveform_options options, const sample_buffer *samples, const sync_frames *sent,
                        double delay_symbols, sync_report *report)
{
    *report = (sync_report){0};
    options.log = (logger){keep_line, report->log};
    sync_testbench bench = {.samples = samples};
    assert_ok(dvbs2_waveform.create(&bench.state, &options, &bench.layout));
    bench.scratch = dvbs2_waveform.create_scratch(bench.state);
    bench.block = dvbs2_waveform.create_block(bench.state);
    bench.ear = (listener){.sent = sent,
                           .report = report,
                           .frame = dvbs2_waveform.create_frame(bench.state),
                           .delay_symbols = delay_symbols,
                           .sample_rate_hz = options.sample_rate_hz};
    for (const size_t *gap = sent->gaps; bench.run_end < samples->n_samples; gap++)
        run_until(&bench, *gap ? *gap : samples->n_samples);
    report->esn0_db = 10 * log10(bench.ear.total.signal / bench.ear.total.noise);
    dvbs2_waveform.destroy_frame(bench.ear.frame);
    dvbs2_waveform.destroy_block(bench.block);
    dvbs2_waveform.destroy_scratch(bench.scratch);
    dvbs2_waveform.destroy(bench.state);
}
