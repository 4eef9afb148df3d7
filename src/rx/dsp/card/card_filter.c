#include "rx/dsp/card/card_filter.h"

#include <stdlib.h>

#include "base/error.h"
#include "rx/card/card_arenas.h"
#include "rx/dsp/complex_math.h"

enum { USUAL_VIEW_SAMPLES = 40 * 1024 }; /* Up to four samples a symbol. Longer views make shorter groups. */

typedef struct {
    interpolator table;
    complex_float twiddles[N_TWIDDLES];
} filter_tables;

struct card_filter {
    const down_converter *converter;
    period_pool *pool;
    size_t group_blocks;

    card_arenas memory;
    filter_tables *tables;
    complex_float *scratch;
    size_t scratch_samples;
    block_timing *timings;
    mirrored jobs[CARD_GROUPS];
    block_report *reports[CARD_GROUPS];
};

/* Decimating by 1/2 gives twice the view. */
static size_t scratch_for_view(size_t view_samples)
{
    return 3 * view_samples + CHANNEL_BINS;
}

static void lay_out(card_filter *filter)
{
    card_arenas *memory = &filter->memory;
    filter->scratch_samples = MAX(filter->group_blocks * scratch_for_view(USUAL_VIEW_SAMPLES),
                                  scratch_for_view(block_filter_max_samples(filter->converter)));
    filter->scratch = arena_take(&memory->on_card, filter->scratch_samples, sizeof *filter->scratch);
    filter->timings = arena_take(&memory->on_card, filter->group_blocks, sizeof *filter->timings);
    for (size_t slot = 0; slot < CARD_GROUPS; slot++) {
        filter->jobs[slot] = card_arenas_mirror(memory, sizeof(filter_job));
        filter->reports[slot] = arena_take(&memory->pinned, filter->group_blocks, sizeof(block_report));
    }
}

static qcrx_status allocate(card_filter *filter, card *gpu)
{
    TRY(card_load(gpu, &filter_kernel));
    lay_out(filter);
    TRY(card_arenas_allocate(&filter->memory, gpu));
    lay_out(filter);
    filter_tables tables = {.table = filter->converter->table};
    for (int i = 0; i < N_TWIDDLES; i++)
        tables.twiddles[i] = (float complex)phasor_of_cycles(-(double)i / CHANNEL_BINS);
    return card_clone(gpu, (void **)&filter->tables, &tables, sizeof tables);
}

qcrx_status card_filter_create(card_filter **out, const card_plan *plan, const down_converter *converter,
                               period_pool *pool)
{
    *out = NULL;
    card_filter *filter = malloc(sizeof *filter);
    if (!filter)
        return FAIL_OUT_OF_MEMORY();
    *filter = (card_filter){.converter = converter, .pool = pool, .group_blocks = plan->group_blocks};
    const qcrx_status status = allocate(filter, plan->gpu);
    if (status == QCRX_OK)
        *out = filter;
    else
        card_filter_destroy(filter);
    return status;
}

void card_filter_destroy(card_filter *filter)
{
    if (!filter)
        return;
    card_free(filter->memory.gpu, CARD_MEMORY, filter->tables);
    card_arenas_free(&filter->memory);
    free(filter);
}

const interpolator *card_filter_table(const card_filter *filter)
{
    return &filter->tables->table;
}

static size_t view_samples(const block_cut *cut)
{
    return cut->overlap_before + cut->block_samples + cut->overlap_after;
}

size_t card_filter_group_blocks(const card_filter *filter)
{
    const size_t n_fitting =
        filter->scratch_samples / scratch_for_view(view_samples(&filter->converter->cut));
    return MIN(n_fitting, filter->group_blocks);
}

static void place_view(block_job *job, const card_group *group, const block_cut *cut, const sample_span *span)
{
    const size_t n_ring = group->ring.n_samples, before = cut->overlap_before;
    job->view_in_ring = (span->first_sample + n_ring - before) % n_ring;
    job->run_first = (uint32_t)(before - MIN(before, span->first_sample - group->blocks->run_first));
    job->run_end = (uint32_t)MIN(before + group->blocks->run_end - span->first_sample, view_samples(cut));
    job->own_first = (uint32_t)before;
    job->own_end = (uint32_t)(before + span->n_samples);
}

static void plan_filtering(block_job *job, const down_converter *converter, const sample_span *span,
                           block_outputs outputs)
{
    ptrdiff_t first_input;
    const channel_job filtering =
        down_converter_job(converter, span, outputs.first, outputs.count, &first_input);
    job->first_input = (uint32_t)((ptrdiff_t)job->own_first + first_input);
    job->n_inputs = (uint32_t)channel_input_samples(&converter->channel, outputs.count);
    job->mixer_index = filtering.mixer_index;
    job->plan = fast_channel_plan_job(&converter->channel, &filtering);
}

