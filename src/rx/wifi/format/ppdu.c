/* The data's length is counted in quarters of a symbol throughout. Only HE uses the fractions. */
#include "rx/wifi/format/ppdu.h"

#include <stdio.h>

#include "base/arith.h"
#include "rx/wifi/format/ldpc_layout.h"
#include "rx/wifi/format/tones.h"

enum {
    QUARTERS = 4,
    HE_TONES_IN_QUARTER = 60, /* For each subchannel. The fourth quarter takes what is left. */
    LATER_LTF_START = 640,
    HE_LTF_START = 720,
    MAX_LEGACY_BYTES = 4095,
    MAX_HT_BYTES = 65535,
};

typedef struct {
    unsigned bits_per_tone;
    wifi_code_rate rate;
} modulation;

static const modulation mcs_table[] = {
    {1, WIFI_RATE_1_2}, {2, WIFI_RATE_1_2}, {2, WIFI_RATE_3_4},  {4, WIFI_RATE_1_2},
    {4, WIFI_RATE_3_4}, {6, WIFI_RATE_2_3}, {6, WIFI_RATE_3_4},  {6, WIFI_RATE_5_6},
    {8, WIFI_RATE_3_4}, {8, WIFI_RATE_5_6}, {10, WIFI_RATE_3_4}, {10, WIFI_RATE_5_6},
};

/* Legacy has BPSK 3/4 as its second rate, and then those of MCS 1 to 6. */
static modulation modulation_of(const wifi_ppdu *ppdu)
{
    if (ppdu->format != WIFI_LEGACY || ppdu->mcs == 0)
        return mcs_table[ppdu->mcs];
    return ppdu->mcs == 1 ? (modulation){1, WIFI_RATE_3_4} : mcs_table[ppdu->mcs - 1];
}

unsigned wifi_n_mcs(wifi_format format, wifi_width width, bool is_ldpc)
{
    switch (format) {
    case WIFI_LEGACY:
        return is_ldpc ? 0 : 8;
    case WIFI_HT:
        return width == WIFI_80_MHZ ? 0 : 8;
    case WIFI_VHT:
        return width == WIFI_20_MHZ ? 9 : 10;
    default:
        if (is_ldpc)
            return 12;
        return width == WIFI_20_MHZ ? 10 : 0;
    }
}

static unsigned times_rate(unsigned n_coded_bits, wifi_code_rate rate)
{
    return n_coded_bits * wifi_rate_numerator(rate) / (wifi_rate_numerator(rate) + 1);
}

static void place_fields(wifi_ppdu *ppdu)
{
    ppdu->ltf_start = LATER_LTF_START;
    ppdu->ltf_guard = WIFI_GUARD;
    ppdu->ltf_fft = ppdu->data_fft = WIFI_FFT;
    switch (ppdu->format) {
    case WIFI_LEGACY:
        ppdu->ltf_start = WIFI_L_LTF_START;
        ppdu->ltf_guard = WIFI_L_LTF_GUARD;
        ppdu->data_start = WIFI_L_SIG_END;
        break;
    case WIFI_HT:
        ppdu->data_start = LATER_LTF_START + (ppdu->is_stbc ? 2 : 1) * WIFI_SYMBOL;
        break;
    case WIFI_VHT:
        ppdu->data_start = LATER_LTF_START + 2 * WIFI_SYMBOL; /* SIG-B comes between. */
        break;
    default:
        ppdu->ltf_start = HE_LTF_START;
        ppdu->ltf_guard = ppdu->guard;
        ppdu->ltf_fft = ppdu->he_ltf_size * WIFI_FFT;
        ppdu->data_start = HE_LTF_START + ppdu->ltf_guard + ppdu->ltf_fft;
        ppdu->data_fft = WIFI_HE_FFT;
    }
}

/* Fills what follows from the mode alone. */
static bool apply_mode(wifi_ppdu *ppdu)
{
    if (ppdu->mcs >= wifi_n_mcs(ppdu->format, ppdu->width, ppdu->is_ldpc))
        return false;
    const modulation chosen = modulation_of(ppdu);
    ppdu->bits_per_tone = chosen.bits_per_tone;
    ppdu->rate = chosen.rate;
    ppdu->coded_bits_per_symbol = wifi_tones(ppdu->format, ppdu->width)->n_data * chosen.bits_per_tone;
    ppdu->data_bits_per_symbol = times_rate(ppdu->coded_bits_per_symbol, chosen.rate);
    place_fields(ppdu);
    return true;
}

