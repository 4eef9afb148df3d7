#include "cli/signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"

static atomic_bool command_watches, stop_requested;

static void on_stop(int signal_number)
{
    (void)signal_number;
    if (!command_watches)
        _exit(EXIT_SUCCESS);
    stop_requested = true;
}

/* Any other pipe or socket that closes is its writer's business. */
static void on_broken_pipe(int signal_number)
{
    const int saved_errno = errno;
    struct pollfd out = {.fd = STDOUT_FILENO};
    if (poll(&out, 1, 0) > 0)
        on_stop(signal_number);
    errno = saved_errno;
}

static void handle(int signal_number, void (*handler)(int))
{
    const struct sigaction action = {.sa_handler = handler};
    sigaction(signal_number, &action, NULL);
}

void install_signal_handlers(void)
{
    handle(SIGINT, on_stop);
    handle(SIGTERM, on_stop);
    handle(SIGPIPE, on_broken_pipe);
    handle(SIGXFSZ, SIG_IGN); /* The write then fails, and is reported. */

    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* As under nohup. */
        handle(SIGHUP, on_stop);
}

const atomic_bool *stop_on_signals(void)
{
    command_watches = true;
    return &stop_requested;
}
