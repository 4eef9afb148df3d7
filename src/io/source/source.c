/* Cuts a driver's pieces into whole samples. */
#include "io/source/source.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/clock.h"
#include "base/error.h"
#include "io/formats/file_name.h"
#include "io/formats/format_check.h"
#include "io/source/recording_file.h"

static const double absent_after_s = 2;

enum { LEAST_BYTES_IN_PLACE = 1 << 16 }; /* Less is not worth a system call of its own. */

struct sample_source {
    endpoint place;
    logger log;
    recording_file input;
    size_t sample_bytes;
    size_t stride_bytes; /* A sample of every channel; the first is kept. */
    source_piece unread;
    bool has_started;
    format_check format_check;

    /* A stride that lies across two pieces. */
    uint8_t partial[MAX_SAMPLE_BYTES];
    size_t n_partial_bytes;
    bool partial_is_lost; /* It began in a gap. */

    bool gap_is_pending, restart_is_pending;
    uint64_t n_pending_lost;

    double silent_since_s;
    bool warned_of_silence;
};

bool source_is_network(const sample_source *source)
{
    return source->place.kind != ENDPOINT_FILE && source->place.kind != ENDPOINT_STANDARD;
}

static qcrx_status open_input(sample_source *source, const source_options *options)
{
    const endpoint *place = &source->place;
    TRY(endpoint_parse(&source->place, options->endpoint, ENDPOINT_INPUT));
    if (!source_is_network(source))
        return recording_file_open(&source->input, place, options->format, &options->log);
    const sample_format format = file_name_format("", options->format);
    source->input = (recording_file){.info.format = format, .n_channels = 1};
    if (place->kind == ENDPOINT_UDP)
        return udp_source_open(&source->input.driver, place, options->log);
    return (place->binds ? zmq_source_bind : zmq_source_connect)(&source->input.driver, place,
                                                                 sample_format_bytes(format), options->log);
}

qcrx_status source_open(sample_source **out, const source_options *options)
{
    *out = NULL;
    sample_source *source = calloc(1, sizeof *source);
    if (!source)
        return FAIL_OUT_OF_MEMORY();
    const qcrx_status status = open_input(source, options);
    if (status != QCRX_OK) {
        source_close(source);
        return status;
    }
    source->log = options->log;
    source->format_check.assumed = source->input.info.format;
    source->sample_bytes = sample_format_bytes(source->input.info.format);
    source->stride_bytes = source->sample_bytes * source->input.n_channels;
    source->has_started = source_is_network(source) || source->input.driver->total_bytes > 0;
    if (source->input.n_channels > 1)
        log_line(&source->log, "%s has %zu channels; using the first", source->place.name,
                 source->input.n_channels);
    *out = source;
    return QCRX_OK;
}

void source_close(sample_source *source)
{
    if (source && source->input.driver)
        source->input.driver->close(source->input.driver);
    free(source);
}

const recording_info *source_info(const sample_source *source)
{
    return &source->input.info;
}

uint64_t source_total_samples(const sample_source *source)
{
    return source->input.driver->total_bytes / source->stride_bytes;
}

qcrx_status source_rewind(sample_source *source)
{
    if (source->place.kind != ENDPOINT_FILE || source->input.driver->total_bytes == 0)
        return FAIL(QCRX_ERR_ARGUMENT, "%s cannot be read twice", source->place.name);
    recording_file again;
    qcrx_status status = recording_file_open(&again, &source->place, source->input.info.format, NULL);
    if (status == QCRX_OK && again.n_channels != source->input.n_channels)
        status = FAIL(QCRX_ERR_INPUT, "%s has changed", source->place.name);
    source_driver *unwanted = status == QCRX_OK ? source->input.driver : again.driver;
    if (unwanted)
        unwanted->close(unwanted);
    TRY(status);
    source->input.driver = again.driver;
    if (source->unread.ended)
        source->log = (logger){0}; /* Every warning has been given. */
    source->unread = (source_piece){0};
    source->n_partial_bytes = 0;
    return QCRX_OK;
}

/* Every sample that the gap touches counts as lost. */
static void note_gap(sample_source *source, const source_gap *gap)
{
    const size_t stride = source->stride_bytes;
    const uint64_t n_tail_bytes = source->n_partial_bytes + gap->n_lost_bytes % stride;
    source->gap_is_pending = true;
    source->restart_is_pending |= gap->restarts;
    source->n_pending_lost +=
        gap->n_lost_bytes / stride + divide_up(n_tail_bytes, stride) - source->partial_is_lost;
    source->n_partial_bytes = gap->restarts ? 0 : n_tail_bytes % stride;
    source->partial_is_lost = source->n_partial_bytes > 0;
}

static qcrx_status fetch_piece(sample_source *source, double timeout_s)
{
    source_piece *piece = &source->unread;
    *piece = (source_piece){0};
    TRY(source->input.driver->next(source->input.driver, timeout_s, piece));
    if (piece->gap_before.present)
        note_gap(source, &piece->gap_before);
    if (piece->ended && source->n_partial_bytes > 0 && !source->input.is_cut_short)
        log_line(&source->log, "%s ends inside a sample, which is dropped; it was cut short, or is not %s",
                 source->place.name, sample_format_name(source->input.info.format));
    if (source->has_started || piece->n_bytes == 0)
        return QCRX_OK;
    source->has_started = true;
    return recording_check_bare(piece->bytes, piece->n_bytes, source->place.name);
}

