#include "base/number.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"

static const char digits[] = "0123456789";

/* Largest first. A small m is left out: it could mean milli. */
static const struct {
    const char *suffix;
    double factor;
} multipliers[] = {{"G", 1e9}, {"M", 1e6},     {"k", 1e3},     {"", 1},       {"g", 1e9},
                   {"K", 1e3}, {"Gi", 0x1p30}, {"Mi", 0x1p20}, {"Ki", 0x1p10}};

static const char *skip_sign(const char *text)
{
    return text + (*text == '+' || *text == '-');
}

static bool all_digits(const char *text)
{
    return *text && !text[strspn(text, digits)];
}

static qcrx_status not_a_number(const char *text, const char *rest)
{
    if (*rest == ',')
        return FAIL(QCRX_ERR_ARGUMENT,
                    "'%.40s' is ambiguous: write decimals with a point, and thousands with no separator",
                    text);
    if (rest != text && strcmp(rest, "m") == 0)
        return FAIL(QCRX_ERR_ARGUMENT, "'%.40s' is ambiguous: write M for millions, or e-3 for thousandths",
                    text);
    return FAIL(QCRX_ERR_ARGUMENT, "'%.40s' is not a number", text);
}

/* The extra precision keeps 2.01M whole. */
static qcrx_status parse_precisely(long double *out, const char *text)
{
    const char *body = skip_sign(text);
    if (!strspn(body + (*body == '.'), digits) || strpbrk(body, "xX"))
        return not_a_number(text, text);
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return FAIL_OUT_OF_MEMORY();
    char *rest;
    const long double value = strtold_l(text, &rest, plain);
    freelocale(plain);

    for (size_t i = 0; i < COUNT_OF(multipliers); i++) {
        if (strcmp(rest, multipliers[i].suffix) == 0) {
            *out = value * multipliers[i].factor;
            return QCRX_OK;
        }
    }
    return not_a_number(text, rest);
}

static qcrx_status too_large(const char *text)
{
    return FAIL(QCRX_ERR_ARGUMENT, "'%.40s' is too large", text);
}

qcrx_status parse_real(double *out, const char *text)
{
    long double value = 0;
    TRY(parse_precisely(&value, text));
    *out = (double)value;
    return isfinite(*out) ? QCRX_OK : too_large(text);
}

static qcrx_status parse_magnitude(uint64_t *out, const char *text)
{
    if (all_digits(skip_sign(text))) {
        errno = 0;
        *out = strtoull(skip_sign(text), NULL, 10);
        return errno == 0 ? QCRX_OK : too_large(text);
    }
    double value = 0;
    TRY(parse_real(&value, text));
    if (value != floor(value))
        return FAIL(QCRX_ERR_ARGUMENT, "'%.40s' is not a whole number", text);
    if (fabs(value) >= 0x1p64)
        return too_large(text);
    *out = (uint64_t)fabs(value);
    return QCRX_OK;
}

qcrx_status parse_unsigned(uint64_t *out, const char *text)
{
    TRY(parse_magnitude(out, text));
    return *text == '-' && *out != 0 ? FAIL(QCRX_ERR_ARGUMENT, "'%.40s' is negative", text) : QCRX_OK;
}

const char *format_number(char text[NUMBER_TEXT_BYTES], double value)
{
    size_t i = 0;
    /* 250k, but 65535. */
    while (multipliers[i].factor > 1 &&
           (fabs(value) < multipliers[i].factor || fmod(value, MAX(multipliers[i].factor / 1e3, 1e3)) != 0))
        i++;
    snprintf(text, NUMBER_TEXT_BYTES, "%.10g%s", value / multipliers[i].factor, multipliers[i].suffix);
    return text;
}
