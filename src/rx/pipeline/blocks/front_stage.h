/* Where front runs: on the workers, a block at a time, or on the card, in groups. The scheduler starts groups
 * and finishes them in the same order. */
#pragma once

#include "rx/card/card.h"
#include "rx/dsp/card/card_filter.h"
#include "rx/pipeline/sample_ring.h"
#include "rx/pipeline/status/scoreboard.h"
#include "rx/pipeline/threads/worker_pool.h"

typedef struct {
    const open_waveform *wave;
    const sample_ring *ring;
    scoreboard *board;
} front_setup;

/* The start of each kind's own type. */
typedef struct front_stage front_stage;
struct front_stage {
    size_t n_slots, max_group_blocks;
    double gathering_s; /* How long a block is worth holding back, to fill its group. */

    size_t (*group_blocks)(const front_stage *self); /* The most in a group, until the next tune. */
    void (*start)(front_stage *self, const block_group *group, const tune_result *cut);
    qcrx_status (*finish)(front_stage *self, const block_group *group); /* Waits for it. */

    /* Whether track may have to wait for frames that are waiting for their batch to fill. */
    bool (*is_short_of_pages)(const front_stage *self);

    void (*destroy)(front_stage *self); /* With no group in flight, and its tasks returned. */
};

qcrx_status worker_front_create(front_stage **out, const front_setup *setup, pool_member *workers,
                                size_t n_blocks);

/* The ring must be pinned. Opens the waveform's stages on the card. */
qcrx_status card_front_create(front_stage **out, const front_setup *setup, const card_plan *plan);
