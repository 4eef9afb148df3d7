/* Which MPDUs come out of a PSDU that is damaged here and there. */
#include <stdlib.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "base/random.h"
#include "rx/wifi/bits/harvest.h"
#include "rx/wifi/bits/mpdu.h"
#include "rx/wifi/format/scrambler.h"
#include "support/harness.h"

enum { MAX_BYTES = 20000, N_MPDUS = 5, ALL = (1 << N_MPDUS) - 1, N_PADDING_BYTES = 14 };

static wifi_ppdu ppdu;
static uint8_t clear[MAX_BYTES], scrambled[MAX_BYTES];
static wifi_mpdu_place sent[N_MPDUS];
static wifi_harvest harvest;

static void write_mpdu(size_t first, size_t n_bytes)
{
    const size_t n_body_bytes = n_bytes - WIFI_FCS_BYTES;
    store_le(clear + first + n_body_bytes, wifi_fcs(clear + first, n_body_bytes), WIFI_FCS_BYTES);
}

static void scramble(unsigned seed)
{
    memcpy(scrambled, clear, sizeof clear);
    wifi_scramble(scrambled, sizeof scrambled, seed);
}

static void free_harvest(void)
{
    free(harvest.clear);
    free(harvest.good);
    harvest = (wifi_harvest){0};
}

static void start_frame(wifi_ppdu frame, unsigned seed)
{
    ppdu = frame;
    scramble(seed);
    free_harvest();
    harvest.clear = malloc(WIFI_SERVICE_BYTES + ppdu.psdu_bytes);
    harvest.good = malloc(wifi_max_mpdus(&ppdu) * sizeof *harvest.good);
}

static void fill_with_noise(void)
{
    random_fill_bytes(clear, sizeof clear, (random_sequence){.seed = 1});
    memset(clear, 0, WIFI_SERVICE_BYTES);
}

/* An empty delimiter follows the second MPDU, and the frame is filled with EOF delimiters. */
static void send_aggregate(size_t n_third_bytes, unsigned seed)
{
    const size_t lengths[N_MPDUS] = {61, 14, n_third_bytes, 300, 99};
    fill_with_noise();
    size_t at = WIFI_SERVICE_BYTES;
    for (size_t i = 0; i < N_MPDUS; i++) {
        wifi_write_delimiter(clear + at, lengths[i], false);
        sent[i] = (wifi_mpdu_place){(uint32_t)at + WIFI_DELIMITER_BYTES, (uint32_t)lengths[i]};
        write_mpdu(sent[i].first, lengths[i]);
        at = sent[i].first + round_up(lengths[i], WIFI_DELIMITER_BYTES);
        if (i == 1) {
            wifi_write_delimiter(clear + at, 0, false);
            at += WIFI_DELIMITER_BYTES;
        }
    }
    for (size_t i = 0; i < N_PADDING_BYTES; i += WIFI_DELIMITER_BYTES)
        wifi_write_delimiter(clear + at + i, 0, true);
    const size_t n_bytes = at + N_PADDING_BYTES - WIFI_SERVICE_BYTES;
    start_frame((wifi_ppdu){.format = WIFI_VHT, .is_ampdu = true, .psdu_bytes = n_bytes}, seed);
}

static void send_single(size_t n_bytes, unsigned seed)
{
    fill_with_noise();
    sent[0] = (wifi_mpdu_place){WIFI_SERVICE_BYTES, (uint32_t)n_bytes};
    write_mpdu(WIFI_SERVICE_BYTES, n_bytes);
    start_frame((wifi_ppdu){.psdu_bytes = n_bytes}, seed);
}

/* Bit i of `wanted` stands for MPDU i. */
static void assert_harvest(unsigned wanted, size_t n_lost)
{
    wifi_harvest_add(&harvest, &ppdu, scrambled);
    ck_assert_uint_eq(harvest.n_good, __builtin_popcount(wanted));
    ck_assert_uint_eq(harvest.n_lost, n_lost);
    const wifi_mpdu_place *found = harvest.good;
    for (size_t i = 0; i < N_MPDUS; i++) {
        if (!(wanted >> i & 1))
            continue;
        ck_assert(found->first == sent[i].first && found->n_bytes == sent[i].n_bytes);
        ck_assert(memcmp(harvest.clear + found->first, clear + found->first, found->n_bytes) == 0);
        found++;
    }
}

