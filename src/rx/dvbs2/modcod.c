#include "rx/dvbs2/modcod.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/arith.h"
#include "base/error.h"
#include "rx/dvbs2/modes/table.h"
#include "rx/dvbs2/vlsnr/format.h"

enum { CODE_NAME_BYTES = 32, SHORT_BCH_ERRORS = 12, VLSNR_BCH_ERRORS = 12, N_DUMMY_PLS = 4 };

/* Worked out once from the rows. A PLS that means nothing has no symbols. */
static dvbs2_mode modes[DVBS2_N_PLS], vlsnr_modes[VLSNR_N_HEADERS];
static char code_names[DVBS2_N_CODES][CODE_NAME_BYTES];
static pthread_once_t modes_once = PTHREAD_ONCE_INIT;

/* Codes are numbered as they are first met. */
static uint16_t number_code(const char *name)
{
    uint16_t code = 0;
    while (code + 1 < DVBS2_N_CODES && code_names[code][0] && strcmp(code_names[code], name) != 0)
        code++;
    snprintf(code_names[code], CODE_NAME_BYTES, "%s", name);
    return code;
}

static void add_data_modes(unsigned modcod, unsigned pls, const char *code_name, unsigned bch_errors)
{
    const modcod_row *row = dvbs2_row_of(modcod);
    dvbs2_mode mode = {
        .kind = DVBS2_DATA,
        .modcod = modcod,
        .is_short = strstr(code_name, "-16200-"),
        .code = number_code(code_name),
        .bch_errors = bch_errors,
        .bits_per_symbol = dvbs2_shapes[row->shape].n_bits,
        .ideal_esn0_db = row->ideal_esn0_db,
    };
    mode.n_code_bits = mode.is_short ? DVBS2_SHORT_BITS : DVBS2_NORMAL_BITS;
    mode.n_data_symbols = round_up(divide_up(mode.n_code_bits, mode.bits_per_symbol), DVBS2_SLOT_SYMBOLS);
    for (unsigned has_pilots = 0; has_pilots < 2; has_pilots++) {
        mode.pls = pls + has_pilots;
        mode.has_pilots = has_pilots;
        mode.n_pilot_blocks = has_pilots ? (mode.n_data_symbols - 1) / DVBS2_SYMBOLS_BETWEEN_PILOTS : 0;
        mode.n_symbols = dvbs2_data_symbol_place(&mode, mode.n_data_symbols - 1) + 1;
        modes[mode.pls] = mode;
    }
}

static void add_rows(unsigned first_modcod, unsigned last_modcod)
{
    for (unsigned modcod = first_modcod; modcod <= last_modcod; modcod++) {
        const modcod_row *row = dvbs2_row_of(modcod);
        add_data_modes(modcod, row->pls, row->code, row->bch_errors);
    }
}

static void add_short_frames_of_dvbs2(void)
{
    for (unsigned modcod = 1; modcod <= DVBS2_N_S2_MODCODS; modcod++) {
        const char *rate = strrchr(dvbs2_row_of(modcod)->code, '-') + 1;
        char code_name[CODE_NAME_BYTES];
        snprintf(code_name, sizeof code_name, "dvbs2-16200-%s", rate);
        if (strcmp(rate, "9/10") != 0)
            add_data_modes(modcod, dvbs2_pls(modcod, true, false), code_name, SHORT_BCH_ERRORS);
    }
}

static void add_length(unsigned pls, dvbs2_frame_kind kind, size_t n_symbols)
{
    modes[pls] = (dvbs2_mode){.pls = pls, .kind = kind, .n_symbols = n_symbols};
}

static void add_vlsnr_mode(size_t header)
{
    const vlsnr_row *row = &vlsnr_rows[header];
    dvbs2_mode *mode = &vlsnr_modes[header];
    *mode = modes[row->set == 1 ? DVBS2_VLSNR_SET_1_PLS : DVBS2_VLSNR_SET_2_PLS];
    mode->vlsnr = row;
    mode->kind = row->code ? DVBS2_DATA : row->name ? DVBS2_DUMMY : DVBS2_RESERVED;
    if (!row->code)
        return;
    mode->modcod = DVBS2_N_MODCODS + 1 + header;
    mode->code = number_code(row->code);
    mode->n_code_bits = strtoul(strchr(row->code, '-') + 1, NULL, 10);
    mode->is_short = mode->n_code_bits == DVBS2_SHORT_BITS;
    mode->bch_errors = VLSNR_BCH_ERRORS;
    mode->bits_per_symbol = row->bits_per_symbol;
    mode->n_data_symbols =
        (mode->n_code_bits - row->n_shortened - row->n_punctured) * row->spreading / row->bits_per_symbol;
    mode->ideal_esn0_db = row->ideal_esn0_db;
}

