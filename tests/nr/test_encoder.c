/* The transmitter's chain, against known answers and against the standard's steps taken a bit at a time. */
#include <stdio.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "ldpc/nr/crc.h"
#include "ldpc/nr/layout.h"
#include "support/files.h"
#include "support/harness.h"
#include "support/nr/vectors.h"

START_TEST(the_crcs_give_their_check_values)
{
    const uint8_t digits[] = "123456789";
    ck_assert_uint_eq(nr_crc_of(QCRX_NR_CRC_24A, digits, 72) >> 8, 0xCDE703);
    ck_assert_uint_eq(nr_crc_of(QCRX_NR_CRC_24B, digits, 72) >> 8, 0x23EF52);
    ck_assert_uint_eq(nr_crc_of(QCRX_NR_CRC_16, digits, 72) >> 16, 0x31C3);
}
END_TEST

/* Long division, a bit at a time. The result is in the top bits, as nr_crc_of's is. */
static uint32_t plain_crc(qcrx_nr_crc crc, const uint8_t *packed, size_t n_bits)
{
    uint32_t remainder = 0;
    for (size_t i = 0; i < n_bits; i++)
        remainder = remainder << 1 ^ (remainder >> 31 != get_bit(packed, i) ? nr_crc_polynomial(crc) : 0);
    return remainder;
}

START_TEST(a_crc_may_end_at_any_bit_and_be_joined_from_parts)
{
    enum { N_BITS = 160 };
    const uint8_t *bits = nr_random_payload(N_BITS, 1);
    for (size_t n_bits = 0; n_bits <= N_BITS; n_bits++) {
        const size_t n_head_bytes = n_bits / 16, n_tail_bits = n_bits - 8 * n_head_bytes;
        const uint32_t head = nr_crc_after_zeros(_i, nr_crc_of(_i, bits, 8 * n_head_bytes), n_tail_bits);
        ck_assert_uint_eq(nr_crc_of(_i, bits, n_bits), plain_crc(_i, bits, n_bits));
        ck_assert_uint_eq(head ^ nr_crc_of(_i, bits + n_head_bytes, n_tail_bits),
                          plain_crc(_i, bits, n_bits));
    }
}
END_TEST

/* A block of zeros is sent as the scrambling sequence. */
START_TEST(scrambling_gives_its_check_value)
{
    qcrx_nr_format format = nr_format_at(0, 1);
    format.scrambled = 1;
    format.c_init = QCRX_NR_C_INIT(0x4601, 0, 500);
    ck_assert_uint_eq(load_be(nr_encoded(&format, nr_test_memory(format.tb_size_bits / 8)), 4), 0x661216F0);
}
END_TEST

START_TEST(known_blocks_have_their_digests)
{
    const nr_vector *vectors = nr_read_vectors();
    char *command = nr_test_memory(N_NR_VECTORS * 128), *end = stpcpy(command, "sha256sum");
    for (const nr_vector *vector = vectors; vector < vectors + N_NR_VECTORS; vector++) {
        const uint8_t *sent = nr_encoded(&vector->format, vector->payload);
        end = stpcpy(stpcpy(end, " "),
                     write_scratch_file(vector->name, sent, bytes_for_bits(vector->format.n_sent_bits)));
    }
    FILE *digests = popen(command, "r");
    ck_assert_ptr_nonnull(digests);
    for (const nr_vector *vector = vectors; vector < vectors + N_NR_VECTORS; vector++) {
        char digest[sizeof vector->sha256];
        ck_assert_int_eq(fscanf(digests, "%64s %*s", digest), 1);
        ck_assert_msg(strcmp(digest, vector->sha256) == 0, "%s differs", vector->name);
    }
    ck_assert_int_eq(pclose(digests), 0);
}
END_TEST

/* d of one code block, from the LDPC encoder's public entry. */
static const uint8_t *plain_codeword(const nr_test_block *whole, uint32_t index, const qcrx_code *code)
{
    const nr_test_block block = nr_code_block_of(whole, index);
    uint8_t *message = nr_test_memory(bytes_for_bits(qcrx_code_message_bits(code)));
    uint8_t *codeword = nr_test_memory(bytes_for_bits(qcrx_code_sent_bits(code)));
    memcpy(message, block.payload, bytes_for_bits(block.n_bits));
    assert_ok(qcrx_encode(code, message, 1, codeword));
    return codeword;
}

static void plain_rate_match(uint8_t *sent, size_t first, size_t n_bits, const uint8_t *codeword,
                             const qcrx_nr_layout *layout, size_t qm)
{
    const size_t first_filler = layout->n_block_bits - 2 * layout->lifting, n_symbols = n_bits / qm;
    for (size_t j = 0, k = 0; k < n_bits; j++) {
        const size_t position = (layout->first_bit + j) % layout->n_buffer_bits;
        if (position >= first_filler && position < first_filler + layout->n_filler_bits)
            continue;
        xor_bit(sent, first + k / n_symbols + k % n_symbols * qm, get_bit(codeword, position));
        k++;
    }
}

static void plain_scramble(uint8_t *sent, size_t n_bits, uint32_t c_init)
{
    uint32_t x1 = 1, x2 = c_init;
    for (size_t n = 0; n < 1600 + n_bits; n++) {
        if (n >= 1600)
            xor_bit(sent, n - 1600, (x1 ^ x2) & 1);
        x1 = x1 >> 1 | ((x1 >> 3 ^ x1) & 1) << 30;
        x2 = x2 >> 1 | ((x2 >> 3 ^ x2 >> 2 ^ x2 >> 1 ^ x2) & 1) << 30;
    }
}

