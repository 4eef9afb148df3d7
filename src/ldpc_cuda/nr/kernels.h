/* The kernels before and after the LDPC decoder, for a slot of transport blocks. */
#pragma once

#include "ldpc/nr/coset.h"
#include "ldpc/nr/crc.h"
#include "ldpc/nr/scrambling.h"
#include "util_kernels/gpu_stream.h"

enum {
    NR_BLOCK_WORDS = 288,                        /* Whole warps, that cover a code block at any alignment. */
    NR_STREAM_WORDS = NR_MAX_SENT_BITS / 32 + 3, /* Likewise for the longest stream. */
};

/* What the kernels look up. A weight is what a CRC multiplies a word by when so many more words follow. */
typedef struct {
    nr_coset coset;
    nr_gold_jump gold_jumps[NR_GOLD_WORDS];
    uint32_t block_weights[NR_CRC_KINDS][NR_BLOCK_WORDS];
    uint32_t stream_weights[NR_STREAM_WORDS];
} nr_tables;

typedef struct {
    const nr_job *given_jobs; /* These three are pinned host memory, */
    nr_outcome *outcomes;
    bool *is_delivered;  /* By job: set once the host can see its output and its outcome. */
    nr_job *jobs;        /* and the rest is the card's. */
    uint32_t *nan_marks; /* By job: the complement of its first NaN's place. The check makes them 0 again. */
    const nr_tables *tables;
    int8_t *llr; /* These three are the decoder's batch. */
    const uint8_t *messages;
    const qcrx_frame_result *verdicts;

    uint32_t n_jobs, most_positions, n_sms;
    qcrx_nr_llr_type llr_type;
    float llr_factor;
} nr_card_slot;

#ifdef __cplusplus
extern "C" {
#endif

/* These two load the kernels, so that no slot waits for that. */
qcrx_status nr_recovery_prepare(void);
qcrx_status nr_check_prepare(bool *may_launch_early);

/* These two only enqueue. */
qcrx_status nr_recover_rates_cuda(const nr_card_slot *slot, gpu_stream stream);
qcrx_status nr_check_blocks_cuda(const nr_card_slot *slot, gpu_stream stream, bool is_early);

#ifdef __cplusplus
}
#endif
