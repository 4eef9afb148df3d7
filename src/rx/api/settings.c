#include "rx/api/settings.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/spelling.h"

#define QUOTED(number) #number
#define TEXT_OF(number) QUOTED(number)

const option_spec sample_format_option_table[] = {
    {"format", OPTION_CUSTOM, FIELD(receiver_settings, format), .unit = "FORMAT",
     .parse = sample_format_parse,
     .help = "Such as cf32, ci16, ci8, cu8 or ri8; else the recording's own, the extension's, or cf32"},
    {0},
};

static qcrx_status add_offset(carrier_selection *carriers, const char *text, size_t length)
{
    char number[NUMBER_TEXT_BYTES];
    while (length > 0 && text[length - 1] == ' ')
        length--;
    if (carriers->n_offsets == MAX_CARRIERS)
        return FAIL(QCRX_ERR_ARGUMENT, "at most %d carriers can be received at once", MAX_CARRIERS);
    snprintf(number, sizeof number, "%.*s", (int)length, text);
    double *offset_hz = &carriers->offsets_hz[carriers->n_offsets++];
    if (length >= sizeof number || parse_real(offset_hz, number) != QCRX_OK)
        return FAIL(QCRX_ERR_ARGUMENT, "'%.*s' is no offset in Hz; give all, or a list such as -1.5M,250k",
                    (int)length, text);
    for (const double *earlier = carriers->offsets_hz; earlier < offset_hz; earlier++)
        if (*earlier == *offset_hz)
            return FAIL(QCRX_ERR_ARGUMENT, "the offset %s is listed twice", number);
    return QCRX_OK;
}

static qcrx_status parse_carriers(void *field, const char *text)
{
    carrier_selection *carriers = field;
    *carriers = (carrier_selection){.choice = names_equal(text, "all") ? CARRIERS_ALL : CARRIERS_LISTED};
    for (bool has_more = carriers->choice == CARRIERS_LISTED; has_more; has_more = *text++ == ',') {
        text += strspn(text, " ");
        const size_t length = strcspn(text, ",");
        TRY(add_offset(carriers, text, length));
        text += length;
    }
    return QCRX_OK;
}

const option_spec carriers_option_table[] = {
    {"carriers", OPTION_CUSTOM, FIELD(receiver_settings, carriers), .unit = "all|HZ,HZ...",
     .parse = parse_carriers,
     .help = "Receive every carrier in the samples, or those at these offsets; up to 256 at once"},
    {0},
};

const option_spec memory_option_table[] = {
    {"memory", OPTION_UNSIGNED, FIELD(receiver_settings, memory_bytes), .unit = "BYTES", .min = 1,
     .max = 1e12, .allows_auto = true, .fallback = "auto", .help = "For the queues of samples and frames"},
    {0},
};

const option_spec deadline_option_table[] = {
    {"deadline", OPTION_REAL, FIELD(context_settings, deadline_ms), .unit = "MS", .max = 10000,
     .fallback = TEXT_OF(DEFAULT_DEADLINE_MS),
     .help = "Milliseconds that a frame may wait for its batch to fill"},
    {0},
};

/* A sample rate that was not given, and is not 0, came from a recording. */
static qcrx_status check_rates(const waveform_options *signal, const option_set *given)
{
    if (signal->sample_rate_hz == 0)
        return FAIL(QCRX_ERR_ARGUMENT, "the input does not state its sample rate: give `sample-rate`");
    if (signal->sample_rate_hz >= signal->symbol_rate_hz)
        return QCRX_OK;
    if (option_given(given, &signal->sample_rate_hz))
        return FAIL(QCRX_ERR_ARGUMENT,
                    "%s is below the symbol rate, %.10g Hz; millions are written as in 2.4M",
                    option_origin(given, &signal->sample_rate_hz), signal->symbol_rate_hz);
    return FAIL(QCRX_ERR_ARGUMENT,
                "the symbol rate, %.10g Hz, is above the recording's sample rate, %.10g Hz: check %s",
                signal->symbol_rate_hz, signal->sample_rate_hz,
                option_origin(given, &signal->symbol_rate_hz));
}

qcrx_status receiver_settings_finish(receiver_options *options, receiver_settings *settings,
                                     const option_set *given)
{
    TRY(waveform_settings_finish(&settings->waveform, given));
    TRY(check_rates(&settings->waveform.options, given));
    const double *offset_hz = &settings->waveform.options.frequency_offset_hz;
    const waveform *stages = chosen_waveform(&settings->waveform)->stages;
    if (stages->is_packet_radio && (takes_several(&settings->carriers) || settings->waveform.seeks_carrier))
        return FAIL(QCRX_ERR_ARGUMENT,
                    "%s comes in bursts, which neither a scan nor %s can find: receive one channel, with its "
                    "centre as `frequency-offset`",
                    stages->name,
                    settings->waveform.seeks_carrier ? option_origin(given, offset_hz) : "`carriers`");
    if (takes_several(&settings->carriers) && (*offset_hz != 0 || settings->waveform.seeks_carrier))
        return FAIL(QCRX_ERR_ARGUMENT, "%s picks one carrier, so it cannot go with `carriers`",
                    option_origin(given, offset_hz));
    if (settings->waveform.seeks_carrier)
        settings->carriers.choice = CARRIERS_STRONGEST;
    *options = (receiver_options){
        .carriers = settings->carriers,
        .waveform = stages,
        .signal = settings->waveform.options,
        .format = settings->format == SAMPLE_FORMAT_UNKNOWN ? SAMPLE_CF32 : settings->format,
        .memory_bytes = settings->memory_bytes,
    };
    return QCRX_OK;
}

qcrx_status context_settings_finish(context_options *options, context_settings *settings,
                                    const option_set *given)
{
    TRY(decoder_settings_finish(&settings->decoder, given));
    *options = (context_options){.decoder = settings->decoder, .deadline_s = settings->deadline_ms / 1e3};
    return QCRX_OK;
}
