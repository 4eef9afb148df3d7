/* A reserved bit that is not 1 does not stop a frame from being read: its FCS will tell. */
#include "rx/wifi/format/sig.h"

#include "base/arith.h"
#include "rx/wifi/format/sig_fields.h"

static const struct {
    const char *key, *name;
} kinds[WIFI_N_KINDS] = {
    [WIFI_KIND_RECEIVABLE] = {"receivable", "receivable"},
    [WIFI_KIND_BAD_CRC] = {"bad_crc", "bad CRC"},
    [WIFI_KIND_STREAMS] = {"streams", "two or more streams"},
    [WIFI_KIND_MULTI_USER] = {"multi_user", "multi-user"},
    [WIFI_KIND_160_MHZ] = {"160_mhz", "160 MHz"},
    [WIFI_KIND_TOO_WIDE] = {"too_wide", "wider than the channel"},
    [WIFI_KIND_STBC] = {"stbc", "VHT or HE with STBC"},
    [WIFI_KIND_DCM] = {"dcm", "HE with DCM"},
    [WIFI_KIND_EXTENDED_RANGE] = {"extended_range", "HE extended range"},
    [WIFI_KIND_MIDAMBLES] = {"midambles", "HE with midambles"},
    [WIFI_KIND_HE_1X_LTF] = {"he_1x_ltf", "HE with a 1x LTF"},
    [WIFI_KIND_HT_DUPLICATE] = {"ht_duplicate", "HT MCS 32"},
    [WIFI_KIND_SOUNDING] = {"sounding", "sounding"},
    [WIFI_KIND_INVALID] = {"invalid", "invalid header"},
    [WIFI_KIND_GREENFIELD] = {"greenfield", "HT greenfield"},
    [WIFI_KIND_DSSS] = {"dsss", "802.11b"},
};

/* 6, 9, 12, 18, 24, 36, 48 and 54 Mbit/s. */
static const uint8_t legacy_rate_codes[] = {0xB, 0xF, 0xA, 0xE, 0x9, 0xD, 0x8, 0xC};

const char *wifi_kind_key(wifi_kind kind)
{
    return kinds[kind].key;
}

const char *wifi_kind_name(wifi_kind kind)
{
    return kinds[kind].name;
}

/* x^8 + x^2 + x + 1, from all ones, and inverted. The register is mirrored: its top bit is sent first. */
uint8_t wifi_crc8(uint64_t bits, unsigned n_bits)
{
    unsigned crc = 0xFF;
    for (unsigned i = 0; i < n_bits; i++)
        crc = crc >> 1 ^ ((crc ^ bits >> i) & 1 ? 0xE0 : 0);
    return (uint8_t)~crc;
}

static uint64_t with_crc(uint64_t bits, sig_field crc)
{
    sig_set(&bits, crc, wifi_crc8(bits, crc.first));
    return bits;
}

static uint32_t with_parity(uint64_t bits)
{
    sig_set(&bits, l_sig.parity,
            (unsigned)__builtin_parity(sig_get(bits, (sig_field){0, l_sig.parity.first})));
    return (uint32_t)bits;
}

uint64_t wifi_seal_sig(wifi_format format, uint64_t bits)
{
    if (format == WIFI_HE)
        return with_crc(bits, he_sig_a.crc);
    return with_crc(bits, format == WIFI_HT ? ht_sig.crc : vht_sig_a.crc);
}

bool wifi_read_l_sig(uint32_t bits, wifi_ppdu *ppdu)
{
    if (with_parity(bits) != bits || sig_get(bits, l_sig.reserved))
        return false;
    unsigned mcs = 0;
    while (mcs < COUNT_OF(legacy_rate_codes) && legacy_rate_codes[mcs] != sig_get(bits, l_sig.rate))
        mcs++;
    *ppdu = (wifi_ppdu){.format = WIFI_LEGACY,
                        .mcs = mcs,
                        .guard = WIFI_GUARD,
                        .may_smooth = true,
                        .lsig_length = sig_get(bits, l_sig.length),
                        .psdu_bytes = sig_get(bits, l_sig.length)};
    return wifi_ppdu_from_header(ppdu);
}

/* For a frame that could not be sized. Its data_start is 0 if its mode does not exist. */
static bool ends_with_preamble(const wifi_ppdu *ppdu, unsigned lsig_samples)
{
    return ppdu->format >= WIFI_VHT && ppdu->data_start > 0 && ppdu->data_start <= lsig_samples &&
           ppdu->n_symbols == 0;
}

