/* A sweep deals ranges of frames to workers, and counts their reports. It decodes nothing itself and never
 * waits, so the same loop serves threads (pool.h) and Python's executors:
 *
 *     while (!ber_sweep_is_done(sweep)) {
 *         while (a worker is free && ber_sweep_deal(sweep, n_workers, &range))
 *             give it the range;
 *         ber_sweep_accept(sweep, the next report, in any order);
 *         while (ber_sweep_next_row(sweep, false, &row))
 *             show the row;
 *     }
 *
 * It starts with a probe of each curve, so that bad settings fail at once, and then reads the checkpoint. */
#pragma once

#include "measure/ber/curve.h"

typedef struct ber_sweep ber_sweep;

qcrx_status ber_sweep_create(ber_sweep **out, const ber_plan *plan); /* The plan must outlive it. */
void ber_sweep_destroy(ber_sweep *sweep);                            /* Accepts NULL. */

/* False if nothing more is worth running until a report comes. Each range must be reported on once. */
bool ber_sweep_deal(ber_sweep *sweep, unsigned n_workers, ber_range *range);

/* Takes over the report, which is from malloc. After a failure, only save or destroy the sweep. */
qcrx_status ber_sweep_accept(ber_sweep *sweep, ber_report *report);

qcrx_status ber_sweep_save(ber_sweep *sweep); /* The checkpoint, if there is one. `accept` often does too. */

bool ber_sweep_has_started(const ber_sweep *sweep); /* The probes are back, and the checkpoint is read. */
bool ber_sweep_is_done(const ber_sweep *sweep);
const ber_curve *ber_sweep_curve(const ber_sweep *sweep, uint32_t index);
const char *ber_sweep_warning(const ber_sweep *sweep); /* The first from any decoder, or NULL. */

/* Gives each finished point once, in order. After a stop, `even_unfinished` gives the rest that have frames.
 */
bool ber_sweep_next_row(ber_sweep *sweep, bool even_unfinished, record *row);

/* The first unfinished point, of a sweep that has one. */
const ber_curve *ber_sweep_current_point(const ber_sweep *sweep, uint32_t *point);

/* Its row so far. False if there is none, or it has no frames yet. */
bool ber_sweep_current_row(const ber_sweep *sweep, record *row);
