#include "rx/dvbs2/scrambling/descramblers.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "rx/dvbs2/options.h"

/* Returns the next. */
static descrambler *destroy(const descramblers *set, descrambler *tables)
{
    descrambler *next = tables->next;
    card_free(set->gpu, CARD_MEMORY, tables->card_demapper);
    dvbs2_demapper_destroy(tables->demapper);
    free(tables);
    return next;
}

void descramblers_release(descramblers *set)
{
    while (set->oldest)
        set->oldest = destroy(set, set->oldest);
}

static qcrx_status fill(const descramblers *set, descrambler *tables, uint32_t gold_code)
{
    tables->gold_code = gold_code;
    TRY(dvbs2_pl_scrambler_init(&tables->scrambler, gold_code));
    TRY(dvbs2_demapper_create(&tables->demapper,
                              &(waveform_options){.own = &(dvbs2_options){.gold_code = gold_code}}));
    return set->gpu ? dvbs2_demapper_clone(&tables->card_demapper, set->gpu, tables->demapper) : QCRX_OK;
}

qcrx_status descramblers_choose(descramblers *set, uint32_t gold_code)
{
    if (set->newest && set->newest->gold_code == gold_code)
        return QCRX_OK;
    const descrambler *leaving = set->leaving;
    while (leaving && set->oldest != leaving)
        set->oldest = destroy(set, set->oldest);

    descrambler *tables = calloc(1, sizeof *tables);
    if (!tables)
        return FAIL_OUT_OF_MEMORY();
    const qcrx_status status = fill(set, tables, gold_code);
    if (status != QCRX_OK) {
        destroy(set, tables);
        return status;
    }
    *(set->newest ? &set->newest->next : &set->oldest) = tables;
    set->newest = tables;
    return QCRX_OK;
}

qcrx_status descramblers_open_card(descramblers *set, card *gpu)
{
    set->gpu = gpu;
    return dvbs2_demapper_clone(&set->newest->card_demapper, gpu, set->newest->demapper);
}

void descramblers_note_leaving(descramblers *set, const dvbs2_frame *frame)
{
    if (set->leaving != frame->descrambler) /* Most frames then write nothing that track's core holds. */
        set->leaving = frame->descrambler;
}
