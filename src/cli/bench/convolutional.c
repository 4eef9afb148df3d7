/* qcrx bench --convolutional: the pipelined decoder, once full. A batch is one frame of each stream. */
#include "cli/bench/bench.h"

#include <math.h>

#include "base/error.h"
#include "cli/report.h"
#include "measure/bench/bench.h"
#include "measure/link/convolutional_testbench.h"
#include "measure/link/noisy_frames.h"
#include "options/decoder_settings.h"

enum { SEED = 1, PROBE_STEPS = 8, TIMED_STEPS = 64 };

static const double first_margin_db = 1.5, step_db = 0.5;

static const report_column columns[] = {
    {"code", "unwrapped code", .width = -22},
    {"batch", "streams", .width = 7},
    {"iterations", "iter", .width = 4},
    {"delay_bits", "delay, bits", .width = 11},
    {"info_gbps", "info Gb/s", .width = 9, .n_decimals = 3},
    {"info_gbps_host", "from host", .width = 9, .n_decimals = 3},
    {"latency_us", "step us", .width = 9, .n_decimals = 1},
    {"ebn0_db", "Eb/N0", .width = 5, .n_decimals = 2},
    {"fer", "FER", .width = 7, .n_decimals = 1, .scientific = true},
    {0},
};

typedef struct {
    error_tally tally;
    double resident_s, host_s;
} measurement;

static qcrx_status measure(convolutional_testbench *bench, double ebn0_db, size_t n_steps, double seconds,
                           measurement *sum)
{
    *sum = (measurement){0};
    frame_draw draw = {
        .seed = SEED, .sigma = convolutional_testbench_sigma(bench, ebn0_db), .n_frames = n_steps};
    do {
        TRY(convolutional_testbench_run(bench, &draw));
        for (size_t stream = 0; stream < bench->n_streams; stream++)
            for (size_t step = 0; step < n_steps; step++)
                tally_add(&sum->tally, &bench->outcomes[stream * COUNTED_STREAM_FRAMES + step]);
        sum->resident_s += bench->resident_s;
        sum->host_s += bench->host_s;
        draw.first_frame += bench->n_streams * COUNTED_STREAM_FRAMES;
    } while (sum->resident_s < seconds && !*stop_on_signals());
    return QCRX_OK;
}

static double fer_of(const measurement *sum)
{
    return (double)sum->tally.n_frame_errors / (double)sum->tally.n_frames;
}

/* Short probes find the waterfall, and the timed run climbs on from there until it is clean enough. */
static qcrx_status measure_past_waterfall(convolutional_testbench *bench, double seconds, double *ebn0_db,
                                          measurement *sum)
{
    *ebn0_db = step_db * ceil((shannon_limit_db(bench->code.block) + first_margin_db) / step_db);
    while (*ebn0_db < BENCH_HIGHEST_EBN0_DB) {
        TRY(measure(bench, *ebn0_db, PROBE_STEPS, 0, sum));
        *ebn0_db += step_db;
        if (fer_of(sum) < BENCH_MAX_FER) {
            TRY(measure(bench, *ebn0_db, TIMED_STEPS, seconds, sum));
            if (fer_of(sum) < BENCH_MAX_FER)
                return QCRX_OK;
        }
    }
    return FAIL(CHECK_FAILED, "%s: the frame error rate is %.2g even at %g dB; --ebn0 times it regardless",
                bench->code.block->name, fer_of(sum), *ebn0_db);
}

static json_t *result_json(const convolutional_testbench *bench, double ebn0_db, const measurement *sum)
{
    const qcrx_code *block = bench->code.block;
    const qcrx_decoder_options *options = &bench->decoder.setup.options;
    const double n_frames = (double)sum->tally.n_frames, giga_frames = 1e-9 * n_frames;
    json_t *row =
        json_pack("{so sb sI sI ss so ss}", "code", json_text_or_null(block->name), "convolutional", true,
                  "k", (json_int_t)bench->code.k, "n_sent", (json_int_t)block->n_sent, "backend",
                  backend_name(options->backend), "device", json_text_or_null(bench->decoder.device_name),
                  "algorithm", algorithm_name(options->algorithm));
    json_object_set_new(row, "iterations", json_integer(options->max_iterations));
    json_object_set_new(row, "delay_bits",
                        json_integer((json_int_t)(options->max_iterations + 1) * block->n_sent));
    json_object_set_new(row, "batch", json_integer((json_int_t)bench->n_streams));
    json_object_set_new(row, "ebn0_db", json_real(ebn0_db));
    json_object_set_new(row, "frames", json_integer((json_int_t)sum->tally.n_frames));
    json_object_set_new(row, "fer", json_real(fer_of(sum)));
    json_object_set_new(row, "info_gbps", json_real_or_null(giga_frames * bench->code.k / sum->resident_s));
    json_object_set_new(row, "coded_gbps", json_real_or_null(giga_frames * block->n_sent / sum->resident_s));
    json_object_set_new(row, "info_gbps_host", json_real_or_null(giga_frames * bench->code.k / sum->host_s));
    json_object_set_new(row, "latency_us",
                        json_real(1e6 * sum->resident_s * (double)bench->n_streams / n_frames));
    return row;
}

static qcrx_status time_streams(const invocation *call, convolutional_testbench *bench,
                                const qcrx_code *block)
{
    const bench_settings *settings = call->settings;
    TRY(convolutional_testbench_open(bench, block, &settings->decoder, settings->batch_frames));
    log_convolutional_decoder_choice(&call->log, &settings->decoder, &bench->decoder);
    double ebn0_db = settings->ebn0_db;
    measurement sum = {0};
    TRY(option_given(call->options, &settings->ebn0_db)
            ? measure(bench, ebn0_db, TIMED_STEPS, settings->seconds, &sum)
            : measure_past_waterfall(bench, settings->seconds, &ebn0_db, &sum));
    return report_row(&(report){.columns = columns, .as_json = settings->json},
                      result_json(bench, ebn0_db, &sum));
}

qcrx_status bench_convolutional(const invocation *call)
{
    const bench_settings *settings = call->settings;
    qcrx_code *block;
    TRY(code_settings_open(&block, &settings->code));
    convolutional_testbench bench;
    const qcrx_status status = time_streams(call, &bench, block);
    convolutional_testbench_close(&bench);
    qcrx_code_close(block);
    return status;
}
