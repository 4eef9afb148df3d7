/* Why a frame gave nothing useful. */
#pragma once

enum { FAULT_REASON_BYTES = 384 };

/* A waveform's line about why it cannot lock starts with this, so that the pipeline can follow it up. */
#define NO_LOCK_PREFIX "no lock"
#define NO_FRAME_PREFIX "no frame is heard" /* The same, for a packet radio. */

typedef enum {
    FAULT_NONE,      /* It gave a good packet. */
    FAULT_UNRELATED, /* It says nothing about the output, as a frame of another stream may not. */

    /* The pipeline words these. */
    FAULT_NO_LOCK,
    FAULT_NO_WHOLE_FRAME,
    FAULT_DUMMY_FRAMES,
    FAULT_RESERVED_FRAMES,
    FAULT_WEAK_SIGNAL,

    /* The waveform words these. */
    FAULT_UNDECODABLE, /* Though strong enough. */
    FAULT_FRAME_CHECK, /* It decodes, but its header or its CRC is wrong. */
    FAULT_OTHER_STREAM,
    FAULT_OTHER_PAYLOAD, /* The waveform also says so itself, at the first such frame. */
    FAULT_NO_WHOLE_PACKET,
    FAULT_PACKETS_FLAGGED,
    FAULT_PACKETS_DROPPED,
    FAULT_UNRECEIVABLE, /* Its header shows a kind that the waveform cannot receive. */
    N_FAULTS
} reception_fault;
