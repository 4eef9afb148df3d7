#include "rx/wifi/transmit/mpdu_source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/random.h"
#include "rx/wifi/bits/radiotap.h"
#include "rx/wifi/transmit/capture.h"

enum { ADDRESS_BYTES = 6, SERIAL_NUMBER_BYTES = 4, LENGTH_PURPOSE = 0x4C454E47 };
enum {
    ETHERTYPE_IPV4 = 0x0800,
    ETHERTYPE_IPV6 = 0x86DD,
    ETHERTYPE_EXPERIMENTAL = 0x88B5,
    FIRST_ETHERTYPE = 0x600
};

/* A QoS data frame from an access point. */
typedef struct {
    uint8_t frame_control[2], duration[2];
    uint8_t destination[ADDRESS_BYTES], access_point[ADDRESS_BYTES], source[ADDRESS_BYTES];
    uint8_t sequence[2], qos[2];
    uint8_t snap[6], ethertype[2];
} data_header;

static const data_header header_template = {
    .frame_control = {0x88, 0x02},
    .destination = {2, 0, 0, 0, 0, 2}, /* Locally administered, so no maker's. */
    .access_point = {2, 0, 0, 0, 0, 1},
    .source = {2, 0, 0, 0, 0, 1},
    .snap = {0xAA, 0xAA, 0x03},
};

struct mpdu_source {
    payload_reader input;
    uint64_t seed, n_taken;
    wifi_range n_bytes;
    capture_reader *capture;
    bool has_looked; /* At the input's first bytes. Those of plain input wait in `first`. */
    uint8_t first[CAPTURE_MAGIC_BYTES];
    size_t n_first;
    size_t n_held; /* 0 if the next MPDU is still to be made. */
    uint8_t mpdu[WIFI_MAX_MPDU_BYTES];
};

qcrx_status mpdu_source_create(mpdu_source **out, const transmitter_options *options, wifi_range n_bytes)
{
    mpdu_source *source = *out = calloc(1, sizeof *source);
    if (!source)
        return FAIL_OUT_OF_MEMORY();
    source->input = options->input;
    source->seed = options->seed;
    source->n_bytes = n_bytes;
    return QCRX_OK;
}

void mpdu_source_destroy(mpdu_source *source)
{
    if (source)
        capture_reader_close(source->capture);
    free(source);
}

static data_header next_header(const mpdu_source *source, unsigned ethertype)
{
    data_header header = header_template;
    store_le(header.sequence, source->n_taken << 4,
             sizeof header.sequence); /* After the fragment's number. */
    store_be(header.ethertype, ethertype, sizeof header.ethertype);
    return header;
}

static size_t draw_body_bytes(const mpdu_source *source)
{
    const random_words words =
        random_block((random_sequence){source->seed, source->n_taken, LENGTH_PURPOSE}, 0);
    const size_t n_bytes =
        source->n_bytes.first + words.word[0] % (source->n_bytes.last - source->n_bytes.first + 1);
    return n_bytes - sizeof(data_header) - WIFI_FCS_BYTES;
}

static qcrx_status read_body(mpdu_source *source, uint8_t *body, size_t *n_bytes)
{
    memcpy(body, source->first, source->n_first);
    size_t n_read;
    TRY(source->input.read(source->input.context, body + source->n_first, *n_bytes - source->n_first,
                           &n_read));
    *n_bytes = source->n_first + n_read;
    source->n_first = 0;
    return QCRX_OK;
}

static qcrx_status make_data_frame(mpdu_source *source)
{
    const data_header header = next_header(source, ETHERTYPE_EXPERIMENTAL);
    memcpy(source->mpdu, &header, sizeof header);
    uint8_t *body = source->mpdu + sizeof header;
    size_t n_bytes = draw_body_bytes(source);
    if (source->input.read) {
        TRY(read_body(source, body, &n_bytes));
    } else {
        random_fill_bytes(body, n_bytes, (random_sequence){source->seed, source->n_taken, 0});
        store_be(body, source->n_taken, SERIAL_NUMBER_BYTES);
    }
    source->n_held = n_bytes > 0 ? sizeof header + n_bytes : 0;
    return QCRX_OK;
}

/* Writes the header that the packet needs, as an access point would, and takes Ethernet's off the packet. */
static size_t wrap_packet(mpdu_source *source, captured_packet *packet)
{
    if (packet->kind == CAPTURED_MPDU)
        return 0;
    data_header header = next_header(source, packet->bytes[0] >> 4 == 6 ? ETHERTYPE_IPV6 : ETHERTYPE_IPV4);
    if (packet->kind == CAPTURED_ETHERNET) {
        memcpy(header.destination, packet->bytes, ADDRESS_BYTES);
        memcpy(header.source, packet->bytes + ADDRESS_BYTES, ADDRESS_BYTES);
        memcpy(header.ethertype, packet->bytes + ETHERNET_HEADER_BYTES - 2, sizeof header.ethertype);
        packet->bytes += ETHERNET_HEADER_BYTES;
        packet->n_bytes -= ETHERNET_HEADER_BYTES;
    }
    memcpy(source->mpdu, &header, sizeof header);
    const bool has_own_llc = load_be(header.ethertype, sizeof header.ethertype) < FIRST_ETHERTYPE;
    return has_own_llc ? offsetof(data_header, snap) : sizeof header;
}

static qcrx_status copy_captured(mpdu_source *source)
{
    captured_packet packet;
    TRY(capture_reader_next(source->capture, &packet));
    if (!packet.bytes)
        return QCRX_OK;
    const size_t n_header = wrap_packet(source, &packet);
    if (n_header + packet.n_bytes + WIFI_FCS_BYTES > WIFI_MAX_MPDU_BYTES)
        return FAIL(QCRX_ERR_INPUT, "packet %" PRIu64 " of the input is too long for any frame",
                    source->n_taken + 1);
    memcpy(source->mpdu + n_header, packet.bytes, packet.n_bytes);
    source->n_held = n_header + packet.n_bytes;
    return QCRX_OK;
}

static qcrx_status look_at_input(mpdu_source *source)
{
    source->has_looked = true;
    TRY(source->input.read(source->input.context, source->first, sizeof source->first, &source->n_first));
    if (source->n_first < sizeof source->first)
        return QCRX_OK;
    return capture_reader_open(&source->capture, source->input, source->first);
}

static qcrx_status make_next(mpdu_source *source)
{
    if (source->input.read && !source->has_looked)
        TRY(look_at_input(source));
    TRY(source->capture ? copy_captured(source) : make_data_frame(source));
    if (source->n_held > 0) {
        store_le(source->mpdu + source->n_held, wifi_fcs(source->mpdu, source->n_held), WIFI_FCS_BYTES);
        source->n_held += WIFI_FCS_BYTES;
    }
    return QCRX_OK;
}

qcrx_status mpdu_source_peek(mpdu_source *source, wifi_source_mpdu *mpdu)
{
    if (source->n_held == 0)
        TRY(make_next(source));
    *mpdu = (wifi_source_mpdu){source->n_held > 0 ? source->mpdu : NULL, source->n_held, source->n_taken + 1};
    return QCRX_OK;
}

void mpdu_source_take(mpdu_source *source)
{
    source->n_held = 0;
    source->n_taken++;
}
