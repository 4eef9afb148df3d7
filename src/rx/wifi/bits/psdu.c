#include "rx/wifi/bits/psdu.h"

#include <string.h>

#include "base/arith.h"
#include "rx/wifi/bits/bcc.h"
#include "rx/wifi/bits/descrambler.h"

struct wifi_psdu {
    wifi_ppdu ppdu;
    wifi_ldpc_layout layout;
    wifi_harvest harvest;
    bool is_loaded, has_wrong_content;
    uint8_t *scrambled; /* The latest guess at the data bits, LSB first. */
    wifi_mpdu_place good[];
};

size_t wifi_psdu_bytes(const wifi_ppdu *ppdu)
{
    return sizeof(wifi_psdu) + wifi_max_mpdus(ppdu) * sizeof(wifi_mpdu_place) +
           2 * bytes_for_bits(ppdu->n_data_bits);
}

wifi_psdu *wifi_psdu_place(void *memory, const wifi_ppdu *ppdu)
{
    wifi_psdu *psdu = memory;
    uint8_t *bytes = (uint8_t *)(psdu->good + wifi_max_mpdus(ppdu));
    *psdu = (wifi_psdu){.ppdu = *ppdu,
                        .harvest = {.clear = bytes, .good = psdu->good},
                        .scrambled = bytes + bytes_for_bits(ppdu->n_data_bits)};
    return psdu;
}

void wifi_psdu_load(wifi_psdu *psdu, const wifi_ppdu *ppdu, const int8_t *llr, waveform_frame *frame)
{
    const bool has_moved = ppdu->n_coded_bits != psdu->ppdu.n_coded_bits;
    psdu->ppdu = *ppdu;
    psdu->is_loaded = true;
    if (!ppdu->is_ldpc) {
        wifi_bcc_decode(ppdu, llr, psdu->scrambled);
        return;
    }
    psdu->layout = wifi_ldpc_layout_of(ppdu);
    frame->n_codewords = psdu->layout.n_codewords;
    for (size_t i = 0; has_moved && i < frame->n_codewords; i++)
        frame->codewords[i].good = false;
    wifi_fill_codewords(&psdu->layout, llr, frame->codewords);
}

/* Returns whether all are. */
static bool mark_solved_codewords(const wifi_ldpc_layout *layout, waveform_codeword *codewords)
{
    bool are_all_solved = true;
    for (size_t i = 0; i < layout->n_codewords; i++) {
        const wifi_ldpc_word word = wifi_ldpc_word_at(layout, i);
        codewords[i].good = wifi_codeword_is_solved(&word, &codewords[i], layout->message_bits);
        are_all_solved &= codewords[i].good;
    }
    return are_all_solved;
}

/* A zero syndrome proves less than an FCS: a codeword may have been solved wrongly, or read in the wrong
 * place. So only those stay good that lie wholly in a good MPDU. */
static void doubt_codewords(const wifi_psdu *psdu, waveform_codeword *codewords)
{
    const wifi_mpdu_place *mpdu = psdu->good, *end = mpdu + psdu->harvest.n_good;
    for (size_t i = 0; i < psdu->layout.n_codewords; i++) {
        const wifi_ldpc_word word = wifi_ldpc_word_at(&psdu->layout, i);
        while (mpdu < end && 8 * ((size_t)mpdu->first + mpdu->n_bytes) < word.first_data_bit + word.n_data)
            mpdu++;
        codewords[i].good = mpdu < end && 8 * (size_t)mpdu->first <= word.first_data_bit;
    }
}

bool wifi_psdu_check(wifi_psdu *psdu, waveform_frame *frame)
{
    if (!psdu->is_loaded)
        return false;
    const bool is_ldpc = psdu->ppdu.is_ldpc;
    if (is_ldpc)
        wifi_join_messages(&psdu->layout, frame->codewords, psdu->scrambled);
    wifi_harvest_add(&psdu->harvest, &psdu->ppdu, psdu->scrambled);
    const bool is_whole = psdu->harvest.n_good > 0 && psdu->harvest.n_lost == 0;
    psdu->has_wrong_content = is_ldpc && mark_solved_codewords(&psdu->layout, frame->codewords) && !is_whole;
    if (psdu->has_wrong_content)
        doubt_codewords(psdu, frame->codewords);
    frame->n_good_bits = is_whole ? psdu->ppdu.n_data_bits : 0;
    return is_whole;
}

size_t wifi_psdu_known_bits(wifi_psdu *psdu, const wifi_codes *codes, const waveform_frame *frame,
                            int8_t *signs)
{
    const wifi_ppdu *ppdu = &psdu->ppdu;
    const wifi_harvest *harvest = &psdu->harvest;
    memset(signs, 0, (size_t)ppdu->n_symbols * ppdu->coded_bits_per_symbol);
    if (ppdu->is_ldpc)
        return wifi_mark_good_codewords(codes, &psdu->layout, frame->codewords, signs);
    size_t n_known = 0;
    for (const wifi_mpdu_place *mpdu = harvest->good; mpdu < harvest->good + harvest->n_good; mpdu++) {
        /* The latest guess may be wrong where an earlier one was right. */
        wifi_descramble(harvest->seed, harvest->clear, mpdu->first, (size_t)mpdu->first + mpdu->n_bytes,
                        psdu->scrambled);
        n_known += wifi_bcc_mark_known(ppdu, psdu->scrambled, mpdu->first, mpdu->n_bytes, signs);
    }
    return n_known;
}

const wifi_harvest *wifi_psdu_harvest(const wifi_psdu *psdu)
{
    return &psdu->harvest;
}

bool wifi_psdu_has_wrong_content(const wifi_psdu *psdu)
{
    return psdu->has_wrong_content;
}
