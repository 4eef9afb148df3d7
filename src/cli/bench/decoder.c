/* qcrx bench, for the decoder: one code, one mix, the standard suite or every code, at one batch size or at
 * each. */
#include "cli/bench/bench.h"

#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "cli/bench/decoder_report.h"
#include "cli/terminal.h"
#include "ldpc/code/edges.h"

enum { BATCH_SWEEP_FACTOR = 4 };

static const code_settings suite[] = {
    {.name = "wifi-1944-1/2"},
    {.name = "wimax-2304-1/2"},
    {.name = "nr-bg1-384"},
    {.name = "nr-bg1-384", .options.n_block_rows = 24},
    {.name = "nr-bg1-384", .options.n_block_rows = 13},
    {.name = "nr-bg1-384", .options.n_block_rows = 4},
    {.name = "nr-bg2-384"},
    {.name = "nr-bg1-96"},
    {.name = "nr-bg2-64"},
    {.name = "dvbs2-64800-1/2"},
};
static const code_settings suite_with_soft_output = {.name = "nr-bg1-384"};

typedef struct {
    const bench_settings *settings;
    const atomic_bool *stop;
    bool has_ebn0;
    bench_report report;
} bench_run;

static testbench_options choose_testbench_options(const bench_settings *settings, bool soft)
{
    testbench_options options = {settings->decoder, LDPC_KERNEL_BEST, settings->batch_frames,
                                 .exceed_cache = true, .soft = soft};
    if (settings->built_in)
        options.kernel = LDPC_KERNEL_BUILT_IN;
    if (settings->table_driven)
        options.kernel = LDPC_KERNEL_TABLE_DRIVEN;
    return options;
}

static qcrx_status time_batch(bench_run *run, testbench *bench, bench_point point, size_t batch_frames)
{
    const bench_settings *settings = run->settings;
    point.batch_frames = batch_frames;
    show_progress("%s: timing batches of %zu", point.name, batch_frames);
    TRY(bench_resident(bench, batch_frames, settings->seconds, &point.resident));
    if (settings->sweep != SWEEP_CODES && !point.soft)
        TRY(bench_host_to_host(bench, batch_frames, settings->seconds, &point.host));
    const error_tally *tally = &point.resident.tally;
    point.edge_updates =
        (double)tally->n_iterations / (double)tally->n_frames * ldpc_count_edges(bench->code);
    return bench_report_point(&run->report, &point);
}

static qcrx_status time_testbench(bench_run *run, testbench *bench, bool soft)
{
    const bench_settings *settings = run->settings;
    const qcrx_code *code = bench->code;
    bench_point point = {code->name,
                         code,
                         bench->decoder,
                         soft,
                         .message_bits = code->k,
                         .sent_bits = code->n_sent,
                         .ebn0_db = settings->ebn0_db,
                         .host = {NAN, NAN}};
    TRY(bench_report_decoder(&run->report, bench->decoder));
    TRY(run->has_ebn0 ? bench_load(bench, point.ebn0_db) : bench_load_past_waterfall(bench, &point.ebn0_db));

    const size_t largest = settings->batch_frames ? settings->batch_frames : bench->fill_frames;
    for (size_t size = 1; settings->sweep == SWEEP_BATCH && size < largest && !*run->stop;
         size *= BATCH_SWEEP_FACTOR)
        TRY(time_batch(run, bench, point, size));
    return *run->stop ? QCRX_OK : time_batch(run, bench, point, largest);
}

static qcrx_status time_code(bench_run *run, const code_settings *which, bool soft)
{
    const testbench_options options = choose_testbench_options(run->settings, soft);
    qcrx_code *code;
    TRY(code_settings_open(&code, which));
    show_progress("%s: making frames", code->name);
    testbench bench;
    qcrx_status status = testbench_open(&bench, code, &options);
    if (status == QCRX_OK)
        status = time_testbench(run, &bench, soft);
    testbench_close(&bench);
    qcrx_code_close(code);
    return status;
}

