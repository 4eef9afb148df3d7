/* VL-SNR's parts, and whole receptions. tests/e2e/test_vlsnr.py has GNU Radio's signals. */
#include <stdlib.h>

#include "base/arith.h"
#include "base/bit_copy.h"
#include "base/random.h"
#include "rx/dsp/acquire/search_ration.h"
#include "rx/dvbs2/options.h"
#include "rx/dvbs2/stream/bch.h"
#include "rx/dvbs2/vlsnr/format.h"
#include "rx/dvbs2/vlsnr/grid_detector.h"
#include "support/harness.h"
#include "support/reception.h"
#include "support/symbol_channel.h"

static const double HARDEST_ESN0_DB = -8.9;

START_TEST(data_and_pilots_fill_each_frame)
{
    const dvbs2_mode mode = dvbs2_mode_of_vlsnr(&vlsnr_rows[_i]);
    vlsnr_pilots blocks[VLSNR_MAX_PILOT_BLOCKS];
    size_t n_symbols = DVBS2_HEADER_SYMBOLS + VLSNR_HEADER_SYMBOLS + mode.n_data_symbols;
    for (size_t i = vlsnr_list_pilots(blocks, mode.vlsnr); i-- > 0;)
        n_symbols += blocks[i].n_symbols;
    ck_assert(mode.kind != DVBS2_DATA || n_symbols == mode.n_symbols);
    for (const vlsnr_row *other = vlsnr_rows; other < mode.vlsnr; other++)
        ck_assert_int_eq(__builtin_popcount(other->inverted_runs ^ mode.vlsnr->inverted_runs),
                         VLSNR_N_RUNS / 2);
}
END_TEST

START_TEST(bits_are_copied_from_and_to_any_place)
{
    uint8_t in[6], before[6], out[6];
    random_fill_bytes(in, sizeof in, (random_sequence){.seed = 1});
    random_fill_bytes(before, sizeof before, (random_sequence){.seed = 2});
    for (size_t i = 0; i < 9 * 9 * 41; i++) {
        const size_t from = i % 9, to = i / 9 % 9, n_bits = i / 81;
        copy_bits(memcpy(out, before, sizeof out), to, in, from, n_bits);
        size_t n_wrong = 0;
        for (size_t bit = 0; bit < 8 * sizeof out; bit++)
            n_wrong += get_bit(out, bit) !=
                       (bit >= to && bit < to + n_bits ? get_bit(in, from + bit - to) : get_bit(before, bit));
        ck_assert_uint_eq(n_wrong, 0);
    }
}
END_TEST

START_TEST(bch_corrects_twelve_bits_of_a_medium_frame)
{
    enum { N_BITS = 5840, N_BYTES = N_BITS / 8, MAX_ERRORS = 12 };
    const bch_code *code = bch_code_for(DVBS2_MEDIUM_BITS, MAX_ERRORS);
    ck_assert_uint_eq(bch_parity_bits(code), 180);
    uint8_t sent[N_BYTES], received[N_BYTES];
    random_fill_bytes(sent, N_BYTES, (random_sequence){.seed = 1});
    bch_encode(code, sent, N_BYTES);
    for (int n_errors = 0; n_errors <= MAX_ERRORS + 1; n_errors++) {
        memcpy(received, sent, N_BYTES);
        for (int i = 0; i < n_errors;
             i++) /* The last bit, the first of the parity, and on into the message. */
            xor_bit(received, N_BITS - 1 - 179 * i, 1);
        ck_assert_int_eq(bch_decode(code, received, N_BYTES),
                         n_errors > MAX_ERRORS ? BCH_UNCORRECTABLE : n_errors);
        ck_assert(n_errors > MAX_ERRORS || memcmp(received, sent, N_BYTES) == 0);
    }
}
END_TEST

