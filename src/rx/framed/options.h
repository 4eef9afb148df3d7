/* The framed waveform as the rest of qcrx sees it: its options, and its entry for the registry. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "options/code_settings.h"
#include "rx/registry.h"

/* But for `code`, all zeros is the default. */
typedef struct {
    code_settings code;
    const char *modulation; /* A liquid-dsp name, or "oqpsk". */
    const char *sync_word;  /* Hexadecimal. */
    uint32_t n_codewords;   /* In a frame. */
    uint32_t n_fill_bits;   /* Zeros after each codeword. */
    uint32_t pilot_spacing; /* Data symbols before each pilot. 0: no pilots. */
    bool randomizer;
    bool long_randomizer; /* Implies a randomiser. */
    bool crc;
    const qcrx_code *open_code; /* No option: that code, if it is open already. */
} framed_options;

#define FRAMED_DEFAULT_MODULATION "qpsk"
#define FRAMED_DEFAULT_SYNC_WORD "034776C7272895B0FCB88938D8D76A4F"
#define FRAMED_DEFAULT_ROLLOFF 0.35

const framed_options *framed_options_of(const waveform_options *signal);

extern const waveform framed_waveform;
extern const transmitter framed_transmitter;
extern const waveform_kind framed_kind;