static void assert_follows_the_standard(qcrx_nr_format format)
{
    const nr_test_block whole = nr_send_random(format, format.n_sent_bits);
    const qcrx_nr_layout layout = nr_layout_of(&format);
    qcrx_code *code;
    assert_ok(nr_open_code(&code, nr_code_index(layout.base_graph, layout.lifting)));
    uint8_t *sent = nr_test_memory(bytes_for_bits(format.n_sent_bits));
    for (size_t i = 0, first = 0; i < layout.n_code_blocks; i++) {
        const size_t n_bits = layout.n_sent_bits + (i < layout.n_shorter ? 0 : format.qm * format.n_layers);
        plain_rate_match(sent, first, n_bits, plain_codeword(&whole, i, code), &layout, format.qm);
        first += n_bits;
    }
    qcrx_code_close(code);
    if (format.scrambled)
        plain_scramble(sent, format.n_sent_bits, format.c_init);
    ck_assert_msg(memcmp(nr_encoded(&format, whole.payload), sent, bytes_for_bits(format.n_sent_bits)) == 0,
                  "A = %u, G = %u, rv %u", format.tb_size_bits, format.n_sent_bits, format.rv);
}

START_TEST(random_allocations_follow_the_standard)
{
    for (uint32_t seed = 20 * _i; seed < 20u * (_i + 1); seed++) {
        qcrx_nr_format format = nr_random_format(seed, 100);
        format.rv = seed % 4;
        assert_follows_the_standard(format);
    }
}
END_TEST

/* Every lifting size that 24 bits and more can have, in sizes that are not whole bytes. */
START_TEST(any_size_follows_the_standard)
{
    static const uint32_t orders[] = {1, 2, 4, 6, 8, 10};
    for (uint32_t size = 24, i = 0; size <= (_i == 1 ? 8424 : 3824); size += 1 + size / 18, i++) {
        qcrx_nr_format format = nr_format_at(0, 1);
        format.base_graph = _i;
        format.tb_size_bits = size;
        format.qm = orders[i % COUNT_OF(orders)];
        format.rv = i / COUNT_OF(orders) % 4;
        format.n_sent_bits = format.qm * (1 + size * (i % 7) / 5);
        format.n_ref_bits = i % 5 ? 0 : 3 * (size + 24);
        assert_follows_the_standard(format);
    }
}
END_TEST

START_TEST(the_extremes_follow_the_standard)
{
    qcrx_nr_format odd_blocks = nr_format_at(20, 50);
    odd_blocks.tb_size_bits = 19 * 8003 - 24;
    odd_blocks.qm = odd_blocks.scrambled = 1;
    odd_blocks.n_sent_bits = 19 * 9001 + 10;
    assert_follows_the_standard(odd_blocks);

    qcrx_nr_format one_bit_each = odd_blocks;
    one_bit_each.n_sent_bits = 19;
    assert_follows_the_standard(one_bit_each);

    qcrx_nr_format longest = nr_format_at(0, 1);
    longest.n_sent_bits = NR_MAX_SENT_BITS;
    longest.scrambled = 1;
    longest.c_init = INT32_MAX;
    assert_follows_the_standard(longest);
}
END_TEST

START_TEST(the_padding_of_a_payload_is_not_read)
{
    qcrx_nr_format format = nr_format_at(0, 1);
    format.tb_size_bits = 29;
    const uint8_t payloads[][4] = {{1, 2, 3, 0x50}, {1, 2, 3, 0x57}};
    ck_assert_mem_eq(nr_encoded(&format, payloads[0]), nr_encoded(&format, payloads[1]),
                     format.n_sent_bits / 8);
}
END_TEST

START_TEST(bad_arguments_are_refused)
{
    assert_fails(qcrx_nr_encoder_create(NULL), QCRX_ERR_ARGUMENT, "needs a place");
    qcrx_nr_encoder *encoder;
    assert_ok(qcrx_nr_encoder_create(&encoder));
    qcrx_nr_format format = nr_format_at(0, 1);
    uint8_t bits[64] = {0};
    assert_fails(qcrx_nr_encode(NULL, &format, bits, bits), QCRX_ERR_ARGUMENT, "an encoder");
    assert_fails(qcrx_nr_encode(encoder, NULL, bits, bits), QCRX_ERR_ARGUMENT, "a format");
    assert_fails(qcrx_nr_encode(encoder, &format, NULL, bits), QCRX_ERR_ARGUMENT, "a payload");
    assert_fails(qcrx_nr_encode(encoder, &format, bits, NULL), QCRX_ERR_ARGUMENT, "a place");
    format.rv = 4;
    assert_fails(qcrx_nr_encode(encoder, &format, bits, bits), QCRX_ERR_ARGUMENT, "0 to 3");
    qcrx_nr_encoder_destroy(encoder);
    qcrx_nr_encoder_destroy(NULL);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, nr_free_blocks);
    tcase_add_test(tests, the_crcs_give_their_check_values);
    tcase_add_loop_test(tests, a_crc_may_end_at_any_bit_and_be_joined_from_parts, QCRX_NR_CRC_16,
                        NR_CRC_KINDS);
    tcase_add_test(tests, scrambling_gives_its_check_value);
    tcase_add_test(tests, known_blocks_have_their_digests);
    add_sweep(tests, random_allocations_follow_the_standard, 10);
    tcase_add_loop_test(tests, any_size_follows_the_standard, 1, 3);
    tcase_add_test(tests, the_extremes_follow_the_standard);
    tcase_add_test(tests, the_padding_of_a_payload_is_not_read);
    tcase_add_test(tests, bad_arguments_are_refused);
}
