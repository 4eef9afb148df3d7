/* The link's modulations and channels, against the textbook in double precision and against closed forms. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "measure/link/frame_source_random.h"
#include "measure/link/noisy_frames.h"
#include "measure/link/symbol_channel.h"
#include "support/harness.h"

enum { N_MODULATIONS = MODULATION_1024QAM + 1, MAX_SYMBOL_BITS = 10, FRAME = 77 };

/* About 1 bit in 20 is wrong here, in white noise. */
static const double esn0_db_of[N_MODULATIONS] = {1, 4, 9, 10, 16, 21, 26};

/* TS 38.211's formulas, and the reflected Gray code round the circle. The label's first bit is its highest.
 */
static double complex textbook_point(unsigned label, unsigned n_bits)
{
    double s[MAX_SYMBOL_BITS] = {0};
    for (unsigned i = 0; i < n_bits; i++)
        s[i] = 1 - 2.0 * (label >> (n_bits - 1 - i) & 1);
    switch (n_bits) {
    case 1:
        return s[0];
    case 2:
        return (s[0] + I * s[1]) / sqrt(2);
    case 3:
        return cexp(I * M_PI_4 * (label ^ label >> 1 ^ label >> 2));
    case 4:
        return (s[0] * (2 - s[2]) + I * s[1] * (2 - s[3])) / sqrt(10);
    case 6:
        return (s[0] * (4 - s[2] * (2 - s[4])) + I * s[1] * (4 - s[3] * (2 - s[5]))) / sqrt(42);
    case 8:
        return (s[0] * (8 - s[2] * (4 - s[4] * (2 - s[6]))) +
                I * s[1] * (8 - s[3] * (4 - s[5] * (2 - s[7])))) /
               sqrt(170);
    default:
        return (s[0] * (16 - s[2] * (8 - s[4] * (4 - s[6] * (2 - s[8])))) +
                I * s[1] * (16 - s[3] * (8 - s[5] * (4 - s[7] * (2 - s[9]))))) /
               sqrt(682);
    }
}

static double add_likelihoods(double a, double b, llr_rule rule)
{
    return fmax(a, b) + (rule == LLR_EXACT && fabs(a - b) < 30 ? log1p(exp(-fabs(a - b))) : 0);
}

/* Over the whole constellation, and in steps. */
static void textbook_llr(double *steps, unsigned label, unsigned symbol, const frame_draw *draw)
{
    const channel_model *model = &draw->channel;
    const unsigned n_bits = modulation_bits(model->modulation);
    const random_sequence sequence = noise_sequence(draw, FRAME);
    const random_normals normals = random_normal_block(sequence, symbol / 2);
    const float *noise = normals.value + (symbol % 2 ? 2 : 0);
    const uint32_t fade =
        random_block(sequence, FIRST_FADE_BLOCK + symbol / model->coherence_symbols).word[0];
    const double gain = model->fading == FADING_NONE ? 1 : sqrt(-log((fade + 0.5) / 0x1p32)),
                 sigma = draw->sigma;
    const double complex received = gain * textbook_point(label, n_bits) + sigma * (noise[0] + I * noise[1]);

    double likelihood[MAX_SYMBOL_BITS][2];
    for (unsigned bit = 0; bit < n_bits; bit++)
        likelihood[bit][0] = likelihood[bit][1] = -INFINITY;
    for (unsigned other = 0; other < 1U << n_bits; other++) {
        const double distance = cabs(received - gain * textbook_point(other, n_bits)) / sigma;
        for (unsigned bit = 0; bit < n_bits; bit++) {
            double *sum = &likelihood[bit][other >> (n_bits - 1 - bit) & 1];
            *sum = add_likelihoods(*sum, -distance * distance / 2, model->demapper);
        }
    }
    for (unsigned bit = 0; bit < n_bits; bit++)
        steps[bit] =
            fmax(-127, fmin(127, (likelihood[bit][0] - likelihood[bit][1]) * QCRX_LLR_STEPS_PER_UNIT));
}

