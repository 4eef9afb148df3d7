/* front on the card. Raw samples go up once, into a copy of the ring, and an integrated GPU reads the ring
 * itself. Each group has its own queue, so its samples travel while the group before is filtered. */
#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "rx/dsp/card/card_stages.h"
#include "rx/pipeline/blocks/front_stage.h"

static const double GATHERING_S = 1e-3; /* A group costs the host about a tenth of that, however small. */
/* One group at a time is for a band's carriers, which are many, and take turns at the driver. */
static const double LONE_GATHERING_S = 50e-3;

typedef struct {
    front_stage base;
    front_setup setup;
    card *gpu;
    card_filter *filter;
    card_queue *queues[CARD_GROUPS], *latest;

    ring_memory ring;
    uint8_t *copy;                         /* NULL if the ring is read in place. */
    uint64_t uploaded_first, uploaded_end; /* The copy has all that the ring still holds between these. */
} card_front;

static void upload(card_front *self, card_queue *queue, uint64_t first, uint64_t end)
{
    if (first < self->uploaded_first || first > self->uploaded_end)
        self->uploaded_first = self->uploaded_end = first;
    const size_t sample_bytes = sample_format_bytes(self->ring.format);
    while (self->uploaded_end < end) {
        const size_t place = self->uploaded_end % self->ring.n_samples;
        const size_t n_samples = MIN(end - self->uploaded_end, self->ring.n_samples - place);
        card_copy(queue, self->copy + place * sample_bytes, self->ring.bytes + place * sample_bytes,
                  n_samples * sample_bytes);
        self->uploaded_end += n_samples;
    }
}

static void start(front_stage *stage, const block_group *blocks, const tune_result *cut)
{
    card_front *self = (card_front *)stage;
    const double began_s = stage_begin(self->setup.board);
    const card_group group = {
        .blocks = blocks,
        .queue = self->queues[blocks->slot],
        .ring = {self->copy ? self->copy : self->ring.bytes, self->ring.n_samples,
                 sample_format_layout(self->ring.format), sample_format_is_real(self->ring.format)},
    };
    const uint64_t first = blocks->blocks[0]->span.first_sample;
    const uint64_t end = first + blocks->n_blocks * cut->block_samples + cut->overlap_after;
    if (self->copy)
        upload(self, group.queue, first - MIN(cut->overlap_before, first - blocks->run_first),
               MIN(end, blocks->run_end));
    if (self->latest && self->latest != group.queue)
        card_queue_follow(group.queue, self->latest);
    self->latest = group.queue;
    self->setup.wave->stages->on_card->front(self->setup.wave->state, &group);
    stage_end(self->setup.board, STAGE_FRONT, began_s);
}

static qcrx_status finish(front_stage *stage, const block_group *group)
{
    card_front *self = (card_front *)stage;
    const double began_s = stage_begin(self->setup.board);
    TRY(card_queue_wait(self->queues[group->slot]));
    card_filter_collect(self->filter, group);
    stage_end(self->setup.board, STAGE_FRONT, began_s);
    return QCRX_OK;
}

static size_t group_blocks(const front_stage *stage)
{
    return card_filter_group_blocks(((const card_front *)stage)->filter);
}

static bool is_short_of_pages(const front_stage *stage)
{
    return card_filter_is_short_of_pages(((const card_front *)stage)->filter);
}

static void destroy(front_stage *stage)
{
    card_front *self = (card_front *)stage;
    for (size_t slot = 0; slot < CARD_GROUPS; slot++)
        card_queue_close(self->queues[slot]);
    card_free(self->gpu, CARD_MEMORY, self->copy);
    free(self);
}

static qcrx_status open_parts(card_front *self, const card_plan *plan)
{
    const open_waveform *wave = self->setup.wave;
    TRY(wave->stages->on_card->open(wave->state, plan, &self->filter));
    for (size_t slot = 0; slot < plan->n_groups; slot++)
        TRY(card_queue_open(&self->queues[slot], self->gpu));
    if (card_describe(self->gpu).is_integrated)
        return QCRX_OK;
    return card_alloc(self->gpu, CARD_MEMORY, (void **)&self->copy,
                      self->ring.n_samples * sample_format_bytes(self->ring.format));
}

qcrx_status card_front_create(front_stage **out, const front_setup *setup, const card_plan *plan)
{
    card_front *self = malloc(sizeof *self);
    if (!self)
        return FAIL_OUT_OF_MEMORY();
    *self = (card_front){.base = {.n_slots = plan->n_groups,
                                  .max_group_blocks = plan->group_blocks,
                                  .gathering_s = plan->n_groups > 1 ? GATHERING_S : LONE_GATHERING_S,
                                  .group_blocks = group_blocks,
                                  .start = start,
                                  .finish = finish,
                                  .is_short_of_pages = is_short_of_pages,
                                  .destroy = destroy},
                         .setup = *setup,
                         .gpu = plan->gpu,
                         .ring = sample_ring_memory(setup->ring)};
    const qcrx_status status = open_parts(self, plan);
    if (status == QCRX_OK)
        *out = &self->base;
    else
        destroy(&self->base);
    return status;
}
