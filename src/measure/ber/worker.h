/* Runs ranges of a plan. It keeps its link, and so its decoder, until a range of another curve comes. */
#pragma once

#include "measure/ber/range.h"

/* Start from zeros, with the first four filled in. Use from one thread at a time. */
typedef struct {
    const ber_plan *plan;
    unsigned index;     /* Chooses among the plan's devices. */
    unsigned n_threads; /* In place of `threads = auto`. */
    logger log;         /* Hears what opening the link for a probe has to say. */
    ber_link *link;
    uint32_t curve;
    curve_facts facts;
} ber_worker;

/* The caller frees the report. On failure, *out is NULL. */
qcrx_status ber_worker_run(ber_worker *worker, const ber_range *range, ber_report **out);
void ber_worker_close(ber_worker *worker);
