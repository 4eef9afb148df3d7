/* Random bits in a PLFRAME, as track would hand it to demap, beside what an ideal receiver makes of it. */
#pragma once

#include "rx/dvbs2/frame.h"
#include "support/symbol_channel.h"

typedef struct {
    dvbs2_frame frame; /* With the next header, and the true carrier. */
    uint8_t bits[DVBS2_NORMAL_BITS / 8];
    double ideal_information; /* As llr_information. */
} sent_plframe;

void send_plframe(sent_plframe *sent, const dvbs2_mode *mode, const symbol_channel *channel);

/* The same with a codeword of `code`, which demap may then consult. NULL gives random bits. */
void send_coded_plframe(sent_plframe *sent, const dvbs2_mode *mode, const qcrx_code *code,
                        const symbol_channel *channel);
