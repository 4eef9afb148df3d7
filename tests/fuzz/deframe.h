/* Feeds DVB-S2's deframe stage a run of frames, each after two bytes that give its length. A length of 0 is
 * a lost frame. The header's CRC is mended, or few inputs would get past it. */
#pragma once

#include <string.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "fuzz.h"
#include "rx/dvbs2/stream/bit_layer.h"

static void read_packet(void *checksum, const waveform_packet *packet)
{
    for (size_t i = 0; i < packet->n_bytes; i++)
        *(uint8_t *)checksum ^= packet->bytes[i];
}

static void mend_header(dvbs2_bbframe *frame)
{
    bbheader header;
    for (int tries = 0; tries < UINT8_MAX && !bbheader_parse(&header, frame->bytes, BBFRAME_MAX_BYTES);
         tries++)
        frame->bytes[BBHEADER_BYTES - 1]++;
}

static dvbs2_bit_layer *create_layer(dvbs2_payload payload)
{
    dvbs2_bit_layer *layer = NULL;
    REQUIRE(dvbs2_bit_layer_create(
                &layer, &(waveform_options){.own = &(dvbs2_options){.payload = payload}}) == QCRX_OK);
    return layer;
}

static void deframe_all(dvbs2_bit_layer *layer, const uint8_t *bytes, size_t n_bytes)
{
    static dvbs2_bbframe frame;
    uint8_t checksum = 0;
    const packet_writer packets = {.write = read_packet, .context = &checksum};
    deframe_counters counters = {0};
    for (size_t at = 0; at + sizeof(uint16_t) <= n_bytes; at += frame.n_bytes) {
        const size_t stated = load_be(bytes + at, sizeof(uint16_t));
        at += sizeof(uint16_t);
        frame = (dvbs2_bbframe){.n_bytes = MIN(MIN(stated, n_bytes - at), BBFRAME_MAX_BYTES)};
        memcpy(frame.bytes, bytes + at, frame.n_bytes);
        mend_header(&frame);
        dvbs2_deframe(layer, frame.n_bytes ? &frame : NULL, &packets, &counters);
    }
    dvbs2_deframe_loss(layer, (frame_loss){.is_break = true}, &packets, &counters);
}
