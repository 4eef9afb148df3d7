/* The frame is first made plain: tones, carrier, scrambling and quarter turns come off, known symbols become
 * 1, and the two symbols of a spread bit are added. That leaves BPSK or QPSK at -7 dB or more, for the common
 * demodulator. Its LLRs then go to their places in the whole codeword. */
#include "rx/dvbs2/vlsnr/demap.h"

#include <pthread.h>

#include "base/arith.h"
#include "rx/dsp/complex_math.h"
#include "rx/dvbs2/demap/drift.h"
#include "rx/dvbs2/scrambling/descramblers.h"
#include "rx/dvbs2/vlsnr/format.h"

enum { MAX_KNOWN_RUNS = 1 + VLSNR_MAX_PILOT_BLOCKS };

static const double LEAST_ESN0 = 0.02;
static const double MOMENTS_ESN0 = 1; /* From here up, the demodulator measures the noise better. */
static const double FOREIGN_SHARE =
    0.25; /* Of the header's Es/N0. Pilots with less are scrambled otherwise, or gone. */

static float complex ones[VLSNR_HEADER_SYMBOLS];
static uint8_t no_turns[DVBS2_MAX_BODY_SYMBOLS];
static constellation bpsk = {.n_bits = 1}, qpsk = {.n_bits = 2};
static pthread_once_t tables_once = PTHREAD_ONCE_INIT;

static void fill_tables(void)
{
    for (size_t i = 0; i < COUNT_OF(ones); i++)
        ones[i] = 1;
    bpsk.points[0] = 1;
    bpsk.points[1] = -1;
    for (size_t label = 0; label < constellation_size(&qpsk); label++)
        qpsk.points[label] = (float)M_SQRT1_2 * (bpsk.points[label / 2] + I * bpsk.points[label % 2]);
}

/* Adds up each `spreading` symbols of one kind. */
typedef struct {
    float complex sum;
    size_t n_symbols;
} despreader;

static float complex *despread(float complex *out, despreader *part, float complex symbol, size_t spreading)
{
    part->sum += symbol;
    if (++part->n_symbols % spreading != 0)
        return out;
    *out = part->sum;
    part->sum = 0;
    return out + 1;
}

static void make_plain(dvbs2_frame *frame, const uint8_t *quarter_turns)
{
    const vlsnr_row *row = frame->mode.vlsnr;
    const size_t n_symbols = frame->mode.n_symbols - DVBS2_HEADER_SYMBOLS, spreading = row->spreading;
    float complex *symbols = frame->symbols, *out = symbols, header[VLSNR_HEADER_SYMBOLS];
    turn_values(symbols, symbols, (long)n_symbols, 0, -frame->carrier.frequency);
    vlsnr_header_symbols(header, row);
    despreader known = {0}, data = {0};
    for (size_t i = 0; i < VLSNR_HEADER_SYMBOLS; i++)
        out = despread(out, &known, symbols[i] * conjf(header[i]), spreading);
    vlsnr_pilots blocks[VLSNR_MAX_PILOT_BLOCKS];
    const vlsnr_pilots *block = blocks, *end = blocks + vlsnr_list_pilots(blocks, row);
    for (size_t i = VLSNR_HEADER_SYMBOLS; i < n_symbols; i++) {
        block += block < end && i == block->first + block->n_symbols;
        const bool is_pilot = block < end && i >= block->first;
        float complex sent = vlsnr_scrambling(quarter_turns[i]);
        if (is_pilot)
            sent *= DVBS2_PILOT;
        else if (row->bits_per_symbol == 1)
            sent *= sent * vlsnr_bpsk_zero(data.n_symbols);
        out = despread(out, is_pilot ? &known : &data, symbols[i] * conjf(sent), spreading);
    }
    const double scale = (double)spreading;
    frame->carrier =
        (carrier_estimate){0, frame->carrier.drift * scale * scale, frame->carrier.frequency_error * scale};
    frame->drift_error *= scale * scale;
    frame->symbol_rate_hz /= scale;
}

static symbol_frame describe_plain(const dvbs2_frame *frame, known_run known[MAX_KNOWN_RUNS])
{
    const vlsnr_row *row = frame->mode.vlsnr;
    vlsnr_pilots blocks[VLSNR_MAX_PILOT_BLOCKS];
    const size_t n_blocks = vlsnr_list_pilots(blocks, row);
    known[0] = (known_run){0, VLSNR_HEADER_SYMBOLS / row->spreading, ones};
    for (size_t i = 0; i < n_blocks; i++)
        known[1 + i] =
            (known_run){blocks[i].first / row->spreading, blocks[i].n_symbols / row->spreading, ones};
    const size_t n_symbols = (frame->mode.n_symbols - DVBS2_HEADER_SYMBOLS) / row->spreading;
    return (symbol_frame){
        .symbols = frame->symbols,
        .n_symbols = n_symbols,
        .known = known,
        .n_known_runs = 1 + n_blocks,
        .quarter_turns = no_turns, /* The data are as white as if they were still scrambled. */
        .n_scrambled = n_symbols,
        .constellation = row->bits_per_symbol == 1 ? &bpsk : &qpsk,
        .carrier = frame->carrier,
        .order = llr_order_as_sent(row->bits_per_symbol),
        .needed_esn0 = (float)row->spreading * powf(10, row->ideal_esn0_db / 10),
    };
}

