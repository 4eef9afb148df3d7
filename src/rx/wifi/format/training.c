#include "rx/wifi/format/training.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Each string has a sign for every tone, or for every few, and tone 0 is in its middle. */

static const char l_stf_signs[] = "+-+--+0--++++";

#define HE_PLUS "---+++-+++-++-+"
#define HE_MINUS "+++---+---+--+-"

/* No recording confirms that of 40 MHz. It serves only a receiver's gain control. */
static const char *const he_stf_signs[WIFI_N_WIDTHS] = {
    [WIFI_20_MHZ] = "---+++-0++-++-+",
    [WIFI_40_MHZ] = HE_PLUS "0" HE_MINUS,
    [WIFI_80_MHZ] = HE_PLUS "+" HE_MINUS "0" HE_MINUS "+" HE_MINUS,
};

#define LOWER "++--++-+-++++++--++-+-++++"
#define UPPER "+--++-+-+-----++--+-+-++++"
#define BOTH LOWER "+" UPPER

static const char l_ltf_signs[] = LOWER "0" UPPER;

static const char *const vht_ltf_signs[WIFI_N_WIDTHS] = {
    [WIFI_20_MHZ] = "++" LOWER "0" UPPER "--",
    [WIFI_40_MHZ] = BOTH "---+000-++-" BOTH,
    [WIFI_80_MHZ] = BOTH "---++-+-++-" BOTH "+-+-000+--+" BOTH "---++-+-++-" BOTH,
};

static const char *const he_2x_ltf_signs[WIFI_N_WIDTHS] = {
    [WIFI_20_MHZ] =
        "---++-+----+-+--++-+++++-+-+--++-+----+-+++--+-----+---+++--+0+-++-++-++--+-++++-+-++--+-----+-+"
        "+--++-+----+-+++--+-----+-+",
    [WIFI_40_MHZ] =
        "+-----++--+-+------++++-+-++-----++--+-+-+++++----+-+-+++++-+--+-+--+++++--++-+-++++++----+-+---"
        "----++--+-+-+++++----+-+-000-----++--+-+------+-++-+-+++++++--++-+-+-----+-++-+-+++++++--++-+-+-"
        "----++--+-+------+-++-+-++-----++--+-+-+++++-+--+-+-+",
    [WIFI_80_MHZ] =
        "++-+++-++++---+--++-+++----++++-+++-+--+---++---+--+-++-++-+---+----+--++-+++----+-+++-++++---++"
        "+--+++-++-+----+---+-++-++---+---+-++-+++--+++-++-+--+-+++-++++---+--++-+++----+++----+---+-+++-"
        "-+++-++-+----+---+-++-++-++--+---++++-+---+----++++---+++000+--++-+---++++-+++-+----+++-++--+--+"
        "--+-+++-++++-+--+---++---+-+++-++++---++++---+--++-+++----+---+-++-+--+---++---+--+-+++-+++-+-++"
        "-+---+----+-++-+++--+++---++++-+++-+----+++-++--+----+---+-++-++-+--+---++---+--+-+++-++++----++"
        "+-++--+---++++-+++-++",
};

