/* Naming scrambling codes, finding them in pilots, and receiving carriers whose code was not given. */
#include <math.h>

#include "base/arith.h"
#include "base/random.h"
#include "rx/dvbs2/options.h"
#include "rx/dvbs2/plheader.h"
#include "rx/dvbs2/scrambling/gold_search.h"
#include "support/harness.h"
#include "support/reception.h"

static dvbs2_pl_scrambler scrambler;
static float work_space[DVBS2_N_ROOTS];

START_TEST(roots_and_gold_numbers_name_the_same_codes)
{
    static const uint32_t pairs[][2] = {{0, 1}, {1, 1 << 17}, {262140, 8}, {DVBS2_MAX_GOLD_CODE, 4}};
    uint32_t code;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        ck_assert_uint_eq(dvbs2_root_of_gold(pairs[i][0]), pairs[i][1]);
        ck_assert(dvbs2_gold_of_root(pairs[i][1], &code) && code == pairs[i][0]);
    }
    ck_assert(!dvbs2_gold_of_root(0, &code) && !dvbs2_gold_of_root(2, &code));
}
END_TEST

/* Each block is at a phase of its own, on a carrier that is 0.002 cycles a symbol off. */
static void make_pilots(pilot_blocks *pilots, size_t n_blocks, double amplitude, uint32_t seed)
{
    static const float complex turns[] = {1, I, -1, -I};
    pilots->n_blocks = n_blocks;
    for (size_t block = 0; block < n_blocks; block++) {
        float noise[2 * DVBS2_PILOT_SYMBOLS];
        random_fill_normals(noise, COUNT_OF(noise), (random_sequence){seed, block, 0});
        const size_t start = pilots->starts[block] = dvbs2_pilot_block_start(block) - DVBS2_HEADER_SYMBOLS;
        for (size_t i = 0; i < DVBS2_PILOT_SYMBOLS; i++)
            pilots->symbols[block][i] =
                amplitude * turns[scrambler.quarter_turns[start + i]] *
                    cexp(I * (double)(seed + block * block) + I * 2 * M_PI * 0.002 * (double)i) +
                M_SQRT1_2 * (noise[2 * i] + I * noise[2 * i + 1]);
    }
}

/* The fewest blocks, and then short and normal QPSK, each under the Es/N0 that any such mode needs. */
static const struct {
    size_t n_blocks;
    double esn0_db;
} frames[] = {{2, 4}, {5, -2.5}, {22, -7}};

START_TEST(one_frame_shows_any_code)
{
    const uint32_t code = _i < 3 ? DVBS2_MAX_GOLD_CODE * _i / 2 : _i * 104729 % DVBS2_MAX_GOLD_CODE;
    assert_ok(dvbs2_pl_scrambler_init(&scrambler, code));
    pilot_blocks pilots;
    make_pilots(&pilots, frames[_i % 3].n_blocks, pow(10, frames[_i % 3].esn0_db / 20), _i);
    ck_assert_uint_eq(likeliest_root(&pilots, work_space), dvbs2_root_of_gold(code));
    ck_assert(pilots_prove(&pilots, &scrambler));
    assert_ok(dvbs2_pl_scrambler_init(&scrambler, code ^ 1));
    ck_assert(!pilots_prove(&pilots, &scrambler));
}
END_TEST

START_TEST(nothing_else_proves_a_code)
{
    enum { NOISE, RANDOM_QPSK, UNSCRAMBLED, SILENT, NOT_FINITE, N_KINDS };
    const int kind = _i % N_KINDS;
    random_fill_bytes(scrambler.quarter_turns, sizeof scrambler.quarter_turns, (random_sequence){_i, 0, 1});
    for (size_t i = 0; i < sizeof scrambler.quarter_turns; i++)
        scrambler.quarter_turns[i] &= kind == UNSCRAMBLED ? 0 : 3;
    pilot_blocks pilots;
    make_pilots(&pilots, frames[_i % 3].n_blocks, kind == NOISE ? 0 : kind == NOT_FINITE ? NAN : 100, _i);
    if (kind == SILENT)
        memset(pilots.symbols, 0, sizeof pilots.symbols);
    uint32_t code = 0;
    dvbs2_gold_of_root(likeliest_root(&pilots, work_space), &code);
    assert_ok(dvbs2_pl_scrambler_init(&scrambler, code));
    ck_assert(!pilots_prove(&pilots, &scrambler));
}
END_TEST

static known_signal make_scrambled(uint32_t gold_code, const char *modcods, size_t n_frames)
{
    return make_signal(&dvbs2_transmitter, &(dvbs2_options){.gold_code = gold_code},
                       (transmitter_options){.modcods = modcods, .n_frames = n_frames, .seed = gold_code});
}

static void expect_whole(qcrx_receiver *rx, uint32_t gold_code, const char *modcods, size_t n_frames)
{
    known_signal signal = make_scrambled(gold_code, modcods, n_frames);
    packet_list received = receive_signal(rx, &signal, 10000);
    assert_same_bytes(&received, &signal.sent);
    const qcrx_receiver_status status = status_of(rx);
    ck_assert_uint_eq(status.gold_code, gold_code);
    ck_assert_uint_eq(status.root_code, dvbs2_root_of_gold(gold_code));
    packet_list_free(&received);
    signal_free(&signal);
}

START_TEST(each_signal_may_have_another_code)
{
    qcrx_receiver *rx = NULL;
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(RATE_OPTIONS, CPU_OPTIONS)));
    ck_assert_uint_eq(status_of(rx).root_code, 0);
    expect_whole(rx, 10949, "qpsk-1/2:short:pilots", 3);
    expect_whole(rx, 0, "qpsk-1/2:short", 3);
    expect_whole(rx, 262140, "dummy,qpsk-1/2:short", 6);
    qcrx_receiver_destroy(rx);
}
END_TEST

#define FOUR_FRAMES "qpsk-1/2:short,qpsk-1/2:short,qpsk-1/2:short,qpsk-1/2:short,"

START_TEST(auto_holds_the_first_frames_until_the_code_shows)
{
    static const struct {
        uint32_t gold_code;
        const char *modcods;
    } carriers[] = {{77777, FOUR_FRAMES FOUR_FRAMES "dummy"},
                    {1, FOUR_FRAMES "reserved-250,qpsk-1/2:short:pilots"},
                    {0, "qpsk-1/2:short"}};
    qcrx_receiver *rx = NULL;
    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(RATE_OPTIONS, CPU_OPTIONS, {"gold", "auto"})));
    expect_whole(rx, carriers[_i].gold_code, carriers[_i].modcods, 10);
    qcrx_receiver_destroy(rx);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, roots_and_gold_numbers_name_the_same_codes);
    add_sweep(tests, one_frame_shows_any_code, 18);
    tcase_add_loop_test(tests, nothing_else_proves_a_code, 0, 15);
    tcase_add_test(tests, each_signal_may_have_another_code);
    tcase_add_loop_test(tests, auto_holds_the_first_frames_until_the_code_shows, 0, 3);
}
