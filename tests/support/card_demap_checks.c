/* The demap kernel against the host's interpolation, demodulator and test of decodability. */
#include <stdlib.h>

#include "base/random.h"
#include "rx/card/card_arenas.h"
#include "rx/dsp/card/demap_kernel.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/demod/decodability.h"
#include "rx/dsp/demod/work_space.h"
#include "rx/dsp/filter/interpolator.h"
#include "rx/dvbs2/mapping.h"
#include "support/card_checks.h"
#include "support/harness.h"
#include "support/symbol_channel.h"

enum {
    N_SYNC = 64,
    PILOT_SPACING = 7, /* So that pilots share cells. */
    N_PILOTS = 6,
    N_DATA = 4000,
    N_SYMBOLS = N_SYNC + N_PILOTS + N_DATA,
    N_PAGES = N_SYMBOLS / PAGE_PERIODS + 2,
    MAX_LLRS = N_DATA * CONSTELLATION_MAX_BITS,
    MAX_CIRCULANTS = 128,
};

/* All that a job reads and writes, in one piece that is copied to the card and back. */
typedef struct {
    demap_batch batch;
    demap_job job;
    demap_report report;
    uint32_t is_taken;
    interpolator taps;
    constellation table;
    float complex known[N_SYNC], symbols[N_SYMBOLS], rows[N_PAGES][2 * PAGE_ROW_PERIODS];
    int8_t llr[MAX_LLRS];
    qcrx_code code;
    ldpc_circulant circulants[MAX_CIRCULANTS];
    int32_t sent_of_column[MAX_LLRS];
} job_image;

static job_image image;
static float complex received[N_SYMBOLS];

static void *moved(const void *in_image, const job_image *on_card)
{
    return (uint8_t *)on_card + ((const uint8_t *)in_image - (const uint8_t *)&image);
}

static void point_at(const job_image *on_card)
{
    demap_job *job = &image.job;
    image.batch.jobs = &on_card->job;
    image.batch.reports = moved(&image.report, on_card);
    image.batch.spaces.is_taken = moved(&image.is_taken, on_card);
    image.code.circulants = moved(image.circulants, on_card);
    image.code.sent_of_column = moved(image.sent_of_column, on_card);
    job->code = &on_card->code;
    job->llr = moved(image.llr, on_card);
    job->symbols = moved(image.symbols, on_card);
    job->frame.constellation = &on_card->table;
    job->timing.table = job->timing.table ? &on_card->taps : NULL;
    for (size_t run = 0; run < job->frame.n_known_runs; run++)
        job->known[run].values = on_card->known;
    for (size_t page = 0; page < N_PAGES; page++)
        job->rows[page] = moved(image.rows[page], on_card);
}

static void run_job(void)
{
    card *gpu = NULL;
    card_queue *queue = NULL;
    void *on_card = NULL, *space = NULL;
    const size_t n_space_bytes = demodulator_arena_bytes(FRAME_TIMING_MAX_SYMBOLS);
    assert_ok(card_open(&gpu, tested_card.driver, 0));
    assert_ok(card_queue_open(&queue, gpu));
    assert_ok(card_alloc(gpu, CARD_MEMORY, &on_card, sizeof image));
    assert_ok(card_alloc(gpu, CARD_MEMORY, &space, n_space_bytes));
    image.batch.spaces = (demap_work_spaces){space, NULL, n_space_bytes, 1};
    point_at(on_card);
    card_copy(queue, on_card, &image, sizeof image);
    card_launch(queue, &demap_kernel, 1, on_card);
    card_copy(queue, &image, on_card, sizeof image);
    assert_ok(card_queue_wait(queue));
    point_at(&image);
    ck_assert_uint_eq(image.is_taken, 0);
    card_free(gpu, CARD_MEMORY, space);
    card_free(gpu, CARD_MEMORY, on_card);
    card_queue_close(queue);
    card_close(gpu);
}

/* From liquid-dsp's name, or a MODCOD's. */
static void make_constellation(constellation *table, const char *name)
{
    if (!strchr(name, '/')) {
        assert_ok(constellation_from_liquid(table, name));
        return;
    }
    dvbs2_mode mode;
    assert_ok(dvbs2_mode_of_name(&mode, name, false, false));
    dvbs2_constellation(table, &mode);
}

/* Its code has no message, so it is never undecodable. */
static void describe_frame(const char *scheme, bool has_pilots)
{
    memset(&image, 0, sizeof image);
    make_constellation(&image.table, scheme);
    for (size_t i = 0; i < N_SYNC; i++)
        image.known[i] = UINT64_C(0x034776C7272895B0) >> i & 1 ? -1 : 1;
    demap_job *job = &image.job;
    job->known[0] = (known_run){0, N_SYNC, image.known};
    for (size_t pilot = 1; pilot <= N_PILOTS; pilot++)
        job->known[pilot] = (known_run){N_SYNC + pilot * PILOT_SPACING, 1, image.known};
    job->frame = (symbol_frame){.n_symbols = has_pilots ? N_SYMBOLS : N_SYMBOLS - N_PILOTS,
                                .n_known_runs = has_pilots ? 1 + N_PILOTS : 1,
                                .carrier.frequency_error = 1e-3,
                                .order = llr_order_as_sent(image.table.n_bits)};
    job->timing.n_symbols = job->frame.n_symbols;
    image.code.n_sent = N_DATA * image.table.n_bits;
}

