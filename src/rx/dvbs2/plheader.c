#include "rx/dvbs2/plheader.h"

#include "base/arith.h"

uint64_t dvbs2_pls_bits(unsigned pls)
{
    static const uint32_t generator[] = {0x55555555, 0x33333333, 0x0F0F0F0F,
                                         0x00FF00FF, 0x0000FFFF, 0xFFFFFFFF};
    uint32_t word = pls >= DVBS2_FIRST_S2X_PLS ? DVBS2_S2X_WORD : 0;
    for (size_t row = 0; row < COUNT_OF(generator); row++)
        if (pls >> (COUNT_OF(generator) - row) & 1)
            word ^= generator[row];

    /* Each bit goes twice; the second time inverted if there are pilots. */
    uint64_t bits = 0;
    for (int i = 31; i >= 0; i--) {
        const unsigned bit = word >> i & 1;
        bits = bits << 2 | bit << 1 | (bit ^ (pls & 1));
    }
    return bits ^ DVBS2_PLS_SCRAMBLING_BITS;
}

void dvbs2_header_symbols(float complex symbols[DVBS2_HEADER_SYMBOLS], unsigned pls)
{
    const uint64_t pls_bits = dvbs2_pls_bits(pls);
    for (unsigned i = 0; i < DVBS2_HEADER_SYMBOLS; i++) {
        const bool bit = i < DVBS2_SOF_SYMBOLS ? DVBS2_SOF_BITS >> (DVBS2_SOF_SYMBOLS - 1 - i) & 1
                                               : pls_bits >> (DVBS2_HEADER_SYMBOLS - 1 - i) & 1;
        const float complex for_zero = i % 2 ? I * DVBS2_PILOT : DVBS2_PILOT; /* pi/2-BPSK */
        symbols[i] = bit ? -for_zero : for_zero;
        if (pls >= DVBS2_FIRST_S2X_PLS && i >= DVBS2_SOF_SYMBOLS)
            symbols[i] *= I;
    }
}
