/* What a code's parity checks say of each bit, for turbo synchronisation: layered sum-product, whose messages
 * last while the channel's LLRs change under them. The decoders are no use here, as min-sum misjudges the
 * weak messages from which the loop has to start. */
#pragma once

#include "base/arena.h"
#include "qcrx/code.h"
#include "rx/dsp/demod/demodulator.h"

typedef struct {
    const qcrx_code *code;
    size_t max_bits, n_planes, plane_length;
    int32_t *index_of_sent;     /* In the planes, which have a row for each bit of the label. */
    float *channel, *posterior; /* By column: log2 odds. */
    float *messages;            /* By edge: from its check. */
    float *products;            /* By check of one block row. */
} code_aid;

void code_aid_init(code_aid *self, arena *memory, size_t max_symbols);

/* Whether the frame's data are one codeword of `code`, and there is room for it. Accepts NULL. */
bool code_aid_suits(const code_aid *self, const qcrx_code *code, const symbol_frame *frame);

void code_aid_start(code_aid *self, const qcrx_code *code, const symbol_frame *frame, size_t plane_length);

/* Means over the checks of the product of their bits' expected signs, and of its square. They are the same if
 * the LLRs are right, and reach 1 once every check holds. */
typedef struct {
    float found, promised;
} check_agreement;

/* Takes new LLRs and iterates once. */
check_agreement code_aid_iterate(code_aid *self, const int8_t *planes);

/* For each bit of the planes that was sent: the chance of 0 less that of 1, by the checks alone, times
 * `trust`. */
void code_aid_advise(const code_aid *self, float trust, float *priors);

/* Erases the stretches of the latest LLRs that the checks refute. A slip among DVB's parity bits needs it:
 * they are checked only against their neighbours, which slipped with them, so no prior points the way back.
 */
void code_aid_erase_refuted(code_aid *self, int8_t *planes);

/* With no iterating: by how many deviations the checks agree with these expected signs, laid out as the
 * planes. It spoils the iterations so far. */
float code_aid_score(code_aid *self, const float *signs);
float code_aid_score_llrs(code_aid *self, const int8_t *planes);
