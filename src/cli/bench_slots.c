/* qcrx bench --slot: 5G NR slots of transport blocks, from the caller's submit to the end of its wait. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/bench.h"
#include "cli/report.h"
#include "cli/terminal.h"
#include "measure/bench/slots/slot_bench.h"
#include "measure/bench/slots/threshold.h"
#include "options/decoder_settings.h"

static const double slot_s = 500e-6; /* At a subcarrier spacing of 30 kHz. */
static const double default_seconds = 1;

static const char *const llr_types[] = {"i8", "i16", "f32", NULL};
static const char *const memories[] = {"host", "device", NULL};

#define SLOTS(member) FIELD(slot_bench_settings, member)

const option_spec slot_bench_option_table[] = {
    {"slot", OPTION_TEXT, SLOTS(load), .unit = "LOAD",
     .help =
         "Time 5G NR slots instead: 273-prbs-2-layers, 273-prbs, 106-prbs, largest, 16-cells, 16-users or "
         "all; or a list of blocks, each [COUNTx]PRBS:MCS[:LAYERS]. --mcs and --prbs give a lone block"},
    {"margin", OPTION_REAL, SLOTS(margin_db), .unit = "DB", .min = -10, .max = 40, .fallback = "1",
     .help = "Without --esn0: how far each block lies above its 10% error rate"},
    {"llr-type", OPTION_CHOICE, SLOTS(llr_type), .choices = llr_types, .fallback = "i8",
     .help = "What the decoder is handed"},
    {"memory", OPTION_CHOICE, SLOTS(memory), .choices = memories,
     .help = "Where the LLRs and the payloads are; pinned host memory, but for 16-cells"},
    {"no-harq", OPTION_SWITCH, SLOTS(no_harq),
     .help = "Keep no HARQ buffers; otherwise every block is new data"},
    {"cells", OPTION_UNSIGNED, SLOTS(n_cells), .unit = "N", .min = 1, .max = SLOT_MAX_CELLS,
     .help = "Time one slot of each of N cells"},
    {"cells-per-call", OPTION_UNSIGNED, SLOTS(cells_a_call), .unit = "N", .min = 1, .max = SLOT_MAX_CELLS,
     .fallback = "1", .help = "Submit the slots of this many cells together"},
    {0},
};

static const report_column columns[] = {
    {"slot", "slot", .width = -18},
    {"cells", "cells", .width = 5},
    {"code_blocks", "code blocks", .width = 11},
    {"memory", "memory", .width = 6},
    {"esn0_db", "Es/N0", .width = 5, .n_decimals = 2},
    {"latency_us", "median us", .width = 9, .n_decimals = 1},
    {"latency_p99_us", "99% us", .width = 9, .n_decimals = 1},
    {"latency_max_us", "most us", .width = 9, .n_decimals = 1},
    {"period_us", "period us", .width = 9, .n_decimals = 1},
    {"cells_in_real_time", "cells in real time", .width = 18, .n_decimals = 2},
    {"info_gbps", "info Gb/s", .width = 9, .n_decimals = 3},
    {"bler", "BLER", .width = 7, .n_decimals = 1, .scientific = true},
    {"iterations_mean", "iter", .width = 5, .n_decimals = 1},
    {0},
};

typedef struct {
    const invocation *call;
    report results;
    bool has_warned;
} slot_report;

typedef struct {
    char name[PLOT_TEXT_BYTES];
    slot_bench bench;
    double esn0_db; /* NAN for the margin above each part's threshold. */
    qcrx_nr_decoder *decoder;
    qcrx_nr_decoder_status status;
    slot_timing timing;
} slot_point;

static json_t *parts_json(const slot_load *load)
{
    json_t *parts = json_array();
    for (const slot_part *part = load->parts; part < load->parts + load->n_parts; part++)
        json_array_append_new(parts,
                              json_pack("{si si sf si si si si sf}", "count", (int)part->n_blocks, "tb_size",
                                        (int)part->format.tb_size_bits, "target_rate",
                                        part->format.target_rate, "qm", (int)part->format.qm, "layers",
                                        (int)part->format.n_layers, "n_sent", (int)part->format.n_sent_bits,
                                        "code_blocks", (int)part->n_code_blocks, "esn0_db", part->esn0_db));
    return parts;
}

