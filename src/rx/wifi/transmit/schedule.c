#include "rx/wifi/transmit/schedule.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/arith.h"
#include "base/error.h"
#include "base/number.h"
#include "base/spelling.h"
#include "rx/wifi/transmit/feint.h"

enum { MAX_ITEM_BYTES = 96, DEFAULT_MCS = 4 };

#define PART_FLAG "part"

static const struct {
    const char *flag;
    unsigned samples;
} guards[] = {{"short", 8}, {"gi0.4", 8}, {"gi0.8", 16}, {"gi1.6", 32}, {"gi3.2", 64}};

qcrx_status wifi_range_parse(void *range, const char *text)
{
    wifi_range *out = range;
    const char *dots = strstr(text, "..");
    char *first = strndup(text, dots ? (size_t)(dots - text) : strlen(text));
    if (!first)
        return FAIL_OUT_OF_MEMORY();
    const qcrx_status status = parse_unsigned(&out->first, first);
    free(first);
    TRY(status);
    TRY(parse_unsigned(&out->last, dots ? dots + 2 : text));
    return out->first <= out->last ? QCRX_OK : FAIL(QCRX_ERR_ARGUMENT, "the range %s runs backwards", text);
}

/* As "vht80". Without a width it is 20 MHz. */
static qcrx_status parse_format(wifi_ppdu *ppdu, const char *text)
{
    for (wifi_format format = 0; format < WIFI_N_FORMATS; format++) {
        for (wifi_width width = 0; width < WIFI_N_WIDTHS; width++) {
            char name[MAX_ITEM_BYTES];
            snprintf(name, sizeof name, "%s%u", wifi_format_name(format), wifi_width_mhz(width));
            const bool exists = wifi_n_mcs(format, width, format != WIFI_LEGACY) > 0;
            if (exists && (names_equal(text, name) || names_equal(text, wifi_format_name(format)))) {
                *ppdu = (wifi_ppdu){.format = format,
                                    .width = width,
                                    .is_ldpc = format != WIFI_LEGACY,
                                    .is_ampdu = format >= WIFI_VHT,
                                    .may_smooth = true};
                return QCRX_OK;
            }
        }
    }
    return FAIL(
        QCRX_ERR_ARGUMENT,
        "it must start with legacy, legacy40, legacy80, ht20, ht40, vht20, vht40, vht80, he20, he40 or "
        "he80, as in legacy-54 or vht80-9");
}

static bool take_coding_flag(wifi_ppdu *ppdu, const char *flag)
{
    if (names_equal(flag, "bcc") || names_equal(flag, "ldpc"))
        ppdu->is_ldpc = names_equal(flag, "ldpc");
    else if (names_equal(flag, "stbc") && ppdu->format == WIFI_HT)
        ppdu->is_stbc = true;
    else if (names_equal(flag, "ampdu") && ppdu->format != WIFI_LEGACY)
        ppdu->is_ampdu = true;
    else if ((names_equal(flag, "2x") || names_equal(flag, "4x")) && ppdu->format == WIFI_HE)
        ppdu->he_ltf_size = (unsigned)(flag[0] - '0');
    else
        return false;
    return true;
}

static qcrx_status parse_flag(wifi_mode *mode, const char *flag)
{
    if (take_coding_flag(&mode->ppdu, flag))
        return QCRX_OK;
    for (size_t i = 0; i < COUNT_OF(guards); i++) {
        if (names_equal(flag, guards[i].flag)) {
            mode->ppdu.guard = guards[i].samples;
            return QCRX_OK;
        }
    }
    const size_t n_letters = strlen(PART_FLAG);
    if (strncasecmp(flag, PART_FLAG, n_letters) == 0 && isdigit((unsigned char)flag[n_letters]) &&
        !flag[n_letters + 1]) {
        mode->part = (unsigned)(flag[n_letters] - '0');
        return QCRX_OK;
    }
    for (wifi_kind kind = WIFI_KIND_BAD_CRC; kind < WIFI_N_KINDS; kind++) {
        if (names_equal(flag, wifi_kind_key(kind)) && wifi_can_feign(mode->ppdu.format, kind)) {
            mode->feigned = kind;
            return QCRX_OK;
        }
    }
    static const char *const flags[WIFI_N_FORMATS] = {
        [WIFI_LEGACY] = "partN",
        [WIFI_HT] = "bcc, ldpc, short, stbc, ampdu and partN",
        [WIFI_VHT] = "bcc, ldpc, short and partN",
        [WIFI_HE] = "bcc, ldpc, gi0.8, gi1.6, gi3.2, 2x, 4x and partN",
    };
    return FAIL(QCRX_ERR_ARGUMENT, "%s frames have no flag \"%s\"; they take %s",
                wifi_format_name(mode->ppdu.format), flag, flags[mode->ppdu.format]);
}

static qcrx_status settle_he_guard(wifi_ppdu *ppdu)
{
    if (ppdu->guard == 0)
        ppdu->guard = ppdu->he_ltf_size == 2 ? 16 : 64;
    if (ppdu->he_ltf_size == 0)
        ppdu->he_ltf_size = ppdu->guard == 64 ? 4 : 2;
    if (ppdu->guard == 16 || ppdu->guard == 16 * ppdu->he_ltf_size)
        return QCRX_OK;
    return FAIL(QCRX_ERR_ARGUMENT, "HE has a 2x LTF with gi0.8 or gi1.6, or a 4x LTF with gi0.8 or gi3.2");
}

