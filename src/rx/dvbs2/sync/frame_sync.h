/* Cuts a stream of symbols into PLFRAMEs by following the chain of headers: each says where the next is.
 *
 * Where the chain breaks, it searches on from the last good header, and from the first header found it
 * walks back as far as it can. So only frames that are themselves damaged are lost.
 *
 *     searching   look for a header at every symbol; once one is confirmed, walk back, and follow
 *     following   read the header a frame further on, and emit the frame; if there is none, mend
 *     mending     search from inside the last frame; lock is lost unless the chain found joins the old one
 *     in VL-SNR   leave the frames to vlsnr/chain.h for as long as they follow each other
 *     faint       search between VL-SNR frames that are too weak for any other header to be read */
#pragma once

#include "rx/dsp/front_end.h"
#include "rx/dvbs2/frame.h"
#include "rx/dvbs2/scrambling/gold_scout.h"
#include "rx/dvbs2/sync/header_detector.h"
#include "rx/dvbs2/vlsnr/chain.h"

enum {
    FRAME_SYNC_LOOK_BACK = 3 * DVBS2_MAX_FRAME_SYMBOLS,
    FRAME_SYNC_MAX_KEPT = FRAME_SYNC_LOOK_BACK + DVBS2_MAX_FRAME_SYMBOLS + 2 * DVBS2_HEADER_SYMBOLS,
};

typedef enum {
    SYNC_SEARCHING,
    SYNC_FOLLOWING,
    SYNC_MENDING, /* Searching, just after a missing header: the chain may yet be joined. */
    SYNC_IN_VLSNR,
    SYNC_FAINT,
} sync_state;

/* Places are the stream's symbol numbers. */
typedef struct {
    header_detector detector;
    front_end *front;
    gold_scout *scout;
    vlsnr_chain *vlsnr;
    logger log;

    sync_state state;
    uint64_t place;   /* Of the current header, or where the search goes on. */
    dvbs2_mode mode;  /* Of the current header, or the last. */
    float score;      /* Of the current header. */
    uint64_t floor;   /* Nothing before this is needed. */
    uint64_t missing; /* When mending: where the header should have been. */
    /* The last header that was where another said, or the end of acquisition. Negative if before a gap. */
    int64_t hopeful_since;
    unsigned n_unlinked; /* Frames in a row that no header followed. */
    bool has_locked;     /* Since acquisition. */
    bool inverted, has_complained, is_giving_up;
    carrier_model carrier;
    uint64_t n_losses, n_dummy_frames, n_reserved_frames;
    bool has_named[DVBS2_N_PLS]; /* In the log, as reserved. */
} frame_sync;

void frame_sync_init(frame_sync *sync, front_end *front, gold_scout *scout, vlsnr_chain *vlsnr, logger log);

/* For another signal. This is no loss of lock, and keeps the totals. */
void frame_sync_forget(frame_sync *sync);

/* How it will read its next headers. False while it searches, and so reads every symbol. */
bool frame_sync_expects(const frame_sync *sync, header_hypothesis *carrier);

/* As waveform.track. */
void frame_sync_track(frame_sync *sync, waveform_block *block, const frame_emitter *frames,
                      track_result *result);
