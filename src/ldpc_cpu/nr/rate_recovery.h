/* From a code block's LLRs as they were sent to those that the decoder takes. */
#pragma once

#include "ldpc/nr/coset.h"
#include "ldpc/nr/slot.h"

/* One thread's. */
typedef struct {
    int32_t sums[NR_MAX_POSITIONS];
    int8_t llr[NR_MAX_POSITIONS]; /* For a block with no page. */
} recovery_space;

/* Leaves job->n_positions LLRs in the job's page, or else in the space, and returns them. */
const int8_t *nr_recover_rate(recovery_space *space, uint32_t *first_nan, const nr_job *job,
                              const nr_slot *slot, const nr_coset *coset);
