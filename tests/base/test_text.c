#include <stdlib.h>

#include "base/arith.h"
#include "base/spelling.h"
#include "base/text.h"
#include "support/files.h"
#include "support/harness.h"

#define BYTES(literal) literal, sizeof(literal) - 1

static const struct {
    const char *name, *bytes;
    size_t n_bytes;
} encodings[] = {
    {"plain", BYTES("x \xc3\xa9\n\xf0\x9f\x93\xa1\n")},
    {"BOM and CRLF", BYTES("\xef\xbb\xbfx \xc3\xa9\r\n\xf0\x9f\x93\xa1\r\n")},
    {"CR and no-break space", BYTES("x\xc2\xa0\xc3\xa9\r\xf0\x9f\x93\xa1\r")},
    {"UTF-16 LE", BYTES("\xff\xfex\0 \0\xe9\0\r\0\n\0\x3d\xd8\xe1\xdc\n\0")},
    {"UTF-16 BE", BYTES("\xfe\xff\0x\0 \0\xe9\0\n\xd8\x3d\xdc\xe1\0\n")},
};

START_TEST(every_encoding_gives_the_same_text)
{
    char *text = NULL;
    assert_ok(
        text_read_file(&text, write_scratch_file("text", encodings[_i].bytes, encodings[_i].n_bytes), 100));
    ck_assert_msg(strcmp(text, encodings[0].bytes) == 0, "%s differs", encodings[_i].name);
    free(text);
}
END_TEST

START_TEST(refuses_what_is_no_text_file)
{
    char *text = NULL;
    assert_fails(text_read_file(&text, scratch_path("absent"), 9), QCRX_ERR_INPUT, "absent: No such file");
    assert_fails(text_read_file(&text, scratch_path(""), 9), QCRX_ERR_INPUT, "Is a directory");
    assert_fails(text_read_file(&text, write_scratch_file("zero", BYTES("a\0b")), 9), QCRX_ERR_INPUT,
                 "zero byte");
    assert_fails(text_read_file(&text, write_scratch_text("long", "0123456789"), 9), QCRX_ERR_INPUT,
                 "limit of 9");
    assert_fails(text_read_file(&text, "/dev/zero", 200000), QCRX_ERR_INPUT, "limit");
    ck_assert_ptr_null(text);
}
END_TEST

START_TEST(lines_keep_their_count)
{
    char text[] = " a \n\nlast";
    char *cursor = text;
    ck_assert_str_eq(text_trim(text_next_line(&cursor)), "a");
    ck_assert_str_eq(text_next_line(&cursor), "");
    ck_assert_str_eq(text_next_line(&cursor), "last");
    ck_assert_ptr_null(text_next_line(&cursor));
}
END_TEST

static const char *const slips[][2] = {{"sampel-rate", "sample-rate"},
                                       {"SYMBOL_RAT", "symbol-rate"},
                                       {"iter", "iterations"},
                                       {"rollof", "rolloff"},
                                       {"colour", NULL}};

START_TEST(finds_the_name_that_was_meant)
{
    static const char *const names[] = {"sample-rate", "symbol-rate", "iterations", "rolloff"};
    nearest_name nearest = {.typed = slips[_i][0]};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        nearest_name_offer(&nearest, names[i]);
    ck_assert_str_eq(nearest.best ? nearest.best : "none", slips[_i][1] ? slips[_i][1] : "none");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_encoding_gives_the_same_text, 0, COUNT_OF(encodings));
    tcase_add_test(tests, refuses_what_is_no_text_file);
    tcase_add_test(tests, lines_keep_their_count);
    tcase_add_loop_test(tests, finds_the_name_that_was_meant, 0, COUNT_OF(slips));
}
