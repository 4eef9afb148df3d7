#include "rx/pipeline/frames/card_symbols.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/queue.h"
#include "rx/card/card_arenas.h"
#include "rx/dsp/card/card_stages.h"

enum { N_LANES = 4 }; /* Copies at once. */

typedef struct {
    card_queue *queue;
    float complex *symbols; /* Pinned, since any other copy spins. */
} copy_lane;

struct card_symbols {
    card_arenas memory;
    float complex *symbols;
    copy_lane lanes[N_LANES];
    queue *free_lanes;
};

static void lay_out(card_symbols *self, size_t n_frames)
{
    const size_t frame_bytes = FRAME_TIMING_MAX_SYMBOLS * sizeof(float complex);
    self->symbols = arena_take(&self->memory.on_card, n_frames, frame_bytes);
    for (size_t i = 0; i < N_LANES; i++)
        self->lanes[i].symbols = arena_take(&self->memory.pinned, 1, frame_bytes);
}

static qcrx_status open_parts(card_symbols *self, card *gpu, size_t n_frames)
{
    lay_out(self, n_frames);
    TRY(card_arenas_allocate(&self->memory, gpu));
    lay_out(self, n_frames);
    self->free_lanes = queue_create(N_LANES);
    if (!self->free_lanes)
        return FAIL_OUT_OF_MEMORY();
    for (size_t i = 0; i < N_LANES; i++) {
        TRY(card_queue_open(&self->lanes[i].queue, gpu));
        queue_push(self->free_lanes, &self->lanes[i]);
    }
    return QCRX_OK;
}

qcrx_status card_symbols_create(card_symbols **out, card *gpu, size_t n_frames)
{
    card_symbols *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_OUT_OF_MEMORY();
    const qcrx_status status = open_parts(self, gpu, n_frames);
    if (status == QCRX_OK)
        *out = self;
    else
        card_symbols_destroy(self);
    return status;
}

void card_symbols_destroy(card_symbols *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < N_LANES; i++)
        card_queue_close(self->lanes[i].queue);
    queue_destroy(self->free_lanes);
    card_arenas_free(&self->memory);
    free(self);
}

float complex *card_symbols_of(const card_symbols *self, size_t frame_index)
{
    return self->symbols + frame_index * FRAME_TIMING_MAX_SYMBOLS;
}

qcrx_status card_symbols_fetch(card_symbols *self, size_t frame_index, size_t n_symbols,
                               const open_waveform *wave, waveform_frame *frame)
{
    copy_lane *lane = queue_pop(self->free_lanes);
    card_copy(lane->queue, lane->symbols, card_symbols_of(self, frame_index),
              n_symbols * sizeof *lane->symbols);
    const qcrx_status status = card_queue_wait(lane->queue);
    if (status == QCRX_OK)
        wave->stages->on_card->take_symbols(wave->state, frame, lane->symbols, n_symbols);
    queue_push_front(self->free_lanes, lane);
    return status;
}
