#include "io/formats/sigmf.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "base/text.h"
#include "base/utc.h"
#include "io/formats/json_fields.h"

enum { MAX_GOLD_CODE = 262141, DATATYPE_BYTES = 64, EXTENTS_ADDED_AT_ONCE = 16384 };

static const double max_hz = 1e12;
static const uint64_t max_index = INT64_MAX;

typedef struct {
    uint64_t sample_start, n_header_bytes;
    uint64_t global_index;
    double frequency_hz;
    uint64_t time_ns; /* 0 if it is not stated. */
} capture;

static qcrx_status read_datatype(sigmf_meta *meta, const json_field *field)
{
    char datatype[DATATYPE_BYTES] = "";
    TRY(json_field_text(field, datatype, sizeof datatype));
    if (!field->value)
        return FAIL(QCRX_ERR_INPUT, "%s: core:datatype is missing", field->document->name);
    if (sample_format_parse(&meta->info.format, datatype) != QCRX_OK)
        return JSON_FAIL(field, "%s", qcrx_last_error());
    return QCRX_OK;
}

static qcrx_status read_global(sigmf_meta *meta, uint64_t *offset, const json_document *document,
                               const char *global)
{
    enum { DATATYPE, DATASET, ONLY, TRAILING, OFFSET, RATE, CHANNELS, SYMBOL_RATE, ROLLOFF, GOLD, N_FIELDS };
    json_field fields[N_FIELDS] = {
        [DATATYPE].name = "core:datatype",     [DATASET].name = "core:dataset",
        [ONLY].name = "core:metadata_only",    [TRAILING].name = "core:trailing_bytes",
        [OFFSET].name = "core:offset",         [RATE].name = "core:sample_rate",
        [CHANNELS].name = "core:num_channels", [SYMBOL_RATE].name = "dvbs2:symbol_rate",
        [ROLLOFF].name = "dvbs2:rolloff",      [GOLD].name = "dvbs2:gold_code",
    };
    TRY(json_find_fields(document, global, fields, N_FIELDS));
    recording_info *info = &meta->info;
    if (info->format == SAMPLE_FORMAT_UNKNOWN)
        TRY(read_datatype(meta, &fields[DATATYPE]));
    TRY(json_field_text(&fields[DATASET], meta->dataset, sizeof meta->dataset));
    if (strpbrk(meta->dataset, "/\\")) {
        *meta->dataset = '\0';
        return JSON_FAIL(&fields[DATASET], "must be the name of a file in the same folder");
    }
    uint64_t n_channels = 1, gold_code = 0;
    TRY(json_field_flag(&fields[ONLY], &meta->is_metadata_only));
    TRY(json_field_count(&fields[TRAILING], max_index, &meta->n_trailing_bytes));
    TRY(json_field_count(&fields[OFFSET], max_index, offset));
    TRY(json_field_real(&fields[RATE], 1, max_hz, &info->sample_rate_hz));
    TRY(json_field_count(&fields[CHANNELS], SIGMF_MAX_CHANNELS, &n_channels));
    TRY(json_field_real(&fields[SYMBOL_RATE], 1, max_hz, &info->symbol_rate_hz));
    TRY(json_field_real(&fields[ROLLOFF], 0, 1, &info->rolloff));
    TRY(json_field_count(&fields[GOLD], MAX_GOLD_CODE, &gold_code));
    if (n_channels == 0)
        return JSON_FAIL(&fields[CHANNELS], "must be at least 1");
    meta->n_channels = n_channels;
    info->gold_code = (uint32_t)gold_code;
    return QCRX_OK;
}

/* One that does not say otherwise carries on from the one before. */
static qcrx_status read_capture(capture *out, const json_field *captures, const char *object,
                                const capture *before)
{
    if (*object != '{')
        return JSON_FAIL(captures, "must be a list of objects");
    enum { START, INDEX, HEADER, FREQUENCY, TIME, N_FIELDS };
    json_field fields[N_FIELDS] = {[START].name = "core:sample_start",
                                   [INDEX].name = "core:global_index",
                                   [HEADER].name = "core:header_bytes",
                                   [FREQUENCY].name = "core:frequency",
                                   [TIME].name = "core:datetime"};
    TRY(json_find_fields(captures->document, object, fields, N_FIELDS));
    *out = (capture){.frequency_hz = before->frequency_hz};
    TRY(json_field_count(&fields[START], max_index, &out->sample_start));
    if (out->sample_start < before->sample_start)
        return JSON_FAIL(captures, "must be sorted by core:sample_start");
    out->global_index = before->global_index + (out->sample_start - before->sample_start);
    TRY(json_field_count(&fields[INDEX], max_index, &out->global_index));
    TRY(json_field_count(&fields[HEADER], max_index, &out->n_header_bytes));
    char time[UTC_TEXT_BYTES] =
        ""; /* The samples are good without it, so one that cannot be read is passed over. */
    if (json_field_text(&fields[TIME], time, sizeof time) == QCRX_OK)
        parse_utc(&out->time_ns, time);
    return json_field_real(&fields[FREQUENCY], -max_hz, max_hz, &out->frequency_hz);
}

