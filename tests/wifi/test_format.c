/* Frames' sizes, headers, tones and maps: published examples, and what must hold in every mode. */
#include <stdlib.h>

#include "base/arith.h"
#include "base/random.h"
#include "rx/wifi/format/interleaver.h"
#include "rx/wifi/format/ldpc_layout.h"
#include "rx/wifi/format/scrambler.h"
#include "rx/wifi/format/sig.h"
#include "rx/wifi/format/sig_fields.h"
#include "rx/wifi/format/training.h"
#include "support/harness.h"

static wifi_ppdu mode_of(wifi_format format, wifi_width width, unsigned mcs, bool is_ldpc)
{
    return (wifi_ppdu){.format = format,
                       .width = width,
                       .mcs = mcs,
                       .guard = WIFI_GUARD,
                       .he_ltf_size = format == WIFI_HE ? 2 : 0,
                       .is_ldpc = is_ldpc,
                       .is_ampdu = format >= WIFI_VHT,
                       .may_smooth = true};
}

static const struct {
    wifi_format format;
    wifi_width width;
    unsigned mcs;
    unsigned n_bytes, n_data_bits, n_codewords, codeword_bits, n_shortened, n_punctured, n_repeated,
        n_symbols;
    bool has_extra;
} examples[] = {
    {WIFI_HT, WIFI_20_MHZ, 0, 14, 128, 1, 648, 196, 140, 0, 6, true},
    {WIFI_HT, WIFI_20_MHZ, 4, 100, 816, 1, 1944, 642, 54, 0, 6, false},
    {WIFI_HT, WIFI_40_MHZ, 7, 1500, 12016, 8, 1944, 944, 0, 296, 23, false},
    {WIFI_VHT, WIFI_20_MHZ, 8, 120, 1248, 1, 1944, 210, 0, 346, 5, true},
};

START_TEST(worked_examples_have_their_layouts)
{
    wifi_ppdu ppdu = mode_of(examples[_i].format, examples[_i].width, examples[_i].mcs, true);
    ck_assert(wifi_ppdu_for_payload(&ppdu, examples[_i].n_bytes));
    const wifi_ldpc_layout layout = wifi_ldpc_layout_of(&ppdu);
    ck_assert_uint_eq(ppdu.n_data_bits, examples[_i].n_data_bits);
    ck_assert_uint_eq(ppdu.n_symbols, examples[_i].n_symbols);
    ck_assert(ppdu.has_extra == examples[_i].has_extra);
    ck_assert_uint_eq(layout.n_codewords, examples[_i].n_codewords);
    ck_assert_uint_eq(layout.codeword_bits, examples[_i].codeword_bits);
    ck_assert_uint_eq(layout.n_shortened, examples[_i].n_shortened);
    ck_assert_uint_eq(layout.n_punctured, examples[_i].n_punctured);
    ck_assert_uint_eq(layout.n_repeated, examples[_i].n_repeated);
}
END_TEST

/* At these lengths the rule for the extra symbol is an exact tie, and some transmitters add it. */
START_TEST(ht_can_follow_a_transmitter_that_rounds_the_other_way)
{
    wifi_ppdu ppdu = mode_of(WIFI_HT, WIFI_20_MHZ, 7, true);
    ck_assert(wifi_ppdu_for_payload(&ppdu, _i == 0 ? 610 : 1033));
    const wifi_ppdu exact = ppdu;
    ck_assert(!exact.has_extra && !wifi_ppdu_follow_lsig(&ppdu));
    ppdu.lsig_length += 30; /* It also reserves time for an answer. */
    ck_assert(!wifi_ppdu_follow_lsig(&ppdu));
    ppdu.lsig_length = exact.lsig_length + 3;
    ck_assert(wifi_ppdu_follow_lsig(&ppdu));
    ck_assert_uint_eq(ppdu.n_symbols, exact.n_symbols + 1);
    ck_assert_uint_eq(wifi_ldpc_layout_of(&ppdu).n_shortened, wifi_ldpc_layout_of(&exact).n_shortened);
}
END_TEST