static void send_frame(const symbol_channel *path, const uint8_t *bits)
{
    const demap_job *job = &image.job;
    const known_run *run = job->known, *end = run + job->frame.n_known_runs;
    for (size_t i = 0, n_bits = 0; i < job->frame.n_symbols; i++) {
        run += run < end && i == run->first + run->n_symbols;
        const bool is_known = run < end && i >= run->first;
        unsigned label = 0;
        for (unsigned bit = 0; !is_known && bit < image.table.n_bits; bit++)
            label = label << 1 | get_bit(bits, n_bits++);
        received[i] = is_known ? image.known[i - run->first] : image.table.points[label];
    }
    add_symbol_noise(received, job->frame.n_symbols, path);
    add_symbol_carrier(received, job->frame.n_symbols, path);
    image.job.frame.carrier.frequency = path->frequency + 1e-4;
}

static void lend_bare_symbols(void)
{
    frame_timing *timing = &image.job.timing;
    timing->first_symbol = 500;
    timing->n_pages = divide_up(timing->first_symbol + timing->n_symbols, PAGE_PERIODS);
    for (size_t page = 0; page < timing->n_pages; page++)
        timing->pages[page] = (timed_page){.first_symbol = page * PAGE_PERIODS, .n_symbols = PAGE_PERIODS};
    for (size_t i = 0, place = timing->first_symbol; i < timing->n_symbols; i++, place++)
        pairs_in_rows(image.rows[place / PAGE_PERIODS]).even[place % PAGE_PERIODS] = received[i];
}

static void demodulate_on_host(int8_t *llr, demodulator_result *result, float complex *plot, size_t *n_points)
{
    symbol_frame frame = image.job.frame;
    frame.symbols = received;
    frame.known = image.job.known;
    demodulator *on_host = demodulator_create(N_SYMBOLS);
    ck_assert(on_host && demodulate(on_host, &frame, 0, llr, result));
    *n_points = demodulator_plot(on_host, plot, DEMAP_PLOT_POINTS);
    demodulator_destroy(on_host);
}

static const struct {
    const char *scheme;
    double esn0_db, needed_db;
    enum { STEADY, FADED, SILENT } fault;
} frames[] = {
    {"psk8", 11, 8, STEADY},
    {"apsk32", 16, 16, FADED},
    {"psk8", 8.2, 8, STEADY},
    {"bpsk", 3, 0, STEADY},
    {"qpsk", 1, 1, STEADY},
    {"qpsk", 9, 1, FADED},
    {"qpsk", 9, 1, SILENT},
    {"ask4", 12, 9, STEADY},
    {"qam16", 13, 13, STEADY},
    {"apsk16", 14, 10, FADED},
    {"qam64", 19, 15, STEADY},
    {"arb64vt", 24, 20, STEADY},
    {"sqam128", 22, 22, STEADY},
    {"apsk256", 28, 24, STEADY},
    {"qam256", 25, 25, STEADY},
    {"8apsk-5/9-l", 5, 4.7, STEADY},
    {"256apsk-2/3-l", 20, 17.2, STEADY},
    {"256apsk-3/4", 20, 19.6, STEADY},
};

START_TEST(any_constellation_gives_the_llrs_of_the_host)
{
    static uint8_t bits[MAX_LLRS / 8];
    static int8_t expected[MAX_LLRS];
    describe_frame(frames[_i].scheme, _i % 2);
    image.job.frame.needed_esn0 = powf(10, (float)frames[_i].needed_db / 10);
    random_fill_bytes(bits, sizeof bits, (random_sequence){.seed = _i});
    send_frame(&(symbol_channel){frames[_i].esn0_db, -0.1, 0, 0.05, _i}, bits);
    for (size_t i = 0; i < N_SYMBOLS; i++)
        received[i] *= frames[_i].fault == SILENT ? 0 : frames[_i].fault == FADED && i > 2500 ? 0.4f : 1;
    lend_bare_symbols();
    run_job();

    demodulator_result result;
    float complex plot[DEMAP_PLOT_POINTS];
    size_t n_points, n_unlike = 0;
    demodulate_on_host(expected, &result, plot, &n_points);
    for (size_t i = 0; i < image.code.n_sent; i++) {
        n_unlike += image.llr[i] != expected[i];
        if (abs(image.llr[i] - expected[i]) > 1)
            ck_abort_msg("%s: LLR %zu is %d, not %d", frames[_i].scheme, i, image.llr[i], expected[i]);
    }
    ck_assert_uint_lt(n_unlike, image.code.n_sent / 20);
    ck_assert(!image.report.is_undecodable && isnan(image.report.result.esn0_db) == isnan(result.esn0_db));
    ck_assert(!(fabsf(image.report.result.esn0_db - result.esn0_db) > 0.01f));
    ck_assert_double_eq_tol(image.report.result.frequency, result.frequency, 1e-7);
    ck_assert_uint_eq(image.report.n_plot_points, n_points);
    for (size_t i = 0; i < n_points; i++)
        ck_assert_float_lt(cabsf(image.report.plot[i] - plot[i]), 0.01f);
}
END_TEST

