/* The transmitter's chain (TS 38.212, 7.2, and TS 38.211's scrambling). Code blocks that send equally many
 * bits go through the LDPC encoder and the rate matcher eight at a time, one in each bit of a byte. */
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "base/bit_copy.h"
#include "base/cpu.h"
#include "base/error.h"
#include "ldpc/encoder/encoder.h"
#include "ldpc/nr/crc.h"
#include "ldpc/nr/layout.h"
#include "ldpc/nr/rate_matching.h"
#include "ldpc/nr/scrambling.h"

enum {
    MAX_BLOCK_BYTES = 8448 / 8,
    MAX_QM = 10,
    CHUNK_SYMBOLS = 1024, /* Interleaved at a time. */
    CHUNK_WORDS = 64,     /* Scrambled at a time. */
};

struct qcrx_nr_encoder {
    qcrx_code *codes[NR_CODES]; /* Each is opened when it is first needed. */
    uint8_t *workspace;         /* For the plan of any of them. */
    size_t workspace_bytes;
    uint8_t transport_block[NR_MAX_SENT_BITS / 8]; /* With its CRC. */
    uint8_t code_blocks[LDPC_LANES * MAX_BLOCK_BYTES];
    uint8_t chunk_lanes[CHUNK_SYMBOLS * MAX_QM];
    uint8_t chunk_bits[CHUNK_SYMBOLS * MAX_QM];
};

/* Code blocks that are encoded together. */
typedef struct {
    uint32_t first, n_blocks;
    uint32_t n_sent_bits; /* By each. */
} block_group;

