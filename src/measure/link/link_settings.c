#include "measure/link/link_settings.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/number.h"
#include "base/spelling.h"
#include "measure/link/tally.h"

static const char *const modulations[] = {"bpsk",  "qpsk",   "8psk",    "16qam",
                                          "64qam", "256qam", "1024qam", NULL};
static const char *const interleavers[] = {"none", "block", "random", NULL};
static const char *const channels[] = {"awgn", "rayleigh", NULL};
static const char *const demappers[] = {"exact", "max-log", NULL};
static const char whole_frame[] = "frame";

static qcrx_status parse_coherence(void *field, const char *text)
{
    uint64_t n_symbols = COHERENCE_WHOLE_FRAME;
    if (!names_equal(text, whole_frame) &&
        (parse_unsigned(&n_symbols, text) != QCRX_OK || n_symbols == 0 || n_symbols > COHERENCE_WHOLE_FRAME))
        return FAIL(QCRX_ERR_ARGUMENT, "must be a number of symbols, from 1, or frame");
    *(uint32_t *)field = (uint32_t)n_symbols;
    return QCRX_OK;
}

#define CHANNEL(member) FIELD(link_settings, channel.member)

const option_spec link_option_table[] = {
    CONVOLUTIONAL_OPTION(link_settings, convolutional),
    {"modulation", OPTION_CHOICE, CHANNEL(modulation), .choices = modulations, .fallback = "bpsk",
     .help = "With Gray labels"},
    {"interleaver", OPTION_CHOICE, CHANNEL(interleaver), .choices = interleavers, .fallback = "none",
     .help = "Of a frame's bits. block is that of 5G NR; random is new for each frame"},
    {"channel", OPTION_CHOICE, CHANNEL(fading), .choices = channels, .fallback = "awgn",
     .help = "White noise, alone or with flat fades that the receiver knows"},
    {"coherence", OPTION_CUSTOM, CHANNEL(coherence_symbols), .unit = "SYMBOLS|frame",
     .parse = parse_coherence, .allows_list = true, .fallback = "1",
     .help = "How long each fade lasts; more than 1 is block fading"},
    {"demapper", OPTION_CHOICE, CHANNEL(demapper), .choices = demappers, .fallback = "exact",
     .help = "How symbols become LLRs; for BPSK and QPSK the two are equal"},
    {0},
};

static bool is_given(const option_set *given, const char *name)
{
    return option_text(given, option_set_lookup(given, name)) != NULL;
}

static qcrx_status refuse_table(const option_set *given, const option_spec *table, const char *reason)
{
    return option_refuse_groups(given, (const option_group[]){{.options = table}, {0}}, reason);
}

static qcrx_status finish_code(const link_settings *settings, const option_set *given)
{
    const char *reason = "is for a 5G NR transport block, which needs `mcs`";
    TRY(refuse_table(given, nr_allocation_option_table, reason));
    TRY(refuse_table(given, nr_rate_matching_option_table, reason));
    if (!settings->code.name)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`code` is required, or `mcs` for 5G NR; `qcrx code list` shows the built-in codes");
    return QCRX_OK;
}

static qcrx_status finish_nr(link_settings *settings, const option_set *given)
{
    static const char *const fixed[] = {"convolutional", "modulation", "interleaver"};
    const char *reason = "does not go with `mcs`, which fixes the code, the interleaver and the modulation";
    if (settings->code.name)
        return FAIL(QCRX_ERR_ARGUMENT, "`code` %s", reason);
    TRY(refuse_table(given, code_option_table, reason));
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (is_given(given, fixed[i]))
            return FAIL(QCRX_ERR_ARGUMENT, "`%s` %s", fixed[i], reason);
    if (settings->nr.transmissions.count > MAX_TRANSMISSIONS)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`rv` lists %zu transmissions, but error rates are counted for at most %d",
                    settings->nr.transmissions.count, MAX_TRANSMISSIONS);
    TRY(nr_settings_allocate(&settings->nr_format, &settings->nr, settings->nr.allocation.mcs, given));
    settings->channel.modulation = nr_modulation(settings->nr_format.qm);
    return QCRX_OK;
}

qcrx_status link_settings_finish(link_settings *settings, const option_set *given)
{
    const channel_model *channel = &settings->channel;
    if (channel->fading == FADING_NONE && channel->coherence_symbols > 1 &&
        !option_is_list(given, &channel->fading))
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`coherence` is the length of a fade, which needs `channel = rayleigh`");
    return is_given(given, "mcs") ? finish_nr(settings, given) : finish_code(settings, given);
}

bool link_is_nr(const link_settings *settings)
{
    return settings->nr_format.tb_size_bits > 0;
}

static void record_if_set(record *row, const char *key, uint64_t value)
{
    if (value > 0)
        record_count(row, key, value);
    else
        record_text(row, key, NULL);
}

static void describe_code(const link_settings *settings, record *row)
{
    const qcrx_code_options *shape = &settings->code.options;
    record_if_set(row, "lifting", shape->lifting);
    record_if_set(row, "rows", shape->n_block_rows);
    record_if_set(row, "k_info", shape->n_message_bits);
    record_text(row, "message", shape->message ? "last" : "first");
    record_flag(row, "convolutional", settings->convolutional);
    record_text(row, "interleaver", interleavers[settings->channel.interleaver]);
}

static void describe_nr(const nr_settings *nr, record *row)
{
    const qcrx_nr_allocation *allocation = &nr->allocation;
    record_count(row, "mcs", allocation->mcs);
    record_text(row, "mcs_table", nr_mcs_table_name(allocation->mcs_table));
    record_count(row, "prbs", allocation->n_prbs);
    record_count(row, "layers", allocation->n_layers);
    record_count(row, "symbols", allocation->n_symbols);
    record_count(row, "dmrs_res", allocation->n_dmrs_res);
    record_count(row, "overhead_res", allocation->n_overhead_res);
    record_flag(row, "pi2_bpsk", allocation->pi2_bpsk);
    char rv_list[2 * MAX_TRANSMISSIONS] = "";
    for (size_t i = 0; i < nr->transmissions.count; i++) {
        rv_list[2 * i] = (char)('0' + nr->transmissions.rv[i]);
        rv_list[2 * i + 1] = i + 1 < nr->transmissions.count ? ',' : '\0';
    }
    record_text(row, "rv", rv_list);
    record_if_set(row, "n_ref", nr->format.n_ref_bits);
    record_if_set(row, "lbrm_tb_size", nr->format.lbrm_tb_size_bits);
}

static void describe_channel(const channel_model *channel, record *row)
{
    record_text(row, "modulation", modulations[channel->modulation]);
    record_text(row, "channel", channels[channel->fading]);
    if (channel->coherence_symbols == COHERENCE_WHOLE_FRAME)
        record_text(row, "coherence", whole_frame);
    else
        record_if_set(row, "coherence", channel->fading == FADING_NONE ? 0 : channel->coherence_symbols);
    record_text(row, "demapper", demappers[channel->demapper]);
}

void link_settings_describe(const link_settings *settings, record *row)
{
    if (link_is_nr(settings))
        describe_nr(&settings->nr, row);
    else
        describe_code(settings, row);
    describe_channel(&settings->channel, row);
}
