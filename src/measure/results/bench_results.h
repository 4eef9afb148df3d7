/* Rows of `qcrx bench`, from this release or an earlier one, as a plot. */
#pragma once

#include "measure/results/rows.h"

typedef enum { SWEEP_NONE, SWEEP_BATCH, SWEEP_CODES } bench_sweep;

/* Which sweep made these rows of the decoder's benchmark. They do not say, but their shape does. */
bench_sweep bench_sweep_of(const json_t *rows);

/* The rows are all of the decoder, all of slots or all of the receiver. Those of different devices, decoders
 * or files are drawn side by side. */
qcrx_status bench_plot_rows(const json_t *rows, bench_sweep sweep, const char *path);
