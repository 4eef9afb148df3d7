#include "rx/dvbs2/plheader.h"

#include "base/arith.h"
#include "base/error.h"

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

/* The two m-sequences of clause 5.5.4. Bit i of a register is the sequence's value i steps on. */
enum { REGISTER_BITS = 18, SECOND_BIT_LEAD = 131072 };
enum { X_START = 1, X_TAPS = 1 << 7 | 1 };
enum { Y_START = (1 << REGISTER_BITS) - 1, Y_TAPS = 1 << 10 | 1 << 7 | 1 << 5 | 1 };

static uint32_t advance(uint32_t state, uint32_t taps, uint32_t n_steps)
{
    for (uint32_t i = 0; i < n_steps; i++)
        state = state >> 1 | (uint32_t)__builtin_parity(state & taps) << (REGISTER_BITS - 1);
    return state;
}

static void add_gold_sequence(dvbs2_pl_scrambler *scrambler, uint32_t gold_code, uint32_t lead,
                              unsigned weight)
{
    uint32_t x = advance(X_START, X_TAPS, gold_code + lead);
    uint32_t y = advance(Y_START, Y_TAPS, lead);
    for (size_t i = 0; i < DVBS2_MAX_BODY_SYMBOLS; i++) {
        scrambler->quarter_turns[i] += weight * ((x ^ y) & 1);
        x = advance(x, X_TAPS, 1);
        y = advance(y, Y_TAPS, 1);
    }
}

qcrx_status dvbs2_pl_scrambler_init(dvbs2_pl_scrambler *scrambler, uint32_t gold_code)
{
    if (gold_code > DVBS2_MAX_GOLD_CODE)
        return FAIL(QCRX_ERR_ARGUMENT, "Gold code %u is past the last, %d", gold_code, DVBS2_MAX_GOLD_CODE);
    *scrambler = (dvbs2_pl_scrambler){0};
    add_gold_sequence(scrambler, gold_code, 0, 1);
    add_gold_sequence(scrambler, gold_code, SECOND_BIT_LEAD, 2);
    return QCRX_OK;
}

void dvbs2_pl_scramble(const dvbs2_pl_scrambler *scrambler, float complex *body, size_t n_symbols)
{
    static const float complex turns[] = {1, I, -1, -I};
    for (size_t i = 0; i < n_symbols; i++)
        body[i] *= turns[scrambler->quarter_turns[i]];
}
