#include "support/nr/blocks.h"

#include <stdlib.h>

#include "base/arith.h"
#include "base/bit_copy.h"
#include "base/random.h"
#include "ldpc/nr/crc.h"
#include "support/harness.h"

enum { PAYLOADS, NOISE, FORMATS }; /* The purposes of random numbers. */

static const float clean_llr = 8;

static void **owned;
static size_t n_owned;
static qcrx_nr_encoder *encoder;

void *nr_test_memory(size_t n_bytes)
{
    void **longer = realloc(owned, (n_owned + 1) * sizeof *owned);
    ck_assert_ptr_nonnull(longer);
    owned = longer;
    owned[n_owned] = calloc(MAX(n_bytes, 1), 1);
    ck_assert_ptr_nonnull(owned[n_owned]);
    return owned[n_owned++];
}

void nr_free_blocks(void)
{
    while (n_owned > 0)
        free(owned[--n_owned]);
    free(owned);
    qcrx_nr_encoder_destroy(encoder);
    owned = NULL;
    encoder = NULL;
}

qcrx_nr_format nr_format_at(uint32_t mcs, uint32_t n_prbs)
{
    qcrx_nr_allocation allocation = QCRX_NR_ALLOCATION_INIT;
    allocation.mcs = mcs;
    allocation.n_prbs = n_prbs;
    qcrx_nr_format format = QCRX_NR_FORMAT_INIT;
    assert_ok(qcrx_nr_allocate(&format, &allocation));
    return format;
}

qcrx_nr_layout nr_layout_of(const qcrx_nr_format *format)
{
    qcrx_nr_layout layout = QCRX_NR_LAYOUT_INIT;
    assert_ok(qcrx_nr_get_layout(&layout, format));
    return layout;
}

static double rate_of(const qcrx_nr_format *format)
{
    const qcrx_nr_layout layout = nr_layout_of(format);
    return (double)layout.n_block_bits / layout.n_sent_bits;
}

static uint32_t draw_below(random_sequence *sequence, uint32_t bound)
{
    sequence->frame++;
    return random_block(*sequence, 0).word[0] % bound;
}

static qcrx_nr_format draw_format(random_sequence *sequence, uint32_t max_prbs)
{
    qcrx_nr_allocation allocation = QCRX_NR_ALLOCATION_INIT;
    allocation.mcs_table = QCRX_NR_MCS_64QAM + draw_below(sequence, 6);
    const bool precoded = allocation.mcs_table >= QCRX_NR_MCS_PRECODED;
    allocation.mcs = draw_below(sequence, 27);
    allocation.n_prbs = 1 + draw_below(sequence, 1 + draw_below(sequence, max_prbs));
    allocation.n_layers = precoded ? 1 : 1 + draw_below(sequence, 4);
    allocation.n_symbols = 3 + draw_below(sequence, 12);
    allocation.n_dmrs_res = 6 * draw_below(sequence, 3);
    allocation.n_overhead_res = 6 * draw_below(sequence, 4);
    allocation.pi2_bpsk = precoded && draw_below(sequence, 2);

    qcrx_nr_format format = QCRX_NR_FORMAT_INIT;
    assert_ok(qcrx_nr_allocate(&format, &allocation));
    format.scrambled = draw_below(sequence, 2);
    format.c_init = format.scrambled * draw_below(sequence, 1u << 31);
    if (draw_below(sequence, 2))
        assert_ok(qcrx_nr_lbrm_tb_size(&format.lbrm_tb_size_bits, allocation.n_prbs, allocation.n_layers,
                                       MAX(format.qm, 6)));
    return format;
}

qcrx_nr_format nr_random_format(uint64_t seed, uint32_t max_prbs)
{
    random_sequence sequence = {.seed = seed, .purpose = FORMATS};
    for (;;) {
        /* Graph 2 cannot be decoded at as high a rate as graph 1. */
        const qcrx_nr_format format = draw_format(&sequence, max_prbs);
        if (rate_of(&format) < (nr_layout_of(&format).base_graph == 1 ? 0.94 : 0.75))
            return format;
    }
}

uint8_t *nr_random_payload(uint32_t n_bits, uint64_t seed)
{
    uint8_t *payload = nr_test_memory(bytes_for_bits(n_bits));
    random_fill_bytes(payload, bytes_for_bits(n_bits), (random_sequence){.seed = seed, .purpose = PAYLOADS});
    clear_padding(payload, n_bits);
    return payload;
}

uint8_t *nr_encoded(const qcrx_nr_format *format, const uint8_t *payload)
{
    if (!encoder)
        assert_ok(qcrx_nr_encoder_create(&encoder));
    uint8_t *sent = nr_test_memory(bytes_for_bits(format->n_sent_bits));
    memset(sent, 0xFF, bytes_for_bits(format->n_sent_bits)); /* So that a bit left unwritten shows. */
    assert_ok(qcrx_nr_encode(encoder, format, payload, sent));
    return sent;
}

