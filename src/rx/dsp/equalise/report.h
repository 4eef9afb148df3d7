/* What the corrector's parts have found, in the user's units. */
#pragma once

#include "rx/channel_report.h"
#include "rx/dsp/equalise/compression.h"
#include "rx/dsp/equalise/equaliser.h"
#include "rx/dsp/equalise/tones.h"

typedef struct {
    double centre;         /* The carrier's, in cycles a symbol. */
    double symbol_rate_hz; /* Negative if the spectrum was mirrored. */
} report_axis;

void report_response(channel_report *report, const equaliser *linear, report_axis axis);
void report_tones(channel_report *report, const tone_canceller *canceller, float carrier_power,
                  report_axis axis);
void report_compression(channel_report *report, const ring_set *rings,
                        const ring_gains *gains); /* Or NULL. */
