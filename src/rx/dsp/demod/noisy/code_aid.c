#include "rx/dsp/demod/noisy/code_aid.h"

#include "base/cpu.h"
#include "ldpc/code/code.h"
#include "qcrx/decoder.h"
#include "rx/dsp/demod/demapper.h"

#define SURE_LOG2_ODDS 20.0f
#define SUREST_SIGN 0.9999f
#define LEAST_SIGN 1e-4f     /* So that it can be divided out again, */
#define LEAST_PRODUCT 1e-15f /* and no product is denormal. */

#define REFUTED_DEVIATIONS 4.0f

enum { MOST_BITS = 1 << 16, MOST_EDGES_PER_BIT = 5, STRETCH_SYMBOLS = DEMAPPER_TILE_SYMBOLS };

void code_aid_init(code_aid *self, arena *memory, size_t max_symbols)
{
    self->max_bits = MIN(max_symbols * CONSTELLATION_MAX_BITS, MOST_BITS);
    self->index_of_sent = arena_take(memory, self->max_bits, sizeof *self->index_of_sent);
    self->channel = arena_floats(memory, self->max_bits);
    self->posterior = arena_floats(memory, self->max_bits);
    self->messages = arena_floats(memory, MOST_EDGES_PER_BIT * self->max_bits);
    self->products = arena_floats(memory, self->max_bits);
}

static size_t count_edges(const qcrx_code *code)
{
    return (size_t)code->n_circulants * code->z;
}

static size_t count_data_symbols(const symbol_frame *frame)
{
    size_t n_data = frame->n_symbols;
    for (size_t run = 0; run < frame->n_known_runs; run++)
        n_data -= frame->known[run].n_symbols;
    return n_data;
}

bool code_aid_suits(const code_aid *self, const qcrx_code *code, const symbol_frame *frame)
{
    size_t n_llrs = 0;
    for (unsigned bit = 0; bit < frame->constellation->n_bits; bit++)
        n_llrs += count_data_symbols(frame) - frame->order.n_padding[bit];
    return code && code->n_sent == n_llrs && MAX(code->n, code->n_sent) <= self->max_bits &&
           count_edges(code) <= MOST_EDGES_PER_BIT * self->max_bits;
}

void code_aid_start(code_aid *self, const qcrx_code *code, const symbol_frame *frame, size_t plane_length)
{
    self->code = code;
    self->plane_length = plane_length;
    self->n_planes = frame->constellation->n_bits;
    const llr_order *order = &frame->order;
    const size_t n_data = count_data_symbols(frame);
    size_t symbol = 0;
    for (size_t run = 0; run < frame->n_known_runs; run++) {
        const size_t end = run + 1 < frame->n_known_runs ? frame->known[run + 1].first : frame->n_symbols;
        for (size_t place = frame->known[run].first + frame->known[run].n_symbols; place < end; place++) {
            int32_t *of_symbol = self->index_of_sent + symbol * order->symbol_stride;
            for (unsigned bit = 0; bit < frame->constellation->n_bits; bit++)
                if (symbol + order->n_padding[bit] < n_data)
                    of_symbol[order->first_of_bit[bit]] = (int32_t)(bit * plane_length + place);
            symbol++;
        }
    }
    for (size_t column = 0; column < code->n; column++)
        self->channel[column] = self->posterior[column] =
            code->sent_of_column[column] == LDPC_KNOWN_ZERO ? SURE_LOG2_ODDS : 0;
    memset(self->messages, 0, count_edges(code) * sizeof *self->messages);
}

/* tanh(LLR / 2) */
LANE_INLINE float expected_sign(float log2_odds)
{
    const float against = lane_exp2(-lane_min(fabsf(log2_odds), SURE_LOG2_ODDS));
    return copysignf(lane_max((1 - against) / (1 + against), LEAST_SIGN), log2_odds);
}

/* Takes the checks' last messages out of the bits, and leaves the bits' expected signs in their place. */
VECTORISED static void read_bits(float *restrict products, float *restrict messages,
                                 float *restrict posterior, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        posterior[i] -= messages[i];
        messages[i] = expected_sign(posterior[i]);
        const float product = products[i] * messages[i];
        products[i] = copysignf(lane_max(fabsf(product), LEAST_PRODUCT), product);
    }
}

VECTORISED static void answer_bits(float *restrict products, float *restrict messages,
                                   float *restrict posterior, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const float others = SUREST_SIGN * lane_max(lane_min(products[i] / messages[i], 1), -1);
        messages[i] = lane_log2((1 + others) / (1 - others));
        posterior[i] += messages[i];
    }
}

typedef void edge_pass(float *products, float *messages, float *posterior, size_t count);