static unsigned symbol_samples(const wifi_ppdu *ppdu)
{
    return ppdu->guard + ppdu->data_fft;
}

static unsigned overhead_bits(const wifi_ppdu *ppdu)
{
    return WIFI_SERVICE_BITS + (ppdu->is_ldpc ? 0 : WIFI_TAIL_BITS);
}

/* The quarters by which the data grow. */
static unsigned step_quarters(const wifi_ppdu *ppdu)
{
    if (ppdu->format == WIFI_HE)
        return 1;
    return ppdu->is_stbc ? 2 * QUARTERS : QUARTERS;
}

static unsigned coded_bits_per_quarter(const wifi_ppdu *ppdu)
{
    return HE_TONES_IN_QUARTER * wifi_n_subchannels(ppdu->width) * ppdu->bits_per_tone;
}

static size_t coded_bits_in(const wifi_ppdu *ppdu, size_t n_quarters)
{
    return n_quarters / QUARTERS * ppdu->coded_bits_per_symbol +
           n_quarters % QUARTERS * coded_bits_per_quarter(ppdu);
}

static size_t data_bits_in(const wifi_ppdu *ppdu, size_t n_quarters)
{
    return n_quarters / QUARTERS * ppdu->data_bits_per_symbol +
           n_quarters % QUARTERS * times_rate(coded_bits_per_quarter(ppdu), ppdu->rate);
}

/* The fewest that hold n_bytes, before any extra. */
static size_t quarters_for(const wifi_ppdu *ppdu, size_t n_bytes)
{
    const size_t n_bits = 8 * n_bytes + overhead_bits(ppdu), step = step_quarters(ppdu);
    size_t n_quarters = round_up(n_bits / ppdu->data_bits_per_symbol * QUARTERS, step);
    while (data_bits_in(ppdu, n_quarters) < n_bits)
        n_quarters += step;
    return n_quarters;
}

/* Legacy and HT give their PSDU's length. The others fill what room there is. */
static bool size_payload(wifi_ppdu *ppdu, size_t n_quarters)
{
    ppdu->n_data_bits = data_bits_in(ppdu, n_quarters);
    ppdu->n_coded_bits_before_extra = coded_bits_in(ppdu, n_quarters);
    if (ppdu->n_data_bits < overhead_bits(ppdu) + 8)
        return false;
    if (ppdu->format >= WIFI_VHT) {
        ppdu->psdu_bytes = (ppdu->n_data_bits - overhead_bits(ppdu)) / 8;
        ppdu->tail_bit = ppdu->n_data_bits - WIFI_TAIL_BITS;
        return true;
    }
    ppdu->tail_bit = WIFI_SERVICE_BITS + 8 * ppdu->psdu_bytes;
    if (ppdu->is_ldpc)
        ppdu->n_data_bits = ppdu->tail_bit;
    return true;
}

/* n_quarters are those before the extra. */
static bool size_symbols(wifi_ppdu *ppdu, size_t n_quarters)
{
    if (ppdu->has_extra)
        n_quarters += step_quarters(ppdu);
    ppdu->n_coded_bits = coded_bits_in(ppdu, n_quarters);
    ppdu->n_symbols = (unsigned)divide_up(n_quarters, QUARTERS);
    ppdu->last_quarters = (unsigned)(n_quarters - 1) % QUARTERS + 1;
    ppdu->n_samples = ppdu->data_start + ppdu->n_symbols * symbol_samples(ppdu);
    return ppdu->n_samples <= WIFI_MAX_FRAME_SAMPLES;
}

static bool size_from_bytes(wifi_ppdu *ppdu, size_t n_bytes)
{
    static const size_t limits[WIFI_N_FORMATS] = {MAX_LEGACY_BYTES, MAX_HT_BYTES, WIFI_MAX_PSDU_BYTES,
                                                  WIFI_MAX_PSDU_BYTES};
    if (n_bytes == 0 || n_bytes > limits[ppdu->format])
        return false;
    const size_t n_quarters = quarters_for(ppdu, n_bytes);
    ppdu->psdu_bytes = n_bytes;
    if (!size_payload(ppdu, n_quarters))
        return false;
    ppdu->has_extra = ppdu->is_ldpc &&
                      wifi_ldpc_needs_extra(ppdu->n_data_bits, ppdu->n_coded_bits_before_extra, ppdu->rate);
    return size_symbols(ppdu, n_quarters);
}