START_TEST(a_hopeless_frame_becomes_the_codeword_of_zeros)
{
    static uint8_t bits[MAX_LLRS / 8];
    static int8_t expected[MAX_LLRS];
    qcrx_code *code = NULL;
    assert_ok(qcrx_code_open(&code, "wifi-1944-1/2", NULL));
    describe_frame("qpsk", false);
    image.code = *code;
    memcpy(image.circulants, code->circulants, code->n_circulants * sizeof *code->circulants);
    memcpy(image.sent_of_column, code->sent_of_column, code->n * sizeof *code->sent_of_column);
    random_fill_bytes(bits, sizeof bits, (random_sequence){.seed = 1});
    send_frame(&(symbol_channel){.esn0_db = _i ? 3 : -4, .seed = 1}, bits);
    image.job.frame.needed_esn0 = 1.3f;
    lend_bare_symbols();
    run_job();

    float complex plot[DEMAP_PLOT_POINTS];
    demodulate_on_host(expected, &(demodulator_result){0}, plot, &(size_t){0});
    ck_assert(is_undecodable(code, expected) == !_i && image.report.is_undecodable == !_i);
    size_t n_sure_zeros = 0;
    for (size_t i = 0; i < code->n_sent; i++)
        n_sure_zeros += image.llr[i] == INT8_MAX;
    ck_assert((n_sure_zeros == code->n_sent) == !_i);
    qcrx_code_close(code);
}
END_TEST

/* The clock gains or loses a symbol every few segments, and the mixer may have moved since. */
START_TEST(symbols_are_interpolated_as_on_the_host)
{
    const int step = (_i % 2 ? -1 : 1) * OFFSET_STEPS_PER_PERIOD / 7;
    describe_frame("qpsk", false);
    interpolator_init(&image.taps);
    period_pool *pool = period_pool_create(N_PAGES);
    symbol_store *store = symbol_store_create(&image.taps, N_PAGES);
    ck_assert(pool && store);
    period_page *pages[N_PAGES];
    period_pool_take(pool, pages, N_PAGES);
    period_pool_keep(pool, pages, N_PAGES);
    for (size_t page = 0; page < N_PAGES; page++) {
        add_symbol_noise(image.rows[page], COUNT_OF(image.rows[page]), &(symbol_channel){.seed = page});
        memcpy(period_page_rows(pages[page]), image.rows[page], sizeof image.rows[page]);
    }
    symbol_offset offsets[N_PAGES * PAGE_SEGMENTS];
    for (size_t i = 0, phase = 0; i < COUNT_OF(offsets);
         i++, phase = (phase + step) % OFFSET_STEPS_PER_PERIOD)
        offsets[i] = (symbol_offset)((int)phase + step);
    symbol_store_append(store, pages, (size_t)N_PAGES * PAGE_PERIODS);
    symbol_store_time(store, offsets, COUNT_OF(offsets));
    symbol_store_turn(store, _i / 2 ? 0.003 : 0);

    frame_timing timing;
    symbol_store_lend(store, 777, image.job.frame.n_symbols, &timing);
    image.job.timing = timing;
    image.job.is_mirrored = _i % 2;
    run_job();
    frame_timing_interpolate(&timing, received);
    for (size_t i = 0; i < image.job.frame.n_symbols; i++)
        if (!(cabsf(image.symbols[i] - (_i % 2 ? conjf(received[i]) : received[i])) < 2e-3f))
            ck_abort_msg("symbol %zu", i);
    symbol_store_destroy(store);
    period_pool_destroy(pool);
}
END_TEST

void add_demap_checks(TCase *tests)
{
    const bool is_slow = tested_card.is_slow;
    tcase_add_loop_test(tests, any_constellation_gives_the_llrs_of_the_host, 0,
                        is_slow ? 2 : COUNT_OF(frames));
    tcase_add_loop_test(tests, a_hopeless_frame_becomes_the_codeword_of_zeros, 0, is_slow ? 1 : 2);
    tcase_add_loop_test(tests, symbols_are_interpolated_as_on_the_host, is_slow ? 3 : 0, 4);
}
