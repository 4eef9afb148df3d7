/* Packets -> CRC -> LDPC -> randomiser -> mapper -> sync word and pilots. */
#include "rx/transmitter.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/random.h"
#include "rx/dsp/crc.h"
#include "rx/framed/format.h"

enum { SERIAL_NUMBER_BYTES = 4 };

typedef struct {
    framed_format format;
    transmitter_options options;
    uint64_t n_frames, n_packets;
    size_t message_bytes, codeword_bytes;
    uint8_t *messages, *codewords; /* A frame's. */
} framed_sender;

static void destroy(void *state)
{
    framed_sender *sender = state;
    if (!sender)
        return;
    framed_format_close(&sender->format);
    free(sender->messages);
    free(sender->codewords);
    free(sender);
}

static qcrx_status prepare(framed_sender *sender, const framed_options *options, transmitter_layout *layout)
{
    const framed_format *format = &sender->format;
    TRY(framed_format_open(&sender->format, options));
    *layout = (transmitter_layout){.max_frame_symbols = format->n_symbols,
                                   .offset_quadrature = format->offset_quadrature};
    sender->message_bytes = bytes_for_bits(qcrx_code_message_bits(format->code));
    sender->codeword_bytes = bytes_for_bits(qcrx_code_sent_bits(format->code));
    sender->messages = calloc(format->n_codewords, sender->message_bytes);
    sender->codewords = calloc(format->n_codewords, sender->codeword_bytes);
    return sender->messages && sender->codewords ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

static qcrx_status create(void **state, const waveform_options *signal, const transmitter_options *options,
                          transmitter_layout *layout)
{
    *state = NULL;
    framed_sender *sender = calloc(1, sizeof *sender);
    if (!sender)
        return FAIL_OUT_OF_MEMORY();
    sender->options = *options;
    const qcrx_status status = prepare(sender, framed_options_of(signal), layout);
    if (status == QCRX_OK)
        *state = sender;
    else
        destroy(sender);
    return status;
}

static qcrx_status read_packet(const framed_sender *sender, uint8_t *packet, size_t *n_read)
{
    const transmitter_options *options = &sender->options;
    *n_read = sender->format.packet_bytes;
    if (options->input.read)
        return options->input.read(options->input.context, packet, sender->format.packet_bytes, n_read);
    random_fill_bytes(packet, *n_read, (random_sequence){options->seed, sender->n_packets, 0});
    store_be(packet, sender->n_packets, MIN(*n_read, SERIAL_NUMBER_BYTES));
    return QCRX_OK;
}

/* The frame in which the payload ends is padded with zeros. */
static qcrx_status fill_messages(framed_sender *sender, bool *ended)
{
    const framed_format *format = &sender->format;
    const packet_writer *sent = &sender->options.sent;
    memset(sender->messages, 0, format->n_codewords * sender->message_bytes);
    for (size_t i = 0; i < format->n_codewords; i++, sender->n_packets++) {
        uint8_t *message = sender->messages + i * sender->message_bytes;
        size_t n_read;
        TRY(read_packet(sender, message, &n_read));
        *ended = i == 0 && n_read == 0;
        if (*ended)
            break;
        if (sent->write)
            sent->write(sent->context, &(waveform_packet){.bytes = message, .n_bytes = format->packet_bytes});
        if (format->crc)
            store_be(message + format->packet_bytes, crc32_mpeg(message, format->packet_bytes), CRC32_BYTES);
    }
    return QCRX_OK;
}

static unsigned data_bit(const framed_sender *sender, size_t index)
{
    const framed_format *format = &sender->format;
    const size_t codeword = index / format->filled_codeword_bits, bit = index % format->filled_codeword_bits;
    const bool is_coded = codeword < format->n_codewords && bit < qcrx_code_sent_bits(format->code);
    return format->flips[index] ^
           (is_coded ? get_bit(sender->codewords + codeword * sender->codeword_bytes, bit) : 0);
}

static void map_frame(const framed_sender *sender, float complex *symbols)
{
    const framed_format *format = &sender->format;
    memcpy(symbols, format->sync, format->n_sync_symbols * sizeof *symbols);
    for (size_t pilot = 0; pilot < format->n_pilots; pilot++)
        symbols[framed_pilot_place(format, pilot)] = *framed_pilot(format, pilot);
    for (size_t i = 0, bit = 0; i < format->n_data_symbols; i++) {
        unsigned label = 0;
        for (unsigned b = 0; b < format->constellation.n_bits; b++)
            label = label << 1 | data_bit(sender, bit++);
        symbols[framed_data_place(format, i)] = format->constellation.points[label];
    }
}

static qcrx_status next_frame(void *state, float complex *symbols, size_t *n_symbols)
{
    framed_sender *sender = state;
    *n_symbols = 0;
    bool ended = sender->options.n_frames && sender->n_frames == sender->options.n_frames;
    if (!ended)
        TRY(fill_messages(sender, &ended));
    if (ended)
        return QCRX_OK;
    TRY(qcrx_encode(sender->format.code, sender->messages, sender->format.n_codewords, sender->codewords));
    map_frame(sender, symbols);
    *n_symbols = sender->format.n_symbols;
    sender->n_frames++;
    return QCRX_OK;
}

const transmitter framed_transmitter = {
    .default_rolloff = FRAMED_DEFAULT_ROLLOFF,
    .create = create,
    .destroy = destroy,
    .next_frame = next_frame,
};
