/* Takes tones out of samples before a carrier is sought in them, by zeroing their bins in long overlapping
 * transforms (frequency-domain excision). A tone makes a false step in the spectrum, two of them a false
 * symbol clock, and a mirrored pair a false I/Q imbalance. */
#pragma once

#include "rx/dsp/acquire/spectrogram.h"

enum { MAX_EXCISED_TONES = 32 };

typedef struct {
    double frequency; /* Cycles a sample. */
    double power;     /* In the cleaned samples. */
} excised_tone;

typedef struct {
    size_t n_tones;
    excised_tone tones[MAX_EXCISED_TONES];
} tone_list;

typedef struct tone_excision tone_excision;

/* NULL means out of memory. */
tone_excision *tone_excision_create(const fft_bank *ffts, spectrogram *spectra, size_t max_samples);
void tone_excision_destroy(tone_excision *excision); /* Accepts NULL. */

/* Returns `view` itself if it has no tones, or so many that they are the signal. Otherwise it returns a copy
 * without them, which fades in and out and is valid until the next call, and fits the correction's image to
 * that. */
sample_view excise_tones(tone_excision *excision, sample_view view, sample_correction *correction,
                         tone_list *found);
