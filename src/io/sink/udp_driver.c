#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "io/sink/byte_sink.h"

enum { ETHERNET_PAYLOAD_BYTES = 1472 };

typedef struct {
    sink_driver base;
    int fd;
    socket_address address;
    int last_error;
} udp_driver;

/* A network that is down may come back, so a failure only drops the datagram. */
static qcrx_status send_datagram(byte_sink *owner, const uint8_t *bytes, size_t n_bytes, int timeout_ms,
                                 size_t *n_taken)
{
    (void)timeout_ms;
    udp_driver *driver = (udp_driver *)owner->driver;
    const struct sockaddr *address = (const struct sockaddr *)&driver->address.storage;
    if (TEMP_FAILURE_RETRY(sendto(driver->fd, bytes, n_bytes, 0, address, driver->address.n_bytes)) >= 0) {
        *n_taken = n_bytes;
        return QCRX_OK;
    }
    owner->discards = true;
    if (errno != driver->last_error) {
        driver->last_error = errno;
        log_line(&owner->options.log, "dropping datagrams for %s: %s", owner->place.name, strerror(errno));
    }
    return QCRX_OK;
}

static qcrx_status close_driver(byte_sink *owner)
{
    udp_driver *driver = (udp_driver *)owner->driver;
    if (driver->fd >= 0)
        close(driver->fd);
    free(driver);
    return QCRX_OK;
}

qcrx_status udp_sink_open(byte_sink *owner)
{
    socket_address address;
    TRY(endpoint_resolve(&owner->place, &address));
    udp_driver *driver = malloc(sizeof *driver);
    if (!driver)
        return FAIL_OUT_OF_MEMORY();
    *driver = (udp_driver){
        .base = {.send = send_datagram, .close = close_driver, .best_message_bytes = ETHERNET_PAYLOAD_BYTES},
        .fd = socket(address.storage.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0),
        .address = address};
    owner->driver = &driver->base;
    owner->is_lossy = true;
    if (driver->fd < 0)
        return FAIL(QCRX_ERR_SYSTEM, "cannot make a socket for %s: %s", owner->place.name, strerror(errno));
    setsockopt(driver->fd, SOL_SOCKET, SO_BROADCAST, &(int){1}, sizeof(int));
    return QCRX_OK;
}
