/* Bit selection and interleaving (TS 38.212, 5.4.2), as maps of indices.
 *
 * A *position* is an index into d, the codeword less its first 2 Z bits. The *ring* is the circular buffer
 * with its filler taken out. Bit j of e is at (start + j) mod n_ring_bits in the ring, and is sent as bit
 * j / n_symbols of symbol j mod n_symbols. */
#pragma once

#include "base/arith.h"
#include "qcrx/nr.h"

typedef struct {
    uint32_t first_filler, n_filler_bits; /* In positions. Some may lie past a limited buffer's end. */
    uint32_t n_ring_bits;
    uint32_t start; /* In the ring. */
    uint32_t qm, n_symbols;
} nr_selection;

/* For a code block that sends `n_sent_bits`. */
HOST_DEVICE nr_selection nr_select(const qcrx_nr_layout *layout, uint32_t n_sent_bits, uint32_t qm)
{
    const uint32_t first_filler = layout->n_block_bits - 2 * layout->lifting;
    const uint32_t end_filler = first_filler + layout->n_filler_bits;
    const uint32_t end = layout->n_buffer_bits, k0 = layout->first_bit;
    const uint32_t n_ring_bits = end - (MIN(end, end_filler) - MIN(end, first_filler));
    const uint32_t start = k0 - (MIN(k0, end_filler) - MIN(k0, first_filler));
    const nr_selection selection = {first_filler, layout->n_filler_bits, n_ring_bits, start % n_ring_bits,
                                    qm,           n_sent_bits / qm};
    return selection;
}

HOST_DEVICE uint32_t nr_position_in_ring(const nr_selection *selection, uint32_t index)
{
    return index < selection->first_filler ? index : index + selection->n_filler_bits;
}

/* Where in the ring a symbol's bit comes from. */
HOST_DEVICE uint32_t nr_ring_index(const nr_selection *selection, uint32_t symbol, uint32_t bit)
{
    const uint32_t index = selection->start + bit * selection->n_symbols + symbol;
    return index < selection->n_ring_bits ? index : index % selection->n_ring_bits;
}

/* E of a transport block's code block. */
HOST_DEVICE uint32_t nr_sent_bits_of_block(const qcrx_nr_layout *layout, const qcrx_nr_format *format,
                                           uint32_t block)
{
    return layout->n_sent_bits + (block < layout->n_shorter ? 0 : format->qm * format->n_layers);
}

/* The block rows that reach every position which is sent. */
HOST_DEVICE uint32_t nr_rows_sent(const nr_selection *selection, const qcrx_nr_layout *layout)
{
    const uint32_t n_core_rows = 4, n_punctured_columns = 2, z = layout->lifting;
    const uint32_t end = MIN(selection->start + selection->qm * selection->n_symbols, selection->n_ring_bits);
    const uint32_t n_columns = nr_position_in_ring(selection, end - 1) / z + 1 + n_punctured_columns;
    const uint32_t n_message_columns = (layout->n_block_bits + layout->n_filler_bits) / z;
    return MAX(n_columns, n_message_columns + n_core_rows) - n_message_columns;
}