static void average_over_parts(bench_point *point, const mix_testbench *bench)
{
    for (const testbench_part *part = bench->parts; part < bench->parts + bench->n_parts; part++) {
        const double n_frames = (double)point->resident.tally.n_frames;
        const double share = (double)part->tally.n_frames / n_frames;
        point->message_bits += share * part->code->k;
        point->sent_bits += share * part->code->n_sent;
        point->ebn0_db += share * part->ebn0_db;
        point->edge_updates += (double)part->tally.n_iterations / n_frames * ldpc_count_edges(part->code);
    }
}

static qcrx_status time_mix_testbench(bench_run *run, mix_testbench *bench, const char *name)
{
    const bench_settings *settings = run->settings;
    bench_point point = {
        name, NULL, bench->decoder, settings->soft, bench->pitch.n_frames, .host = {NAN, NAN}};
    TRY(bench_report_decoder(&run->report, bench->decoder));
    TRY(run->has_ebn0 ? bench_mix_load(bench, settings->ebn0_db) : bench_mix_load_past_waterfalls(bench));
    show_progress("%s: timing batches of %zu", name, point.batch_frames);
    TRY(bench_mix_resident(bench, settings->seconds, &point.resident));
    average_over_parts(&point, bench);
    return bench_report_point(&run->report, &point);
}

static qcrx_status time_mix(bench_run *run, mix_choice choice)
{
    const testbench_options options = choose_testbench_options(run->settings, run->settings->soft);
    mix_recipe recipe;
    mix_describe(&recipe, choice);
    show_progress("%s: making frames", mix_names[choice]);
    mix_testbench bench;
    qcrx_status status = mix_testbench_open(&bench, &recipe, &options);
    if (status == QCRX_OK)
        status = time_mix_testbench(run, &bench, mix_names[choice]);
    mix_testbench_close(&bench);
    return status;
}

static qcrx_status time_suite(bench_run *run)
{
    const bench_settings *settings = run->settings;
    for (size_t i = 0; i < COUNT_OF(suite) && !*run->stop; i++)
        TRY(time_code(run, &suite[i], settings->soft));
    if (!settings->soft && !*run->stop)
        TRY(time_code(run, &suite_with_soft_output, true));
    if (settings->batch_frames || settings->sweep == SWEEP_BATCH) /* A mix has only its own batch. */
        return QCRX_OK;
    for (mix_choice choice = 0; choice < N_MIXES && !*run->stop; choice++)
        TRY(time_mix(run, choice));
    return QCRX_OK;
}

static qcrx_status time_builtin_codes(bench_run *run, const char *prefix)
{
    for (size_t i = 0; qcrx_code_builtin_name(i) && !*run->stop; i++) {
        const code_settings which = {.name = qcrx_code_builtin_name(i),
                                     .options = run->settings->code.options};
        if (strncasecmp(which.name, prefix, strlen(prefix)) == 0)
            TRY(time_code(run, &which, run->settings->soft));
    }
    if (!run->report.results.has_rows && !*run->stop)
        return FAIL(QCRX_ERR_ARGUMENT, "no built-in code's name starts with \"%s\"", prefix);
    return QCRX_OK;
}

qcrx_status bench_decoder(const invocation *call, json_t *rows)
{
    const bench_settings *settings = call->settings;
    static const atomic_bool never; /* With no plot to finish, a signal may end the program at once. */
    const atomic_bool *stop = settings->plot_path ? stop_on_signals() : &never;
    bench_run run = {settings, stop, option_given(call->options, &settings->ebn0_db),
                     bench_report_start(call, rows)};
    if (option_given(call->options, &settings->mix))
        return time_mix(&run, settings->mix);
    if (settings->sweep == SWEEP_CODES)
        return time_builtin_codes(&run, settings->code.name ? settings->code.name : "");
    if (settings->code.name || code_settings_shape_given(&settings->code))
        return time_code(&run, &settings->code, settings->soft);
    return time_suite(&run);
}