/* Puts what was read in place of what L-SIG gave. */
static wifi_kind conclude(wifi_kind kind, wifi_ppdu *read, wifi_ppdu *ppdu)
{
    read->lsig_length = ppdu->lsig_length;
    const unsigned lsig_samples = wifi_lsig_samples(ppdu->lsig_length);
    if (kind == WIFI_KIND_RECEIVABLE && !wifi_ppdu_from_header(read))
        kind = ends_with_preamble(read, lsig_samples) ? WIFI_KIND_SOUNDING : WIFI_KIND_INVALID;
    if (kind == WIFI_KIND_RECEIVABLE)
        *ppdu = *read;
    else
        *ppdu =
            (wifi_ppdu){.format = read->format, .lsig_length = read->lsig_length, .n_samples = lsig_samples};
    return kind;
}

static wifi_kind ht_kind(uint64_t bits)
{
    const unsigned mcs = sig_get(bits, ht_sig.mcs);
    if (mcs > HT_LAST_MCS)
        return WIFI_KIND_INVALID;
    if (sig_get(bits, ht_sig.length) == 0 || sig_get(bits, ht_sig.extension_streams))
        return WIFI_KIND_SOUNDING;
    if (mcs == HT_DUPLICATE_MCS)
        return WIFI_KIND_HT_DUPLICATE;
    if (mcs >= wifi_n_mcs(WIFI_HT, WIFI_20_MHZ, false))
        return WIFI_KIND_STREAMS;
    return sig_get(bits, ht_sig.stbc) > 1 ? WIFI_KIND_INVALID : WIFI_KIND_RECEIVABLE;
}

wifi_kind wifi_read_ht_sig(uint64_t bits, wifi_ppdu *ppdu)
{
    if (wifi_seal_sig(WIFI_HT, bits) != bits)
        return WIFI_KIND_BAD_CRC;
    wifi_ppdu read = {.format = WIFI_HT,
                      .width = (wifi_width)sig_get(bits, ht_sig.width),
                      .mcs = sig_get(bits, ht_sig.mcs),
                      .guard = sig_get(bits, ht_sig.short_guard) ? WIFI_SHORT_GUARD : WIFI_GUARD,
                      .is_ldpc = sig_get(bits, ht_sig.ldpc),
                      .is_stbc = sig_get(bits, ht_sig.stbc),
                      .is_ampdu = sig_get(bits, ht_sig.aggregation),
                      .may_smooth = sig_get(bits, ht_sig.smoothing),
                      .psdu_bytes = sig_get(bits, ht_sig.length)};
    return conclude(ht_kind(bits), &read, ppdu);
}

/* STBC sends each spatial stream as two space-time streams. */
static wifi_kind stream_kind(unsigned n_space_time_streams, bool is_stbc)
{
    if (is_stbc && n_space_time_streams % 2 != 0)
        return WIFI_KIND_INVALID;
    if (n_space_time_streams > (is_stbc ? 2 : 1))
        return WIFI_KIND_STREAMS;
    return is_stbc ? WIFI_KIND_STBC : WIFI_KIND_RECEIVABLE;
}

static wifi_kind vht_kind(uint64_t bits)
{
    const unsigned group_id = sig_get(bits, vht_sig_a.group_id);
    if (group_id != 0 && group_id != VHT_SINGLE_USER_DOWNLINK)
        return WIFI_KIND_MULTI_USER;
    if (sig_get(bits, vht_sig_a.width) == SIG_WIDTH_160_MHZ)
        return WIFI_KIND_160_MHZ;
    return stream_kind(sig_get(bits, vht_sig_a.more_streams) + 1, sig_get(bits, vht_sig_a.stbc));
}

wifi_kind wifi_read_vht_sig_a(uint64_t bits, wifi_ppdu *ppdu)
{
    if (wifi_seal_sig(WIFI_VHT, bits) != bits)
        return WIFI_KIND_BAD_CRC;
    const bool is_short = sig_get(bits, vht_sig_a.short_guard), is_ldpc = sig_get(bits, vht_sig_a.ldpc);
    wifi_ppdu read = {.format = WIFI_VHT,
                      .width = (wifi_width)sig_get(bits, vht_sig_a.width),
                      .mcs = sig_get(bits, vht_sig_a.mcs),
                      .guard = is_short ? WIFI_SHORT_GUARD : WIFI_GUARD,
                      .is_ldpc = is_ldpc,
                      .is_ampdu = true,
                      .may_smooth = !sig_get(bits, vht_sig_a.beamformed),
                      .group_id = sig_get(bits, vht_sig_a.group_id),
                      .partial_aid = sig_get(bits, vht_sig_a.partial_aid),
                      .has_extra = is_ldpc && sig_get(bits, vht_sig_a.extra),
                      .disambiguation = is_short && sig_get(bits, vht_sig_a.disambiguation),
                      .last_quarters = 4};
    return conclude(vht_kind(bits), &read, ppdu);
}

