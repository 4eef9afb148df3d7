#include "support/nr/vectors.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/bit_copy.h"
#include "base/bytes.h"
#include "base/text.h"
#include "ldpc/nr/crc.h"
#include "support/harness.h"

enum { MAX_FILE_BYTES = 1 << 20 };

static const uint8_t *payload_from(uint32_t seed, uint32_t n_bits)
{
    uint8_t *payload = nr_test_memory(bytes_for_bits(n_bits));
    for (size_t i = 0; i < bytes_for_bits(n_bits); i++) {
        seed = 1664525 * seed + 1013904223;
        payload[i] = (uint8_t)(seed >> 24);
    }
    clear_padding(payload, n_bits);
    return payload;
}

static const char *next_cell(char **line)
{
    const char *cell = strsep(line, "\t");
    ck_assert_ptr_nonnull(cell);
    return cell;
}

static nr_vector read_line(char *line)
{
    nr_vector vector = {.format = QCRX_NR_FORMAT_INIT};
    qcrx_nr_format *format = &vector.format;
    qcrx_nr_layout *layout = &vector.layout;
    snprintf(vector.name, sizeof vector.name, "%s", next_cell(&line));
    vector.seed = strtoul(next_cell(&line), NULL, 10);
    format->tb_size_bits = strtoul(next_cell(&line), NULL, 10);
    format->target_rate = strtod(next_cell(&line), NULL) / 1024;
    uint32_t *const numbers[] = {&format->qm,
                                 &format->n_layers,
                                 &format->n_sent_bits,
                                 &format->rv,
                                 &format->lbrm_tb_size_bits,
                                 &format->n_ref_bits,
                                 &layout->base_graph,
                                 &layout->n_code_blocks,
                                 &layout->lifting,
                                 &layout->n_filler_bits,
                                 &layout->n_buffer_bits,
                                 &layout->first_bit,
                                 &layout->n_sent_bits,
                                 &vector.n_last_sent_bits};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = strtoul(next_cell(&line), NULL, 10);
    vector.decodes_alone = strcmp(next_cell(&line), "yes") == 0;
    next_cell(&line);
    snprintf(vector.sha256, sizeof vector.sha256, "%s", next_cell(&line));
    vector.payload = payload_from(vector.seed, format->tb_size_bits);
    return vector;
}

const nr_vector *nr_read_vectors(void)
{
    nr_vector *vectors = nr_test_memory(N_NR_VECTORS * sizeof *vectors);
    char *text;
    assert_ok(text_read_file(&text, QCRX_SOURCE_DIR "/tests/nr/transport-blocks.tsv", MAX_FILE_BYTES));
    char *cursor = text;
    text_next_line(&cursor);
    size_t n_lines = 0;
    for (char *line; (line = text_next_line(&cursor)) && *line; n_lines++) {
        ck_assert_uint_lt(n_lines, N_NR_VECTORS);
        vectors[n_lines] = read_line(line);
    }
    ck_assert_uint_eq(n_lines, N_NR_VECTORS);
    free(text);
    return vectors;
}

/* DPDK's files have a line "key =" or "key=", and then the value. */
static const char *value_of(const char *text, const char *key)
{
    const size_t length = strlen(key);
    for (const char *at = strstr(text, key); at; at = strstr(at + 1, key))
        if (at > text && at[-1] == '\n' && (at[length] == ' ' || at[length] == '='))
            return strchr(at, '=') + 1;
    ck_abort_msg("no %s", key);
    return "";
}

static uint32_t number_of(const char *text, const char *key)
{
    return strtoul(value_of(text, key), NULL, 10);
}

/* Bytes are given as little-endian words. */
static uint8_t *bytes_of(const char *text, const char *key, size_t n_bytes)
{
    uint8_t *bytes = nr_test_memory(round_up(n_bytes, sizeof(uint32_t)));
    const char *at = value_of(text, key);
    for (size_t i = 0; i < n_bytes; i += sizeof(uint32_t)) {
        char *end;
        store_le(bytes + i, strtoul(at, &end, 16), sizeof(uint32_t));
        if (end == at)
            ck_abort_msg("%s ends after %zu of %zu bytes", key, i, n_bytes);
        at = end + strspn(end, " ,");
    }
    return bytes;
}

nr_test_block nr_read_dpdk_vector(const char *name)
{
    char file[64], *text;
    snprintf(file, sizeof file, "recordings/nr/ldpc_dec_%s.data", name);
    assert_ok(text_read_file(&text, reference_path(file), MAX_FILE_BYTES));
    const bool drops_crc = strstr(text, "CRC_TYPE_24B_DROP");
    const qcrx_nr_code_block given = {.struct_bytes = sizeof given,
                                      .base_graph = number_of(text, "basegraph"),
                                      .lifting = number_of(text, "z_c"),
                                      .n_filler_bits = number_of(text, "n_filler"),
                                      .n_buffer_bits = number_of(text, "n_cb"),
                                      .n_sent_bits = number_of(text, "e"),
                                      .qm = number_of(text, "q_m"),
                                      .rv = number_of(text, "rv_index"),
                                      .crc = drops_crc ? QCRX_NR_CRC_24B : QCRX_NR_CRC_NONE};
    nr_test_block block = {.name = name, .code_block = given, .n_llrs = given.n_sent_bits};
    block.n_bits = (given.base_graph == 1 ? 22 : 10) * given.lifting - given.n_filler_bits;
    const size_t n_data_bytes = bytes_for_bits(block.n_bits) - nr_crc_bits(given.crc) / 8;
    uint8_t *payload = nr_test_memory(bytes_for_bits(block.n_bits));
    memcpy(payload, bytes_of(text, "output0", n_data_bytes), n_data_bytes);
    nr_append_crc(given.crc, payload, 8 * n_data_bytes);
    block.payload = payload;

    const int8_t *llr = (const int8_t *)bytes_of(text, "input0", block.n_llrs);
    block.llr = nr_test_memory(block.n_llrs * sizeof *block.llr);
    for (size_t i = 0; i < block.n_llrs; i++)
        block.llr[i] = (float)llr[i] / QCRX_LLR_STEPS_PER_UNIT;
    free(text);
    return block;
}
