/* The search for a carrier in bare samples: which samples to ask for, where in them to look, and what to
 * tell the user when there is none. */
#pragma once

#include "rx/dsp/acquire/preamble_finder.h"
#include "rx/dsp/acquire/symbol_rate.h"
#include "rx/dsp/acquire/tone_excision.h"
#include "rx/waveform.h"

typedef struct {
    const double *rolloffs; /* Those that the standard allows; with none, any from 0.05 to 0.5. */
    size_t n_rolloffs;
    bool removes_dc;  /* Only for scrambled symbols: the mean of others is no fault. */
    bool balances_iq; /* Only for constellations whose squares average zero: not BPSK or ASK. */
    /* The data may not be white. Its own lines then pass for tones, and a short window shows false clocks. */
    bool may_hold_patterns;
    preamble_finder preambles; /* Used only if the symbol rate is given. */
} acquisition_settings;

typedef struct {
    carrier_fit carrier; /* Its frequency is that at the first sample left. */
    /* In cycles a sample, each sample. The error is about four standard deviations, and may be infinite. */
    double drift, drift_error;
    double n_samples_to_middle; /* From that first sample to where the frequency was measured. */
    sample_correction correction;
    tone_list tones;
    uint64_t end_sample; /* The carrier showed in samples before this one. */
} acquisition_result;

typedef struct acquisition acquisition;

/* NULL means out of memory. */
acquisition *acquisition_create(const fft_bank *ffts, const waveform_options *options,
                                const acquisition_settings *settings);
void acquisition_destroy(acquisition *search); /* Accepts NULL. */

size_t acquisition_max_samples(const acquisition *search);

/* The carrier has drifted to here, in cycles a sample: a later acquisition looks here first, and as far
 * afield as Doppler reaches. NaN forgets it, and all else of the last signal. */
void acquisition_recall(acquisition *search, double frequency);

/* The carrier that was found gave no lock. Finding it again then counts against the search's budget. */
void acquisition_reject(acquisition *search);

/* As waveform.tune, but for the block sizes. Once ready, it leaves the samples from a little before the
 * carrier began, and fills `finding`. */
void acquisition_step(acquisition *search, const sample_span *span, tune_result *result,
                      acquisition_result *finding);

/* The most samples a symbol that it may find. */
double acquisition_greatest_oversampling(const waveform_options *options);
