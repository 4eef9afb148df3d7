/* The options that describe a link. */
#pragma once

#include "measure/link/channel_model.h"
#include "measure/record.h"
#include "options/code_settings.h"
#include "options/nr_settings.h"

typedef struct {
    code_settings code;
    bool convolutional;
    nr_settings nr;           /* In place of those two. */
    qcrx_nr_format nr_format; /* What follows from it; all zeros without an MCS. */
    channel_model channel;
} link_settings;

extern const option_spec link_option_table[]; /* Over a link_settings. */

/* A command's groups for the link_settings at this offset. */
/* clang-format off */
#define LINK_OPTION_GROUPS(offset) \
    {"Code", code_option_table, (offset) + offsetof(link_settings, code), NULL, NULL}, \
    {"5G NR, in place of a code", nr_allocation_option_table, (offset) + offsetof(link_settings, nr), NULL, NULL}, \
    {"5G NR transmissions", nr_rate_matching_option_table, (offset) + offsetof(link_settings, nr), NULL, NULL}, \
    {"Link", link_option_table, (offset), NULL, NULL}
/* clang-format on */

/* Once the options are parsed: completes the struct, and refuses options that contradict each other. */
qcrx_status link_settings_finish(link_settings *settings, const option_set *given);

bool link_is_nr(const link_settings *settings); /* Once they are finished. */

/* Adds all that bears on the results, but for the code's name. An option with no value is null. */
void link_settings_describe(const link_settings *settings, record *row);
