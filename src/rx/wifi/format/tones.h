/* Which tones a symbol uses, and what its pilots and training fields carry. Tone k lies k tone spacings above
 * the frame's centre, so it is bin k mod n_fft. All tables are made once, and any thread may read them. */
#pragma once

#include <complex.h>

#include "rx/wifi/format/ppdu.h"

enum { WIFI_MAX_FFT = 1024, WIFI_MAX_DATA_TONES = 980, WIFI_MAX_PILOTS = 16 };

typedef struct {
    unsigned n_fft;      /* At the plan's own rate: 20 MS/s for each subchannel. */
    int lowest, highest; /* The tones in use are those with lowest <= |k| <= highest. */
    unsigned n_data, n_pilots;
    int16_t data[WIFI_MAX_DATA_TONES], pilots[WIFI_MAX_PILOTS]; /* Upward from the most negative. */
    int8_t pilot_pattern[WIFI_MAX_PILOTS];
    unsigned bcc_columns;   /* The interleaver's; 0 where there is no BCC. */
    unsigned ldpc_distance; /* The tone mapper's. */
} wifi_tone_plan;

/* The data symbols'. Legacy's is one subchannel at any width, and also serves L-SIG, HT-SIG and VHT-SIG-A.
 * HE-SIG-A has that of HT at 20 MHz, in each subchannel. */
const wifi_tone_plan *wifi_tones(wifi_format format, wifi_width width);

/* The tone of each of a data symbol's n_data points, in the order mapped: the plan's own order, or with LDPC
 * in VHT and HE the tone mapper's. */
const int16_t *wifi_point_tones(const wifi_ppdu *ppdu);

/* The tone, at 312.5 kHz apart, on which a subchannel is centred. Subchannel 0 is the lowest. */
static inline int wifi_subchannel_centre(wifi_width width, unsigned subchannel)
{
    return WIFI_FFT * (int)subchannel - WIFI_FFT / 2 * ((int)wifi_n_subchannels(width) - 1);
}

/* What tone k of a wide frame is multiplied by, in every field but HE's own STF, LTF and data. */
static inline float complex wifi_rotation(wifi_width width, int k)
{
    if (width == WIFI_40_MHZ)
        return k > 0 ? I : 1;
    return width == WIFI_80_MHZ && k >= -WIFI_FFT ? -1 : 1;
}

/* Tables of signs are strings of '+', '-' and '0'. */
static inline int8_t wifi_sign(char sign)
{
    return (int8_t)((sign == '+') - (sign == '-'));
}

/* Pilots are +1 or -1, before the rotation. */

/* The four of a subchannel in the SIG symbols. L-SIG is symbol 0. */
void wifi_sig_pilots(unsigned symbol, int8_t *pilots);
/* The plan's n_pilots of a data symbol. With STBC, `path` says through which of the two; otherwise it is 0.
 */
void wifi_data_pilots(const wifi_ppdu *ppdu, unsigned symbol, unsigned path, int8_t *pilots);
