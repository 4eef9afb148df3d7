/* A delimiter's bits: 0 is EOF, 2 and 3 are the top of the length, 4 to 15 its low twelve, 16 to 23 a CRC. */
#include "rx/wifi/bits/mpdu.h"

#include "base/bytes.h"
#include "rx/dsp/crc.h"
#include "rx/wifi/format/sig.h"

enum { FIELD_BITS = 16, LOW_LENGTH_BITS = 12, CRC_AT = 2, SIGNATURE_AT = 3 };

uint32_t wifi_fcs(const uint8_t *bytes, size_t n_bytes)
{
    return crc32_ieee(bytes, n_bytes);
}

bool wifi_fcs_holds(const uint8_t *mpdu, size_t n_bytes)
{
    return n_bytes >= WIFI_MIN_MPDU_BYTES && wifi_fcs(mpdu, n_bytes - WIFI_FCS_BYTES) ==
                                                 load_le(mpdu + n_bytes - WIFI_FCS_BYTES, WIFI_FCS_BYTES);
}

void wifi_write_delimiter(uint8_t *bytes, size_t n_mpdu_bytes, bool is_eof)
{
    const uint64_t fields =
        is_eof | n_mpdu_bytes >> LOW_LENGTH_BITS << 2 | (n_mpdu_bytes & WIFI_MAX_HT_AGGREGATED_BYTES) << 4;
    store_le(bytes, fields, FIELD_BITS / 8);
    bytes[CRC_AT] = wifi_crc8(fields, FIELD_BITS);
    bytes[SIGNATURE_AT] = WIFI_DELIMITER_SIGNATURE;
}

bool wifi_read_delimiter(const uint8_t *bytes, bool is_ht, wifi_delimiter *delimiter)
{
    const uint64_t fields = load_le(bytes, FIELD_BITS / 8);
    if (bytes[SIGNATURE_AT] != WIFI_DELIMITER_SIGNATURE || bytes[CRC_AT] != wifi_crc8(fields, FIELD_BITS))
        return false;
    *delimiter = (wifi_delimiter){.n_bytes = fields >> 4 | (is_ht ? 0 : (fields >> 2 & 3) << LOW_LENGTH_BITS),
                                  .is_eof = !is_ht && fields & 1};
    return true;
}
