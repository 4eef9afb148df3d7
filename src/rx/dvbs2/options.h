/* DVB-S2 as the rest of qcrx sees it: its options, and its entry for the registry. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "rx/registry.h"

typedef enum { DVBS2_PAYLOAD_TS, DVBS2_PAYLOAD_BBFRAME, DVBS2_PAYLOAD_GSE } dvbs2_payload;

/* How the receiver treats `gold_code`. */
typedef enum {
    GOLD_FIXED,
    GOLD_PRESUMED, /* It holds until pilots or a dummy frame show another. */
    GOLD_AWAITED,  /* The same, and the first frames wait for those. */
} gold_rule;

/* All zeros is the default, but for the rule. */
typedef struct {
    uint32_t gold_code;
    uint32_t root_code; /* Only as it was given: gold_code follows it. */
    gold_rule gold_rule;
    dvbs2_payload payload;
    bool has_isi; /* Keep only the input stream `isi`. */
    uint8_t isi;
} dvbs2_options;

dvbs2_options dvbs2_options_of(const waveform_options *signal);

extern const waveform dvbs2_waveform;
extern const transmitter dvbs2_transmitter;
extern const waveform_kind dvbs2_kind;
