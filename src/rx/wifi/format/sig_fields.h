/* Where each value lies in the SIG fields. */
#pragma once

#include <stdint.h>

typedef struct {
    unsigned first, n_bits; /* Numbers are sent LSB first. */
} sig_field;

static inline unsigned sig_get(uint64_t bits, sig_field field)
{
    return (unsigned)(bits >> field.first & ((UINT64_C(1) << field.n_bits) - 1));
}

static inline void sig_set(uint64_t *bits, sig_field field, uint64_t value)
{
    const uint64_t mask = ((UINT64_C(1) << field.n_bits) - 1) << field.first;
    *bits = (*bits & ~mask) | (value << field.first & mask);
}

/* Each CRC, and L-SIG's parity, covers all the bits before it. */

static const struct {
    sig_field rate, reserved, length, parity;
} l_sig = {.rate = {0, 4}, .reserved = {4, 1}, .length = {5, 12}, .parity = {17, 1}};

static const struct {
    sig_field mcs, width, length, smoothing, not_sounding, reserved, aggregation, stbc, ldpc, short_guard,
        extension_streams, crc;
} ht_sig = {
    .mcs = {0, 7},
    .width = {7, 1},
    .length = {8, 16},
    .smoothing = {24, 1},
    .not_sounding = {25, 1},
    .reserved = {26, 1},
    .aggregation = {27, 1},
    .stbc = {28, 2},
    .ldpc = {30, 1},
    .short_guard = {31, 1},
    .extension_streams = {32, 2},
    .crc = {34, 8},
};

static const struct {
    sig_field width, stbc, group_id, more_streams, partial_aid, no_power_saving, short_guard, disambiguation,
        ldpc, extra, mcs, beamformed, reserved[3], crc;
} vht_sig_a = {
    .width = {0, 2},
    .stbc = {3, 1},
    .group_id = {4, 6},
    .more_streams = {10, 3}, /* Space-time streams, less one. */
    .partial_aid = {13, 9},
    .no_power_saving = {22, 1},
    .short_guard = {24, 1},
    .disambiguation = {25, 1},
    .ldpc = {26, 1},
    .extra = {27, 1},
    .mcs = {28, 4},
    .beamformed = {32, 1},
    .reserved = {{2, 1}, {23, 1}, {33, 1}},
    .crc = {34, 8},
};

static const struct {
    sig_field single_user, beam_change, uplink, mcs, dcm, colour, spatial_reuse, width, ltf_and_guard,
        more_streams, txop, ldpc, extra, stbc, beamformed, last_quarters, disambiguation, doppler,
        reserved[2], crc;
} he_sig_a = {
    .single_user = {0, 1},
    .beam_change = {1, 1},
    .uplink = {2, 1},
    .mcs = {3, 4},
    .dcm = {7, 1},
    .colour = {8, 6},
    .spatial_reuse = {15, 4},
    .width = {19, 2},
    .ltf_and_guard = {21, 2},
    .more_streams = {23, 3},
    .txop = {26, 7},
    .ldpc = {33, 1},
    .extra = {34, 1},
    .stbc = {35, 1},
    .beamformed = {36, 1},
    .last_quarters = {37, 2}, /* 0 means 4. */
    .disambiguation = {39, 1},
    .doppler = {41, 1},
    .reserved = {{14, 1}, {40, 1}},
    .crc = {42, 4},
};

enum { SIG_WIDTH_160_MHZ = 3, HT_DUPLICATE_MCS = 32, HT_LAST_MCS = 76, VHT_SINGLE_USER_DOWNLINK = 63 };

/* The values of ltf_and_guard. The last means a guard of 16 if DCM and STBC are both set, and then neither.
 */
enum { HE_1X_GUARD_16, HE_2X_GUARD_16, HE_2X_GUARD_32, HE_4X_GUARD_64 };
