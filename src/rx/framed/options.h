#pragma once

/* All zeros is the default. */
typedef struct {
    const char *code;
} framed_options;
