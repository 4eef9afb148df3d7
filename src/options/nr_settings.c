#include "options/nr_settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "base/number.h"
#include "base/spelling.h"

enum { MAX_RV = 3, MAX_RNTI = 0xFFFF, MAX_C_INIT = 0x7FFFFFFF, PART_BYTES = 64 };

static const struct {
    const char *name, *number;
} mcs_tables[] = {
    [QCRX_NR_MCS_64QAM] = {"64qam", "1"},       [QCRX_NR_MCS_256QAM] = {"256qam", "2"},
    [QCRX_NR_MCS_LOW_RATE] = {"low-rate", "3"}, [QCRX_NR_MCS_1024QAM] = {"1024qam", "4"},
    [QCRX_NR_MCS_PRECODED] = {"precoded", "5"}, [QCRX_NR_MCS_PRECODED_LOW_RATE] = {"precoded-low-rate", "6"},
};

#define MCS_TABLE_NAMES "64qam (or 1), 256qam (2), low-rate (3), 1024qam (4), precoded or precoded-low-rate"

const char *nr_mcs_table_name(qcrx_nr_mcs_table table)
{
    return mcs_tables[table].name;
}

static qcrx_status parse_mcs_table(void *field, const char *text)
{
    for (qcrx_nr_mcs_table table = QCRX_NR_MCS_64QAM; table < COUNT_OF(mcs_tables); table++)
        if (names_equal(text, mcs_tables[table].name) || strcmp(text, mcs_tables[table].number) == 0) {
            *(qcrx_nr_mcs_table *)field = table;
            return QCRX_OK;
        }
    return FAIL(QCRX_ERR_ARGUMENT, "must be " MCS_TABLE_NAMES);
}

/* Copies the text before the separator. Returns what follows that, or NULL if there is none. */
static const char *take_part(char part[PART_BYTES], const char *text, char separator)
{
    const char *end = strchrnul(text, separator);
    snprintf(part, PART_BYTES, "%.*s", (int)(end - text), text);
    return *end ? end + 1 : NULL;
}

static qcrx_status parse_rate(void *field, const char *text)
{
    char part[PART_BYTES];
    const char *below = take_part(part, text, '/');
    double numerator = 0, denominator = 1;
    TRY(parse_real(&numerator, part));
    if (below)
        TRY(parse_real(&denominator, below));
    if (numerator <= 0 || numerator >= denominator)
        return FAIL(QCRX_ERR_ARGUMENT, "must lie between 0 and 1, as 658/1024 does");
    *(double *)field = numerator / denominator;
    return QCRX_OK;
}

static qcrx_status parse_rv_list(void *field, const char *text)
{
    nr_rv_list *list = field;
    for (list->count = 0; text; list->count++) {
        char part[PART_BYTES];
        uint64_t rv = 0;
        text = take_part(part, text, ',');
        TRY(parse_unsigned(&rv, part));
        if (rv > MAX_RV)
            return FAIL(QCRX_ERR_ARGUMENT, "a redundancy version is 0, 1, 2 or 3");
        if (list->count == NR_MAX_TRANSMISSIONS)
            return FAIL(QCRX_ERR_ARGUMENT, "a block may have at most %d transmissions", NR_MAX_TRANSMISSIONS);
        list->rv[list->count] = (uint32_t)rv;
    }
    return QCRX_OK;
}

/* Logs give these numbers in hexadecimal. */
static qcrx_status parse_identity(uint32_t *field, const char *text, uint32_t max)
{
    const bool is_hex =
        strncasecmp(text, "0x", 2) == 0 && text[2] && !text[2 + strspn(text + 2, "0123456789abcdefABCDEF")];
    uint64_t value = 0;
    if (is_hex)
        value = strtoull(text, NULL, 16);
    else
        TRY(parse_unsigned(&value, text));
    if (value > max)
        return FAIL(QCRX_ERR_ARGUMENT, "must be from 0 to %u, or 0x%X", max, max);
    *field = (uint32_t)value;
    return QCRX_OK;
}

static qcrx_status parse_rnti(void *field, const char *text)
{
    return parse_identity(field, text, MAX_RNTI);
}

static qcrx_status parse_c_init(void *field, const char *text)
{
    return parse_identity(field, text, MAX_C_INIT);
}

