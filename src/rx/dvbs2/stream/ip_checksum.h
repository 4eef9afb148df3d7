/* The Internet checksum (RFC 1071), as a witness that an IP packet is whole. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* True only for TCP, UDP or ICMP directly in IPv4 or IPv6, if the length is right and every checksum holds. A
 * fragment, or UDP with no checksum, has nothing that covers its data. */
bool ip_checksums_vouch(const uint8_t *packet, size_t n_bytes);