static uint64_t bytes_of(const sigmf_meta *meta, uint64_t n_samples)
{
    const uint64_t stride_bytes = meta->n_channels * sample_format_bytes(meta->info.format);
    return MIN(n_samples, UINT64_MAX / stride_bytes) * stride_bytes;
}

static source_gap gap_between(const sigmf_meta *meta, const capture *before, const capture *after)
{
    const uint64_t expected = before->global_index + (after->sample_start - before->sample_start);
    const bool is_retuned = before->frequency_hz != 0 && after->frequency_hz != before->frequency_hz;
    return (source_gap){.present = is_retuned || after->global_index != expected,
                        .restarts = is_retuned || after->global_index < expected,
                        .n_lost_bytes =
                            bytes_of(meta, after->global_index - MIN(expected, after->global_index))};
}

/* Ends the last extent after `n_bytes`, and adds one that runs to the end. */
static qcrx_status start_extent(sigmf_meta *meta, uint64_t n_bytes, source_extent next)
{
    if (meta->n_extents % EXTENTS_ADDED_AT_ONCE == 0) {
        source_extent *grown =
            reallocarray(meta->extents, meta->n_extents + EXTENTS_ADDED_AT_ONCE, sizeof *grown);
        if (!grown)
            return FAIL_OUT_OF_MEMORY();
        meta->extents = grown;
    }
    if (meta->n_extents > 0)
        meta->extents[meta->n_extents - 1].n_bytes = n_bytes;
    next.n_bytes = EXTENT_TO_END;
    meta->extents[meta->n_extents++] = next;
    return QCRX_OK;
}

/* Only a capture that follows a header or a gap starts an extent. */
static qcrx_status read_captures(sigmf_meta *meta, const json_field *captures, uint64_t *offset)
{
    const char *list = "[]";
    TRY(json_field_list(captures, &list));
    TRY(start_extent(meta, 0, (source_extent){0}));
    const char *first = json_first_item(list);
    capture before = {0}, current = {0};
    uint64_t extent_start = 0;
    for (const char *item = first; item; item = json_next_item(item), before = current) {
        TRY(read_capture(&current, captures, item, &before));
        source_extent next = {.n_skipped_bytes = current.n_header_bytes};
        if (item == first) {
            meta->info.center_frequency_hz = current.frequency_hz;
            /* Indices should count from core:offset, but some writers count from 0 all the same. */
            extent_start = *offset = current.sample_start >= *offset ? *offset : 0;
            meta->info.start_time_ns = current.sample_start == *offset ? current.time_ns : 0;
        } else {
            next.gap_before = gap_between(meta, &before, &current);
        }
        meta->n_samples_described = current.sample_start - *offset;
        if (next.n_skipped_bytes > 0 || next.gap_before.present) {
            TRY(start_extent(meta, bytes_of(meta, current.sample_start - extent_start), next));
            extent_start = current.sample_start;
        }
    }
    return QCRX_OK;
}

/* Annotations only show how long the recording was, so one that cannot be read is passed over. */
static void read_annotations(sigmf_meta *meta, const json_field *annotations, uint64_t offset)
{
    const char *list = annotations->value && *annotations->value == '[' ? annotations->value : "[]";
    for (const char *item = json_first_item(list); item; item = json_next_item(item)) {
        const uint64_t end =
            json_peek_count(item, "core:sample_start") + json_peek_count(item, "core:sample_count");
        meta->n_samples_described = MAX(meta->n_samples_described, end - MIN(end, offset));
    }
}

qcrx_status sigmf_parse(sigmf_meta *out, const char *text, const char *name, sample_format format,
                        sigmf_scope scope)
{
    *out = (sigmf_meta){.info.format = format};
    const json_document document = {.name = name, .text = text};
    const char *root = NULL, *global = NULL;
    TRY(json_check(&document, &root));
    enum { GLOBAL, CAPTURES, ANNOTATIONS, N_FIELDS };
    json_field fields[N_FIELDS] = {
        [GLOBAL].name = "global", [CAPTURES].name = "captures", [ANNOTATIONS].name = "annotations"};
    TRY(json_find_fields(&document, *root == '{' ? root : "{}", fields, N_FIELDS));
    TRY(json_field_object(&fields[GLOBAL], &global));
    if (!global)
        return FAIL(QCRX_ERR_INPUT, "%s is not SigMF: it has no \"global\" object", name);
    uint64_t offset = 0;
    TRY(read_global(out, &offset, &document, global));
    if (scope == SIGMF_GLOBAL_ONLY)
        return QCRX_OK;
    TRY(read_captures(out, &fields[CAPTURES], &offset));
    read_annotations(out, &fields[ANNOTATIONS], offset);
    return QCRX_OK;
}

