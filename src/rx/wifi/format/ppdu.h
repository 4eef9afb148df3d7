/* One Wi-Fi frame on the air (a PPDU), of one spatial stream: its mode, its size and where its fields lie.
 *
 * Times count from the start of the L-STF, in samples at 20 MS/s. At the frame's own rate they are
 * wifi_n_subchannels(width) times as many. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WIFI_BASE_RATE_HZ 20e6

typedef enum { WIFI_LEGACY, WIFI_HT, WIFI_VHT, WIFI_HE, WIFI_N_FORMATS } wifi_format; /* a/g, n, ac, ax. */
typedef enum { WIFI_20_MHZ, WIFI_40_MHZ, WIFI_80_MHZ, WIFI_N_WIDTHS } wifi_width;
typedef enum { WIFI_RATE_1_2, WIFI_RATE_2_3, WIFI_RATE_3_4, WIFI_RATE_5_6, WIFI_N_RATES } wifi_code_rate;

/* Times. */
enum {
    WIFI_FFT = 64, /* A symbol without its guard interval. HE's data symbols are four times as long. */
    WIFI_HE_FFT = 256,
    WIFI_GUARD = 16,
    WIFI_SHORT_GUARD = 8,
    WIFI_SYMBOL = WIFI_GUARD + WIFI_FFT,
    WIFI_L_LTF_START = 160,
    WIFI_L_LTF_GUARD = 32, /* The training symbol then comes twice. */
    WIFI_L_SIG_START = 320,
    WIFI_L_SIG_END = 400, /* Legacy data, HT-SIG, VHT-SIG-A or RL-SIG follows. HE-SIG-A follows RL-SIG. */
    WIFI_MAX_FRAME_SAMPLES = WIFI_L_SIG_END + 1366 * WIFI_SYMBOL, /* The most that L-SIG can announce. */
};

/* Bits and bytes. No header that is accepted gives more than the limits. */
enum {
    WIFI_SERVICE_BITS = 16,
    WIFI_TAIL_BITS = 6,
    WIFI_MAX_BITS_PER_TONE = 10,
    WIFI_MAX_SYMBOLS = 1513,
    WIFI_MAX_CODED_BITS = 400 * 9800, /* HE at 80 MHz, in 1024-QAM. */
    WIFI_MAX_PSDU_BYTES = WIFI_MAX_CODED_BITS * 5 / 6 / 8,
};

typedef struct {
    /* The mode. */
    wifi_format format;
    wifi_width width;     /* A legacy frame wider than 20 MHz is a duplicate: the same in each subchannel. */
    unsigned mcs;         /* Legacy: 0 to 7, for 6 to 54 Mbit/s. */
    unsigned guard;       /* Of the data symbols: 8 or 16, and in HE 16, 32 or 64. */
    unsigned he_ltf_size; /* 2 or 4, for 2x or 4x. A 2x LTF trains the even tones only. */
    bool is_ldpc;
    bool is_stbc;  /* HT only. */
    bool is_ampdu; /* Always in VHT and HE. */

    /* What else the header says. */
    bool may_smooth;      /* HT's advice; in VHT and HE, that the frame is not beamformed. Legacy: true. */
    unsigned group_id;    /* VHT: 0 or 63. */
    unsigned partial_aid; /* VHT. */
    unsigned bss_colour;  /* HE. */
    bool is_uplink;       /* HE. */

    /* The size. */
    unsigned lsig_length;
    size_t psdu_bytes;
    unsigned n_symbols;     /* Of data. */
    bool has_extra;         /* LDPC took one more symbol; with STBC two, and in HE a quarter. */
    bool disambiguation;    /* VHT and HE: L-SIG's length suggests one symbol more than there is. */
    unsigned last_quarters; /* HE: how much of the last symbol holds coded bits, from 1 to 4. Otherwise 4. */

    /* What follows from those. */
    unsigned bits_per_tone;
    wifi_code_rate rate;
    unsigned coded_bits_per_symbol, data_bits_per_symbol; /* Ncbps and Ndbps. */
    size_t n_data_bits;               /* What is encoded: SERVICE, the PSDU, padding, and BCC's tail. */
    size_t n_coded_bits;              /* What is sent of them. In HE, filler may follow in the last symbol. */
    size_t n_coded_bits_before_extra; /* LDPC: what the codewords' count and length are chosen for. */
    size_t tail_bit;                  /* BCC: the data bit at which the six unscrambled zeros start. */
    /* The training field that goes with the data: ltf_guard samples, then ltf_fft. Legacy's is the L-LTF.
     * With STBC a second one follows, guard and all. */
    unsigned ltf_start, ltf_guard, ltf_fft;
    unsigned data_start, data_fft; /* Symbol m starts at data_start + m * (guard + data_fft). */
    unsigned n_samples;            /* To the end of the last data symbol. */
} wifi_ppdu;

static inline unsigned wifi_n_subchannels(wifi_width width) /* Of 20 MHz. */
{
    return 1u << width;
}

static inline unsigned wifi_width_mhz(wifi_width width)
{
    return 20 * wifi_n_subchannels(width);
}

/* A rate is n / (n + 1). */
static inline unsigned wifi_rate_numerator(wifi_code_rate rate)
{
    return rate == WIFI_RATE_5_6 ? 5 : (unsigned)rate + 1;
}

/* How many MCSs the format has at this width and with this coding. 0: it has no such frames. */
unsigned wifi_n_mcs(wifi_format format, wifi_width width, bool is_ldpc);

/* For a receiver, whose header gave the mode and the size: fills what follows from them. The PSDU's bytes
 * give the symbols in legacy and HT, and L-SIG's length gives both in VHT and HE. False if the header
 * contradicts itself, or the frame would be too long. */
bool wifi_ppdu_from_header(wifi_ppdu *ppdu);

/* For a transmitter, which chose the mode: makes the shortest frame that holds n_bytes. In VHT and HE its
 * PSDU may be longer. False if the format cannot hold them. */
bool wifi_ppdu_for_payload(wifi_ppdu *ppdu, size_t n_bytes);

/* HT does not signal LDPC's extra symbol, and some transmitters round its rule the other way. If L-SIG's
 * length fits the other count of symbols and not this one, changes the frame to it and returns true. */
bool wifi_ppdu_follow_lsig(wifi_ppdu *ppdu);

unsigned wifi_lsig_samples(unsigned lsig_length);    /* The whole frame's time, by an L-SIG at 6 Mbit/s. */
unsigned wifi_spoofed_length(const wifi_ppdu *ppdu); /* The length at 6 Mbit/s that lasts as long. */
double wifi_ppdu_bit_rate(const wifi_ppdu *ppdu);    /* In bit/s. */
unsigned wifi_legacy_mbps(unsigned mcs);
const char *wifi_format_name(wifi_format format); /* "legacy", "HT", "VHT" or "HE". */

/* For people, as "VHT80 MCS 9 LDPC short GI" or "legacy 54 Mbit/s". 48 bytes hold any. */
void wifi_ppdu_describe(const wifi_ppdu *ppdu, char *text, size_t capacity);
