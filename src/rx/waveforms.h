/* The table of waveforms, and one that has been opened. */
#pragma once

#include "rx/waveform_settings.h"

typedef struct {
    const waveform *stages;
    void *state;
    waveform_layout layout;
    size_t max_sent_bits, max_message_bytes; /* Of any one of its codes. */
} open_waveform;

const waveform *waveform_for(waveform_choice choice);

qcrx_status waveform_open(open_waveform *wave, const waveform *stages, const waveform_options *options);
void waveform_close(open_waveform *wave); /* Accepts all zeros. */
