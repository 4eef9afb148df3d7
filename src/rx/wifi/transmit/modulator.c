#include "rx/wifi/transmit/modulator.h"

#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "rx/wifi/format/scrambler.h"
#include "rx/wifi/format/training.h"
#include "rx/wifi/transmit/coder.h"

enum {
    CENTRE = WIFI_MAX_FFT / 2,
    LEGACY_TONES = 52,
    HE_SIG_TONES = 56,
    LEGACY_CYCLIC_SHIFT = 4, /* Of the second antenna, until the HT-STF. */
    VHT_SIG_B_SYMBOL = 3,
    MAX_SIG_MAPPED = 234,
};

static const struct {
    unsigned length_bits, n_ones;
} sig_b_layouts[WIFI_N_WIDTHS] = {{17, 3}, {19, 2}, {21, 2}};

typedef struct {
    wifi_synthesiser *synthesiser;
    const wifi_outgoing *frame;
    const wifi_ppdu *ppdu;
    float power;                                   /* Of every field. */
    unsigned cyclic_shift;                         /* With STBC. */
    bool rotates;                                  /* Until HE's own fields. */
    int highest;                                   /* No tone beyond it is read. */
    float levels[1 << WIFI_MAX_BITS_PER_TONE / 2]; /* Of one axis, by its bits. */
    float complex tones[2][WIFI_MAX_FFT]; /* The next symbol's, for each antenna. Tone 0 is at CENTRE. */
} modulator;

int wifi_centre_tone(const wifi_outgoing *frame)
{
    const wifi_width width = frame->ppdu.width;
    return wifi_subchannel_centre(frame->channel, frame->part * wifi_n_subchannels(width)) -
           wifi_subchannel_centre(width, 0);
}

static unsigned sig_b_bits(wifi_width width)
{
    return sig_b_layouts[width].length_bits + sig_b_layouts[width].n_ones;
}

uint32_t wifi_vht_sig_b(wifi_width width, size_t ampdu_bytes)
{
    const uint32_t ones = (1u << sig_b_layouts[width].n_ones) - 1;
    return (uint32_t)divide_up(ampdu_bytes, 4) | ones << sig_b_layouts[width].length_bits;
}

uint8_t wifi_vht_sig_b_crc(wifi_width width, uint32_t sig_b)
{
    return wifi_crc8(sig_b, sig_b_bits(width));
}

static float complex *tones_of(modulator *self, unsigned path)
{
    return self->tones[path] + CENTRE;
}

/* What the receiver's one antenna gets of the two. */
static void join_paths(modulator *self)
{
    float complex *first = tones_of(self, 0), *second = tones_of(self, 1);
    for (int k = -self->highest; k <= self->highest; k++) {
        const float complex advance =
            cexpf(2 * (float)M_PI * I * (float)(k * (int)self->cyclic_shift) / WIFI_FFT);
        first[k] = self->frame->paths[0] * first[k] + self->frame->paths[1] * advance * second[k];
        second[k] = 0;
    }
}

/* Sends the tones, which have the power of n_tones of unit size, and clears them. */
static void send(modulator *self, unsigned n_tones, unsigned guard, unsigned length)
{
    if (self->ppdu->is_stbc)
        join_paths(self);
    float complex *tones = tones_of(self, 0);
    const float gain = sqrtf(self->power / (float)n_tones);
    for (int k = -self->highest; k <= self->highest; k++)
        tones[k] *= self->rotates ? gain * wifi_rotation(self->ppdu->width, k) : gain;
    const unsigned period = self->rotates ? WIFI_FFT : WIFI_HE_FFT;
    wifi_synthesise(self->synthesiser, &(wifi_stretch){tones, self->highest, period, guard, length});
    memset(tones - self->highest, 0, (size_t)(2 * self->highest + 1) * sizeof *tones);
}

