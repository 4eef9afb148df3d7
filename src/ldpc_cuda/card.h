/* A GPU, and the limits from which kernels are chosen. */
#pragma once

#include "ldpc/backend.h"

typedef struct {
    char name[LDPC_DEVICE_NAME_BYTES];
    int index;
    unsigned generation; /* 90 for sm_90. */
    unsigned n_sms;
    unsigned registers_per_sm, threads_per_sm, blocks_per_sm;
    size_t shared_bytes_per_block, shared_bytes_per_sm;
    size_t memory_bytes;
    bool integrated; /* It shares the host's memory. */
} gpu_card;

/* How a kernel fills an SM. */
typedef struct {
    unsigned n_threads, blocks_per_sm;
    size_t shared_bytes;
} kernel_occupancy;

qcrx_status gpu_card_query(gpu_card *card, unsigned index);

/* Of the table-driven min-sum kernel, one layer of a code at a time. Makes the card this thread's current
 * one. */
qcrx_status table_driven_occupancy(kernel_occupancy *occupancy, const gpu_card *card, const qcrx_code *code);
