/* What became of one frame, and the sums over many. */
#pragma once

#include "qcrx/decoder.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MAX_TRANSMISSIONS = 8 }; /* Of one frame. */

typedef struct {
    uint32_t n_bit_errors;     /* In the message, after the last transmission. */
    qcrx_frame_result result;  /* For a transport block: the iterations of all transmissions, and its CRCs. */
    uint8_t n_retransmissions; /* They end once the receiver takes the block for good, rightly or not. */
    bool is_dropped;           /* A transport block whose CRC never held is an error, whatever its bits. */
} frame_outcome;

bool frame_is_error(const frame_outcome *outcome);

typedef struct {
    uint64_t n_frames, n_frame_errors, n_bit_errors;
    uint64_t n_undetected; /* Frames with errors whose parity, or CRC, holds. */
    uint64_t n_iterations;
    double bit_errors_squared; /* Each frame's count squared, summed. */
    uint64_t n_retransmissions;
    uint64_t n_rescued[MAX_TRANSMISSIONS - 1]; /* Good frames that took 1, 2, ... retransmissions. */
} error_tally;

void tally_add(error_tally *tally, const frame_outcome *outcome);
void tally_merge(error_tally *sum, const error_tally *part);

/* The frames that had not arrived intact after this many transmissions, from 1. */
uint64_t tally_errors_after(const error_tally *tally, uint32_t n_transmissions);

/* Both need at least one frame. Throughput is the good frames' message bits for each symbol sent. */
double tally_mean_transmissions(const error_tally *tally);
double tally_bits_per_symbol(const error_tally *tally, uint32_t n_message_bits, uint32_t n_symbols);

#ifdef __cplusplus
}
#endif
