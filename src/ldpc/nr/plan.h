/* From a slot's blocks to a back end's jobs, and from their outcomes back to results. Both keep the HARQ
 * books. */
#pragma once

#include "ldpc/nr/slot.h"

/* `pages` is the back end's memory, and is not touched. If this fails, the buffers are as they were. */
qcrx_status nr_plan_jobs(nr_slot *slot, harq_table *harq, nr_page *pages);

/* Fails, once all is written, if an LLR was NaN. */
qcrx_status nr_gather_results(const nr_slot *slot, harq_table *harq);

/* In place of that, for a slot that the back end lost: drops its buffers, and returns `status`. */
qcrx_status nr_abandon(const nr_slot *slot, harq_table *harq, qcrx_status status);
