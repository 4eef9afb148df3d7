#include "ldpc/nr/layout.h"

#include <stdio.h>

#include "base/arith.h"
#include "base/error.h"
#include "base/sized_struct.h"
#include "ldpc/code/code.h"
#include "ldpc/nr/crc.h"

enum {
    MIN_TB_BITS = 24,
    MAX_SHORT_TB_BITS = 3824, /* The most that takes the 16-bit CRC. */
    SHORT_CRC_BITS = 16,
    LONG_CRC_BITS = 24,
    MAX_TB_BITS = NR_MAX_SENT_BITS - LONG_CRC_BITS,
    MIN_LIFTING = 2,
    MAX_LIFTING = 384,
    MAX_LAYERS = 4,
    N_REDUNDANCY_VERSIONS = 4,
};

/* In block columns. */
typedef struct {
    uint32_t n_message, n_buffer;
    uint32_t start_of_rv[N_REDUNDANCY_VERSIONS];
} graph_size;

static const graph_size *size_of_graph(unsigned base_graph)
{
    static const graph_size sizes[] = {{22, 66, {0, 17, 33, 56}}, {10, 50, {0, 13, 25, 43}}};
    return &sizes[base_graph - 1];
}

/* The lifting sizes are the numbers from 2 to 384 that have at most four significant bits. So they are
 * 2^octave apart: by 1 up to 16, and then eight to an octave. */
static unsigned octave_of(unsigned lifting)
{
    unsigned octave = 0;
    while (lifting >> octave >= 16)
        octave++;
    return octave;
}

static unsigned least_lifting_from(unsigned n)
{
    return (unsigned)round_up(MAX(n, MIN_LIFTING), 1u << octave_of(n));
}

unsigned nr_code_index(unsigned base_graph, unsigned lifting)
{
    const unsigned octave = octave_of(lifting);
    return (base_graph - 1) * NR_LIFTINGS + 8 * octave + (lifting >> octave) - MIN_LIFTING;
}

qcrx_status nr_open_code(qcrx_code **out, unsigned index)
{
    unsigned lifting = MIN_LIFTING;
    for (unsigned i = 0; i < index % NR_LIFTINGS; i++)
        lifting = least_lifting_from(lifting + 1);
    char name[LDPC_NAME_BYTES];
    snprintf(name, sizeof name, "nr-bg%u-%u", 1 + index / NR_LIFTINGS, lifting);
    return qcrx_code_open(out, name, NULL);
}

qcrx_status nr_check_layers(uint32_t n_layers)
{
    if (n_layers < 1 || n_layers > MAX_LAYERS)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`n_layers` is %u: a transport block is sent on 1 to 4 (TS 38.211, 7.3.1.3)", n_layers);
    return QCRX_OK;
}

static qcrx_status check_base_graph(uint32_t base_graph)
{
    if (base_graph != 1 && base_graph != 2)
        return FAIL(QCRX_ERR_ARGUMENT, "`base_graph` is %u: there are only 1 and 2 (TS 38.212, 5.3.2)",
                    base_graph);
    return QCRX_OK;
}

static qcrx_status check_qm_and_rv(uint32_t qm, uint32_t rv)
{
    if (qm != 1 && (qm < 2 || qm > 10 || qm % 2))
        return FAIL(QCRX_ERR_ARGUMENT, "`qm` is %u: a symbol has 1, 2, 4, 6, 8 or 10 bits (TS 38.211, 5.1)",
                    qm);
    if (rv >= N_REDUNDANCY_VERSIONS)
        return FAIL(QCRX_ERR_ARGUMENT, "`rv` is %u: the redundancy version is 0 to 3 (TS 38.212, 5.4.2.1)",
                    rv);
    return QCRX_OK;
}

