/* Library code never prints: it hands lines for the user to whoever created it. */
#pragma once

typedef struct {
    void (*write)(void *context, const char *line); /* May be called from any thread. NULL discards. */
    void *context;
} logger;

void log_line(const logger *log, const char *format, ...) __attribute__((format(printf, 2, 3)));
