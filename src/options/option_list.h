/* Several values of one option, with commas between: "min-sum,spa". */
#pragma once

#include "options/options.h"

/* All zeros is an empty list. */
typedef struct {
    char *values; /* One string after another. */
    size_t n_values;
} option_list;

bool option_can_be_list(const option_spec *option); /* Numbers, choices, inputs, and what allows it. */

/* Replaces the list, checks each value, and stores the first. The name of an existing input file is one
 * value, even if it has a comma. */
qcrx_status option_list_read(option_list *list, const option_spec *option, void *field, const char *text);
void option_list_free(option_list *list);

const char *option_list_value(const option_list *list, size_t index);
void option_list_store(const option_list *list, size_t index, const option_spec *option, void *field);
