/* One Wi-Fi frame after another from the modulator, through a channel, to the demodulator and the decoder.
 * The receiver is told each frame's header and roughly where it starts, so that only demodulation is tested.
 */
#pragma once

#include "rx/wifi/demod/demodulator.h"

/* Beyond the first three, zeros mean no such fault. */
typedef struct {
    wifi_ppdu mode;
    size_t n_bytes;
    float esn0_db; /* Of a tone, on average over the band. */

    float ppm;          /* On the clock, and on a carrier at 5.8 GHz. */
    float cfo_error_hz; /* In what the receiver is told. */
    float echo, echo_ns;
    float rms_delay_ns;   /* Rayleigh paths 25 ns apart, whose power falls exponentially. */
    int late_samples;     /* The receiver's timing, at 20 MS/s. */
    float phase_jump_rad; /* Each 4 us has its own phase, of this rms. */
    float phase_walk_rad; /* Its rms change in 4 us. */
    float droop_db;       /* The gain falls by this much from the frame's start to its end. */
    float tone, tone_hz;  /* Its amplitude against the signal's. */
    float image;          /* The receiver's I/Q imbalance, as the amplitude of the image. */
    float burst;          /* Noise of this amplitude against the signal's, for 4 us in the middle. */
    bool is_cut;          /* The second half is silence. */
    float collision;      /* Noise of this amplitude over the second half. */
    bool is_beamformed;   /* After the legacy preamble, each group of four tones has its own phase. */
    float level_db;
} wifi_link_case;

typedef struct {
    int n_frames;
    int n_good[WIFI_DEMOD_ATTEMPTS];  /* By the end of each attempt. */
    int n_tried[WIFI_DEMOD_ATTEMPTS]; /* Those for which it gave LLRs. */
    double solved_share;              /* Of the codewords, in the end. */
    /* Means over the frames tried. The information is a coded bit's, if the LLRs are taken at their word. */
    double information[WIFI_DEMOD_ATTEMPTS];
    double esn0_db, cfo_error_hz;        /* Of attempt 0. */
    double demod_s[WIFI_DEMOD_ATTEMPTS]; /* Sums of CPU time. */
    size_t n_samples;
} wifi_link_result;

wifi_link_result wifi_link_run(const wifi_link_case *link, int n_frames, uint64_t seed);
