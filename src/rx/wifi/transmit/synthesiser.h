/* From tones to samples: an oversampled inverse FFT, the guard interval, and the window that joins symbols.
 */
#pragma once

#include <complex.h>

#include "qcrx/status.h"
#include "rx/wifi/format/ppdu.h"

/* At 20 MS/s. Each symbol fades in and out over twice this, so a frame reaches this far past its two ends. */
enum { WIFI_WINDOW_REACH = 1 };

typedef struct wifi_synthesiser wifi_synthesiser;

/* It makes TRANSMITTER_OVERSAMPLING samples for each hertz of the channel's width. */
qcrx_status wifi_synthesiser_create(wifi_synthesiser **out, wifi_width channel);
void wifi_synthesiser_destroy(wifi_synthesiser *self); /* Accepts NULL. */

/* Starts a frame that is centred this many legacy tones above the channel. */
void wifi_synthesiser_begin(wifi_synthesiser *self, int centre_tone, float complex *samples);

/* A stretch of one periodic waveform. Its times are at 20 MS/s. */
typedef struct {
    const float complex *tones; /* Points to tone 0. */
    int highest;                /* It is read from -highest to highest. */
    unsigned period;            /* WIFI_FFT or WIFI_HE_FFT, which sets the tones' spacing. */
    unsigned guard, length;     /* The samples before the waveform's time 0, and those from it on. */
} wifi_stretch;

/* The samples' power is the sum of the tones'. */
void wifi_synthesise(wifi_synthesiser *self, const wifi_stretch *stretch);

size_t wifi_synthesiser_count(const wifi_synthesiser *self); /* The frame's samples so far. */
