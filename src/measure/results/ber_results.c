#include "measure/results/ber_results.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"

enum { MAX_CURVES_WITH_BIT_ERRORS = 6 }; /* More would hide each other. */

static const char frame_errors[] = "Frame error rate", bit_errors[] = "Bit error rate";

qcrx_status ber_check_rows(const json_t *rows)
{
    static const char *const needed[] = {"frame_errors", "ebn0_db", "fer", "ber"};
    for (size_t i = 0; i < json_array_size(rows); i++)
        for (size_t j = 0; j < COUNT_OF(needed); j++)
            if (isnan(row_number(json_array_get(rows, i), needed[j])))
                return FAIL(QCRX_ERR_INPUT, "%s is not from qcrx ber: a result has no number \"%s\"",
                            row_text(json_array_get(rows, i), "file"), needed[j]);
    return QCRX_OK;
}

/* Whether all the points of a curve share the key's value. Its devices may grow from point to point. */
static bool is_curve_setting(const char *key)
{
    static const char *const others[] = {"e[bs]n0_db", "frames",   "*_errors",   "[fb]er", "[fb]er_*",
                                         "*_mean",     "complete", "curve",      "point",  "axis",
                                         "device",     "failed_*", "max_frames", "file",   "bits_per_symbol"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (fnmatch(others[i], key, 0) == 0)
            return false;
    return true;
}

json_t *ber_label_rows(const json_t *rows)
{
    json_t *all = rows_keys(NULL, rows);
    const char *keys[RECORD_MAX_FIELDS + 2] = {0}, *key;
    const json_t *unused;
    size_t n_keys = 0;
    json_object_foreach(all, key, unused)
    {
        if (is_curve_setting(key) && n_keys < RECORD_MAX_FIELDS)
            keys[n_keys++] = key;
    }
    keys[n_keys] = "file";
    json_t *labels = all ? rows_label(rows, keys) : NULL;
    json_decref(all);
    return labels;
}

bool ber_axis_is_esn0(const json_t *rows)
{
    const char *axis = json_string_value(rows_common_value(rows, "axis"));
    return axis && strcmp(axis, "esn0") == 0;
}

static void describe_figure(plot *figure, const json_t *rows)
{
    const char *code = json_string_value(rows_common_value(rows, "code"));
    const json_t *k = rows_common_value(rows, "k"), *n_sent = rows_common_value(rows, "n_sent");
    const char *form = json_is_true(rows_common_value(rows, "convolutional")) ? ", unwrapped" : "";
    if (code && k && n_sent)
        snprintf(figure->title, sizeof figure->title, "%.180s%s: %.0f bits sent as %.0f", code, form,
                 json_number_value(k), json_number_value(n_sent));
    else
        snprintf(figure->title, sizeof figure->title, "%s", code ? code : "Error rates");

    static const char *const told[] = {"mcs",       "prbs",     "rv",        "modulation", "channel",
                                       "coherence", "schedule", "algorithm", "iterations"};
    char settings[PLOT_TEXT_BYTES] = "";
    for (size_t i = 0; i < COUNT_OF(told); i++)
        label_add(settings, told[i], rows_common_value(rows, told[i]));
    snprintf(figure->subtitle, sizeof figure->subtitle, "%.200s%s95%% intervals", settings,
             *settings ? "; " : "");
    figure->x = (plot_axis){ber_axis_is_esn0(rows) ? "Es/N0 (dB)" : "Eb/N0 (dB)", false};
    figure->y = (plot_axis){"Error rate", true};
}

static size_t count_curves(const json_t *labels)
{
    json_t *seen = json_object();
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(labels); i++) {
        const char *label = json_string_value(json_array_get(labels, i));
        count += !json_object_get(seen, label);
        json_object_set_new(seen, label, json_null());
    }
    json_decref(seen);
    return count;
}

static qcrx_status add_points(plot *figure, const json_t *rows, const json_t *labels)
{
    const size_t n_curves = count_curves(labels);
    const char *x_key = ber_axis_is_esn0(rows) ? "esn0_db" : "ebn0_db";
    if (n_curves > MAX_CURVES_WITH_BIT_ERRORS)
        figure->y.label = frame_errors;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *label = json_string_value(json_array_get(labels, i)), *name = *label ? label : "default";
        const double x = row_number(row, x_key);
        const plot_point fer = {x, row_number(row, "fer"), row_number(row, "fer_low"),
                                row_number(row, "fer_high")};
        const plot_point ber = {x, row_number(row, "ber"), row_number(row, "ber_low"),
                                row_number(row, "ber_high")};
        TRY(n_curves == 1 ? plot_add(figure, frame_errors, "", fer)
                          : plot_add(figure, name, frame_errors, fer));
        if (n_curves <= MAX_CURVES_WITH_BIT_ERRORS)
            TRY(n_curves == 1 ? plot_add(figure, bit_errors, "", ber)
                              : plot_add(figure, name, bit_errors, ber));
    }
    plot_sort_by_x(figure);
    return QCRX_OK;
}

qcrx_status ber_plot_rows(const json_t *rows, const char *path)
{
    plot figure = {0};
    describe_figure(&figure, rows);
    json_t *labels = ber_label_rows(rows);
    qcrx_status status = labels ? add_points(&figure, rows, labels) : FAIL_OUT_OF_MEMORY();
    if (status == QCRX_OK)
        status = plot_write(&figure, path);
    json_decref(labels);
    plot_free(&figure);
    return status;
}
