#include "base/utc.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

static const char DATE_AND_TIME[] = "%Y-%m-%dT%H:%M:%S";

bool parse_utc(uint64_t *time_ns, const char *text)
{
    struct tm fields = {0};
    if (!(text = strptime(text, DATE_AND_TIME, &fields)))
        return false;
    uint64_t fraction_ns = 0;
    if (*text == '.')
        for (uint64_t unit_ns = NS_PER_S / 10; isdigit((unsigned char)*++text); unit_ns /= 10)
            fraction_ns += unit_ns * (uint64_t)(*text - '0');
    if (*text && (!(text = strptime(text, "%z", &fields)) || *text))
        return false;
    const long zone_s = fields.tm_gmtoff;
    const int day = fields.tm_mday;
    const int64_t seconds = timegm(&fields) - zone_s;
    if (seconds < 0 || seconds > UINT32_MAX || fields.tm_mday != day) /* It moves 30 February on. */
        return false;
    *time_ns = (uint64_t)seconds * NS_PER_S + fraction_ns;
    return true;
}

const char *format_utc(char text[UTC_TEXT_BYTES], uint64_t time_ns)
{
    const time_t seconds = (time_t)(time_ns / NS_PER_S);
    struct tm fields;
    const size_t n_used = strftime(text, UTC_TEXT_BYTES, DATE_AND_TIME, gmtime_r(&seconds, &fields));
    snprintf(text + n_used, UTC_TEXT_BYTES - n_used, ".%09uZ", (unsigned)(time_ns % NS_PER_S));
    return text;
}

uint64_t utc_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}
