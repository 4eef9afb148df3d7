/* The kernels use a caller's buffers in place if they are the card's or pinned. Other host memory goes
 * through pinned copies, which the host makes: a call to the driver for each small block would cost more. */
#pragma once

#include "ldpc/nr/slot.h"

typedef struct {
    char *llr;
    uint8_t *outputs;
} nr_staging;

/* Close it even if this fails. */
qcrx_status nr_staging_open(nr_staging *staging, const nr_slot_limits *limits);
void nr_staging_close(nr_staging *staging);

/* Checks that each buffer is where the slot says, and points the blocks at what the card can reach. */
qcrx_status nr_staging_reach(const nr_staging *staging, nr_slot *slot, int card_index);

/* Once the kernels are done. */
void nr_staging_deliver(const nr_slot *slot);
