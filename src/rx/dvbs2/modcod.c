#include "rx/dvbs2/modcod.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"

typedef struct {
    const char *name;
    dvbs2_modulation modulation;
    dvbs2_rate rate;
    float ideal_esn0_db;
} modcod_row;

/* Tables 12 and 13. */
static const modcod_row modcods[1 + DVBS2_N_MODCODS] = {
    {.name = "dummy"},
    {"qpsk-1/4", DVBS2_QPSK, DVBS2_RATE_1_4, -2.35f},
    {"qpsk-1/3", DVBS2_QPSK, DVBS2_RATE_1_3, -1.24f},
    {"qpsk-2/5", DVBS2_QPSK, DVBS2_RATE_2_5, -0.30f},
    {"qpsk-1/2", DVBS2_QPSK, DVBS2_RATE_1_2, 1.00f},
    {"qpsk-3/5", DVBS2_QPSK, DVBS2_RATE_3_5, 2.23f},
    {"qpsk-2/3", DVBS2_QPSK, DVBS2_RATE_2_3, 3.10f},
    {"qpsk-3/4", DVBS2_QPSK, DVBS2_RATE_3_4, 4.03f},
    {"qpsk-4/5", DVBS2_QPSK, DVBS2_RATE_4_5, 4.68f},
    {"qpsk-5/6", DVBS2_QPSK, DVBS2_RATE_5_6, 5.18f},
    {"qpsk-8/9", DVBS2_QPSK, DVBS2_RATE_8_9, 6.20f},
    {"qpsk-9/10", DVBS2_QPSK, DVBS2_RATE_9_10, 6.42f},
    {"8psk-3/5", DVBS2_8PSK, DVBS2_RATE_3_5, 5.50f},
    {"8psk-2/3", DVBS2_8PSK, DVBS2_RATE_2_3, 6.62f},
    {"8psk-3/4", DVBS2_8PSK, DVBS2_RATE_3_4, 7.91f},
    {"8psk-5/6", DVBS2_8PSK, DVBS2_RATE_5_6, 9.35f},
    {"8psk-8/9", DVBS2_8PSK, DVBS2_RATE_8_9, 10.69f},
    {"8psk-9/10", DVBS2_8PSK, DVBS2_RATE_9_10, 10.98f},
    {"16apsk-2/3", DVBS2_16APSK, DVBS2_RATE_2_3, 8.97f},
    {"16apsk-3/4", DVBS2_16APSK, DVBS2_RATE_3_4, 10.21f},
    {"16apsk-4/5", DVBS2_16APSK, DVBS2_RATE_4_5, 11.03f},
    {"16apsk-5/6", DVBS2_16APSK, DVBS2_RATE_5_6, 11.61f},
    {"16apsk-8/9", DVBS2_16APSK, DVBS2_RATE_8_9, 12.89f},
    {"16apsk-9/10", DVBS2_16APSK, DVBS2_RATE_9_10, 13.13f},
    {"32apsk-3/4", DVBS2_32APSK, DVBS2_RATE_3_4, 12.73f},
    {"32apsk-4/5", DVBS2_32APSK, DVBS2_RATE_4_5, 13.64f},
    {"32apsk-5/6", DVBS2_32APSK, DVBS2_RATE_5_6, 14.28f},
    {"32apsk-8/9", DVBS2_32APSK, DVBS2_RATE_8_9, 15.69f},
    {"32apsk-9/10", DVBS2_32APSK, DVBS2_RATE_9_10, 16.05f},
};

static const char *const code_names[DVBS2_N_CODES] = {
    "dvbs2-64800-1/4",  "dvbs2-64800-1/3", "dvbs2-64800-2/5", "dvbs2-64800-1/2", "dvbs2-64800-3/5",
    "dvbs2-64800-2/3",  "dvbs2-64800-3/4", "dvbs2-64800-4/5", "dvbs2-64800-5/6", "dvbs2-64800-8/9",
    "dvbs2-64800-9/10", "dvbs2-16200-1/4", "dvbs2-16200-1/3", "dvbs2-16200-2/5", "dvbs2-16200-1/2",
    "dvbs2-16200-3/5",  "dvbs2-16200-2/3", "dvbs2-16200-3/4", "dvbs2-16200-4/5", "dvbs2-16200-5/6",
    "dvbs2-16200-8/9",
};

static const struct {
    const char *name;
    unsigned bits_per_symbol;
} modulations[] = {{"QPSK", 2}, {"8PSK", 3}, {"16APSK", 4}, {"32APSK", 5}};

bool dvbs2_mode_of_pls(dvbs2_mode *mode, unsigned pls)
{
    const unsigned modcod = pls / 4;
    if (modcod == 0) {
        *mode = (dvbs2_mode){.pls = pls, .is_dummy = true, .n_symbols = DVBS2_MIN_FRAME_SYMBOLS};
        return true;
    }
    const bool is_short = pls & 2, has_pilots = pls & 1;
    if (modcod > DVBS2_N_MODCODS || (is_short && modcods[modcod].rate == DVBS2_RATE_9_10))
        return false;

    const modcod_row *row = &modcods[modcod];
    *mode = (dvbs2_mode){
        .pls = pls,
        .modcod = modcod,
        .is_short = is_short,
        .has_pilots = has_pilots,
        .modulation = row->modulation,
        .rate = row->rate,
        .code = row->rate + (is_short ? DVBS2_N_RATES : 0),
        .bits_per_symbol = modulations[row->modulation].bits_per_symbol,
        .n_code_bits = is_short ? DVBS2_SHORT_BITS : DVBS2_NORMAL_BITS,
        .ideal_esn0_db = row->ideal_esn0_db,
    };
    mode->n_data_symbols = mode->n_code_bits / mode->bits_per_symbol;
    mode->n_pilot_blocks = has_pilots ? (mode->n_data_symbols - 1) / DVBS2_SYMBOLS_BETWEEN_PILOTS : 0;
    mode->n_symbols = dvbs2_data_symbol_place(mode, mode->n_data_symbols - 1) + 1;
    return true;
}

qcrx_status dvbs2_mode_of_name(dvbs2_mode *mode, const char *name, bool is_short, bool has_pilots)
{
    for (unsigned modcod = 1; modcod <= DVBS2_N_MODCODS; modcod++) {
        if (strcasecmp(name, modcods[modcod].name) != 0)
            continue;
        if (!dvbs2_mode_of_pls(mode, dvbs2_pls(modcod, is_short, has_pilots)))
            return FAIL(QCRX_ERR_ARGUMENT, "MODCOD %s exists only for normal frames", name);
        return QCRX_OK;
    }
    return FAIL(QCRX_ERR_ARGUMENT,
                "unknown MODCOD '%s'; there are qpsk-1/4 to -9/10, 8psk-3/5 to -9/10 (but for 4/5), "
                "16apsk-2/3 to -9/10 and 32apsk-3/4 to -9/10",
                name);
}

const char *dvbs2_modcod_name(unsigned modcod)
{
    return modcods[modcod].name;
}

const char *dvbs2_code_name(unsigned code)
{
    return code_names[code];
}

void dvbs2_describe_mode(char *text, size_t capacity, const dvbs2_mode *mode)
{
    if (mode->is_dummy) {
        snprintf(text, capacity, "dummy");
        return;
    }
    const char *rate = strchr(modcods[mode->modcod].name, '-') + 1;
    snprintf(text, capacity, "%s %s %s%s", modulations[mode->modulation].name, rate,
             mode->is_short ? "short" : "normal", mode->has_pilots ? " pilots" : "");
}
