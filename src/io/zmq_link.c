#include "io/zmq_link.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <zmq.h>

#include "base/error.h"

/* A peer that loses power closes nothing: probes find that out in about 20 s. */
enum { KEEPALIVE_INTERVAL_S = 5, KEEPALIVE_PROBES = 3 };

void zmq_link_set(const zmq_link *link, int option, int value)
{
    zmq_setsockopt(link->socket, option, &value, sizeof value);
}

qcrx_status zmq_link_open(zmq_link *link, int socket_type)
{
    link->context = zmq_ctx_new();
    link->socket = link->context ? zmq_socket(link->context, socket_type) : NULL;
    if (!link->socket)
        return FAIL(QCRX_ERR_SYSTEM, "cannot make a ZeroMQ socket: %s", zmq_strerror(errno));
    zmq_link_set(link, ZMQ_LINGER, 0);
    zmq_link_set(link, ZMQ_TCP_KEEPALIVE, 1);
    zmq_link_set(link, ZMQ_TCP_KEEPALIVE_IDLE, KEEPALIVE_INTERVAL_S);
    zmq_link_set(link, ZMQ_TCP_KEEPALIVE_INTVL, KEEPALIVE_INTERVAL_S);
    zmq_link_set(link, ZMQ_TCP_KEEPALIVE_CNT, KEEPALIVE_PROBES);
    return QCRX_OK;
}

static bool has_listener(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, path, strnlen(path, sizeof address.sun_path - 1));
    const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return true;
    const bool refused =
        connect(probe, (struct sockaddr *)&address, sizeof address) != 0 && errno == ECONNREFUSED;
    close(probe);
    return !refused;
}

/* ZeroMQ deletes whatever lies at the path that it binds. Only a dead socket may go that way. */
static qcrx_status check_ipc_path_is_free(const endpoint *place)
{
    struct stat info;
    if (lstat(place->ipc_path, &info) != 0)
        return QCRX_OK;
    if (!S_ISSOCK(info.st_mode))
        return FAIL(QCRX_ERR_ARGUMENT, "cannot bind %s: a file is in the way", place->name);
    if (has_listener(place->ipc_path))
        return FAIL(QCRX_ERR_ARGUMENT, "cannot bind %s: %s", place->name, strerror(EADDRINUSE));
    return QCRX_OK;
}

/* ZeroMQ looks a name up to connect, at every try, but binds only to numbers. */
static qcrx_status spell_tcp_address(zmq_link *link, const endpoint *place)
{
    char host[ENDPOINT_NAME_BYTES];
    memcpy(host, place->host, sizeof host);
    if (place->binds) {
        socket_address found;
        TRY(endpoint_resolve(place, &found));
        getnameinfo((struct sockaddr *)&found.storage, found.n_bytes, host, sizeof host, NULL, 0,
                    NI_NUMERICHOST);
    }
    const bool is_ipv6 = strchr(host, ':');
    zmq_link_set(link, ZMQ_IPV6, is_ipv6);
    snprintf(link->address, sizeof link->address, is_ipv6 ? "tcp://[%s]:%u" : "tcp://%s:%u", host,
             place->port);
    return QCRX_OK;
}

qcrx_status zmq_link_attach(zmq_link *link, const endpoint *place)
{
    if (*place->host)
        TRY(spell_tcp_address(link, place));
    else
        snprintf(link->address, sizeof link->address, "ipc://%s", place->ipc_path);
    if (place->binds && *place->ipc_path)
        TRY(check_ipc_path_is_free(place));

    int result;
    do
        result = (place->binds ? zmq_bind : zmq_connect)(link->socket, link->address);
    while (result != 0 && errno == EINTR);
    if (result != 0)
        return FAIL(QCRX_ERR_ARGUMENT, "cannot %s %s: %s", place->binds ? "bind" : "connect to", place->name,
                    zmq_strerror(errno));
    return QCRX_OK;
}

static bool is_end_at(int descriptor, const char *path)
{
    struct sockaddr_un near = {0}, far = {0};
    if (getsockname(descriptor, (struct sockaddr *)&near, &(socklen_t){sizeof near}) != 0 ||
        near.sun_family != AF_UNIX ||
        getpeername(descriptor, (struct sockaddr *)&far, &(socklen_t){sizeof far}) != 0)
        return false;
    return strncmp(near.sun_path[0] ? near.sun_path : far.sun_path, path, sizeof near.sun_path) == 0;
}

/* ZeroMQ does not tell its connections' descriptors, so they are found by their address. */
bool zmq_ipc_has_unread(const endpoint *place)
{
    for (int descriptor = 0; *place->ipc_path && descriptor < FD_SETSIZE; descriptor++) {
        int n_unread = 0;
        if (is_end_at(descriptor, place->ipc_path) && ioctl(descriptor, SIOCOUTQ, &n_unread) == 0 &&
            n_unread > 0)
            return true;
    }
    return false;
}

void zmq_link_close(zmq_link *link)
{
    if (link->socket)
        zmq_close(link->socket);
    while (link->context && zmq_ctx_term(link->context) != 0 && errno == EINTR)
        continue;
}
