#include "rx/dvbs2/stream/bbframe.h"

#include <pthread.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "rx/dsp/crc.h"

enum { AT_MATYPE = 0, AT_ISI = 1, AT_UPL = 2, AT_DFL = 4, AT_SYNC = 6, AT_SYNCD = 7, AT_CRC = 9 };
enum {
    KIND_SHIFT = 6,
    SINGLE_STREAM = 0x20,
    CONSTANT_CODING = 0x10,
    ISSY = 0x08,
    NPD = 0x04,
    ROLLOFF = 0x03
};

enum { NORMAL_MODE = 0, HIGH_EFFICIENCY_MODE = 1 }; /* XORed into the CRC-8. */

static unsigned mode_of(const uint8_t *frame)
{
    return crc8_dvb(frame, AT_CRC) ^ frame[AT_CRC];
}

static bool passes_crc(const uint8_t *frame)
{
    const unsigned mode = mode_of(frame);
    return mode == NORMAL_MODE ||
           (mode == HIGH_EFFICIENCY_MODE && frame[AT_MATYPE] >> KIND_SHIFT == BB_GSE_HIGH_EFFICIENCY);
}

bool bbheader_parse(bbheader *header, const uint8_t *frame, size_t n_bytes)
{
    if (n_bytes < BBHEADER_BYTES || !passes_crc(frame))
        return false;
    const uint8_t type = frame[AT_MATYPE];
    *header = (bbheader){
        .kind = (bb_stream_kind)(type >> KIND_SHIFT),
        .single_stream = type & SINGLE_STREAM,
        .constant_coding = type & CONSTANT_CODING,
        .has_issy = type & ISSY,
        .nulls_deleted = type & NPD,
        .rolloff_code = type & ROLLOFF,
        .isi = frame[AT_ISI],
        .packet_bits = (uint16_t)load_be(frame + AT_UPL, 2),
        .data_bits = (uint16_t)load_be(frame + AT_DFL, 2),
        .sync_byte = frame[AT_SYNC],
        .first_packet_bit = (uint16_t)load_be(frame + AT_SYNCD, 2),
    };
    return header->data_bits <= 8 * (n_bytes - BBHEADER_BYTES);
}

const char *bbheader_flaw(const uint8_t *frame)
{
    if (passes_crc(frame))
        return "the data field length (DFL) is more than the frame holds";
    if (mode_of(frame) == HIGH_EFFICIENCY_MODE)
        return "they are in high-efficiency mode (CRC-8 XORed with 1), which DVB-S2X has only for GSE";
    return "their CRC-8 is wrong, so the sender does not frame or scramble its data as the standard does";
}

void bbheader_write(const bbheader *header, uint8_t *frame)
{
    frame[AT_MATYPE] = header->kind << KIND_SHIFT | header->single_stream * SINGLE_STREAM |
                       header->constant_coding * CONSTANT_CODING | header->has_issy * ISSY |
                       header->nulls_deleted * NPD | header->rolloff_code;
    frame[AT_ISI] = header->isi;
    store_be(frame + AT_UPL, header->packet_bits, 2);
    store_be(frame + AT_DFL, header->data_bits, 2);
    frame[AT_SYNC] = header->sync_byte;
    store_be(frame + AT_SYNCD, header->first_packet_bit, 2);
    frame[AT_CRC] = crc8_dvb(frame, AT_CRC) ^
                    (header->kind == BB_GSE_HIGH_EFFICIENCY ? HIGH_EFFICIENCY_MODE : NORMAL_MODE);
}

static uint8_t scrambling[BBFRAME_MAX_BYTES];
static pthread_once_t scrambling_once = PTHREAD_ONCE_INIT;

/* 1 + x^14 + x^15, with stage 1 in bit 14 and stage 15 in bit 0. */
static void fill_scrambling(void)
{
    unsigned stages = 0x4A80; /* 100101010000000 */
    for (size_t i = 0; i < 8 * sizeof scrambling; i++) {
        const unsigned bit = (stages ^ stages >> 1) & 1;
        stages = stages >> 1 | bit << 14;
        xor_bit(scrambling, i, bit);
    }
}

void bbframe_scramble(uint8_t *out, const uint8_t *in, size_t n_bytes)
{
    pthread_once(&scrambling_once, fill_scrambling);
    for (size_t i = 0; i < n_bytes; i++)
        out[i] = in[i] ^ scrambling[i];
}
