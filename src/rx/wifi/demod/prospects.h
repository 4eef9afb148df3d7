/* Whether a frame is worth decoding. A codeword that fails costs the decoder as much as fifty good ones, and
 * a shared channel is full of frames from far away. */
#pragma once

#include "rx/wifi/demod/channel.h"

typedef enum {
    PROSPECTS_OPEN,     /* It should decode, or has faults that another attempt may mend. */
    PROSPECTS_WEAK,     /* Noise alone leaves it short, so better estimates would gain little. */
    PROSPECTS_HOPELESS, /* It is far short even if all its faults were mended. */
} frame_prospects;

/* Where a tenth of 1,458-byte frames are lost in white noise, by scripts/wifi-sensitivity. */
float prospects_needed_esn0_db(const wifi_ppdu *ppdu);

/* For a frame whose pilots have been tracked. */
frame_prospects prospects_judge(const frame_symbols *frame, const channel_estimator *channel);
