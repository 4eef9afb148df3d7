/* A sweep's workers as threads of this process, one for each of the plan's devices. */
#pragma once

#include "measure/ber/sweep.h"

typedef struct ber_pool ber_pool;

qcrx_status ber_pool_create(ber_pool **out, const ber_plan *plan, const logger *log); /* Even on failure, */
void ber_pool_destroy(ber_pool *pool); /* call this. It waits for the ranges that are out. Accepts NULL. */

/* Gives each idle worker a range of the sweep, which is not done, and hands it the next report. */
qcrx_status ber_pool_advance(ber_pool *pool, ber_sweep *sweep);

/* Hands the sweep the reports on all the ranges that are out. */
qcrx_status ber_pool_drain(ber_pool *pool, ber_sweep *sweep);
