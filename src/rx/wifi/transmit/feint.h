/* Headers that claim a frame which cannot be received, for testing receivers. What follows such a header is
 * still an ordinary frame of one stream. */
#pragma once

#include "rx/wifi/transmit/modulator.h"

bool wifi_can_feign(wifi_format format, wifi_kind kind);

/* Changes the frame's header, and for a sounding frame also takes its data away. */
void wifi_feign(wifi_outgoing *frame, wifi_kind kind);
