/* What the receiver found of the channel, in a line for people. */
#pragma once

#include "qcrx/receiver.h"

/* Such as "ISI -10 dB, a tone of -15 dB at +130 kHz". It is empty if nothing is worth telling. The caller
 * frees it. NULL means out of memory. */
char *channel_summary(const qcrx_receiver_status *status);
