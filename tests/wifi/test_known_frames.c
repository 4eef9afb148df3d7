/* Frames that others made: their headers must give their sizes, and their MPDUs must give their waveforms. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/text.h"
#include "rx/wifi/format/ldpc_layout.h"
#include "rx/wifi/format/scrambler.h"
#include "rx/wifi/transmit/aggregator.h"
#include "rx/wifi/transmit/coder.h"
#include "rx/wifi/transmit/modulator.h"
#include "support/harness.h"

enum { MAX_FILE_BYTES = 1 << 20 };

/* The columns of expected.tsv. */
/* clang-format off */
enum {
    FILE_NAME, START, FORMAT, MHZ, MCS, GUARD_US, CODING, LSIG_LENGTH, SIG_BITS, N_SYMBOLS, PSDU_BYTES,
    N_CODEWORDS, CODEWORD_BITS, N_SHORTENED, N_PUNCTURED, N_REPEATED, GOOD_MPDUS, N_COLUMNS
};
/* clang-format on */

typedef struct {
    char *cells[N_COLUMNS];
    uint64_t sig;
    wifi_ppdu ppdu; /* As its header gives it. */
} known_frame;

static const char *wifi_path(const char *name, const char *ending)
{
    char path[256];
    snprintf(path, sizeof path, "recordings/wifi/%s%s", name, ending);
    return reference_path(path);
}

static size_t number(const known_frame *frame, int column)
{
    return strtoul(frame->cells[column], NULL, 10);
}

static void read_header(known_frame *frame)
{
    const char *format = frame->cells[FORMAT], *bits = frame->cells[SIG_BITS];
    const bool is_legacy = strcmp(format, "legacy") == 0;
    wifi_ppdu legacy = {.lsig_length = (unsigned)number(frame, LSIG_LENGTH)};
    while (is_legacy && wifi_legacy_mbps(legacy.mcs) != number(frame, MCS))
        legacy.mcs++;
    ck_assert(wifi_read_l_sig(wifi_write_l_sig(&legacy), &frame->ppdu));
    frame->sig = 0;
    for (size_t i = 0; bits[i]; i++)
        frame->sig |= (uint64_t)(bits[i] == '1') << i;
    if (strcmp(format, "HE") == 0)
        ck_assert_int_eq(wifi_read_he_sig_a(frame->sig, false, &frame->ppdu), WIFI_KIND_RECEIVABLE);
    else if (!is_legacy)
        ck_assert_int_eq(
            (strcmp(format, "HT") == 0 ? wifi_read_ht_sig : wifi_read_vht_sig_a)(frame->sig, &frame->ppdu),
            WIFI_KIND_RECEIVABLE);
}

static bool next_known_frame(char **cursor, known_frame *frame)
{
    char *line = text_next_line(cursor);
    if (!line)
        return false;
    for (size_t i = 0; i < N_COLUMNS; i++)
        ck_assert_ptr_nonnull(frame->cells[i] = strsep(&line, "\t"));
    read_header(frame);
    return true;
}

/* The caller frees the text. */
static char *open_table(char **cursor)
{
    char *text;
    assert_ok(text_read_file(&text, wifi_path("expected", ".tsv"), MAX_FILE_BYTES));
    *cursor = text;
    text_next_line(cursor);
    return text;
}

static void check_layout(const known_frame *frame)
{
    const wifi_ldpc_layout layout = wifi_ldpc_layout_of(&frame->ppdu);
    ck_assert_uint_eq(layout.n_codewords, number(frame, N_CODEWORDS));
    ck_assert_uint_eq(layout.codeword_bits, number(frame, CODEWORD_BITS));
    ck_assert_uint_eq(layout.n_shortened, number(frame, N_SHORTENED));
    ck_assert_uint_eq(layout.n_punctured, number(frame, N_PUNCTURED));
    ck_assert_uint_eq(layout.n_repeated, number(frame, N_REPEATED));
}

START_TEST(every_header_gives_its_frame)
{
    char *cursor, *text = open_table(&cursor);
    size_t n_frames = 0;
    for (known_frame frame; next_known_frame(&cursor, &frame); n_frames++) {
        const wifi_ppdu *ppdu = &frame.ppdu;
        ck_assert_uint_eq(wifi_width_mhz(ppdu->width), number(&frame, MHZ));
        ck_assert_uint_eq(ppdu->format == WIFI_LEGACY ? lrint(wifi_ppdu_bit_rate(ppdu) / 1e6) : ppdu->mcs,
                          number(&frame, MCS));
        ck_assert_int_eq(ppdu->guard, lrint(20 * strtod(frame.cells[GUARD_US], NULL)));
        ck_assert_str_eq(ppdu->is_ldpc ? "LDPC" : "BCC", frame.cells[CODING]);
        ck_assert_uint_eq(ppdu->n_symbols, number(&frame, N_SYMBOLS));
        ck_assert_uint_eq(ppdu->psdu_bytes, number(&frame, PSDU_BYTES));
        if (ppdu->is_ldpc)
            check_layout(&frame);
        /* A transmitter of the same bytes must choose the same frame. HE's may add an extension after it. */
        wifi_ppdu again = *ppdu;
        ck_assert(wifi_ppdu_for_payload(&again, ppdu->psdu_bytes));
        ck_assert_uint_eq(again.n_coded_bits, ppdu->n_coded_bits);
        if (ppdu->format != WIFI_HE)
            ck_assert_uint_eq(again.lsig_length, ppdu->lsig_length);
    }
    ck_assert_uint_gt(n_frames, 300);
    free(text);
}
END_TEST