unsigned wifi_lsig_samples(unsigned lsig_length)
{
    return WIFI_L_SIG_END + WIFI_SYMBOL * (unsigned)divide_up(lsig_length + 3, 3);
}

/* L-SIG's time is in whole legacy symbols, so it may have room for a data symbol that is not there. */
static unsigned symbols_in_lsig_time(const wifi_ppdu *ppdu)
{
    const unsigned end = wifi_lsig_samples(ppdu->lsig_length);
    return end > ppdu->data_start ? (end - ppdu->data_start) / symbol_samples(ppdu) : 0;
}

static bool size_from_lsig(wifi_ppdu *ppdu)
{
    const unsigned n_slots = symbols_in_lsig_time(ppdu);
    ppdu->n_symbols = n_slots - MIN(n_slots, (unsigned)ppdu->disambiguation);
    if (ppdu->n_symbols == 0)
        return false;
    const size_t n_quarters = (size_t)(ppdu->n_symbols - 1) * QUARTERS + ppdu->last_quarters -
                              (ppdu->has_extra ? step_quarters(ppdu) : 0);
    return size_payload(ppdu, n_quarters) && size_symbols(ppdu, n_quarters);
}

bool wifi_ppdu_from_header(wifi_ppdu *ppdu)
{
    if (!apply_mode(ppdu))
        return false;
    return ppdu->format >= WIFI_VHT ? size_from_lsig(ppdu) : size_from_bytes(ppdu, ppdu->psdu_bytes);
}

/* HE marks a single user by leaving 1 over a multiple of 3. */
unsigned wifi_spoofed_length(const wifi_ppdu *ppdu)
{
    const unsigned n_slots = (unsigned)divide_up(ppdu->n_samples - WIFI_L_SIG_END, WIFI_SYMBOL);
    return 3 * n_slots - 3 - (ppdu->format == WIFI_HE ? 2 : 0);
}

bool wifi_ppdu_for_payload(wifi_ppdu *ppdu, size_t n_bytes)
{
    if (!apply_mode(ppdu) || !size_from_bytes(ppdu, n_bytes))
        return false;
    ppdu->lsig_length = ppdu->format == WIFI_LEGACY ? (unsigned)n_bytes : wifi_spoofed_length(ppdu);
    ppdu->disambiguation = ppdu->format >= WIFI_VHT && symbols_in_lsig_time(ppdu) > ppdu->n_symbols;
    return true;
}

bool wifi_ppdu_follow_lsig(wifi_ppdu *ppdu)
{
    if (ppdu->format != WIFI_HT || !ppdu->is_ldpc || wifi_spoofed_length(ppdu) == ppdu->lsig_length)
        return false;
    wifi_ppdu other = *ppdu;
    other.has_extra = !ppdu->has_extra;
    if (!size_symbols(&other, quarters_for(ppdu, ppdu->psdu_bytes)) ||
        wifi_spoofed_length(&other) != ppdu->lsig_length)
        return false;
    *ppdu = other;
    return true;
}

double wifi_ppdu_bit_rate(const wifi_ppdu *ppdu)
{
    return ppdu->data_bits_per_symbol * WIFI_BASE_RATE_HZ / symbol_samples(ppdu);
}

unsigned wifi_legacy_mbps(unsigned mcs)
{
    static const unsigned rates[] = {6, 9, 12, 18, 24, 36, 48, 54};
    return rates[mcs];
}

const char *wifi_format_name(wifi_format format)
{
    static const char *const names[WIFI_N_FORMATS] = {"legacy", "HT", "VHT", "HE"};
    return names[format];
}

void wifi_ppdu_describe(const wifi_ppdu *ppdu, char *text, size_t capacity)
{
    if (ppdu->format == WIFI_LEGACY)
        snprintf(text, capacity, "legacy %u Mbit/s", wifi_legacy_mbps(ppdu->mcs));
    else
        snprintf(text, capacity, "%s%u MCS %u %s%s%s", wifi_format_name(ppdu->format),
                 wifi_width_mhz(ppdu->width), ppdu->mcs, ppdu->is_ldpc ? "LDPC" : "BCC",
                 ppdu->is_stbc ? " STBC" : "", ppdu->guard == WIFI_SHORT_GUARD ? " short GI" : "");
}
