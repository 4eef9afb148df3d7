/* One PLFRAME on its way from track to deframe. */
#pragma once

#include "rx/dsp/carrier.h"
#include "rx/dsp/carrier_curve.h"
#include "rx/dsp/demod/constellation.h"
#include "rx/dsp/timing/symbol_store.h"
#include "rx/dvbs2/modcod.h"
#include "rx/dvbs2/stream/bbframe.h"
#include "rx/waveform.h"

typedef struct descrambler descrambler;

typedef struct {
    waveform_frame base;

    /* From track, which emits no dummy frames. */
    dvbs2_mode mode;
    bool has_next_header; /* The next PLFRAME's header, of code next_pls, follows in `symbols`. */
    uint8_t next_pls;
    carrier_estimate carrier; /* At the middle of the frame's own mode.n_symbols. */
    double drift_error;       /* How far its drift may be off. */
    double symbol_rate_hz;    /* For demap to refine base.cfo_hz; negative if the spectrum was mirrored. */
    gold_choice gold;
    const descrambler *descrambler; /* For that code. */

    const qcrx_code *code; /* From demap: that of `mode`. NULL if its checks are not to be consulted. */

    /* From dvbs2_interpolate. From the header on: filtered, timed and not mirrored, but still scrambled, at
     * any level, and on a carrier whose phase has no steps. A VL-SNR frame's start after its PLHEADER. */
    float complex symbols[DVBS2_MAX_FRAME_SYMBOLS + DVBS2_HEADER_SYMBOLS];

    /* From demap. */
    enum { STEP_COPY, STEP_AS_RECEIVED, STEP_EXAMINED } step; /* Of attempts.h: the latest. */
    enum { GLANCE_NOT_TAKEN, GLANCE_CLEAN, GLANCE_IMPAIRED } glance;
    unsigned demodulator_attempt;
    double cfo_refinement_hz; /* What it has added to base.cfo_hz. */
    bool is_refitted;         /* `carrier` comes from a search over its drift. */
    struct {
        bool is_in_doubt;
        carrier_estimate given;
        carrier_curve removed; /* From the symbols. */
    } refit;                   /* What undoes that. */
    bool is_corrected; /* `symbols` have had the channel undone, and `arrived` is their constellation. */
    constellation arrived;
    bool has_foreign_pilots; /* Only of a VL-SNR frame: they do not add up as its header does. */

    union {
        frame_timing timing;   /* From track, until dvbs2_interpolate. */
        dvbs2_bbframe bbframe; /* From check. */
    };
} dvbs2_frame;

_Static_assert(DVBS2_MAX_FRAME_SYMBOLS + DVBS2_HEADER_SYMBOLS <= FRAME_TIMING_MAX_SYMBOLS,
               "a frame must fit");
