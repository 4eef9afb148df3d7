/* The filter's kernels against block_filter_run, and the spotter's against the headers that were sent. */
#include <stdlib.h>

#include "base/random.h"
#include "rx/dsp/complex_math.h"
#include "rx/dvbs2/sync/header_spotter.h"
#include "support/card_checks.h"
#include "support/harness.h"
#include "support/sync_testbench.h"

enum { GROUP_BLOCKS = 3, RING_START = 12345 };

static card *gpu;
static card_queue *queue;
static down_converter *converter;
static period_pool *host_pool, *card_pool;
static card_filter *filter;
static filtered_block blocks[GROUP_BLOCKS];
static waveform_block *block_list[GROUP_BLOCKS];
static block_group group;
static raw_ring ring;
static card_plan plan;

static void open_filter(double samples_per_symbol, double frequency, double symbol_rate_hz)
{
    const waveform_options options = {.sample_rate_hz = symbol_rate_hz * samples_per_symbol,
                                      .symbol_rate_hz = symbol_rate_hz,
                                      .frontend = FRONTEND_GPU};
    converter = down_converter_create(&options, samples_per_symbol);
    host_pool = period_pool_create(BLOCK_MAX_PAGES);
    ck_assert(converter && host_pool);
    down_converter_tune(converter, samples_per_symbol, samples_per_symbol < 1.2 ? 0.05 : 0.2, frequency, 1);
    down_converter_correct(converter, &(sample_correction){{true, true}, samples_per_symbol, .gain = 1});
    down_converter_start(converter, RING_START);
    down_converter_cut(converter, block_filter_cut(converter), &(tune_result){0});

    assert_ok(card_open(&gpu, tested_card.driver, 0));
    assert_ok(card_queue_open(&queue, gpu));
    assert_ok(period_pool_create_on_card(&card_pool, gpu, 0, GROUP_BLOCKS * BLOCK_MAX_PAGES));
    plan = (card_plan){gpu, GROUP_BLOCKS, 0, CARD_GROUPS};
    assert_ok(card_filter_create(&filter, &plan, converter, card_pool));
    memset(blocks, 0, sizeof blocks);
    ring = (raw_ring){0};
}

static void close_filter(void)
{
    card_free(gpu, CARD_MEMORY, (void *)ring.bytes);
    card_filter_destroy(filter);
    period_pool_destroy(card_pool);
    period_pool_destroy(host_pool);
    down_converter_destroy(converter);
    card_queue_close(queue);
    card_close(gpu);
}

/* The run starts at RING_START, and so wraps round the ring. */
static void upload_run(const uint8_t *raw, size_t n_samples, sample_format format)
{
    const size_t n_ring = n_samples + converter->cut.overlap_before + converter->cut.overlap_after;
    const size_t sample_bytes = sample_format_bytes(format);
    uint8_t *wrapped = calloc(n_ring, sample_bytes);
    ck_assert_ptr_nonnull(wrapped);
    for (size_t i = 0; i < n_samples; i++)
        memcpy(wrapped + (RING_START + i) % n_ring * sample_bytes, raw + i * sample_bytes, sample_bytes);
    ring = (raw_ring){NULL, n_ring, sample_format_layout(format), sample_format_is_real(format)};
    assert_ok(card_clone(gpu, (void **)&ring.bytes, wrapped, n_ring * sample_bytes));
    free(wrapped);
}

static card_group deal(size_t first, size_t n_run_samples)
{
    const size_t size = converter->cut.block_samples;
    group = (block_group){0, block_list, 0, RING_START, RING_START + n_run_samples};
    for (; group.n_blocks < card_filter_group_blocks(filter) && first < n_run_samples; first += size) {
        block_list[group.n_blocks] = &blocks[group.n_blocks].base;
        block_list[group.n_blocks++]->span = (sample_span){.n_samples = MIN(size, n_run_samples - first),
                                                           .first_sample = RING_START + first,
                                                           .ends_run = first + size >= n_run_samples};
    }
    return (card_group){&group, queue, ring};
}

static void finish(const card_group *dealt)
{
    card_filter_end(filter, dealt);
    assert_ok(card_queue_wait(queue));
    card_filter_collect(filter, &group);
}

typedef struct {
    double error, energy;
} mismatch;

static void compare(mismatch *sums, const float complex *found, const float complex *expected, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *sums = (mismatch){sums->error + energy_of(found[i] - expected[i]),
                           sums->energy + energy_of(expected[i])};
}

