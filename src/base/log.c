#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"

void log_line(const logger *log, const char *format, ...)
{
    if (!log || !log->write)
        return;
    char line[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    log->write(log->context, line);
}
