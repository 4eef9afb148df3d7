/* Finds a carrier of the given symbol rate that is too weak to show a line. It filters the samples where the
 * spectrum has a hump, or now and then where the carrier should be, and has the waveform look in them. */
#pragma once

#include "rx/dsp/acquire/acquisition.h"

typedef struct preamble_probe preamble_probe;

/* The options must give the symbol rate. NULL means out of memory. */
preamble_probe *preamble_probe_create(const fft_bank *ffts, const waveform_options *options,
                                      const preamble_finder *finder);
void preamble_probe_destroy(preamble_probe *probe); /* Accepts NULL. */

void preamble_probe_restart(preamble_probe *probe, uint64_t first_sample); /* For each acquisition. */

typedef struct {
    sample_view view;
    uint64_t first_sample;
    const sample_correction *correction;
    double frequency; /* In cycles a sample. */
    bool has_hump;
} probed_window;

/* Looks in the part of a window that it has not tried. The fit has a coherence of 0, and guesses the roll-off
 * unless that is given. */
bool preamble_probe_look(preamble_probe *probe, const probed_window *window, carrier_fit *fit);
