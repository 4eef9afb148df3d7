/* Makes the spectra of a band from a description, runs a survey on them, and says what it got wrong.
 * Places and widths are in bins, with frequency 0 at place 0, and times are in steps. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SCENE_MAX_SIGNALS = 600, SCENE_FAULT_BYTES = 200 };

typedef enum {
    SIGNAL_CARRIER,
    SIGNAL_COMB,     /* A carrier of dummy frames. */
    SIGNAL_UNSHAPED, /* Square pulses. */
    SIGNAL_FM,
    SIGNAL_TONE, /* This and the next must not be listed. */
    SIGNAL_PEDESTAL,
} signal_kind;

typedef struct {
    signal_kind kind;
    double centre, width, rolloff, esn0_db;
    double start, stop;                    /* A stop of 0 is never. */
    double drift;                          /* A step. */
    double echo, echo_symbols, echo_turns; /* Its amplitude, delay and phase. */
    double tilt_db;                        /* From edge to edge. */
    int period, duty;                      /* Unless 0: it is on for `duty` steps of each `period`. */
    int late_steps;                        /* How much later than others it may be found. */
} scene_signal;

typedef struct {
    uint64_t seed;
    size_t n_bins, n_spectra, n_steps;
    bool is_noiseless;
    double tilt_db, ripple_db, ripple_bins; /* Of the floor. */
    double passband; /* Unless 0: a filter's width at half power, as a share of the band. */
    double gain_db;  /* Every `gain_steps`, the gain rises or falls by this in turn. */
    int gain_steps;
    int impulse_steps; /* Unless 0: so often, a step has 30 dB more noise. */
    size_t n_signals;
    scene_signal signals[SCENE_MAX_SIGNALS];

    uint32_t n_draws;
} band_scene;

typedef struct {
    int n_faults;
    char first_fault[SCENE_FAULT_BYTES];
    /* The worst at the end: shares of the width, and decibels. */
    double centre_error, width_error, esn0_error_db;
    double stop_error_steps;
    double cpu_s; /* In the survey. */
} scene_result;

/* The scene's next random number. */
double scene_draw(band_scene *scene, double least, double greatest);

scene_signal *scene_add(band_scene *scene, scene_signal signal);

/* Each signal must be listed once, in time, from its start until soon after its stop. Nothing else may be. */
scene_result survey_scene(band_scene *scene);
