/* The steps of TS 38.212 on either side of the LDPC encoder. Every call only enqueues. */
#pragma once

#include "ldpc/nr/rate_matching.h"
#include "ldpc/nr/scrambling.h"
#include "util_kernels/gpu_stream.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Each packed row is cut into parts. A part becomes a row of its own: its bits, their CRC, and zeros. */
typedef struct {
    const uint8_t *rows;
    uint8_t *parts;
    size_t n_rows;
    uint32_t row_bytes, part_bytes;
    uint32_t parts_per_row, n_part_bits; /* Without the CRC. */
    qcrx_nr_crc crc;
} nr_segmentation;

qcrx_status nr_segment_cuda(const nr_segmentation *job, gpu_stream stream);

/* Bit selection, interleaving, concatenation and scrambling, for transport blocks of one format. */
typedef struct {
    const uint8_t *codewords; /* Each code block's d, packed. */
    uint8_t *sent;
    size_t n_transport_blocks;
    uint32_t codeword_bytes, n_sent_bits;
    uint32_t n_code_blocks, n_shorter;
    nr_selection shorter, longer;
    const nr_gold_jump *gold_jumps; /* NULL for no scrambling. */
    uint64_t gold_head;
} nr_rate_matching;

qcrx_status nr_rate_match_cuda(const nr_rate_matching *job, gpu_stream stream);

#ifdef __cplusplus
}
#endif
