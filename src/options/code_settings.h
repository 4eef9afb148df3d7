/* The options that name and shape a code. */
#pragma once

#include "base/log.h"
#include "options/options.h"
#include "qcrx/code.h"

typedef struct {
    const char *name;
    qcrx_code_options options;
    const void *file_bytes; /* Optional: the matrix file that `name` stands for, already read. */
    size_t n_file_bytes;
    logger log; /* Optional: hears of a guess at what a file means, and of a long wait. */
} code_settings;

extern const option_spec code_option_table[];
#define CODE_SHAPE_OPTION_TABLE (code_option_table + 1) /* All but --code. */

/* A row for the tables of the commands that can unwrap their code. */
#define CONVOLUTIONAL_OPTION(type, member)                                                                   \
    {                                                                                                        \
        "convolutional", OPTION_SWITCH, FIELD(type, member),                                                 \
            .help = "Unwrap the code into an endless convolutional one"                                      \
    }

qcrx_status code_settings_open(qcrx_code **out, const code_settings *settings); /* Fails without --code. */
bool code_settings_shape_given(const code_settings *settings);
