#include "measure/ber/curve.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "measure/ber/error_rate.h"
#include "measure/ber/failed_frames.h"

static qcrx_status compare_settings(const record *first, const record *later)
{
    for (const record_field *field = first->fields; field < first->fields + first->n_fields; field++) {
        const record_field *other = record_find(later, field->key);
        char ours[RECORD_TEXT_BYTES], theirs[RECORD_TEXT_BYTES] = "none";
        if (strcmp(field_format(field, ours), other ? field_format(other, theirs) : theirs) != 0)
            return FAIL(QCRX_ERR_ARGUMENT,
                        "one worker has `%s = %s` and another `%s = %s`, so their counts cannot be joined",
                        field->key, ours, field->key, theirs);
    }
    return QCRX_OK;
}

qcrx_status ber_curve_check_facts(ber_curve *curve, const curve_facts *facts)
{
    if (curve->is_described)
        return compare_settings(&curve->facts.settings, &facts->settings);
    if (curve->plan->sweep.failed_folder && !facts->link.can_fetch)
        return FAIL(QCRX_ERR_ARGUMENT, "`failed-frames` is not for `convolutional`, whose frames cannot be "
                                       "decoded one by one");
    curve->facts = *facts;
    curve->is_described = true;
    return QCRX_OK;
}

void ber_curve_add_device(ber_curve *curve, const char *name)
{
    const size_t length = strlen(curve->devices);
    if (!strstr(curve->devices, name))
        snprintf(curve->devices + length, sizeof curve->devices - length, "%s%s", length ? " + " : "", name);
}

bool ber_curve_point_is_done(const ber_curve *curve, uint32_t point)
{
    return point >= curve->n_wanted ||
           limits_are_met(&curve->plan->sweep.limits, &curve->points[point].tally);
}

void ber_curve_end_if_low(ber_curve *curve, uint32_t point)
{
    if (point < curve->n_wanted &&
        frame_error_rate(&curve->points[point].tally).rate < curve->plan->sweep.min_fer)
        curve->n_wanted = point + 1;
}

static void add_rate(record *row, const char *key, error_rate rate)
{
    char bound[RECORD_KEY_BYTES];
    record_real(row, key, rate.rate);
    snprintf(bound, sizeof bound, "%s_low", key);
    record_real(row, bound, rate.low);
    snprintf(bound, sizeof bound, "%s_high", key);
    record_real(row, bound, rate.high);
}

static void add_counts(record *row, const error_tally *tally, const link_facts *link)
{
    record_count(row, "frames", tally->n_frames);
    record_count(row, "frame_errors", tally->n_frame_errors);
    record_count(row, "undetected_errors", tally->n_undetected);
    record_count(row, "bit_errors", tally->n_bit_errors);
    add_rate(row, "fer", frame_error_rate(tally));
    add_rate(row, "ber", bit_error_rate(tally, link->n_message_bits));
    record_real(row, "iterations_mean", (double)tally->n_iterations / (double)tally->n_frames);
    record_real(row, "bits_per_symbol", tally_bits_per_symbol(tally, link->n_message_bits, link->n_symbols));
    if (link->max_transmissions == 1)
        return;
    record_real(row, "transmissions_mean", tally_mean_transmissions(tally));
    for (uint32_t n = 1; n <= link->max_transmissions; n++) {
        char key[RECORD_KEY_BYTES];
        snprintf(key, sizeof key, "fer_after_%u", n);
        record_real(row, key, (double)tally_errors_after(tally, n) / (double)tally->n_frames);
    }
}

void ber_curve_get_row(const ber_curve *curve, uint32_t point, record *row)
{
    const sweep_settings *sweep = &curve->plan->sweep;
    const link_facts *link = &curve->facts.link;
    const double db = ber_plan_points(curve->plan)->db[point];
    *row = (record){0};
    record_text(row, "code", link->code_name);
    record_text(row, "backend", backend_name(link->decoder.backend));
    record_real(row, "ebn0_db", sweep->esn0.n_points ? db - link->esn0_over_ebn0_db : db);
    record_real(row, "esn0_db", sweep->esn0.n_points ? db : db + link->esn0_over_ebn0_db);
    add_counts(row, &curve->points[point].tally, link);
    record_flag(row, "complete", ber_curve_point_is_done(curve, point));
    record_count(row, "curve", curve->index);
    record_count(row, "point", sweep->first_point + point);
    for (uint32_t i = 0; i < curve->facts.settings.n_fields; i++)
        record_set(row, &curve->facts.settings.fields[i]);
    record_count(row, "max_frame_errors", sweep->limits.max_frame_errors);
    record_count(row, "max_frames", sweep->limits.max_frames);
    record_text(row, "device", curve->devices);
    if (sweep->failed_folder) {
        char name[FAILED_NAME_BYTES];
        record_text(row, "failed_name", failed_frames_name(name, curve, point));
        record_count(row, "failed_kept", curve->points[point].n_kept);
    }
}