START_TEST(delimiters_are_those_that_transmitters_send)
{
    static const struct {
        wifi_delimiter meaning;
        uint8_t bytes[WIFI_DELIMITER_BYTES];
    } known[] = {{{56, false}, {0x80, 0x03, 0xCE, 0x4E}},
                 {{4130, true}, {0x25, 0x02, 0xC5, 0x4E}},
                 {{0, false}, {0x00, 0x00, 0x14, 0x4E}},
                 {{0, true}, {0x01, 0x00, 0x79, 0x4E}}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        uint8_t bytes[WIFI_DELIMITER_BYTES];
        wifi_delimiter read;
        wifi_write_delimiter(bytes, known[i].meaning.n_bytes, known[i].meaning.is_eof);
        ck_assert_mem_eq(bytes, known[i].bytes, sizeof bytes);
        ck_assert(wifi_read_delimiter(bytes, false, &read));
        ck_assert(read.n_bytes == known[i].meaning.n_bytes && read.is_eof == known[i].meaning.is_eof);
        ck_assert(wifi_read_delimiter(bytes, true, &read) && read.n_bytes == known[i].meaning.n_bytes % 4096);
    }
}
END_TEST

START_TEST(every_seed_is_found_even_if_service_is_wrong)
{
    for (unsigned seed = 0; seed <= WIFI_SCRAMBLER_PERIOD; seed++) {
        send_aggregate(200, seed);
        assert_harvest(ALL, 0);
        send_aggregate(200, seed);
        memset(scrambled, 0x55, sent[0].first + 10);
        assert_harvest(ALL & ~1, 1);
        send_single(100, seed);
        scrambled[0] ^= 4;
        assert_harvest(1, 0);
    }
}
END_TEST

START_TEST(one_wrong_bit_costs_at_most_its_own_mpdu)
{
    send_aggregate(40, 93);
    const size_t end = sent[N_MPDUS - 1].first + sent[N_MPDUS - 1].n_bytes;
    for (size_t at = 0; at < end; at++) {
        unsigned wanted = ALL;
        for (size_t i = 0; i < N_MPDUS; i++)
            if (at + WIFI_DELIMITER_BYTES >= sent[i].first && at < sent[i].first + sent[i].n_bytes)
                wanted ^= 1u << i;
        const bool hits_empty_delimiter = (at + 8 - sent[2].first) / WIFI_DELIMITER_BYTES == 0;
        start_frame(ppdu, 93);
        scrambled[at] ^= (uint8_t)(1 << at % 8);
        assert_harvest(wanted, wanted != ALL || hits_empty_delimiter);
    }
}
END_TEST

START_TEST(attempts_add_up_and_repeat_nothing)
{
    send_aggregate(WIFI_MAX_AGGREGATED_BYTES, 7);
    scrambled[sent[0].first] ^= 1;
    scrambled[sent[2].first - 2] ^= 1;
    scrambled[sent[4].first] ^= 1;
    assert_harvest(0x0A, 3);
    scramble(7);
    memset(scrambled, 0, sent[1].first + sent[1].n_bytes);
    scrambled[sent[3].first] ^= 1;
    assert_harvest(0x1E, 1);
    scramble(7);
    assert_harvest(ALL, 0);
}
END_TEST

START_TEST(damaged_padding_is_no_loss)
{
    send_aggregate(40, 1);
    scrambled[WIFI_SERVICE_BYTES + ppdu.psdu_bytes - 5] ^= 1;
    assert_harvest(ALL, 0);
}
END_TEST

START_TEST(a_packet_inside_a_failed_mpdu_stays_there)
{
    send_aggregate(200, 1);
    wifi_write_delimiter(clear + sent[2].first + 40, 20, false);
    write_mpdu(sent[2].first + 44, 20);
    scramble(1);
    assert_harvest(ALL & ~4, 1);
}
END_TEST

START_TEST(a_false_delimiter_hides_no_good_mpdu)
{
    send_aggregate(200, 1);
    clear[sent[2].first - 1] ^= 1;
    wifi_write_delimiter(clear + sent[2].first + 40, 500, false);
    scramble(1);
    assert_harvest(ALL & ~4, 1);
}
END_TEST

/* A codeword that is not worth decoding comes back as zeros, and the FCS of nothing is zeros too. */
START_TEST(zeros_are_no_mpdu)
{
    for (size_t n_bytes = 0; n_bytes < 40; n_bytes++) {
        start_frame((wifi_ppdu){.psdu_bytes = n_bytes}, 1);
        memset(scrambled, 0, sizeof scrambled);
        assert_harvest(0, 1);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, free_harvest);
    tcase_add_test(tests, delimiters_are_those_that_transmitters_send);
    tcase_add_test(tests, every_seed_is_found_even_if_service_is_wrong);
    tcase_add_test(tests, one_wrong_bit_costs_at_most_its_own_mpdu);
    tcase_add_test(tests, attempts_add_up_and_repeat_nothing);
    tcase_add_test(tests, damaged_padding_is_no_loss);
    tcase_add_test(tests, a_packet_inside_a_failed_mpdu_stays_there);
    tcase_add_test(tests, a_false_delimiter_hides_no_good_mpdu);
    tcase_add_test(tests, zeros_are_no_mpdu);
}
