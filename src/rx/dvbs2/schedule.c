#include "rx/dvbs2/schedule.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"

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

/* MODCOD[:normal|short][:pilots|nopilots], dummy, or reserved-PLS. */
static qcrx_status parse_mode(dvbs2_mode *mode, char *item, const transmitter_options *options)
{
    bool is_short = options->short_frames, has_pilots = options->pilots, is_size_given = is_short;
    const char *name = strsep(&item, ":");
    for (const char *flag; (flag = strsep(&item, ":"));) {
        if (strcmp(flag, "normal") == 0 || strcmp(flag, "short") == 0) {
            is_short = strcmp(flag, "short") == 0;
            is_size_given = true;
        } else if (strcmp(flag, "pilots") == 0 || strcmp(flag, "nopilots") == 0) {
            has_pilots = strcmp(flag, "pilots") == 0;
        } else {
            return FAIL(QCRX_ERR_ARGUMENT, "\"%s\" after MODCOD %s is not normal, short, pilots or nopilots",
                        flag, name);
        }
    }
    if (strncmp(name, RESERVED_PREFIX, strlen(RESERVED_PREFIX)) == 0)
        return parse_reserved(mode, name);
    if (strcmp(name, "dummy") == 0) {
        dvbs2_mode_of_pls(mode, dvbs2_pls(0, false, false));
        return QCRX_OK;
    }
    /* Some of DVB-S2X's MODCODs have only short frames, and need not say so. */
    const qcrx_status status = dvbs2_mode_of_name(mode, name, is_short, has_pilots);
    return status == QCRX_OK || is_size_given ? status : dvbs2_mode_of_name(mode, name, true, has_pilots);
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
        schedule->constant_coding &= mode->kind != DVBS2_DATA || mode->pls == first_data->pls;
    } while (*text++);
    return first_data ? QCRX_OK : FAIL(QCRX_ERR_ARGUMENT, "at least one MODCOD must carry data");
}
