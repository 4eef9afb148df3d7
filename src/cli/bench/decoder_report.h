/* The rows of the decoder's benchmark, for single codes and mixes alike. */
#pragma once

#include "cli/bench/bench.h"
#include "cli/report.h"
#include "measure/bench/bench.h"

typedef struct {
    const invocation *call;
    report results;
    bool has_warned;
} bench_report;

typedef struct {
    const char *name;
    const qcrx_code *code; /* NULL for a mix. */
    const qcrx_decoder *decoder;
    bool soft;
    size_t batch_frames;
    double message_bits, sent_bits, edge_updates, ebn0_db; /* Each is the mean for a frame. */
    bench_timing resident;
    bench_host_rates host;
} bench_point;

bench_report bench_report_start(const invocation *call, json_t *rows);

/* Before each decoder is timed: refuses options that its back end lacks, and introduces the first. */
qcrx_status bench_report_decoder(bench_report *out, const qcrx_decoder *decoder);

/* Prints the point. Fails if it has too many errors at an Eb/N0 that the user did not choose. */
qcrx_status bench_report_point(bench_report *out, const bench_point *point);
