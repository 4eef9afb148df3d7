/* The receiver of a band. The capture is transformed once, and each carrier's subband feeds a receiver of its
 * own in the same context:
 *
 *     push -> sample ring -> channeliser -> a reception for each carrier -> collector -> pull
 *                               |    |
 *                           survey  chooser
 *
 * It also serves for one carrier that must be found, or that is too narrow for the capture's rate. */
#pragma once

#include "rx/band/carriers/handover.h"

/* Whether the rates that were given make more samples a symbol than one carrier's receiver takes. */
bool is_given_as_narrow(const waveform_options *signal);

/* `rival` may be NULL, and otherwise outlives the band. On failure, *out is NULL. */
qcrx_status band_receiver_create(receiver **out, receiver_context *context, const receiver_options *options,
                                 band_rival *rival);

/* For the pusher, once the rival has won: drops the band's samples and gives their memory back, for good. */
void band_receiver_stand_down(receiver *rx);