static json_t *setting_json(const slot_point *point, const qcrx_decoder_options *options)
{
    const slot_bench *bench = &point->bench;
    const slot_size size = slot_load_size(&bench->load);
    const bool has_one_esn0 = bench->load.n_parts == 1 || !isnan(point->esn0_db);
    json_t *row = json_pack("{so si si sI sI sI so}", "slot", json_text_or_null(point->name), "cells",
                            (int)bench->n_cells, "cells_per_call", (int)bench->cells_a_call,
                            "transport_blocks", (json_int_t)size.n_blocks, "code_blocks",
                            (json_int_t)size.n_code_blocks, "info_bits", (json_int_t)size.n_payload_bits,
                            "esn0_db", json_real_or_null(has_one_esn0 ? bench->load.parts[0].esn0_db : NAN));
    json_object_update_new(row, json_pack("{ss so ss ss sb}", "backend", backend_name(point->status.backend),
                                          "device", json_text_or_null(point->status.device_name), "llr_type",
                                          llr_types[bench->delivery.llr_type], "memory",
                                          memories[bench->delivery.memory], "harq",
                                          bench->delivery.harq_mode != QCRX_NR_HARQ_OFF));
    json_object_update_new(row,
                           json_pack("{ss ss sb si}", "algorithm", algorithm_name(options->algorithm),
                                     "schedule", schedule_name(options->schedule), "early_stop",
                                     !options->no_early_stop, "iterations", (int)options->max_iterations));
    return row;
}

static double block_error_rate(const slot_point *point)
{
    return (double)point->timing.tally.n_frame_errors / (double)point->timing.tally.n_frames;
}

static json_t *point_json(const slot_point *point, const qcrx_decoder_options *options)
{
    const slot_timing *timing = &point->timing;
    const error_tally *tally = &timing->tally;
    const double slots_per_s = point->bench.n_cells / timing->period_s;
    json_t *row = setting_json(point, options);
    json_object_update_new(
        row, json_pack("{sf sf sf sI sf sf sf}", "latency_us", 1e6 * timing->latency_s, "latency_p99_us",
                       1e6 * timing->latency_p99_s, "latency_max_us", 1e6 * timing->latency_max_s, "timings",
                       (json_int_t)timing->n_timed_rounds, "period_us", 1e6 * timing->period_s,
                       "cells_in_real_time", slot_s * slots_per_s, "info_gbps",
                       1e-9 * slots_per_s * (double)slot_load_size(&point->bench.load).n_payload_bits));
    json_object_update_new(row, json_pack("{sI sf sI sf so}", "blocks", (json_int_t)tally->n_frames, "bler",
                                          block_error_rate(point), "undetected_errors",
                                          (json_int_t)tally->n_undetected, "iterations_mean",
                                          (double)tally->n_iterations / (double)tally->n_frames, "parts",
                                          parts_json(&point->bench.load)));
    return row;
}

static qcrx_status choose_levels(slot_point *point, double margin_db)
{
    slot_load *load = &point->bench.load;
    for (slot_part *part = load->parts; part < load->parts + load->n_parts; part++) {
        part->esn0_db = point->esn0_db;
        if (!isnan(point->esn0_db))
            continue;
        show_progress("%s: finding the 10%% error rate", point->name);
        TRY(slot_find_threshold(&part->esn0_db, point->decoder, point->status.backend == QCRX_BACKEND_CUDA,
                                part));
        part->esn0_db += margin_db;
    }
    return QCRX_OK;
}

static qcrx_status introduce_decoder(slot_report *out, slot_point *point)
{
    const invocation *call = out->call;
    const bench_settings *settings = call->settings;
    point->status = (qcrx_nr_decoder_status)QCRX_NR_DECODER_STATUS_INIT;
    TRY(qcrx_nr_decoder_get_status(point->decoder, &point->status));
    if (point->status.backend == QCRX_BACKEND_CPU) {
        if (settings->slots.memory == QCRX_MEMORY_DEVICE)
            return FAIL(QCRX_ERR_ARGUMENT, "`memory = device` is for a GPU, but the back end is cpu");
        point->bench.delivery.memory = QCRX_MEMORY_HOST;
    }
    if (!out->results.has_rows && settings->decoder.backend == QCRX_BACKEND_AUTO)
        log_backend_choice(&call->log, point->status.backend, point->status.device_name);
    log_warning_once(&call->log, point->status.warning, &out->has_warned);
    return QCRX_OK;
}

static qcrx_status time_and_report(slot_report *out, slot_point *point)
{
    const option_set *given = out->call->options;
    const bench_settings *settings = out->call->settings;
    TRY(introduce_decoder(out, point));
    TRY(choose_levels(point, settings->slots.margin_db));
    show_progress("%s", point->name);
    TRY(slot_bench_run(&point->bench, point->decoder, point->status.backend == QCRX_BACKEND_CUDA,
                       &point->timing));

    const bool fails = block_error_rate(point) > 2 * SLOT_TARGET_BLER &&
                       !option_given(given, &settings->esn0_db) &&
                       !option_given(given, &settings->slots.margin_db);
    if (fails)
        stop_on_signals(); /* A closed pipe must not hide it. */
    TRY(report_row(&out->results, point_json(point, &settings->decoder)));
    if (fails)
        return FAIL(CHECK_FAILED, "%s: the block error rate is %.2g; --esn0 or --margin times it regardless",
                    point->name, block_error_rate(point));
    return QCRX_OK;
}

