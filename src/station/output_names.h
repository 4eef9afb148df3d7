/* Gives each carrier of a band an output that is its alone. */
#pragma once

#include "io/endpoint.h"
#include "station/output_template.h"

typedef struct {
    const char *pattern; /* For output_template_fill. */
    const double *listed_offsets_hz;
    size_t n_listed; /* 0 if the carriers are found as they come. */
    double sample_rate_hz;
    qcrx_status (*check_path)(void *context,
                              const char *path); /* Fails if it must not be written. Optional. */
    void *context;
} output_naming;

/* Refuses a pattern that cannot work, as far as can be known before any carrier is seen. */
qcrx_status output_naming_check(const output_naming *naming);

qcrx_status output_naming_example(const output_naming *naming, endpoint *place); /* A first carrier's. */

/* Whether all outputs have one address, and differ only after its question mark, as topics do. */
bool output_naming_numbers_only_options(const output_naming *naming);

/* The names that have been given out. Start from zeros. */
typedef struct {
    struct taken_name *latest;
} output_names;

/* Makes the folders that the pattern numbers. *name is valid until output_names_free. */
qcrx_status output_names_take(output_names *names, const output_naming *naming, carrier_label carrier,
                              const char **name);
void output_names_free(output_names *names);
