/* A frame's first attempt, on the card. A team takes each frame from its pages to its LLRs, by the host's own
 * demodulator, and writes them where the decoder reads them. */
#pragma once

#include "ldpc/code/code.h"
#include "rx/card/kernel.h"
#include "rx/dsp/demod/demodulator.h"
#include "rx/dsp/timing/symbol_store.h"

enum { DEMAP_MAX_KNOWN_RUNS = 32, DEMAP_PLOT_POINTS = 128 };

/* Its pointers are the card's, but for those to pages, which the card does not follow. */
typedef struct {
    /* From the pipeline. */
    const qcrx_code *code;
    int8_t *llr;
    complex_float *symbols; /* They stay there for any later attempt. */

    /* From the waveform. */
    symbol_frame frame; /* Without its symbols and its known runs. */
    known_run known[DEMAP_MAX_KNOWN_RUNS];
    bool is_mirrored;
    complex_float *rows[FRAME_TIMING_MAX_PAGES];
    frame_timing timing;
} demap_job;

typedef struct {
    demodulator_result result;
    bool is_undecodable; /* Then the decoder got the codeword of all zeros, which takes it no time. */
    uint32_t n_plot_points;
    complex_float plot[DEMAP_PLOT_POINTS];
} demap_report;

/* Launches share the work spaces. A team takes any that is free. */
typedef struct {
    uint8_t *memory;
    uint32_t *is_taken; /* From zeros. */
    size_t n_bytes_each;
    uint32_t count;
} demap_work_spaces;

typedef struct {
    demap_work_spaces spaces; /* For FRAME_TIMING_MAX_SYMBOLS. */
    const demap_job *jobs;    /* These two by team. */
    demap_report *reports;
} demap_batch;

extern const card_kernel demap_kernel;

/* Sets the job's rows and timing. `table` is the card's copy of the timing's own. */
void demap_job_place(demap_job *job, const frame_timing *timing, const interpolator *table);
