/* The Viterbi decoder against a textbook one, which keeps every decision and works in floating point. */
#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/random.h"
#include "qcrx/decoder.h"
#include "rx/wifi/bits/bcc.h"
#include "rx/wifi/bits/viterbi.h"
#include "support/harness.h"

enum { MAX_BITS = 6000, MAX_BYTES = MAX_BITS / 8 };

typedef struct {
    size_t n_bits;
    uint8_t sent[MAX_BYTES];
    float exact[2 * MAX_BITS];
    int8_t llr[2 * MAX_BITS];
} noisy_word;

/* `kept` is the puncturing pattern, such as "1110". */
static void make_word(noisy_word *word, size_t n_bits, const char *kept, float esn0_db, uint64_t seed)
{
    static uint8_t coded[2 * MAX_BITS];
    word->n_bits = n_bits;
    random_fill_bytes(word->sent, MAX_BYTES, (random_sequence){.seed = seed});
    for (size_t i = n_bits - WIFI_TAIL_BITS; i < MAX_BITS; i++)
        word->sent[i / 8] &= (uint8_t) ~(1 << i % 8);
    wifi_bcc_encode(word->sent, n_bits, coded);
    random_fill_normals(word->exact, 2 * n_bits, (random_sequence){.seed = seed, .purpose = 1});
    const float mean = 4 * powf(10, esn0_db / 10);
    for (size_t i = 0; i < 2 * n_bits; i++) {
        const float llr = (coded[i] ? -mean : mean) + sqrtf(2 * mean) * word->exact[i];
        word->exact[i] = kept[i % strlen(kept)] == '1' ? llr : 0;
        word->llr[i] = (int8_t)lrintf(fmaxf(fminf(QCRX_LLR_STEPS_PER_UNIT * word->exact[i], 127), -128));
    }
}

/* A state is the last six bits, the newest on top. */
static void decode_by_the_book(const float *llr, size_t n_bits, uint8_t *bytes)
{
    static uint64_t decisions[MAX_BITS];
    double scores[VITERBI_STATES], next[VITERBI_STATES];
    for (unsigned state = 0; state < VITERBI_STATES; state++)
        scores[state] = state == 0 ? 0 : -INFINITY;
    for (size_t i = 0; i < n_bits; i++) {
        decisions[i] = 0;
        for (unsigned state = 0; state < VITERBI_STATES; state++) {
            double by[2];
            for (unsigned oldest = 0; oldest < 2; oldest++) {
                const unsigned window = state << 1 | oldest;
                by[oldest] = scores[window % VITERBI_STATES] +
                             (__builtin_parity(window & 0133) ? -llr[2 * i] : llr[2 * i]) +
                             (__builtin_parity(window & 0171) ? -llr[2 * i + 1] : llr[2 * i + 1]);
            }
            next[state] = MAX(by[0], by[1]);
            decisions[i] |= (uint64_t)(by[1] > by[0]) << state;
        }
        memcpy(scores, next, sizeof scores);
    }
    memset(bytes, 0, bytes_for_bits(n_bits));
    for (size_t i = n_bits, state = 0; i-- > 0;
         state = (state << 1 | (decisions[i] >> state & 1)) % VITERBI_STATES)
        bytes[i / 8] |= (uint8_t)(state >> 5 << i % 8);
}

/* Into memory of just the right size, for the sanitizer's sake. */
static uint8_t *decode(const int8_t *llr, size_t n_bits, size_t piece_bits)
{
    uint8_t *bytes = malloc(bytes_for_bits(n_bits));
    viterbi decoder;
    viterbi_start(&decoder, bytes);
    for (size_t first = 0; first < n_bits; first += piece_bits)
        viterbi_add(&decoder, llr + 2 * first, MIN(piece_bits, n_bits - first));
    viterbi_finish(&decoder);
    return bytes;
}

static long agreement(const noisy_word *word, const uint8_t *bytes)
{
    static uint8_t coded[2 * MAX_BITS];
    wifi_bcc_encode(bytes, word->n_bits, coded);
    long sum = 0;
    for (size_t i = 0; i < 2 * word->n_bits; i++)
        sum += coded[i] ? -word->llr[i] : word->llr[i];
    return sum;
}

static noisy_word word;

/* Far below the code's threshold, so that the best path is not the one sent. Ties may go either way. */
START_TEST(finds_a_most_likely_path_at_every_length)
{
    static const size_t first_lengths[] = {7, 24, 48, 763, 1340, 2000};
    for (size_t n_bits = first_lengths[_i]; n_bits < first_lengths[_i] + 12; n_bits++) {
        make_word(&word, n_bits, "1", -3, n_bits);
        for (size_t i = 0; i < 2 * n_bits; i++)
            word.exact[i] = word.llr[i];
        uint8_t best[MAX_BYTES], *found = decode(word.llr, n_bits, VITERBI_BLOCK_BITS * (1 + n_bits % 50));
        decode_by_the_book(word.exact, n_bits, best);
        ck_assert_msg(agreement(&word, found) == agreement(&word, best), "%zu bits", n_bits);
        free(found);
    }
}
END_TEST

/* Each where about half of the words fail. */
static const struct {
    const char *kept;
    float esn0_db;
} rates[] = {{"1110011001", 3.4f}, {"111001", 2.4f}, {"1110", 1.4f}, {"11", -0.2f}};

START_TEST(loses_less_than_a_twentieth_of_a_db_to_a_float_decoder)
{
    enum { N_WORDS = 40 };
    int n_ours = 0, n_theirs = 0;
    for (uint64_t seed = 0; seed < N_WORDS; seed++) {
        make_word(&word, MAX_BITS, rates[_i].kept, rates[_i].esn0_db, seed);
        uint8_t best[MAX_BYTES];
        decode_by_the_book(word.exact, MAX_BITS, best);
        make_word(&word, MAX_BITS, rates[_i].kept, rates[_i].esn0_db + 0.05f, seed);
        uint8_t *found = decode(word.llr, MAX_BITS, MAX_BITS);
        n_ours += memcmp(found, word.sent, MAX_BYTES) != 0;
        n_theirs += memcmp(best, word.sent, MAX_BYTES) != 0;
        free(found);
    }
    ck_assert(n_theirs > N_WORDS / 8 && n_theirs < N_WORDS * 7 / 8);
    ck_assert_int_le(n_ours, n_theirs);
}
END_TEST

START_TEST(no_score_overflows_in_a_long_frame_of_the_largest_llrs)
{
    enum { N_BITS = 240000 };
    static uint8_t sent[N_BITS / 8], coded[2 * N_BITS];
    static int8_t llr[2 * N_BITS];
    random_fill_bytes(sent, sizeof sent - 1, (random_sequence){.seed = 1});
    wifi_bcc_encode(sent, N_BITS, coded);
    for (size_t i = 0; i < sizeof llr; i++)
        llr[i] = coded[i] ? INT8_MIN : INT8_MAX;
    uint8_t *found = decode(llr, N_BITS, N_BITS);
    ck_assert(memcmp(found, sent, sizeof sent) == 0);
    free(found);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, finds_a_most_likely_path_at_every_length, 0, 6);
    add_sweep(tests, loses_less_than_a_twentieth_of_a_db_to_a_float_decoder, COUNT_OF(rates));
    tcase_add_test(tests, no_score_overflows_in_a_long_frame_of_the_largest_llrs);
}