static bool words_tile_the_frame(const wifi_ppdu *ppdu)
{
    const wifi_ldpc_layout layout = wifi_ldpc_layout_of(ppdu);
    bool ok =
        layout.n_codewords >= 1 && layout.n_codewords <= WIFI_MAX_CODEWORDS && layout.code < WIFI_N_CODES;
    size_t n_data = 0, n_coded = 0;
    for (size_t i = 0; ok && i < layout.n_codewords; i++) {
        const wifi_ldpc_word word = wifi_ldpc_word_at(&layout, i);
        ok = word.first_data_bit == n_data && word.first_coded_bit == n_coded && word.n_data >= 1 &&
             word.n_data <= layout.message_bits && word.n_parity >= 1 &&
             word.n_parity <= layout.codeword_bits - layout.message_bits;
        n_data += word.n_data;
        n_coded += word.n_data + word.n_parity + word.n_repeated;
    }
    return ok && n_data == ppdu->n_data_bits && n_coded == ppdu->n_coded_bits;
}

static bool is_sound(const wifi_ppdu *ppdu)
{
    const size_t n_needed = WIFI_SERVICE_BITS + 8 * ppdu->psdu_bytes + (ppdu->is_ldpc ? 0 : WIFI_TAIL_BITS);
    const size_t n_mapped = (size_t)ppdu->n_symbols * ppdu->coded_bits_per_symbol;
    return ppdu->n_samples <= WIFI_MAX_FRAME_SAMPLES && ppdu->n_symbols >= 1 &&
           ppdu->n_symbols <= WIFI_MAX_SYMBOLS && ppdu->psdu_bytes >= 1 &&
           ppdu->psdu_bytes <= WIFI_MAX_PSDU_BYTES && ppdu->n_data_bits >= n_needed &&
           ppdu->n_coded_bits <= n_mapped && n_mapped <= WIFI_MAX_CODED_BITS && ppdu->width < WIFI_N_WIDTHS &&
           (!ppdu->is_stbc || ppdu->n_symbols % 2 == 0) &&
           (ppdu->is_ldpc ? words_tile_the_frame(ppdu)
                          : ppdu->tail_bit + WIFI_TAIL_BITS <= ppdu->n_data_bits);
}

static wifi_kind read_later_sig(wifi_format format, uint64_t bits, wifi_ppdu *ppdu)
{
    if (format == WIFI_HE)
        return wifi_read_he_sig_a(bits, false, ppdu);
    return (format == WIFI_HT ? wifi_read_ht_sig : wifi_read_vht_sig_a)(bits, ppdu);
}

/* False if that mode does not exist. */
static bool draw_mode(wifi_ppdu *ppdu, wifi_format format, random_words draws)
{
    const uint32_t bits = draws.word[0];
    const wifi_width width =
        format == WIFI_LEGACY ? WIFI_20_MHZ : (wifi_width)(draws.word[1] % WIFI_N_WIDTHS);
    *ppdu = mode_of(format, width, draws.word[2] % 12, bits & 1);
    ppdu->is_stbc = format == WIFI_HT && bits & 2;
    if (format == WIFI_HE) {
        ppdu->he_ltf_size = bits & 4 ? 4 : 2;
        ppdu->guard = bits & 8 ? WIFI_GUARD : WIFI_GUARD * ppdu->he_ltf_size;
    } else if (format != WIFI_LEGACY && bits & 4) {
        ppdu->guard = WIFI_SHORT_GUARD;
    }
    return ppdu->mcs < wifi_n_mcs(format, width, ppdu->is_ldpc);
}

static bool are_alike(const wifi_ppdu *a, const wifi_ppdu *b)
{
    return a->format == b->format && a->width == b->width && a->mcs == b->mcs && a->guard == b->guard &&
           a->is_ldpc == b->is_ldpc && a->is_stbc == b->is_stbc && a->ltf_fft == b->ltf_fft &&
           a->psdu_bytes == b->psdu_bytes && a->n_data_bits == b->n_data_bits &&
           a->n_coded_bits == b->n_coded_bits &&
           a->n_coded_bits_before_extra == b->n_coded_bits_before_extra && a->n_samples == b->n_samples;
}