static bool is_4x_with_guard_16(uint64_t bits)
{
    return sig_get(bits, he_sig_a.ltf_and_guard) == HE_4X_GUARD_64 && sig_get(bits, he_sig_a.dcm) &&
           sig_get(bits, he_sig_a.stbc);
}

static unsigned he_guard(uint64_t bits)
{
    static const unsigned guards[] = {
        [HE_1X_GUARD_16] = 16, [HE_2X_GUARD_16] = 16, [HE_2X_GUARD_32] = 32, [HE_4X_GUARD_64] = 64};
    return is_4x_with_guard_16(bits) ? 16 : guards[sig_get(bits, he_sig_a.ltf_and_guard)];
}

static wifi_kind he_kind(uint64_t bits, unsigned lsig_length)
{
    if (lsig_length % 3 != 1 || !sig_get(bits, he_sig_a.single_user))
        return WIFI_KIND_MULTI_USER;
    if (sig_get(bits, he_sig_a.width) == SIG_WIDTH_160_MHZ)
        return WIFI_KIND_160_MHZ;
    if (sig_get(bits, he_sig_a.doppler))
        return WIFI_KIND_MIDAMBLES;
    const bool is_escape = is_4x_with_guard_16(bits);
    const wifi_kind kind =
        stream_kind(sig_get(bits, he_sig_a.more_streams) + 1, !is_escape && sig_get(bits, he_sig_a.stbc));
    if (kind != WIFI_KIND_RECEIVABLE)
        return kind;
    if (!is_escape && sig_get(bits, he_sig_a.dcm))
        return WIFI_KIND_DCM;
    return sig_get(bits, he_sig_a.ltf_and_guard) == HE_1X_GUARD_16 ? WIFI_KIND_HE_1X_LTF
                                                                   : WIFI_KIND_RECEIVABLE;
}

wifi_kind wifi_read_he_sig_a(uint64_t bits, bool is_second_rotated, wifi_ppdu *ppdu)
{
    if (is_second_rotated) /* Each of its symbols comes twice, so these bits mean nothing. */
        return conclude(WIFI_KIND_EXTENDED_RANGE, &(wifi_ppdu){.format = WIFI_HE}, ppdu);
    if (wifi_seal_sig(WIFI_HE, bits) != bits)
        return WIFI_KIND_BAD_CRC;
    const bool is_ldpc = sig_get(bits, he_sig_a.ldpc);
    wifi_ppdu read = {.format = WIFI_HE,
                      .width = (wifi_width)sig_get(bits, he_sig_a.width),
                      .mcs = sig_get(bits, he_sig_a.mcs),
                      .guard = he_guard(bits),
                      .he_ltf_size = sig_get(bits, he_sig_a.ltf_and_guard) == HE_4X_GUARD_64 ? 4 : 2,
                      .is_ldpc = is_ldpc,
                      .is_ampdu = true,
                      .may_smooth = !sig_get(bits, he_sig_a.beamformed),
                      .bss_colour = sig_get(bits, he_sig_a.colour),
                      .is_uplink = sig_get(bits, he_sig_a.uplink),
                      .has_extra = is_ldpc && sig_get(bits, he_sig_a.extra),
                      .disambiguation = sig_get(bits, he_sig_a.disambiguation),
                      .last_quarters = (sig_get(bits, he_sig_a.last_quarters) + 3) % 4 + 1};
    return conclude(he_kind(bits, ppdu->lsig_length), &read, ppdu);
}

uint32_t wifi_write_l_sig(const wifi_ppdu *ppdu)
{
    uint64_t bits = 0;
    sig_set(&bits, l_sig.rate, legacy_rate_codes[ppdu->format == WIFI_LEGACY ? ppdu->mcs : 0]);
    sig_set(&bits, l_sig.length, ppdu->lsig_length);
    return with_parity(bits);
}

