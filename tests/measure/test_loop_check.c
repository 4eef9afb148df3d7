#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "measure/bench/loop_check.h"
#include "support/harness.h"

/* Each letter is a packet, and the loop is "abcd". */
static const struct {
    const char *name, *received;
    uint64_t n_right, n_wrong;
} cases[] = {
    {"whole", "abcdabcd", 8, 0},  {"damaged", "abXdabcd", 7, 1}, {"lost", "abdabcd", 6, 1},
    {"late start", "cdab", 3, 1}, {"repeated", "abbcdab", 6, 1}, {"swapped", "acbdabcd", 5, 3},
};

START_TEST(counts_only_whole_packets_in_their_turn)
{
    loop_check check = {0};
    const packet_writer sent = loop_check_sent_writer(&check);
    uint8_t packet[188];
    for (int letter = 'a'; letter <= 'd'; letter++) {
        memset(packet, 0, sizeof packet);
        packet[sizeof packet - 1] = (uint8_t)letter;
        sent.write(sent.context, &(waveform_packet){.bytes = packet, .n_bytes = sizeof packet});
    }
    for (const char *letter = cases[_i].received; *letter; letter++) {
        packet[sizeof packet - 1] = (uint8_t)*letter;
        loop_check_receive(&check, packet, sizeof packet);
    }
    ck_assert_msg(check.n_right == cases[_i].n_right && check.n_wrong == cases[_i].n_wrong, "%s",
                  cases[_i].name);
    free(check.sent);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, counts_only_whole_packets_in_their_turn, 0, COUNT_OF(cases));
}
