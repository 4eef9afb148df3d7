/* The CRCs of TS 38.212, 5.1. A remainder is kept in the top bits of a word, which is the same as working
 * modulo the polynomial times a power of x, of degree 32. So one arithmetic serves every width. */
#pragma once

#include "base/host_device.h"
#include "qcrx/nr.h"

enum { NR_CRC_KINDS = QCRX_NR_CRC_24B + 1 };

HOST_DEVICE unsigned nr_crc_bits(qcrx_nr_crc crc)
{
    return crc == QCRX_NR_CRC_NONE ? 0 : crc == QCRX_NR_CRC_16 ? 16 : 24;
}

HOST_DEVICE qcrx_nr_crc nr_transport_block_crc(const qcrx_nr_layout *layout)
{
    return layout->n_tb_crc_bits == nr_crc_bits(QCRX_NR_CRC_16) ? QCRX_NR_CRC_16 : QCRX_NR_CRC_24A;
}

/* The one that ends each code block. If there is only one, that is the transport block's. */
HOST_DEVICE qcrx_nr_crc nr_code_block_crc(const qcrx_nr_layout *layout)
{
    return layout->n_code_blocks > 1 ? QCRX_NR_CRC_24B : nr_transport_block_crc(layout);
}

/* Without its top term. With no CRC, every remainder is 0. */
HOST_DEVICE uint32_t nr_crc_polynomial(qcrx_nr_crc crc)
{
    return crc == QCRX_NR_CRC_16    ? 0x10210000
           : crc == QCRX_NR_CRC_24A ? 0x864CFB00
           : crc == QCRX_NR_CRC_24B ? 0x80006300
                                    : 0;
}

HOST_DEVICE uint32_t nr_crc_multiply(uint32_t a, uint32_t b, uint32_t polynomial)
{
    uint32_t product = 0;
    for (unsigned bit = 32; bit-- > 0;)
        product = product << 1 ^ (-(product >> 31) & polynomial) ^ (-(b >> bit & 1) & a);
    return product;
}

/* What a remainder becomes when that many zeros follow. The CRC of a block is the XOR of its parts' CRCs,
 * each so moved to the block's end. It squares and multiplies. */
HOST_DEVICE uint32_t nr_crc_after_zeros(qcrx_nr_crc crc, uint32_t remainder, size_t n_zeros)
{
    const uint32_t polynomial = nr_crc_polynomial(crc);
    for (uint32_t power = 2; n_zeros > 0; n_zeros /= 2, power = nr_crc_multiply(power, power, polynomial))
        if (n_zeros % 2)
            remainder = nr_crc_multiply(remainder, power, polynomial);
    return remainder;
}

#ifdef __cplusplus
extern "C" {
#endif

/* The CRC of packed bits, in the top bits. It is 0 for a block that ends with its own CRC. */
uint32_t nr_crc_of(qcrx_nr_crc crc, const uint8_t *packed, size_t n_bits);
void nr_append_crc(qcrx_nr_crc crc, uint8_t *packed, size_t n_bits);

#ifdef __cplusplus
}
#endif
