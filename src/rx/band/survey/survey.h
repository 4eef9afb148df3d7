/* Watches the power spectrum of a band, step after step, and says which carriers start and stop in it.
 * What it says depends on the spectra alone. Frequencies and rates are in cycles a sample. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SURVEY_MAX_CARRIERS = 512,   /* On the air at once. */
    SURVEY_LEAST_BINS = 8,       /* In a symbol rate. Anything narrower is a tone. */
    SURVEY_MAX_DELAY_STEPS = 16, /* From the step in which a carrier starts to the one that reports it. */
    SURVEY_PAUSE_STEPS = 3,      /* Of silence, which make a pause. */
};

typedef struct {
    uint64_t id;         /* Never used twice. */
    double frequency;    /* From -0.5 to 0.5. */
    double symbol_rate;  /* The width at half power. */
    double rolloff;      /* Roughly. Near 1 for a signal without sharp edges. */
    double esn0_db;      /* Its power density over that of the noise. */
    uint64_t first_step; /* It was not on the air before this one, as far back as the delay reaches. */
    uint64_t last_step;  /* The latest that showed its power. It stays put while a stop is being confirmed. */
    bool is_paused;      /* It is silent, or has been back too briefly to tell that it is the same one. */
    uint64_t resumed_step; /* It was not back from its latest pause before this one. 0 if it has had none. */
} sighting;

typedef struct carrier_survey carrier_survey;

/* `n_bins` is a power of two. NULL means out of memory. */
carrier_survey *survey_create(size_t n_bins);
void survey_destroy(carrier_survey *survey); /* Accepts NULL. */
void survey_reset(carrier_survey *survey);   /* Another signal follows. Steps count from 0 again. */

/* Takes the next step: the mean of `n_spectra` periodograms that hardly overlap, under Hann's window, with
 * frequency 0 first. */
void survey_step(carrier_survey *survey, const float *powers, size_t n_spectra);

/* The signal has ended: reports whatever was still waiting for more evidence. */
void survey_finish(carrier_survey *survey);

/* A radio's own filter gives its noise the spectrum of such a carrier. */
static inline bool may_be_passband(double frequency, double symbol_rate)
{
    return symbol_rate > 0.7 && fabs(frequency) < 0.05;
}

/* The carriers on the air, from the lowest frequency up; valid until the next step. A carrier keeps its id
 * while it drifts, fades for a moment, or is measured better. One that has stopped is no longer listed, and
 * one that another replaces is listed beside it for a few steps. */
size_t survey_sightings(const carrier_survey *survey, const sighting **sightings);