/* The length is prime, so the last symbol is padded, and the buffers are exact, for the sanitizers. */
static void assert_matches_textbook(channel_model model, double esn0_db)
{
    enum { N_BITS = 701 };
    const frame_draw draw = {.seed = 3, .point = 2, .sigma = channel_sigma(esn0_db), .channel = model};
    uint8_t sent[(N_BITS + 7) / 8];
    int8_t llr[N_BITS];
    random_message(sent, N_BITS, &draw, FRAME);
    noisy_llr(llr, sent, N_BITS, &draw, FRAME);

    const unsigned n_bits = modulation_bits(model.modulation), n_symbols = divide_up(N_BITS, n_bits);
    double worst = 0;
    for (unsigned symbol = 0; symbol < n_symbols; symbol++) {
        unsigned place[MAX_SYMBOL_BITS], label = 0;
        for (unsigned bit = 0; bit < n_bits; bit++) {
            place[bit] =
                model.interleaver == INTERLEAVER_BLOCK ? bit * n_symbols + symbol : symbol * n_bits + bit;
            label = 2 * label + (place[bit] < N_BITS ? get_bit(sent, place[bit]) : 0);
        }
        double expected[MAX_SYMBOL_BITS] = {0};
        textbook_llr(expected, label, symbol, &draw);
        for (unsigned bit = 0; bit < n_bits; bit++)
            if (place[bit] < N_BITS)
                worst = fmax(worst, fabs(llr[place[bit]] - expected[bit]));
    }
    ck_assert_msg(worst < 0.52, "%u bits a symbol at %g dB: an LLR is %g steps off", n_bits, esn0_db, worst);
}

START_TEST(llrs_are_the_textbooks)
{
    const modulation_kind modulation = _i;
    const double esn0_db = esn0_db_of[modulation];
    assert_matches_textbook((channel_model){modulation, INTERLEAVER_NONE, FADING_RAYLEIGH, 1, LLR_EXACT},
                            esn0_db);
    assert_matches_textbook((channel_model){modulation, INTERLEAVER_BLOCK, FADING_RAYLEIGH, 5, LLR_MAX_LOG},
                            esn0_db);
    assert_matches_textbook((channel_model){modulation, INTERLEAVER_NONE, FADING_RAYLEIGH, 3, LLR_EXACT}, 70);
    assert_matches_textbook(
        (channel_model){modulation, INTERLEAVER_BLOCK, FADING_RAYLEIGH, COHERENCE_WHOLE_FRAME, LLR_EXACT},
        -10);
    if (modulation != MODULATION_BPSK) /* Which takes its noise in another order. */
        assert_matches_textbook((channel_model){modulation, INTERLEAVER_NONE, FADING_NONE, 1, LLR_EXACT},
                                esn0_db);
}
END_TEST

/* The chance that the noise on one axis goes beyond a distance, which fades with the signal. */
static double chance_beyond(double distance, double esn0, fading_kind fading)
{
    const double snr = distance * distance * esn0;
    return fading == FADING_NONE ? erfc(sqrt(snr)) / 2 : (1 - sqrt(snr / (1 + snr))) / 2;
}

/* Sums, over the levels sent and decided, the chance of that decision times the bits in which their Gray
 * codes differ. */
static double pam_error_rate(int n_bits, double half_spacing, double esn0, fading_kind fading)
{
    const int n_levels = 1 << n_bits;
    double n_errors = 0;
    for (int sent = 0; sent < n_levels; sent++)
        for (int decided = 0; decided < n_levels; decided++) {
            const int apart = abs(decided - sent);
            const bool is_outermost = decided == 0 || decided == n_levels - 1;
            const double chance =
                chance_beyond((2 * apart - 1) * half_spacing, esn0, fading) -
                (is_outermost ? 0 : chance_beyond((2 * apart + 1) * half_spacing, esn0, fading));
            n_errors += chance * __builtin_popcount((unsigned)(sent ^ sent >> 1 ^ decided ^ decided >> 1));
        }
    return n_errors / (n_levels * n_bits);
}

/* In 8PSK, two bits are each decided by a line through the centre, and the third by two such lines at right
 * angles. Those two crossings are independent only without fading. */
static double uncoded_error_rate(modulation_kind modulation, double esn0, fading_kind fading)
{
    const int n_bits = (int)modulation_bits(modulation);
    if (modulation == MODULATION_BPSK)
        return chance_beyond(1, esn0, fading);
    if (modulation != MODULATION_8PSK)
        return pam_error_rate(n_bits / 2, sqrt(1.5 / ((1 << n_bits) - 1)), esn0, fading);
    const double near = chance_beyond(sin(M_PI / 8), esn0, fading),
                 far = chance_beyond(cos(M_PI / 8), esn0, fading);
    return 2 * (near + far - near * far) / 3;
}

/* Max-log's signs are the nearest point's bits. An LLR that rounds to 0 counts as half an error. Sigma comes
 * from the spread between frames, as a symbol's errors are not independent. */