static qcrx_status check_sent_bits(uint32_t n_bits, const char *unit, uint32_t unit_bits)
{
    if (n_bits < 1 || n_bits > NR_MAX_SENT_BITS)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`n_sent_bits` is %u: it must be 1 to %d, which is more than 275 PRBs carry", n_bits,
                    NR_MAX_SENT_BITS);
    if (n_bits % unit_bits)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`n_sent_bits` is %u: it must be a multiple of %s = %u, to fill whole symbols "
                    "(TS 38.212, 5.4.2.1)",
                    n_bits, unit, unit_bits);
    return QCRX_OK;
}

static qcrx_status check_scrambling(const qcrx_nr_format *format)
{
    if (format->scrambled > 1)
        return FAIL(QCRX_ERR_ARGUMENT, "`scrambled` is %u: it must be 0 or 1", format->scrambled);
    if (format->c_init >> 31)
        return FAIL(QCRX_ERR_ARGUMENT, "`c_init` is %u: it has only 31 bits (TS 38.211, 5.2.1)",
                    format->c_init);
    if (format->c_init && !format->scrambled)
        return FAIL(QCRX_ERR_ARGUMENT, "`c_init` is %u, which has no effect unless `scrambled` is set",
                    format->c_init);
    return QCRX_OK;
}

static qcrx_status check_format(const qcrx_nr_format *format)
{
    if (format->tb_size_bits < MIN_TB_BITS || format->tb_size_bits > MAX_TB_BITS)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`tb_size_bits` is %u: a transport block has at least %d bits (TS 38.214, 5.1.3.2), and "
                    "at most %d",
                    format->tb_size_bits, MIN_TB_BITS, MAX_TB_BITS);
    if (format->base_graph)
        TRY(check_base_graph(format->base_graph));
    else if (!(format->target_rate > 0 && format->target_rate < 1))
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`target_rate` is %g: it must be above 0 and below 1, such as 658/1024",
                    format->target_rate);
    TRY(check_qm_and_rv(format->qm, format->rv));
    TRY(nr_check_layers(format->n_layers));
    TRY(check_sent_bits(format->n_sent_bits, "Qm times the layers", format->qm * format->n_layers));
    return check_scrambling(format);
}

/* TS 38.212, 7.2.2. */
static uint32_t choose_base_graph(uint32_t tb_size_bits, double rate)
{
    return tb_size_bits <= 292 || (tb_size_bits <= MAX_SHORT_TB_BITS && rate <= 0.67) || rate <= 0.25 ? 2 : 1;
}

/* Kb, from B. It serves only to choose the lifting size: the columns beyond it are filler. */
static uint32_t columns_to_fill(unsigned base_graph, uint32_t n_bits)
{
    if (base_graph == 1 || n_bits > 640)
        return size_of_graph(base_graph)->n_message;
    if (n_bits > 560)
        return 9;
    return n_bits > 192 ? 8 : 6;
}

static qcrx_status segment(qcrx_nr_layout *layout, uint32_t tb_size_bits)
{
    const uint32_t n_columns = size_of_graph(layout->base_graph)->n_message;
    const uint32_t max_block_bits = n_columns * MAX_LIFTING;
    layout->n_tb_crc_bits = tb_size_bits > MAX_SHORT_TB_BITS ? LONG_CRC_BITS : SHORT_CRC_BITS;
    const uint32_t n_bits = tb_size_bits + layout->n_tb_crc_bits;
    const uint32_t n_block_crc_bits = n_bits > max_block_bits ? LONG_CRC_BITS : 0;
    const uint32_t n_blocks = (uint32_t)divide_up(n_bits, max_block_bits - n_block_crc_bits);
    if (n_bits % n_blocks)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`tb_size_bits` is %u, which no allocation gives: with its CRC it has B = %u bits, which "
                    "do not divide into C = %u equal code blocks of base graph %u (TS 38.212, 5.2.2)",
                    tb_size_bits, n_bits, n_blocks, layout->base_graph);
    layout->n_code_blocks = n_blocks;
    layout->n_block_bits = n_bits / n_blocks + n_block_crc_bits;
    layout->lifting = least_lifting_from(
        (unsigned)divide_up(layout->n_block_bits, columns_to_fill(layout->base_graph, n_bits)));
    layout->n_filler_bits = n_columns * layout->lifting - layout->n_block_bits;
    return QCRX_OK;
}

