#include "rx/framed/demap/polarity.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "ldpc/code/code.h"

/* The share of the LLRs' weight that is for the bits, less the share against. */
#define KNOWN_AGREEMENT 0.5f

/* How much more often LLRs may be wrong than they say; and the share that may be wrong besides, as where
 * interference spills into the data. */
#define LLR_DOUBT 2.0f
#define STRAY_WEIGHT 0.015f

/* A run is plainly worse than the whole message if it errs this much more often. */
#define RUN_ERROR_RATIO 8.0f

enum { MIN_KNOWN_BITS = 16, RUN_BITS = 32, LEAST_RUN_ERRORS = 3 };

static bool half_a_turn_inverts(const constellation *table)
{
    const size_t all_ones = constellation_size(table) - 1;
    for (size_t label = 0; label <= all_ones; label++)
        if (cabsf(table->points[label] + table->points[label ^ all_ones]) > 1e-3f)
            return false;
    return true;
}

static bool has_only_even_checks(const qcrx_code *code)
{
    for (uint32_t i = 0; i < code->n_circulants; i += 2)
        if (i + 1 == code->n_circulants || code->circulants[i].row != code->circulants[i + 1].row)
            return false;
    return code->incomplete_circulant < 0;
}

polarity_source polarity_source_of(const framed_format *format)
{
    const qcrx_code *code = format->code;
    if (format->crc || !half_a_turn_inverts(&format->constellation) || !has_only_even_checks(code))
        return POLARITY_FROM_DECODING;
    for (uint32_t column = 0; column < code->n; column++)
        if (code->sent_of_column[column] == LDPC_KNOWN_ZERO)
            return POLARITY_FROM_FILLER;
    return POLARITY_FROM_KNOWN_SYMBOLS;
}

typedef struct {
    size_t n_bits;
    long balance, weight;
} vote;

static void add_vote(vote *sum, int8_t llr, unsigned bit)
{
    sum->n_bits++;
    sum->balance += bit ? -llr : llr;
    sum->weight += abs(llr);
}

bool known_symbols_agree(const symbol_frame *layout, const int8_t *llr)
{
    const constellation *table = layout->constellation;
    vote sum = {0};
    for (const known_run *run = layout->known + 1; run < layout->known + layout->n_known_runs; run++)
        for (size_t i = 0; i < run->n_symbols; i++) {
            const int8_t *own = llr + (run->first + i - layout->known->n_symbols) * table->n_bits;
            const size_t label = constellation_nearest_label(table, run->values[i]);
            for (unsigned bit = 0; bit < table->n_bits; bit++)
                add_vote(&sum, own[bit], label >> (table->n_bits - 1 - bit) & 1);
        }
    return sum.n_bits >= MIN_KNOWN_BITS && (float)sum.balance > KNOWN_AGREEMENT * (float)sum.weight;
}

/* An LLR of size L is wrong with a chance of 1 / (1 + e^L). */
bool message_explains_llrs(const qcrx_code *code, const waveform_codeword *codeword, uint8_t *sent)
{
    if (qcrx_encode(code, codeword->message, 1, sent) != QCRX_OK)
        return false;
    vote sum = {0};
    float expected = 0;
    for (size_t i = 0; i < code->n_sent; i++) {
        const float size = (float)abs(codeword->llr[i]);
        add_vote(&sum, codeword->llr[i], get_bit(sent, i));
        expected += size / (1 + expf(size / QCRX_LLR_STEPS_PER_UNIT));
    }
    const float against = (float)(sum.weight - sum.balance) / 2;
    return against <= LLR_DOUBT * expected + STRAY_WEIGHT * (float)sum.weight;
}

bool message_overrules_a_run(const qcrx_code *code, const waveform_codeword *codeword)
{
    if (codeword->decoded.n_iterations == 0)
        return false;
    uint32_t latest = 0; /* A bit for each of the latest RUN_BITS: whether it was overruled. */
    int n_errors = 0, most = 0;
    for (size_t i = 0; i < code->k; i++) {
        const int32_t sent = code->sent_of_column[code->column_of_message[i]];
        const bool is_overruled = sent >= 0 && (codeword->llr[sent] < 0) != get_bit(codeword->message, i);
        latest = latest << 1 | is_overruled;
        if (is_overruled) {
            n_errors++;
            most = MAX(most, __builtin_popcount(latest));
        }
    }
    /* A long run must not hide behind its own errors. */
    const float usual = RUN_ERROR_RATIO * RUN_BITS * (float)n_errors / (float)code->k;
    return (float)most >= fminf(LEAST_RUN_ERRORS + usual, RUN_BITS * 0.6f);
}
