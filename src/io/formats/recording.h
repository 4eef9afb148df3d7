/* What a recording says about its samples. */
#pragma once

#include <stdint.h>

#include "base/sample_format.h"

/* Zero stands for unknown. */
typedef struct {
    sample_format format;
    double sample_rate_hz;
    double center_frequency_hz;
    uint64_t start_time_ns; /* Of the first sample, since 1970. */
    double symbol_rate_hz;  /* These three are SigMF's dvbs2: fields. */
    double rolloff;
    uint32_t gold_code;
    double named_rate_hz; /* A sample rate in the file's name. It is offered to the user, never assumed. */
    bool holds_symbols;   /* One sample a symbol. */
} recording_info;
