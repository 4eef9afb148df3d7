/* One subchannel's legacy preamble: its timing, its carrier, its channel, and the symbols that follow it. */
#pragma once

#include "rx/dsp/fft_bank.h"
#include "rx/wifi/format/ppdu.h"
#include "rx/wifi/sync/stf_detector.h"

enum {
    PREAMBLE_SEARCH_SAMPLES = 48, /* To each side of a candidate. */
    SIG_SYMBOLS = 4,              /* L-SIG and the three after it, which hold any format's header. */
    SIG_HIGHEST_TONE = 28,
    SIG_TONES = 2 * SIG_HIGHEST_TONE + 1,
};

typedef struct {
    long start;       /* Of the L-STF, by the strongest path. */
    float fraction;   /* Of a sample, to add to that. */
    double frequency; /* In cycles a sample. */
} preamble_timing;

/* Each tone times its channel's conjugate, over the noise. So the copies of a wide frame can be added. */
typedef struct {
    float complex tones[SIG_SYMBOLS][SIG_TONES];
} sig_symbols;

typedef struct {
    float power;                   /* Of a sample. */
    float snr;                     /* A tone's Es/N0, as a ratio, up to a limit. */
    bool is_plausible, is_certain; /* That this is an L-LTF. */
    sig_symbols sig;
} preamble;

typedef struct preamble_reader preamble_reader; /* Work space for one thread. */

preamble_reader *preamble_reader_create(const fft_bank *ffts); /* NULL means out of memory. */
void preamble_reader_destroy(preamble_reader *self);           /* Accepts NULL. */

/* Times the L-LTF that should follow a candidate. False if nothing there is like one. */
bool preamble_time(const preamble_reader *self, const float complex *samples, const stf_candidate *candidate,
                   preamble_timing *timing);

void preamble_read(preamble_reader *self, const float complex *samples, const preamble_timing *timing,
                   preamble *out);
