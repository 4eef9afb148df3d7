/* What one thread needs to demap the frames of one format. */
#pragma once

#include "rx/dsp/equalise/corrector.h"
#include "rx/framed/demap/demap.h"
#include "rx/framed/demap/lms_equaliser.h"
#include "rx/framed/demap/offset_carrier.h"
#include "rx/framed/demap/polarity.h"
#include "rx/framed/demap/restorer.h"

struct framed_demapper {
    const sync_word *word;
    symbol_frame layout; /* With the next sync word. */
    known_run *known, late_known[2];
    demodulator *demodulator;
    corrector *corrector;
    lms_equaliser *lms;
    offset_carrier *offset;
    word_restorer *restorer;
    polarity_source polarity;
    float complex *padded_symbols, *steady_samples, *quadrature;
    int8_t *llr; /* Of the whole frame, and still randomised. */
    demodulator_result result;
};

/* Shannon's limit, in one dimension for a real constellation and else in two. */
float framed_least_esn0(const framed_format *format);

/* Whether the constellation is real, and the frame's samples have no Q either. */
bool framed_is_real(const framed_demapper *self, const framed_frame *frame);