START_TEST(a_fruitless_search_takes_its_share_in_whole_bursts)
{
    enum { STEP_SYMBOLS = 3000, N_STEPS = 100000 };
    search_ration ration = {0};
    size_t n_searched = 0, n_in_a_row = 0;
    for (size_t step = 0; step < N_STEPS; step++) {
        search_ration_earn(&ration, STEP_SYMBOLS);
        const bool searches = search_ration_spend(&ration, STEP_SYMBOLS, _i);
        if (!searches && n_in_a_row > 0)
            ck_assert_uint_gt(n_in_a_row * STEP_SYMBOLS, DVBS2_MAX_FRAME_SYMBOLS);
        n_in_a_row = searches ? n_in_a_row + 1 : 0;
        n_searched += searches;
    }
    ck_assert_double_eq_tol((double)n_searched / N_STEPS, 1.0 / RATION_PARTS, 0.002);
}
END_TEST

static void read_symbols(const void *source, double instant, size_t count, float complex *values)
{
    memcpy(values, (const float complex *)source + lrint(instant), count * sizeof *values);
}

START_TEST(the_grid_finds_only_headers_that_lie_on_it)
{
    enum { FIRST = 1000, N_SYMBOLS = FIRST + VLSNR_DETECTOR_PERIODS + VLSNR_DETECTOR_REACH };
    const bool inverted = _i & 1, is_on_grid = _i & 2;
    const size_t place = (107 + _i) * FRAME_GRID_SYMBOLS + (is_on_grid ? 0 : 5);
    const double frequency = 0.01;
    float complex symbols[N_SYMBOLS] = {0};
    vlsnr_header_symbols(symbols + place, &vlsnr_rows[4]);
    for (size_t i = 0; i < N_SYMBOLS; i++)
        symbols[i] = (inverted ? conjf(symbols[i]) : symbols[i]) * cexp(2 * M_PI * I * frequency * (double)i);
    add_symbol_noise(symbols, N_SYMBOLS, &(symbol_channel){.esn0_db = HARDEST_ESN0_DB, .seed = _i});

    vlsnr_reader reader;
    vlsnr_reader_init(&reader);
    const frame_clock clock = frame_clock_start(1, true);
    const frame_grid grid = {&(vlsnr_sighting){.inverted = inverted, .score = 100}, &clock, frequency};
    vlsnr_sighting found;
    ck_assert(vlsnr_detect_on_grid(&reader, &(symbol_sampler){read_symbols, symbols, true}, grid, FIRST,
                                   &found) == is_on_grid);
    ck_assert(!is_on_grid || (found.row == &vlsnr_rows[4] && found.instant == (double)place));
}
END_TEST

static known_signal make_vlsnr_signal(const char *modcods, size_t n_frames, channel_options path)
{
    path.rolloff = path.rolloff > 0 ? path.rolloff : 0.2;
    path.delay_symbols += SIGNAL_LEAD_IN_SYMBOLS;
    path.has_noise = true;
    path.gain_db = -24;
    return generate_signal(
        (signal_generator_options){.transmitter = &dvbs2_transmitter,
                                   .payload = {.modcods = modcods, .n_frames = n_frames, .seed = path.seed},
                                   .channel = path});
}

typedef struct {
    packet_list packets;
    qcrx_receiver_status status;
} outcome;

/* With a gap marked at `gap`, unless that is 0. */
static outcome receive(const known_signal *signal, const char *sample_rate, size_t gap)
{
    qcrx_receiver *rx = NULL;
    assert_ok(qcrx_receiver_create(
        &rx, NULL,
        OPTIONS({"sample-rate", sample_rate}, {"symbol-rate", "1M"}, {"frontend", "fast"}, CPU_OPTIONS)));
    outcome found = {0};
    push_and_pull(rx, signal->samples, gap, 50000, &found.packets);
    if (gap)
        assert_ok(qcrx_receiver_mark_gap(rx, 0));
    push_and_pull(rx, signal->samples + gap, signal->n_samples - gap, 50000, &found.packets);
    assert_ok(qcrx_receiver_flush(rx));
    pull_to_the_end(rx, &found.packets);
    found.status = status_of(rx);
    qcrx_receiver_destroy(rx);
    return found;
}

