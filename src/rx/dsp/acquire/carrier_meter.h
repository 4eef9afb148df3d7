/* The instruments that the steps of an acquisition share, and the carriers that the options allow.
 * Frequencies and rates are in cycles a sample. */
#pragma once

#include "rx/dsp/acquire/acquisition.h"
#include "rx/dsp/acquire/sweep.h"

enum { MAX_ROLLOFFS = 16 };

static const double GIVEN_RATE_ERROR = 0.01;
static const double PLAIN_SCORE = 8;       /* Of a guess that is worth telling of. */
static const double COVERED_OFFSET = 0.45; /* Symbol rates. So near, a carrier lies where asked. */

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
} carrier_meter;

double given_oversampling(const waveform_options *options); /* 0 if the symbol rate is not given. */

/* For views of up to `max_samples`. NULL means out of memory. */
carrier_meter *carrier_meter_create(const fft_bank *ffts, const waveform_options *options,
                                    const acquisition_settings *settings, size_t max_samples);
void carrier_meter_destroy(carrier_meter *meter); /* Accepts NULL. */

/* The rates that a window of this length can show. */
carrier_limits blind_limits(size_t n_samples);

/* Whether the options allow its symbol rate. */
bool carrier_meter_reaches(const carrier_meter *meter, const carrier_fit *fit);

/* Whether a carrier of this rate at this frequency is the one that was asked for. */
bool carrier_meter_is_asked_for(const carrier_meter *meter, double frequency, double symbol_rate);

/* Returns the rms, and with it measures the power spectrum unless that is 0. */
double carrier_meter_take_spectrum(carrier_meter *meter, sample_view view, sample_correction *correction);

carrier_sweep carrier_meter_sweep(carrier_meter *meter, sample_view view, const sample_correction *correction,
                                  const carrier_fit *carrier);
