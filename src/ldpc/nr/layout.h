/* Segmentation and the circular buffer (TS 38.212, 5.2.2 and 5.4.2), and the checks of a caller's values. */
#pragma once

#include "base/sized_struct.h"
#include "qcrx/nr.h"

enum {
    NR_MAX_SENT_BITS = 1 << 21, /* More than 275 PRBs carry. */
    NR_LIFTINGS = 51,
    NR_CODES = 2 * NR_LIFTINGS,
    NR_OLDEST_FORMAT_BYTES = BYTES_THROUGH(qcrx_nr_format, c_init),
};

/* Copies a caller's format, of any release, and checks it. It allocates nothing.
 * Then 2Z < K' <= K < Ncb + 2Z. Every block sends a symbol at least. */
qcrx_status nr_read_format(qcrx_nr_format *format, qcrx_nr_layout *layout, const qcrx_nr_format *given);

/* The same for a lone code block, whose layout has C = 1, and n_tb_crc_bits for its own CRC. */
qcrx_status nr_read_code_block(qcrx_nr_code_block *block, qcrx_nr_layout *layout,
                               const qcrx_nr_code_block *given);

qcrx_status nr_check_layers(uint32_t n_layers);

/* Below NR_CODES: the graph's lifting sizes in ascending order, those of graph 1 first. */
unsigned nr_code_index(unsigned base_graph, unsigned lifting);
qcrx_status nr_open_code(qcrx_code **out, unsigned index);
