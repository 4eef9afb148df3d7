#include "rx/dvbs2/vlsnr/framer.h"

#include "base/arith.h"

void vlsnr_map(float complex *data, const dvbs2_mode *mode, const qcrx_code *code, const uint8_t *codeword)
{
    const vlsnr_row *row = mode->vlsnr;
    const size_t n_message_bits = qcrx_code_message_bits(code);
    for (size_t bit = row->n_shortened, n_sent = 0; bit < mode->n_code_bits; bit++) {
        if (bit >= n_message_bits && vlsnr_is_punctured(row, bit - n_message_bits))
            continue;
        const float sign = get_bit(codeword, bit) ? -1 : 1, axis = sign * (float)M_SQRT1_2;
        if (row->bits_per_symbol == 2)
            data[n_sent / 2] = n_sent % 2 ? data[n_sent / 2] + I * axis : axis;
        else
            for (size_t i = n_sent * row->spreading; i < (n_sent + 1) * row->spreading; i++)
                data[i] = sign * vlsnr_bpsk_zero(i);
        n_sent++;
    }
}

void vlsnr_make_body(float complex *body, const dvbs2_mode *mode, const float complex *data,
                     const dvbs2_pl_scrambler *scrambler)
{
    vlsnr_header_symbols(body, mode->vlsnr);
    vlsnr_pilots blocks[VLSNR_MAX_PILOT_BLOCKS];
    const vlsnr_pilots *block = blocks, *end = blocks + vlsnr_list_pilots(blocks, mode->vlsnr);
    const unsigned data_turns = mode->bits_per_symbol == 1 ? 2 : 1;
    for (size_t i = VLSNR_HEADER_SYMBOLS; i < mode->n_symbols - DVBS2_HEADER_SYMBOLS; i++) {
        block += block < end && i == block->first + block->n_symbols;
        const unsigned turns = scrambler->quarter_turns[i];
        if (mode->kind != DVBS2_DATA || (block < end && i >= block->first))
            body[i] = DVBS2_PILOT * vlsnr_scrambling(turns);
        else
            body[i] = *data++ * vlsnr_scrambling(data_turns * turns);
    }
}
