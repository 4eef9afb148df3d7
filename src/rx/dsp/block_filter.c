#include "rx/dsp/block_filter.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"

enum {
    LEAD_PERIODS = 16, /* Before the origin, for a symbol that peaks at the very first sample. */
    MAX_FFTS = 17,
    MAX_BLOCK_SAMPLES = 1 << 17, /* Unless one FFT is longer. */
    MAX_OUTPUTS = 2 * (BLOCK_MAX_PERIODS + 2 * PAGE_GUARD_PERIODS),
    SPARE_SEGMENTS = 2, /* For the run's last symbols, and against rounding. */
};

static const double BLOCK_S = 3e-3;

struct block_filter {
    down_converter_scratch *converter;
    float complex *filtered;
};

static size_t outputs_for(size_t n_periods)
{
    return 2 * (n_periods + 2 * PAGE_GUARD_PERIODS);
}

double block_filter_output_at(const down_converter *converter, double periods)
{
    return 2 * (periods - (converter->takes_symbols ? 0 : LEAD_PERIODS));
}

block_cut block_filter_cut(const down_converter *converter)
{
    const double wanted_samples = fmin(BLOCK_S * converter->options.sample_rate_hz, MAX_BLOCK_SAMPLES);
    if (converter->takes_symbols)
        return (block_cut){.block_samples =
                               (size_t)fmax(PAGE_PERIODS, fmin(wanted_samples, BLOCK_MAX_PERIODS))};

    const channel_tuning *channel = &converter->channel;
    const size_t n_ffts = (size_t)fmax(1, fmin(wanted_samples / (double)channel->fft_size, MAX_FFTS));
    const size_t n_fitting = (channel_outputs_from(channel, n_ffts) - outputs_for(0)) / (2 * SEGMENT_PERIODS);
    const size_t n_segments = MAX(n_fitting, BLOCK_MIN_SEGMENTS + 1); /* Rounding may cost a block one. */
    const double segment_samples = 2 * SEGMENT_PERIODS * channel->step;
    const size_t reach = channel->margin_samples + correction_reach(channel->samples_per_symbol);
    /* While DC is steady, the running mean only watches for steps, and that is not worth waiting for. */
    const size_t reach_ahead = converter->correction.dc_moves ? reach : channel->margin_samples;
    return (block_cut){
        .block_samples = (size_t)((double)n_segments * segment_samples),
        .overlap_before = reach + (size_t)segment_samples,
        .overlap_after = reach_ahead + (size_t)(SPARE_SEGMENTS * segment_samples),
    };
}

/* What the channel filter may read for one block: its margins are under one FFT. */
static size_t max_filtered_samples(const down_converter *converter)
{
    const size_t fft_size = channel_fft_size(converter->max_samples_per_symbol);
    return MAX(MIN(MAX_FFTS * fft_size, MAX_BLOCK_SAMPLES), fft_size) + fft_size;
}

size_t block_filter_max_samples(const down_converter *converter)
{
    return MAX(max_filtered_samples(converter) + 2 * correction_reach(converter->max_samples_per_symbol),
               BLOCK_MAX_PERIODS);
}

block_filter *block_filter_create(const down_converter *converter)
{
    block_filter *filter = malloc(sizeof *filter);
    if (!filter)
        return NULL;
    *filter = (block_filter){
        .converter = down_converter_create_scratch(converter, max_filtered_samples(converter), MAX_OUTPUTS),
        .filtered = fft_buffer(MAX_OUTPUTS),
    };
    if (filter->converter && filter->filtered)
        return filter;
    block_filter_destroy(filter);
    return NULL;
}

void block_filter_destroy(block_filter *filter)
{
    if (!filter)
        return;
    down_converter_destroy_scratch(filter->converter);
    free(filter->filtered);
    free(filter);
}

/* A block still has its last pages if track never saw it, as happens on retuning. */
static void take_pages(filtered_block *block, period_pool *pool, size_t n_periods)
{
    period_pool_put_back(pool, block->pages, block->n_pages);
    block->n_periods = n_periods;
    block->n_pages = divide_up(n_periods, PAGE_PERIODS);
    period_pool_take(pool, block->pages, block->n_pages);
}

static size_t periods_in_page(const filtered_block *block, size_t page)
{
    return MIN(block->n_periods - page * PAGE_PERIODS, PAGE_PERIODS);
}

static void fill_pages_with_symbols(const down_converter *converter, filtered_block *block)
{
    const sample_span *span = &block->base.span;
    for (size_t page = 0; page < block->n_pages; page++) {
        const size_t first = page * PAGE_PERIODS, n_symbols = periods_in_page(block, page);
        float complex *symbols = period_page_samples(block->pages[page]).even;
        limit_samples(span->samples + first, n_symbols, symbols);
        down_converter_mix(converter, symbols, (int64_t)(span->first_sample + first), n_symbols, symbols);
    }
}

/* `outputs` begins with the first page's guard. */
static void fill_pages(const float complex *outputs, filtered_block *block)
{
    float levels[MAX_SEGMENTS] = {0};
    for (size_t page = 0; page < block->n_pages; page++) {
        const size_t n_periods = periods_in_page(block, page), segment = page * PAGE_SEGMENTS;
        const sample_pairs samples = period_page_samples(block->pages[page]);
        split_into_pairs(outputs + 2 * page * PAGE_PERIODS, n_periods + 2 * PAGE_GUARD_PERIODS,
                         (sample_pairs){samples.even - PAGE_GUARD_PERIODS, samples.odd - PAGE_GUARD_PERIODS});
        measure_timing(samples, n_periods / SEGMENT_PERIODS, block->timing + segment, levels + segment);
    }
    normalise_timing(block->timing, levels, (int)(block->n_periods / SEGMENT_PERIODS));
}

/* The segments that belong to the samples before this one. */
static uint64_t segments_before(const down_converter *converter, uint64_t sample)
{
    return (uint64_t)ceil(down_converter_output_at(converter, sample) / (2 * SEGMENT_PERIODS));
}

block_outputs block_filter_take_pages(const down_converter *converter, period_pool *pool,
                                      filtered_block *block)
{
    const sample_span *span = &block->base.span;
    if (converter->takes_symbols) {
        take_pages(block, pool, span->n_samples);
        return (block_outputs){0};
    }
    const uint64_t first = segments_before(converter, span->first_sample) * SEGMENT_PERIODS;
    const uint64_t end =
        (segments_before(converter, span->first_sample + span->n_samples) + span->ends_run) * SEGMENT_PERIODS;
    take_pages(block, pool, end - first);
    return (block_outputs){(int64_t)block_filter_output_at(converter, (double)first - PAGE_GUARD_PERIODS),
                           outputs_for(end - first)};
}

void block_filter_run(block_filter *filter, const down_converter *converter, period_pool *pool,
                      filtered_block *block)
{
    const block_outputs outputs = block_filter_take_pages(converter, pool, block);
    if (converter->takes_symbols) {
        fill_pages_with_symbols(converter, block);
        return;
    }
    block->statistics = (sample_statistics){0};
    down_converter_run(converter, filter->converter, &block->base.span, outputs.first, outputs.count,
                       filter->filtered, &block->statistics);
    fill_pages(filter->filtered, block);
}
