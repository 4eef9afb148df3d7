#include "rx/wifi/transmit/coder.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "base/error.h"
#include "qcrx/code.h"
#include "rx/wifi/bits/bcc.h"
#include "rx/wifi/format/ldpc_layout.h"
#include "rx/wifi/format/scrambler.h"

enum { SERVICE_BYTES = WIFI_SERVICE_BITS / 8, SCRAMBLER_MASK = 0x7F, MAX_SIG_BITS = 128 };

struct wifi_coder {
    qcrx_code *codes[WIFI_N_CODES];                         /* Each is opened when it is first needed. */
    uint8_t data[SERVICE_BYTES + WIFI_MAX_PSDU_BYTES];      /* Scrambled, LSB first. */
    uint8_t unpunctured[2 * 8 * (WIFI_MAX_PSDU_BYTES + 1)]; /* BCC's. */
    uint8_t mapped[WIFI_MAX_CODED_BITS];
};

qcrx_status wifi_coder_create(wifi_coder **out)
{
    *out = calloc(1, sizeof **out);
    return *out ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

void wifi_coder_destroy(wifi_coder *coder)
{
    for (size_t i = 0; coder && i < WIFI_N_CODES; i++)
        qcrx_code_close(coder->codes[i]);
    free(coder);
}

static void code_bcc_symbols(const uint8_t *bytes, unsigned n_symbols, const wifi_tone_plan *plan,
                             unsigned bits_per_tone, wifi_code_rate rate, uint8_t *unpunctured,
                             uint8_t *mapped)
{
    const size_t n_coded = (size_t)plan->n_data * bits_per_tone;
    const size_t n_data = n_coded * wifi_rate_numerator(rate) / (wifi_rate_numerator(rate) + 1);
    uint16_t places[WIFI_MAX_BCC_SYMBOL_BITS];
    wifi_bcc_places(plan, bits_per_tone, rate, places);
    wifi_bcc_encode(bytes, n_symbols * n_data, unpunctured);
    for (size_t symbol = 0; symbol < n_symbols; symbol++)
        for (size_t i = 0; i < n_coded; i++)
            mapped[symbol * n_coded + i] = unpunctured[2 * symbol * n_data + places[i]];
}

void wifi_code_sig(const uint8_t *bytes, unsigned n_symbols, wifi_format format, wifi_width width,
                   uint8_t *mapped)
{
    uint8_t unpunctured[2 * MAX_SIG_BITS];
    code_bcc_symbols(bytes, n_symbols, wifi_tones(format, width), 1, WIFI_RATE_1_2, unpunctured, mapped);
}

static unsigned data_bit(const wifi_coder *coder, size_t index)
{
    return coder->data[index / 8] >> index % 8 & 1;
}

/* In HE, the encoder runs on to make the last symbol's filler. */
static void code_bcc(wifi_coder *coder, const wifi_ppdu *ppdu)
{
    for (size_t i = ppdu->tail_bit; i < ppdu->tail_bit + WIFI_TAIL_BITS; i++)
        coder->data[i / 8] &= (uint8_t) ~(1u << i % 8);
    code_bcc_symbols(coder->data, ppdu->n_symbols, wifi_tones(ppdu->format, ppdu->width), ppdu->bits_per_tone,
                     ppdu->rate, coder->unpunctured, coder->mapped);
}

static qcrx_status code_ldpc_word(wifi_coder *coder, const wifi_ldpc_layout *layout, size_t index)
{
    const wifi_ldpc_word word = wifi_ldpc_word_at(layout, index);
    uint8_t *sent = coder->mapped + word.first_coded_bit;
    uint8_t message[WIFI_MAX_CODEWORD_BITS / 8] = {0}, codeword[WIFI_MAX_CODEWORD_BITS / 8];
    for (size_t i = 0; i < word.n_data; i++) {
        sent[i] = (uint8_t)data_bit(coder, word.first_data_bit + i);
        xor_bit(message, i, sent[i]);
    }
    TRY(qcrx_encode(coder->codes[layout->code], message, 1, codeword));
    for (size_t i = 0; i < word.n_parity; i++)
        sent[word.n_data + i] = (uint8_t)get_bit(codeword, layout->message_bits + i);
    for (size_t i = 0; i < word.n_repeated; i++)
        sent[word.n_data + word.n_parity + i] = sent[i];
    return QCRX_OK;
}

static qcrx_status code_ldpc(wifi_coder *coder, const wifi_ppdu *ppdu)
{
    const wifi_ldpc_layout layout = wifi_ldpc_layout_of(ppdu);
    if (!coder->codes[layout.code])
        TRY(qcrx_code_open(&coder->codes[layout.code], wifi_code_name(layout.code), NULL));
    for (size_t i = 0; i < layout.n_codewords; i++)
        TRY(code_ldpc_word(coder, &layout, i));
    /* HE's filler may be anything that looks like data. */
    for (size_t i = ppdu->n_coded_bits; i < (size_t)ppdu->n_symbols * ppdu->coded_bits_per_symbol; i++)
        coder->mapped[i] = wifi_pilot_polarity((unsigned)i) < 0;
    return QCRX_OK;
}

qcrx_status wifi_code_frame(wifi_coder *coder, const wifi_ppdu *ppdu, unsigned service, const uint8_t *psdu,
                            const uint8_t **mapped)
{
    const size_t n_bytes = bytes_for_bits((size_t)ppdu->n_symbols * ppdu->data_bits_per_symbol);
    memset(coder->data, 0, n_bytes);
    store_le(coder->data, service & ~(unsigned)SCRAMBLER_MASK, SERVICE_BYTES);
    memcpy(coder->data + SERVICE_BYTES, psdu, ppdu->psdu_bytes);
    wifi_scramble(coder->data, n_bytes, service);
    *mapped = coder->mapped;
    if (ppdu->is_ldpc)
        return code_ldpc(coder, ppdu);
    code_bcc(coder, ppdu);
    return QCRX_OK;
}
