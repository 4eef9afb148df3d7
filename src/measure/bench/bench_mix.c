/* The benchmark of a batch of several codes. */
#include "measure/bench/bench.h"

#include <math.h>

#include "base/clock.h"
#include "base/error.h"
#include "measure/link/noisy_frames.h"

static const double first_margin_db = 1.5, step_db = 0.5;

static qcrx_status decode_batch(const mix_testbench *bench, size_t index, double *seconds)
{
    const qcrx_batch batch = mix_testbench_batch(bench, index);
    const double start_s = clock_now_s();
    TRY(qcrx_decoder_run(bench->decoder, &batch));
    *seconds = clock_now_s() - start_s;
    return QCRX_OK;
}

static qcrx_status draw_and_decode(mix_testbench *bench)
{
    TRY(mix_testbench_draw(bench));
    for (size_t i = 0; i < bench->n_batches; i++)
        TRY(decode_batch(bench, i, &(double){0}));
    return mix_testbench_count(bench);
}

qcrx_status bench_mix_load(mix_testbench *bench, double ebn0_db)
{
    for (size_t p = 0; p < bench->n_parts; p++)
        bench->parts[p].ebn0_db = ebn0_db;
    return draw_and_decode(bench);
}

qcrx_status bench_mix_load_past_waterfalls(mix_testbench *bench)
{
    for (testbench_part *part = bench->parts; part < bench->parts + bench->n_parts; part++)
        part->ebn0_db = step_db * ceil((shannon_limit_db(part->code) + first_margin_db) / step_db);
    for (bool climbing = true; climbing;) {
        TRY(draw_and_decode(bench));
        climbing = false;
        for (testbench_part *part = bench->parts; part < bench->parts + bench->n_parts; part++)
            if ((double)part->tally.n_frame_errors >= BENCH_MAX_FER * (double)part->tally.n_frames &&
                part->ebn0_db < BENCH_HIGHEST_EBN0_DB) {
                part->ebn0_db += step_db;
                part->needs_drawing = climbing = true;
            }
    }
    return QCRX_OK;
}

qcrx_status bench_mix_resident(mix_testbench *bench, double seconds, bench_timing *timing)
{
    double batch_s;
    TRY(decode_batch(bench, bench->n_batches - 1, &batch_s)); /* Warms up. */
    timings times = {0};
    /* Every batch is decoded, as every batch is checked. */
    while (timings_want_more(&times, seconds))
        for (size_t i = 0; i < bench->n_batches; i++) {
            TRY(decode_batch(bench, i, &batch_s));
            if (times.count < MAX_TIMINGS)
                timings_add(&times, batch_s);
        }
    TRY(mix_testbench_count(bench));

    timing->tally = (error_tally){0};
    for (size_t p = 0; p < bench->n_parts; p++)
        tally_merge(&timing->tally, &bench->parts[p].tally);
    bench_sum_up(timing, &times, bench->decoder, bench->n_codes);
    return QCRX_OK;
}
