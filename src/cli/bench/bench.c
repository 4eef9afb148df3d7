#include "cli/bench/bench.h"

#include <stdlib.h>

#include "base/error.h"
#include "measure/results/saved_rows.h"
#include "options/decoder_settings.h"

#define BENCH(member) FIELD(bench_settings, member)

const option_spec bench_option_table[] = {
    {"batch", OPTION_UNSIGNED, BENCH(batch_frames), .unit = "N", .min = 1, .max = 1 << 22,
     .allows_auto = true, .fallback = "auto", .help = "Frames decoded at once; auto fills the device"},
    {"ebn0", OPTION_REAL, BENCH(ebn0_db), .unit = "DB", .min = -30, .max = 60,
     .help = "Of the frames; without it, just enough for a frame error rate under 1e-3"},
    {"esn0", OPTION_REAL, BENCH(esn0_db), .unit = "DB", .min = -30, .max = 60,
     .help = "Of a slot's symbols, or of --receiver's signal, which has 10 unless told, or for Wi-Fi 30"},
    {"sweep", OPTION_CHOICE, BENCH(sweep), .choices = CHOICES("none", "batch", "codes"), .fallback = "none",
     .help = "Time batch sizes up to --batch, or every built-in code whose name starts with --code"},
    {"mix", OPTION_CHOICE, BENCH(mix), .choices = mix_names, .help = "Time a batch of several codes instead"},
    {"soft", OPTION_SWITCH, BENCH(soft), .help = "Write soft output too"},
    {"built-in", OPTION_SWITCH, BENCH(built_in),
     .help = "On a GPU, time what serves from the first call, with an empty cache and no NVRTC"},
    {"table-driven", OPTION_SWITCH, BENCH(table_driven),
     .help = "On a GPU, time the kernel that can serve any code"},
    CONVOLUTIONAL_OPTION(bench_settings, convolutional),
    {"kernels", OPTION_SWITCH, BENCH(kernels),
     .help = "Time the scan, graph-transform and matrix kernels instead"},
    {"receiver", OPTION_SWITCH, BENCH(receiver),
     .help = "Time the whole receiver instead, stage by stage, with rx's decoder defaults"},
    {"seconds", OPTION_REAL, BENCH(seconds), .unit = "SECONDS", .min = 1e-3, .max = 3600, .fallback = "0.1",
     .help = "How long to time each figure; a slot takes 1 and --receiver 2, unless told"},
    {"json", OPTION_SWITCH, BENCH(json), .help = "Print one JSON object a line"},
    {"plot", OPTION_OUTPUT, BENCH(plot_path), .unit = "FILE.svg", .help = "Also draw the results"},
    {0},
};

/* clang-format off */
#define SLOT_OPTION_GROUPS \
    {"5G NR slots", slot_bench_option_table, offsetof(bench_settings, slots), NULL, NULL}, \
    {"A slot's allocation", nr_allocation_option_table, offsetof(bench_settings, slots.nr), NULL, NULL}, \
    {"A slot's circular buffers", NR_BUFFER_OPTION_TABLE, offsetof(bench_settings, slots.nr), NULL, NULL}, \
    {"A slot's scrambling", nr_scrambling_option_table, offsetof(bench_settings, slots.nr), NULL, NULL}
/* clang-format on */

/* `fields` ends with NULL. */
static qcrx_status refuse(const option_set *given, const void *const *fields, const char *reason)
{
    for (; *fields; fields++)
        if (option_given(given, *fields))
            return FAIL(QCRX_ERR_ARGUMENT, "%s %s", option_origin(given, *fields), reason);
    return QCRX_OK;
}

#define FIELDS(...) ((const void *const[]){__VA_ARGS__, NULL})

static bool times_slots(const bench_settings *settings, const option_set *given)
{
    return settings->slots.load || option_given(given, &settings->slots.nr.allocation.mcs);
}

static qcrx_status refuse_all_but_slot_options(const bench_settings *settings, const option_set *given)
{
    static const char reason[] = "is not for a slot";
    TRY(refuse(given,
               FIELDS(&settings->batch_frames, &settings->ebn0_db, &settings->sweep, &settings->mix,
                      &settings->soft, &settings->built_in, &settings->table_driven, &settings->convolutional,
                      &settings->kernels, &settings->receiver),
               reason));
    TRY(option_refuse_table(given, code_option_table, &settings->code, reason));
    return option_refuse_table(given, receiver_bench_option_table, &settings->reception, reason);
}