static uint64_t write_ht_sig(const wifi_ppdu *ppdu)
{
    uint64_t bits = 0;
    sig_set(&bits, ht_sig.mcs, ppdu->mcs);
    sig_set(&bits, ht_sig.width, ppdu->width);
    sig_set(&bits, ht_sig.length, ppdu->psdu_bytes);
    sig_set(&bits, ht_sig.smoothing, ppdu->may_smooth);
    sig_set(&bits, ht_sig.not_sounding, 1);
    sig_set(&bits, ht_sig.reserved, 1);
    sig_set(&bits, ht_sig.aggregation, ppdu->is_ampdu);
    sig_set(&bits, ht_sig.stbc, ppdu->is_stbc);
    sig_set(&bits, ht_sig.ldpc, ppdu->is_ldpc);
    sig_set(&bits, ht_sig.short_guard, ppdu->guard == WIFI_SHORT_GUARD);
    return bits;
}

static uint64_t write_vht_sig_a(const wifi_ppdu *ppdu)
{
    uint64_t bits = 0;
    sig_set(&bits, vht_sig_a.width, ppdu->width);
    sig_set(&bits, vht_sig_a.group_id, ppdu->group_id);
    sig_set(&bits, vht_sig_a.partial_aid, ppdu->partial_aid);
    sig_set(&bits, vht_sig_a.no_power_saving, 1);
    sig_set(&bits, vht_sig_a.short_guard, ppdu->guard == WIFI_SHORT_GUARD);
    sig_set(&bits, vht_sig_a.disambiguation, ppdu->disambiguation);
    sig_set(&bits, vht_sig_a.ldpc, ppdu->is_ldpc);
    sig_set(&bits, vht_sig_a.extra, ppdu->has_extra);
    sig_set(&bits, vht_sig_a.mcs, ppdu->mcs);
    sig_set(&bits, vht_sig_a.beamformed, !ppdu->may_smooth);
    for (size_t i = 0; i < COUNT_OF(vht_sig_a.reserved); i++)
        sig_set(&bits, vht_sig_a.reserved[i], 1);
    return bits;
}

static unsigned ltf_and_guard_of(const wifi_ppdu *ppdu)
{
    if (ppdu->he_ltf_size == 4)
        return HE_4X_GUARD_64;
    return ppdu->guard == WIFI_GUARD ? HE_2X_GUARD_16 : HE_2X_GUARD_32;
}

static uint64_t write_he_sig_a(const wifi_ppdu *ppdu)
{
    const bool is_escape = ppdu->he_ltf_size == 4 && ppdu->guard == WIFI_GUARD;
    uint64_t bits = 0;
    sig_set(&bits, he_sig_a.single_user, 1);
    sig_set(&bits, he_sig_a.beam_change, 1);
    sig_set(&bits, he_sig_a.uplink, ppdu->is_uplink);
    sig_set(&bits, he_sig_a.mcs, ppdu->mcs);
    sig_set(&bits, he_sig_a.dcm, is_escape);
    sig_set(&bits, he_sig_a.colour, ppdu->bss_colour);
    sig_set(&bits, he_sig_a.width, ppdu->width);
    sig_set(&bits, he_sig_a.ltf_and_guard, ltf_and_guard_of(ppdu));
    sig_set(&bits, he_sig_a.txop, UINT64_MAX); /* Not stated. */
    sig_set(&bits, he_sig_a.ldpc, ppdu->is_ldpc);
    sig_set(&bits, he_sig_a.extra, ppdu->has_extra || !ppdu->is_ldpc); /* With BCC it is reserved. */
    sig_set(&bits, he_sig_a.stbc, is_escape);
    sig_set(&bits, he_sig_a.beamformed, !ppdu->may_smooth);
    sig_set(&bits, he_sig_a.last_quarters, ppdu->last_quarters % 4);
    sig_set(&bits, he_sig_a.disambiguation, ppdu->disambiguation);
    for (size_t i = 0; i < COUNT_OF(he_sig_a.reserved); i++)
        sig_set(&bits, he_sig_a.reserved[i], 1);
    return bits;
}

uint64_t wifi_write_sig(const wifi_ppdu *ppdu)
{
    if (ppdu->format == WIFI_HT)
        return wifi_seal_sig(WIFI_HT, write_ht_sig(ppdu));
    return wifi_seal_sig(ppdu->format,
                         ppdu->format == WIFI_VHT ? write_vht_sig_a(ppdu) : write_he_sig_a(ppdu));
}