/* The flags win over what the load brings. */
static qcrx_status time_point(slot_report *out, slot_point *point)
{
    const option_set *given = out->call->options;
    const bench_settings *settings = out->call->settings;
    const slot_bench_settings *slots = &settings->slots;
    slot_bench *bench = &point->bench;
    if (option_given(given, &settings->esn0_db) || option_given(given, &slots->margin_db))
        point->esn0_db = option_given(given, &settings->esn0_db) ? settings->esn0_db : NAN;
    if (option_given(given, &slots->n_cells))
        bench->n_cells = slots->n_cells;
    if (option_given(given, &slots->memory))
        bench->delivery.memory = slots->memory;
    bench->delivery.llr_type = slots->llr_type;
    bench->delivery.harq_mode = slots->no_harq ? QCRX_NR_HARQ_OFF : QCRX_NR_HARQ_NEW_DATA;
    bench->delivery.device = settings->decoder.device;
    bench->cells_a_call = slots->cells_a_call;
    bench->seconds = option_given(given, &settings->seconds) ? settings->seconds : default_seconds;

    TRY(slot_bench_create_decoder(&point->decoder, bench, &settings->decoder));
    const qcrx_status status = time_and_report(out, point);
    qcrx_nr_decoder_destroy(point->decoder);
    return status;
}

static qcrx_status time_named_slot(slot_report *out, const named_slot *named, const qcrx_nr_format *common)
{
    slot_point point = {.bench = {.n_cells = named->n_cells, .delivery.memory = named->memory},
                        .esn0_db = named->esn0_db};
    snprintf(point.name, sizeof point.name, "%s", named->name);
    qcrx_nr_allocation rest = QCRX_NR_ALLOCATION_INIT;
    rest.mcs_table = named->mcs_table;
    rest.n_symbols = named->n_symbols;
    rest.n_dmrs_res = named->n_dmrs_res;
    TRY(slot_load_parse(&point.bench.load, named->blocks, &rest, common));
    return time_point(out, &point);
}

static qcrx_status time_named_slots(slot_report *out, const char *name, const qcrx_nr_format *common)
{
    const bench_settings *settings = out->call->settings;
    nearest_name nearest = {.typed = name};
    TRY(option_refuse_table(out->call->options, nr_allocation_option_table, &settings->slots.nr,
                            "is not for a named slot, which has its own allocation"));
    for (const named_slot *named = named_slots; named->name; named++) {
        nearest_name_offer(&nearest, named->name);
        if (names_equal(name, named->name) || names_equal(name, "all"))
            TRY(time_named_slot(out, named, common));
    }
    if (out->results.has_rows)
        return QCRX_OK;
    return FAIL(QCRX_ERR_ARGUMENT, "there is no slot named '%s'%s", name,
                nearest.best ? nearest.hint : "; --help lists them");
}

static qcrx_status describe_free_slot(slot_point *point, const invocation *call, const qcrx_nr_format *common)
{
    const slot_bench_settings *slots = &((const bench_settings *)call->settings)->slots;
    qcrx_nr_allocation allocation = slots->nr.allocation;
    allocation.struct_bytes = sizeof allocation;
    const bool has_prbs = option_given(call->options, &slots->nr.allocation.n_prbs);
    if (!slots->load) {
        snprintf(point->name, sizeof point->name, "%u:%u:%u", allocation.n_prbs, allocation.mcs,
                 allocation.n_layers);
        return has_prbs ? slot_load_add(&point->bench.load, 1, &allocation, common)
                        : FAIL(QCRX_ERR_ARGUMENT, "`prbs` is required with `mcs`");
    }
    if (has_prbs || option_given(call->options, &slots->nr.allocation.mcs))
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`slot` lists each block's PRBs and MCS, so `prbs` and `mcs` are not for it");
    snprintf(point->name, sizeof point->name, "%s", slots->load);
    return slot_load_parse(&point->bench.load, slots->load, &allocation, common);
}

qcrx_status bench_slots(const invocation *call)
{
    const bench_settings *settings = call->settings;
    const slot_bench_settings *slots = &settings->slots;
    if (option_given(call->options, &settings->esn0_db) && option_given(call->options, &slots->margin_db))
        return FAIL(QCRX_ERR_ARGUMENT, "`esn0` and `margin` each set the noise; give only one");
    qcrx_nr_format common;
    TRY(nr_settings_start_format(&common, &slots->nr, call->options));
    slot_report out = {.call = call, .results = {.columns = columns, .as_json = settings->json}};
    if (slots->load && !strchr(slots->load, ':'))
        return time_named_slots(&out, slots->load, &common);
    slot_point point = {.bench.n_cells = 1, .esn0_db = NAN};
    TRY(describe_free_slot(&point, call, &common));
    return time_point(&out, &point);
}
