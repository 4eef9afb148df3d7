/* The last stage, on the thread that pulls: runs deframe on one frame at a time, counts and diagnoses the
 * frame, and holds its packets until they are taken. */
#pragma once

#include "rx/pipeline/frames/frame_flow.h"

typedef struct {
    waveform_packet content;
    uint64_t first_sample; /* Of the frame that completed it, counted over all the samples pushed. */
    size_t carrier;        /* Its index in a band. */
} received_packet;

typedef struct deframer deframer;

/* NULL means out of memory. */
deframer *deframer_create(const open_waveform *wave, const waveform_options *options, scoreboard *board);
void deframer_destroy(deframer *self); /* Accepts NULL. */

/* Once every packet of the frame before has been taken. It keeps no pointer into the frame. */
qcrx_status deframer_run(deframer *self, const settled_frame *settled);
void deframer_end_signal(deframer *self); /* After its last frame. */

/* At a flush. If no sample ever came, a file's header is still to be made: it then waits as a packet. */
bool deframer_make_missing_header(deframer *self);

bool deframer_has_packet(const deframer *self);
received_packet deframer_take_packet(deframer *self); /* Its bytes are valid until the next run. */
