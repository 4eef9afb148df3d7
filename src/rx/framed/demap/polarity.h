/* Half a turn of BPSK or QPSK inverts every bit. If each check of the code has an even count of bits, that
 * gives another codeword, so the decoder cannot tell a frame that lost its sync word from its inverse. */
#pragma once

#include "rx/framed/frame.h"

typedef enum {
    POLARITY_FROM_DECODING, /* The inverse fails its parity or its CRC. */
    POLARITY_FROM_FILLER,   /* It passes, if the decoder overrules the zeros that shorten the code. */
    POLARITY_FROM_KNOWN_SYMBOLS,
} polarity_source;

polarity_source polarity_source_of(const framed_format *format);

/* `llr` holds those of all the layout's symbols after its first known run, the other known ones included.
 * True if there are enough of those, and they came out as they were sent. */
bool known_symbols_agree(const symbol_frame *layout, const int8_t *llr);

/* False if the decoder overruled more than noise explains, as when it finds a codeword near the inverse of
 * the one sent. `sent` is room for the code's sent bits. */
bool message_explains_llrs(const qcrx_code *code, const waveform_codeword *codeword, uint8_t *sent);

/* Whether the decoder overruled a run of the message's bits. A slip of half a turn leaves such a run, where
 * the inverse of a part of a codeword lies near another, as that of any of CCSDS C2's blocks does. */
bool message_overrules_a_run(const qcrx_code *code, const waveform_codeword *codeword);
