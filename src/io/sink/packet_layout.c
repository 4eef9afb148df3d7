#include "io/sink/packet_layout.h"

#include "base/error.h"
#include "io/formats/gnuradio.h"

enum { JOINED_BYTES = 7 * 188 };

qcrx_status packet_layout_parse(byte_sink *out, const sink_options *options)
{
    TRY(byte_sink_parse(out, options));
    if (out->place.has_tags)
        return FAIL(QCRX_ERR_ARGUMENT, "%s: ?tags is for samples; for packets there is ?pdu",
                    out->place.name);
    out->options.is_paced = true;
    return QCRX_OK;
}

packet_layout packet_layout_of(const byte_sink *out, bool joins_packets)
{
    packet_layout layout = {.header_bytes = out->place.sends_pdus ? PDU_HEADER_BYTES : 0};
    if (out->driver->best_message_bytes == 0)
        layout.batch_bytes = PACKET_STREAM_BYTES;
    else if (joins_packets)
        layout.batch_bytes = JOINED_BYTES;
    return layout;
}

void packet_layout_write_header(const packet_layout *layout, uint8_t *message, size_t n_bytes)
{
    if (layout->header_bytes > 0)
        pdu_header_write(message, (uint32_t)n_bytes);
}