START_TEST(a_header_reads_back_as_the_frame_that_wrote_it)
{
    const wifi_format format = (wifi_format)_i;
    unsigned n_frames = 0;
    for (uint32_t i = 0; i < 20000; i++) {
        const random_words draws = random_block((random_sequence){1, format, 0}, i);
        const size_t n_bytes = 1 + (draws.word[3] >> (13 + i % 14));
        wifi_ppdu sent, read;
        if (!draw_mode(&sent, format, draws) || !wifi_ppdu_for_payload(&sent, n_bytes))
            continue;
        n_frames++;
        const bool ok = is_sound(&sent) && sent.psdu_bytes >= n_bytes &&
                        wifi_read_l_sig(wifi_write_l_sig(&sent), &read) &&
                        (format == WIFI_LEGACY ||
                         read_later_sig(format, wifi_write_sig(&sent), &read) == WIFI_KIND_RECEIVABLE);
        if (!ok || !are_alike(&sent, &read) || wifi_ppdu_follow_lsig(&read))
            ck_abort_msg("%s, draw %u", wifi_format_name(format), i);
    }
    ck_assert_uint_gt(n_frames, 2000);
}
END_TEST

START_TEST(every_l_sig_is_refused_or_sound)
{
    unsigned n_accepted = 0;
    for (uint32_t bits = 0; bits < 1u << (l_sig.parity.first + 1); bits++) {
        wifi_ppdu ppdu;
        if (!wifi_read_l_sig(bits, &ppdu))
            continue;
        n_accepted++;
        if (!is_sound(&ppdu) || wifi_write_l_sig(&ppdu) != bits)
            ck_abort_msg("L-SIG %x", bits);
    }
    ck_assert_uint_eq(n_accepted, 8 * 4095);
}
END_TEST

/* Most random headers would name more streams or users, so those fields are often cleared. */
static uint64_t draw_sig(wifi_format format, random_words draws)
{
    uint64_t bits = ((uint64_t)draws.word[0] << 32 | draws.word[1]) >> (format == WIFI_HE ? 18 : 22);
    if (draws.word[2] % 4 != 0 && format == WIFI_HT) {
        sig_set(&bits, ht_sig.mcs, draws.word[1] % 8);
        sig_set(&bits, ht_sig.extension_streams, 0);
    } else if (draws.word[2] % 4 != 0) {
        sig_set(&bits, format == WIFI_HE ? he_sig_a.more_streams : vht_sig_a.more_streams, 0);
        sig_set(&bits, format == WIFI_HE ? he_sig_a.doppler : vht_sig_a.group_id, 0);
    }
    return wifi_seal_sig(format, bits);
}

START_TEST(any_header_with_a_good_crc_is_sound_or_says_why_not)
{
    const wifi_format format = (wifi_format)_i;
    unsigned n_of_kind[WIFI_N_KINDS] = {0};
    for (uint32_t i = 0; i < 100000; i++) {
        const random_words draws = random_block((random_sequence){2, format, 0}, i);
        const unsigned lengths[] = {1 + draws.word[3] % 40, 1 + draws.word[3] % 4095,
                                    4095 - draws.word[3] % 4};
        wifi_ppdu legacy = mode_of(WIFI_LEGACY, WIFI_20_MHZ, 0, false);
        wifi_ppdu_for_payload(&legacy, lengths[i % COUNT_OF(lengths)]);
        wifi_ppdu ppdu = legacy, spoiled = legacy;
        const uint64_t bits = draw_sig(format, draws);
        const wifi_kind kind = read_later_sig(format, bits, &ppdu);
        n_of_kind[kind]++;
        bool ok = ppdu.format == format && ppdu.n_samples <= WIFI_MAX_FRAME_SAMPLES;
        if (kind == WIFI_KIND_RECEIVABLE)
            ok &= is_sound(&ppdu) && (!wifi_ppdu_follow_lsig(&ppdu) || is_sound(&ppdu));
        const uint64_t crc_bit = UINT64_C(1) << (format == WIFI_HE ? he_sig_a.crc : ht_sig.crc).first;
        ok &= read_later_sig(format, bits ^ crc_bit, &spoiled) == WIFI_KIND_BAD_CRC &&
              are_alike(&spoiled, &legacy);
        if (!ok)
            ck_abort_msg("%s, draw %u", wifi_format_name(format), i);
    }
    ck_assert_uint_eq(n_of_kind[WIFI_KIND_BAD_CRC], 0);
    ck_assert_uint_gt(n_of_kind[WIFI_KIND_RECEIVABLE], 300);
    ck_assert_uint_gt(n_of_kind[WIFI_KIND_STREAMS], 0);
    ck_assert_uint_gt(n_of_kind[WIFI_KIND_INVALID], 0);
}
END_TEST

