/* Times a decoder on the frames of a testbench. Rates count frames a second. */
#pragma once

#include "measure/bench/mix_testbench.h"
#include "measure/bench/timings.h"
#include "measure/link/testbench.h"

#define BENCH_MAX_FER 1e-3
#define BENCH_HIGHEST_EBN0_DB 20

enum { BENCH_KERNEL_BYTES = 96 };

/* Fills the testbench with decoded frames at this Eb/N0. */
qcrx_status bench_load(testbench *bench, double ebn0_db);

/* The same, at an Eb/N0 just high enough for BENCH_MAX_FER, or at the highest that it tries. */
qcrx_status bench_load_past_waterfall(testbench *bench, double *ebn0_db);

typedef struct {
    double latency_s, latency_p99_s; /* Of one batch; the first is the median. */
    error_tally tally;               /* Of all the testbench's frames, as they were last decoded. */
    char kernel[BENCH_KERNEL_BYTES]; /* Those that served, joined with "+". */
} bench_timing;

/* Fills in all but the tally. */
void bench_sum_up(bench_timing *timing, timings *times, const qcrx_decoder *decoder, size_t n_codes);

/* With the LLRs already where the decoder works, one batch after another for about `seconds`. */
qcrx_status bench_resident(testbench *bench, size_t batch_frames, double seconds, bench_timing *timing);

typedef struct {
    double frames_per_s;
    double copied_frames_per_s; /* A bare copy of the same LLRs to the card. NaN on the CPU. */
} bench_host_rates;

/* From pinned host memory to pinned host memory, with several batches in flight. It fails if a frame does
 * not come out as the testbench's outcomes say. */
qcrx_status bench_host_to_host(testbench *bench, size_t batch_frames, double seconds,
                               bench_host_rates *rates);

/* The like for a mix. Each part has a waterfall, and so an Eb/N0, of its own. */
qcrx_status bench_mix_load(mix_testbench *bench, double ebn0_db);
qcrx_status bench_mix_load_past_waterfalls(mix_testbench *bench);

/* By the caller's clock round qcrx_decoder_run, as the host's sorting of the frames counts. */
qcrx_status bench_mix_resident(mix_testbench *bench, double seconds, bench_timing *timing);
