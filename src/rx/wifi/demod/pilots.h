/* Follows the clock, the carrier's phase and the gain through a frame by its pilots, and measures the noise.
 */
#pragma once

#include "rx/wifi/demod/series.h"
#include "rx/wifi/demod/symbols.h"

typedef struct {
    /* Each pilot times the conjugate of what the channel would make of it. */
    float matched_re[WIFI_MAX_PILOTS][WIFI_MAX_SYMBOLS], matched_im[WIFI_MAX_PILOTS][WIFI_MAX_SYMBOLS];
    /* For each symbol: those summed, once aligned for the clock, and summed with each times its tone. */
    float sum_re[WIFI_MAX_SYMBOLS], sum_im[WIFI_MAX_SYMBOLS];
    float moment_re[WIFI_MAX_SYMBOLS], moment_im[WIFI_MAX_SYMBOLS];
    float power[WIFI_MAX_SYMBOLS];    /* That the pilots should have. */
    float leverage[WIFI_MAX_SYMBOLS]; /* The same, with each times its tone's square distance from their mean.
                                       */
    float energy[WIFI_MAX_SYMBOLS];   /* That they do have. */
    series series;
} pilot_tracker;

/* Transforms the symbols of a frame whose channel is known, and sets its noise, clock_error, phases and
 * gains. Returns what is left of the carrier offset, in cycles a sample. */
float pilots_track(pilot_tracker *self, frame_symbols *frame);
