#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/command.h"
#include "cli/exit_status.h"
#include "cli/help.h"
#include "cli/signals.h"
#include "cli/terminal.h"

static bool is_family(const char *word)
{
    for (const command *const *row = commands; *row; row++)
        if (command_in_family(*row, word))
            return true;
    return false;
}

/* `family` is NULL for a command of one word. */
static qcrx_status find_command(const command **out, const char *family, const char *word)
{
    nearest_name nearest = {.typed = word};
    for (const command *const *row = commands; *row; row++) {
        const char *name = family ? command_in_family(*row, family) : (*row)->name;
        *out = *row;
        if (name && strcmp(word, name) == 0)
            return (*row)->refuse ? (*row)->refuse(name) : QCRX_OK;
        if (name)
            nearest_name_offer(&nearest, name);
    }
    return FAIL(QCRX_ERR_ARGUMENT, "unknown command '%s%s%s'%s", family ? family : "", family ? " " : "",
                word, nearest.best ? nearest.hint : "; 'qcrx --help' lists them");
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static qcrx_status dispatch(char **next, char **end)
{
    if (next < end && strcmp(*next, "--version") == 0) {
        printf("qcrx %s\n", qcrx_version());
        return QCRX_OK;
    }
    const char *family = NULL;
    bool wants_help = false;
    for (; next < end && (is_help(*next) || (!family && is_family(*next))); next++)
        if (is_help(*next))
            wants_help = true;
        else
            family = *next;
    if (next >= end && !wants_help)
        return FAIL(QCRX_ERR_ARGUMENT, "no command given%s%s; 'qcrx --help' lists them",
                    family ? " after " : "", family ? family : "");
    if (next >= end) {
        print_overview(family);
        return QCRX_OK;
    }
    const command *chosen = NULL;
    TRY(find_command(&chosen, family, *next++));
    if (!wants_help)
        return command_run(chosen, (int)(end - next), next);
    print_command_help(chosen);
    return QCRX_OK;
}

/* A reader that has left is no failure; a full disk is. */
static qcrx_status finish_stdout(void)
{
    const char *cause = fflush(stdout) != 0 ? strerror(errno) : "a write failed";
    struct pollfd out = {.fd = STDOUT_FILENO};
    if (!ferror(stdout) || poll(&out, 1, 0) > 0)
        return QCRX_OK;
    return FAIL(QCRX_ERR_SYSTEM, "cannot write to standard output: %s", cause);
}

/* ZeroMQ allocates every message. Handing those pages back to the kernel each time costs a third of what
 * receiving them does. */
static void keep_freed_pages(void)
{
    enum { LARGEST_KEPT_BLOCK_BYTES = 2 << 20, MOST_KEPT_BYTES = 24 << 20 };
    mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT_BLOCK_BYTES);
    mallopt(M_TRIM_THRESHOLD, MOST_KEPT_BYTES);
}

/* Else the first file opened would take a closed stream's number, and get what was meant for it. */
static void fill_closed_streams(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

int main(int argc, char **argv)
{
    fill_closed_streams();
    keep_freed_pages();
    install_signal_handlers();
    qcrx_status status = dispatch(argv + 1, argv + argc);
    clear_progress();
    if (status == QCRX_OK)
        status = finish_stdout();
    if (status != QCRX_OK)
        print_message(qcrx_last_error());
    if (*abandon_on_signals()) {
        fflush(stdout);
        /* Threads may still be at work, and must not meet the exit handlers. */
        _exit(exit_status_for(status));
    }
    return exit_status_for(status);
}