static void pass_over(code_aid *self, uint32_t first, uint32_t end, edge_pass *pass)
{
    const size_t z = self->code->z;
    for (size_t index = first; index < end; index++) {
        const ldpc_circulant *edge = &self->code->circulants[index];
        float *messages = self->messages + index * z, *block = self->posterior + edge->column * z;
        const size_t n_unwrapped = z - edge->shift;
        pass(self->products, messages, block + edge->shift, n_unwrapped);
        pass(self->products + n_unwrapped, messages + n_unwrapped, block, edge->shift);
    }
}

/* It misreads the one check of DVB's thousands that lacks an edge. */
static check_agreement visit_checks(code_aid *self, edge_pass *multiply, edge_pass *answer)
{
    const qcrx_code *code = self->code;
    float found = 0, promised = 0;
    for (uint32_t first = 0, end = 0; first < code->n_circulants; first = end) {
        while (end < code->n_circulants && code->circulants[end].row == code->circulants[first].row)
            end++;
        for (size_t i = 0; i < code->z; i++)
            self->products[i] = 1;
        pass_over(self, first, end, multiply);
        if (answer)
            pass_over(self, first, end, answer);
#pragma omp simd reduction(+ : found, promised)
        for (size_t i = 0; i < code->z; i++) {
            found += self->products[i];
            promised += self->products[i] * self->products[i];
        }
    }
    return (check_agreement){found / (float)code->m, promised / (float)code->m};
}

check_agreement code_aid_iterate(code_aid *self, const int8_t *planes)
{
    for (size_t column = 0; column < self->code->n; column++) {
        const int32_t sent = self->code->sent_of_column[column];
        if (sent < 0)
            continue;
        const float fresh = (float)planes[self->index_of_sent[sent]] * (LOG2_E / QCRX_LLR_STEPS_PER_UNIT);
        self->posterior[column] += fresh - self->channel[column];
        self->channel[column] = fresh;
    }
    return visit_checks(self, read_bits, answer_bits);
}

void code_aid_advise(const code_aid *self, float trust, float *priors)
{
    for (size_t column = 0; column < self->code->n; column++) {
        const int32_t sent = self->code->sent_of_column[column];
        if (sent >= 0)
            priors[self->index_of_sent[sent]] =
                trust * expected_sign(self->posterior[column] - self->channel[column]);
    }
}

void code_aid_erase_refuted(code_aid *self, int8_t *planes)
{
    const size_t n_stretches = self->plane_length / STRETCH_SYMBOLS;
    float *found = self->products, *promised = found + n_stretches;
    memset(found, 0, 2 * n_stretches * sizeof *found);
    for (size_t column = 0; column < self->code->n; column++) {
        const int32_t sent = self->code->sent_of_column[column];
        if (sent < 0)
            continue;
        const size_t stretch = (size_t)self->index_of_sent[sent] % self->plane_length / STRETCH_SYMBOLS;
        const float own = self->channel[column];
        const float product = expected_sign(own) * expected_sign(self->posterior[column] - own);
        found[stretch] += product;
        promised[stretch] += product * product;
    }
    for (size_t stretch = 0; stretch < n_stretches; stretch++) {
        const float shortfall = promised[stretch] - found[stretch];
        if (shortfall <= fmaxf(promised[stretch] / 2, REFUTED_DEVIATIONS * sqrtf(promised[stretch])))
            continue;
        for (size_t bit = 0; bit < self->n_planes; bit++)
            memset(planes + bit * self->plane_length + stretch * STRETCH_SYMBOLS, 0, STRETCH_SYMBOLS);
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is an edge_pass.
VECTORISED static void multiply_bits(float *restrict products, float *messages, float *restrict signs,
                                     size_t count)
{
    (void)messages;
    for (size_t i = 0; i < count; i++)
        products[i] *= signs[i];
}

/* The posterior holds expected signs. */
static float score_signs(code_aid *self)
{
    const check_agreement checks = visit_checks(self, multiply_bits, NULL);
    return checks.found * sqrtf((float)self->code->m / fmaxf(checks.promised, LEAST_PRODUCT));
}

float code_aid_score(code_aid *self, const float *signs)
{
    for (size_t column = 0; column < self->code->n; column++) {
        const int32_t sent = self->code->sent_of_column[column];
        self->posterior[column] =
            sent >= 0 ? signs[self->index_of_sent[sent]] : (float)(sent == LDPC_KNOWN_ZERO);
    }
    return score_signs(self);
}

float code_aid_score_llrs(code_aid *self, const int8_t *planes)
{
    float of_llr[UINT8_MAX + 1];
    for (int llr = INT8_MIN; llr <= INT8_MAX; llr++)
        of_llr[llr - INT8_MIN] = llr ? expected_sign((float)llr * (LOG2_E / QCRX_LLR_STEPS_PER_UNIT)) : 0;
    for (size_t column = 0; column < self->code->n; column++) {
        const int32_t sent = self->code->sent_of_column[column];
        self->posterior[column] = sent >= 0 ? of_llr[planes[self->index_of_sent[sent]] - INT8_MIN]
                                            : (float)(sent == LDPC_KNOWN_ZERO);
    }
    return score_signs(self);
}
