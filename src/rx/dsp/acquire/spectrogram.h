/* The spectra of cleaned samples under a Hann window that slides by half its length. */
#pragma once

#include "rx/dsp/fft_bank.h"
#include "rx/dsp/filter/iq_correction.h"

enum { SPECTROGRAM_MAX_BINS = 32768 };

/* The window makes neighbouring bins alike, so the noise of a sum over bins is this much greater. */
static const double HANN_CORRELATION = 1.94;

typedef struct spectrogram spectrogram;

spectrogram *spectrogram_create(const fft_bank *ffts); /* NULL means out of memory. */
void spectrogram_destroy(spectrogram *spectra);        /* Accepts NULL. */

/* From now on it takes off a carrier whose frequency is 0 at the sample `pivot`, which lies in the same array
 * as the views, and rises by `drift` cycles a sample, each sample. */
void spectrogram_follow(spectrogram *spectra, const float complex *pivot, double drift);

/* Returns how many spectra there will be. The samples must stay until the last is read. */
size_t spectrogram_start(spectrogram *spectra, const sample_correction *correction, sample_view view,
                         size_t n_bins);

void spectrogram_skip(spectrogram *spectra); /* Passes over the next spectrum. */

/* What the overlapping windows add up to at each sample. */
double spectrogram_overlap_gain(size_t n_bins);

/* Scaled so that white noise of unit power gives bins of unit power. Impulses are blanked, and a far louder
 * stretch is turned down, lest one burst drown all the rest. Valid until the next call. */
const float complex *spectrogram_next(spectrogram *spectra);
