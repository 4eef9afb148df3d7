/* The options that describe a signal, for whatever sends or receives one. */
#pragma once

#include "rx/registry.h"

typedef struct {
    option_selection selection;
    waveform_options options;
    bool seeks_carrier; /* The frequency offset is auto. */
} waveform_settings;

/* Tables over a waveform_settings. The first brings every waveform's own; the second is for receivers only.
 */
extern const option_spec signal_option_table[], demodulation_option_table[];

const waveform_kind *chosen_waveform(const waveform_settings *settings);

/* Call once the options are read. Refuses those of the waveforms that were not chosen. */
qcrx_status waveform_settings_finish(waveform_settings *settings, const option_set *given);
