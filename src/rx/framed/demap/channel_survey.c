/* Measures the channel on a frame, for the status. */
#include <math.h>

#include "base/arith.h"
#include "rx/framed/demap/readings.h"
#include "rx/framed/demap/steady.h"

enum { FILL_SHARE = 8, LEAST_FILL_BYTES = 4 }; /* One byte in so many, and more than chance. */

/* Whether one value makes up much of the messages that decoded, as on an idle link. */
static bool holds_fill(const framed_format *format, const waveform_frame *frame)
{
    size_t counts[UINT8_MAX + 1] = {0}, n_bytes = 0, most = 0;
    for (size_t i = 0; i < frame->n_codewords; i++)
        for (size_t byte = 0; frame->codewords[i].good && byte < format->packet_bytes; byte++, n_bytes++) {
            const size_t count = ++counts[frame->codewords[i].message[byte]];
            most = MAX(most, count);
        }
    return most > MAX(n_bytes / FILL_SHARE, LEAST_FILL_BYTES);
}

/* Patterns in the data would be taken for the channel. Over fill, the short randomiser is one itself. */
static bool is_data_white(const framed_format *format, const waveform_frame *frame)
{
    return format->has_long_randomiser || (format->is_randomised && !holds_fill(format, frame));
}

void framed_survey(framed_demapper *self, framed_frame *frame)
{
    if (!is_data_white(self->word->format, &frame->base) || frame->word != WORD_CLEAR ||
        !isfinite(frame->first_esn0_db))
        return;
    frame->attempt = (framed_attempt){READ_IN_CHAIN, 0};
    steady_frame(self->word->format, frame, frame->curve);
    symbol_frame layout;
    double lost_frequency;
    if (framed_take_symbols(self, frame, &layout, &lost_frequency))
        corrector_survey(self->corrector, self->demodulator, &layout, self->llr,
                         frame->sync.mirrored ? -frame->symbol_rate_hz : frame->symbol_rate_hz,
                         &frame->base.channel);
}
