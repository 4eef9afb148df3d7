#include "cli/terminal.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { USUAL_COLUMNS = 80, MAX_COLUMNS = 512 };

static const char erase_line[] = "\r\033[K";
static atomic_bool progress_is_on_screen;

static int terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : USUAL_COLUMNS;
}

void print_message(const char *line)
{
    fprintf(stderr, "%sqcrx: %s\n", atomic_exchange(&progress_is_on_screen, false) ? erase_line : "", line);
}

bool progress_is_shown(void)
{
    return isatty(STDERR_FILENO);
}

void show_progress(const char *format, ...)
{
    if (!progress_is_shown())
        return;
    char line[MAX_COLUMNS];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    progress_is_on_screen = true;
    fprintf(stderr, "%s%.*s", erase_line, terminal_columns() - 1, line);
}

void clear_progress(void)
{
    if (atomic_exchange(&progress_is_on_screen, false))
        fputs(erase_line, stderr);
}
