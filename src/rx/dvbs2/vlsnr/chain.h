/* Finds and follows VL-SNR frames by their own headers, for frame_sync. It takes nothing from the symbol
 * clock or the PLHEADER, as neither can be trusted at the levels for which these frames are made.
 *
 * A frame is found in one of three ways: where the one before ended, behind a PLHEADER that may be its own,
 * or by a search. Places are symbol numbers, as frame_sync has them. */
#pragma once

#include "rx/dsp/acquire/search_ration.h"
#include "rx/dsp/front_end.h"
#include "rx/dvbs2/scrambling/gold_scout.h"
#include "rx/dvbs2/vlsnr/detector.h"
#include "rx/dvbs2/vlsnr/frame_clock.h"

typedef struct {
    front_end *front;
    gold_scout *scout;
    vlsnr_reader reader;
    vlsnr_detector *detector;
    search_ration ration;
    uint8_t n_plain[DVBS2_N_PLS]; /* Frames in a row with that PLS and no VL-SNR header, up to a few. */

    /* Since the numbering began. */
    vlsnr_sighting header; /* The latest. Its row is NULL if there has been none. */
    bool is_faint;         /* Too much so for PLHEADERs to be read. */
    bool is_in_step;       /* The search found it whole frames after the one before. */
    frame_clock clock;
    /* In periods. */
    double searched, searched_on_grid;
    double longest_stride; /* From one header to the next, with other frames between. */
} vlsnr_chain;

/* One call's work. */
typedef struct {
    vlsnr_chain *chain;
    const symbol_window *window;
    carrier_model *carrier;
} vlsnr_pass;

/* For the front end's acquisition. It may be taken before the chain is opened, which must not move. */
preamble_finder vlsnr_chain_finder(vlsnr_chain *chain);

/* Start from zeros. */
qcrx_status vlsnr_chain_open(vlsnr_chain *chain, front_end *front, gold_scout *scout);
void vlsnr_chain_close(vlsnr_chain *chain); /* Accepts one that was never opened. */

void vlsnr_chain_restart(vlsnr_chain *chain, const symbol_window *window); /* For a new numbering. */
void vlsnr_chain_forget(vlsnr_chain *chain);                               /* For another carrier. */

/* Whether a PLHEADER of this mode is worth looking behind. For old receivers' sake, a carrier may give its
 * VL-SNR frames any PLS of their length that it has no other use for. */
bool vlsnr_chain_suspects(const vlsnr_chain *chain, const dvbs2_mode *mode);

/* These two return whether they found a frame, which is then the current one. */
bool vlsnr_chain_look_behind(const vlsnr_pass *run, uint64_t place, const dvbs2_mode *mode, bool inverted);

typedef struct {
    uint64_t first, end; /* It goes on from where it last stopped, if that is later. */
    bool is_last;        /* It may not leave the end for a later call. */
    bool is_faint;       /* In lock, between frames too weak for a PLHEADER. Any other search is rationed. */
} vlsnr_search;

bool vlsnr_chain_search(const vlsnr_pass *run, vlsnr_search stretch);

uint64_t vlsnr_chain_body_place(const vlsnr_pass *run); /* Of the current frame, */
uint64_t vlsnr_chain_end_place(const vlsnr_pass *run);  /* and one past its last symbol. */

typedef enum { VLSNR_WAITS, VLSNR_LINKED, VLSNR_UNLINKED } vlsnr_step;

/* Unless it must wait for more symbols: emits the current frame if that has data, and steps to the next if
 * that is a VL-SNR frame too. */
vlsnr_step vlsnr_chain_follow(const vlsnr_pass *run, const frame_emitter *frames);
