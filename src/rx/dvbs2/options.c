#include "rx/dvbs2/options.h"

#include "base/error.h"
#include "base/spelling.h"
#include "rx/dvbs2/scrambling/sequence.h"

#define OPTION(member) FIELD(dvbs2_options, member)

static const option_spec option_table[] = {
    {"payload", OPTION_CHOICE, OPTION(payload), .choices = CHOICES("ts", "bbframe", "gse"), .fallback = "ts",
     .help = "A transport stream, whole BBFRAMEs, or GSE's IP packets as pcap"},
    {"isi", OPTION_UNSIGNED, OPTION(isi), .unit = "N", .help = "The input stream of a multistream carrier"},
    {"gold", OPTION_UNSIGNED, OPTION(gold_code), .unit = "N", .max = DVBS2_MAX_GOLD_CODE, .allows_auto = true,
     .help = "Scrambling code; unless given, it is found from pilots or dummy frames, for which auto waits"},
    {"root", OPTION_UNSIGNED, OPTION(root_code), .unit = "N", .min = 1, .max = DVBS2_N_ROOTS - 1,
     .help = "The same code by its root number, as some lists give it"},
    {0},
};

static qcrx_status choose_scrambling(dvbs2_options *options, const option_set *given)
{
    const char *gold = option_text(given, option_set_lookup(given, "gold"));
    if (!option_given(given, &options->root_code)) {
        options->gold_rule = !gold ? GOLD_PRESUMED : names_equal(gold, "auto") ? GOLD_AWAITED : GOLD_FIXED;
        return QCRX_OK;
    }
    if (gold)
        return FAIL(QCRX_ERR_ARGUMENT, "%s contradicts %s: both name the scrambling code, so give one",
                    option_origin(given, &options->root_code), option_origin(given, &options->gold_code));
    options->gold_rule = GOLD_FIXED;
    if (!dvbs2_gold_of_root(options->root_code, &options->gold_code))
        return FAIL(QCRX_ERR_ARGUMENT, "%s would be Gold code %d, which is past the standard's last",
                    option_origin(given, &options->root_code), DVBS2_MAX_GOLD_CODE + 1);
    return QCRX_OK;
}

static qcrx_status finish_options(void *own, const waveform_options *signal, const option_set *given)
{
    dvbs2_options *options = own;
    options->has_isi = option_given(given, &options->isi);
    if (signal->demapper == DEMAPPER_LIQUID)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "%s is only for `waveform = framed`: liquid-dsp lacks DVB-S2's constellations",
                    option_origin(given, &signal->demapper));
    return choose_scrambling(options, given);
}

static const option_group option_groups[] = {{.title = "DVB-S2", .options = option_table}, {0}};

const waveform_kind dvbs2_kind = {
    .options = {"dvbs2", option_groups, sizeof(dvbs2_options)},
    .stages = &dvbs2_waveform,
    .transmitter = &dvbs2_transmitter,
    .finish_options = finish_options,
};

dvbs2_options dvbs2_options_of(const waveform_options *signal)
{
    return signal->own ? *(const dvbs2_options *)signal->own : (dvbs2_options){0};
}
