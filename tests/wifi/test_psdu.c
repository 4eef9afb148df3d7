/* From a frame's LLRs to its MPDUs, and back to the coded bits that are known. */
#include <stdlib.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "base/random.h"
#include "rx/wifi/bits/mpdu.h"
#include "rx/wifi/bits/psdu.h"
#include "rx/wifi/transmit/coder.h"
#include "support/harness.h"

enum { MAX_WORDS = 16, MAX_BITS = 2 * MAX_WORDS * WIFI_MAX_CODEWORD_BITS, SURE = 40, SERVICE = 0x5D };

static wifi_codes codes;
static qcrx_decoder *decoder;
static wifi_coder *coder;

static wifi_ppdu ppdu;
static wifi_psdu *psdu;
static waveform_frame frame;
static size_t n_llrs;
static uint8_t sent[MAX_BITS / 8];
static const uint8_t *mapped;
static int8_t llr[MAX_BITS], signs[MAX_BITS];

static void set_up(void)
{
    waveform_layout layout;
    qcrx_decoder_options options = QCRX_DECODER_OPTIONS_INIT;
    options.backend = QCRX_BACKEND_CPU;
    options.n_threads = 1;
    assert_ok(wifi_codes_open(&codes, &(waveform_options){0}, &layout));
    assert_ok(qcrx_decoder_create(&decoder, layout.codes, layout.n_codes, &options));
    assert_ok(wifi_coder_create(&coder));
}

static void tear_down(void)
{
    free(psdu);
    psdu = NULL;
    wifi_coder_destroy(coder);
    qcrx_decoder_destroy(decoder);
    wifi_codes_close(&codes);
}

static void restore_llrs(void)
{
    for (size_t i = 0; i < n_llrs; i++)
        llr[i] = mapped[i] ? -SURE : SURE;
}

static void encode(void)
{
    static waveform_codeword codewords[MAX_WORDS];
    static int8_t word_llrs[MAX_WORDS][WIFI_MAX_CODEWORD_BITS];
    static uint8_t messages[MAX_WORDS][WIFI_MAX_CODEWORD_BITS / 8];
    for (size_t i = 0; i < MAX_WORDS; i++)
        codewords[i] = (waveform_codeword){.llr = word_llrs[i], .message = messages[i]};
    frame = (waveform_frame){.codewords = codewords};
    free(psdu);
    psdu = wifi_psdu_place(malloc(wifi_psdu_bytes(&ppdu)), &ppdu);
    assert_ok(wifi_code_frame(coder, &ppdu, SERVICE, sent, &mapped));
    n_llrs = (size_t)ppdu.n_symbols * ppdu.coded_bits_per_symbol;
    restore_llrs();
}

static void send(wifi_ppdu mode, size_t n_mpdus, size_t n_bytes)
{
    ppdu = mode;
    const size_t n_lead = mode.is_ampdu ? WIFI_DELIMITER_BYTES : 0;
    const size_t stride = mode.is_ampdu ? n_lead + round_up(n_bytes, WIFI_DELIMITER_BYTES) : n_bytes;
    ck_assert(wifi_ppdu_for_payload(&ppdu, n_mpdus * stride));
    random_fill_bytes(sent, n_mpdus * stride, (random_sequence){.seed = n_bytes});
    for (uint8_t *mpdu = sent + n_lead; mpdu < sent + n_mpdus * stride; mpdu += stride) {
        if (mode.is_ampdu)
            wifi_write_delimiter(mpdu - n_lead, n_bytes, false);
        store_le(mpdu + n_bytes - WIFI_FCS_BYTES, wifi_fcs(mpdu, n_bytes - WIFI_FCS_BYTES), WIFI_FCS_BYTES);
    }
    for (size_t at = n_mpdus * stride; at < ppdu.psdu_bytes; at += WIFI_DELIMITER_BYTES)
        wifi_write_delimiter(sent + at, 0, true);
    encode();
}

static bool attempt(void)
{
    wifi_psdu_load(psdu, &ppdu, llr, &frame);
    for (waveform_codeword *word = frame.codewords; word < frame.codewords + frame.n_codewords; word++) {
        qcrx_batch batch = QCRX_BATCH_INIT;
        batch.n_frames = !word->good;
        batch.code_of = &word->code;
        batch.llr = word->llr;
        batch.messages = word->message;
        batch.results = &word->decoded;
        assert_ok(qcrx_decoder_run(decoder, &batch));
    }
    return wifi_psdu_check(psdu, &frame);
}

