#include "measure/ber/plan.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "base/number.h"
#include "base/spelling.h"

enum { LOWEST_DB = -30, HIGHEST_DB = 60, ITEM_BYTES = 128, HIGHEST_DEVICE = 255 };
static const double grid_per_db = 1e6; /* Points are rounded to this, so that 0.1 + 0.2 is 0.3. */

/* Calls `add` with each of the items between commas. */
static qcrx_status parse_items(void *list, const char *text, qcrx_status (*add)(void *list, char *item))
{
    for (const char *end = text;; text = end + 1 + strspn(end + 1, " ")) {
        end = strchrnul(text, ',');
        char item[ITEM_BYTES];
        if (snprintf(item, sizeof item, "%.*s", (int)(end - text), text) >= (int)sizeof item)
            return FAIL(QCRX_ERR_ARGUMENT, "a value is too long");
        TRY(add(list, item));
        if (!*end)
            return QCRX_OK;
    }
}

static qcrx_status parse_db(double *db, const char *text)
{
    TRY(parse_real(db, text));
    if (*db < LOWEST_DB || *db > HIGHEST_DB)
        return FAIL(QCRX_ERR_ARGUMENT, "%g dB is not from %d to %d", *db, LOWEST_DB, HIGHEST_DB);
    return QCRX_OK;
}

static qcrx_status add_point(snr_list *list, double db)
{
    db = round(db * grid_per_db) / grid_per_db + 0.0; /* Adding turns -0 into 0. */
    for (uint32_t i = 0; i < list->n_points; i++)
        if (list->db[i] == db)
            return FAIL(QCRX_ERR_ARGUMENT, "%g dB comes twice", db);
    if (list->n_points == BER_MAX_POINTS)
        return FAIL(QCRX_ERR_ARGUMENT, "a sweep has at most %d points", BER_MAX_POINTS);
    list->db[list->n_points++] = db;
    return QCRX_OK;
}

static qcrx_status add_points(void *list, char *item)
{
    const char *start = strsep(&item, ":"), *stop = strsep(&item, ":"), *step = strsep(&item, ":");
    if (item || (stop && !step))
        return FAIL(QCRX_ERR_ARGUMENT, "give values such as 1,1.5,2, or START:STOP:STEP such as 1:3:0.25");
    double start_db, stop_db, step_db;
    TRY(parse_db(&start_db, start));
    if (!stop)
        return add_point(list, start_db);
    TRY(parse_db(&stop_db, stop));
    TRY(parse_real(&step_db, step));
    const double n_steps = floor((stop_db - start_db) / step_db + 1 / grid_per_db);
    if (!(n_steps >= 0 && n_steps < BER_MAX_POINTS))
        return FAIL(
            QCRX_ERR_ARGUMENT,
            "steps of %g do not lead from %g to %g in at most %d points; the order is START:STOP:STEP",
            step_db, start_db, stop_db, BER_MAX_POINTS);
    for (uint32_t i = 0; i <= (uint32_t)n_steps; i++)
        TRY(add_point(list, start_db + i * step_db));
    return QCRX_OK;
}

static qcrx_status parse_points(void *field, const char *text)
{
    ((snr_list *)field)->n_points = 0;
    return parse_items(field, text, add_points);
}

static qcrx_status add_device(void *field, char *item)
{
    device_list *list = field;
    uint64_t index = 0;
    if (parse_unsigned(&index, item) != QCRX_OK || index > HIGHEST_DEVICE)
        return FAIL(QCRX_ERR_ARGUMENT, "give all, or numbers from `qcrx devices`, such as 0,1");
    if (list->n_devices == BER_MAX_DEVICES)
        return FAIL(QCRX_ERR_ARGUMENT, "give at most %d devices", BER_MAX_DEVICES);
    list->index[list->n_devices++] = (uint32_t)index;
    return QCRX_OK;
}

static qcrx_status parse_devices(void *field, const char *text)
{
    device_list *list = field;
    *list = (device_list){.is_all = names_equal(text, "all")};
    return list->is_all ? QCRX_OK : parse_items(list, text, add_device);
}

#define SWEEP(member) FIELD(sweep_settings, member)

const option_spec sweep_option_table[] = {
    {"ebn0", OPTION_CUSTOM, SWEEP(ebn0), .unit = "START[:STOP:STEP]", .parse = parse_points,
     .help = "The points, in dB for each message bit; or a list, such as 1,1.5,1.75"},
    {"esn0", OPTION_CUSTOM, SWEEP(esn0), .unit = "START[:STOP:STEP]", .parse = parse_points,
     .help = "Or the points in dB for each symbol"},
    {"frame-errors", OPTION_UNSIGNED, SWEEP(limits.max_frame_errors), .unit = "N", .fallback = "100",
     .help = "End a point at N frame errors; 0 is no limit"},
    {"max-frames", OPTION_UNSIGNED, SWEEP(limits.max_frames), .unit = "N", .min = 1, .max = 1e15,
     .fallback = "1M", .help = "End a point at N frames"},
    {"min-fer", OPTION_REAL, SWEEP(min_fer), .unit = "RATE", .max = 1,
     .help = "End a curve with its first point whose frame error rate is below this"},
    {"seed", OPTION_UNSIGNED, SWEEP(seed), .unit = "N", .fallback = "1",
     .help = "For the messages and the noise"},
    {"point", OPTION_UNSIGNED, SWEEP(first_point), .unit = "N", .max = 1e9, .fallback = "0",
     .help = "The number of the first point, which picks its frames: to repeat one point of a sweep"},
    {"devices", OPTION_CUSTOM, SWEEP(devices), .unit = "all|N,N...", .parse = parse_devices,
     .help = "Share the frames among these GPUs; the counts stay those of one"},
    {"checkpoint", OPTION_OUTPUT, SWEEP(checkpoint_path), .unit = "FILE",
     .help = "Save the counts there every second, and go on from them if it exists"},
    {"failed-frames", OPTION_TEXT, SWEEP(failed_folder), .unit = "FOLDER",
     .help = "Keep the LLRs and the messages of frames that fail there"},
    {"max-failed", OPTION_UNSIGNED, SWEEP(max_failed), .unit = "N", .min = 1, .max = 1e6, .fallback = "100",
     .help = "Keep only the first N of each point"},
    {0},
};