static void fill_modes(void)
{
    add_rows(1, DVBS2_N_S2_MODCODS);
    add_short_frames_of_dvbs2();
    add_rows(DVBS2_N_S2_MODCODS + 1, DVBS2_N_MODCODS);
    for (unsigned pls = 0; pls < N_DUMMY_PLS; pls++)
        add_length(pls, DVBS2_DUMMY, DVBS2_MIN_FRAME_SYMBOLS);
    for (size_t i = 0; i < DVBS2_N_RESERVED; i++)
        add_length(dvbs2_reserved_rows[i].pls, DVBS2_RESERVED, dvbs2_reserved_rows[i].n_symbols);
    add_length(DVBS2_VLSNR_SET_1_PLS, DVBS2_VLSNR, DVBS2_MAX_FRAME_SYMBOLS);
    add_length(DVBS2_VLSNR_SET_2_PLS, DVBS2_VLSNR, DVBS2_VLSNR_SET_2_SYMBOLS);
    for (size_t header = 0; header < VLSNR_N_HEADERS; header++)
        add_vlsnr_mode(header);
}

bool dvbs2_mode_of_pls(dvbs2_mode *mode, unsigned pls)
{
    pthread_once(&modes_once, fill_modes);
    *mode = modes[pls];
    return mode->n_symbols > 0;
}

dvbs2_mode dvbs2_mode_of_vlsnr(const vlsnr_row *row)
{
    pthread_once(&modes_once, fill_modes);
    return vlsnr_modes[row - vlsnr_rows];
}

size_t dvbs2_shortened_bits(const dvbs2_mode *mode)
{
    return mode->vlsnr ? mode->vlsnr->n_shortened : 0;
}

qcrx_status dvbs2_mode_of_name(dvbs2_mode *mode, const char *name, bool is_short, bool has_pilots)
{
    bool is_known = false;
    const char *linear = NULL; /* The same name with -l, which lists often leave out. */
    for (unsigned pls = 0; pls < DVBS2_N_PLS; pls++) {
        if (!dvbs2_mode_of_pls(mode, pls) || mode->kind != DVBS2_DATA)
            continue;
        const char *known = dvbs2_modcod_name(mode->modcod);
        if (strncasecmp(name, known, strlen(name)) != 0)
            continue;
        if (strcasecmp(known + strlen(name), "-l") == 0)
            linear = known;
        if (known[strlen(name)])
            continue;
        if (mode->is_short == is_short && mode->has_pilots == has_pilots)
            return QCRX_OK;
        is_known = true;
    }
    if (is_known)
        return FAIL(QCRX_ERR_ARGUMENT, "MODCOD %s exists only for %s frames", name,
                    is_short ? "normal" : "short");
    if (linear)
        return FAIL(QCRX_ERR_ARGUMENT, "unknown MODCOD '%s'; did you mean '%s'?", name, linear);
    return FAIL(QCRX_ERR_ARGUMENT,
                "unknown MODCOD '%s'; there are qpsk-1/4 to -9/10, 8psk-3/5 to -9/10 (but for 4/5), "
                "16apsk-2/3 to -9/10 and 32apsk-3/4 to -9/10, and DVB-S2X's, such as qpsk-13/45, "
                "8apsk-5/9-l, 256apsk-3/4 and bpsk-s-1/5",
                name);
}

const char *dvbs2_modcod_name(unsigned modcod)
{
    return modcod ? dvbs2_row_of(modcod)->name : "dummy";
}

const char *dvbs2_code_name(unsigned code)
{
    pthread_once(&modes_once, fill_modes);
    return code_names[code];
}

static void describe_data_mode(char *text, size_t capacity, const dvbs2_mode *mode)
{
    const char *name = mode->vlsnr ? mode->vlsnr->name : dvbs2_modcod_name(mode->modcod);
    const char *size = mode->is_short                           ? "short"
                       : mode->n_code_bits == DVBS2_MEDIUM_BITS ? "medium"
                                                                : "normal";
    snprintf(text, capacity, "%s %s%s", name, size, mode->has_pilots || mode->vlsnr ? " pilots" : "");
    size_t last_dash = strcspn(name, "/"); /* Before the rate. */
    while (name[last_dash] != '-')
        last_dash--;
    for (size_t i = 0; i < capacity && text[i] && name[i]; i++)
        text[i] = (char)(i == last_dash ? ' ' : toupper((unsigned char)name[i]));
}

void dvbs2_describe_mode(char *text, size_t capacity, const dvbs2_mode *mode)
{
    if (mode->kind == DVBS2_DATA)
        describe_data_mode(text, capacity, mode);
    else if (mode->kind == DVBS2_DUMMY)
        snprintf(text, capacity, "dummy");
    else
        snprintf(text, capacity, "%s PLS %u", mode->kind == DVBS2_VLSNR ? "VL-SNR" : "reserved", mode->pls);
}