static void assert_uncoded_error_rate(channel_model model, double esn0_db)
{
    enum { N_BITS = 6000, N_FRAMES = 400 };
    const frame_draw draw = {
        .seed = 1, .point = model.modulation, .sigma = channel_sigma(esn0_db), .channel = model};
    double sum = 0, sum_of_squares = 0;
    for (uint64_t frame = 0; frame < N_FRAMES; frame++) {
        uint8_t sent[N_BITS / 8];
        int8_t llr[N_BITS];
        random_message(sent, N_BITS, &draw, frame);
        noisy_llr(llr, sent, N_BITS, &draw, frame);
        double rate = 0;
        for (size_t i = 0; i < N_BITS; i++)
            rate += (llr[i] == 0 ? 0.5 : (llr[i] < 0) != get_bit(sent, i)) / N_BITS;
        sum += rate;
        sum_of_squares += rate * rate;
    }
    const double mean = sum / N_FRAMES, sigma = sqrt((sum_of_squares / N_FRAMES - mean * mean) / N_FRAMES);
    const double expected = uncoded_error_rate(model.modulation, pow(10, esn0_db / 10), model.fading);
    ck_assert_msg(fabs(mean - expected) < 3 * sigma, "%u bits a symbol, fading %d: %g +- %g, not %g",
                  modulation_bits(model.modulation), model.fading, mean, sigma, expected);
}

START_TEST(uncoded_error_rates_are_the_closed_forms)
{
    const modulation_kind modulation = _i;
    const double esn0_db = esn0_db_of[modulation];
    assert_uncoded_error_rate((channel_model){modulation, INTERLEAVER_NONE, FADING_NONE, 1, LLR_MAX_LOG},
                              esn0_db);
    if (modulation == MODULATION_8PSK)
        return;
    assert_uncoded_error_rate(
        (channel_model){modulation, INTERLEAVER_RANDOM, FADING_RAYLEIGH, 1, LLR_MAX_LOG}, esn0_db + 5);
    assert_uncoded_error_rate((channel_model){modulation, INTERLEAVER_BLOCK, FADING_RAYLEIGH, 7, LLR_MAX_LOG},
                              esn0_db + 15);
}
END_TEST

START_TEST(every_bit_is_sent_at_any_length)
{
    enum { MAX_BITS = 270 };
    for (size_t n_bits = 1; n_bits <= MAX_BITS; n_bits++) {
        const channel_model model = {.modulation = n_bits % N_MODULATIONS, .interleaver = _i};
        const frame_draw draw = {.seed = n_bits, .sigma = channel_sigma(60), .channel = model};
        uint8_t sent[(MAX_BITS + 7) / 8];
        int8_t llr[MAX_BITS + 1] = {0}, expected[MAX_BITS + 1] = {0};
        random_message(sent, n_bits, &draw, FRAME);
        noisy_llr(llr, sent, n_bits, &draw, FRAME);
        for (size_t i = 0; i < n_bits; i++)
            expected[i] = get_bit(sent, i) ? -127 : 127;
        ck_assert_mem_eq(llr, expected, sizeof llr);
    }
}
END_TEST

/* Two bits that are 2^i apart should share a half of the frame no more often than any two. */
START_TEST(the_random_interleaver_parts_neighbours)
{
    enum { N_BITS = 648, N_FRAMES = 400 };
    const channel_plan plan =
        channel_plan_make(&(channel_model){.interleaver = INTERLEAVER_RANDOM}, N_BITS, 1);
    double n_together = 0;
    for (uint64_t frame = 0; frame < N_FRAMES; frame++) {
        const random_words keys = random_block((random_sequence){.frame = frame}, PERMUTATION_BLOCK);
        uint32_t place[N_BITS + TILE_SYMBOLS];
        bool is_in_first_half[N_BITS] = {false};
        for (uint32_t i = 0; i < COUNT_OF(place); i++)
            place[i] = i;
        for (uint32_t first = 0; first < N_BITS; first += TILE_SYMBOLS)
            permute_places(place + first, &plan, &keys);
        for (uint32_t i = 0; i < N_BITS / 2; i++)
            is_in_first_half[place[i]] = true;
        for (uint32_t i = 0; i < N_BITS; i++)
            n_together += is_in_first_half[i] == is_in_first_half[(i + (1U << _i)) % N_BITS];
    }
    ck_assert_double_eq_tol(n_together / (N_BITS * N_FRAMES), 0.5, 0.01);
}
END_TEST

void add_tests(TCase *tests)
{
    add_sweep(tests, llrs_are_the_textbooks, N_MODULATIONS);
    add_sweep(tests, uncoded_error_rates_are_the_closed_forms, N_MODULATIONS);
    tcase_add_loop_test(tests, every_bit_is_sent_at_any_length, INTERLEAVER_NONE, INTERLEAVER_RANDOM + 1);
    add_sweep(tests, the_random_interleaver_parts_neighbours, 10);
}
