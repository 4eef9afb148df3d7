#include "rx/dvbs2/scrambling/sequence.h"

#include <pthread.h>

#include "base/error.h"

/* Bit i of a register is the sequence's value i steps on. */
enum { SECOND_BIT_LEAD = 131072 };
enum { X_START = 1, X_TAPS = 1 << 7 | 1 };
enum { Y_START = DVBS2_N_ROOTS - 1, Y_TAPS = 1 << 10 | 1 << 7 | 1 << 5 | 1 };

static uint32_t advance_register(uint32_t state, uint32_t taps, size_t n_steps)
{
    for (size_t i = 0; i < n_steps; i++)
        state = state >> 1 | (uint32_t)__builtin_parity(state & taps) << (DVBS2_ROOT_BITS - 1);
    return state;
}

/* Multiplies by powers of z, modulo x's polynomial. */
static uint32_t advance_mask(uint32_t mask, size_t n_steps)
{
    for (size_t i = 0; i < n_steps; i++)
        mask = mask << 1 ^ (mask >> (DVBS2_ROOT_BITS - 1)) * (DVBS2_N_ROOTS | X_TAPS);
    return mask;
}

static scrambling_rule first_rule;
static pthread_once_t first_rule_once = PTHREAD_ONCE_INIT;

static void make_first_rule(void)
{
    first_rule = (scrambling_rule){{1, advance_mask(1, SECOND_BIT_LEAD)},
                                   {Y_START, advance_register(Y_START, Y_TAPS, SECOND_BIT_LEAD)}};
}

scrambling_rule scrambling_rule_first(void)
{
    pthread_once(&first_rule_once, make_first_rule);
    return first_rule;
}

void scrambling_rule_advance(scrambling_rule *rule, size_t n_symbols)
{
    for (int bit = 0; bit < 2; bit++) {
        rule->masks[bit] = advance_mask(rule->masks[bit], n_symbols);
        rule->y[bit] = advance_register(rule->y[bit], Y_TAPS, n_symbols);
    }
}

static uint32_t multiply_masks(uint32_t a, uint32_t b)
{
    uint32_t product = 0;
    for (; b; b >>= 1, a = advance_mask(a, 1))
        product ^= b & 1 ? a : 0;
    return product;
}

/* By squaring, as each status asks for it. From X_START, a value of x is the lowest bit of its mask. */
uint32_t dvbs2_root_of_gold(uint32_t gold_code)
{
    uint32_t mask = 1, root = 0;
    for (uint32_t power = advance_mask(1, 1); gold_code;
         gold_code >>= 1, power = multiply_masks(power, power))
        mask = gold_code & 1 ? multiply_masks(mask, power) : mask;
    for (int bit = 0; bit < DVBS2_ROOT_BITS; bit++, mask = advance_mask(mask, 1))
        root |= (mask & X_START) << bit;
    return root;
}

bool dvbs2_gold_of_root(uint32_t root, uint32_t *gold_code)
{
    uint32_t x = X_START;
    for (uint32_t code = 0; code <= DVBS2_MAX_GOLD_CODE; code++, x = advance_register(x, X_TAPS, 1)) {
        if (x == root) {
            *gold_code = code;
            return true;
        }
    }
    return false;
}

qcrx_status dvbs2_pl_scrambler_init(dvbs2_pl_scrambler *scrambler, uint32_t gold_code)
{
    if (gold_code > DVBS2_MAX_GOLD_CODE)
        return FAIL(QCRX_ERR_ARGUMENT, "Gold code %u is past the last, %d", gold_code, DVBS2_MAX_GOLD_CODE);
    const uint32_t root = dvbs2_root_of_gold(gold_code);
    scrambling_rule rule = scrambling_rule_first();
    for (size_t i = 0; i < DVBS2_MAX_BODY_SYMBOLS; i++, scrambling_rule_advance(&rule, 1)) {
        scrambler->quarter_turns[i] = 0;
        for (int bit = 0; bit < 2; bit++)
            scrambler->quarter_turns[i] |= ((__builtin_parity(root & rule.masks[bit]) ^ rule.y[bit]) & 1)
                                           << bit;
    }
    return QCRX_OK;
}

void dvbs2_pl_scramble(const dvbs2_pl_scrambler *scrambler, float complex *body, size_t n_symbols)
{
    static const float complex turns[] = {1, I, -1, -I};
    for (size_t i = 0; i < n_symbols; i++)
        body[i] *= turns[scrambler->quarter_turns[i]];
}
