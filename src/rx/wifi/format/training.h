/* The training fields' tones, before wifi_rotation. */
#pragma once

#include "rx/wifi/format/tones.h"

/* Tone k of one subchannel's L-STF, for any k. Its 12 tones have the power of 52 of unit size. */
float complex wifi_l_stf(int k);

/* Tone k of the HE-STF, for any k. The tones that it uses have unit size. */
float complex wifi_he_stf(wifi_width width, int k);

/* The signs of the LTF that trains a format's data: +1, -1, or 0 on a tone that it leaves out. The pointer is
 * to tone 0, and may be indexed from -n_fft / 2 to n_fft / 2 - 1 of wifi_tones(format, width). Legacy's is
 * one subchannel's L-LTF. he_ltf_size is 2 or 4, and only HE reads it. */
const int8_t *wifi_ltf(wifi_format format, wifi_width width, unsigned he_ltf_size);

/* In HE, L-SIG and RL-SIG also train tones -28, -27, 27 and 28 of each subchannel. 0 for any other k. */
static inline int wifi_he_edge_training(int k)
{
    if (k == 28)
        return 1;
    return k == -28 || k == -27 || k == 27 ? -1 : 0;
}

/* With STBC the first HT-LTF shows h1 + h2, and the second h2 - h1. Path h2 comes this many samples early. */
enum { WIFI_STBC_CYCLIC_SHIFT = 8 };
