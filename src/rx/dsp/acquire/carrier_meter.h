/* The instruments that the steps of an acquisition share, and the carriers that the options allow.
 * Frequencies and rates are in cycles a sample. */
#pragma once

#include "rx/dsp/acquire/acquisition.h"
#include "rx/dsp/acquire/sweep.h"

enum { MAX_ROLLOFFS = 16 };

static const double GIVEN_RATE_ERROR = 0.01;
static const double EXPECTED_RATE_RATIO = 1.25; /* The most by which an expected rate is out, either way. */
static const double PASS_NS = 8;                /* A spectrogram's cost, for each sample. */
static const double PLAIN_SCORE = 8;            /* Of a guess that is worth telling of. */
static const double COVERED_OFFSET = 0.45;      /* Symbol rates. So near, a carrier lies where asked. */

typedef struct {
    waveform_options options;
    double given_oversampling; /* 0 if the symbol rate is not given. */
    double asked_frequency;
    removable_faults removes;
    bool may_hold_patterns;
    double rolloffs[MAX_ROLLOFFS];
    spectrogram *spectra;
    symbol_rate_estimator *line;
    tone_excision *excision;
    sweep_meter *sweeps;
    power_spectrum spectrum;
    double cost_ns; /* Of its work since this was cleared, by a rough reckoning. */
} carrier_meter;

double given_oversampling(const waveform_options *options); /* 0 if the symbol rate is not given. */

/* The same for the rate that is given or else expected. */
double likely_oversampling(const waveform_options *options);

/* For views of up to `max_samples`. NULL means out of memory. */
carrier_meter *carrier_meter_create(const fft_bank *ffts, const waveform_options *options,
                                    const acquisition_settings *settings, size_t max_samples);
void carrier_meter_destroy(carrier_meter *meter); /* Accepts NULL. */

/* The rates that a window of this length can show. */
carrier_limits blind_limits(size_t n_samples);

/* Those of a carrier that covers `frequency`, as far as the options allow them. */
carrier_limits carrier_meter_limits(const carrier_meter *meter, size_t n_samples, double frequency);

/* Whether the options allow its symbol rate. */
bool carrier_meter_reaches(const carrier_meter *meter, const carrier_fit *fit);

/* Whether a carrier of this rate at this frequency is the one that was asked for. */
bool carrier_meter_is_asked_for(const carrier_meter *meter, double frequency, double symbol_rate);

/* Returns the rms, and with it measures the power spectrum unless that is 0. */
double carrier_meter_take_spectrum(carrier_meter *meter, sample_view view, sample_correction *correction);

/* These do as guess_carriers, excise_tones and estimate_symbol_rate, and reckon the cost. */
size_t carrier_meter_guess(carrier_meter *meter, const carrier_limits *limits,
                           carrier_guess guesses[MAX_CARRIER_GUESSES]);
sample_view carrier_meter_excise(carrier_meter *meter, sample_view view, sample_correction *correction,
                                 tone_list *tones);
bool carrier_meter_test(carrier_meter *meter, sample_view view, const sample_correction *correction,
                        const carrier_guess *guess, carrier_fit *fit);

/* If the guess is a carrier, so many samples are sure to show its line. */
size_t samples_to_settle(const carrier_guess *guess);

sample_view last_of(sample_view view, size_t n_samples); /* Or all of it. */

/* The spectrum wraps round, so the gap that a carrier leaves has the same edges and shows a line too. This
 * and the next go by the power spectrum last taken. */
bool carrier_meter_is_gap(const carrier_meter *meter, const carrier_fit *fit);

/* Whether it is a true carrier that covers `frequency`. */
bool carrier_meter_lies_at(const carrier_meter *meter, const carrier_fit *fit, double frequency);

/* In the capture, of which the samples may be one channel. */
double carrier_meter_hz(const carrier_meter *meter, double frequency);

carrier_sweep carrier_meter_sweep(carrier_meter *meter, sample_view view, const sample_correction *correction,
                                  const carrier_fit *carrier);