bool sigmf_names_archive(const char *path)
{
    static const char *const endings[] = {".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(path, endings[i]))
            return true;
    return false;
}

bool sigmf_is_renamed_archive(const char *path, const uint8_t *start, size_t n_bytes)
{
    enum { TAR_MAGIC_AT = 257 };
    static const struct {
        const char *ending, *magic;
        size_t magic_at;
    } kinds[] = {{".zip", "PK", 0},
                 {".tar", "ustar", TAR_MAGIC_AT},
                 {".tar.gz", "\x1f\x8b", 0},
                 {".tgz", "\x1f\x8b", 0},
                 {".tar.xz", "\3757zXZ", 0}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const size_t magic_bytes = strlen(kinds[i].magic);
        if (text_ends_with(path, kinds[i].ending) && n_bytes >= kinds[i].magic_at + magic_bytes)
            return memcmp(start + kinds[i].magic_at, kinds[i].magic, magic_bytes) == 0;
    }
    return false;
}

bool sigmf_names_part(const char *path)
{
    return text_ends_with(path, SIGMF_META_ENDING) || text_ends_with(path, SIGMF_DATA_ENDING);
}

const char *sigmf_part_path(char out[PATH_MAX], const char *path, const char *ending)
{
    const size_t stem = strlen(path) - (sigmf_names_part(path) ? strlen(SIGMF_META_ENDING) : 0);
    const int length = snprintf(out, PATH_MAX, "%.*s%s", (int)stem, path, ending);
    if (path[stem] && isupper((unsigned char)path[stem + 1]) && length < PATH_MAX)
        for (char *letter = out + stem; *letter; letter++)
            *letter = (char)toupper((unsigned char)*letter);
    return out;
}

const char *sigmf_data_path(char out[PATH_MAX], const char *meta_path, const sigmf_meta *meta)
{
    if (!*meta->dataset)
        return sigmf_part_path(out, meta_path, SIGMF_DATA_ENDING);
    const char *slash = strrchr(meta_path, '/');
    snprintf(out, PATH_MAX, "%.*s%s", slash ? (int)(slash + 1 - meta_path) : 0, meta_path, meta->dataset);
    return out;
}

static json_t *real_if_known(double value)
{
    return value != 0 ? json_real(value) : NULL;
}

qcrx_status sigmf_add_capture(json_t *meta, const recording_info *info, uint64_t sample_start,
                              uint64_t global_index)
{
    char time[UTC_TEXT_BYTES];
    const bool has_time = sample_start == 0 && info->start_time_ns != 0;
    json_t *added = json_pack("{s:I, s:I, s:o*, s:s*}", "core:sample_start", (json_int_t)sample_start,
                              "core:global_index", (json_int_t)global_index, "core:frequency",
                              real_if_known(info->center_frequency_hz), "core:datetime",
                              has_time ? format_utc(time, info->start_time_ns) : NULL);
    return json_array_append_new(json_object_get(meta, "captures"), added) == 0 ? QCRX_OK
                                                                                : FAIL_OUT_OF_MEMORY();
}

json_t *sigmf_describe(const recording_info *info)
{
    const bool has_dvbs2 = info->symbol_rate_hz != 0 || info->rolloff != 0 || info->gold_code != 0;
    json_t *extensions =
        has_dvbs2 ? json_pack("[{s:s, s:s, s:b}]", "name", "dvbs2", "version", "1.0.0", "optional", true)
                  : NULL;
    json_t *meta =
        json_pack("{s:{s:s, s:s, s:s, s:o*, s:o*, s:o*, s:o*, s:o*}, s:[], s:[]}", "global", "core:datatype",
                  sample_format_name(info->format), "core:version", "1.2.5", "core:recorder", "qcrx",
                  "core:sample_rate", real_if_known(info->sample_rate_hz), "core:extensions", extensions,
                  "dvbs2:symbol_rate", real_if_known(info->symbol_rate_hz), "dvbs2:rolloff",
                  real_if_known(info->rolloff), "dvbs2:gold_code",
                  info->gold_code ? json_integer(info->gold_code) : NULL, "captures", "annotations");
    if (sigmf_add_capture(meta, info, 0, 0) == QCRX_OK)
        return meta;
    json_decref(meta);
    return NULL;
}
