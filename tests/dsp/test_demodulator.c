/* Short bursts on liquid-dsp's constellations: a sync word, and then only data. */
#include <math.h>

#include "base/arith.h"
#include "base/random.h"
#include "rx/dsp/demod/demodulator.h"
#include "support/harness.h"
#include "support/symbol_channel.h"

enum { N_SYNC = 64, N_DATA = 1000, N_SYMBOLS = N_SYNC + N_DATA };

static constellation table;
static float complex sync_word[N_SYNC], symbols[N_SYMBOLS];
static uint8_t bits[N_DATA];
static int8_t llr[8 * N_DATA];
static double ideal_information;

/* Es/N0 is where each carries about 0.9 bits in a bit. */
static const struct {
    const char *scheme;
    double esn0_db;
    bool is_irregular; /* So its harmonics are faint, and it may need the last attempt. */
} cases[] = {{"bpsk", 3, false},     {"ook", 6, false},      {"qpsk", 6, false},    {"ask4", 12, false},
             {"psk8", 11, false},    {"qam8", 11, false},    {"psk16", 16, false},  {"qam16", 13, false},
             {"apsk32", 16, false},  {"qam32", 17, false},   {"qam64", 19, false},  {"arb64vt", 20, true},
             {"arb32opt", 17, true}, {"sqam128", 22, false}, {"apsk256", 25, true}, {"qam256", 25, false}};

static symbol_frame send(const symbol_channel *channel)
{
    static const known_run known = {0, N_SYNC, sync_word};
    for (size_t i = 0; i < N_SYNC; i++)
        symbols[i] = sync_word[i] = UINT64_C(0x034776C7272895B0) >> i & 1 ? -1 : 1;
    for (size_t i = 0; i < N_DATA; i++) {
        unsigned label = 0;
        for (unsigned bit = 0; bit < table.n_bits; bit++)
            label = label << 1 | get_bit(bits, i * table.n_bits + bit);
        symbols[N_SYNC + i] = table.points[label];
    }
    add_symbol_noise(symbols, N_SYMBOLS, channel);
    const llr_order order = llr_order_as_sent(table.n_bits);
    ideal_llrs(llr, &order, &table, symbols + N_SYNC, N_DATA, channel->esn0_db);
    ideal_information = llr_information(llr, bits, (size_t)N_DATA * table.n_bits);
    add_symbol_carrier(symbols, N_SYMBOLS, channel);
    const double deviation = 7.6e-4 * pow(10, -channel->esn0_db / 20); /* What the sync word gives. */
    return (symbol_frame){
        .symbols = symbols,
        .n_symbols = N_SYMBOLS,
        .known = &known,
        .n_known_runs = 1,
        .constellation = &table,
        .carrier = {channel->frequency - deviation, 0, 4 * deviation},
        .order = order,
    };
}

static double best_information(const symbol_frame *frame, unsigned n_attempts)
{
    demodulator *self = demodulator_create(N_SYMBOLS);
    ck_assert_ptr_nonnull(self);
    demodulator_result result;
    double best = -INFINITY;
    for (unsigned attempt = 0; attempt < n_attempts && demodulate(self, frame, attempt, llr, &result);
         attempt++)
        best = fmax(best, llr_information(llr, bits, (size_t)N_DATA * table.n_bits));
    demodulator_destroy(self);
    return best;
}

START_TEST(any_constellation_is_followed)
{
    assert_ok(constellation_from_liquid(&table, cases[_i].scheme));
    for (uint64_t seed = 1; seed <= 30; seed++) {
        random_fill_bytes(bits, sizeof bits, (random_sequence){.seed = seed});
        const symbol_frame frame = send(&(symbol_channel){cases[_i].esn0_db, -0.1, 0, 0.05, seed});
        const double information =
            best_information(&frame, cases[_i].is_irregular ? DEMODULATOR_ATTEMPTS : 1);
        ck_assert_msg(information > ideal_information - (cases[_i].is_irregular ? 0.02 : 0.01),
                      "%s, seed %d: %.3f for %.3f", cases[_i].scheme, (int)seed, information,
                      ideal_information);
    }
}
END_TEST