/* Sends the tones of one subchannel, which lie about tone 0, in every subchannel and from both antennas. */
static void send_copies(modulator *self, unsigned n_tones, unsigned guard, unsigned length)
{
    float complex subchannel[WIFI_FFT], *tones = tones_of(self, 0);
    memcpy(subchannel, tones - WIFI_FFT / 2, sizeof subchannel);
    const unsigned n_copies = wifi_n_subchannels(self->ppdu->width);
    for (unsigned path = 0; path <= self->ppdu->is_stbc; path++)
        for (unsigned i = 0; i < n_copies; i++)
            memcpy(tones_of(self, path) + wifi_subchannel_centre(self->ppdu->width, i) - WIFI_FFT / 2,
                   subchannel, sizeof subchannel);
    send(self, n_copies * n_tones, guard, length);
}

/* In HE the legacy training has tones as strong as L-SIG's, which has four more. */
static unsigned preamble_tones(const modulator *self)
{
    return self->ppdu->format == WIFI_HE ? HE_SIG_TONES : LEGACY_TONES;
}

static void send_stf(modulator *self, unsigned n_tones, unsigned length)
{
    for (int k = -WIFI_FFT / 2; k < WIFI_FFT / 2; k++)
        tones_of(self, 0)[k] = wifi_l_stf(k);
    send_copies(self, n_tones, 0, length);
}

static void put_ltf(modulator *self, wifi_format format, unsigned path, float sign)
{
    const int8_t *signs = wifi_ltf(format, self->ppdu->width, self->ppdu->he_ltf_size);
    const int highest = wifi_tones(format, self->ppdu->width)->highest;
    for (int k = -highest; k <= highest; k++)
        tones_of(self, path)[k] = sign * (float)signs[k];
}

static void put_pilots(modulator *self, const wifi_tone_plan *plan, unsigned path, const int8_t *pilots)
{
    for (unsigned i = 0; i < plan->n_pilots; i++)
        tones_of(self, path)[plan->pilots[i]] = pilots[i];
}

static void put_bpsk(modulator *self, const wifi_tone_plan *plan, const uint8_t *mapped, float complex one)
{
    for (unsigned i = 0; i < plan->n_data; i++)
        tones_of(self, 0)[plan->data[i]] = mapped[i] ? one : -one;
}

static void send_sig_symbol(modulator *self, const wifi_tone_plan *plan, unsigned symbol,
                            const uint8_t *mapped, bool is_rotated)
{
    int8_t pilots[WIFI_MAX_PILOTS];
    wifi_sig_pilots(symbol, pilots);
    put_pilots(self, plan, 0, pilots);
    put_bpsk(self, plan, mapped, is_rotated ? I : 1);
    send_copies(self, preamble_tones(self), WIFI_GUARD, WIFI_FFT);
}

/* As symbol 0 it is L-SIG, and as symbol 1 HE's RL-SIG. */
static void send_l_sig(modulator *self, unsigned symbol)
{
    uint8_t bytes[sizeof(uint32_t)], mapped[MAX_SIG_MAPPED];
    store_le(bytes, wifi_write_l_sig(self->ppdu), sizeof bytes);
    wifi_code_sig(bytes, 1, WIFI_LEGACY, WIFI_20_MHZ, mapped);
    for (int k = -WIFI_FFT / 2; self->ppdu->format == WIFI_HE && k < WIFI_FFT / 2; k++)
        tones_of(self, 0)[k] = (float)wifi_he_edge_training(k);
    send_sig_symbol(self, wifi_tones(WIFI_LEGACY, WIFI_20_MHZ), symbol, mapped, false);
}

static void send_later_sig(modulator *self)
{
    const wifi_format format = self->ppdu->format, like = format == WIFI_HE ? WIFI_HT : WIFI_LEGACY;
    const wifi_tone_plan *plan = wifi_tones(like, WIFI_20_MHZ);
    uint8_t bytes[sizeof(uint64_t)], mapped[MAX_SIG_MAPPED];
    store_le(bytes, self->frame->sig, sizeof bytes);
    wifi_code_sig(bytes, 2, like, WIFI_20_MHZ, mapped);
    const unsigned first = format == WIFI_HE ? 2 : 1;
    send_sig_symbol(self, plan, first, mapped, format == WIFI_HT);
    send_sig_symbol(self, plan, first + 1, mapped + plan->n_data,
                    format != WIFI_HE || self->frame->is_extended_range);
}

