#include "rx/dvbs2/stream/ip_checksum.h"

#include "base/bytes.h"

enum { V4_AT_LENGTH = 2, V4_AT_FRAGMENT = 6, V4_AT_PROTOCOL = 9, V4_AT_ADDRESSES = 12, V4_HEADER_BYTES = 20 };
enum { V6_AT_LENGTH = 4, V6_AT_PROTOCOL = 6, V6_AT_ADDRESSES = 8, V6_HEADER_BYTES = 40 };
enum { ICMP = 1, TCP = 6, UDP = 17, ICMP_V6 = 58 };
enum { UDP_AT_CHECKSUM = 6, LEAST_SEGMENT_BYTES = 8, MORE_FRAGMENTS_AND_OFFSET = 0x3FFF };

/* Of 16-bit words. The one's complement sum is this modulo 65,535. */
static uint64_t sum_of(const uint8_t *bytes, size_t n_bytes)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < n_bytes; i++)
        sum += (unsigned)bytes[i] << (i % 2 ? 0 : 8);
    return sum;
}

static bool holds(uint64_t sum)
{
    return sum != 0 && sum % UINT16_MAX == 0;
}

static bool segment_holds(unsigned protocol, uint64_t address_sum, const uint8_t *segment, size_t n_bytes)
{
    if (n_bytes < LEAST_SEGMENT_BYTES || (protocol == UDP && load_be(segment + UDP_AT_CHECKSUM, 2) == 0))
        return false;
    if (protocol == ICMP)
        return holds(sum_of(segment, n_bytes));
    const uint64_t pseudo_header_sum = address_sum + protocol + n_bytes;
    return (protocol == TCP || protocol == UDP || protocol == ICMP_V6) &&
           holds(pseudo_header_sum + sum_of(segment, n_bytes));
}

static bool v4_holds(const uint8_t *packet, size_t n_bytes)
{
    const size_t header_bytes = 4 * (packet[0] & 0x0FU);
    return header_bytes >= V4_HEADER_BYTES && header_bytes <= n_bytes &&
           load_be(packet + V4_AT_LENGTH, 2) == n_bytes && holds(sum_of(packet, header_bytes)) &&
           !(load_be(packet + V4_AT_FRAGMENT, 2) & MORE_FRAGMENTS_AND_OFFSET) &&
           segment_holds(packet[V4_AT_PROTOCOL],
                         sum_of(packet + V4_AT_ADDRESSES, V4_HEADER_BYTES - V4_AT_ADDRESSES),
                         packet + header_bytes, n_bytes - header_bytes);
}

static bool v6_holds(const uint8_t *packet, size_t n_bytes)
{
    return n_bytes >= V6_HEADER_BYTES && load_be(packet + V6_AT_LENGTH, 2) == n_bytes - V6_HEADER_BYTES &&
           segment_holds(packet[V6_AT_PROTOCOL],
                         sum_of(packet + V6_AT_ADDRESSES, V6_HEADER_BYTES - V6_AT_ADDRESSES),
                         packet + V6_HEADER_BYTES, n_bytes - V6_HEADER_BYTES);
}

bool ip_checksums_vouch(const uint8_t *packet, size_t n_bytes)
{
    const unsigned version = n_bytes > 0 ? packet[0] >> 4 : 0;
    return (version == 4 && v4_holds(packet, n_bytes)) || (version == 6 && v6_holds(packet, n_bytes));
}