static const char *const he_4x_ltf_signs[WIFI_N_WIDTHS] = {
    [WIFI_20_MHZ] =
        "--+-+-+++-+++--+-----++----++-+-++++-+--++-++++--+---++++-++----+--++-+----+-+------++-----+--++"
        "+-+++-+-+-----+++---+-+++000-+-+-++-+++--+--+-+-+++-+++--+-----++------+-+----+-++--+----++-++++"
        "+++-++----+--++-+----+-+--++++--+++++-++---+---+-+-++",
    [WIFI_40_MHZ] =
        "+----+--++-+-+-++-+---++-------+--++-+-----+-+++--+++--++++-++--+-+-+--+-+++--+++----+--++-+----"
        "-+-+++--++++++++-++--+-+++++-+---++--------+--++-+-+-++-+---++-------+--++-+-----+-+++--+++-----"
        "-+--++-+-+-++-+---++---++++-++--+-+++++-+---++---+00000-++++-++--+-+-+--+-+++--+++++++-++--+-+++"
        "++-+---++---++----+--++-+-+-++-+---++---++++-++--+-+++++-+---++---+----+--++-+-+-++-+---++---+--"
        "--+--++-+-+-++-+---++-------+--++-+-----+-+++--+++-+----+--++-+-+-++-+---++---++++-++--+-+++++-+"
        "---++----",
    [WIFI_80_MHZ] =
        "++-+-+---+---++-+++++--++++-+-+--++-+++--+----+++------++++++-+++-++---+-+--++-+-+++++--+++-++--"
        "-+-++-++-+--++++--+++++-++---+---+-+-++-+-+-+++-+++--+-----++----+-+-++--+---++-++++---++++-++++"
        "+++-+++-++---+-+--++-+-+++++--+++-++---+-++-++-+--+-+-+-+++-+++--+-----++----+-+-++--+---++-++++"
        "---++++-+------+---+--+++-+-++--+-+-----++---+--+++-+--+--+-++++++--+++++-++---+---+-+-++-+-+-++"
        "+-+++--+-----++----+-+-++--+---++-++++---++++--++++++-+++-++---+-+--++-+-+++++--+++-++---+-++-++"
        "-+---+-+----+++--+00000+------+-++--++-+-++--+-+---++-+++-+++++++-+--+--+-+++--+---++-----+-----"
        "++-----+--+++-+++-+-+-----+++----+--+++-++--+-+-------++---+--+++-+--+--+-+++-+--++-+-+++--+---+"
        "-------+-++-++-+---++-+++--+++++-+----++-----+--+++-+++-+-+-----+++----+--+++-++--+-+-+++-+--++-"
        "+-+++--+---+-------+-++-++-+---++-+++--+++++-+++++--+++++-++---+---+-+-+++++---++++-++---+--++-+"
        "-+------++---+--+++-+--+--+-+-+-+--++-+-+++--+---+-------+-++-++-+---++-+++--+++++-+----++-----+"
        "--+++-+++-+-+-----+++----+--+++-++--+-+-+",
};

enum { CENTRE = WIFI_MAX_FFT / 2, STF_STEP = 4, HE_STF_STEP = 16 };

static struct {
    int8_t legacy[WIFI_MAX_FFT];
    int8_t vht[WIFI_N_WIDTHS][WIFI_MAX_FFT];
    int8_t he_2x[WIFI_N_WIDTHS][WIFI_MAX_FFT], he_4x[WIFI_N_WIDTHS][WIFI_MAX_FFT];
} ltfs;

static void spread_signs(const char *signs, int step, int8_t *tones)
{
    const int n_signs = (int)strlen(signs);
    for (int i = 0; i < n_signs; i++)
        tones[CENTRE + (i - n_signs / 2) * step] = wifi_sign(signs[i]);
}

static void make_ltfs(void)
{
    spread_signs(l_ltf_signs, 1, ltfs.legacy);
    for (int width = 0; width < WIFI_N_WIDTHS; width++) {
        spread_signs(vht_ltf_signs[width], 1, ltfs.vht[width]);
        spread_signs(he_2x_ltf_signs[width], 2, ltfs.he_2x[width]);
        spread_signs(he_4x_ltf_signs[width], 1, ltfs.he_4x[width]);
    }
}

const int8_t *wifi_ltf(wifi_format format, wifi_width width, unsigned he_ltf_size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_ltfs);
    if (format == WIFI_HE)
        return (he_ltf_size == 2 ? ltfs.he_2x : ltfs.he_4x)[width] + CENTRE;
    return (format == WIFI_LEGACY ? ltfs.legacy : ltfs.vht[width]) + CENTRE;
}

static float complex stf_tone(const char *signs, int step, int k)
{
    const int middle = (int)strlen(signs) / 2;
    if (k % step != 0 || abs(k) > middle * step)
        return 0;
    return (float)(wifi_sign(signs[middle + k / step]) * M_SQRT1_2) * (1 + I);
}

float complex wifi_l_stf(int k)
{
    return sqrtf(52.0f / 12) * stf_tone(l_stf_signs, STF_STEP, k);
}

float complex wifi_he_stf(wifi_width width, int k)
{
    return stf_tone(he_stf_signs[width], HE_STF_STEP, k);
}
