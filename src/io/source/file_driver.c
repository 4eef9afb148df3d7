/* Files, pipes and devices. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/error.h"
#include "io/source/driver.h"

enum { PIPE_BYTES = 1 << 20 }; /* The most that Linux gives a user; it lets a radio run on while we work. */

typedef struct {
    source_driver base;
    int fd;
    char name[PATH_MAX];
    uint8_t buffer[SOURCE_BUFFER_BYTES];
} file_driver;

static qcrx_status next(source_driver *base, double timeout_s, source_piece *piece)
{
    file_driver *driver = (file_driver *)base;
    struct pollfd wanted = {.fd = driver->fd, .events = POLLIN};
    if (poll(&wanted, 1, poll_timeout_ms(timeout_s)) <= 0)
        return QCRX_OK;
    const ssize_t n_read = read(driver->fd, driver->buffer, sizeof driver->buffer);
    if (n_read < 0 && errno != EINTR && errno != EAGAIN)
        return FAIL(QCRX_ERR_SYSTEM, "cannot read %s: %s", driver->name, strerror(errno));
    piece->bytes = driver->buffer;
    piece->n_bytes = n_read > 0 ? (size_t)n_read : 0;
    piece->ended = n_read == 0;
    return QCRX_OK;
}

static size_t read_in_place(source_driver *base, void *to, size_t max_bytes, size_t unit_bytes)
{
    const int fd = ((file_driver *)base)->fd;
    const ssize_t n_read = read(fd, to, max_bytes / unit_bytes * unit_bytes);
    const size_t n_spare = n_read > 0 ? (size_t)n_read % unit_bytes : 0;
    if (n_spare > 0)
        lseek(fd, -(off_t)n_spare, SEEK_CUR);
    return n_read > 0 ? (size_t)n_read - n_spare : 0;
}

static void close_driver(source_driver *base)
{
    file_driver *driver = (file_driver *)base;
    if (driver->fd >= 0)
        close(driver->fd);
    free(driver);
}

qcrx_status file_source_open(source_driver **out, const char *path)
{
    file_driver *driver = calloc(1, sizeof *driver);
    if (!driver)
        return FAIL_OUT_OF_MEMORY();
    driver->base = (source_driver){.next = next, .close = close_driver};
    *out = &driver->base;
    snprintf(driver->name, sizeof driver->name, "%s", path ? path : "standard input");

    /* O_NONBLOCK, or a FIFO would not open until it had a writer. */
    driver->fd =
        path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    struct stat info;
    if (driver->fd < 0 || fstat(driver->fd, &info) != 0)
        return FAIL(QCRX_ERR_INPUT, "cannot open %s: %s", driver->name, strerror(errno));
    if (S_ISDIR(info.st_mode))
        return FAIL(QCRX_ERR_INPUT, "cannot read %s: %s", driver->name, strerror(EISDIR));
    if (S_ISREG(info.st_mode))
        driver->base.total_bytes = (uint64_t)(info.st_size - lseek(driver->fd, 0, SEEK_CUR));
    if (driver->base.total_bytes > 0)
        driver->base.read_in_place = read_in_place;
    if (S_ISFIFO(info.st_mode))
        fcntl(driver->fd, F_SETPIPE_SZ, PIPE_BYTES);
    return QCRX_OK;
}

size_t file_source_peek(const source_driver *driver, uint8_t *start, size_t max_bytes)
{
    const int fd = ((const file_driver *)driver)->fd;
    const ssize_t n_read = pread(fd, start, MIN(max_bytes, driver->total_bytes), lseek(fd, 0, SEEK_CUR));
    return n_read > 0 ? (size_t)n_read : 0;
}