static void plan_block(block_job *job, const card_filter *filter, const card_group *group,
                       filtered_block *block)
{
    const down_converter *converter = filter->converter;
    const sample_span *span = &block->base.span;
    const block_outputs outputs = block_filter_take_pages(converter, filter->pool, block);
    *job = (block_job){.n_periods = (uint32_t)block->n_periods,
                       .mixer_index = (size_t)(span->first_sample - converter->origin)};
    place_view(job, group, &converter->cut, span);
    if (!converter->takes_symbols)
        plan_filtering(job, converter, span, outputs);
    for (size_t page = 0; page < block->n_pages; page++) {
        job->rows[page] = period_page_card_rows(block->pages[page]);
        job->host_rows[page] = period_page_rows(block->pages[page]);
    }
}

static void describe_group(filter_job *job, const card_filter *filter, const card_group *group)
{
    const down_converter *converter = filter->converter;
    job->ring = group->ring;
    job->takes_symbols = converter->takes_symbols;
    job->correction = converter->correction;
    job->channel = converter->channel;
    job->table = &filter->tables->table;
    job->twiddles = filter->tables->twiddles;
    job->scratch = filter->scratch;
    job->view_samples = view_samples(&converter->cut);
    job->scratch_samples = scratch_for_view(job->view_samples);
    job->timings = filter->timings;
    job->reports = filter->reports[group->blocks->slot];
    job->n_loads = (uint32_t)divide_up(job->view_samples, LOAD_TEAM_SAMPLES);
    job->n_hops = job->n_pages = 0;
    job->n_blocks = (uint32_t)group->blocks->n_blocks;
}

filled_pages card_filter_begin(card_filter *filter, const card_group *group, size_t n_edge_periods)
{
    const mirrored both = filter->jobs[group->blocks->slot];
    filter_job *job = both.on_host;
    describe_group(job, filter, group);
    for (size_t i = 0; i < job->n_blocks; i++) {
        block_job *block = &job->jobs[i];
        plan_block(block, filter, group, (filtered_block *)group->blocks->blocks[i]);
        want_periods(block, 0, (int)n_edge_periods);
        want_periods(block, (int)block->n_periods - (int)n_edge_periods, (int)block->n_periods);
        job->n_pages = MAX(job->n_pages, (uint32_t)divide_up(block->n_periods, PAGE_PERIODS));
        if (!job->takes_symbols)
            job->n_hops = MAX(job->n_hops, (uint32_t)divide_up(block->plan.n_decimated, block->plan.hop));
    }

    const size_t n_blocks = job->n_blocks;
    card_copy(group->queue, both.on_card, job, offsetof(filter_job, jobs) + n_blocks * sizeof(block_job));
    card_launch(group->queue, &load_kernel, n_blocks * job->n_loads, both.on_card);
    if (job->takes_symbols) {
        card_launch(group->queue, &fill_with_symbols_kernel, n_blocks * job->n_pages, both.on_card);
    } else {
        card_launch(group->queue, &clean_kernel, n_blocks, both.on_card);
        card_launch(group->queue, &filter_kernel, n_blocks * job->n_hops, both.on_card);
        card_launch(group->queue, &fill_kernel, n_blocks * job->n_pages, both.on_card);
    }
    return (filled_pages){both.on_card, n_blocks * job->n_pages};
}

void card_filter_end(card_filter *filter, const card_group *group)
{
    card_launch(group->queue, &report_kernel, group->blocks->n_blocks,
                filter->jobs[group->blocks->slot].on_card);
}

void card_filter_collect(card_filter *filter, const block_group *blocks)
{
    for (size_t i = 0; i < blocks->n_blocks; i++) {
        filtered_block *block = (filtered_block *)blocks->blocks[i];
        const block_report *report = &filter->reports[blocks->slot][i];
        block->base.n_invalid = report->n_invalid;
        block->statistics = report->statistics;
        memcpy(block->timing, report->timing, block->n_periods / SEGMENT_PERIODS * sizeof *block->timing);
        for (size_t page = 0; page < block->n_pages; page++)
            period_page_set_on_host(block->pages[page], report->sent[page]);
    }
}

bool card_filter_is_short_of_pages(const card_filter *filter)
{
    return !period_pool_can_keep(filter->pool, BLOCK_MAX_PAGES);
}
