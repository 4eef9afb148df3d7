#include "rx/wifi/bits/bcc.h"

#include <string.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "rx/wifi/bits/viterbi.h"
#include "rx/wifi/format/interleaver.h"

enum {
    MAX_UNPUNCTURED_BITS = 2 * WIFI_MAX_BCC_SYMBOL_BITS * 5 / 6, /* In a symbol. */
    MAX_SIG_TONES = 52,
    MAX_SIG_SYMBOLS = 2,
};

static const unsigned GENERATORS[2] = {0133, 0171}; /* The top bit of seven taps the newest. */

/* Which of the coded bits are sent, over and over. */
static const char *const PUNCTURING[WIFI_N_RATES] = {
    [WIFI_RATE_1_2] = "11",
    [WIFI_RATE_2_3] = "1110",
    [WIFI_RATE_3_4] = "111001",
    [WIFI_RATE_5_6] = "1110011001",
};

/* Output 0 or 1 for data bit `index`. Reads no byte beyond that bit's. */
static unsigned coded_bit(const uint8_t *bytes, size_t index, unsigned output)
{
    const unsigned recent = (unsigned)bytes[index / 8] << 8 | (index >= 8 ? bytes[index / 8 - 1] : 0);
    return (unsigned)__builtin_parity(recent >> (index % 8 + 8 - WIFI_TAIL_BITS) & GENERATORS[output]);
}

void wifi_bcc_encode(const uint8_t *bytes, size_t n_bits, uint8_t *coded)
{
    for (size_t i = 0; i < 2 * n_bits; i++)
        coded[i] = (uint8_t)coded_bit(bytes, i / 2, i % 2);
}

void wifi_bcc_places(const wifi_tone_plan *plan, unsigned bits_per_tone, wifi_code_rate rate,
                     uint16_t *places)
{
    const uint16_t *map = wifi_interleaver(plan, bits_per_tone);
    const uint16_t *end = map + (size_t)plan->n_data * bits_per_tone;
    for (uint16_t place = 0; map < end;)
        for (const char *is_sent = PUNCTURING[rate]; *is_sent; is_sent++, place++)
            if (*is_sent == '1')
                places[*map++] = place;
}

static void find_places(const wifi_ppdu *ppdu, uint16_t places[WIFI_MAX_BCC_SYMBOL_BITS])
{
    wifi_bcc_places(wifi_tones(ppdu->format, ppdu->width), ppdu->bits_per_tone, ppdu->rate, places);
}

uint64_t wifi_decode_sig(const int8_t *llr, size_t n_symbols, size_t n_data_tones)
{
    const wifi_tone_plan *plan =
        wifi_tones(n_data_tones == MAX_SIG_TONES ? WIFI_HT : WIFI_LEGACY, WIFI_20_MHZ);
    const uint16_t *map = wifi_interleaver(plan, 1);
    int8_t in_order[MAX_SIG_SYMBOLS * MAX_SIG_TONES];
    for (size_t first = 0; first < n_symbols * n_data_tones; first += n_data_tones)
        for (size_t k = 0; k < n_data_tones; k++)
            in_order[first + k] = llr[first + map[k]];

    uint8_t bytes[sizeof(uint64_t)] = {0};
    viterbi decoder;
    viterbi_start(&decoder, bytes);
    viterbi_add(&decoder, in_order, n_symbols * n_data_tones / 2);
    viterbi_finish(&decoder);
    return load_le(bytes, sizeof bytes);
}

void wifi_bcc_decode(const wifi_ppdu *ppdu, const int8_t *llr, uint8_t *scrambled)
{
    uint16_t places[WIFI_MAX_BCC_SYMBOL_BITS] = {0};
    find_places(ppdu, places);
    const size_t n_coded = ppdu->coded_bits_per_symbol, n_data = ppdu->data_bits_per_symbol;
    const size_t n_bits = ppdu->tail_bit + WIFI_TAIL_BITS;
    /* Six symbols hold whole blocks at any rate. The punctured places stay 0. */
    const size_t n_round_bits = MIN(VITERBI_BLOCK_BITS * n_data, n_bits);
    int8_t unpunctured[VITERBI_BLOCK_BITS * MAX_UNPUNCTURED_BITS];
    memset(unpunctured, 0, 2 * n_round_bits);

    viterbi decoder;
    viterbi_start(&decoder, scrambled);
    for (size_t first = 0; first < n_bits; first += n_round_bits) {
        const size_t n_now = MIN(n_round_bits, n_bits - first);
        for (size_t bit = 0; bit < n_now; bit += n_data, llr += n_coded)
#pragma GCC unroll 4
            for (size_t i = 0; i < n_coded; i++)
                unpunctured[2 * bit + places[i]] = llr[i];
        viterbi_add(&decoder, unpunctured, n_now);
    }
    viterbi_finish(&decoder);
}

size_t wifi_bcc_mark_known(const wifi_ppdu *ppdu, const uint8_t *scrambled, size_t first_byte, size_t n_bytes,
                           int8_t *signs)
{
    uint16_t places[WIFI_MAX_BCC_SYMBOL_BITS] = {0};
    find_places(ppdu, places);
    const size_t n_coded = ppdu->coded_bits_per_symbol, n_data = ppdu->data_bits_per_symbol;
    const size_t first_bit = 8 * first_byte + WIFI_TAIL_BITS, end_bit = 8 * (first_byte + n_bytes);
    size_t n_known = 0;
    for (size_t symbol = first_bit / n_data; symbol * n_data < end_bit; symbol++) {
        for (size_t i = 0; i < n_coded; i++) {
            const size_t bit = symbol * n_data + places[i] / 2;
            if (bit < first_bit || bit >= end_bit)
                continue;
            signs[symbol * n_coded + i] = coded_bit(scrambled, bit, places[i] % 2) ? -1 : 1;
            n_known++;
        }
    }
    return n_known;
}
