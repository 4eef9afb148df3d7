/* Undoes echoes within a few symbols, with liquid-dsp's LMS equaliser: trained on a frame's sync word, then
 * on its own decisions, and at last applied to the whole frame with its weights held still. */
#pragma once

#include "rx/dsp/demod/demodulator.h"

enum { LMS_REACH = 6 }; /* Symbols to each side. */

typedef struct lms_equaliser lms_equaliser; /* Use from one thread at a time. */

lms_equaliser *lms_equaliser_create(void);       /* NULL means out of memory. */
void lms_equaliser_destroy(lms_equaliser *self); /* Accepts NULL. */

/* Replaces `symbols`, which `layout` describes, and which go on for LMS_REACH to each side. They
 * come out off layout->carrier, which must be close. */
void lms_equaliser_run(lms_equaliser *self, const symbol_frame *layout, float complex *symbols);
