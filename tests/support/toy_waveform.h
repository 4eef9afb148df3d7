/* A waveform with no signal processing, for testing the pipeline around it.
 *
 * I carries a codeword's bits, one a sample. Q is zero but at a frame's first sample, where it holds a
 * toy_mark. Packets are the messages of the good frames, and one byte for each break. Stages sleep at
 * random, so that they finish out of order. */
#pragma once

#include "rx/waveform.h"

#define TOY_CODE "wimax-576-1/2"
enum { TOY_FRAME_SAMPLES = 576, TOY_PACKET_BYTES = 36, TOY_BREAK_BYTE = 0xEE, TOY_TUNE_SAMPLES = 100000 };

typedef enum {
    TOY_PLAIN = 1,
    TOY_SECOND_ATTEMPT, /* The first gives no information. */
    TOY_HOPELESS,       /* Nor does the second. */
    TOY_NOTHING_BETTER, /* The first fails, and demap declines a second. */
    TOY_FALSE_ALARM,    /* Tentative, and hopeless. */
    TOY_RETUNE,         /* Plain, and track asks for tune, which changes the size of the blocks. */
    N_TOY_MARKS,
} toy_mark;

extern const waveform toy_waveform;

/* Optional. Called by front with each block, and the overlaps that it may read. */
extern void (*toy_inspect_block)(const sample_span *span, const tune_result *cut);
