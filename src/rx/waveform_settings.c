#include "rx/waveform_settings.h"

#include "base/error.h"
#include "rx/dvbs2/plheader.h"

#define OPTION(member) FIELD(waveform_settings, options.member)

const option_spec signal_option_table[] = {
    {"waveform", OPTION_CHOICE, FIELD(waveform_settings, choice), .choices = CHOICES("dvbs2", "framed"),
     .fallback = "dvbs2", .help = "DVB-S2, or frames of a sync word and any code"},
    {"sample-rate", OPTION_REAL, OPTION(sample_rate_hz), .unit = "HZ", .min = 1e-3, .max = 1e12,
     .help = "Samples a second"},
    {"symbol-rate", OPTION_REAL, OPTION(symbol_rate_hz), .unit = "HZ", .min = 1e-3, .max = 1e12,
     .allows_auto = true, .help = "Symbols a second; equal to the sample rate, the samples are bare symbols"},
    {"rolloff", OPTION_REAL, OPTION(rolloff), .unit = "R", .min = 0.05, .max = 1, .allows_auto = true,
     .help = "Of the root-raised-cosine pulse"},
    {"frequency-offset", OPTION_REAL, OPTION(frequency_offset_hz), .unit = "HZ", .min = -1e12, .max = 1e12,
     .help = "Where the carrier lies above the centre of the samples"},
    {0},
};

const option_spec dvbs2_option_table[] = {
    {"payload", OPTION_CHOICE, OPTION(dvbs2.payload), .choices = CHOICES("ts", "bbframe", "gse"),
     .fallback = "ts", .help = "A transport stream, whole BBFRAMEs, or GSE's IP packets as pcap"},
    {"isi", OPTION_UNSIGNED, OPTION(dvbs2.isi), .unit = "N",
     .help = "The input stream of a multistream carrier"},
    {"gold", OPTION_UNSIGNED, OPTION(dvbs2.gold_code), .unit = "N", .max = DVBS2_MAX_GOLD_CODE,
     .help = "Gold code of the physical-layer scrambler"},
    {0},
};

const option_spec framed_option_table[] = {
    {"modulation", OPTION_TEXT, OPTION(framed.modulation), .unit = "NAME",
     .fallback = FRAMED_DEFAULT_MODULATION,
     .help = "A coherent modem of liquid-dsp, such as bpsk, psk8, qam16 or apsk32; or oqpsk"},
    {"sync-word", OPTION_TEXT, OPTION(framed.sync_word), .unit = "HEX", .fallback = FRAMED_DEFAULT_SYNC_WORD,
     .help = "What each frame starts with"},
    {"codewords", OPTION_UNSIGNED, OPTION(framed.n_codewords), .unit = "N", .min = 1, .max = 64,
     .fallback = "1", .help = "Codewords in a frame"},
    {"fill-bits", OPTION_UNSIGNED, OPTION(framed.n_fill_bits), .unit = "N", .max = 64,
     .help = "Zeros after each codeword"},
    {"pilot-spacing", OPTION_UNSIGNED, OPTION(framed.pilot_spacing), .unit = "N", .max = 1 << 16,
     .help = "Put a pilot symbol after every N data symbols; 0 is none"},
    {"randomizer", OPTION_SWITCH, OPTION(framed.randomizer),
     .help = "Add CCSDS's pseudo-random sequence of 255 bits to the data"},
    {"long-randomizer", OPTION_SWITCH, OPTION(framed.long_randomizer),
     .help = "Add its newer sequence of 131071 bits instead"},
    {"crc", OPTION_SWITCH, OPTION(framed.crc), .help = "End each message with a CRC-32"},
    {0},
};

const option_spec demodulation_option_table[] = {
    {"frontend", OPTION_CHOICE, OPTION(frontend), .choices = CHOICES("auto", "liquid", "fast"),
     .fallback = "auto",
     .help = "liquid-dsp's filters, or vectorised twins; auto takes liquid up to 4 Msymbol/s"},
    {"demapper", OPTION_CHOICE, OPTION(demapper), .choices = CHOICES("exact", "liquid"), .fallback = "exact",
     .help = "LLRs from the measured noise, or liquid-dsp's soft bits (framed waveform only)"},
    {0},
};

qcrx_status waveform_settings_finish(waveform_settings *settings, const option_set *given)
{
    waveform_options *options = &settings->options;
    options->dvbs2.has_isi = option_given(given, &options->dvbs2.isi);
    if (settings->choice == WAVEFORM_FRAMED)
        return option_refuse_table(given, dvbs2_option_table, settings, ONLY_FOR_DVBS2);
    if (options->demapper == DEMAPPER_LIQUID)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "%s is only for --waveform framed: liquid-dsp lacks DVB-S2's constellations",
                    option_origin(given, &options->demapper));
    TRY(option_refuse_table(given, code_option_table, &options->framed.code, ONLY_FOR_FRAMED));
    return option_refuse_table(given, framed_option_table, settings, ONLY_FOR_FRAMED);
}