static qcrx_receiver_status assert_all_arrives(known_signal *signal, const char *sample_rate)
{
    outcome found = receive(signal, sample_rate, 0);
    assert_same_bytes(&found.packets, &signal->sent);
    ck_assert_uint_eq(found.status.n_frames_failed, 0);
    ck_assert_uint_eq(found.status.n_sync_losses, 0);
    packet_list_free(&found.packets);
    signal_free(signal);
    return found.status;
}

static const struct {
    const char *sample_rate;
    channel_options path;
    bool inverted;
} paths[] = {
    {"2M", {2, .rolloff = 0.05, .cfo = 0.05, .sco_ppm = 20}, false},
    {"3.3M", {3.3, .rolloff = 0.35, .cfo = -0.3, .sco_ppm = -250}, true},
    {"1.3M", {1.3, .cfo = 0.03, .sco_ppm = 100, .phase_noise_deg = 0.3}, false},
    {"1M", {1, .cfo = 0.11}, true},
};

START_TEST(the_weakest_mode_arrives_from_its_first_frame)
{
    channel_options path = paths[_i].path;
    path.esn0_db = HARDEST_ESN0_DB;
    path.seed = _i;
    known_signal signal = make_vlsnr_signal("bpsk-s-1/5", 3, path);
    for (size_t i = 0; paths[_i].inverted && i < signal.n_samples; i++)
        signal.samples[i] = conjf(signal.samples[i]);
    const qcrx_receiver_status status = assert_all_arrives(&signal, paths[_i].sample_rate);
    ck_assert(status.inverted == paths[_i].inverted);
    ck_assert_double_eq_tol(status.esn0_db, HARDEST_ESN0_DB, 1);
    ck_assert_double_eq_tol(status.cfo_hz, (paths[_i].inverted ? -1e6 : 1e6) * path.cfo, 150);
    ck_assert_str_eq(status.mode, "BPSK-S 1/5 short pilots");
}
END_TEST

/* A medium frame leaves the frames after it half a byte out of step. Strong BPSK is full of false headers. */
static const struct {
    const char *modcods;
    size_t n_frames;
    double esn0_db;
} mixtures[] = {
    {"bpsk-s-11/45,dummy,reserved-255,vlsnr-dummy,bpsk-s-1/5", 6, -7.3},
    {"bpsk-1/5:short,dummy,dummy,dummy,bpsk-1/5:medium,dummy", 11, -5},
    {"qpsk-1/4:short,bpsk-1/3,qpsk-11/45,dummy,qpsk-2/9,qpsk-1/4:short", 7, -1},
    {"bpsk-11/45,16apsk-3/4:pilots,bpsk-4/15,8psk-3/5:short,vlsnr-dummy,bpsk-1/3", 6, 30},
};

START_TEST(they_mix_with_other_frames)
{
    known_signal signal = make_vlsnr_signal(
        mixtures[_i].modcods, mixtures[_i].n_frames,
        (channel_options){2, .cfo = 0.05, .sco_ppm = 80, .esn0_db = mixtures[_i].esn0_db, .seed = _i});
    assert_all_arrives(&signal, "2M");
}
END_TEST

START_TEST(a_tone_far_stronger_than_the_carrier_is_cancelled)
{
    channel_options path = {2, .cfo = 0.05, .esn0_db = HARDEST_ESN0_DB, .seed = 1};
    assert_ok(channel_steps_parse(&path.steps, "cw:-20:0.13"));
    known_signal signal = make_vlsnr_signal("bpsk-s-1/5", 3, path);
    assert_all_arrives(&signal, "2M");
}
END_TEST

