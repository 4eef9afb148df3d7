/* The samples of a file, without the headers and trailers around them. */
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "io/source/driver.h"

typedef struct {
    source_driver base;
    source_driver *file;
    source_piece unread;
    size_t current, n_extents;
    source_extent extents[]; /* Each is used up as it is read. */
} extent_driver;

static size_t consume(source_piece *unread, uint64_t *n_wanted)
{
    const size_t n_bytes = MIN(unread->n_bytes, *n_wanted);
    source_piece_skip(unread, n_bytes);
    *n_wanted -= n_bytes;
    return n_bytes;
}

static qcrx_status next(source_driver *base, double timeout_s, source_piece *piece)
{
    extent_driver *driver = (extent_driver *)base;
    if (driver->unread.n_bytes == 0 && !driver->unread.ended)
        TRY(driver->file->next(driver->file, timeout_s, &driver->unread));
    piece->ended = driver->unread.ended || driver->current == driver->n_extents;
    if (piece->ended || driver->unread.n_bytes == 0)
        return QCRX_OK;

    source_extent *extent = &driver->extents[driver->current];
    consume(&driver->unread, &extent->n_skipped_bytes);
    piece->gap_before = extent->gap_before;
    extent->gap_before = (source_gap){0};
    piece->bytes = driver->unread.bytes;
    piece->n_bytes = consume(&driver->unread, &extent->n_bytes);
    driver->current += extent->n_skipped_bytes == 0 && extent->n_bytes == 0;
    return QCRX_OK;
}

static size_t read_in_place(source_driver *base, void *to, size_t max_bytes, size_t unit_bytes)
{
    extent_driver *driver = (extent_driver *)base;
    source_extent *extent = &driver->extents[driver->current];
    if (driver->current == driver->n_extents || driver->unread.n_bytes > 0 || extent->n_skipped_bytes > 0 ||
        extent->gap_before.present || extent->n_bytes == 0 || !driver->file->read_in_place)
        return 0;
    const size_t n_bytes =
        driver->file->read_in_place(driver->file, to, MIN(max_bytes, extent->n_bytes), unit_bytes);
    extent->n_bytes -= n_bytes;
    driver->current += extent->n_bytes == 0;
    return n_bytes;
}

static void close_driver(source_driver *base)
{
    extent_driver *driver = (extent_driver *)base;
    driver->file->close(driver->file);
    free(driver);
}

qcrx_status source_keep_extents(source_driver **driver, const source_extent *extents, size_t n_extents)
{
    extent_driver *kept = calloc(1, sizeof *kept + n_extents * sizeof *extents);
    if (!kept)
        return FAIL_OUT_OF_MEMORY();
    kept->base = (source_driver){.next = next, .close = close_driver, .read_in_place = read_in_place};
    kept->file = *driver;
    kept->n_extents = n_extents;
    memcpy(kept->extents, extents, n_extents * sizeof *extents);

    uint64_t n_left = (*driver)->total_bytes;
    for (size_t i = 0; i < n_extents; i++) {
        n_left -= MIN(n_left, extents[i].n_skipped_bytes);
        kept->base.total_bytes += MIN(n_left, extents[i].n_bytes);
        n_left -= MIN(n_left, extents[i].n_bytes);
    }
    *driver = &kept->base;
    return QCRX_OK;
}
