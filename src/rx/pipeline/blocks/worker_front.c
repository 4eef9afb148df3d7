/* front on the workers, each of which converts its block's samples for itself. */
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "base/threads.h"
#include "rx/pipeline/blocks/front_stage.h"

typedef struct {
    const front_setup *setup;
    const block_group *group;
    const tune_result *cut;
    task task;
    sem_t done;
} block_task;

typedef struct {
    front_stage base;
    front_setup setup;
    pool_member *workers;
    block_task tasks[];
} worker_front;

static void run_front(void *argument, const workbench *bench)
{
    block_task *entry = argument;
    const front_setup *setup = entry->setup;
    const tune_result *cut = entry->cut;
    waveform_block *block = entry->group->blocks[0];
    const double began_s = stage_begin(setup->board);

    sample_span *span = &block->span;
    const uint64_t own_end = span->first_sample + span->n_samples;
    const size_t n_before = MIN(cut->overlap_before, span->first_sample - entry->group->run_first);
    const size_t n_after = MIN(cut->overlap_after, entry->group->run_end - own_end);
    const size_t n_missing = cut->block_samples + cut->overlap_after - span->n_samples - n_after;
    float complex *own = bench->samples + cut->overlap_before;

    memset(bench->samples, 0, (cut->overlap_before - n_before) * sizeof *own);
    sample_ring_convert(setup->ring, span->first_sample - n_before, n_before, own - n_before);
    block->n_invalid = sample_ring_convert(setup->ring, span->first_sample, span->n_samples, own);
    sample_ring_convert(setup->ring, own_end, n_after, own + span->n_samples);
    memset(own + span->n_samples + n_after, 0, n_missing * sizeof *own);

    span->samples = own;
    setup->wave->stages->front(setup->wave->state, bench->scratch, block);
    span->samples = NULL;
    stage_end(setup->board, STAGE_FRONT, began_s);
    sem_post(&entry->done);
}

static size_t one_block(const front_stage *stage)
{
    (void)stage;
    return 1;
}

static void start(front_stage *stage, const block_group *group, const tune_result *cut)
{
    worker_front *self = (worker_front *)stage;
    block_task *entry = &self->tasks[group->slot];
    entry->group = group;
    entry->cut = cut;
    worker_pool_add(self->workers, &entry->task);
}

static qcrx_status finish(front_stage *stage, const block_group *group)
{
    semaphore_wait(&((worker_front *)stage)->tasks[group->slot].done);
    return QCRX_OK;
}

/* A worker gives a frame's pages back before the frame joins a batch. */
static bool is_never_short(const front_stage *stage)
{
    (void)stage;
    return false;
}

static void destroy(front_stage *stage)
{
    worker_front *self = (worker_front *)stage;
    for (size_t slot = 0; slot < stage->n_slots; slot++)
        sem_destroy(&self->tasks[slot].done);
    free(self);
}

qcrx_status worker_front_create(front_stage **out, const front_setup *setup, pool_member *workers,
                                size_t n_blocks)
{
    worker_front *self = calloc(1, sizeof *self + n_blocks * sizeof(block_task));
    if (!self)
        return FAIL_OUT_OF_MEMORY();
    self->base = (front_stage){.n_slots = n_blocks,
                               .max_group_blocks = 1,
                               .group_blocks = one_block,
                               .start = start,
                               .finish = finish,
                               .is_short_of_pages = is_never_short,
                               .destroy = destroy};
    self->setup = *setup;
    self->workers = workers;
    for (block_task *entry = self->tasks; entry < self->tasks + n_blocks; entry++) {
        entry->setup = &self->setup;
        entry->task = (task){.run = run_front, .argument = entry};
        sem_init(&entry->done, 0, 0);
    }
    *out = &self->base;
    return QCRX_OK;
}