static unsigned used_tones(const wifi_ppdu *ppdu)
{
    const wifi_tone_plan *plan = wifi_tones(ppdu->format, ppdu->width);
    return plan->n_data + plan->n_pilots;
}

/* Its bits and tail come once for each subchannel. */
static void send_vht_sig_b(modulator *self)
{
    const wifi_width width = self->ppdu->width;
    const wifi_tone_plan *plan = wifi_tones(WIFI_VHT, width);
    const unsigned n_bits = sig_b_bits(width) + WIFI_TAIL_BITS;
    uint8_t bytes[MAX_SIG_MAPPED / 8] = {0}, mapped[MAX_SIG_MAPPED];
    for (unsigned i = 0; i < n_bits * wifi_n_subchannels(width); i++)
        bytes[i / 8] |= (uint8_t)((self->frame->vht_sig_b >> i % n_bits & 1) << i % 8);
    wifi_code_sig(bytes, 1, WIFI_VHT, width, mapped);
    put_bpsk(self, plan, mapped, 1);
    for (unsigned i = 0; i < plan->n_pilots; i++)
        tones_of(self, 0)[plan->pilots[i]] =
            (float)(plan->pilot_pattern[i] * wifi_pilot_polarity(VHT_SIG_B_SYMBOL));
    send(self, used_tones(self->ppdu), WIFI_GUARD, WIFI_FFT);
}

static void send_ht_training(modulator *self)
{
    self->cyclic_shift = WIFI_STBC_CYCLIC_SHIFT;
    send_stf(self, LEGACY_TONES, WIFI_SYMBOL);
    for (unsigned i = 0; i <= self->ppdu->is_stbc; i++) {
        put_ltf(self, self->ppdu->format, 0, i == 0 ? 1 : -1);
        if (self->ppdu->is_stbc)
            put_ltf(self, WIFI_HT, 1, 1);
        send(self, used_tones(self->ppdu), WIFI_GUARD, WIFI_FFT);
    }
}

static void send_he_training(modulator *self)
{
    const wifi_ppdu *ppdu = self->ppdu;
    self->rotates = false;
    self->highest = wifi_tones(WIFI_HE, ppdu->width)->highest;
    unsigned n_stf_tones = 0;
    for (int k = -self->highest; k <= self->highest; k++) {
        tones_of(self, 0)[k] = wifi_he_stf(ppdu->width, k);
        n_stf_tones += tones_of(self, 0)[k] != 0;
    }
    send(self, n_stf_tones, 0, WIFI_SYMBOL);
    put_ltf(self, WIFI_HE, 0, 1);
    send(self, used_tones(ppdu) * ppdu->ltf_fft / WIFI_HE_FFT, ppdu->ltf_guard, ppdu->ltf_fft);
}

static void send_preamble(modulator *self)
{
    const wifi_format format = self->ppdu->format;
    send_stf(self, preamble_tones(self), WIFI_L_LTF_START);
    put_ltf(self, WIFI_LEGACY, 0, 1);
    send_copies(self, preamble_tones(self), WIFI_L_LTF_GUARD, 2 * WIFI_FFT);
    send_l_sig(self, 0);
    if (format == WIFI_LEGACY)
        return;
    if (format == WIFI_HE)
        send_l_sig(self, 1);
    send_later_sig(self);
    (format == WIFI_HE ? send_he_training : send_ht_training)(self);
    if (format == WIFI_VHT)
        send_vht_sig_b(self);
}

static unsigned axis_bits(const wifi_ppdu *ppdu)
{
    return MAX(1, ppdu->bits_per_tone / 2);
}

