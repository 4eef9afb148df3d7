#include "support/known_answers.h"

#include <stdlib.h>

#include "base/arith.h"
#include "base/text.h"
#include "support/frames.h"
#include "support/harness.h"

enum { MAX_FILE_BYTES = 1 << 24 };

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
