/* The formats differ in which symbols are Q-BPSK, and in whether L-SIG is repeated. Both are judged from the
 * soft symbols, and only then is a CRC asked: alone, HT's would take one legacy frame in 256 for its own. */
#include "rx/wifi/sync/sig_reader.h"

#include "base/arith.h"
#include "rx/dsp/complex_math.h"
#include "rx/wifi/bits/bcc.h"
#include "rx/wifi/format/tones.h"

enum { MAX_FIELD_TONES = 2 * 52, MEAN_LLR = 24 };

static const float FIRST_SYMBOL_TIME = 1.4f; /* From the L-LTF's middle to L-SIG's, in symbols. */
static const float PHASE_VARIANCE = 0.04f;   /* Of a symbol about its forecast, in square radians. */
static const float LEAST_REPETITION = 0.6f;  /* Of the correlation that RL-SIG should have with L-SIG. */

/* The symbols with their phase taken out, and a Q-BPSK symbol turned back to BPSK. */
typedef struct {
    float complex tones[SIG_SYMBOLS][SIG_TONES];
    bool is_rotated[SIG_SYMBOLS];
    float radians_per_symbol[SIG_SYMBOLS]; /* By each symbol and those before it. */
} aligned_symbols;

typedef struct {
    float complex squares, pilots;
    float size;
} symbol_sums;

static symbol_sums sum_symbol(const float complex *tones, unsigned symbol)
{
    const wifi_tone_plan *plan = wifi_tones(WIFI_LEGACY, WIFI_20_MHZ);
    int8_t pilots[WIFI_MAX_PILOTS];
    wifi_sig_pilots(symbol, pilots);
    symbol_sums sums = {0};
    for (size_t i = 0; i < plan->n_data; i++) {
        sums.squares += tones[plan->data[i]] * tones[plan->data[i]];
        sums.size += sqrtf(energy_of_sample(tones[plan->data[i]]));
    }
    for (size_t i = 0; i < plan->n_pilots; i++)
        sums.pilots += (float)pilots[i] * tones[plan->pilots[i]];
    return sums;
}

static float complex turned_back(float radians)
{
    return cosf(radians) - I * sinf(radians);
}

/* The log-likelihood that the symbol's phase is `error` beyond its forecast. */
static float likelihood(float complex pilots, float error)
{
    return 2 * crealf(pilots * turned_back(error)) - error * error / (2 * PHASE_VARIANCE);
}

/* The data's squares give the phase but for a quarter turn, which the forecast and the pilots settle. The
 * forecast is a line through the L-LTF, fitted to the symbols so far. */
static void align(const sig_symbols *symbols, aligned_symbols *out)
{
    float slope = 0, slope_weight = 1;
    for (unsigned symbol = 0; symbol < SIG_SYMBOLS; symbol++) {
        const float time = FIRST_SYMBOL_TIME + (float)symbol, forecast = slope * time;
        const symbol_sums sums = sum_symbol(symbols->tones[symbol] + SIG_HIGHEST_TONE, symbol);
        const float complex back = turned_back(forecast), pilots = sums.pilots * back;
        const float if_plain = cargf(sums.squares * back * back) / 2;
        const float if_rotated = if_plain - copysignf((float)M_PI_2, if_plain);
        const bool is_rotated = likelihood(pilots, if_rotated) > likelihood(pilots, if_plain);
        const float error = is_rotated ? if_rotated : if_plain;
        const float trust = PHASE_VARIANCE * sums.size / (PHASE_VARIANCE * sums.size + 1);
        const float complex turn = turned_back(forecast + trust * error) * (is_rotated ? -I : 1);
        for (size_t i = 0; i < SIG_TONES; i++)
            out->tones[symbol][i] = symbols->tones[symbol][i] * turn;
        slope_weight += time * time;
        slope += time * error / slope_weight;
        out->is_rotated[symbol] = is_rotated;
        out->radians_per_symbol[symbol] = slope;
    }
}

static uint64_t decode_field(const float complex *first_symbol, size_t n_symbols, wifi_format tones_of)
{
    const wifi_tone_plan *plan = wifi_tones(tones_of, WIFI_20_MHZ);
    const size_t n_tones = n_symbols * plan->n_data;
    float soft[MAX_FIELD_TONES], total = FLT_MIN;
    for (size_t symbol = 0, n = 0; symbol < n_symbols; symbol++)
        for (size_t i = 0; i < plan->n_data; i++, n++) {
            soft[n] = crealf(first_symbol[symbol * SIG_TONES + SIG_HIGHEST_TONE + plan->data[i]]);
            total += fabsf(soft[n]);
        }
    int8_t llr[MAX_FIELD_TONES];
    for (size_t n = 0; n < n_tones; n++) {
        const float scaled = -soft[n] / total * MEAN_LLR * (float)n_tones;
        llr[n] = (int8_t)lane_round(lane_max(lane_min(scaled, INT8_MAX), -INT8_MAX));
    }
    return wifi_decode_sig(llr, n_symbols, plan->n_data);
}

