#include "rx/dvbs2/schedule.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "rx/dvbs2/vlsnr/format.h"

enum { MAX_ITEM_BYTES = 64 };

#define RESERVED_PREFIX "reserved-"

static qcrx_status parse_reserved(dvbs2_mode *mode, const char *name)
{
    for (unsigned pls = 0; pls < DVBS2_N_PLS; pls++) {
        char own_name[MAX_ITEM_BYTES];
        snprintf(own_name, sizeof own_name, RESERVED_PREFIX "%u", pls);
        if (strcmp(name, own_name) == 0 && dvbs2_mode_of_pls(mode, pls) && mode->kind == DVBS2_RESERVED)
            return QCRX_OK;
    }
    return FAIL(QCRX_ERR_ARGUMENT,
                "'%s' names no PLS value that DVB-S2X reserves; they are 128, 130, 176, 177, 188, 189, 192, "
                "193, 196, 197 and 250 to 255",
                name);
}

/* Takes the longest frames of that name unless `n_code_bits` says which. False if there are none. */
static bool find_vlsnr_mode(dvbs2_mode *mode, const char *name, size_t n_code_bits)
{
    for (const vlsnr_row *row = vlsnr_rows; row < vlsnr_rows + VLSNR_N_HEADERS; row++) {
        *mode = dvbs2_mode_of_vlsnr(row);
        if (row->name && strcasecmp(name, row->name) == 0 &&
            (!row->code || n_code_bits == 0 || mode->n_code_bits == n_code_bits))
            return true;
    }
    return false;
}

/* 0 if that is no size of frame. */
static size_t code_bits_of(const char *size)
{
    if (strcmp(size, "normal") == 0)
        return DVBS2_NORMAL_BITS;
    if (strcmp(size, "medium") == 0)
        return DVBS2_MEDIUM_BITS;
    return strcmp(size, "short") == 0 ? DVBS2_SHORT_BITS : 0;
}

/* MODCOD[:normal|medium|short][:pilots|nopilots], dummy, vlsnr-dummy, or reserved-PLS. */
static qcrx_status parse_mode(dvbs2_mode *mode, char *item, const transmitter_options *options)
{
    static const size_t code_bits[] = {
        [FRAMES_MEDIUM] = DVBS2_MEDIUM_BITS, [FRAMES_SHORT] = DVBS2_SHORT_BITS};
    size_t n_code_bits = code_bits[options->frame_size];
    bool has_pilots = options->pilots, refuses_pilots = false;
    const char *name = strsep(&item, ":");
    for (const char *flag; (flag = strsep(&item, ":"));) {
        if (code_bits_of(flag) > 0) {
            n_code_bits = code_bits_of(flag);
        } else if (strcmp(flag, "pilots") == 0 || strcmp(flag, "nopilots") == 0) {
            has_pilots = strcmp(flag, "pilots") == 0;
            refuses_pilots = !has_pilots;
        } else {
            return FAIL(QCRX_ERR_ARGUMENT,
                        "\"%s\" after MODCOD %s is not normal, medium, short, pilots or nopilots", flag,
                        name);
        }
    }
    if (strncmp(name, RESERVED_PREFIX, strlen(RESERVED_PREFIX)) == 0)
        return parse_reserved(mode, name);
    if (strcmp(name, "dummy") == 0) {
        dvbs2_mode_of_pls(mode, dvbs2_pls(0, false, false));
        return QCRX_OK;
    }
    if (find_vlsnr_mode(mode, name, n_code_bits))
        return refuses_pilots ? FAIL(QCRX_ERR_ARGUMENT, "MODCOD %s always has pilots", name) : QCRX_OK;
    if (find_vlsnr_mode(mode, name, 0) || n_code_bits == DVBS2_MEDIUM_BITS)
        return FAIL(QCRX_ERR_ARGUMENT, "there is no MODCOD %s with frames of %zu bits", name, n_code_bits);
    /* Some of DVB-S2X's MODCODs have only short frames, and need not say so. */
    const qcrx_status status = dvbs2_mode_of_name(mode, name, n_code_bits == DVBS2_SHORT_BITS, has_pilots);
    return status == QCRX_OK || n_code_bits > 0 ? status : dvbs2_mode_of_name(mode, name, true, has_pilots);
}

qcrx_status dvbs2_schedule_parse(dvbs2_schedule *schedule, const transmitter_options *options)
{
    const dvbs2_mode *first_data = NULL;
    schedule->n_modes = 0;
    schedule->constant_coding = true;
    const char *text = options->modcods ? options->modcods : "qpsk-1/2";
    do {
        if (schedule->n_modes == DVBS2_MAX_SCHEDULE)
            return FAIL(QCRX_ERR_ARGUMENT, "a list of MODCODs may hold at most %d", DVBS2_MAX_SCHEDULE);
        const int length = (int)strcspn(text, ",");
        char item[MAX_ITEM_BYTES];
        snprintf(item, sizeof item, "%.*s", length, text);
        text += length;
        dvbs2_mode *mode = &schedule->modes[schedule->n_modes++];
        TRY(parse_mode(mode, item, options));
        if (!first_data && mode->kind == DVBS2_DATA)
            first_data = mode;
        schedule->constant_coding &=
            mode->kind != DVBS2_DATA || (mode->pls == first_data->pls && mode->vlsnr == first_data->vlsnr);
    } while (*text++);
    return first_data ? QCRX_OK : FAIL(QCRX_ERR_ARGUMENT, "at least one MODCOD must carry data");
}