static size_t read_hex_line(char **cursor, uint8_t *bytes)
{
    const char *digits = strchr(text_next_line(cursor), ' ') + 1;
    size_t n_bytes = 0;
    for (; digits[2 * n_bytes]; n_bytes++)
        bytes[n_bytes] =
            (uint8_t)strtoul((const char[]){digits[2 * n_bytes], digits[2 * n_bytes + 1], 0}, NULL, 16);
    return n_bytes;
}

START_TEST(the_standards_example_is_coded_alike)
{
    char *text, *cursor;
    assert_ok(text_read_file(&text, wifi_path("annex_ldpc_example", ".txt"), MAX_FILE_BYTES));
    cursor = text;
    uint8_t psdu[256], scrambled[256] = {0}, sent[256];
    wifi_ppdu ppdu = {.format = WIFI_HT, .mcs = 4, .guard = WIFI_GUARD, .is_ldpc = true};
    ck_assert(wifi_ppdu_for_payload(&ppdu, read_hex_line(&cursor, psdu)));
    ck_assert_uint_eq(8 * read_hex_line(&cursor, scrambled), ppdu.n_data_bits);
    ck_assert_uint_eq(8 * read_hex_line(&cursor, sent), ppdu.n_coded_bits);
    unsigned service = 0;
    for (unsigned i = 0; i < 7; i++)
        service |= get_bit(scrambled, i) << i;
    wifi_coder *coder;
    const uint8_t *mapped;
    assert_ok(wifi_coder_create(&coder));
    assert_ok(wifi_code_frame(coder, &ppdu, service, psdu, &mapped));
    for (size_t i = 0; i < ppdu.n_coded_bits; i++)
        ck_assert_uint_eq(mapped[i], get_bit(sent, i));
    wifi_coder_destroy(coder);
    free(text);
}
END_TEST

/* Those without noise or echoes. NI's have been resampled. */
typedef struct {
    const char *name;
    double most_error_db;
    bool pads_at_random; /* After an MPDU, so that the frames agree only up to there. */
} recording;

static const recording recordings[] = {
    {"ni_legacy_48mbps", -33, false}, {"ni_vht80_mcs0_bcc", -33, false}, {"ni_he20_mcs0_ldpc", -33, false},
    {"ni_he80_mcs7", -33, false},     {"ni_he80_mcs11", -33, false},     {"gr_ht20_vht20_bcc", -60, false},
    {"own_ht20_lengths", -60, false}, {"own_ht40", -60, true},           {"own_vht40", -60, true},
    {"own_vht80", -60, true},
};

typedef struct {
    int16_t (*theirs)[2]; /* From the frame's start. */
    float complex *ours;
    wifi_coder *coder;
    wifi_synthesiser *synthesiser;
    wifi_outgoing frame;
    wifi_sent_psdu psdu;
} comparison;

/* Over the middle of a field, where neither transmitter's window reaches. Phase counts, and level does not.
 */
static double error_db(const comparison *c, unsigned start, unsigned n_samples)
{
    const size_t margin = 6, scale = wifi_n_subchannels(c->frame.channel);
    double product = 0, our_energy = 0, their_energy = 0;
    for (size_t i = (start + margin) * scale; i < (start + n_samples - margin) * scale; i++) {
        const float complex ours = c->ours[(i + WIFI_WINDOW_REACH * scale) * TRANSMITTER_OVERSAMPLING];
        const float complex theirs = c->theirs[i][0] + I * (float)c->theirs[i][1];
        product += crealf(ours * conjf(theirs));
        our_energy += crealf(ours * conjf(ours));
        their_energy += crealf(theirs * conjf(theirs));
    }
    return 10 * log10(fmax(1 - product * fabs(product) / (our_energy * their_energy), 1e-12));
}

static void modulate(comparison *c, unsigned scrambler_start, unsigned n_symbols)
{
    wifi_outgoing frame = c->frame;
    frame.vht_sig_b = wifi_vht_sig_b(frame.ppdu.width, c->psdu.n_used_bytes);
    const unsigned crc =
        frame.ppdu.format == WIFI_VHT ? wifi_vht_sig_b_crc(frame.ppdu.width, frame.vht_sig_b) : 0;
    assert_ok(
        wifi_code_frame(c->coder, &frame.ppdu, crc << 8 | scrambler_start, c->psdu.bytes, &frame.mapped));
    frame.ppdu.n_symbols = n_symbols;
    wifi_modulate(c->synthesiser, &frame, c->ours);
}

