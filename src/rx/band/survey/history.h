/* The last steps' spectra, which say when a signal began and ended. */
#pragma once

#include "rx/band/survey/survey.h"
#include "rx/band/survey/track.h"

enum {
    HISTORY_STEPS = SURVEY_MAX_DELAY_STEPS,
    SCAN_STEPS = 4,    /* From one scan to the next, */
    RECENT_STEPS = 12, /* each of the average of this many. */
    RETURN_STEPS = 3,
};

typedef struct {
    float *sums; /* Of its periodograms, with frequency -0.5 first. */
    size_t n_spectra;
    float quietest; /* Of the gain bands' powers. */
} past_step;

typedef struct {
    size_t n_bins;
    uint64_t n_steps;
    past_step steps[HISTORY_STEPS]; /* A ring. */
} step_history;

typedef struct {
    uint64_t first_step;         /* No part of it was there before. */
    uint64_t whole_step;         /* All of it may have been there from this one on. */
    uint64_t last_step;          /* No part of it was there after. */
    bool has_ended, has_changed; /* Some part of it, during the recent steps. */
} hump_onset;

void history_lay_out(step_history *history, size_t n_bins, arena *memory);

/* As survey_step. */
void history_add(step_history *history, const float *powers, size_t n_spectra);

/* Writes the sums of the last steps, or of as many as there are, and returns their number of periodograms. */
size_t history_sum(const step_history *history, size_t n_steps, float *sums);

/* Of a hump in `spectrum`. */
hump_onset history_onset(const step_history *history, const band_spectrum *spectrum, const hump *h);

/* The last of the newest SCAN_STEPS steps in which a carrier was more likely on than off, or else the one
 * that its track has. */
uint64_t history_last_step(const step_history *history, const carrier_track *track);

/* Whether a carrier's bins held nothing but noise in each of the newest SURVEY_PAUSE_STEPS. A mere fade does
 * not count. */
bool history_is_silent(const step_history *history, const carrier_track *track);

/* Whether they held more in each of the newest RETURN_STEPS. */
bool history_is_back(const step_history *history, const carrier_track *track);

void add_sums(const float *sums, size_t n_bins, float *totals);
