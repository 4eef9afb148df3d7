#include "support/known_answers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/text.h"
#include "ldpc/backend.h"
#include "ldpc/code/code.h"
#include "measure/link/noisy_frames.h"
#include "support/frames.h"
#include "support/harness.h"

enum { MAX_FILE_BYTES = 1 << 24, N_NOISY_FRAMES = 3, SEED = 1 };

static const struct {
    const char *file;
    size_t n_lines;
} families[N_KNOWN_FAMILIES] = {
    {"codewords/wifi.tsv", 25},  {"codewords/wimax.tsv", 114}, {"codewords/wigig.tsv", 8},
    {"codewords/nr.tsv", 102},   {"codewords/dvbs2.tsv", 42},  {"codewords/dvbs2x.tsv", 34},
    {"codewords/ccsds.tsv", 26},
};

static const uint8_t *bytes_from_hex_in_place(char *hex, size_t n_bits)
{
    ck_assert_uint_eq(strlen(hex), 2 * bytes_for_bits(n_bits));
    for (size_t i = 0; i < bytes_for_bits(n_bits); i++)
        hex[i] = (char)strtoul((const char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    return (const uint8_t *)hex;
}

void for_each_known_answer(size_t family, void (*check)(const known_answer *answer))
{
    char *text;
    assert_ok(text_read_file(&text, reference_path(families[family].file), MAX_FILE_BYTES));
    char *cursor = text;
    text_next_line(&cursor);
    size_t n_lines = 0;
    for (char *line; (line = text_next_line(&cursor)) && *line; n_lines++) {
        known_answer answer = {.name = strsep(&line, "\t")};
        qcrx_code *code = open_code(answer.name);
        answer.code = code;
        ck_assert_uint_eq(strtoul(strsep(&line, "\t"), NULL, 10), qcrx_code_message_bits(code));
        ck_assert_uint_eq(strtoul(strsep(&line, "\t"), NULL, 10), qcrx_code_codeword_bits(code));
        answer.message = bytes_from_hex_in_place(strsep(&line, "\t"), qcrx_code_message_bits(code));
        answer.codeword = bytes_from_hex_in_place(strsep(&line, "\t"), qcrx_code_codeword_bits(code));
        check(&answer);
        qcrx_code_close(code);
    }
    ck_assert_uint_eq(n_lines, families[family].n_lines);
    free(text);
}

/* Clear of the waterfall, which lies further out for a short code. */
static double easy_ebn0_db(const qcrx_code *code)
{
    return shannon_limit_db(code) + 3 + 40 / sqrt(code->k);
}

static void check_frames_decode(const qcrx_code *code, const test_frames *frames, qcrx_backend backend)
{
    qcrx_decoder_options options = QCRX_DECODER_OPTIONS_INIT;
    options.backend = backend;
    options.n_threads = 1;
    options.max_batch_frames = N_NOISY_FRAMES;
    qcrx_decoder *decoder;
    assert_ok(ldpc_decoder_create(&decoder, &code, 1, &options,
                                  &(ldpc_overrides){.kernel = LDPC_KERNEL_TABLE_DRIVEN}));
    const qcrx_batch batch = test_frames_batch(frames);
    assert_ok(qcrx_decoder_run(decoder, &batch));
    qcrx_decoder_destroy(decoder);
    ck_assert_msg(test_frames_wrong(frames) == 0, "%s decodes wrongly", code->name);
    ck_assert_msg(test_frames_failed(frames) == 0, "%s does not reach parity", code->name);
}

void check_known_answer_decodes(const known_answer *answer, qcrx_backend backend)
{
    const qcrx_code *code = answer->code;
    uint8_t *sent = calloc(bytes_for_bits(code->n_sent), 1);
    for (uint32_t bit = 0; bit < code->n; bit++) {
        const int32_t place = code->sent_of_column[code->column_of_bit[bit]];
        if (place >= 0)
            xor_bit(sent, (size_t)place, get_bit(answer->codeword, bit));
    }

    test_frames frames = test_frames_make(code, N_NOISY_FRAMES, 0, SEED);
    const frame_draw draw = {.seed = SEED, .sigma = noise_sigma(code, easy_ebn0_db(code))};
    size_t n_flipped = 0;
    for (size_t i = 0; i < frames.n_frames; i++) {
        int8_t *llr = frames.llr + i * frames.n_sent;
        memcpy(frames.messages + i * frames.message_bytes, answer->message, frames.message_bytes);
        noisy_llr(llr, sent, frames.n_sent, &draw, i);
        for (size_t bit = 0; bit < frames.n_sent; bit++)
            n_flipped += (llr[bit] < 0) != get_bit(sent, bit);
    }
    ck_assert_msg(n_flipped > 0, "%s: the noise flips no bit", code->name);
    check_frames_decode(code, &frames, backend);
    test_frames_free(&frames);
    free(sent);
}

const reference_matrix reference_matrices[N_REFERENCE_MATRICES] = {
    {"96.33.964.txt", 0, 96, 48, 48, 1, 288, 96, NULL},
    {"MACKAY_504_1008.alist", 0, 1008, 504, 504, 1, 3024, 1008, NULL},
    {"MACKAY_4000_8000.alist", 0, 8000, 4000, 4000, 1, 24000, 8000, NULL},
    {"PEG_Reg_1008x504.alist", 0, 1008, 504, 504, 1, 3024, 1008, NULL},
    {"10GBPS-ETHERNET_1723_2048.alist", 0, 2048, 384, 1723, 1, 12288, 2048, NULL},
    {"WIFI_540_648.alist", 0, 648, 108, 540, 27, 2376, 648, "wifi-648-5/6"},
    {"CCSDS_64_128.alist", 0, 128, 64, 64, 16, 512, 128, "ccsds-tc-128"},
    {"1440.720.txt", 0, 1440, 720, 720, 60, 4560, 1440, "wimax-1440-1/2"},
    {"AR4JA_4096_8192.qc", 0, 10240, 6144, 4096, 512, 30720, 8192, NULL},
    {"1944_12", 81, 1944, 972, 972, 81, 6966, 1944, "wifi-1944-1/2"},
};

qcrx_code *open_reference_matrix(const reference_matrix *matrix)
{
    char name[LDPC_NAME_BYTES];
    snprintf(name, sizeof name, "matrices/%s", matrix->file);
    qcrx_code_options options = QCRX_CODE_OPTIONS_INIT;
    options.lifting = matrix->lifting;
    qcrx_code *code;
    assert_ok(qcrx_code_open(&code, reference_path(name), &options));
    return code;
}

void check_random_frames_decode(const qcrx_code *code, qcrx_backend backend)
{
    test_frames frames = test_frames_make(code, N_NOISY_FRAMES, easy_ebn0_db(code), SEED);
    check_frames_decode(code, &frames, backend);
    test_frames_free(&frames);
}
