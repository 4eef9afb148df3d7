/* Says why a receiver that is locked, or hears frames, gives nothing useful.
 *
 * A *spell* is the frames since the last good packet. Each has a fault, and the weightiest fault of the spell
 * is its cause. A spell that lasts gets one line, and another when it ends. All is counted in frames and
 * samples, so the lines depend on the input alone. */
#pragma once

#include "rx/open_waveform.h"

typedef struct {
    reception_fault fault; /* FAULT_NONE: nothing is known to be wrong. */
    char reason[FAULT_REASON_BYTES];
} fault_report;

/* One fault's part in a spell. */
typedef struct {
    uint64_t n_frames;
    double weight;
    bool is_told;

    /* Of its recent frames in the mode that needs the least. */
    char mode[FRAME_MODE_BYTES];
    float needed_esn0_db;
    double esn0_sum_db;
    unsigned n_esn0_estimates, n_frames_since_mode;
} fault_tally;

typedef struct {
    fault_tally of[N_FAULTS];
    reception_fault cause;
    uint64_t n_frames;
    double seconds;
} spell;

typedef struct {
    const open_waveform *wave;
    double sample_rate_hz;
    logger log;
    fault_report report;

    spell spell;
    uint64_t latest_sample;
    bool follows_frame;    /* No break has come since the latest. */
    bool has_output;       /* Since the signal began. */
    float output_needs_db; /* What the latest frame that gave any needs. */
    bool has_warned;       /* And has not taken it back. */
    struct {
        double until_s, next_s;
    } quiet[N_FAULTS]; /* A fault that keeps coming back is told ever more rarely. */
} diagnosis;

void diagnosis_init(diagnosis *self, const open_waveform *wave, const waveform_options *options);

/* Takes frames in order, each after its deframe. */
void diagnosis_add(diagnosis *self, const waveform_frame *frame, reception_fault fault);
void diagnosis_break(diagnosis *self);

/* Tells what there was no time to tell. The report stays until the next signal's first frame. */
void diagnosis_end_signal(diagnosis *self, bool locked_without_frames);

const char *fault_name(reception_fault fault); /* As "weak_signal"; NULL for FAULT_NONE. */
