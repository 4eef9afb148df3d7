/* Finds VL-SNR headers at any instant and frequency, inverted or not, with no symbol clock. */
#pragma once

#include "rx/dsp/fft_bank.h"
#include "rx/dvbs2/vlsnr/header_reader.h"

enum {
    VLSNR_DETECTOR_PERIODS = 3200,                    /* Where a header may start, in one call. */
    VLSNR_DETECTOR_REACH = VLSNR_HEADER_SYMBOLS + 16, /* How much further it reads. */
};

#define VLSNR_LEAST_GLANCE 38.0f /* A header has 80 at -9.9 dB and the worst timing. */

typedef struct vlsnr_detector vlsnr_detector; /* Use from one thread at a time. */

/* Both must outlive it. NULL means out of memory. */
vlsnr_detector *vlsnr_detector_create(const fft_bank *ffts, const vlsnr_reader *reader);
void vlsnr_detector_destroy(vlsnr_detector *detector); /* Accepts NULL. */

/* Reads a guess whose glance stood out. True if it is a header. */
bool vlsnr_confirm(const vlsnr_reader *reader, const symbol_sampler *sampler, vlsnr_sighting guess,
                   vlsnr_sighting *found);

/* The first header that starts in `n_periods` from `first` on. It takes as long for few as for the most. */
bool vlsnr_detect(vlsnr_detector *detector, const symbol_sampler *sampler, double first, size_t n_periods,
                  vlsnr_sighting *found);
