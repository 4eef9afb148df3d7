/* DVB-S2's deframe stage, with what it writes, counts and says kept for a test to look at. */
#pragma once

#include "rx/dvbs2/stream/bit_layer.h"
#include "support/packet_log.h"

typedef struct {
    dvbs2_bit_layer *layer;
    packet_log output;
    deframe_counters counters;
    unsigned modcod;       /* Of the frames to be sent. */
    reception_fault fault; /* Of the latest frame. */
    char last_message[256];
} deframing;

void deframing_start(deframing *run, dvbs2_options options);
void deframing_send(deframing *run, bbheader header, const uint8_t *field);
void deframing_lose_frame(deframing *run);
void deframing_lose(deframing *run, frame_loss loss);
void deframing_end(deframing *run);
