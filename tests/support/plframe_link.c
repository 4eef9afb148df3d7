#include "support/plframe_link.h"

#include "base/random.h"
#include "rx/dvbs2/demap/demap.h"
#include "rx/dvbs2/mapping.h"
#include "rx/dvbs2/plheader.h"

static float complex data[DVBS2_MAX_FRAME_SYMBOLS];

static double ideal_information(const sent_plframe *sent, double esn0_db)
{
    static int8_t llr[DVBS2_NORMAL_BITS];
    const dvbs2_mode *mode = &sent->frame.mode;
    for (size_t i = 0; i < mode->n_data_symbols; i++)
        data[i] = sent->frame.symbols[dvbs2_data_symbol_place(mode, i)];
    constellation table;
    dvbs2_constellation(&table, mode);
    const llr_order order = dvbs2_llr_order(mode);
    ideal_llrs(llr, &order, &table, data, mode->n_data_symbols, esn0_db);
    return llr_information(llr, sent->bits, mode->n_code_bits);
}

void send_plframe(sent_plframe *sent, const dvbs2_mode *mode, const symbol_channel *channel)
{
    send_coded_plframe(sent, mode, NULL, channel);
}

void send_coded_plframe(sent_plframe *sent, const dvbs2_mode *mode, const qcrx_code *code,
                        const symbol_channel *channel)
{
    static dvbs2_pl_scrambler scrambler;
    static bool has_scrambler;
    if (!has_scrambler)
        has_scrambler = dvbs2_pl_scrambler_init(&scrambler, 0) == QCRX_OK;

    dvbs2_frame *frame = &sent->frame;
    frame->base = (waveform_frame){0};
    frame->mode = *mode;
    frame->code = code;
    frame->has_next_header = true;
    frame->next_pls = mode->pls;
    frame->carrier = (carrier_estimate){channel->frequency, channel->drift, 0};
    frame->symbol_rate_hz = 1;

    random_fill_bytes(sent->bits, mode->n_code_bits / 8, (random_sequence){.seed = channel->seed});
    if (code) {
        uint8_t message[sizeof sent->bits];
        memcpy(message, sent->bits, sizeof message);
        qcrx_encode(code, message, 1, sent->bits);
    }
    dvbs2_map(data, mode, sent->bits);
    for (size_t i = 0; i < mode->n_symbols; i++)
        frame->symbols[i] = DVBS2_PILOT;
    for (size_t i = 0; i < mode->n_data_symbols; i++)
        frame->symbols[dvbs2_data_symbol_place(mode, i)] = data[i];
    dvbs2_header_symbols(frame->symbols, mode->pls);
    dvbs2_header_symbols(frame->symbols + mode->n_symbols, mode->pls);

    add_symbol_noise(frame->symbols, mode->n_symbols + DVBS2_HEADER_SYMBOLS, channel);
    sent->ideal_information = ideal_information(sent, channel->esn0_db);
    dvbs2_pl_scramble(&scrambler, frame->symbols + DVBS2_HEADER_SYMBOLS,
                      mode->n_symbols - DVBS2_HEADER_SYMBOLS);
    add_symbol_carrier(frame->symbols, mode->n_symbols + DVBS2_HEADER_SYMBOLS, channel);
}
