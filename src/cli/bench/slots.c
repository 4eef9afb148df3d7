/* qcrx bench --slot: 5G NR slots of transport blocks, from the caller's submit to the end of its wait. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/bench/slots_report.h"
#include "cli/terminal.h"
#include "measure/bench/slots/threshold.h"
#include "options/decoder_settings.h"

static const double default_seconds = 1;

#define SLOTS(member) FIELD(slot_bench_settings, member)

const option_spec slot_bench_option_table[] = {
    {"slot", OPTION_TEXT, SLOTS(load), .unit = "LOAD",
     .help =
         "Time 5G NR slots instead: 273-prbs-2-layers, 273-prbs, 106-prbs, largest, 16-cells, 16-users or "
         "all; or a list of blocks, each [COUNTx]PRBS:MCS[:LAYERS]. --mcs and --prbs give a lone block"},
    {"margin", OPTION_REAL, SLOTS(margin_db), .unit = "DB", .min = -10, .max = 40, .fallback = "1",
     .help = "Without --esn0: how far each block lies above its 10% error rate"},
    {"llr-type", OPTION_CHOICE, SLOTS(llr_type), .choices = slot_llr_type_names, .fallback = "i8",
     .help = "What the decoder is handed"},
    {"memory", OPTION_CHOICE, SLOTS(memory), .choices = slot_memory_names,
     .help = "Where the LLRs and the payloads are; pinned host memory, but for 16-cells"},
    {"no-harq", OPTION_SWITCH, SLOTS(no_harq),
     .help = "Keep no HARQ buffers; otherwise every block is new data"},
    {"cells", OPTION_UNSIGNED, SLOTS(n_cells), .unit = "N", .min = 1, .max = SLOT_MAX_CELLS,
     .help = "Time one slot of each of N cells"},
    {"cells-per-call", OPTION_UNSIGNED, SLOTS(cells_a_call), .unit = "N", .min = 1, .max = SLOT_MAX_CELLS,
     .fallback = "1", .help = "Submit the slots of this many cells together"},
    {0},
};

typedef struct {
    const invocation *call;
    report results;
    bool has_warned;
} slot_report;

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

    const bool fails = slot_block_error_rate(point) > 2 * SLOT_TARGET_BLER &&
                       !option_given(given, &settings->esn0_db) &&
                       !option_given(given, &settings->slots.margin_db);
    if (fails)
        stop_on_signals(); /* A closed pipe must not hide it. */
    TRY(report_row(&out->results, slot_point_json(point, &settings->decoder)));
    if (fails)
        return FAIL(CHECK_FAILED, "%s: the block error rate is %.2g; --esn0 or --margin times it regardless",
                    point->name, slot_block_error_rate(point));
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

qcrx_status bench_slots(const invocation *call, json_t *rows)
{
    const bench_settings *settings = call->settings;
    const slot_bench_settings *slots = &settings->slots;
    if (option_given(call->options, &settings->esn0_db) && option_given(call->options, &slots->margin_db))
        return FAIL(QCRX_ERR_ARGUMENT, "`esn0` and `margin` each set the noise; give only one");
    qcrx_nr_format common;
    TRY(nr_settings_start_format(&common, &slots->nr, call->options));
    slot_report out = {.call = call,
                       .results = {.columns = slot_columns, .as_json = settings->json, .kept = rows}};
    if (slots->load && !strchr(slots->load, ':'))
        return time_named_slots(&out, slots->load, &common);
    slot_point point = {.bench.n_cells = 1, .esn0_db = NAN};
    TRY(describe_free_slot(&point, call, &common));
    return time_point(&out, &point);
}