static qcrx_status check_sweep(const sweep_settings *sweep, const option_set *given)
{
    if (!sweep->ebn0.n_points && !sweep->esn0.n_points)
        return FAIL(QCRX_ERR_ARGUMENT, "`ebn0` or `esn0` is required");
    if (sweep->ebn0.n_points && sweep->esn0.n_points)
        return FAIL(QCRX_ERR_ARGUMENT, "`ebn0` and `esn0` each give the points; give only one");
    if (option_given(given, &sweep->max_failed) && !sweep->failed_folder)
        return FAIL(QCRX_ERR_ARGUMENT, "%s needs `failed-frames`", option_origin(given, &sweep->max_failed));
    if (sweep->checkpoint_path && strcmp(sweep->checkpoint_path, "-") == 0)
        return FAIL(QCRX_ERR_ARGUMENT, "`checkpoint` needs a file");
    return QCRX_OK;
}

static qcrx_status check_devices(const ber_settings *settings, const option_set *given)
{
    const qcrx_decoder_options *decoder = &settings->curve.decoder;
    const device_list *devices = &settings->sweep.devices;
    if (option_is_list(given, &decoder->device))
        return FAIL(QCRX_ERR_ARGUMENT, "`device` takes one GPU, and `devices` several");
    if (option_is_list(given, &decoder->n_threads) || option_is_list(given, &decoder->no_simd))
        return FAIL(QCRX_ERR_ARGUMENT, "`threads` and `simd` take one value each, as they change no count");
    if (option_given(given, devices) && option_given(given, &decoder->device))
        return FAIL(QCRX_ERR_ARGUMENT, "give `device` or `devices`, but not both");
    for (uint32_t i = 0; i < devices->n_devices; i++)
        if (decoder->backend == QCRX_BACKEND_CPU && devices->index[i] > 0)
            return FAIL(QCRX_ERR_ARGUMENT, "%s names GPUs, but the back end is cpu",
                        option_origin(given, devices));
    return QCRX_OK;
}

/* In a list, an option of min-sum or of fading leaves the other curves alone, so that some may come twice. */
static void add_curve_if_new(ber_plan *plan, const curve_settings *chosen, uint32_t first_to_compare)
{
    curve_settings *curve = memcpy(&plan->curves[plan->n_curves], chosen, sizeof *chosen);
    if (curve->decoder.algorithm == QCRX_ALGORITHM_SUM_PRODUCT)
        curve->decoder.scale = curve->decoder.offset = 0;
    if (curve->link.channel.fading == FADING_NONE)
        curve->link.channel.coherence_symbols = 1;
    for (uint32_t i = first_to_compare; i < plan->n_curves; i++)
        if (memcmp((const char *)&plan->curves[i], (const char *)curve, sizeof *curve) == 0)
            return;
    plan->n_curves++;
}

qcrx_status ber_plan_add(ber_plan *plan, ber_settings *settings, const option_set *given)
{
    TRY(check_sweep(&settings->sweep, given));
    plan->sweep = settings->sweep;
    const size_t n_choices = option_set_count_choices(given);
    if (n_choices > BER_MAX_CURVES - plan->n_curves)
        return FAIL(QCRX_ERR_ARGUMENT, "the lists make more than the %d curves that a sweep may have",
                    BER_MAX_CURVES);
    const uint32_t first_curve = plan->n_curves;
    for (size_t i = 0; i < n_choices; i++) {
        option_set_choose(given, i);
        TRY(check_devices(settings, given));
        TRY(decoder_settings_finish(&settings->curve.decoder, given));
        TRY(link_settings_finish(&settings->curve.link, given));
        add_curve_if_new(plan, &settings->curve, first_curve);
    }
    return QCRX_OK;
}

const snr_list *ber_plan_points(const ber_plan *plan)
{
    return plan->sweep.esn0.n_points ? &plan->sweep.esn0 : &plan->sweep.ebn0;
}

unsigned ber_plan_count_workers(const ber_plan *plan)
{
    size_t count = plan->sweep.devices.n_devices;
    for (uint32_t i = 0; plan->sweep.devices.is_all && i < plan->n_curves; i++)
        if (plan->curves[i].decoder.backend != QCRX_BACKEND_CPU)
            count = MIN(qcrx_device_count(), BER_MAX_DEVICES);
    return (unsigned)MAX(count, 1);
}

uint32_t ber_plan_device(const ber_plan *plan, uint32_t curve, unsigned worker)
{
    const device_list *devices = &plan->sweep.devices;
    const qcrx_decoder_options *decoder = &plan->curves[curve].decoder;
    if (devices->is_all && decoder->backend != QCRX_BACKEND_CPU)
        return worker % ber_plan_count_workers(plan);
    return devices->n_devices ? devices->index[worker % devices->n_devices] : decoder->device;
}