/* Nref, or N if there is no limit. */
static qcrx_status find_buffer_limit(uint32_t *n_bits, const qcrx_nr_format *format,
                                     const qcrx_nr_layout *layout)
{
    const uint32_t n_whole_bits = size_of_graph(layout->base_graph)->n_buffer * layout->lifting;
    uint64_t n_ref_bits = format->n_ref_bits ? format->n_ref_bits : n_whole_bits;
    if (format->lbrm_tb_size_bits) {
        n_ref_bits = 3 * (uint64_t)format->lbrm_tb_size_bits / (2 * (uint64_t)layout->n_code_blocks);
        if (format->n_ref_bits && format->n_ref_bits != n_ref_bits)
            return FAIL(QCRX_ERR_ARGUMENT,
                        "`n_ref_bits` is %u, but `lbrm_tb_size_bits` %u gives %llu for C = %u (TS 38.212, "
                        "5.4.2.1); one of the two is enough",
                        format->n_ref_bits, format->lbrm_tb_size_bits, (unsigned long long)n_ref_bits,
                        layout->n_code_blocks);
    }
    *n_bits = (uint32_t)MIN(n_ref_bits, n_whole_bits);
    return QCRX_OK;
}

/* The standard's limit leaves about half as much parity as message, so the buffer never ends in the filler.
 */
static qcrx_status place_buffer(qcrx_nr_layout *layout, uint32_t n_buffer_bits, uint32_t rv)
{
    const graph_size *graph = size_of_graph(layout->base_graph);
    const uint32_t z = layout->lifting, n_whole_bits = graph->n_buffer * z;
    const uint32_t n_systematic_bits = (graph->n_message - LDPC_NR_PUNCTURED_COLUMNS) * z;
    if (n_buffer_bits <= n_systematic_bits)
        return FAIL(
            QCRX_ERR_ARGUMENT,
            "a buffer limited to Ncb = %u bits holds no parity: Nref must be above K - 2Z = %u, as every "
            "real TBS_LBRM makes it (TS 38.212, 5.4.2.1)",
            n_buffer_bits, n_systematic_bits);
    if (n_buffer_bits > n_whole_bits)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`n_buffer_bits` is %u: the buffer has at most N = %u bits (TS 38.212, 5.4.2.1)",
                    n_buffer_bits, n_whole_bits);
    layout->n_buffer_bits = n_buffer_bits;
    layout->first_bit = graph->start_of_rv[rv] * n_buffer_bits / n_whole_bits * z;
    return QCRX_OK;
}

static qcrx_status share_sent_bits(qcrx_nr_layout *layout, const qcrx_nr_format *format)
{
    const uint32_t unit_bits = format->qm * format->n_layers, n_units = format->n_sent_bits / unit_bits;
    if (n_units < layout->n_code_blocks)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`n_sent_bits` is %u, which leaves a code block unsent: each of C = %u needs a symbol on "
                    "each layer, so G must be at least %u (TS 38.212, 5.4.2.1)",
                    format->n_sent_bits, layout->n_code_blocks, layout->n_code_blocks * unit_bits);
    layout->n_sent_bits = n_units / layout->n_code_blocks * unit_bits;
    layout->n_shorter = layout->n_code_blocks - n_units % layout->n_code_blocks;
    return QCRX_OK;
}

