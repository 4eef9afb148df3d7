/* The demap stage against a receiver that is told the carrier and the levels. */
#include <math.h>

#include "base/arith.h"
#include "base/random.h"
#include "rx/dvbs2/demap/demap.h"
#include "support/harness.h"
#include "support/plframe_link.h"

/* Near any threshold a decibel is worth 0.04 to 0.07 bits of each code bit, so this errs on the strict side.
 */
#define INFORMATION_PER_DB 0.04

static dvbs2_demapper *tables;
static demodulator *scratch;
static sent_plframe sent;
static int8_t llr[DVBS2_NORMAL_BITS];

static void set_up(void)
{
    assert_ok(dvbs2_demapper_create(&tables, &(waveform_options){0}));
    scratch = dvbs2_demap_scratch_create();
    ck_assert_ptr_nonnull(scratch);
}

static void tear_down(void)
{
    demodulator_destroy(scratch);
    dvbs2_demapper_destroy(tables);
}

/* Hands the frame on with the frequency only as good as one header gives it, and no drift. */
static double send(const char *name, bool is_short, bool has_pilots, double margin_db, symbol_channel channel)
{
    dvbs2_mode mode;
    assert_ok(dvbs2_mode_of_name(&mode, name, is_short, has_pilots));
    channel.esn0_db = mode.ideal_esn0_db + margin_db;
    channel.frequency = 0.05;
    send_plframe(&sent, &mode, &channel);
    const double deviation = 4.6e-4 * pow(10, -channel.esn0_db / 20);
    sent.frame.carrier = (carrier_estimate){channel.frequency + 1.5 * deviation, 0, 4 * deviation};
    return channel.esn0_db;
}

static double loss_db(unsigned attempt)
{
    ck_assert(dvbs2_demap(tables, scratch, &sent.frame, attempt, llr));
    return (sent.ideal_information - llr_information(llr, sent.bits, sent.frame.mode.n_code_bits)) /
           INFORMATION_PER_DB;
}

START_TEST(every_modcod_is_near_ideal_at_its_threshold)
{
    const char *name = dvbs2_modcod_name(1 + _i / 2);
    const bool has_pilots = _i % 2;
    const double esn0_db = send(name, false, has_pilots, 0.2, (symbol_channel){.seed = _i});
    const double given_frequency = sent.frame.carrier.frequency, loss = loss_db(0);
    ck_assert_msg(loss < 0.08, "%s, pilots %d: %.3f dB", name, has_pilots, loss);
    ck_assert_double_eq_tol(given_frequency + sent.frame.base.cfo_hz, 0.05, 4e-6);
    ck_assert_double_eq_tol(sent.frame.base.esn0_db, esn0_db, 0.8);
}
END_TEST

static const struct {
    const char *why, *modcod;
    bool is_short, has_pilots;
    double margin_db, drift, walk_deg, most_loss_db;
} carriers[] = {
    {"little to go by", "qpsk-1/4", true, false, 0.8, 0, 0, 0.2},
    {"little to go by", "8psk-3/5", true, false, 0.8, 0, 0, 0.2},
    {"little to go by", "16apsk-2/3", true, false, 0.8, 0, 0, 0.2},
    {"phase noise", "8psk-3/5", false, false, 0.8, 0, 0.2, 0.4},
    {"phase noise", "32apsk-3/4", false, false, 0.8, 0, 0.2, 0.2},
    {"heavy phase noise", "qpsk-1/4", false, true, 2, 0, 0.4, 0.5},
    {"heavy phase noise", "32apsk-3/4", false, true, 2, 0, 0.4, 0.6},
    {"5 kHz/s at 1 Mbaud, quickly", "qpsk-1/2", false, true, 2, 5e-9, 0, 0.1},
    {"5 kHz/s at 1 Mbaud, thoroughly", "8psk-3/5", false, true, 0.2, 5e-9, 0, 0.1},
};

