/* The rows of bench --slot. */
#pragma once

#include "cli/bench/bench.h"
#include "cli/report.h"
#include "measure/bench/slots/slot_bench.h"

enum { SLOT_NAME_BYTES = 256 };

typedef struct {
    char name[SLOT_NAME_BYTES];
    slot_bench bench;
    double esn0_db; /* NAN for the margin above each part's threshold. */
    qcrx_nr_decoder *decoder;
    qcrx_nr_decoder_status status;
    slot_timing timing;
} slot_point;

extern const char *const slot_llr_type_names[], *const slot_memory_names[];
extern const report_column slot_columns[];

double slot_block_error_rate(const slot_point *point);
json_t *slot_point_json(const slot_point *point, const qcrx_decoder_options *options);
