/* What a recording's metadata says of its signal, to and from a receiver's settings. */
#pragma once

#include "io/formats/recording.h"
#include "rx/api/settings.h"

/* Takes the format from the recording, and whatever else the user left unsaid. Fails where the recording can
 * say more of what is amiss than the receiver could. */
qcrx_status take_from_recording(receiver_settings *settings, const option_set *given,
                                const recording_info *recording);

/* A live signal's packets get the clock's time, unless the user chose another, or records a test vector. */
qcrx_status choose_clock(waveform_settings *settings, const option_set *given, bool is_live,
                         bool is_recorded);

/* Sets the rates, the roll-off and the Gold code, and for Wi-Fi the centre frequency and the start time. */
void describe_recording(recording_info *recording, const waveform_settings *settings);
