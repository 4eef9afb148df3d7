#include "rx/dvbs2/sync/header_spotter.h"

#include <stdlib.h>

#include "base/error.h"
#include "rx/card/card_arenas.h"
#include "rx/dvbs2/sync/spotter_kernels.h"
#include "util_kernels/scan.h"

enum { PAGES_FOR_TEAM = 2 }; /* So many give a correlating team about a place for each thread. */

struct header_spotter {
    card_arenas memory;
    uint32_t *flags, *places, *n_places;
    void *scan_workspace;
    mirrored jobs[CARD_GROUPS];
};

static void lay_out(header_spotter *spotter, const card_plan *plan)
{
    const size_t max_places = plan->group_blocks * BLOCK_MAX_PAGES * PAGE_PLACES;
    arena *memory = &spotter->memory.on_card;
    spotter->flags = arena_take(memory, max_places, sizeof(uint32_t));
    spotter->places = arena_take(memory, max_places, sizeof(uint32_t));
    spotter->n_places = arena_take(memory, 1, sizeof(uint32_t));
    spotter->scan_workspace = arena_take(memory, 1, scan_workspace_bytes(max_places));
    for (size_t slot = 0; slot < CARD_GROUPS; slot++)
        spotter->jobs[slot] = card_arenas_mirror(&spotter->memory, sizeof(spotter_job));
}

qcrx_status header_spotter_create(header_spotter **out, const card_plan *plan)
{
    *out = NULL;
    TRY(card_load(plan->gpu, &gate_kernel));
    header_spotter *spotter = calloc(1, sizeof *spotter);
    if (!spotter)
        return FAIL_OUT_OF_MEMORY();
    lay_out(spotter, plan);
    const qcrx_status status = card_arenas_allocate(&spotter->memory, plan->gpu);
    if (status != QCRX_OK) {
        header_spotter_destroy(spotter);
        return status;
    }
    lay_out(spotter, plan);
    *out = spotter;
    return QCRX_OK;
}

void header_spotter_destroy(header_spotter *spotter)
{
    if (spotter)
        card_arenas_free(&spotter->memory);
    free(spotter);
}

void header_spotter_enqueue(header_spotter *spotter, const card_group *group, filled_pages pages,
                            const header_hypothesis *carrier)
{
    if (pages.n_pages == 0)
        return;
    const mirrored both = spotter->jobs[group->blocks->slot];
    spotter_job *job = both.on_host;
    *job = (spotter_job){.pages = pages.job,
                         .inverted = carrier->inverted,
                         .flags = spotter->flags,
                         .places = spotter->places,
                         .n_places = spotter->n_places,
                         .n_correlating_teams = (uint32_t)divide_up(pages.n_pages, PAGES_FOR_TEAM)};
    memcpy(job->factors, carrier->factors, sizeof job->factors);
    card_copy(group->queue, both.on_card, job, sizeof *job);
    card_launch(group->queue, &gate_kernel, pages.n_pages, both.on_card);
    card_compact(group->queue, &(card_compaction){spotter->places, spotter->n_places, spotter->flags,
                                                  pages.n_pages * PAGE_PLACES, spotter->scan_workspace});
    card_launch(group->queue, &correlate_kernel, job->n_correlating_teams, both.on_card);
}