START_TEST(hard_carriers_cost_little)
{
    for (uint64_t seed = 1; seed <= 4; seed++) {
        send(carriers[_i].modcod, carriers[_i].is_short, carriers[_i].has_pilots, carriers[_i].margin_db,
             (symbol_channel){.drift = carriers[_i].drift, .walk_deg = carriers[_i].walk_deg, .seed = seed});
        const double loss = loss_db(0);
        ck_assert_msg(loss < carriers[_i].most_loss_db, "%s, %s, seed %d: %.3f dB", carriers[_i].modcod,
                      carriers[_i].why, (int)seed, loss);
    }
}
END_TEST

/* The allowance is for what the damage itself destroys. */
static const struct {
    const char *why;
    size_t first, count;
    float gain;
    double most_loss_db;
} damages[] = {
    {"gain step up", 5003, 100000, 10, 0.2},
    {"gain step down", 7777, 100000, 0.1f, 0.2},
    {"small gain step", 6000, 100000, 1.2f, 0.2},
    {"silence", 4100, 100, 0, 0.45},
    {"silent header", 0, 100, 0, 0.3},
    {"impulse", 9001, 1, 1e6f, 0.3},
    {"overflow", 9001, 20, INFINITY, 0.35},
    {"very quiet", 0, 100000, 1e-15f, 0.1},
    {"very loud", 0, 100000, 1e15f, 0.1},
};
static const char *const damaged_modcods[] = {"qpsk-1/2", "8psk-3/4", "32apsk-3/4"};

START_TEST(damage_stays_where_it_is)
{
    for (size_t modcod = 0; modcod < COUNT_OF(damaged_modcods); modcod++) {
        send(damaged_modcods[modcod], false, true, 2, (symbol_channel){.seed = _i});
        for (size_t i = damages[_i].first;
             i < MIN(damages[_i].first + damages[_i].count, COUNT_OF(sent.frame.symbols)); i++)
            sent.frame.symbols[i] *= damages[_i].gain;
        const double loss = loss_db(0);
        ck_assert_msg(loss < damages[_i].most_loss_db, "%s, %s: %.3f dB", damaged_modcods[modcod],
                      damages[_i].why, loss);
    }
}
END_TEST

START_TEST(a_fade_is_not_believed)
{
    enum { FIRST = 6000, COUNT = 2000 };
    const double esn0_db = send(damaged_modcods[_i], false, true, 2, (symbol_channel){.seed = 1});
    for (size_t i = FIRST; i < FIRST + COUNT; i++)
        sent.frame.symbols[i] *= 0.05f;
    add_symbol_noise(sent.frame.symbols + FIRST, COUNT, &(symbol_channel){.esn0_db = esn0_db, .seed = 2});
    const double faded_db =
        sent.ideal_information * COUNT / (double)sent.frame.mode.n_symbols / INFORMATION_PER_DB;
    ck_assert_double_lt(loss_db(0), faded_db + 0.4);
}
END_TEST

START_TEST(apsk_may_be_quieter_than_its_pilots)
{
    send("32apsk-3/4", true, true, 0.5, (symbol_channel){.seed = 1});
    for (size_t i = 0; i < sent.frame.mode.n_data_symbols; i++)
        sent.frame.symbols[dvbs2_data_symbol_place(&sent.frame.mode, i)] *= 0.79f;
    ck_assert_double_lt(loss_db(0), 0.15);
}
END_TEST

START_TEST(mean_esn0_is_right_even_where_nothing_decodes)
{
    enum { N_FRAMES = 16 };
    for (int margin_db = -6; margin_db <= 12; margin_db += 9) {
        double error_db = 0;
        for (uint64_t seed = 0; seed < N_FRAMES; seed++) {
            error_db -= send(damaged_modcods[_i], true, true, margin_db, (symbol_channel){.seed = seed});
            loss_db(0);
            error_db += sent.frame.base.esn0_db;
        }
        ck_assert_double_eq_tol(error_db / N_FRAMES, 0, 0.3);
    }
}
END_TEST

START_TEST(only_a_frame_with_a_chance_is_tried_again)
{
    send("8psk-3/5", true, false, -1, (symbol_channel){.seed = 1});
    ck_assert(!dvbs2_demap(tables, scratch, &sent.frame, 1, llr));

    send("8psk-3/4", false, true, 3, (symbol_channel){.seed = 1});
    sent.frame.carrier = (carrier_estimate){0.0504, 0, 1e-5}; /* Sure of itself, and wrong. */
    ck_assert_double_gt(loss_db(0), 3);
    ck_assert_double_lt(loss_db(1), 0.05);
    ck_assert(!dvbs2_demap(tables, scratch, &sent.frame, 2, llr));
}
END_TEST

