/* What qcrx.ber needs beside measure/ber/: a plan from keywords, and memory that Python can own. */
#pragma once

#include "measure/ber/sweep.h"
#include "measure/ber/worker.h"

typedef struct python_plan python_plan; /* It starts with a ber_plan, and so serves as one. */

qcrx_status qcrx_python_ber_plan_create(python_plan **out);
void qcrx_python_ber_plan_destroy(python_plan *plan);

/* Adds one code's curves. `keywords` holds names and values in turn, and then NULL. The code's name and its
 * file, each of which may be NULL, must outlive the plan. After a failure, only destroy the plan. */
qcrx_status qcrx_python_ber_plan_add(python_plan *plan, const char *const *keywords, const char *code_name,
                                     const void *file_bytes, size_t n_file_bytes);

qcrx_status qcrx_python_ber_worker_create(ber_worker **out, const python_plan *plan, unsigned index,
                                          unsigned n_threads);
void qcrx_python_ber_worker_destroy(ber_worker *worker);

/* ber_sweep_accept, for a copy of a report. */
qcrx_status qcrx_python_ber_accept(ber_sweep *sweep, const void *report_bytes, size_t n_bytes);

size_t qcrx_python_ber_range_bytes(void);
size_t qcrx_python_record_bytes(void);
const record_field *qcrx_python_record_field(const record *row, uint32_t index); /* NULL past the last. */
