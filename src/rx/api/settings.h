/* What a user tells a receiver and its context: in flags, an INI file, a test vector's manifest, or names and
 * values. */
#pragma once

#include "options/decoder_settings.h"
#include "rx/pipeline/context.h"
#include "rx/receiver.h"
#include "rx/waveform_settings.h"

typedef struct {
    waveform_settings waveform;
    carrier_selection carriers;
    sample_format format;
    size_t memory_bytes;
} receiver_settings;

typedef struct {
    qcrx_decoder_options decoder;
    double deadline_ms;
} context_settings;

#define DEFAULT_DEADLINE_MS 5

extern const option_spec sample_format_option_table[], carriers_option_table[],
    memory_option_table[];                        /* Over a receiver_settings. */
extern const option_spec deadline_option_table[]; /* Over a context_settings. */

/* Rows for a list of option_group. The first two take the offset of a receiver_settings, and the last that of
 * a context_settings. The signal's options are all of a receiver's that its packets depend on. */
// clang-format off
#define SIGNAL_OPTION_GROUPS(offset) \
    {"Samples", sample_format_option_table, (offset), "rx", NULL}, \
    {"Signal", signal_option_table, (offset) + offsetof(receiver_settings, waveform), "rx", NULL}, \
    {"Demodulation", demodulation_option_table, (offset) + offsetof(receiver_settings, waveform), "rx", NULL}
#define RECEIVER_OPTION_GROUPS(offset) \
    SIGNAL_OPTION_GROUPS(offset), \
    {"Band", carriers_option_table, (offset), "rx", NULL}, \
    {"Queues", memory_option_table, (offset), "rx", NULL}
#define CONTEXT_OPTION_GROUPS(offset) \
    {"Batches", deadline_option_table, (offset), "rx", NULL}, \
    {"Decoding", decoder_option_table, (offset) + offsetof(context_settings, decoder), "decoder", NULL}
// clang-format on

/* Once the options are read, each refuses those that contradict each other, and fills in `options`. Those of
 * a receiver point into `given`. */
qcrx_status receiver_settings_finish(receiver_options *options, receiver_settings *settings,
                                     const option_set *given);
qcrx_status context_settings_finish(context_options *options, context_settings *settings,
                                    const option_set *given);
