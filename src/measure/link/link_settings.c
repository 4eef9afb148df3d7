#include "measure/link/link_settings.h"

#include "base/error.h"
#include "base/number.h"
#include "base/spelling.h"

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
     .parse = parse_coherence, .fallback = "1",
     .help = "How long each fade lasts; more than 1 is block fading"},
    {"demapper", OPTION_CHOICE, CHANNEL(demapper), .choices = demappers, .fallback = "exact",
     .help = "How symbols become LLRs; for BPSK and QPSK the two are equal"},
    {0},
};

qcrx_status link_settings_finish(link_settings *settings, const option_set *given)
{
    const channel_model *channel = &settings->channel;
    if (channel->fading == FADING_NONE && channel->coherence_symbols > 1)
        return FAIL(QCRX_ERR_ARGUMENT, "%s is the length of a fade, which needs `channel = rayleigh`",
                    option_origin(given, &channel->coherence_symbols));
    return QCRX_OK;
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
}

static void describe_channel(const channel_model *channel, record *row)
{
    record_text(row, "modulation", modulations[channel->modulation]);
    record_text(row, "interleaver", interleavers[channel->interleaver]);
    record_text(row, "channel", channels[channel->fading]);
    if (channel->coherence_symbols == COHERENCE_WHOLE_FRAME)
        record_text(row, "coherence", whole_frame);
    else
        record_if_set(row, "coherence", channel->fading == FADING_NONE ? 0 : channel->coherence_symbols);
    record_text(row, "demapper", demappers[channel->demapper]);
}

void link_settings_describe(const link_settings *settings, record *row)
{
    describe_code(settings, row);
    describe_channel(&settings->channel, row);
}
