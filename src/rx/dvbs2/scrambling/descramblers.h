/* The tables that depend on the scrambling code. That may change while frames are in flight, so tables never
 * change: each frame points to its own, which are freed once a frame with later ones has left. */
#pragma once

#include "rx/dvbs2/demap/demap.h"
#include "rx/dvbs2/scrambling/sequence.h"

struct descrambler {
    uint32_t gold_code;
    dvbs2_pl_scrambler scrambler;
    dvbs2_demapper *demapper, *card_demapper;
    descrambler *next;
};

/* Start from zeros. */
typedef struct {
    card *gpu;
    descrambler *oldest, *newest;
    _Atomic(const descrambler *) leaving; /* That of the latest frame to leave. */
} descramblers;

void descramblers_release(descramblers *set);

/* Makes `newest` the one for this code. A failure leaves it as it was. For one thread at a time. */
qcrx_status descramblers_choose(descramblers *set, uint32_t gold_code);

/* After the first choice: keeps a copy of it and of each later one on the card. */
qcrx_status descramblers_open_card(descramblers *set, card *gpu);

/* For deframe, which sees frames in order. */
void descramblers_note_leaving(descramblers *set, const dvbs2_frame *frame);
