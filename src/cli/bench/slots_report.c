#include "cli/bench/slots_report.h"

#include <math.h>

#include "base/arith.h"
#include "options/decoder_settings.h"

static const double slot_s = 500e-6; /* At a subcarrier spacing of 30 kHz. */

const char *const slot_llr_type_names[] = {"i8", "i16", "f32", NULL};
const char *const slot_memory_names[] = {"host", "device", NULL};

const report_column slot_columns[] = {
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

static json_t *part_json(const slot_part *part)
{
    const json_member members[] = {
        {"count", json_integer(part->n_blocks)},
        {"tb_size", json_integer(part->format.tb_size_bits)},
        {"target_rate", json_real(part->format.target_rate)},
        {"qm", json_integer(part->format.qm)},
        {"layers", json_integer(part->format.n_layers)},
        {"n_sent", json_integer(part->format.n_sent_bits)},
        {"code_blocks", json_integer(part->n_code_blocks)},
        {"esn0_db", json_real(part->esn0_db)},
    };
    return json_add_members(json_object(), members, COUNT_OF(members));
}

static json_t *add_load(json_t *row, const slot_point *point)
{
    const slot_load *load = &point->bench.load;
    const slot_size size = slot_load_size(load);
    const bool has_one_esn0 = load->n_parts == 1 || !isnan(point->esn0_db);
    json_t *parts = json_array();
    for (size_t i = 0; i < load->n_parts; i++)
        json_array_append_new(parts, part_json(&load->parts[i]));
    const json_member members[] = {
        {"slot", json_text_or_null(point->name)},
        {"transport_blocks", json_integer((json_int_t)size.n_blocks)},
        {"code_blocks", json_integer((json_int_t)size.n_code_blocks)},
        {"info_bits", json_integer((json_int_t)size.n_payload_bits)},
        {"esn0_db", has_one_esn0 ? json_real(load->parts[0].esn0_db) : json_null()},
        {"parts", parts},
    };
    return json_add_members(row, members, COUNT_OF(members));
}

static json_t *add_method(json_t *row, const slot_point *point, const qcrx_decoder_options *options)
{
    const slot_bench *bench = &point->bench;
    const json_member members[] = {
        {"cells", json_integer(bench->n_cells)},
        {"cells_per_call", json_integer(bench->cells_a_call)},
        {"memory", json_string(slot_memory_names[bench->delivery.memory])},
        {"llr_type", json_string(slot_llr_type_names[bench->delivery.llr_type])},
        {"harq", json_boolean(bench->delivery.harq_mode != QCRX_NR_HARQ_OFF)},
        {"backend", json_string(backend_name(point->status.backend))},
        {"device", json_text_or_null(point->status.device_name)},
        {"algorithm", json_string(algorithm_name(options->algorithm))},
        {"schedule", json_string(schedule_name(options->schedule))},
        {"iterations", json_integer(options->max_iterations)},
        {"early_stop", json_boolean(!options->no_early_stop)},
    };
    return json_add_members(row, members, COUNT_OF(members));
}

double slot_block_error_rate(const slot_point *point)
{
    return (double)point->timing.tally.n_frame_errors / (double)point->timing.tally.n_frames;
}

static json_t *add_results(json_t *row, const slot_point *point)
{
    const slot_timing *timing = &point->timing;
    const error_tally *tally = &timing->tally;
    const double slots_per_s = point->bench.n_cells / timing->period_s;
    const double slot_bits = (double)slot_load_size(&point->bench.load).n_payload_bits;
    const json_member members[] = {
        {"latency_us", json_real(1e6 * timing->latency_s)},
        {"latency_p99_us", json_real(1e6 * timing->latency_p99_s)},
        {"latency_max_us", json_real(1e6 * timing->latency_max_s)},
        {"timings", json_integer((json_int_t)timing->n_timed_rounds)},
        {"period_us", json_real(1e6 * timing->period_s)},
        {"cells_in_real_time", json_real_or_null(slot_s * slots_per_s)},
        {"info_gbps", json_real_or_null(1e-9 * slots_per_s * slot_bits)},
        {"blocks", json_integer((json_int_t)tally->n_frames)},
        {"bler", json_real(slot_block_error_rate(point))},
        {"undetected_errors", json_integer((json_int_t)tally->n_undetected)},
        {"iterations_mean", json_real((double)tally->n_iterations / (double)tally->n_frames)},
    };
    return json_add_members(row, members, COUNT_OF(members));
}

json_t *slot_point_json(const slot_point *point, const qcrx_decoder_options *options)
{
    return add_results(add_method(add_load(json_object(), point), point, options), point);
}