static void assert_like_host(const filtered_block *found, const float complex *padded_run,
                             filtered_block *expected)
{
    block_filter *on_host = block_filter_create(converter);
    ck_assert_ptr_nonnull(on_host);
    expected->base.span = found->base.span;
    expected->base.span.samples = padded_run + (found->base.span.first_sample - RING_START);
    block_filter_run(on_host, converter, host_pool, expected);
    block_filter_destroy(on_host);

    ck_assert_uint_eq(found->n_periods, expected->n_periods);
    const size_t guard = converter->takes_symbols ? 0 : PAGE_GUARD_PERIODS;
    mismatch pages = {0}, timing = {0};
    for (size_t page = 0; page < found->n_pages; page++) {
        const size_t count = MIN(found->n_periods - page * PAGE_PERIODS, PAGE_PERIODS) + 2 * guard;
        const sample_pairs a = period_page_samples(found->pages[page]),
                           b = period_page_samples(expected->pages[page]);
        compare(&pages, a.even - guard, b.even - guard, count);
        compare(&pages, a.odd - guard, b.odd - guard, converter->takes_symbols ? 0 : count);
    }
    ck_assert_msg(pages.error < 1e-9 * pages.energy, "pages: %g of %g", pages.error, pages.energy);
    if (converter->takes_symbols)
        return;
    compare(&timing, found->timing, expected->timing, found->n_periods / SEGMENT_PERIODS);
    ck_assert_msg(timing.error < 1e-7 * timing.energy, "timing: %g of %g", timing.error, timing.energy);
    const sample_statistics *a = &found->statistics, *b = &expected->statistics;
    ck_assert_double_eq(a->n_samples, b->n_samples);
    ck_assert_double_eq_tol(a->weight, b->weight, 1e-4 * b->weight);
    ck_assert_double_lt(cabs(a->dc - b->dc), 1e-4 * b->weight);
    ck_assert_double_lt(cabs(a->circularity - b->circularity), 1e-4 * b->n_samples);
}

/* Noise with a step in its DC, and for floats some values that are not finite. */
static uint8_t *make_raw_noise(size_t n_samples, sample_format format)
{
    float complex *noise = malloc(n_samples * sizeof *noise);
    uint8_t *raw = malloc(n_samples * sample_format_bytes(format));
    ck_assert(noise && raw);
    for (size_t i = 0; i < n_samples; i++) {
        const random_words draw = random_block((random_sequence){.seed = format}, (uint32_t)i);
        noise[i] = (float)(int32_t)draw.word[0] * 0x1p-32f + I * (float)(int32_t)draw.word[1] * 0x1p-32f +
                   (i > n_samples / 2 ? 0.3f : 0);
        if (sample_format_layout(format).kind == VALUE_FLOATING && i % 5003 == 0)
            noise[i] = i % 2 ? NAN : -INFINITY;
    }
    samples_from_cf32(raw, noise, n_samples, format);
    free(noise);
    return raw;
}

/* As an equaliser with a notch would make it. */
static void bend_response(channel_tuning *tuning)
{
    for (int bin = 0; bin < CHANNEL_BINS; bin++)
        tuning->response[bin] *= 1 + 0.5f * I * (float complex)phasor_of_cycles(3.0 * bin / CHANNEL_BINS);
}

static void assert_filters_like_host(double samples_per_symbol, sample_format format, double symbol_rate_hz)
{
    open_filter(samples_per_symbol, -0.11 / samples_per_symbol, symbol_rate_hz);
    bend_response(&converter->channel);
    converter->correction.dc = 0.01f - 0.02f * I;
    converter->correction.image = 0.03f + 0.04f * I;
    const block_cut cut = converter->cut;
    const size_t n_samples = 7 * cut.block_samples / 2;
    uint8_t *raw = make_raw_noise(n_samples, format);
    float complex *padded = calloc(2 * n_samples + cut.overlap_before + cut.overlap_after, sizeof *padded);
    ck_assert_ptr_nonnull(padded);
    size_t n_invalid = samples_to_cf32(padded + cut.overlap_before, raw, n_samples, format);
    upload_run(raw, n_samples, format);

    filtered_block expected = {0};
    for (size_t first = 0; first < n_samples; first += group.n_blocks * cut.block_samples) {
        const card_group dealt = deal(first, n_samples);
        card_filter_begin(filter, &dealt, BLOCK_MAX_PERIODS);
        finish(&dealt);
        for (size_t i = 0; i < group.n_blocks; i++) {
            assert_like_host(&blocks[i], padded + cut.overlap_before, &expected);
            n_invalid -= blocks[i].base.n_invalid;
        }
    }
    ck_assert_uint_eq(n_invalid, 0);
    free(padded);
    free(raw);
    close_filter();
}

static const double oversamplings[] = {1.25, 4, 1, 1.05, 1.96, 2, 2.0001, 2.37, 3.89, 7.3, 16, 61.7, 120};