/* The imaginary parts show the noise, and so how alike two copies would be. */
static bool repeats_l_sig(const aligned_symbols *symbols)
{
    const wifi_tone_plan *plan = wifi_tones(WIFI_LEGACY, WIFI_20_MHZ);
    float shared = 0, signal = 0;
    for (size_t i = 0; i < plan->n_data; i++) {
        const float complex a = symbols->tones[0][SIG_HIGHEST_TONE + plan->data[i]];
        const float complex b = symbols->tones[1][SIG_HIGHEST_TONE + plan->data[i]];
        shared += crealf(a) * crealf(b);
        signal += crealf(a * a + b * b) / 2;
    }
    return !symbols->is_rotated[1] && signal > 0 && shared > LEAST_REPETITION * signal;
}

static bool read_l_sig(const float complex *symbol, wifi_ppdu *ppdu)
{
    return wifi_read_l_sig((uint32_t)decode_field(symbol, 1, WIFI_LEGACY), ppdu);
}

/* False if the frame is not HE after all. */
static bool read_he(const aligned_symbols *symbols, sig_reading *reading)
{
    float complex both[SIG_TONES];
    for (size_t i = 0; i < SIG_TONES; i++)
        both[i] = symbols->tones[0][i] + symbols->tones[1][i];
    if (!read_l_sig(both, &reading->ppdu) || reading->ppdu.mcs != 0 || reading->ppdu.lsig_length % 3 == 0)
        return false;
    const uint64_t bits = decode_field(&symbols->tones[0][0] + 2 * (size_t)SIG_TONES, 2, WIFI_HT);
    reading->kind = wifi_read_he_sig_a(bits, symbols->is_rotated[3], &reading->ppdu);
    return reading->kind != WIFI_KIND_BAD_CRC;
}

/* A greenfield frame has HT-SIG in the place of L-SIG. */
static wifi_kind read_greenfield(const aligned_symbols *symbols)
{
    enum { CHECKED_BITS = 34 };
    const uint64_t bits = decode_field(&symbols->tones[0][0], 2, WIFI_LEGACY);
    const bool holds = wifi_crc8(bits, CHECKED_BITS) == (uint8_t)(bits >> CHECKED_BITS);
    return symbols->is_rotated[1] && holds ? WIFI_KIND_GREENFIELD : WIFI_KIND_BAD_CRC;
}

/* Returns the last symbol that is known to be BPSK or Q-BPSK. */
static size_t read_format(const aligned_symbols *symbols, sig_reading *reading)
{
    if (symbols->is_rotated[0]) {
        reading->kind = read_greenfield(symbols);
        return 1;
    }
    if (repeats_l_sig(symbols) && read_he(symbols, reading))
        return 3;
    reading->kind = read_l_sig(symbols->tones[0], &reading->ppdu) ? WIFI_KIND_RECEIVABLE : WIFI_KIND_BAD_CRC;
    if (reading->kind == WIFI_KIND_BAD_CRC || reading->ppdu.mcs != 0)
        return 0;
    if (symbols->is_rotated[1] || symbols->is_rotated[2]) {
        const uint64_t bits = decode_field(&symbols->tones[0][0] + SIG_TONES, 2, WIFI_LEGACY);
        reading->kind =
            (symbols->is_rotated[1] ? wifi_read_ht_sig : wifi_read_vht_sig_a)(bits, &reading->ppdu);
    }
    return 2;
}

sig_reading read_sig_fields(const sig_symbols *symbols)
{
    aligned_symbols aligned;
    align(symbols, &aligned);
    sig_reading reading = {0};
    const size_t last_symbol = read_format(&aligned, &reading);
    reading.frequency = aligned.radians_per_symbol[last_symbol] / (2 * M_PI * WIFI_SYMBOL);
    return reading;
}

void add_sig_symbols(sig_symbols *sum, const sig_symbols *copy)
{
    for (size_t symbol = 0; symbol < SIG_SYMBOLS; symbol++)
        for (size_t i = 0; i < SIG_TONES; i++)
            sum->tones[symbol][i] += copy->tones[symbol][i];
}

/* The last symbol is left out: in HT and VHT it is a training field, whose copies differ. */
float sig_symbols_likeness(const sig_symbols *a, const sig_symbols *b)
{
    const size_t count = (size_t)(SIG_SYMBOLS - 1) * SIG_TONES;
    const float complex *x = &a->tones[0][0], *y = &b->tones[0][0];
    const float sizes = sqrtf(crealf(inner_product(x, x, count)) * crealf(inner_product(y, y, count)));
    return crealf(inner_product(x, y, count)) / (sizes + FLT_MIN);
}