static qcrx_status refuse_stray_options(const bench_settings *settings, const option_set *given)
{
    if (settings->reception.waveform != BENCH_WIFI)
        TRY(option_refuse_table(given, wifi_traffic_option_table, &settings->reception.traffic,
                                "is only for --receiver --waveform wifi"));
    if (times_slots(settings, given))
        return refuse_all_but_slot_options(settings, given);
    TRY(option_refuse_groups(given, (const option_group[]){SLOT_OPTION_GROUPS, {0}},
                             "is only for a slot, which `slot` or `mcs` chooses"));
    const void *const *for_block_decoder = FIELDS(&settings->sweep, &settings->mix, &settings->soft,
                                                  &settings->built_in, &settings->table_driven);
    if (settings->decoder.schedule != QCRX_SCHEDULE_LAYERED)
        TRY(refuse(given, FIELDS(&settings->built_in, &settings->table_driven),
                   "is only for the layered schedule"));
    if (settings->built_in && settings->table_driven)
        return FAIL(QCRX_ERR_ARGUMENT, "--built-in and --table-driven each choose the kernel; give only one");
    if (settings->receiver) {
        TRY(refuse(given, for_block_decoder, "is not for --receiver"));
        TRY(refuse(given, FIELDS(&settings->batch_frames, &settings->ebn0_db, &settings->convolutional),
                   "is not for --receiver"));
        return option_refuse_table(given, code_option_table, &settings->code, "is not for --receiver");
    }
    TRY(refuse(given, FIELDS(&settings->esn0_db), "is only for --receiver or a slot"));
    if (settings->convolutional) {
        TRY(refuse(given, for_block_decoder, "is not for --convolutional"));
        TRY(refuse(given, FIELDS(&settings->plot_path), "is not for --convolutional"));
    }
    if (option_given(given, &settings->mix)) {
        static const char reason[] = "is not for --mix, which has its own codes and batch";
        TRY(refuse(given, FIELDS(&settings->batch_frames, &settings->sweep), reason));
        TRY(option_refuse_table(given, code_option_table, &settings->code, reason));
    }
    return option_refuse_table(given, receiver_bench_option_table, &settings->reception,
                               "is only for --receiver");
}

static qcrx_status run_chosen_bench(const invocation *call, json_t *rows)
{
    bench_settings *settings = call->settings;
    TRY(decoder_settings_finish(&settings->decoder, call->options));
    TRY(refuse_stray_options(settings, call->options));
    settings->code.log = call->log;
    const bool is_slot = times_slots(settings, call->options);
    if (settings->kernels)
        return bench_kernels(call);
    if (settings->convolutional)
        return bench_convolutional(call);
    if (settings->plot_path)
        TRY(plot_check_path(settings->plot_path));
    TRY((is_slot ? bench_slots : settings->receiver ? bench_receiver : bench_decoder)(call, rows));
    return settings->plot_path ? bench_plot_rows(rows, settings->sweep, settings->plot_path) : QCRX_OK;
}

static qcrx_status plot_saved_results(const invocation *call, json_t *rows)
{
    const bench_settings *settings = call->settings;
    if (!settings->plot_path)
        return FAIL(QCRX_ERR_ARGUMENT, "unexpected argument '%s'; to draw saved results, add `plot`",
                    call->operands[0]);
    TRY(option_refuse_all_but(call->options, &settings->plot_path, "is not for saved results"));
    TRY(saved_rows_read(rows, call->operands, call->n_operands));
    return bench_plot_rows(rows, bench_sweep_of(rows), settings->plot_path);
}

/* What was measured stands, so a stop is no failure. */
static qcrx_status run_bench(const invocation *call)
{
    static const char unfinished[] = "the benchmark is unfinished: it was stopped";
    say_when_cut_short(EXIT_SUCCESS, "%s", unfinished);
    json_t *rows = json_array();
    if (!rows)
        return FAIL_OUT_OF_MEMORY();
    const qcrx_status status = (call->n_operands > 0 ? plot_saved_results : run_chosen_bench)(call, rows);
    json_decref(rows);
    TRY(status);
    if (*stop_on_signals())
        log_line(&call->log, "%s", unfinished);
    return QCRX_OK;
}

const command bench_command = {
    .name = "bench",
    .summary = "Time the decoder, 5G NR slots or the receiver, to size a GPU or a CPU",
    .usage = "[--code CODE | --mix NAME | --slot LOAD | --receiver | SAVED...] [options]",
    .description =
        "Without --code it runs a standard suite of codes and mixes. It times what decode runs, from int8 "
        "LLRs to packed bits and parity verdicts, on distinct noisy frames, and checks the bits.\n"
        "Resident rates have the LLRs already on the device. Host rates go from pinned host memory "
        "to pinned host memory, with several batches in flight.\n"
        "Given files that --json wrote, it draws those side by side instead, to compare machines.",
    .max_operands = SIZE_MAX,
    .groups =
        (const option_group[]){
            {"Benchmark", bench_option_table, 0, NULL, NULL},
            {"Code", code_option_table, offsetof(bench_settings, code), NULL, NULL},
            {"With --receiver", receiver_bench_option_table, offsetof(bench_settings, reception), NULL, NULL},
            {"With --receiver --waveform wifi", wifi_traffic_option_table,
             offsetof(bench_settings, reception.traffic), NULL, NULL},
            SLOT_OPTION_GROUPS,
            {"Decoder", decoder_option_table, offsetof(bench_settings, decoder), "decoder",
             CHOICES("algorithm", "min-sum", "iterations", "10")},
            {0},
        },
    .settings_bytes = sizeof(bench_settings),
    .run = run_bench,
};