/* A file keeps its scrambler's start or counts it up, so the search begins with the last one. */
static unsigned find_scrambler_start(comparison *c, unsigned start)
{
    const wifi_ppdu *ppdu = &c->frame.ppdu;
    for (unsigned i = 0; i < WIFI_SCRAMBLER_PERIOD; i++, start = start % WIFI_SCRAMBLER_PERIOD + 1) {
        modulate(c, start, 1);
        if (error_db(c, ppdu->data_start, ppdu->guard + ppdu->data_fft) < -20)
            break;
    }
    return start;
}

static void compare_fields(const comparison *c, const known_frame *known, const recording *file)
{
    const wifi_ppdu *ppdu = &c->frame.ppdu;
    const unsigned symbol = ppdu->guard + ppdu->data_fft;
    size_t n_symbols = ppdu->n_symbols - (ppdu->last_quarters < 4); /* Filler may be anything. */
    for (size_t i = 0; file->pads_at_random && i < c->psdu.n_mpdus; i++) {
        const size_t mpdu_end = c->psdu.mpdus[i].first + c->psdu.mpdus[i].n_bytes;
        if (mpdu_end % 4 != 0 && mpdu_end < ppdu->psdu_bytes)
            n_symbols = MIN(n_symbols, 8 * mpdu_end / ppdu->coded_bits_per_symbol);
    }
    const size_t end = ppdu->data_start + n_symbols * symbol;
    for (unsigned start = 0, n_samples = 0; start < end; start += n_samples) {
        n_samples = start >= ppdu->data_start ? symbol : WIFI_SYMBOL;
        if (ppdu->format == WIFI_HE && start == ppdu->ltf_start)
            n_samples = ppdu->ltf_guard + ppdu->ltf_fft;
        const double error = error_db(c, start, n_samples);
        ck_assert_msg(error < file->most_error_db, "%s, frame at %s: the field at %u differs by %.1f dB",
                      known->cells[FILE_NAME], known->cells[START], start, error);
    }
}

static qcrx_status read_file(void *file, uint8_t *bytes, size_t n_bytes, size_t *n_read)
{
    *n_read = fread(bytes, 1, n_bytes, file);
    return QCRX_OK;
}

static void aggregate_alike(comparison *c, const known_frame *known, mpdu_source *source)
{
    size_t n_mpdus = 0;
    for (const char *letter = known->cells[GOOD_MPDUS]; *letter; letter++)
        n_mpdus += *letter == ':';
    wifi_ppdu chosen = known->ppdu;
    assert_ok(wifi_aggregate(&c->psdu, &chosen, source, n_mpdus));
    ck_assert_uint_eq(chosen.psdu_bytes, known->ppdu.psdu_bytes);
    c->frame = (wifi_outgoing){.ppdu = known->ppdu, .channel = known->ppdu.width, .sig = known->sig};
}

START_TEST(the_same_mpdus_give_the_same_waveform)
{
    const char *name = recordings[_i].name;
    char *samples, *cursor, *text = open_table(&cursor);
    size_t n_bytes, n_frames = 0;
    assert_ok(file_read_bytes(&samples, &n_bytes, wifi_path(name, ".ci16"), MAX_FILE_BYTES));
    FILE *pcap = fopen(wifi_path(name, ".pcap"), "rb");
    mpdu_source *source;
    assert_ok(
        mpdu_source_create(&source, &(transmitter_options){.input = {read_file, pcap}}, (wifi_range){0}));
    static comparison c;
    c.ours = malloc(sizeof *c.ours * TRANSMITTER_OVERSAMPLING * n_bytes);
    assert_ok(wifi_coder_create(&c.coder));
    unsigned scrambler_start = 1;
    for (known_frame known; next_known_frame(&cursor, &known);) {
        if (strcmp(known.cells[FILE_NAME], name) != 0)
            continue;
        aggregate_alike(&c, &known, source);
        c.theirs = (int16_t(*)[2])samples + number(&known, START);
        assert_ok(wifi_synthesiser_create(&c.synthesiser, known.ppdu.width));
        scrambler_start = find_scrambler_start(&c, scrambler_start);
        modulate(&c, scrambler_start, known.ppdu.n_symbols);
        compare_fields(&c, &known, &recordings[_i]);
        wifi_synthesiser_destroy(c.synthesiser);
        n_frames++;
    }
    ck_assert_uint_gt(n_frames, 0);
    wifi_coder_destroy(c.coder);
    mpdu_source_destroy(source);
    fclose(pcap);
    free(c.ours);
    free(samples);
    free(text);
}
END_TEST

void add_tests(TCase *tests)
{
    require_reference();
    tcase_add_test(tests, every_header_gives_its_frame);
    tcase_add_test(tests, the_standards_example_is_coded_alike);
    add_sweep(tests, the_same_mpdus_give_the_same_waveform, COUNT_OF(recordings));
}