qcrx_status qcrx_nr_encoder_create(qcrx_nr_encoder **out)
{
    if (!out)
        return FAIL(QCRX_ERR_ARGUMENT, "qcrx_nr_encoder_create needs a place for the encoder");
    *out = calloc(1, sizeof **out);
    return *out ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

void qcrx_nr_encoder_destroy(qcrx_nr_encoder *encoder)
{
    if (!encoder)
        return;
    for (size_t i = 0; i < NR_CODES; i++)
        qcrx_code_close(encoder->codes[i]);
    free(encoder->workspace);
    free(encoder);
}

static qcrx_status find_plan(const ldpc_encoder **plan, qcrx_nr_encoder *encoder,
                             const qcrx_nr_layout *layout)
{
    const unsigned index = nr_code_index(layout->base_graph, layout->lifting);
    if (!encoder->codes[index])
        TRY(nr_open_code(&encoder->codes[index], index));
    *plan = encoder->codes[index]->encoder;
    const size_t n_bytes = (size_t)(*plan)->n_blocks * (*plan)->z;
    if (n_bytes <= encoder->workspace_bytes)
        return QCRX_OK;
    uint8_t *larger = realloc(encoder->workspace, n_bytes);
    if (!larger)
        return FAIL_OUT_OF_MEMORY();
    encoder->workspace = larger;
    encoder->workspace_bytes = n_bytes;
    return QCRX_OK;
}

/* Leaves the group's codewords in the workspace. No 5G NR plan has a dense part, or moves the message. */
static void encode_group(qcrx_nr_encoder *encoder, const ldpc_encoder *plan, const qcrx_nr_layout *layout,
                         block_group group)
{
    const qcrx_nr_crc crc = layout->n_code_blocks > 1 ? QCRX_NR_CRC_24B : QCRX_NR_CRC_NONE;
    const size_t n_data_bits = layout->n_block_bits - nr_crc_bits(crc);
    const size_t block_bytes = bytes_for_bits(layout->n_block_bits);
    memset(encoder->code_blocks, 0, group.n_blocks * block_bytes);
    for (size_t i = 0; i < group.n_blocks; i++) {
        uint8_t *block = encoder->code_blocks + i * block_bytes;
        copy_bits(block, 0, encoder->transport_block, (group.first + i) * n_data_bits, n_data_bits);
        nr_append_crc(crc, block, n_data_bits);
    }
    memset(encoder->workspace, 0, (size_t)plan->n_blocks * plan->z);
    ldpc_frames_to_lanes(encoder->workspace, encoder->code_blocks, block_bytes, group.n_blocks);
    ldpc_run_steps(plan, 0, plan->n_steps, encoder->workspace);
}

/* Closes the gap of the filler, in place. */
static const uint8_t *ring_of(uint8_t *codeword, const nr_selection *selection, uint32_t lifting)
{
    uint8_t *ring = codeword + (size_t)LDPC_NR_PUNCTURED_COLUMNS * lifting;
    uint8_t *filler = ring + selection->first_filler;
    memmove(filler, filler + selection->n_filler_bits, selection->n_ring_bits - selection->first_filler);
    return ring;
}

static void interleave(uint8_t *restrict out, const uint8_t *restrict ring, const nr_selection *selection,
                       uint32_t first_symbol, uint32_t n_symbols)
{
    const size_t qm = selection->qm;
    for (uint32_t bit = 0; bit < qm; bit++)
        for (uint32_t symbol = 0; symbol < n_symbols;) {
            uint32_t index = nr_ring_index(selection, first_symbol + symbol, bit);
            const uint32_t end = MIN(n_symbols, symbol + selection->n_ring_bits - index);
            for (; symbol < end; symbol++)
                out[symbol * qm + bit] = ring[index++];
        }
}

static void send_group(qcrx_nr_encoder *encoder, const qcrx_nr_layout *layout, uint32_t qm, block_group group,
                       uint8_t *sent, size_t first_sent_bit)
{
    const nr_selection selection = nr_select(layout, group.n_sent_bits, qm);
    const uint8_t *ring = ring_of(encoder->workspace, &selection, layout->lifting);
    for (uint32_t symbol = 0; symbol < selection.n_symbols; symbol += CHUNK_SYMBOLS) {
        const uint32_t n_symbols = MIN(CHUNK_SYMBOLS, selection.n_symbols - symbol);
        const size_t n_bits = (size_t)n_symbols * qm, n_bytes = bytes_for_bits(n_bits);
        interleave(encoder->chunk_lanes, ring, &selection, symbol, n_symbols);
        ldpc_lanes_to_frames(encoder->chunk_bits, encoder->chunk_lanes, n_bytes, group.n_blocks);
        for (size_t i = 0; i < group.n_blocks; i++)
            copy_bits(sent, first_sent_bit + i * group.n_sent_bits + (size_t)symbol * qm,
                      encoder->chunk_bits + i * n_bytes, 0, n_bits);
    }
}

/* Words of the sequence, packed as the sent bits are. */
VECTORISED static void make_gold_bytes(uint32_t *restrict words, const nr_gold_jump *restrict jumps,
                                       size_t n_words, uint64_t head)
{
    for (size_t i = 0; i < n_words; i++) {
        uint32_t word = nr_gold_word(jumps[i], head);
        word = (word & 0x55555555) << 1 | (word >> 1 & 0x55555555);
        word = (word & 0x33333333) << 2 | (word >> 2 & 0x33333333);
        words[i] = htole32((word & 0x0F0F0F0F) << 4 | (word >> 4 & 0x0F0F0F0F));
    }
}

static void scramble(uint8_t *sent, size_t n_bytes, uint32_t c_init)
{
    const uint64_t head = nr_gold_head(c_init);
    uint32_t words[CHUNK_WORDS] = {0};
    for (size_t at = 0; at < n_bytes; at += sizeof words) {
        const size_t count = MIN(sizeof words, n_bytes - at);
        make_gold_bytes(words, nr_gold_jumps() + at / sizeof *words, divide_up(count, sizeof *words), head);
        for (size_t i = 0; i < count; i++)
            sent[at + i] ^= ((const uint8_t *)words)[i];
    }
}

qcrx_status qcrx_nr_encode(qcrx_nr_encoder *encoder, const qcrx_nr_format *format, const uint8_t *payload,
                           uint8_t *sent)
{
    if (!encoder || !payload || !sent)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "qcrx_nr_encode needs an encoder, a payload, and a place for the bits");
    qcrx_nr_format checked;
    qcrx_nr_layout layout;
    const ldpc_encoder *plan;
    TRY(nr_read_format(&checked, &layout, format));
    TRY(find_plan(&plan, encoder, &layout));

    memcpy(encoder->transport_block, payload, bytes_for_bits(checked.tb_size_bits));
    nr_append_crc(nr_transport_block_crc(&layout), encoder->transport_block, checked.tb_size_bits);
    memset(sent, 0, bytes_for_bits(checked.n_sent_bits));
    size_t n_bits = 0;
    for (uint32_t block = 0; block < layout.n_code_blocks;) {
        const uint32_t end = block < layout.n_shorter ? layout.n_shorter : layout.n_code_blocks;
        const block_group group = {block, MIN(LDPC_LANES, end - block),
                                   nr_sent_bits_of_block(&layout, &checked, block)};
        encode_group(encoder, plan, &layout, group);
        send_group(encoder, &layout, checked.qm, group, sent, n_bits);
        block += group.n_blocks;
        n_bits += (size_t)group.n_blocks * group.n_sent_bits;
    }
    if (checked.scrambled)
        scramble(sent, bytes_for_bits(n_bits), checked.c_init);
    clear_padding(sent, n_bits);
    return QCRX_OK;
}
