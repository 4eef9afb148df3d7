/* The file is text:
 *
 *     qcrx ber checkpoint
 *     curve FRAME_ERROR_LIMIT DEVICES             for each curve, followed by
 *     set KEY VALUE                               each of its settings, and
 *     point NUMBER MICRO_DB N_KEPT WORD...        each point that has frames, with its tally's 64-bit words
 *     end DIGEST                                  of all the lines before
 */
#include "measure/ber/checkpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"

enum { MAX_FILE_BYTES = 1 << 28, TALLY_WORDS = sizeof(error_tally) / sizeof(uint64_t) };

static const char first_line[] = "qcrx ber checkpoint\n";
#define LAST_LINE "end %016" PRIx64 "\n"
enum { LAST_LINE_BYTES = sizeof "end " + 16 };

static const double micro_per_unit = 1e6;

static long long micro_db(const ber_plan *plan, uint32_t point)
{
    return llround(ber_plan_points(plan)->db[point] * micro_per_unit);
}

/* A path may hold any byte, but a line may not. */
static const char *format_setting(const record_field *field, char text[RECORD_TEXT_BYTES])
{
    field_format(field, text);
    for (char *c = text; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
    return text;
}

static void write_curve(FILE *stream, const ber_curve *curve)
{
    const ber_plan *plan = curve->plan;
    const record *settings = &curve->facts.settings;
    fprintf(stream, "curve %" PRIu64 " %s\n", plan->sweep.limits.max_frame_errors, curve->devices);
    for (const record_field *field = settings->fields; field < settings->fields + settings->n_fields; field++)
        fprintf(stream, "set %s %s\n", field->key, format_setting(field, (char[RECORD_TEXT_BYTES]){0}));
    for (uint32_t i = 0; i < ber_plan_points(plan)->n_points; i++) {
        const ber_point *point = &curve->points[i];
        if (point->tally.n_frames == 0)
            continue;
        uint64_t words[TALLY_WORDS];
        memcpy(words, &point->tally, sizeof words);
        fprintf(stream, "point %u %lld %u", plan->sweep.first_point + i, micro_db(plan, i), point->n_kept);
        for (size_t j = 0; j < TALLY_WORDS; j++)
            fprintf(stream, " %" PRIu64, words[j]);
        fputc('\n', stream);
    }
}

/* The draft reaches the disk before it takes the name, so that a power cut leaves a whole file too. */
static qcrx_status replace_file(const char *path, const char *text, size_t length)
{
    char *draft;
    if (asprintf(&draft, "%s.new", path) < 0)
        return FAIL_OUT_OF_MEMORY();
    FILE *file = fopen(draft, "we");
    bool is_done = file && fprintf(file, "%s" LAST_LINE, text, digest_add(0, text, length)) > 0 &&
                   fflush(file) == 0 && fsync(fileno(file)) == 0;
    is_done = file && fclose(file) == 0 && is_done && rename(draft, path) == 0;
    const qcrx_status status =
        is_done ? QCRX_OK : FAIL(QCRX_ERR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
    if (file && !is_done)
        unlink(draft);
    free(draft);
    return status;
}

qcrx_status checkpoint_save(const ber_curve *curves)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return FAIL_OUT_OF_MEMORY();
    fputs(first_line, stream);
    for (uint32_t i = 0; i < curves->plan->n_curves; i++)
        write_curve(stream, &curves[i]);
    const bool is_whole = !ferror(stream);
    const qcrx_status status = fclose(stream) == 0 && is_whole
                                   ? replace_file(curves->plan->sweep.checkpoint_path, text, length)
                                   : FAIL_OUT_OF_MEMORY();
    free(text);
    return status;
}

/* Messages of the readers below follow "PATH was made ". */
typedef struct {
    char *cursor, *line; /* `line` is NULL after the last. */
} line_reader;

/* If the line starts with `word`, returns the rest of it and moves on. */
static char *take_line(line_reader *lines, const char *word)
{
    char *line = lines->line;
    if (!line || strncmp(line, word, strlen(word)) != 0)
        return NULL;
    lines->line = text_next_line(&lines->cursor);
    return line + strlen(word);
}

static qcrx_status refuse_setting(const char *key, const char *saved, const char *wanted)
{
    char option[RECORD_KEY_BYTES];
    snprintf(option, sizeof option, "%s", key);
    for (char *c = option; (c = strchr(c, '_'));)
        *c = '-';
    return FAIL(QCRX_ERR_ARGUMENT, "with `%s = %s`, but this sweep has %s", option, saved, wanted);
}

static qcrx_status read_settings(line_reader *lines, const record *settings)
{
    record saved = {0};
    for (char *value; saved.n_fields < RECORD_MAX_FIELDS && (value = take_line(lines, "set "));) {
        const char *key = strsep(&value, " ");
        record_text(&saved, key, value);
    }
    const record *const both[] = {&saved, settings};
    for (size_t side = 0; side < COUNT_OF(both); side++)
        for (uint32_t i = 0; i < both[side]->n_fields; i++) {
            const char *key = both[side]->fields[i].key;
            const record_field *before = record_find(&saved, key), *now = record_find(settings, key);
            char was[RECORD_TEXT_BYTES] = "none", is[RECORD_TEXT_BYTES] = "none";
            if (strcmp(before ? format_setting(before, was) : was, now ? format_setting(now, is) : is) != 0)
                return refuse_setting(key, was, is);
        }
    return QCRX_OK;
}

/* Counts cannot be taken back. With as many errors as the limit, they must also end at the last error. */
static qcrx_status check_limits(const error_tally *tally, const ber_limits *limits, uint64_t saved_limit)
{
    const uint64_t limit = limits->max_frame_errors;
    if (tally->n_frames > limits->max_frames)
        return FAIL(QCRX_ERR_ARGUMENT, "with a higher `max-frames`: a point has %" PRIu64 " frames already",
                    tally->n_frames);
    if (limit > 0 && tally->n_frame_errors >= limit &&
        (tally->n_frame_errors > limit || saved_limit != limit))
        return FAIL(QCRX_ERR_ARGUMENT, "with a higher `frame-errors`: a point has %" PRIu64 " errors already",
                    tally->n_frame_errors);
    return QCRX_OK;
}

static qcrx_status read_point(ber_curve *curve, char *text, uint64_t saved_limit)
{
    const ber_plan *plan = curve->plan;
    const uint64_t number = strtoull(text, &text, 10), index = number - plan->sweep.first_point;
    const long long saved_micro_db = strtoll(text, &text, 10);
    if (index >= ber_plan_points(plan)->n_points || micro_db(plan, (uint32_t)index) != saved_micro_db)
        return FAIL(QCRX_ERR_ARGUMENT, "with other points: `%s` must keep %g dB as point %" PRIu64,
                    plan->sweep.esn0.n_points ? "esn0" : "ebn0", (double)saved_micro_db / micro_per_unit,
                    number);
    ber_point *point = &curve->points[index];
    point->n_kept = (uint32_t)strtoul(text, &text, 10);
    uint64_t words[TALLY_WORDS];
    for (size_t i = 0; i < TALLY_WORDS; i++)
        words[i] = strtoull(text, &text, 10);
    memcpy(&point->tally, words, sizeof words);
    return check_limits(&point->tally, &plan->sweep.limits, saved_limit);
}

static qcrx_status read_curves(ber_curve *curves, line_reader *lines)
{
    char *text;
    for (uint32_t i = 0; (text = take_line(lines, "curve ")); i++) {
        if (i == curves->plan->n_curves)
            return FAIL(QCRX_ERR_ARGUMENT, "with more curves than this sweep's %u", i);
        const uint64_t saved_limit = strtoull(text, &text, 10);
        ber_curve_add_device(&curves[i], text_trim(text));
        TRY(read_settings(lines, &curves[i].facts.settings));
        while ((text = take_line(lines, "point ")))
            TRY(read_point(&curves[i], text, saved_limit));
    }
    return take_line(lines, "end ") ? QCRX_OK : FAIL(QCRX_ERR_INPUT, "by another version of qcrx");
}

static qcrx_status read_text(ber_curve *curves, char *text, const char *path)
{
    const size_t length = strlen(text);
    if (strncmp(text, first_line, strlen(first_line)) != 0)
        return FAIL(QCRX_ERR_INPUT, "%s is not a checkpoint, and is not overwritten", path);
    const size_t body_length = length - MIN(length, LAST_LINE_BYTES);
    char last_line[LAST_LINE_BYTES + 1];
    snprintf(last_line, sizeof last_line, LAST_LINE, digest_add(0, text, body_length));
    if (strcmp(text + body_length, last_line) != 0)
        return FAIL(QCRX_ERR_INPUT, "the checkpoint %s is damaged; delete it to start again", path);

    line_reader lines = {.cursor = text + strlen(first_line)};
    lines.line = text_next_line(&lines.cursor);
    const qcrx_status status = read_curves(curves, &lines);
    if (status != QCRX_OK)
        return FAIL(status, "the checkpoint %s was made %s", path, qcrx_last_error());
    return QCRX_OK;
}

qcrx_status checkpoint_load(ber_curve *curves)
{
    const char *path = curves->plan->sweep.checkpoint_path;
    struct stat info;
    if (stat(path, &info) != 0)
        return errno == ENOENT ? QCRX_OK : FAIL(QCRX_ERR_INPUT, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(info.st_mode))
        return FAIL(QCRX_ERR_ARGUMENT, "`checkpoint` needs a plain file, which %s is not", path);
    if (info.st_size == 0)
        return QCRX_OK;
    char *text;
    TRY(text_read_file(&text, path, MAX_FILE_BYTES));
    const qcrx_status status = read_text(curves, text, path);
    free(text);
    return status;
}
