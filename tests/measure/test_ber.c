#include <math.h>

#include "base/arith.h"
#include "base/random.h"
#include "measure/ber/error_rate.h"
#include "measure/link/noisy_frames.h"
#include "support/frames.h"
#include "support/harness.h"

/* Towards the bit that was sent, an LLR has mean 4 Es/N0 and twice that variance. */
START_TEST(noise_matches_its_ebn0)
{
    const double ebn0_db = 1;
    qcrx_code *code = open_code("wifi-648-3/4");
    test_frames frames = test_frames_make(code, 500, ebn0_db, 1);
    const size_t k = qcrx_code_message_bits(code);
    double sum = 0, energy = 0, n_ones = 0;
    for (size_t frame = 0; frame < frames.n_frames; frame++)
        for (size_t i = 0; i < k; i++) {
            const unsigned bit = get_bit(frames.messages + frame * frames.message_bytes, i);
            const double llr =
                frames.llr[frame * frames.n_sent + i] * (bit ? -1.0 : 1.0) / QCRX_LLR_STEPS_PER_UNIT;
            sum += llr;
            energy += llr * llr;
            n_ones += bit;
        }
    const double count = (double)(frames.n_frames * k), mean = 4 * 0.75 * pow(10, ebn0_db / 10);
    ck_assert_double_eq_tol(n_ones / count, 0.5, 0.005);
    ck_assert_double_eq_tol(sum / count, mean, 0.005 * mean);
    ck_assert_double_eq_tol(energy / count - pow(sum / count, 2), 2 * mean, 0.02 * mean);
    test_frames_free(&frames);
    qcrx_code_close(code);
}
END_TEST

/* Frames fail with a known chance, and then lose 1 to 64 bits. */
START_TEST(intervals_cover_the_truth_95_times_in_100)
{
    enum { N_RUNS = 1000, N_FRAMES = 1000, FRAME_BITS = 500, LONGEST_BURST = 64 };
    const double fer = 0.05, ber = fer * (LONGEST_BURST + 1) / 2 / FRAME_BITS;
    double n_fer_covered = 0, n_ber_covered = 0;
    for (uint64_t run = 0; run < N_RUNS; run++) {
        error_tally tally = {0};
        for (uint32_t i = 0; i < N_FRAMES; i++) {
            const random_words draw = random_block((random_sequence){.seed = run}, i);
            const bool fails = random_uniform(draw.word[0]) < fer;
            tally_add(&tally, &(frame_outcome){.n_bit_errors = fails ? 1 + draw.word[1] % LONGEST_BURST : 0});
        }
        const error_rate frames = frame_error_rate(&tally), bits = bit_error_rate(&tally, FRAME_BITS);
        n_fer_covered += frames.low <= fer && fer <= frames.high;
        n_ber_covered += bits.low <= ber && ber <= bits.high;
    }
    ck_assert_double_eq_tol(n_fer_covered / N_RUNS, 0.95, 0.02);
    ck_assert_double_eq_tol(n_ber_covered / N_RUNS, 0.95, 0.02);
}
END_TEST

START_TEST(no_errors_give_an_upper_bound)
{
    const error_rate fer = frame_error_rate(&(error_tally){.n_frames = 1000});
    ck_assert(fer.rate == 0 && fer.low == 0);
    ck_assert_double_eq_tol(fer.high, 3.83e-3, 1e-5);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, noise_matches_its_ebn0);
    tcase_add_test(tests, intervals_cover_the_truth_95_times_in_100);
    tcase_add_test(tests, no_errors_give_an_upper_bound);
}