/* Returns 1 if that completed a sample. */
static size_t take_partial(sample_source *source, uint8_t *out)
{
    const size_t n_before = source->n_partial_bytes;
    const size_t n_bytes = MIN(source->unread.n_bytes, source->stride_bytes - n_before);
    if (n_before < source->sample_bytes)
        memcpy(source->partial + n_before, source->unread.bytes,
               MIN(n_bytes, source->sample_bytes - n_before));
    source_piece_skip(&source->unread, n_bytes);
    source->n_partial_bytes = (n_before + n_bytes) % source->stride_bytes;
    if (source->n_partial_bytes > 0)
        return 0;
    const bool is_whole = !source->partial_is_lost;
    source->partial_is_lost = false;
    memcpy(out, source->partial, source->sample_bytes);
    return is_whole;
}

static size_t take_samples(sample_source *source, uint8_t *out, size_t max_samples)
{
    const size_t n_samples = MIN(source->unread.n_bytes / source->stride_bytes, max_samples);
    if (source->n_partial_bytes > 0 || n_samples == 0)
        return take_partial(source, out);
    const size_t sample_bytes = source->sample_bytes;
    if (source->stride_bytes == sample_bytes)
        memcpy(out, source->unread.bytes, n_samples * sample_bytes);
    else
        for (size_t i = 0; i < n_samples; i++)
            memcpy(out + i * sample_bytes, source->unread.bytes + i * source->stride_bytes, sample_bytes);
    source_piece_skip(&source->unread, n_samples * source->stride_bytes);
    return n_samples;
}

static void watch_for_silence(sample_source *source, bool has_samples)
{
    const double now_s = clock_now_s();
    if (has_samples && source->warned_of_silence)
        log_line(&source->log, "samples are arriving from %s", source->place.name);
    if (has_samples || source->silent_since_s == 0) {
        source->silent_since_s = now_s;
        source->warned_of_silence = false;
    } else if (!source->warned_of_silence && now_s >= source->silent_since_s + absent_after_s) {
        log_line(&source->log, "no samples from %s for %g s; waiting for the sender", source->place.name,
                 absent_after_s);
        source->warned_of_silence = true;
    }
}

/* Adds what has already been fetched, up to any gap. */
static void fill_chunk(sample_source *source, uint8_t *raw, size_t max_samples, source_chunk *chunk)
{
    while (chunk->n_samples < max_samples && source->unread.n_bytes > 0) {
        if (source->gap_is_pending && chunk->n_samples > 0)
            return;
        chunk->n_samples += take_samples(source, raw + chunk->n_samples * source->sample_bytes,
                                         max_samples - chunk->n_samples);
        if (source->gap_is_pending && chunk->n_samples > 0) {
            chunk->follows_gap = true;
            chunk->n_lost = source->n_pending_lost;
            chunk->restarts = source->restart_is_pending;
            source->gap_is_pending = source->restart_is_pending = false;
            source->n_pending_lost = 0;
        }
    }
}

/* False if the next bytes must come as a piece. */
static bool fill_in_place(sample_source *source, uint8_t *raw, size_t max_samples, source_chunk *chunk)
{
    source_driver *driver = source->input.driver;
    const size_t sample_bytes = source->sample_bytes,
                 max_bytes = (max_samples - chunk->n_samples) * sample_bytes;
    if (!driver->read_in_place || source->stride_bytes != sample_bytes || source->n_partial_bytes > 0 ||
        source->gap_is_pending || max_bytes < LEAST_BYTES_IN_PLACE)
        return false;
    const size_t n_bytes =
        driver->read_in_place(driver, raw + chunk->n_samples * sample_bytes, max_bytes, sample_bytes);
    chunk->n_samples += n_bytes / sample_bytes;
    return n_bytes > 0;
}

static void check_format(sample_source *source, const void *raw, const source_chunk *chunk)
{
    format_check *check = &source->format_check;
    const sample_format likely = chunk->ended
                                     ? format_check_finish(check)
                                     : format_check_add(check, raw, chunk->n_samples * source->sample_bytes);
    if (likely != SAMPLE_FORMAT_UNKNOWN)
        log_line(&source->log, "the samples in %s do not look like %s; try `format = %s`", source->place.name,
                 sample_format_name(check->assumed), sample_format_name(likely));
}

qcrx_status source_read(sample_source *source, void *raw, size_t max_samples, double timeout_s,
                        source_chunk *chunk)
{
    *chunk = (source_chunk){0};
    const double deadline_s = clock_now_s() + timeout_s;
    fill_chunk(source, raw, max_samples, chunk);
    while (chunk->n_samples < max_samples && source->unread.n_bytes == 0 && !source->unread.ended) {
        if (fill_in_place(source, raw, max_samples, chunk))
            break;
        const double wait_s = chunk->n_samples > 0 ? 0 : deadline_s - clock_now_s();
        TRY(fetch_piece(source, wait_s));
        if (source->unread.n_bytes == 0 && wait_s <= 0)
            break;
        fill_chunk(source, raw, max_samples, chunk);
    }
    chunk->ended = source->unread.ended && chunk->n_samples == 0;
    chunk->more_waits = source->unread.more_waits;
    check_format(source, raw, chunk);
    if (source_is_network(source))
        watch_for_silence(source, chunk->n_samples > 0);
    return QCRX_OK;
}
