/* Tells when the spectrum changes, at a small part of the cost of looking for a carrier in it.
 *
 * The band is cut into tiles, each half as wide as the narrowest carrier. A cumulative-sum test (Page, 1954)
 * compares each tile's level with what it has been. The weakest carrier lifts its tiles by five standard
 * deviations in one step, long before its symbol clock shows. Frequencies are in cycles a sample. */
#pragma once

#include "rx/dsp/fft_bank.h"
#include "rx/dsp/filter/iq_correction.h"

typedef enum {
    CHANGE_NONE,
    CHANGE_ASIDE, /* Within reach of the frequency. */
    CHANGE_HERE,  /* In a tile that touches it. */
} spectrum_change;

typedef struct {
    double frequency, reach;
    double least_rate; /* The symbol rate of the narrowest carrier. */
    size_t sparseness; /* It reads one part in so many of the samples. */
} watch_settings;

typedef struct change_watch change_watch;

change_watch *change_watch_create(const fft_bank *ffts, const watch_settings *settings); /* Or NULL. */
void change_watch_destroy(change_watch *watch);                                          /* Accepts NULL. */

void change_watch_forget(change_watch *watch); /* What comes next is another signal. */

/* Takes the next samples, a power of two of them and at least 4096. They need not follow the last. */
spectrum_change change_watch_feed(change_watch *watch, sample_view view);
