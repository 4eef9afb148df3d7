#include "rx/wifi/bits/codewords.h"

#include <string.h>

#include "base/arith.h"
#include "base/bit_copy.h"
#include "base/bytes.h"
#include "base/cpu.h"
#include "base/error.h"
#include "ldpc/encoder/encoder.h"
#include "ldpc/shared_code.h"

enum { MAX_CODEWORD_BYTES = WIFI_MAX_CODEWORD_BITS / 8 };

qcrx_status wifi_codes_open(wifi_codes *codes, const waveform_options *options, waveform_layout *layout)
{
    for (unsigned i = 0; i < WIFI_N_CODES; i++) {
        if (options->shared_codes)
            codes->of[i] = ldpc_code_retain(options->shared_codes[i]);
        else
            TRY(qcrx_code_open(&codes->of[i], wifi_code_name(i), NULL));
    }
    layout->codes = (const qcrx_code *const *)codes->of;
    layout->n_codes = WIFI_N_CODES;
    layout->max_codewords = WIFI_MAX_CODEWORDS;
    return QCRX_OK;
}

void wifi_codes_close(wifi_codes *codes)
{
    for (unsigned i = 0; i < WIFI_N_CODES; i++)
        qcrx_code_close(codes->of[i]);
}

size_t wifi_count_codewords(const wifi_ppdu *ppdu)
{
    return ppdu->is_ldpc ? wifi_ldpc_layout_of(ppdu).n_codewords : 0;
}

/* Sums the copies of each bit, and clips only the sum. No frame repeats a bit as often as 255 times. */
VECTORISED static void fold_repeats(const int8_t *llr, size_t n_once, size_t n_repeated, int8_t *folded)
{
    int16_t sums[WIFI_MAX_CODEWORD_BITS];
    for (size_t i = 0; i < n_once; i++)
        sums[i] = (int16_t)llr[i];
    for (size_t first = 0; first < n_repeated; first += n_once) {
        const size_t n_copies = MIN(n_once, n_repeated - first);
        for (size_t i = 0; i < n_copies; i++)
            sums[i] = (int16_t)(sums[i] + llr[n_once + first + i]);
    }
    for (size_t i = 0; i < n_once; i++)
        folded[i] = (int8_t)MAX(MIN(sums[i], INT8_MAX), -INT8_MAX);
}

static void fill_codeword(const wifi_ldpc_layout *layout, const wifi_ldpc_word *word, const int8_t *sent,
                          int8_t *llr)
{
    int8_t folded[WIFI_MAX_CODEWORD_BITS];
    if (word->n_repeated > 0) {
        fold_repeats(sent, (size_t)word->n_data + word->n_parity, word->n_repeated, folded);
        sent = folded;
    }
    int8_t *parity = llr + layout->message_bits;
    memcpy(llr, sent, word->n_data);
    memset(llr + word->n_data, INT8_MAX, layout->message_bits - word->n_data);
    memcpy(parity, sent + word->n_data, word->n_parity);
    memset(parity + word->n_parity, 0, layout->codeword_bits - layout->message_bits - word->n_parity);
}

void wifi_fill_codewords(const wifi_ldpc_layout *layout, const int8_t *llr, waveform_codeword *codewords)
{
    for (size_t i = 0; i < layout->n_codewords; i++) {
        if (codewords[i].good)
            continue;
        const wifi_ldpc_word word = wifi_ldpc_word_at(layout, i);
        codewords[i].code = (uint16_t)layout->code;
        fill_codeword(layout, &word, llr + word.first_coded_bit, codewords[i].llr);
    }
}

bool wifi_codeword_is_solved(const wifi_ldpc_word *word, const waveform_codeword *codeword,
                             unsigned message_bits)
{
    /* LLRs of 0 and a few shortened bits are enough for the decoder to settle on the all-zero codeword. */
    if (!codeword->decoded.parity_ok || all_zero(codeword->message, bytes_for_bits(message_bits)))
        return false;
    if (word->n_data == message_bits)
        return true;
    const uint8_t *first = codeword->message + word->n_data / 8;
    return (*first & 0xFF >> word->n_data % 8) == 0 &&
           all_zero(first + 1, bytes_for_bits(message_bits) - word->n_data / 8 - 1);
}

VECTORISED static void reverse_each_byte(uint8_t *bytes, size_t n_bytes)
{
    for (size_t i = 0; i < n_bytes; i++) {
        uint8_t byte = (uint8_t)(bytes[i] << 4 | bytes[i] >> 4);
        byte = (uint8_t)((byte & 0x33) << 2 | (byte >> 2 & 0x33));
        bytes[i] = (uint8_t)((byte & 0x55) << 1 | (byte >> 1 & 0x55));
    }
}

void wifi_join_messages(const wifi_ldpc_layout *layout, const waveform_codeword *codewords,
                        uint8_t *scrambled)
{
    const size_t n_bytes = bytes_for_bits(layout->n_codewords * layout->message_bits - layout->n_shortened);
    memset(scrambled, 0, n_bytes);
    for (size_t i = 0; i < layout->n_codewords; i++) {
        const wifi_ldpc_word word = wifi_ldpc_word_at(layout, i);
        copy_bits(scrambled, word.first_data_bit, codewords[i].message, 0, word.n_data);
    }
    reverse_each_byte(scrambled, n_bytes);
}

static size_t mark_codeword(const wifi_ldpc_layout *layout, size_t index, const uint8_t *bits, int8_t *signs)
{
    const wifi_ldpc_word word = wifi_ldpc_word_at(layout, index);
    const size_t n_once = (size_t)word.n_data + word.n_parity;
    int8_t *sent = signs + word.first_coded_bit;
    for (size_t i = 0; i < word.n_data; i++)
        sent[i] = (int8_t)(1 - 2 * (int)get_bit(bits, i));
    for (size_t i = 0; i < word.n_parity; i++)
        sent[word.n_data + i] = (int8_t)(1 - 2 * (int)get_bit(bits, layout->message_bits + i));
    for (size_t i = 0; i < word.n_repeated; i++)
        sent[n_once + i] = sent[i];
    return n_once + word.n_repeated;
}

size_t wifi_mark_good_codewords(const wifi_codes *codes, const wifi_ldpc_layout *layout,
                                const waveform_codeword *codewords, int8_t *signs)
{
    const size_t message_bytes = bytes_for_bits(layout->message_bits);
    size_t n_known = 0;
    for (size_t next = 0; next < layout->n_codewords;) {
        /* The encoder takes several for the price of one. */
        uint8_t messages[LDPC_LANES * MAX_CODEWORD_BYTES], encoded[LDPC_LANES * MAX_CODEWORD_BYTES];
        size_t indices[LDPC_LANES], n_words = 0;
        for (; next < layout->n_codewords && n_words < LDPC_LANES; next++) {
            if (!codewords[next].good)
                continue;
            memcpy(messages + n_words * message_bytes, codewords[next].message, message_bytes);
            indices[n_words++] = next;
        }
        if (n_words == 0 || qcrx_encode(codes->of[layout->code], messages, n_words, encoded) != QCRX_OK)
            break; /* If memory ran out, the rest is merely unknown. */
        for (size_t i = 0; i < n_words; i++)
            n_known += mark_codeword(layout, indices[i], encoded + i * layout->codeword_bits / 8, signs);
    }
    return n_known;
}