static size_t count_known_bits(void)
{
    const size_t n_known = wifi_psdu_known_bits(psdu, &codes, &frame, signs);
    size_t n_right = 0, n_zeros = 0;
    for (size_t i = 0; i < n_llrs; i++) {
        n_right += signs[i] == (mapped[i] ? -1 : 1);
        n_zeros += signs[i] == 0;
    }
    ck_assert(n_right == n_known && n_right + n_zeros == n_llrs);
    return n_known;
}

static void spoil(size_t first, size_t count)
{
    random_fill_bytes((uint8_t *)llr + first, count, (random_sequence){.seed = first});
}

START_TEST(every_mode_comes_back)
{
    const wifi_format format = (wifi_format)(_i % WIFI_N_FORMATS);
    const wifi_width width = (wifi_width)(_i / WIFI_N_FORMATS % WIFI_N_WIDTHS);
    const bool is_ldpc = _i / (WIFI_N_FORMATS * WIFI_N_WIDTHS) == 0;
    for (unsigned mcs = 0; mcs < wifi_n_mcs(format, width, is_ldpc); mcs++) {
        for (size_t n_bytes = 14; n_bytes < 1000; n_bytes += n_bytes / 2 + mcs) {
            send((wifi_ppdu){.format = format,
                             .width = width,
                             .mcs = mcs,
                             .guard = WIFI_GUARD,
                             .he_ltf_size = 2,
                             .is_ldpc = is_ldpc,
                             .is_ampdu = format >= WIFI_VHT},
                 1, n_bytes);
            ck_assert_msg(attempt(), "MCS %u, %zu bytes", mcs, n_bytes);
            const wifi_harvest *harvest = wifi_psdu_harvest(psdu);
            ck_assert(harvest->n_good == 1 && harvest->good->n_bytes == n_bytes);
            ck_assert(memcmp(harvest->clear + WIFI_SERVICE_BYTES, sent, n_bytes) == 0);
            ck_assert_uint_ge(count_known_bits(), is_ldpc ? ppdu.n_coded_bits : 8 * n_bytes);
        }
    }
}
END_TEST

static wifi_ppdu vht(bool is_ldpc)
{
    return (wifi_ppdu){
        .format = WIFI_VHT, .mcs = 4, .guard = WIFI_GUARD, .is_ldpc = is_ldpc, .is_ampdu = true};
}

START_TEST(two_damaged_attempts_make_a_whole_frame)
{
    send(vht(_i), 4, 500);
    spoil(0, 1000);
    ck_assert(!attempt());
    ck_assert_uint_eq(wifi_psdu_harvest(psdu)->n_good, 3);
    ck_assert_uint_gt(count_known_bits(), n_llrs * 7 / 10);

    restore_llrs();
    spoil(n_llrs / 2, 1000);
    ck_assert(attempt());
    ck_assert_uint_eq(wifi_psdu_harvest(psdu)->n_good, 4);
}
END_TEST

START_TEST(a_zero_syndrome_does_not_outweigh_a_wrong_fcs)
{
    send(vht(true), 2, 1000);
    sent[10] ^= 1;
    encode();
    ck_assert(!attempt() && wifi_psdu_has_wrong_content(psdu));
    ck_assert(frame.codewords[0].decoded.parity_ok && !frame.codewords[0].good);
    ck_assert(frame.codewords[frame.n_codewords - 2].good);
}
END_TEST

START_TEST(silence_solves_no_codeword)
{
    send(vht(true), 1, 30);
    memset(llr, 0, n_llrs);
    ck_assert(!attempt() && !wifi_psdu_has_wrong_content(psdu));
    frame.codewords->decoded.parity_ok = true;
    ck_assert(!wifi_psdu_check(psdu, &frame) && !frame.codewords->good);
}
END_TEST

START_TEST(repeats_are_summed_before_they_are_clipped)
{
    const wifi_ldpc_layout layout = {.codeword_bits = 648,
                                     .message_bits = 324,
                                     .n_codewords = 1,
                                     .n_shortened = 200,
                                     .n_repeated = 2 * 448 + 1};
    int8_t found[648];
    memset(llr, 100, sizeof llr);
    memset(llr + (size_t)2 * 448, -110, 449);
    wifi_fill_codewords(&layout, llr, &(waveform_codeword){.llr = found});
    ck_assert(found[0] == -20 && found[1] == 90 && found[124] == INT8_MAX && found[647] == 90);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    add_sweep(tests, every_mode_comes_back, 2 * WIFI_N_FORMATS * WIFI_N_WIDTHS);
    tcase_add_loop_test(tests, two_damaged_attempts_make_a_whole_frame, 0, 2);
    tcase_add_test(tests, a_zero_syndrome_does_not_outweigh_a_wrong_fcs);
    tcase_add_test(tests, silence_solves_no_codeword);
    tcase_add_test(tests, repeats_are_summed_before_they_are_clipped);
}
