#include "ldpc/nr/crc.h"

#include <pthread.h>

#include "base/bit_copy.h"
#include "base/bytes.h"

enum { SLICES = 4 };

/* Slicing by four: [i][byte] is the CRC of the byte and i more of zeros. */
static uint32_t tables[NR_CRC_KINDS][SLICES][256];

static void fill_tables(void)
{
    for (qcrx_nr_crc crc = 0; crc <= QCRX_NR_CRC_24B; crc++) {
        const uint32_t polynomial = nr_crc_polynomial(crc); /* It is also x^32. */
        for (unsigned slice = 0; slice < SLICES; slice++)
            for (uint32_t byte = 0; byte < 256; byte++)
                tables[crc][slice][byte] = nr_crc_multiply(polynomial, byte << 8 * slice, polynomial);
    }
}

uint32_t nr_crc_of(qcrx_nr_crc crc, const uint8_t *packed, size_t n_bits)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    uint32_t(*table)[256] = tables[crc], remainder = 0;
    for (; n_bits >= 32; n_bits -= 32, packed += SLICES)
        remainder = table[3][packed[0] ^ remainder >> 24] ^ table[2][packed[1] ^ (uint8_t)(remainder >> 16)] ^
                    table[1][packed[2] ^ (uint8_t)(remainder >> 8)] ^
                    table[0][packed[3] ^ (uint8_t)remainder];
    for (; n_bits >= 8; n_bits -= 8, packed++)
        remainder = remainder << 8 ^ table[0][*packed ^ remainder >> 24];
    return n_bits ? remainder << n_bits ^ table[0][(*packed ^ remainder >> 24) >> (8 - n_bits)] : remainder;
}

void nr_append_crc(qcrx_nr_crc crc, uint8_t *packed, size_t n_bits)
{
    uint8_t remainder[sizeof(uint32_t)];
    store_be(remainder, nr_crc_of(crc, packed, n_bits), sizeof remainder);
    copy_bits(packed, n_bits, remainder, 0, nr_crc_bits(crc));
}