START_TEST(the_crc_gives_known_delimiters)
{
    ck_assert_uint_eq(wifi_crc8(0x0380, 16), 0xCE);
    ck_assert_uint_eq(wifi_crc8(0x0225, 16), 0xC5);
    ck_assert_uint_eq(wifi_crc8(0x0000, 16), 0x14);
    ck_assert_uint_eq(wifi_crc8(0x0001, 16), 0x79);
}
END_TEST

START_TEST(the_scrambler_keeps_its_recurrence_from_every_start)
{
    static const char polarity[] = "++++---+----++-+";
    for (unsigned i = 0; polarity[i]; i++)
        ck_assert_int_eq(wifi_pilot_polarity(WIFI_SCRAMBLER_PERIOD + i), wifi_sign(polarity[i]));
    for (unsigned first_bits = 0; first_bits <= WIFI_SCRAMBLER_PERIOD; first_bits++) {
        uint8_t bytes[300] = {0};
        wifi_scramble(bytes, sizeof bytes, first_bits);
        unsigned odd = (bytes[0] & 0x7F) ^ first_bits;
        for (size_t n = 7; n < 8 * sizeof bytes; n++)
            odd |= (bytes[n / 8] >> n % 8 ^ bytes[(n - 7) / 8] >> (n - 7) % 8 ^
                    bytes[(n - 4) / 8] >> (n - 4) % 8) &
                   1;
        ck_assert_uint_eq(odd, 0);
    }
}
END_TEST

static void check_interleaver(const wifi_tone_plan *plan, unsigned bits_per_tone)
{
    const uint16_t *map = wifi_interleaver(plan, bits_per_tone);
    const size_t n_bits = (size_t)plan->n_data * bits_per_tone;
    bool is_taken[WIFI_MAX_DATA_TONES * WIFI_MAX_BITS_PER_TONE] = {0};
    for (size_t k = 0; k < n_bits; k++)
        is_taken[map[k]] = true;
    ck_assert_ptr_null(memchr(is_taken, false, n_bits));
}

START_TEST(maps_and_training_cover_each_tone_once)
{
    static const unsigned n_data[WIFI_N_FORMATS][WIFI_N_WIDTHS] = {
        {48, 48, 48}, {52, 108, 234}, {52, 108, 234}, {234, 468, 980}};
    const wifi_ppdu ppdu =
        mode_of((wifi_format)(_i / WIFI_N_WIDTHS), (wifi_width)(_i % WIFI_N_WIDTHS), 0, true);
    const wifi_tone_plan *plan = wifi_tones(ppdu.format, ppdu.width);
    ck_assert_uint_eq(plan->n_data, n_data[ppdu.format][ppdu.width]);
    int n_uses[WIFI_MAX_FFT] = {0};
    const int half = (int)plan->n_fft / 2;
    for (unsigned i = 0; i < plan->n_data; i++)
        n_uses[half + wifi_point_tones(&ppdu)[i]]++;
    for (unsigned i = 0; i < plan->n_pilots; i++)
        n_uses[half + plan->pilots[i]]++;
    for (int k = -half; k < half; k++) {
        ck_assert_int_eq(abs(wifi_ltf(ppdu.format, ppdu.width, 4)[k]), n_uses[half + k]);
        if (ppdu.format == WIFI_HE)
            ck_assert_int_eq(abs(wifi_ltf(WIFI_HE, ppdu.width, 2)[k]), k % 2 ? 0 : n_uses[half + k]);
    }
    for (unsigned bits_per_tone = 0; plan->bcc_columns && bits_per_tone <= 8; bits_per_tone += 2)
        check_interleaver(plan, MAX(bits_per_tone, 1));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, worked_examples_have_their_layouts, 0, COUNT_OF(examples));
    tcase_add_loop_test(tests, ht_can_follow_a_transmitter_that_rounds_the_other_way, 0, 2);
    tcase_add_loop_test(tests, a_header_reads_back_as_the_frame_that_wrote_it, 0, WIFI_N_FORMATS);
    tcase_add_test(tests, every_l_sig_is_refused_or_sound);
    tcase_add_loop_test(tests, any_header_with_a_good_crc_is_sound_or_says_why_not, WIFI_HT, WIFI_N_FORMATS);
    tcase_add_test(tests, the_crc_gives_known_delimiters);
    tcase_add_test(tests, the_scrambler_keeps_its_recurrence_from_every_start);
    tcase_add_loop_test(tests, maps_and_training_cover_each_tone_once, 0, WIFI_N_FORMATS * WIFI_N_WIDTHS);
}
