#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[ERROR_MESSAGE_BYTES];

void set_last_error(const char *format, ...)
{
    char message[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    /* Quoted input must not break the line or drive the terminal. */
    for (char *c = message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';
    memcpy(last_error, message, strlen(message) + 1);
}

const char *qcrx_last_error(void)
{
    return last_error;
}

const char *qcrx_version(void)
{
    return QCRX_VERSION_TEXT;
}
