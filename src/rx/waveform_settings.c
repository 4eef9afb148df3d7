#include "rx/waveform_settings.h"

#include "base/error.h"
#include "base/spelling.h"

#define OPTION(member) FIELD(waveform_settings, options.member)

const option_spec signal_option_table[] = {
    {"waveform", OPTION_VARIANT, FIELD(waveform_settings, selection), .variants = waveform_registry,
     .fallback = "dvbs2", .help = "The kind of signal; each has options of its own"},
    {"sample-rate", OPTION_REAL, OPTION(sample_rate_hz), .unit = "HZ", .min = 1e-3, .max = 1e12,
     .help = "Samples a second"},
    {"symbol-rate", OPTION_REAL, OPTION(symbol_rate_hz), .unit = "HZ", .min = 1e-3, .max = 1e12,
     .allows_auto = true, .help = "Symbols a second; equal to the sample rate, the samples are bare symbols"},
    {"rolloff", OPTION_REAL, OPTION(rolloff), .unit = "R", .min = 0.05, .max = 1, .allows_auto = true,
     .help = "Of the root-raised-cosine pulse"},
    {"frequency-offset", OPTION_REAL, OPTION(frequency_offset_hz), .unit = "HZ", .min = -1e12, .max = 1e12,
     .allows_auto = true,
     .help = "Where the carrier lies above the centre of the samples; auto receives the strongest"},
    {0},
};

const option_spec demodulation_option_table[] = {
    {"frontend", OPTION_CHOICE, OPTION(frontend), .choices = CHOICES("auto", "liquid", "fast", "gpu"),
     .fallback = "auto",
     .help = "liquid-dsp's filters, vectorised twins, or the GPU's (dvbs2 only); auto goes by the rate"},
    {"demapper", OPTION_CHOICE, OPTION(demapper), .choices = CHOICES("exact", "liquid"), .fallback = "exact",
     .help = "LLRs from the measured noise, or liquid-dsp's soft bits (framed waveform only)"},
    {0},
};

const waveform_kind *chosen_waveform(const waveform_settings *settings)
{
    return (const waveform_kind *)settings->selection.variant;
}

qcrx_status waveform_settings_finish(waveform_settings *settings, const option_set *given)
{
    const waveform_kind *kind = chosen_waveform(settings);
    TRY(option_refuse_other_variants(given, &settings->selection));
    const char *offset = option_text(given, option_set_lookup(given, "frequency-offset"));
    settings->seeks_carrier = offset && names_equal(offset, "auto");
    settings->options.own = settings->selection.settings;
    return kind->finish_options
               ? kind->finish_options(settings->selection.settings, &settings->options, given)
               : QCRX_OK;
}
