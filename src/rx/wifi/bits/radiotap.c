#include "rx/wifi/bits/radiotap.h"

#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "base/bytes.h"

/* They come in this order, each aligned to its widest member. */
typedef enum {
    FIELD_TSFT = 0,
    FIELD_FLAGS = 1,
    FIELD_RATE = 2,
    FIELD_CHANNEL = 3,
    FIELD_DB_SIGNAL = 12,
    FIELD_DB_NOISE = 13,
    FIELD_MCS = 19,
    FIELD_AMPDU = 20,
    FIELD_VHT = 21,
    FIELD_HE = 23,
} radiotap_field;

enum { FIXED_BYTES = 8, LENGTH_AT = 2, PRESENT_AT = 4 };

/* The levels' reference is arbitrary, and ours lies this far below full scale. Nothing is known in dBm. */
static const float FULL_SCALE_DB = 128;

typedef struct {
    uint8_t *bytes; /* Zeros at first. */
    size_t n_bytes;
    uint32_t present;
} header;

static void put(header *to, uint64_t value, size_t n_bytes)
{
    store_le(to->bytes + to->n_bytes, value, n_bytes);
    to->n_bytes += n_bytes;
}

/* Every field's first member is its widest. */
static void start_field(header *to, radiotap_field field, uint64_t value, size_t n_bytes)
{
    to->present |= 1U << field;
    to->n_bytes = round_up(to->n_bytes, n_bytes);
    put(to, value, n_bytes);
}

static unsigned flag(bool is_set, unsigned mask)
{
    return is_set ? mask : 0;
}

static void add_channel(header *to, double frequency_hz)
{
    enum { OFDM = 0x40, BAND_2_GHZ = 0x80, BAND_5_GHZ = 0x100 };
    const double mhz = round(frequency_hz / 1e6);
    if (!(mhz >= 1 && mhz <= UINT16_MAX))
        return;
    start_field(to, FIELD_CHANNEL, (uint64_t)mhz, 2);
    put(to, OFDM | flag(mhz >= 2400 && mhz < 2500, BAND_2_GHZ) | flag(mhz >= 4900 && mhz < 7200, BAND_5_GHZ),
        2);
}

static void add_level(header *to, radiotap_field field, float dbfs)
{
    start_field(to, field, (uint64_t)lroundf(fminf(fmaxf(dbfs + FULL_SCALE_DB, 0), UINT8_MAX)), 1);
}

static void add_ht(header *to, const wifi_ppdu *ppdu)
{
    enum { KNOWN = 0x3F }; /* Width, MCS, guard interval, format, coding and STBC. */
    enum { WIDTH_40 = 0x01, SHORT_GUARD = 0x04, LDPC = 0x10, ONE_STBC_STREAM = 0x20 };
    start_field(to, FIELD_MCS, KNOWN, 1);
    put(to,
        flag(ppdu->width == WIFI_40_MHZ, WIDTH_40) | flag(ppdu->guard == WIFI_SHORT_GUARD, SHORT_GUARD) |
            flag(ppdu->is_ldpc, LDPC) | flag(ppdu->is_stbc, ONE_STBC_STREAM),
        1);
    put(to, ppdu->mcs, 1);
}

static void add_ampdu(header *to, const wifi_record_info *info)
{
    enum { LAST_KNOWN = 0x04, LAST = 0x08 };
    start_field(to, FIELD_AMPDU, info->ampdu_number, 4);
    put(to, flag(info->knows_last, LAST_KNOWN) | flag(info->is_last, LAST), 2);
    put(to, 0, 2);
}

static void add_vht(header *to, const wifi_ppdu *ppdu)
{
    enum { KNOWN = 0x1DD }; /* STBC, the three flags below, width, group and partial AID. */
    enum { SHORT_GUARD = 0x04, DISAMBIGUATION = 0x08, EXTRA_SYMBOL = 0x10, ONE_STREAM = 1 };
    static const uint8_t widths[WIFI_N_WIDTHS] = {0, 1, 4};
    start_field(to, FIELD_VHT, KNOWN, 2);
    put(to,
        flag(ppdu->guard == WIFI_SHORT_GUARD, SHORT_GUARD) | flag(ppdu->disambiguation, DISAMBIGUATION) |
            flag(ppdu->has_extra, EXTRA_SYMBOL),
        1);
    put(to, widths[ppdu->width], 1);
    put(to, ppdu->mcs << 4 | ONE_STREAM, 4); /* A byte for each of four users. */
    put(to, ppdu->is_ldpc, 1);
    put(to, ppdu->group_id, 1);
    put(to, ppdu->partial_aid, 2);
}

