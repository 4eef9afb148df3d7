#include "support/whole_channel.h"

#include "base/error.h"

qcrx_status channel_apply(const channel_options *options, const float complex *symbols, size_t n_symbols,
                          sample_buffer *out)
{
    channel *ch;
    TRY(channel_create(&ch, options, sample_buffer_writer(out)));
    qcrx_status status = channel_send(ch, symbols, n_symbols);
    if (status == QCRX_OK)
        status = channel_finish(ch);
    channel_destroy(ch);
    return status;
}
