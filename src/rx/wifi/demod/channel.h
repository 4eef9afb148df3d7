/* The channel from the training fields, and the FFT window that suits its echoes. */
#pragma once

#include "rx/wifi/demod/path_fit.h"
#include "rx/wifi/demod/symbols.h"

typedef enum {
    CHANNEL_ADAPTIVE, /* What the paths leave unexplained is kept, if it is well above the noise. */
    CHANNEL_CONFINED, /* It is dropped, and with STBC each channel is held to 400 ns of delay. */
} channel_model;

typedef struct {
    path_fitter *fitter;
    /* By tone, from -WIFI_MAX_FFT / 2, and without wifi_rotation. */
    float complex measured[MAX_PATHS][WIFI_MAX_FFT], fitted[WIFI_MAX_FFT];
    path_profile profiles[MAX_PATHS];
    bool models_differ; /* The other model would have given another channel. */
} channel_estimator;

/* Sets the frame's channel, signal, ltf_noise, ltf_floor, error_share and best_window. False if there is
 * silence. */
bool channel_train(channel_estimator *self, frame_symbols *frame, channel_model model);

/* Replaces one path's channel with a fit to `measured`, whose slots have that variance. */
void channel_refit(channel_estimator *self, frame_symbols *frame, int path, const slot_row *measured,
                   float variance);
