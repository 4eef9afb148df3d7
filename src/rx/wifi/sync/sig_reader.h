/* A frame's format and header, from the symbols after its L-LTF. */
#pragma once

#include "rx/wifi/format/sig.h"
#include "rx/wifi/sync/preamble.h"

typedef struct {
    wifi_kind kind;
    wifi_ppdu ppdu;
    double frequency; /* To add to the preamble's, in cycles a sample. */
} sig_reading;

sig_reading read_sig_fields(const sig_symbols *symbols);

void add_sig_symbols(sig_symbols *sum, const sig_symbols *copy);
float sig_symbols_likeness(const sig_symbols *a, const sig_symbols *b); /* Their correlation, up to 1. */