START_TEST(any_oversampling_is_filtered_as_on_the_host)
{
    assert_filters_like_host(oversamplings[_i], SAMPLE_CF32, tested_card.is_slow ? 1e6 : 100e6);
}
END_TEST

START_TEST(any_format_is_filtered_as_on_the_host)
{
    assert_filters_like_host(2, (sample_format)_i, 1e6);
}
END_TEST

static bool is_on_host(const filtered_block *block, size_t period)
{
    return period_page_samples(block->pages[period / PAGE_PERIODS]).even[period % PAGE_PERIODS] != 0;
}

static void forget_pages(const filtered_block *block)
{
    for (size_t page = 0; page < block->n_pages; page++)
        memset(period_page_rows(block->pages[page]), 0, 2 * PAGE_ROW_PERIODS * sizeof(float complex));
}

static sample_buffer send_headers(const sync_frames *sent, double esn0_db, double cfo, bool inverted)
{
    const channel_options path = {
        2, 0.2, .delay_symbols = 20.25, .cfo = cfo, .has_noise = true, .esn0_db = esn0_db};
    sample_buffer samples = {0};
    channel *sender = NULL;
    assert_ok(channel_create(&sender, &path, sample_buffer_writer(&samples)));
    assert_ok(channel_send(sender, sent->symbols, sent->start[sent->n_frames]));
    assert_ok(channel_finish(sender));
    channel_destroy(sender);
    for (size_t i = 0; inverted && i < samples.n_samples; i++)
        samples.samples[i] = conjf(samples.samples[i]);
    return samples;
}

/* At the worst timing, a quarter of a symbol from both samples. */
START_TEST(headers_come_back_and_little_else)
{
    const bool inverted = _i % 2, is_weak = _i / 2;
    const double cfo = 0.004;
    const uint8_t modes[] = {dvbs2_pls(1, true, true), dvbs2_pls(0, false, false), 249 /* Of DVB-S2X. */,
                             dvbs2_pls(28, false, false)};
    static sync_frames sent;
    sync_make_frames(&sent, modes, COUNT_OF(modes), tested_card.is_slow ? 4 : 60, _i);
    const sample_buffer samples = send_headers(&sent, is_weak ? -2.3 : 5, cfo, inverted);
    open_filter(2, 0, 100e6);
    upload_run((const uint8_t *)samples.samples, samples.n_samples, SAMPLE_CF32);
    header_spotter *spotter = NULL;
    assert_ok(header_spotter_create(&spotter, &plan));
    header_detector detector;
    header_hypothesis carrier;
    header_detector_init(&detector);
    header_hypothesis_init(&carrier, &detector, inverted ? -cfo : cfo, inverted);

    const size_t lead_periods = 20 + (size_t)(-block_filter_output_at(converter, 0) / 2);
    size_t n_periods = 0, n_on_host = 0, n_headers_missed = 0, next = 0;
    for (size_t first = 0; first < samples.n_samples;
         first += group.n_blocks * converter->cut.block_samples) {
        const card_group dealt = deal(first, samples.n_samples);
        const filled_pages pages = card_filter_begin(filter, &dealt, SPOTTER_EDGE_PERIODS);
        for (size_t i = 0; i < group.n_blocks; i++)
            forget_pages(&blocks[i]);
        header_spotter_enqueue(spotter, &dealt, pages, &carrier);
        finish(&dealt);
        for (const filtered_block *block = blocks; block < blocks + group.n_blocks; block++)
            for (size_t period = 0; period < block->n_periods; period++, n_periods++) {
                n_on_host += is_on_host(block, period);
                const size_t header = sent.start[next] + lead_periods;
                const bool is_missed =
                    next < sent.n_frames && n_periods >= header && !is_on_host(block, period);
                n_headers_missed += is_missed;
                next += next < sent.n_frames && (is_missed || n_periods == header + DVBS2_HEADER_SYMBOLS);
            }
    }
    ck_assert_uint_eq(next, sent.n_frames);
    ck_assert_uint_le(n_headers_missed, is_weak ? sent.n_frames / 10 : 0);
    ck_assert_uint_lt(n_on_host, n_periods / 20);
    header_spotter_destroy(spotter);
    close_filter();
    free(samples.samples);
    free(sent.symbols);
}
END_TEST

void add_filter_checks(TCase *tests)
{
    const bool is_slow = tested_card.is_slow;
    tcase_add_loop_test(tests, any_oversampling_is_filtered_as_on_the_host, 0,
                        is_slow ? 3 : COUNT_OF(oversamplings));
    tcase_add_loop_test(tests, any_format_is_filtered_as_on_the_host, SAMPLE_CI16,
                        is_slow ? SAMPLE_CI8 : N_SAMPLE_FORMATS);
    tcase_add_loop_test(tests, headers_come_back_and_little_else, 0, is_slow ? 1 : 4);
}
