/* Files, pipes and terminals. No write may block, or a stalled reader could keep us from stopping. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/error.h"
#include "io/sink/byte_sink.h"

typedef struct {
    sink_driver base;
    int fd; /* -1 while a FIFO has no reader. */
    size_t max_write_bytes;
} file_driver;

static qcrx_status write_failed(const byte_sink *owner)
{
    return FAIL(QCRX_ERR_SYSTEM, "cannot write to %s: %s", owner->place.name, strerror(errno));
}

static qcrx_status open_path(const byte_sink *owner, file_driver *driver)
{
    const char *path = owner->place.name;
    const int start = owner->options.appends ? O_APPEND : O_TRUNC;
    driver->fd = open(path, O_WRONLY | O_CREAT | start | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, DEFFILEMODE);
    const int error = errno;
    struct stat info;
    if (driver->fd >= 0 || (error == ENXIO && stat(path, &info) == 0 && S_ISFIFO(info.st_mode)))
        return QCRX_OK;
    const bool is_usage = error != ENOSPC && error != EDQUOT && error != EIO;
    return FAIL(is_usage ? QCRX_ERR_ARGUMENT : QCRX_ERR_SYSTEM, "cannot create %s: %s", path,
                strerror(error));
}

static qcrx_status send_bytes(byte_sink *owner, const uint8_t *bytes, size_t n_bytes, int timeout_ms,
                              size_t *n_taken)
{
    file_driver *driver = (file_driver *)owner->driver;
    if (driver->fd < 0)
        TRY(open_path(owner, driver));
    struct pollfd wanted = {.fd = driver->fd, .events = POLLOUT};
    if (poll(&wanted, 1, timeout_ms) <= 0)
        return QCRX_OK;
    const ssize_t n_written = write(driver->fd, bytes, MIN(n_bytes, driver->max_write_bytes));
    if (n_written >= 0)
        *n_taken = (size_t)n_written;
    else if (errno == EPIPE)
        owner->consumer_left = true;
    else if (errno != EAGAIN && errno != EINTR)
        return write_failed(owner);
    return QCRX_OK;
}

static qcrx_status close_driver(byte_sink *owner)
{
    file_driver *driver = (file_driver *)owner->driver;
    const bool is_ours = owner->place.kind == ENDPOINT_FILE || driver->fd != STDOUT_FILENO;
    const bool failed = is_ours && driver->fd >= 0 && close(driver->fd) != 0 && errno != EINTR;
    const qcrx_status status = failed ? write_failed(owner) : QCRX_OK;
    free(driver);
    return status;
}

/* A serial port is a terminal too, but one that we were not started from. */
static bool is_users_terminal(int fd)
{
    struct stat ours, standard;
    if (!isatty(fd) || fstat(fd, &ours) != 0)
        return false;
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fstat(stream, &standard) == 0 && standard.st_rdev == ours.st_rdev)
            return true;
    return tcgetsid(fd) >= 0;
}

/* Other processes share stdout, so it must stay blocking. A pipe can be opened again for us alone, and then
 * takes long writes. Anything else but a file gets as much as fits whenever poll allows. */
static qcrx_status use_standard_output(const byte_sink *owner, file_driver *driver)
{
    struct stat info;
    if (fstat(driver->fd, &info) != 0)
        return write_failed(owner);
    const bool is_pipe = S_ISFIFO(info.st_mode) && (fcntl(driver->fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
    const int own_fd = is_pipe ? open("/proc/self/fd/1", O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (own_fd >= 0)
        driver->fd = own_fd;
    else if (!S_ISREG(info.st_mode))
        driver->max_write_bytes = PIPE_BUF;
    return QCRX_OK;
}

void file_sink_await_reader(byte_sink *owner)
{
    file_driver *driver = (file_driver *)owner->driver;
    close(driver->fd);
    driver->fd = -1;
    owner->consumer_left = false;
}

qcrx_status file_sink_open(byte_sink *owner)
{
    file_driver *driver = malloc(sizeof *driver);
    if (!driver)
        return FAIL_OUT_OF_MEMORY();
    *driver = (file_driver){.base = {.send = send_bytes, .close = close_driver},
                            .fd = STDOUT_FILENO,
                            .max_write_bytes = SSIZE_MAX};
    owner->driver = &driver->base;
    TRY(owner->place.kind == ENDPOINT_FILE ? open_path(owner, driver) : use_standard_output(owner, driver));
    struct stat info;
    owner->is_regular_file = driver->fd >= 0 && fstat(driver->fd, &info) == 0 && S_ISREG(info.st_mode);
    if (!owner->options.is_text && is_users_terminal(driver->fd))
        return FAIL(QCRX_ERR_ARGUMENT,
                    "%s is a terminal, and the output is binary; send it to a file or a pipe",
                    owner->place.name);
    return QCRX_OK;
}
