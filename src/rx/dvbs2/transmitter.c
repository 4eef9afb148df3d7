/* BBFRAME -> scrambler -> BCH -> LDPC -> interleaver and mapper -> header, pilots and PL scrambler. */
#include "rx/transmitter.h"

#include <stdlib.h>

#include "base/error.h"
#include "rx/dvbs2/mapping.h"
#include "rx/dvbs2/plheader.h"
#include "rx/dvbs2/schedule.h"
#include "rx/dvbs2/stream/bch.h"
#include "rx/dvbs2/stream/mode_adaptation.h"
#include "rx/dvbs2/vlsnr/framer.h"

typedef struct {
    dvbs2_schedule schedule;
    dvbs2_mode_adapter adapter;
    dvbs2_pl_scrambler scrambler;
    qcrx_code *codes[DVBS2_N_CODES]; /* Those that the schedule uses. */
    uint64_t next_frame, end_frame;
    float complex data_symbols[DVBS2_NORMAL_BITS / 2];
} dvbs2_sender;

static void destroy(void *state)
{
    dvbs2_sender *sender = state;
    for (size_t i = 0; sender && i < DVBS2_N_CODES; i++)
        qcrx_code_close(sender->codes[i]);
    free(sender);
}

static qcrx_status prepare(dvbs2_sender *sender, const waveform_options *signal,
                           const transmitter_options *options)
{
    const dvbs2_options own = dvbs2_options_of(signal);
    if (own.payload == DVBS2_PAYLOAD_GSE)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "the transmitter does not make GSE; give it BBFRAMEs with `payload = bbframe`");
    if (own.payload == DVBS2_PAYLOAD_BBFRAME && options->input.read && own.has_isi)
        return FAIL(QCRX_ERR_ARGUMENT, "`isi` cannot change BBFRAMEs, which are sent as they are");
    if (own.gold_rule == GOLD_AWAITED)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "only the receiver can find a code: give the transmitter's `gold` a number");
    TRY(dvbs2_schedule_parse(&sender->schedule, options));
    TRY(dvbs2_pl_scrambler_init(&sender->scrambler, own.gold_code));
    for (size_t i = 0; i < sender->schedule.n_modes; i++) {
        const dvbs2_mode *mode = &sender->schedule.modes[i];
        if (mode->kind == DVBS2_DATA && !sender->codes[mode->code])
            TRY(qcrx_code_open(&sender->codes[mode->code], dvbs2_code_name(mode->code), NULL));
    }
    sender->adapter = (dvbs2_mode_adapter){
        .input = options->input,
        .sent = options->sent,
        .seed = options->seed,
        .stream = own,
        .rolloff = signal->rolloff,
        .constant_coding = sender->schedule.constant_coding,
    };
    sender->end_frame = options->n_frames ? options->n_frames : UINT64_MAX;
    return QCRX_OK;
}

static qcrx_status create(void **state, const waveform_options *signal, const transmitter_options *options,
                          transmitter_layout *layout)
{
    *layout = (transmitter_layout){.max_frame_symbols = DVBS2_MAX_FRAME_SYMBOLS};
    *state = calloc(1, sizeof(dvbs2_sender));
    const qcrx_status status = *state ? prepare(*state, signal, options) : FAIL_OUT_OF_MEMORY();
    if (status != QCRX_OK) {
        destroy(*state);
        *state = NULL;
    }
    return status;
}

static const dvbs2_mode *mode_of_frame(const dvbs2_sender *sender, uint64_t frame)
{
    return &sender->schedule.modes[frame % sender->schedule.n_modes];
}

static bool no_data_follows(const dvbs2_sender *sender)
{
    uint64_t frame = sender->next_frame + 1;
    while (mode_of_frame(sender, frame)->kind != DVBS2_DATA)
        frame++;
    return frame >= sender->end_frame;
}

/* Fills data_symbols, or ends the transmission if the payload has ended. */
static qcrx_status code_and_map(dvbs2_sender *sender, const dvbs2_mode *mode)
{
    const qcrx_code *code = sender->codes[mode->code];
    const size_t n_shortened_bytes = dvbs2_shortened_bits(mode) / 8;
    const size_t n_message_bytes = qcrx_code_message_bits(code) / 8 - n_shortened_bytes;
    const bch_code *outer_code = bch_code_for(mode->n_code_bits, mode->bch_errors);
    dvbs2_bbframe frame = {0};
    bbframe_set_size(&frame, 8 * n_message_bytes - bch_parity_bits(outer_code));
    TRY(dvbs2_fill_bbframe(&sender->adapter, &frame, no_data_follows(sender)));
    if (frame.n_bytes == 0) {
        sender->end_frame = sender->next_frame;
        return QCRX_OK;
    }
    uint8_t message[DVBS2_NORMAL_BITS / 8] = {0}, codeword[DVBS2_NORMAL_BITS / 8];
    bbframe_scramble(message + n_shortened_bytes, frame.bytes, frame.n_bytes);
    bch_encode(outer_code, message + n_shortened_bytes, n_message_bytes);
    TRY(qcrx_encode(code, message, 1, codeword));
    if (mode->vlsnr)
        vlsnr_map(sender->data_symbols, mode, code, codeword);
    else
        dvbs2_map(sender->data_symbols, mode, codeword);
    return QCRX_OK;
}

static void make_body(const dvbs2_sender *sender, const dvbs2_mode *mode, float complex *symbols)
{
    for (size_t i = DVBS2_HEADER_SYMBOLS; i < mode->n_symbols; i++)
        symbols[i] = DVBS2_PILOT;
    for (size_t i = 0; mode->kind == DVBS2_DATA && i < mode->n_data_symbols; i++)
        symbols[dvbs2_data_symbol_place(mode, i)] = sender->data_symbols[i];
    dvbs2_pl_scramble(&sender->scrambler, symbols + DVBS2_HEADER_SYMBOLS,
                      mode->n_symbols - DVBS2_HEADER_SYMBOLS);
}

static qcrx_status next_frame(void *state, float complex *symbols, size_t *n_symbols)
{
    dvbs2_sender *sender = state;
    const dvbs2_mode *mode = mode_of_frame(sender, sender->next_frame);
    *n_symbols = 0;
    if (sender->next_frame < sender->end_frame && mode->kind == DVBS2_DATA)
        TRY(code_and_map(sender, mode));
    if (sender->next_frame == sender->end_frame)
        return QCRX_OK;

    dvbs2_header_symbols(symbols, mode->pls);
    if (mode->vlsnr)
        vlsnr_make_body(symbols + DVBS2_HEADER_SYMBOLS, mode, sender->data_symbols, &sender->scrambler);
    else
        make_body(sender, mode, symbols);
    *n_symbols = mode->n_symbols;
    sender->next_frame++;
    return QCRX_OK;
}

const transmitter dvbs2_transmitter = {
    .default_rolloff = 0.2,
    .create = create,
    .destroy = destroy,
    .next_frame = next_frame,
};
