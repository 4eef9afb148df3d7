/* A Wi-Fi frame in the pipeline, and its attempts. It holds no samples: each attempt tunes to them anew. */
#pragma once

#include "rx/wifi/bits/output.h"
#include "rx/wifi/demod/demodulator.h"
#include "rx/wifi/sync/tracker.h"

enum { WIFI_FRAME_ATTEMPTS = 2 * WIFI_DEMOD_ATTEMPTS };

typedef struct {
    waveform_frame base;
    frame_place place;
    wifi_reception reception;
    wifi_demod_history history;
    /* HT does not signal LDPC's extra symbol. Where L-SIG and the rule disagree on it, each gets its turn. */
    bool has_other_count;
    wifi_ppdu with_other_count;
    unsigned first_attempt; /* Of this turn. */
} wifi_frame;

/* One thread's. */
typedef struct {
    wifi_tuner_scratch *tuner;
    wifi_demodulator *demodulator;
    int8_t *known_signs; /* WIFI_MAX_CODED_BITS of them. */
    const wifi_codes *codes;
} wifi_frame_tools;

/* Sets the most codewords and memory that a frame of this width borrows. */
void wifi_frame_limits(wifi_width width, waveform_layout *layout);

void wifi_frame_describe(wifi_frame *frame, const tracked_frame *tracked); /* For track. */
bool wifi_frame_demap(wifi_frame *frame, const wifi_frame_tools *tools, unsigned attempt);
bool wifi_frame_check(wifi_frame *frame);