START_TEST(data_that_is_mostly_one_point_gets_through_in_the_end)
{
    assert_ok(constellation_from_liquid(&table, _i ? "qam64" : "qam16"));
    for (unsigned fill = 0; fill <= UINT8_MAX; fill += 17) {
        memset(bits, (int)fill, sizeof bits);
        random_fill_bytes(bits, sizeof bits / 10, (random_sequence){.seed = fill});
        const symbol_frame frame = send(&(symbol_channel){_i ? 24 : 17, 0.01, 0, 0, fill});
        const double information = best_information(&frame, DEMODULATOR_ATTEMPTS);
        ck_assert_msg(information > 0.9, "bytes of %u: %.3f", fill, information);
    }
}
END_TEST

START_TEST(liquids_soft_bits_are_worth_less)
{
    assert_ok(constellation_from_liquid(&table, "qam16"));
    random_fill_bytes(bits, sizeof bits, (random_sequence){.seed = 1});
    symbol_frame frame = send(&(symbol_channel){.esn0_db = 7, .seed = 1});
    const double exact = best_information(&frame, 1);
    frame.liquid_soft_bits = true;
    const double liquid = best_information(&frame, 1);
    ck_assert_double_lt(liquid, exact);
    ck_assert_double_gt(liquid, 0.9 * exact);
}
END_TEST

START_TEST(any_constellation_is_followed_through_phase_noise)
{
    assert_ok(constellation_from_liquid(&table, cases[_i].scheme));
    const double walk_deg = 6 / sqrt((double)constellation_size(&table) * table.n_bits);
    for (uint64_t seed = 1; seed <= 4; seed++) {
        random_fill_bytes(bits, sizeof bits, (random_sequence){.seed = seed});
        const double esn0_db = cases[_i].esn0_db + 4 * (double)seed;
        const symbol_frame frame = send(&(symbol_channel){esn0_db, -0.1, 0, walk_deg, seed});
        const double information = best_information(&frame, DEMODULATOR_ATTEMPTS);
        ck_assert_msg(information > 0.9, "%s, seed %d: %.3f", cases[_i].scheme, (int)seed, information);
    }
}
END_TEST

START_TEST(the_walk_is_measured_at_any_level)
{
    static const double walks_deg[] = {1, 2, 3};
    enum { N_FRAMES = 24 };
    assert_ok(constellation_from_liquid(&table, _i % 2 ? "qam16" : "qpsk"));
    const double esn0_db = _i / 2 ? 30 : _i % 2 ? 16 : 8;
    demodulator *self = demodulator_create(N_SYMBOLS);
    ck_assert_ptr_nonnull(self);
    for (size_t i = 0; i < COUNT_OF(walks_deg); i++) {
        double sum_deg = 0;
        for (uint64_t seed = 1; seed <= N_FRAMES; seed++) {
            random_fill_bytes(bits, sizeof bits, (random_sequence){.seed = seed});
            const symbol_frame frame = send(&(symbol_channel){esn0_db, 0.02, 0, walks_deg[i], seed});
            sum_deg += demodulator_measure_walk_deg(self, &frame);
        }
        ck_assert_double_eq_tol(sum_deg / N_FRAMES, walks_deg[i], 0.15 * walks_deg[i]);
    }
    symbol_frame steady = send(&(symbol_channel){.esn0_db = esn0_db, .seed = 1});
    ck_assert_double_lt(demodulator_measure_walk_deg(self, &steady), 0.15);
    memset(symbols, 0, sizeof symbols);
    ck_assert(isnan(demodulator_measure_walk_deg(self, &steady)));
    demodulator_destroy(self);
}
END_TEST

void add_tests(TCase *tests)
{
    add_sweep(tests, any_constellation_is_followed, COUNT_OF(cases));
    add_sweep(tests, data_that_is_mostly_one_point_gets_through_in_the_end, 2);
    add_sweep(tests, any_constellation_is_followed_through_phase_noise, COUNT_OF(cases));
    add_sweep(tests, the_walk_is_measured_at_any_level, 4);
    tcase_add_test(tests, liquids_soft_bits_are_worth_less);
}