static void add_he(header *to, const wifi_ppdu *ppdu)
{
    /* Colour, direction, MCS, DCM, coding, extra segment, STBC and width; then the guard interval. */
    enum { FIRST_KNOWN = 0x43F4, SECOND_KNOWN = 0x0002 };
    enum { UPLINK = 0x80, LDPC = 0x2000, EXTRA_SEGMENT = 0x4000, ONE_STREAM = 1 };
    const unsigned guard_code = ppdu->guard / (2 * WIFI_GUARD), ltf_code = ppdu->he_ltf_size / 2 + 1;
    start_field(to, FIELD_HE, FIRST_KNOWN, 2);
    put(to, SECOND_KNOWN, 2);
    put(to,
        ppdu->bss_colour | flag(ppdu->is_uplink, UPLINK) | ppdu->mcs << 8 | flag(ppdu->is_ldpc, LDPC) |
            flag(ppdu->has_extra, EXTRA_SEGMENT),
        2);
    put(to, 0, 2);
    put(to, ppdu->width | guard_code << 4 | ltf_code << 6, 2);
    put(to, ONE_STREAM, 2);
}

/* TSFT counts microseconds to the first bit of the MPDU, for which the start of the data stands. */
static uint64_t tsft_us(const wifi_record_info *info)
{
    return (info->elapsed_ns + (uint64_t)(info->ppdu->data_start * (1e9 / WIFI_BASE_RATE_HZ)) + 500) / 1000;
}

static size_t write_header(uint8_t *bytes, const wifi_record_info *info)
{
    enum { ENDS_IN_FCS = 0x10, RATE_UNIT_BIT_PER_S = 500000 };
    const wifi_ppdu *ppdu = info->ppdu;
    header to = {.bytes = memset(bytes, 0, WIFI_MAX_RADIOTAP_BYTES), .n_bytes = FIXED_BYTES};
    start_field(&to, FIELD_TSFT, tsft_us(info), 8);
    start_field(&to, FIELD_FLAGS, ENDS_IN_FCS, 1);
    if (ppdu->format == WIFI_LEGACY)
        start_field(&to, FIELD_RATE, (uint64_t)lround(wifi_ppdu_bit_rate(ppdu) / RATE_UNIT_BIT_PER_S), 1);
    add_channel(&to, info->frequency_hz);
    if (info->has_levels) {
        add_level(&to, FIELD_DB_SIGNAL, info->signal_dbfs);
        add_level(&to, FIELD_DB_NOISE, info->noise_dbfs);
    }
    if (ppdu->format == WIFI_HT)
        add_ht(&to, ppdu);
    if (ppdu->is_ampdu)
        add_ampdu(&to, info);
    if (ppdu->format == WIFI_VHT)
        add_vht(&to, ppdu);
    if (ppdu->format == WIFI_HE)
        add_he(&to, ppdu);
    store_le(bytes + LENGTH_AT, to.n_bytes, 2);
    store_le(bytes + PRESENT_AT, to.present, 4);
    return to.n_bytes;
}

void wifi_write_file_header(const packet_writer *packets)
{
    pcap_write_file_header(packets, PCAP_LINK_RADIOTAP, WIFI_MAX_RECORD_BYTES - PCAP_RECORD_HEADER_BYTES,
                           PCAP_NANOSECONDS);
}

void wifi_write_record(const packet_writer *packets, const wifi_record_info *info, const uint8_t *mpdu,
                       size_t n_bytes, uint8_t *room)
{
    uint8_t *packet = room + PCAP_RECORD_HEADER_BYTES;
    const size_t header_bytes = write_header(packet, info);
    memcpy(packet + header_bytes, mpdu, n_bytes);
    pcap_write_record(packets, room, header_bytes + n_bytes, header_bytes, info->time_ns, PCAP_NANOSECONDS);
}
