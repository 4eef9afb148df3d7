/* The SIG fields, to and from their bits. Bit i of a word is the i-th sent; the tail's zeros are the last
 * six. On the air they are BPSK and BCC at rate 1/2, interleaved for each symbol, and not scrambled.
 *
 *     L-SIG       24 bits   One symbol.
 *     HT-SIG      48        Two, both with their data tones times j (Q-BPSK).
 *     VHT-SIG-A   48        Two, of which the second is Q-BPSK.
 *     HE-SIG-A    52        Two of 52 data tones, after RL-SIG, which repeats L-SIG. */
#pragma once

#include "rx/wifi/format/ppdu.h"

/* What a header shows its frame to be. */
typedef enum {
    WIFI_KIND_RECEIVABLE,
    WIFI_KIND_BAD_CRC, /* No header of this format. */
    /* Frames that cannot be received. */
    WIFI_KIND_STREAMS, /* Two or more spatial streams. */
    WIFI_KIND_MULTI_USER,
    WIFI_KIND_160_MHZ,
    WIFI_KIND_TOO_WIDE, /* Wider than the channel received. The receiver says so; no header does. */
    WIFI_KIND_STBC,     /* In VHT or HE. */
    WIFI_KIND_DCM,
    WIFI_KIND_EXTENDED_RANGE,
    WIFI_KIND_MIDAMBLES,
    WIFI_KIND_HE_1X_LTF,
    WIFI_KIND_HT_DUPLICATE, /* MCS 32. */
    WIFI_KIND_SOUNDING,     /* No data, or HT's extension streams. */
    WIFI_KIND_INVALID,      /* The CRC holds, but a value is reserved or contradicts another. */
    WIFI_KIND_GREENFIELD,
    WIFI_KIND_DSSS, /* 802.11b. */
    WIFI_N_KINDS,
} wifi_kind;

const char *wifi_kind_key(wifi_kind kind);  /* For JSON, as "multi_user". */
const char *wifi_kind_name(wifi_kind kind); /* For people, as "multi-user". */

/* Reads L-SIG as a legacy frame of 20 MHz. False if its parity, rate, reserved bit or length is wrong. If its
 * `mcs` is 0 it may be of a later format, which the readers below tell. */
bool wifi_read_l_sig(uint32_t bits, wifi_ppdu *ppdu);

/* Each takes the frame as wifi_read_l_sig left it. WIFI_KIND_BAD_CRC leaves it so. For a frame that cannot be
 * received, only its format, lsig_length and n_samples, which is then L-SIG's time, are set. */
wifi_kind wifi_read_ht_sig(uint64_t bits, wifi_ppdu *ppdu);
wifi_kind wifi_read_vht_sig_a(uint64_t bits, wifi_ppdu *ppdu);
/* For when RL-SIG repeats L-SIG and lsig_length is no multiple of 3. A second symbol in Q-BPSK marks extended
 * range, and `bits` are then not read. */
wifi_kind wifi_read_he_sig_a(uint64_t bits, bool is_second_rotated, wifi_ppdu *ppdu);

uint32_t wifi_write_l_sig(const wifi_ppdu *ppdu);
uint64_t wifi_write_sig(const wifi_ppdu *ppdu);            /* HT-SIG, VHT-SIG-A or HE-SIG-A. */
uint64_t wifi_seal_sig(wifi_format format, uint64_t bits); /* Gives one of those its CRC. */

/* The CRC-8 of the SIG fields and of A-MPDU delimiters, over the low n_bits. Its bit 0 is sent first. */
uint8_t wifi_crc8(uint64_t bits, unsigned n_bits);
