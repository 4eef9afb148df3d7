/* Decides whether a packet that spans two frames of one stream may be the halves of two, on a carrier with
 * several streams. There a frame that failed may have been of any, and SYNCD and the CRC-8 both fit by chance
 * after one loss in 48,000. */
#pragma once

#include "rx/dvbs2/stream/bbframe.h"
#include "rx/dvbs2/stream/continuity.h"

/* Frames that gave nothing, and so may have been of any stream. */
typedef struct {
    uint64_t n_frames;
    uint64_t modcods; /* Those known, as modcod_bit gives them. */
    bool is_break;    /* Any number of frames may be missing. */
} frame_loss;

/* Two MODCODs may share a bit, which only makes the guard more careful. */
static inline uint64_t modcod_bit(unsigned modcod)
{
    return modcod ? UINT64_C(1) << modcod % 64 : 0;
}

/* Start from zeros. */
typedef struct {
    frame_loss loss; /* Since the latest frame. */
    uint64_t own_modcods;
    unsigned data_bits;         /* Of the latest frame. */
    unsigned n_frames_unsteady; /* Until that length counts as constant again. */
    continuity_counters continuity;
    /* Of joins like those that hid a gap of late: by whether frames failed, and the counters ran in turn. */
    unsigned n_frames_of_doubt[2][2];
} splice_guard;

/* How the start of a data field suits the end of the last. */
typedef enum {
    JOIN_FITS,
    JOIN_WRONG_LENGTH,
    JOIN_WRONG_CRC,
    JOIN_NO_START, /* It ends a packet of which nothing is held. */
} join_fit;

typedef struct {
    const bbheader *header;
    unsigned modcod;
    join_fit fit;
    const ts_head *heads; /* Those that the frame completes. */
    size_t n_heads;
} frame_join;

typedef enum { SPLICE_NONE, SPLICE_AFTER_FAILURE, SPLICE_UNANNOUNCED } splice_risk;

void splice_guard_lose(splice_guard *guard, frame_loss loss);

/* Takes each of the stream's frames. */
splice_risk splice_guard_judge(splice_guard *guard, const frame_join *join);
