#include "measure/ber/failed_frames.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

typedef enum { FILE_LLRS, FILE_MESSAGES, FILE_INDEX, N_FILES } file_kind;

/* Lines have one length, so that the index can be cut like the other files. */
#define INDEX_LINE "%16" PRIu64 " %10" PRIu32 " %5u %1d\n"
enum { INDEX_LINE_BYTES = 16 + 1 + 10 + 1 + 5 + 1 + 1 + 1 };

typedef struct {
    char path[PATH_MAX + FAILED_NAME_BYTES + sizeof "/.txt"];
    size_t record_bytes;
} frame_file;

const char *failed_frames_name(char name[FAILED_NAME_BYTES], const ber_curve *curve, uint32_t point)
{
    snprintf(name, FAILED_NAME_BYTES, "curve%u_%.8gdB", curve->index,
             ber_plan_points(curve->plan)->db[point]);
    return name;
}

static void locate(frame_file *file, const ber_curve *curve, uint32_t point, file_kind kind)
{
    static const char *const endings[N_FILES] = {"i8", "bin", "txt"};
    const link_facts *link = &curve->facts.link;
    const size_t record_bytes[N_FILES] = {kept_llr_bytes(link), kept_message_bytes(link), INDEX_LINE_BYTES};
    char name[FAILED_NAME_BYTES];
    snprintf(file->path, sizeof file->path, "%s/%s.%s", curve->plan->sweep.failed_folder,
             failed_frames_name(name, curve, point), endings[kind]);
    file->record_bytes = record_bytes[kind];
}

static qcrx_status cannot_write(const char *path)
{
    return FAIL(QCRX_ERR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
}

qcrx_status failed_frames_make_folder(const char *folder)
{
    struct stat info;
    if ((mkdir(folder, 0777) != 0 && errno != EEXIST) || stat(folder, &info) != 0)
        return FAIL(QCRX_ERR_ARGUMENT, "cannot create %s: %s", folder, strerror(errno));
    if (!S_ISDIR(info.st_mode))
        return FAIL(QCRX_ERR_ARGUMENT, "`failed-frames` needs a folder, but %s is a file", folder);
    if (access(folder, W_OK | X_OK) != 0)
        return FAIL(QCRX_ERR_ARGUMENT, "cannot write in %s: %s", folder, strerror(errno));
    return QCRX_OK;
}

qcrx_status failed_frames_trim(ber_curve *curve, uint32_t point)
{
    uint32_t *n_kept = &curve->points[point].n_kept;
    frame_file file;
    for (file_kind kind = 0; kind < N_FILES; kind++) {
        locate(&file, curve, point, kind);
        struct stat info;
        const size_t n_held = stat(file.path, &info) == 0 ? (size_t)info.st_size / file.record_bytes : 0;
        *n_kept = (uint32_t)MIN(*n_kept, n_held);
    }
    for (file_kind kind = 0; kind < N_FILES; kind++) {
        locate(&file, curve, point, kind);
        const int result =
            *n_kept ? truncate(file.path, (off_t)(*n_kept * file.record_bytes)) : unlink(file.path);
        if (result != 0 && errno != ENOENT)
            return cannot_write(file.path);
    }
    return QCRX_OK;
}

static void write_record(FILE *stream, file_kind kind, const uint8_t *kept, const link_facts *link)
{
    failed_frame failed;
    memcpy(&failed, kept, sizeof failed);
    const uint8_t *message = kept + sizeof failed;
    if (kind == FILE_LLRS)
        fwrite(message + kept_message_bytes(link), 1, kept_llr_bytes(link), stream);
    else if (kind == FILE_MESSAGES)
        fwrite(message, 1, kept_message_bytes(link), stream);
    else
        fprintf(stream, INDEX_LINE, failed.frame, failed.outcome.n_bit_errors,
                failed.outcome.result.n_iterations, failed.outcome.result.parity_ok);
}

qcrx_status failed_frames_add(ber_curve *curve, const ber_report *report)
{
    ber_point *point = &curve->points[report->range.point];
    const link_facts *link = &curve->facts.link;
    const uint32_t n_frames = MIN(report->n_kept, failed_frames_room(curve, report->range.point));
    for (file_kind kind = 0; n_frames > 0 && kind < N_FILES; kind++) {
        frame_file file;
        locate(&file, curve, report->range.point, kind);
        FILE *stream = fopen(file.path, "abe");
        if (!stream)
            return cannot_write(file.path);
        for (uint32_t i = 0; i < n_frames; i++)
            write_record(stream, kind, report->kept + i * kept_frame_bytes(link), link);
        const bool has_failed = ferror(stream);
        if (fclose(stream) != 0 || has_failed)
            return cannot_write(file.path);
    }
    point->n_kept += n_frames;
    return QCRX_OK;
}

uint32_t failed_frames_room(const ber_curve *curve, uint32_t point)
{
    const sweep_settings *sweep = &curve->plan->sweep;
    return sweep->failed_folder ? sweep->max_failed - MIN(sweep->max_failed, curve->points[point].n_kept) : 0;
}
