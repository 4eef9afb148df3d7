/* The Wi-Fi waveform as the rest of qcrx sees it: its options, and its entry for the registry. */
#pragma once

#include "rx/registry.h"
#include "rx/wifi/bits/output.h"

/* All zeros is the default. */
typedef struct {
    unsigned bandwidth_mhz; /* 20, 40 or 80; 0 is the widest that the samples hold. */
    wifi_capture_facts capture;
} wifi_options;

const wifi_options *wifi_options_of(const waveform_options *signal);

extern const waveform wifi_waveform;
extern const waveform_kind wifi_waveform_kind;