#define NR(member) FIELD(nr_settings, member)
#define ALLOCATION(member) NR(allocation.member), .field_name = #member
#define FORMAT(member) NR(format.member), .field_name = #member

/* The library checks what the standard forbids, as it can name the rule. */
const option_spec nr_allocation_option_table[] = {
    {"mcs", OPTION_UNSIGNED, ALLOCATION(mcs), .unit = "INDEX", .help = "The modulation and coding scheme"},
    {"mcs-table", OPTION_CUSTOM, ALLOCATION(mcs_table), .unit = "TABLE", .parse = parse_mcs_table,
     .fallback = "64qam", .help = MCS_TABLE_NAMES},
    {"prbs", OPTION_UNSIGNED, ALLOCATION(n_prbs), .unit = "N", .help = "Resource blocks, 1 to 275"},
    {"layers", OPTION_UNSIGNED, ALLOCATION(n_layers), .unit = "V", .fallback = "1",
     .help = "Layers of this codeword, 1 to 4"},
    {"symbols", OPTION_UNSIGNED, ALLOCATION(n_symbols), .unit = "N", .fallback = "14",
     .help = "OFDM symbols, with those of DMRS"},
    {"dmrs-res", OPTION_UNSIGNED, ALLOCATION(n_dmrs_res), .unit = "N", .fallback = "12",
     .help = "In each resource block, the elements that DMRS keeps from data"},
    {"overhead-res", OPTION_UNSIGNED, ALLOCATION(n_overhead_res), .unit = "N", .fallback = "0",
     .help = "xOverhead: 0, 6, 12 or 18"},
    {"pi2-bpsk", OPTION_SWITCH, ALLOCATION(pi2_bpsk), .help = "pi/2-BPSK is configured, in a precoded table"},
    {0},
};

const option_spec nr_size_option_table[] = {
    {"tb-size", OPTION_UNSIGNED, FORMAT(tb_size_bits), .unit = "A", .help = "Payload bits, without the CRC"},
    {"target-rate", OPTION_CUSTOM, FORMAT(target_rate), .unit = "R", .parse = parse_rate,
     .help = "The MCS's code rate, such as 658/1024 or 682.5/1024"},
    {"qm", OPTION_UNSIGNED, FORMAT(qm), .unit = "QM", .help = "Bits a symbol: 1, 2, 4, 6, 8 or 10"},
    {"n-sent", OPTION_UNSIGNED, FORMAT(n_sent_bits), .unit = "G", .help = "Bits in each transmission"},
    {"base-graph", OPTION_UNSIGNED, FORMAT(base_graph), .unit = "N", .min = 1, .max = 2,
     .help = "In place of the one that the size and the target rate choose"},
    {0},
};

const option_spec nr_rate_matching_option_table[] = {
    {"rv", OPTION_CUSTOM, NR(transmissions), .unit = "LIST", .parse = parse_rv_list, .fallback = "0",
     .help = "The redundancy version of each of a block's transmissions, such as 0,2,3,1"},
    {"n-ref", OPTION_UNSIGNED, FORMAT(n_ref_bits), .unit = "N",
     .help = "Limit each code block's circular buffer to Nref bits; 0 is no limit"},
    {"lbrm-tb-size", OPTION_UNSIGNED, FORMAT(lbrm_tb_size_bits), .unit = "BITS",
     .help = "Or limit it by TBS_LBRM, from which Nref follows"},
    {0},
};

const option_spec nr_scrambling_option_table[] = {
    {"rnti", OPTION_CUSTOM, NR(rnti), .unit = "RNTI", .parse = parse_rnti,
     .help = "Scramble for this user, such as 17921 or 0x4601"},
    {"n-id", OPTION_UNSIGNED, NR(n_id), .unit = "N", .max = 1023,
     .help = "With --rnti: the data scrambling identity, or the cell's"},
    {"codeword", OPTION_UNSIGNED, NR(codeword), .unit = "Q", .max = 1, .fallback = "0",
     .help = "With --rnti: which of the downlink's two"},
    {"c-init", OPTION_CUSTOM, FORMAT(c_init), .unit = "N", .parse = parse_c_init,
     .help = "Or scramble from this state of the generator"},
    {0},
};