/* Gray-coded, for points of unit mean energy. */
static void make_levels(modulator *self)
{
    const unsigned n_levels = 1u << axis_bits(self->ppdu), n_axes = self->ppdu->bits_per_tone == 1 ? 1 : 2;
    const float unit = sqrtf(3 / (float)(n_axes * (n_levels * n_levels - 1)));
    for (unsigned i = 0; i < n_levels; i++)
        self->levels[i ^ i >> 1] = unit * ((float)(2 * i + 1) - (float)n_levels);
}

static float level_of(const modulator *self, const uint8_t *bits, unsigned n_bits)
{
    unsigned label = 0;
    for (unsigned i = 0; i < n_bits; i++)
        label = label << 1 | bits[i];
    return self->levels[label];
}

static void put_points(modulator *self, unsigned symbol, float complex *tones)
{
    const wifi_ppdu *ppdu = self->ppdu;
    const uint8_t *bits = self->frame->mapped + (size_t)symbol * ppdu->coded_bits_per_symbol;
    const int16_t *places = wifi_point_tones(ppdu);
    const unsigned n_bits = axis_bits(ppdu), n_points = ppdu->coded_bits_per_symbol / ppdu->bits_per_tone;
    for (unsigned i = 0; i < n_points; i++, bits += ppdu->bits_per_tone) {
        const float quadrature = ppdu->bits_per_tone == 1 ? 0 : level_of(self, bits + n_bits, n_bits);
        tones[places[i]] = level_of(self, bits, n_bits) + I * quadrature;
    }
}

/* Alamouti's code: for a pair of symbols d0 and d1, the second antenna sends -conj(d1) and conj(d0). */
static void put_second_path(modulator *self, unsigned symbol)
{
    float complex *tones = tones_of(self, 1);
    put_points(self, symbol ^ 1, tones);
    for (int k = -self->highest; k <= self->highest; k++)
        tones[k] = symbol % 2 ? conjf(tones[k]) : -conjf(tones[k]);
}

static void send_data_symbol(modulator *self, unsigned symbol)
{
    const wifi_ppdu *ppdu = self->ppdu;
    put_points(self, symbol, tones_of(self, 0));
    if (ppdu->is_stbc)
        put_second_path(self, symbol);
    for (unsigned path = 0; path <= ppdu->is_stbc; path++) {
        int8_t pilots[WIFI_MAX_PILOTS];
        wifi_data_pilots(ppdu, symbol, path, pilots);
        put_pilots(self, wifi_tones(ppdu->format, ppdu->width), path, pilots);
    }
    (ppdu->format == WIFI_LEGACY ? send_copies : send)(self, used_tones(ppdu), ppdu->guard, ppdu->data_fft);
}

size_t wifi_modulate(wifi_synthesiser *synthesiser, const wifi_outgoing *frame, float complex *samples)
{
    const wifi_ppdu *ppdu = &frame->ppdu;
    const unsigned n_subchannels = wifi_n_subchannels(ppdu->width);
    const unsigned n_tones = used_tones(ppdu) * (ppdu->format == WIFI_LEGACY ? n_subchannels : 1);
    modulator self = {.synthesiser = synthesiser,
                      .frame = frame,
                      .ppdu = ppdu,
                      .power = (float)n_tones / (float)(ppdu->data_fft * wifi_n_subchannels(frame->channel)),
                      .cyclic_shift = LEGACY_CYCLIC_SHIFT,
                      .rotates = true,
                      .highest = WIFI_FFT / 2 * (int)n_subchannels - 1};
    make_levels(&self);
    wifi_synthesiser_begin(synthesiser, wifi_centre_tone(frame), samples);
    send_preamble(&self);
    for (unsigned symbol = 0; symbol < ppdu->n_symbols; symbol++)
        send_data_symbol(&self, symbol);
    return wifi_synthesiser_count(synthesiser);
}
