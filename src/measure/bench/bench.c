#include "measure/bench/bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "measure/link/noisy_frames.h"

enum { SEED = 1, LOAD_POINT = 0, PROBE_POINT = 1 };
enum { FIRST_PROBE_FRAMES = 8, MIN_PROBE_FRAMES = 32, MAX_PROBE_FRAMES = 4096, CPU_PROBE_BITS = 1 << 23 };
enum { PROBE_FRAMES_PER_ERROR = 256 };

static const double step_db = 0.25;
static const double aimed_fer = BENCH_MAX_FER / 10;

qcrx_status bench_load(testbench *bench, double ebn0_db)
{
    return testbench_run(bench, &(frame_draw){SEED, LOAD_POINT, noise_sigma(bench->code, ebn0_db),
                                              .n_frames = bench->capacity_frames});
}

/* Raises the Eb/N0 in steps until at most `max_errors` of `n_frames` are wrong. The draws at each step grow
 * geometrically, so a step that has too many errors is left after few frames. */
static qcrx_status climb(testbench *bench, size_t n_frames, uint64_t max_errors, double *ebn0_db)
{
    frame_draw draw = {.seed = SEED, .point = PROBE_POINT};
    uint64_t n_errors = 0;
    while (draw.first_frame < n_frames && *ebn0_db < BENCH_HIGHEST_EBN0_DB) {
        draw.sigma = noise_sigma(bench->code, *ebn0_db);
        draw.n_frames = MIN(MAX(FIRST_PROBE_FRAMES, 3 * draw.first_frame), n_frames - draw.first_frame);
        TRY(testbench_run(bench, &draw));
        draw.first_frame += draw.n_frames;
        n_errors += testbench_tally(bench, draw.n_frames).n_frame_errors;
        if (n_errors > max_errors) {
            *ebn0_db += step_db;
            draw.first_frame = n_errors = 0;
        }
    }
    return QCRX_OK;
}

/* Extrapolates the logarithm of the frame error rate along a straight line through two points: the top of the
 * waterfall, where half of the frames fail, and the first Eb/N0 at which a probe sees hardly an error. */
static qcrx_status estimate_ebn0(testbench *bench, double *ebn0_db)
{
    const size_t n_affordable =
        testbench_is_gpu(bench) ? SIZE_MAX : CPU_PROBE_BITS / qcrx_code_sent_bits(bench->code);
    const size_t n_frames =
        MIN(bench->capacity_frames, MAX(MIN_PROBE_FRAMES, MIN(n_affordable, MAX_PROBE_FRAMES)));
    double top_db = step_db * ceil(shannon_limit_db(bench->code) / step_db);
    TRY(climb(bench, FIRST_PROBE_FRAMES, FIRST_PROBE_FRAMES / 2, &top_db));
    double clean_db = top_db;
    const size_t max_errors = n_frames / PROBE_FRAMES_PER_ERROR;
    TRY(climb(bench, n_frames, max_errors, &clean_db));

    const double clean_fer = (double)(max_errors + 1) / (double)n_frames;
    const double db_per_decade = MAX(clean_db - top_db, step_db) / log10(0.5 / clean_fer);
    const double margin_db = step_db * ceil(db_per_decade * log10(clean_fer / aimed_fer) / step_db);
    *ebn0_db = MIN(clean_db + margin_db, BENCH_HIGHEST_EBN0_DB);
    return QCRX_OK;
}

qcrx_status bench_load_past_waterfall(testbench *bench, double *ebn0_db)
{
    TRY(estimate_ebn0(bench, ebn0_db));
    for (;;) {
        TRY(bench_load(bench, *ebn0_db));
        const error_tally tally = testbench_tally(bench, bench->capacity_frames);
        if ((double)tally.n_frame_errors < BENCH_MAX_FER * (double)tally.n_frames ||
            *ebn0_db >= BENCH_HIGHEST_EBN0_DB)
            return QCRX_OK;
        *ebn0_db += 2 * step_db;
    }
}

void bench_sum_up(bench_timing *timing, timings *times, const qcrx_decoder *decoder, size_t n_codes)
{
    timing->latency_s = timings_percentile(times, 50);
    timing->latency_p99_s = timings_percentile(times, 99);
    timing->kernel[0] = '\0';
    for (size_t code = 0; code < n_codes; code++) {
        const char *name = qcrx_decoder_kernel_name(decoder, code);
        const size_t length = strlen(timing->kernel);
        if (name && !strstr(timing->kernel, name))
            snprintf(timing->kernel + length, sizeof timing->kernel - length, "%s%s", length ? "+" : "",
                     name);
    }
}

qcrx_status bench_resident(testbench *bench, size_t batch_frames, double seconds, bench_timing *timing)
{
    const size_t n_batches = bench->capacity_frames / batch_frames;
    double batch_s;
    TRY(bench->source->decode(bench->state, (n_batches - 1) * batch_frames, batch_frames,
                              &batch_s)); /* Warms up. */
    timings times = {0};
    while (timings_want_more(&times, seconds)) {
        TRY(bench->source->decode(bench->state, times.count % n_batches * batch_frames, batch_frames,
                                  &batch_s));
        timings_add(&times, batch_s);
    }
    TRY(bench->source->count(bench->state, bench->capacity_frames, bench->outcomes));

    timing->tally = testbench_tally(bench, bench->capacity_frames);
    bench_sum_up(timing, &times, bench->decoder, 1);
    return QCRX_OK;
}