static qcrx_status settle_guard(wifi_ppdu *ppdu)
{
    if (ppdu->format == WIFI_HE)
        return settle_he_guard(ppdu);
    if (ppdu->guard == 0)
        ppdu->guard = WIFI_GUARD;
    if (ppdu->guard == WIFI_GUARD || (ppdu->guard == WIFI_SHORT_GUARD && ppdu->format != WIFI_LEGACY))
        return QCRX_OK;
    return FAIL(QCRX_ERR_ARGUMENT, "%s frames have no such guard interval", wifi_format_name(ppdu->format));
}

static qcrx_status index_legacy_rate(uint64_t *rate)
{
    for (unsigned i = 0; i < wifi_n_mcs(WIFI_LEGACY, WIFI_20_MHZ, false); i++) {
        if (wifi_legacy_mbps(i) == *rate) {
            *rate = i;
            return QCRX_OK;
        }
    }
    return FAIL(QCRX_ERR_ARGUMENT, "legacy's rates are 6, 9, 12, 18, 24, 36, 48 and 54 Mbit/s");
}

static qcrx_status parse_mcs(wifi_range *mcs, const wifi_ppdu *ppdu, const char *text)
{
    const unsigned n_mcs = wifi_n_mcs(ppdu->format, ppdu->width, ppdu->is_ldpc);
    const char *format = wifi_format_name(ppdu->format), *coding = ppdu->is_ldpc ? "LDPC" : "BCC";
    if (n_mcs == 0)
        return FAIL(QCRX_ERR_ARGUMENT, "%s has no %s at %u MHz", format, coding, wifi_width_mhz(ppdu->width));
    if (!text)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "a dash and the MCS must follow the format, as in vht80-9 or legacy-54");
    TRY(wifi_range_parse(mcs, text));
    if (ppdu->format == WIFI_LEGACY) {
        TRY(index_legacy_rate(&mcs->first));
        TRY(index_legacy_rate(&mcs->last));
    }
    if (mcs->last >= n_mcs)
        return FAIL(QCRX_ERR_ARGUMENT, "one stream of %s at %u MHz with %s ends at MCS %u", format,
                    wifi_width_mhz(ppdu->width), coding, n_mcs - 1);
    return QCRX_OK;
}

/* FORMAT-MCS[..MCS][:FLAG]... Cuts `item` up. */
static qcrx_status add_modes(wifi_schedule *schedule, char *item)
{
    wifi_mode mode = {0};
    char *name = strsep(&item, ":");
    TRY(parse_format(&mode.ppdu, strsep(&name, "-")));
    for (const char *flag; (flag = strsep(&item, ":"));)
        TRY(parse_flag(&mode, flag));
    TRY(settle_guard(&mode.ppdu));
    wifi_range mcs;
    TRY(parse_mcs(&mcs, &mode.ppdu, name));
    for (mode.ppdu.mcs = (unsigned)mcs.first; mode.ppdu.mcs <= mcs.last; mode.ppdu.mcs++) {
        if (schedule->n_modes == WIFI_MAX_SCHEDULE)
            return FAIL(QCRX_ERR_ARGUMENT, "the list may hold at most %d modes", WIFI_MAX_SCHEDULE);
        schedule->modes[schedule->n_modes++] = mode;
    }
    return QCRX_OK;
}

static qcrx_status settle_channel(wifi_schedule *schedule, unsigned channel_mhz)
{
    const wifi_mode *end = schedule->modes + schedule->n_modes;
    unsigned widest_mhz = 0;
    for (const wifi_mode *mode = schedule->modes; mode < end; mode++)
        widest_mhz = MAX(widest_mhz, wifi_width_mhz(mode->ppdu.width));
    if (channel_mhz == 0)
        channel_mhz = widest_mhz;
    if (widest_mhz > channel_mhz)
        return FAIL(QCRX_ERR_ARGUMENT, "`modcod` has frames of %u MHz, but `bandwidth` is %u", widest_mhz,
                    channel_mhz);
    for (const wifi_mode *mode = schedule->modes; mode < end; mode++)
        if ((mode->part + 1) * wifi_width_mhz(mode->ppdu.width) > channel_mhz)
            return FAIL(
                QCRX_ERR_ARGUMENT,
                "a channel of %u MHz has no part%u of %u MHz: they count from 0, and `bandwidth` widens it",
                channel_mhz, mode->part, wifi_width_mhz(mode->ppdu.width));
    for (schedule->channel = 0; wifi_width_mhz(schedule->channel) < channel_mhz;)
        schedule->channel++;
    return QCRX_OK;
}

qcrx_status wifi_schedule_parse(wifi_schedule *schedule, const char *text, unsigned channel_mhz)
{
    char fallback[MAX_ITEM_BYTES];
    snprintf(fallback, sizeof fallback, "vht%u-%d", MAX(channel_mhz, 20), DEFAULT_MCS);
    text = text ? text : fallback;
    schedule->n_modes = 0;
    do {
        const int length = (int)strcspn(text, ",");
        char item[MAX_ITEM_BYTES];
        snprintf(item, sizeof item, "%.*s", length, text);
        const qcrx_status status =
            length < MAX_ITEM_BYTES ? add_modes(schedule, item) : FAIL(QCRX_ERR_ARGUMENT, "it is too long");
        if (status != QCRX_OK)
            return FAIL(status, "in the mode '%.*s': %s", length, text, qcrx_last_error());
        text += length;
    } while (*text++);
    return settle_channel(schedule, channel_mhz);
}