qcrx_status nr_read_format(qcrx_nr_format *format, qcrx_nr_layout *layout, const qcrx_nr_format *given)
{
    if (!given)
        return FAIL(QCRX_ERR_ARGUMENT, "a transport block needs a format");
    TRY(read_sized_struct(format, sizeof *format, NR_OLDEST_FORMAT_BYTES, given, "qcrx_nr_format"));
    TRY(check_format(format));
    *layout = (qcrx_nr_layout){.struct_bytes = sizeof *layout, .base_graph = format->base_graph};
    if (!layout->base_graph)
        layout->base_graph = choose_base_graph(format->tb_size_bits, format->target_rate);
    TRY(segment(layout, format->tb_size_bits));
    TRY(share_sent_bits(layout, format));
    uint32_t n_buffer_bits = 0;
    TRY(find_buffer_limit(&n_buffer_bits, format, layout));
    return place_buffer(layout, n_buffer_bits, format->rv);
}

qcrx_status qcrx_nr_get_layout(qcrx_nr_layout *layout, const qcrx_nr_format *format)
{
    if (!layout)
        return FAIL(QCRX_ERR_ARGUMENT, "qcrx_nr_get_layout needs a place for the layout");
    TRY(check_struct_bytes(layout, BYTES_THROUGH(qcrx_nr_layout, n_tb_crc_bits), "qcrx_nr_layout"));
    qcrx_nr_format copy;
    qcrx_nr_layout ours;
    TRY(nr_read_format(&copy, &ours, format));
    write_sized_struct(layout, &ours, sizeof ours);
    return QCRX_OK;
}

static qcrx_status check_code_block(const qcrx_nr_code_block *block)
{
    const uint32_t z = block->lifting;
    TRY(check_base_graph(block->base_graph));
    if (z > MAX_LIFTING || z != least_lifting_from(z))
        return FAIL(
            QCRX_ERR_ARGUMENT,
            "`lifting` is %u: the lifting sizes are 2, 3, 5, 7, 9, 11, 13 or 15 times a power of 2, up to "
            "384 (TS 38.212, 5.3.2)",
            z);
    if ((unsigned)block->crc > QCRX_NR_CRC_24B)
        return FAIL(QCRX_ERR_ARGUMENT, "`crc` is %u: a code block's CRC is none, 16, 24A or 24B",
                    (unsigned)block->crc);
    TRY(check_qm_and_rv(block->qm, block->rv));
    return check_sent_bits(block->n_sent_bits, "Qm", block->qm);
}

qcrx_status nr_read_code_block(qcrx_nr_code_block *block, qcrx_nr_layout *layout,
                               const qcrx_nr_code_block *given)
{
    TRY(read_sized_struct(block, sizeof *block, BYTES_THROUGH(qcrx_nr_code_block, harq), given,
                          "qcrx_nr_code_block"));
    TRY(check_code_block(block));
    const graph_size *graph = size_of_graph(block->base_graph);
    const uint32_t z = block->lifting, k = graph->n_message * z, n_crc_bits = nr_crc_bits(block->crc);
    if ((uint64_t)block->n_filler_bits + MAX(LDPC_NR_PUNCTURED_COLUMNS * z, n_crc_bits) >= k)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`n_filler_bits` is %u: of K = %u bits, the filler must leave more than the 2Z = %u that "
                    "are never sent, and than the CRC's %u (TS 38.212, 5.2.2)",
                    block->n_filler_bits, k, LDPC_NR_PUNCTURED_COLUMNS * z, n_crc_bits);
    *layout = (qcrx_nr_layout){.struct_bytes = sizeof *layout,
                               .base_graph = block->base_graph,
                               .lifting = z,
                               .n_code_blocks = 1,
                               .n_block_bits = k - block->n_filler_bits,
                               .n_filler_bits = block->n_filler_bits,
                               .n_sent_bits = block->n_sent_bits,
                               .n_shorter = 1,
                               .n_tb_crc_bits = n_crc_bits};
    return place_buffer(layout, block->n_buffer_bits ? block->n_buffer_bits : graph->n_buffer * z, block->rv);
}
