#include "rx/dvbs2/schedule.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"

enum { MAX_ITEM_BYTES = 64 };

/* MODCOD[:normal|short][:pilots|nopilots], or dummy. */
static qcrx_status parse_mode(dvbs2_mode *mode, char *item, const transmitter_options *options)
{
    bool is_short = options->short_frames, has_pilots = options->pilots;
    const char *name = strsep(&item, ":");
    for (const char *flag; (flag = strsep(&item, ":"));) {
        if (strcmp(flag, "normal") == 0 || strcmp(flag, "short") == 0)
            is_short = strcmp(flag, "short") == 0;
        else if (strcmp(flag, "pilots") == 0 || strcmp(flag, "nopilots") == 0)
            has_pilots = strcmp(flag, "pilots") == 0;
        else
            return FAIL(QCRX_ERR_ARGUMENT, "\"%s\" after MODCOD %s is not normal, short, pilots or nopilots",
                        flag, name);
    }
    if (strcmp(name, "dummy") != 0)
        return dvbs2_mode_of_name(mode, name, is_short, has_pilots);
    dvbs2_mode_of_pls(mode, dvbs2_pls(0, false, false));
    return QCRX_OK;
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
        if (!first_data && !mode->is_dummy)
            first_data = mode;
        schedule->constant_coding &= mode->is_dummy || mode->pls == first_data->pls;
    } while (*text++);
    return first_data ? QCRX_OK : FAIL(QCRX_ERR_ARGUMENT, "at least one MODCOD must carry data");
}
