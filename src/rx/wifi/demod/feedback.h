/* Estimates a frame's channel, phases and noise again, from its data as well as its training and pilots.
 *
 * The data are soft decisions, or the bits that decoding has made sure of. It is expectation-maximisation,
 * with Newton's step in place of its slow one: the gradient over the observed information (Louis's formula).
 */
#pragma once

#include "rx/wifi/demod/channel.h"
#include "rx/wifi/demod/equaliser.h"
#include "rx/wifi/demod/series.h"

/* Sums over the symbols for each tone, or over the tones for each symbol. */
typedef struct {
    slot_row gradient[MAX_PATHS];
    float information[MAX_SLOTS], error[MAX_SLOTS];
} tone_sums;

typedef struct {
    float gradient[WIFI_MAX_SYMBOLS], information[WIFI_MAX_SYMBOLS], error[WIFI_MAX_SYMBOLS];
} symbol_sums;

typedef struct {
    tone_sums tones;
    slot_row trained[MAX_PATHS]; /* The channel before any feedback. */
    slot_row mean[MAX_PATHS], sent[MAX_PATHS];
    float variance[MAX_PATHS][MAX_SLOTS];
    int8_t llr[WIFI_MAX_DATA_TONES * WIFI_MAX_BITS_PER_TONE + QAM_LLR_SLACK]; /* No pair has as many. */
    int n_summed;                                                             /* Symbols. */
    symbol_sums symbols;
    series phases;
} decision_feedback;

/* `known_signs` is as in wifi_demod_input. */
void feedback_refine(decision_feedback *self, frame_symbols *frame, channel_estimator *channel,
                     block_equaliser *equaliser, const int8_t *known_signs);