static qcrx_status choose_scrambling(qcrx_nr_format *format, const nr_settings *settings,
                                     const option_set *given)
{
    const bool has_rnti = option_given(given, &settings->rnti), has_id = option_given(given, &settings->n_id);
    const bool names_user = has_rnti || has_id || option_given(given, &settings->codeword);
    const bool has_state = option_given(given, &settings->format.c_init);
    if (names_user && has_state)
        return FAIL(QCRX_ERR_ARGUMENT, "`c-init` stands for `rnti`, `n-id` and `codeword`: give it or them");
    if (names_user && !(has_rnti && has_id))
        return FAIL(QCRX_ERR_ARGUMENT, "scrambling needs both `rnti` and `n-id`");
    format->scrambled = names_user || has_state;
    if (names_user)
        format->c_init = QCRX_NR_C_INIT(settings->rnti, settings->codeword, settings->n_id);
    return QCRX_OK;
}

qcrx_status nr_settings_start_format(qcrx_nr_format *format, const nr_settings *settings,
                                     const option_set *given)
{
    *format = settings->format;
    format->struct_bytes = sizeof *format;
    format->n_layers = settings->allocation.n_layers;
    format->rv = settings->transmissions.rv[0];
    return choose_scrambling(format, settings, given);
}

static qcrx_status check_format(const qcrx_nr_format *format)
{
    return qcrx_nr_get_layout(&(qcrx_nr_layout)QCRX_NR_LAYOUT_INIT, format);
}

/* An MCS that is reserved for retransmissions needs the first transmission's sizes beside it. */
static qcrx_status refuse_overruled_sizes(const qcrx_nr_format *format, const qcrx_nr_format *asked,
                                          const option_set *given)
{
    const struct {
        const void *field;
        double asked, allocated;
    } sizes[] = {
        {&asked->tb_size_bits, asked->tb_size_bits, format->tb_size_bits},
        {&asked->target_rate, asked->target_rate, format->target_rate},
        {&asked->qm, asked->qm, format->qm},
        {&asked->n_sent_bits, asked->n_sent_bits, format->n_sent_bits},
    };
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (option_given(given, sizes[i].field) && sizes[i].asked != sizes[i].allocated)
            return FAIL(QCRX_ERR_ARGUMENT, "%s contradicts the allocation, which gives %.11g",
                        option_origin(given, sizes[i].field), sizes[i].allocated);
    return QCRX_OK;
}

qcrx_status nr_settings_allocate(qcrx_nr_format *format, const nr_settings *settings, uint32_t mcs,
                                 const option_set *given)
{
    qcrx_nr_allocation allocation = settings->allocation;
    allocation.struct_bytes = sizeof allocation;
    allocation.mcs = mcs;
    if (allocation.n_prbs == 0 && !option_given(given, &settings->allocation.n_prbs))
        return FAIL(QCRX_ERR_ARGUMENT, "`prbs` is required with `mcs`");
    TRY(nr_settings_start_format(format, settings, given));
    TRY(qcrx_nr_allocate(format, &allocation));
    TRY(refuse_overruled_sizes(format, &settings->format, given));
    return check_format(format);
}

static qcrx_status check_sizes_given(const nr_settings *settings, const option_set *given)
{
    for (const option_spec *option = nr_allocation_option_table; option->name; option++) {
        const void *field = (const char *)settings + option->offset;
        if (field != &settings->allocation.n_layers && option_given(given, field))
            return FAIL(QCRX_ERR_ARGUMENT, "%s is part of an allocation, which needs `mcs`",
                        option_origin(given, field));
    }
    const qcrx_nr_format *format = &settings->format;
    const void *const needed[] = {&format->tb_size_bits, &format->target_rate, &format->qm,
                                  &format->n_sent_bits};
    const void *spared = format->base_graph ? &format->target_rate : NULL;
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (needed[i] != spared && !option_given(given, needed[i]))
            return FAIL(QCRX_ERR_ARGUMENT, "%s is required, unless `mcs` and `prbs` give the sizes",
                        option_origin(given, needed[i]));
    return QCRX_OK;
}

qcrx_status nr_settings_format(qcrx_nr_format *format, const nr_settings *settings, const option_set *given)
{
    if (option_given(given, &settings->allocation.mcs))
        return nr_settings_allocate(format, settings, settings->allocation.mcs, given);
    TRY(check_sizes_given(settings, given));
    TRY(nr_settings_start_format(format, settings, given));
    return check_format(format);
}
