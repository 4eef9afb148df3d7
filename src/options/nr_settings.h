/* The options that describe a 5G NR transport block and its transmissions. */
#pragma once

#include "options/options.h"
#include "qcrx/nr.h"

enum { NR_MAX_TRANSMISSIONS = 32 };

typedef struct {
    uint32_t rv[NR_MAX_TRANSMISSIONS];
    size_t count;
} nr_rv_list;

typedef struct {
    qcrx_nr_allocation allocation;
    qcrx_nr_format format; /* Only what the options say of it. */
    nr_rv_list transmissions;
    uint32_t rnti, n_id, codeword;
} nr_settings;

/* Each is over an nr_settings, and a command takes those that it needs. */
extern const option_spec nr_allocation_option_table[];
extern const option_spec nr_size_option_table[];                   /* In place of an allocation. */
extern const option_spec nr_rate_matching_option_table[];          /* --rv and the limited buffer. */
#define NR_BUFFER_OPTION_TABLE (nr_rate_matching_option_table + 1) /* All but --rv. */
extern const option_spec nr_scrambling_option_table[];

/* All of them, with the INI section [nr]. */
/* clang-format off */
#define NR_FORMAT_OPTION_GROUPS(offset) \
    {"Sizes", nr_size_option_table, offset, "nr", NULL}, \
    {"Allocation, of which --layers goes with the sizes too", nr_allocation_option_table, offset, "nr", NULL}, \
    {"Rate matching", nr_rate_matching_option_table, offset, "nr", NULL}, \
    {"Scrambling", nr_scrambling_option_table, offset, "nr", NULL}
/* clang-format on */

/* The first paragraph of such a command's help. */
#define NR_FORMAT_HELP                                                                                       \
    "FORMAT is either the sizes, --tb-size A --target-rate R --qm QM --layers V --n-sent G, or an "          \
    "allocation, --mcs INDEX --prbs N --layers V.\n"

/* The first transmission's format, from the sizes or from the allocation, whichever was given. */
qcrx_status nr_settings_format(qcrx_nr_format *format, const nr_settings *settings, const option_set *given);

/* The same from the allocation, for a command that has its own way to choose the MCS. */
qcrx_status nr_settings_allocate(qcrx_nr_format *format, const nr_settings *settings, uint32_t mcs,
                                 const option_set *given);

/* All but what an allocation sets: the first redundancy version, the buffer's limit and the scrambling. */
qcrx_status nr_settings_start_format(qcrx_nr_format *format, const nr_settings *settings,
                                     const option_set *given);

const char *nr_mcs_table_name(qcrx_nr_mcs_table table); /* As the options spell it. */