/* At one sample a symbol and no offset, so that a header is simple to replace. */
START_TEST(they_may_bear_another_pls_of_their_length)
{
    enum { N_FRAMES = 15, SET_1_LABEL = 45, SET_2_LABEL = 93 };
    known_signal signal = make_vlsnr_signal("qpsk-1/2:pilots,bpsk-1/3:medium,bpsk-1/3:short", N_FRAMES,
                                            (channel_options){1, .esn0_db = 20, .seed = 1});
    float complex *frame = signal.samples + SIGNAL_LEAD_IN_SYMBOLS;
    for (size_t i = 0; i < N_FRAMES; i++) {
        float complex sent[DVBS2_HEADER_SYMBOLS], label[DVBS2_HEADER_SYMBOLS];
        dvbs2_header_symbols(sent, i % 3 == 1 ? DVBS2_VLSNR_SET_1_PLS : DVBS2_VLSNR_SET_2_PLS);
        dvbs2_header_symbols(label, i % 3 == 1 ? SET_1_LABEL : SET_2_LABEL);
        for (size_t symbol = 0; i % 3 > 0 && symbol < DVBS2_HEADER_SYMBOLS; symbol++)
            frame[symbol] *= label[symbol] * conjf(sent[symbol]);
        frame += i % 3 == 2 ? DVBS2_VLSNR_SET_2_SYMBOLS : DVBS2_MAX_FRAME_SYMBOLS;
    }
    assert_all_arrives(&signal, "1M");
}
END_TEST

START_TEST(lost_samples_cost_only_their_frame)
{
    enum { N_FRAMES = 6, N_LOST = 1001, FRAME_PACKETS = 2 };
    const bool is_reported = _i == 1, has_dummies = _i == 2;
    known_signal signal = make_vlsnr_signal(
        has_dummies ? "bpsk-s-1/5,dummy,dummy" : "bpsk-s-1/5", N_FRAMES * (has_dummies ? 3 : 1),
        (channel_options){2, .cfo = 0.05, .sco_ppm = 20, .esn0_db = HARDEST_ESN0_DB, .seed = _i});
    const size_t gap = signal.n_samples * 7 / 12;
    signal.n_samples -= N_LOST;
    memmove(signal.samples + gap, signal.samples + gap + N_LOST,
            (signal.n_samples - gap) * sizeof *signal.samples);
    outcome found = receive(&signal, "2M", is_reported ? gap : 0);
    ck_assert_uint_eq(found.status.n_frames - found.status.n_frames_failed, N_FRAMES - 1);
    ck_assert_uint_eq(found.status.n_sync_losses, 1);
    ck_assert_uint_ge(found.packets.n_packets + FRAME_PACKETS + 1, signal.sent.n_packets);
    packet_list_free(&found.packets);
    signal_free(&signal);
}
END_TEST

START_TEST(a_carrier_that_comes_after_long_noise_loses_nothing)
{
    known_signal signal = make_vlsnr_signal(
        "bpsk-s-1/5", 5,
        (channel_options){2, .cfo = 0.05, .delay_symbols = 300000, .esn0_db = HARDEST_ESN0_DB, .seed = 1});
    assert_all_arrives(&signal, "2M");
}
END_TEST

void add_tests(TCase *tests)
{
    const bool is_slow = getenv("QCRX_FEW_CASES");
    tcase_add_loop_test(tests, data_and_pilots_fill_each_frame, 0, VLSNR_N_HEADERS);
    tcase_add_test(tests, bits_are_copied_from_and_to_any_place);
    tcase_add_test(tests, bch_corrects_twelve_bits_of_a_medium_frame);
    tcase_add_loop_test(tests, a_fruitless_search_takes_its_share_in_whole_bursts, 0, 2);
    tcase_add_loop_test(tests, the_grid_finds_only_headers_that_lie_on_it, 0, 4);
    tcase_add_loop_test(tests, the_weakest_mode_arrives_from_its_first_frame, 0,
                        is_slow ? 1 : COUNT_OF(paths));
    tcase_add_loop_test(tests, they_mix_with_other_frames, is_slow ? COUNT_OF(mixtures) - 1 : 0,
                        COUNT_OF(mixtures));
    if (is_slow)
        return;
    tcase_add_test(tests, a_tone_far_stronger_than_the_carrier_is_cancelled);
    tcase_add_test(tests, they_may_bear_another_pls_of_their_length);
    tcase_add_loop_test(tests, lost_samples_cost_only_their_frame, 0, 3);
    tcase_add_test(tests, a_carrier_that_comes_after_long_noise_loses_nothing);
}