/* Over pieces of known symbols, so short that their phase stands still. */
typedef struct {
    double energy, coherent_energy, n_symbols, n_pieces;
} piece_sums;

static void add_pieces(piece_sums *sums, const symbol_frame *plain, const known_run *run)
{
    const size_t end = run->first + run->n_symbols;
    for (size_t first = run->first; first < end; first += DVBS2_PILOT_SYMBOLS) {
        const size_t count = MIN(end - first, DVBS2_PILOT_SYMBOLS);
        const double time = (double)first - (double)plain->n_symbols / 2;
        float complex piece[DVBS2_PILOT_SYMBOLS];
        turn_values(piece, plain->symbols + first, (long)count, 0,
                    -plain->carrier.frequency - plain->carrier.drift * time);
        sums->energy += crealf(inner_product(piece, piece, count));
        sums->coherent_energy += energy_of_sample(inner_product(piece, ones, count)) / (double)count;
        sums->n_symbols += (double)count;
        sums->n_pieces++;
    }
}

static double esn0_of(const piece_sums *sums)
{
    const double noise = (sums->energy - sums->coherent_energy) / (sums->n_symbols - sums->n_pieces);
    return noise > 0 ? fmax(sums->energy / sums->n_symbols / noise - 1, LEAST_ESN0) : INFINITY;
}

typedef struct {
    double esn0;
    bool has_foreign_pilots;
} known_levels;

static known_levels measure_known(const symbol_frame *plain)
{
    piece_sums header = {0}, pilots = {0};
    add_pieces(&header, plain, &plain->known[0]);
    piece_sums all = header;
    for (size_t run = 1; run < plain->n_known_runs; run++) {
        add_pieces(&pilots, plain, &plain->known[run]);
        add_pieces(&all, plain, &plain->known[run]);
    }
    const bool is_foreign = esn0_of(&pilots) < FOREIGN_SHARE * fmin(esn0_of(&header), MOMENTS_ESN0);
    return (known_levels){esn0_of(is_foreign ? &header : &all), is_foreign};
}

/* From the end, since it works in place. */
static void restore_codeword(int8_t *llr, const dvbs2_mode *mode, size_t n_message_bits)
{
    const vlsnr_row *row = mode->vlsnr;
    size_t n_sent = mode->n_code_bits - row->n_shortened - row->n_punctured;
    for (size_t bit = mode->n_code_bits; bit-- > n_message_bits;)
        llr[bit] = (int8_t)(vlsnr_is_punctured(row, bit - n_message_bits) ? 0 : llr[--n_sent]);
    memmove(llr + row->n_shortened, llr, n_sent);
    memset(llr, INT8_MAX, row->n_shortened);
}

bool vlsnr_attempt(const dvbs2_workbench *bench, dvbs2_frame *frame, unsigned attempt)
{
    pthread_once(&tables_once, fill_tables);
    if (attempt == 0) {
        corrector_cancel_tones(bench->correcting, frame->symbols,
                               frame->mode.n_symbols - DVBS2_HEADER_SYMBOLS);
        make_plain(frame, frame->descrambler->scrambler.quarter_turns);
    }
    known_run known[MAX_KNOWN_RUNS];
    symbol_frame plain = describe_plain(frame, known);
    const known_levels levels = measure_known(&plain);
    plain.given_noise = levels.esn0 < MOMENTS_ESN0 ? (float)(1 / levels.esn0) : 0;
    frame->has_foreign_pilots = levels.has_foreign_pilots;
    if (attempt == 1)
        dvbs2_refit_carrier(bench->demodulating, frame, &plain);
    if (attempt > (unsigned)frame->is_refitted && levels.has_foreign_pilots)
        return false;
    const unsigned own_attempt = attempt - frame->is_refitted;
    const float gain_db = 10 * log10f(frame->mode.vlsnr->spreading);
    const qcrx_code *code = frame->code;
    int8_t *llr = frame->base.codewords->llr;

    frame->code = NULL; /* Its checks would not find their bits. */
    frame->base.esn0_db += gain_db;
    const bool has_offer = own_attempt < DVBS2_DEMAP_ATTEMPTS &&
                           dvbs2_demap_symbols(bench->demodulating, frame, &plain, own_attempt, llr);
    frame->base.esn0_db -= gain_db;
    frame->code = code;
    if (has_offer)
        restore_codeword(llr, &frame->mode, qcrx_code_message_bits(code));
    return has_offer;
}