nr_test_block nr_send(qcrx_nr_format format, const uint8_t *payload)
{
    const uint8_t *sent = nr_encoded(&format, payload);
    float *llr = nr_test_memory(format.n_sent_bits * sizeof *llr);
    for (size_t i = 0; i < format.n_sent_bits; i++)
        llr[i] = get_bit(sent, i) ? -clean_llr : clean_llr;
    return (nr_test_block){.name = "a block",
                           .format = format,
                           .n_bits = format.tb_size_bits,
                           .n_llrs = format.n_sent_bits,
                           .payload = payload,
                           .llr = llr};
}

nr_test_block nr_send_random(qcrx_nr_format format, uint64_t seed)
{
    return nr_send(format, nr_random_payload(format.tb_size_bits, seed));
}

nr_test_block nr_resend(const nr_test_block *first, uint32_t rv)
{
    qcrx_nr_format format = first->format;
    format.rv = rv;
    nr_test_block block = nr_send(format, first->payload);
    block.harq = first->harq;
    if (block.harq.mode != QCRX_NR_HARQ_OFF)
        block.harq.mode = QCRX_NR_HARQ_COMBINE;
    return block;
}

void nr_add_noise(nr_test_block *block, double margin_db, uint64_t seed)
{
    const float snr = (float)((exp2(2 * rate_of(&block->format)) - 1) * pow(10, margin_db / 10));
    float *noise = nr_test_memory(block->n_llrs * sizeof *noise);
    random_fill_normals(noise, block->n_llrs, (random_sequence){.seed = seed, .purpose = NOISE});
    for (size_t i = 0; i < block->n_llrs; i++) {
        const float llr = 2 * (copysignf(snr, block->llr[i]) + sqrtf(snr) * noise[i]);
        const float steps = rintf(llr * QCRX_LLR_STEPS_PER_UNIT);
        block->llr[i] = MAX(MIN(steps, INT8_MAX), -INT8_MAX) / QCRX_LLR_STEPS_PER_UNIT;
    }
}

static const uint8_t *code_block_bits(const nr_test_block *whole, const qcrx_nr_layout *layout,
                                      uint32_t index)
{
    uint8_t *stream = nr_test_memory(bytes_for_bits(whole->n_bits + layout->n_tb_crc_bits));
    memcpy(stream, whole->payload, bytes_for_bits(whole->n_bits));
    nr_append_crc(nr_transport_block_crc(layout), stream, whole->n_bits);
    if (layout->n_code_blocks == 1)
        return stream;
    const size_t n_data_bits = layout->n_block_bits - nr_crc_bits(QCRX_NR_CRC_24B);
    uint8_t *bits = nr_test_memory(bytes_for_bits(layout->n_block_bits));
    copy_bits(bits, 0, stream, index * n_data_bits, n_data_bits);
    nr_append_crc(QCRX_NR_CRC_24B, bits, n_data_bits);
    return bits;
}

/* Of the code blocks before this one. */
static uint32_t llrs_before(const qcrx_nr_format *format, uint32_t index)
{
    const qcrx_nr_layout layout = nr_layout_of(format);
    const uint32_t n_longer = index - MIN(index, layout.n_shorter);
    return index * layout.n_sent_bits + n_longer * format->qm * format->n_layers;
}

nr_test_block nr_code_block_of(const nr_test_block *whole, uint32_t index)
{
    const qcrx_nr_layout layout = nr_layout_of(&whole->format);
    const uint32_t first_llr = llrs_before(&whole->format, index);
    const uint32_t n_llrs = llrs_before(&whole->format, index + 1) - first_llr;
    return (nr_test_block){
        .name = whole->name,
        .code_block = {.struct_bytes = sizeof(qcrx_nr_code_block),
                       .base_graph = layout.base_graph,
                       .lifting = layout.lifting,
                       .n_filler_bits = layout.n_filler_bits,
                       .n_buffer_bits = layout.n_buffer_bits,
                       .n_sent_bits = n_llrs,
                       .qm = whole->format.qm,
                       .rv = whole->format.rv,
                       .crc = nr_code_block_crc(&layout)},
        .n_bits = layout.n_block_bits,
        .n_llrs = n_llrs,
        .payload = code_block_bits(whole, &layout, index),
        .llr = whole->llr + first_llr,
    };
}

void nr_erase_code_block(nr_test_block *whole, uint32_t index)
{
    for (uint32_t i = llrs_before(&whole->format, index), end = llrs_before(&whole->format, index + 1);
         i < end; i++)
        whole->llr[i] = 0;
}
