/* The rules are in integers, with a rate as n / (n + 1): in floating point, exact ties fall either way. */
#include "rx/wifi/format/ldpc_layout.h"

#include "base/arith.h"

enum { SHORT_BITS = 648, MEDIUM_BITS = 1296, LONG_BITS = WIFI_MAX_CODEWORD_BITS };

const char *wifi_code_name(unsigned code)
{
    static const char *const names[WIFI_N_CODES] = {
        "wifi-648-1/2",  "wifi-648-2/3",  "wifi-648-3/4",  "wifi-648-5/6",  "wifi-1296-1/2", "wifi-1296-2/3",
        "wifi-1296-3/4", "wifi-1296-5/6", "wifi-1944-1/2", "wifi-1944-2/3", "wifi-1944-3/4", "wifi-1944-5/6",
    };
    return names[code];
}

static size_t excess(size_t value, size_t limit)
{
    return value > limit ? value - limit : 0;
}

static unsigned choose_length(size_t n_data_bits, size_t n_coded_bits, wifi_code_rate rate)
{
    const size_t room = (n_coded_bits - n_data_bits) * (wifi_rate_numerator(rate) + 1);
    if (n_coded_bits <= SHORT_BITS)
        return room >= 912 ? MEDIUM_BITS : SHORT_BITS;
    if (n_coded_bits <= MEDIUM_BITS)
        return room >= 1464 ? LONG_BITS : MEDIUM_BITS;
    if (n_coded_bits > LONG_BITS && n_coded_bits <= 2 * (size_t)MEDIUM_BITS)
        return room >= 2916 ? LONG_BITS : MEDIUM_BITS;
    return LONG_BITS;
}

/* All but the puncturing and the repetition. */
static wifi_ldpc_layout choose_codewords(size_t n_data_bits, size_t n_coded_bits, wifi_code_rate rate)
{
    const unsigned length = choose_length(n_data_bits, n_coded_bits, rate);
    const unsigned numerator = wifi_rate_numerator(rate);
    wifi_ldpc_layout layout = {.code = (length / SHORT_BITS - 1) * WIFI_N_RATES + rate,
                               .codeword_bits = length,
                               .message_bits = length / (numerator + 1) * numerator};
    if (n_coded_bits <= 2 * (size_t)MEDIUM_BITS)
        layout.n_codewords = divide_up(n_coded_bits, LONG_BITS);
    else
        layout.n_codewords = divide_up(n_data_bits, layout.message_bits);
    layout.n_shortened = layout.n_codewords * layout.message_bits - n_data_bits;
    return layout;
}

static size_t count_parity(const wifi_ldpc_layout *layout)
{
    return layout->n_codewords * (layout->codeword_bits - layout->message_bits);
}

bool wifi_ldpc_needs_extra(size_t n_data_bits, size_t n_coded_bits, wifi_code_rate rate)
{
    const wifi_ldpc_layout layout = choose_codewords(n_data_bits, n_coded_bits, rate);
    const size_t n_parity = count_parity(&layout), n_punctured = excess(n_data_bits + n_parity, n_coded_bits);
    const bool is_barely_shortened = 10 * layout.n_shortened < 12 * n_punctured * wifi_rate_numerator(rate);
    return (10 * n_punctured > n_parity && is_barely_shortened) || 10 * n_punctured > 3 * n_parity;
}

wifi_ldpc_layout wifi_ldpc_layout_of(const wifi_ppdu *ppdu)
{
    wifi_ldpc_layout layout =
        choose_codewords(ppdu->n_data_bits, ppdu->n_coded_bits_before_extra, ppdu->rate);
    const size_t n_encoded = ppdu->n_data_bits + count_parity(&layout);
    layout.n_punctured = excess(n_encoded, ppdu->n_coded_bits);
    layout.n_repeated = excess(ppdu->n_coded_bits, n_encoded);
    return layout;
}

/* Codewords share a total evenly, and the first ones take what is left over. */
static size_t share_before(size_t total, size_t n_codewords, size_t index)
{
    return total / n_codewords * index + MIN(total % n_codewords, index);
}

static unsigned share_of(size_t total, size_t n_codewords, size_t index)
{
    return (unsigned)(total / n_codewords) + (index < total % n_codewords);
}

wifi_ldpc_word wifi_ldpc_word_at(const wifi_ldpc_layout *layout, size_t index)
{
    const size_t n = layout->n_codewords, n_shortened_before = share_before(layout->n_shortened, n, index);
    return (wifi_ldpc_word){
        .first_data_bit = index * layout->message_bits - n_shortened_before,
        .first_coded_bit = index * layout->codeword_bits - n_shortened_before -
                           share_before(layout->n_punctured, n, index) +
                           share_before(layout->n_repeated, n, index),
        .n_data = layout->message_bits - share_of(layout->n_shortened, n, index),
        .n_parity = layout->codeword_bits - layout->message_bits - share_of(layout->n_punctured, n, index),
        .n_repeated = share_of(layout->n_repeated, n, index),
    };
}
