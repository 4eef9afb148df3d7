#include "station/recorded_signal.h"

#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "base/utc.h"
#include "rx/dvbs2/options.h"
#include "rx/framed/options.h"
#include "rx/wifi/options.h"

/* SigMF has fields for DVB-S2 alone. NULL for another waveform. */
static dvbs2_options *dvbs2_settings(const waveform_settings *settings)
{
    return chosen_waveform(settings) == &dvbs2_kind ? settings->selection.settings : NULL;
}

/* NULL for another waveform, whose output has no place for them. */
static wifi_capture_facts *capture_facts(const waveform_settings *settings)
{
    wifi_options *wifi =
        chosen_waveform(settings) == &wifi_waveform_kind ? settings->selection.settings : NULL;
    return wifi ? &wifi->capture : NULL;
}

void describe_recording(recording_info *recording, const waveform_settings *settings)
{
    const dvbs2_options *dvbs2 = dvbs2_settings(settings);
    recording->sample_rate_hz = settings->options.sample_rate_hz;
    recording->symbol_rate_hz = settings->options.symbol_rate_hz;
    recording->rolloff = settings->options.rolloff;
    recording->gold_code = dvbs2 ? dvbs2->gold_code : 0;
    const wifi_capture_facts *facts = capture_facts(settings);
    if (facts) {
        recording->center_frequency_hz = facts->center_frequency_hz;
        recording->start_time_ns = facts->start_time.follows_clock ? utc_now_ns() : facts->start_time.ns;
    }
}

qcrx_status choose_clock(waveform_settings *settings, const option_set *given, bool is_live, bool is_recorded)
{
    wifi_capture_facts *facts = capture_facts(settings);
    if (facts && is_live && !is_recorded && !option_given(given, &facts->start_time))
        facts->start_time.follows_clock = true;
    if (facts && is_recorded && facts->start_time.follows_clock)
        return FAIL(QCRX_ERR_ARGUMENT, "%s cannot go with `record`: a replay must give the same times",
                    option_origin(given, &facts->start_time));
    return QCRX_OK;
}

static qcrx_status settle_rates(waveform_options *signal, const recording_info *recording)
{
    if (recording->holds_symbols && signal->sample_rate_hz == 0)
        signal->sample_rate_hz = signal->symbol_rate_hz;
    if (recording->holds_symbols && signal->symbol_rate_hz == 0)
        signal->symbol_rate_hz = signal->sample_rate_hz;
    if (signal->sample_rate_hz != 0)
        return QCRX_OK;
    char rate[NUMBER_TEXT_BYTES];
    if (recording->holds_symbols)
        return FAIL(QCRX_ERR_ARGUMENT, "soft symbols do not state their rate: give `sample-rate`, which is "
                                       "that of the symbols; any will decode them");
    if (recording->named_rate_hz != 0)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "the input does not state its sample rate, but its name suggests %.10g Hz: if so, give "
                    "`sample-rate = %s`",
                    recording->named_rate_hz, format_number(rate, recording->named_rate_hz));
    return QCRX_OK;
}

static bool needs_i_and_q(const char *modulation)
{
    return strcasestr(modulation, "qam") ||
           (strcasestr(modulation, "psk") && !strcasestr(modulation, "bpsk") &&
            !text_ends_with(modulation, "psk2"));
}

/* Soft symbols of QPSK are I and Q in turn. */
static qcrx_status check_real_symbols(const receiver_settings *settings)
{
    const waveform_settings *chosen = &settings->waveform;
    if (!sample_format_is_real(settings->format) || chosen->options.sample_rate_hz == 0 ||
        chosen->options.sample_rate_hz != chosen->options.symbol_rate_hz)
        return QCRX_OK;
    const framed_options *framed =
        chosen_waveform(chosen) == &framed_kind ? chosen->selection.settings : NULL;
    if (!dvbs2_settings(chosen) && !(framed && needs_i_and_q(framed->modulation)))
        return QCRX_OK;
    return FAIL(QCRX_ERR_ARGUMENT,
                "%s has one value a symbol, and this signal needs two; if they are I and Q in turn, give "
                "`format = %s`",
                sample_format_name(settings->format),
                sample_format_name(sample_format_twin(settings->format, false)));
}

qcrx_status take_from_recording(receiver_settings *settings, const option_set *given,
                                const recording_info *recording)
{
    waveform_options *signal = &settings->waveform.options;
    dvbs2_options *dvbs2 = dvbs2_settings(&settings->waveform);
    settings->format = recording->format;
    if (!option_given(given, &signal->sample_rate_hz))
        signal->sample_rate_hz = recording->sample_rate_hz;
    if (!option_given(given, &signal->symbol_rate_hz))
        signal->symbol_rate_hz = recording->symbol_rate_hz;
    if (!option_given(given, &signal->rolloff))
        signal->rolloff = recording->rolloff;
    if (dvbs2 && !option_given(given, &dvbs2->gold_code))
        dvbs2->gold_code = recording->gold_code;
    wifi_capture_facts *facts = capture_facts(&settings->waveform);
    if (facts && !option_given(given, &facts->center_frequency_hz))
        facts->center_frequency_hz = recording->center_frequency_hz;
    if (facts && !option_given(given, &facts->start_time))
        facts->start_time.ns = recording->start_time_ns;
    TRY(settle_rates(signal, recording));
    return check_real_symbols(settings);
}
