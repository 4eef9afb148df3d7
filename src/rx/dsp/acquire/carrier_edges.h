/* Guesses at carriers from the power spectrum: a step up, and one symbol rate higher a step down.
 * Whatever the roll-off, those are the half-power points. Frequencies and rates are in cycles a sample. */
#pragma once

#include "rx/dsp/acquire/spectrogram.h"

enum { POWER_SPECTRUM_MAX_BINS = 16384, MAX_CARRIER_GUESSES = 16 };

typedef struct {
    size_t n_bins, n_samples;
    double below[POWER_SPECTRUM_MAX_BINS + 1]; /* The sum of the bins before each. */
} power_spectrum;

typedef struct {
    double frequency, symbol_rate;
    double rate_error; /* How far off the rate may be, as a fraction of it. */
    double rolloff;    /* Very roughly. */
    double score;      /* The weaker step, in standard deviations. */
    double contrast;   /* That step, over the level between the two. */
} carrier_guess;

typedef struct {
    double least_rate, greatest_rate;
    double frequency; /* The carrier must cover this frequency, */
    double reach;     /* or have its centre this near to it. */
} carrier_limits;

/* The mean of overlapping periodograms (Welch, 1967). */
void power_spectrum_measure(power_spectrum *spectrum, spectrogram *spectra,
                            const sample_correction *correction, sample_view view);

/* The share of the power that lies within `width` round a frequency. */
double power_spectrum_share(const power_spectrum *spectrum, double frequency, double width);

/* The share of the power that lies in bins which stand out as tones do. Noise seldom gives any. */
double power_spectrum_spike_share(const power_spectrum *spectrum);

/* Whether the rest of the spectrum is flat, and so holds no other carrier. */
bool power_spectrum_is_alone(const power_spectrum *spectrum, double frequency, double symbol_rate);

/* Whether the spectrum is level over the middle of the guess, as no echo leaves it. */
bool power_spectrum_is_flat(const power_spectrum *spectrum, const carrier_guess *guess);

/* Whether `frequency` lies in a gap within the guess, as between two carriers. */
bool power_spectrum_dips_at(const power_spectrum *spectrum, const carrier_guess *guess, double frequency);

/* About how many pairs of edges guess_carriers tries. */
double count_edge_pairs(const power_spectrum *spectrum, const carrier_limits *limits);

/* Returns how many guesses it wrote, the best first. Noise seldom gives any. */
size_t guess_carriers(const power_spectrum *spectrum, const carrier_limits *limits,
                      carrier_guess guesses[MAX_CARRIER_GUESSES]);