START_TEST(silence_says_nothing)
{
    static const int8_t nothing[DVBS2_NORMAL_BITS];
    send(damaged_modcods[_i], false, true, 2, (symbol_channel){.seed = 1});
    loss_db(0);
    memset(sent.frame.symbols, 0, sizeof sent.frame.symbols);
    loss_db(0);
    ck_assert(memcmp(llr, nothing, sizeof llr) == 0);
    ck_assert(isnan(sent.frame.base.esn0_db));
    ck_assert(!dvbs2_demap(tables, scratch, &sent.frame, 1, llr));
}
END_TEST

/* Any bit patterns, NaN and infinity among them, anywhere in any frame, and a carrier known not at all. */
START_TEST(garbage_gives_llrs_and_runs_out_of_attempts)
{
    const random_words draw = random_block((random_sequence){.seed = _i}, 0);
    const unsigned modcod = 1 + draw.word[0] % DVBS2_N_S2_MODCODS;
    send(dvbs2_modcod_name(modcod), !strstr(dvbs2_modcod_name(modcod), "9/10"), _i % 2, 3,
         (symbol_channel){.seed = _i});
    const size_t first = draw.word[1] % sent.frame.mode.n_symbols;
    const size_t count = draw.word[2] % (sent.frame.mode.n_symbols - first) >> draw.word[3] % 10;
    random_fill_bytes((uint8_t *)(sent.frame.symbols + first), count * sizeof(float complex),
                      (random_sequence){.seed = _i});
    sent.frame.carrier.frequency_error = _i % 8 ? 0 : INFINITY;

    memset(llr, INT8_MIN, sizeof llr);
    unsigned attempt = 0;
    while (dvbs2_demap(tables, scratch, &sent.frame, attempt, llr))
        ck_assert_uint_le(++attempt, DVBS2_DEMAP_ATTEMPTS);
    ck_assert_ptr_null(memchr(llr, INT8_MIN, sent.frame.mode.n_code_bits));
    ck_assert(isfinite(sent.frame.base.cfo_hz));
}
END_TEST

START_TEST(llrs_do_not_depend_on_earlier_frames)
{
    static int8_t first[DVBS2_NORMAL_BITS];
    send("16apsk-2/3", true, false, 0.8, (symbol_channel){.seed = 1});
    ck_assert(dvbs2_demap(tables, scratch, &sent.frame, 0, first));
    send("qpsk-1/2", false, true, 3, (symbol_channel){.seed = 2});
    loss_db(0);
    send("16apsk-2/3", true, false, 0.8, (symbol_channel){.seed = 1});
    loss_db(0);
    ck_assert(memcmp(llr, first, DVBS2_SHORT_BITS) == 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    add_sweep(tests, every_modcod_is_near_ideal_at_its_threshold, 2 * DVBS2_N_S2_MODCODS);
    tcase_add_loop_test(tests, hard_carriers_cost_little, 0, COUNT_OF(carriers));
    tcase_add_loop_test(tests, damage_stays_where_it_is, 0, COUNT_OF(damages));
    tcase_add_loop_test(tests, a_fade_is_not_believed, 0, COUNT_OF(damaged_modcods));
    tcase_add_test(tests, apsk_may_be_quieter_than_its_pilots);
    tcase_add_loop_test(tests, mean_esn0_is_right_even_where_nothing_decodes, 0, COUNT_OF(damaged_modcods));
    tcase_add_test(tests, only_a_frame_with_a_chance_is_tried_again);
    tcase_add_loop_test(tests, silence_says_nothing, 0, COUNT_OF(damaged_modcods));
    tcase_add_loop_test(tests, garbage_gives_llrs_and_runs_out_of_attempts, 0, 32);
    tcase_add_test(tests, llrs_do_not_depend_on_earlier_frames);
}
