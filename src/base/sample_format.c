#include "base/sample_format.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/spelling.h"

static const struct {
    const char *name;
    value_layout layout;
    const char *aliases[5];
} formats[N_SAMPLE_FORMATS] = {
    [SAMPLE_FORMAT_UNKNOWN] = {"unknown", {VALUE_FLOATING, 4, false}, {0}},
    [SAMPLE_CF32] = {"cf32_le", {VALUE_FLOATING, 4, false}, {"cf32", "fc32", "cfile"}},
    [SAMPLE_CI16] = {"ci16_le", {VALUE_SIGNED, 2, false}, {"ci16", "cs16", "sc16", "cs16_le"}},
    [SAMPLE_CI8] = {"ci8", {VALUE_SIGNED, 1, false}, {"cs8", "sc8", "ci8_le", "ci8_be"}},
    [SAMPLE_CU8] = {"cu8", {VALUE_UNSIGNED, 1, false}, {"uc8", "cu8_le", "cu8_be"}},
    [SAMPLE_CU16] = {"cu16_le", {VALUE_UNSIGNED, 2, false}, {"cu16"}},
    [SAMPLE_CI24] = {"ci24_le", {VALUE_SIGNED, 3, false}, {"ci24", "cs24"}},
    [SAMPLE_CI32] = {"ci32_le", {VALUE_SIGNED, 4, false}, {"ci32", "cs32", "sc32"}},
    [SAMPLE_CU32] = {"cu32_le", {VALUE_UNSIGNED, 4, false}, {"cu32"}},
    [SAMPLE_CF64] = {"cf64_le", {VALUE_FLOATING, 8, false}, {"cf64", "fc64"}},
    [SAMPLE_CF32_BE] = {"cf32_be", {VALUE_FLOATING, 4, true}, {0}},
    [SAMPLE_CI16_BE] = {"ci16_be", {VALUE_SIGNED, 2, true}, {"cs16_be"}},
    [SAMPLE_CU16_BE] = {"cu16_be", {VALUE_UNSIGNED, 2, true}, {0}},
    [SAMPLE_CI32_BE] = {"ci32_be", {VALUE_SIGNED, 4, true}, {0}},
    [SAMPLE_CU32_BE] = {"cu32_be", {VALUE_UNSIGNED, 4, true}, {0}},
    [SAMPLE_CF64_BE] = {"cf64_be", {VALUE_FLOATING, 8, true}, {0}},
    [SAMPLE_RF32] = {"rf32_le", {VALUE_FLOATING, 4, false}, {"rf32"}},
    [SAMPLE_RI16] = {"ri16_le", {VALUE_SIGNED, 2, false}, {"ri16"}},
    [SAMPLE_RI8] = {"ri8", {VALUE_SIGNED, 1, false}, {"ri8_le", "ri8_be"}},
    [SAMPLE_RU8] = {"ru8", {VALUE_UNSIGNED, 1, false}, {"ru8_le", "ru8_be"}},
    [SAMPLE_RU16] = {"ru16_le", {VALUE_UNSIGNED, 2, false}, {"ru16"}},
    [SAMPLE_RI32] = {"ri32_le", {VALUE_SIGNED, 4, false}, {"ri32"}},
    [SAMPLE_RU32] = {"ru32_le", {VALUE_UNSIGNED, 4, false}, {"ru32"}},
    [SAMPLE_RF64] = {"rf64_le", {VALUE_FLOATING, 8, false}, {"rf64"}},
    [SAMPLE_RF32_BE] = {"rf32_be", {VALUE_FLOATING, 4, true}, {0}},
    [SAMPLE_RI16_BE] = {"ri16_be", {VALUE_SIGNED, 2, true}, {0}},
    [SAMPLE_RU16_BE] = {"ru16_be", {VALUE_UNSIGNED, 2, true}, {0}},
    [SAMPLE_RI32_BE] = {"ri32_be", {VALUE_SIGNED, 4, true}, {0}},
    [SAMPLE_RU32_BE] = {"ru32_be", {VALUE_UNSIGNED, 4, true}, {0}},
    [SAMPLE_RF64_BE] = {"rf64_be", {VALUE_FLOATING, 8, true}, {0}},
};

static sample_format find_format(nearest_name *name)
{
    for (sample_format format = SAMPLE_CF32; format < N_SAMPLE_FORMATS; format++) {
        for (const char *const *alias = formats[format].aliases; *alias; alias++)
            nearest_name_offer(name, *alias);
        nearest_name_offer(name, formats[format].name);
        if (name->best && name->distance == 0)
            return format;
    }
    return SAMPLE_FORMAT_UNKNOWN;
}

qcrx_status sample_format_parse(void *format, const char *name)
{
    nearest_name nearest = {.typed = name};
    const sample_format found = find_format(&nearest);
    if (found != SAMPLE_FORMAT_UNKNOWN) {
        *(sample_format *)format = found;
        return QCRX_OK;
    }
    return FAIL(QCRX_ERR_ARGUMENT, "'%.40s' is not a sample format, such as cf32, ci16, ci8 or cu8%s", name,
                nearest.hint);
}

sample_format sample_format_find(const char *name)
{
    return find_format(&(nearest_name){.typed = name});
}

const char *sample_format_name(sample_format format)
{
    return formats[format].name;
}

static size_t values_in_sample(sample_format format)
{
    return sample_format_is_real(format) ? 1 : 2;
}

size_t sample_format_bytes(sample_format format)
{
    return values_in_sample(format) * formats[format].layout.n_bytes;
}

value_layout sample_format_layout(sample_format format)
{
    return formats[format].layout;
}

sample_format sample_format_twin(sample_format format, bool is_real)
{
    const value_layout *wanted = &formats[format].layout;
    for (sample_format twin = SAMPLE_CF32; twin < N_SAMPLE_FORMATS; twin++) {
        const value_layout *layout = &formats[twin].layout;
        if (sample_format_is_real(twin) == is_real && layout->kind == wanted->kind &&
            layout->n_bytes == wanted->n_bytes && layout->big_endian == wanted->big_endian)
            return twin;
    }
    return SAMPLE_FORMAT_UNKNOWN;
}

/* An unsigned format has its zero, and its full scale, half a step below a signed one's full scale. */
static double full_scale(const value_layout *layout)
{
    return ldexp(1, 8 * (int)layout->n_bytes - 1) - (layout->kind == VALUE_UNSIGNED ? 0.5 : 0);
}

/* The formats that radios send get loops of their own. */

VECTORISED static void widen_i16(float *restrict out, const uint8_t *restrict raw, size_t count, float gain)
{
    for (size_t i = 0; i < count; i++) {
        int16_t value;
        memcpy(&value, raw + sizeof value * i, sizeof value);
        out[i] = value * gain;
    }
}

VECTORISED static void widen_i32(float *restrict out, const uint8_t *restrict raw, size_t count, float gain)
{
    for (size_t i = 0; i < count; i++) {
        int32_t value;
        memcpy(&value, raw + sizeof value * i, sizeof value);
        out[i] = (float)value * gain;
    }
}

VECTORISED static void widen_i8(float *restrict out, const int8_t *restrict raw, size_t count, float gain)
{
    for (size_t i = 0; i < count; i++)
        out[i] = raw[i] * gain;
}

VECTORISED static void widen_u8(float *restrict out, const uint8_t *restrict raw, size_t count, float zero)
{
    const float gain = 1 / zero;
    for (size_t i = 0; i < count; i++)
        out[i] = (raw[i] - zero) * gain;
}

VECTORISED static bool all_usable(const float *values, size_t count)
{
    int usable = 1;
    for (size_t i = 0; i < count; i++)
        usable &= is_usable_value(values[i]);
    return usable;
}

static size_t zero_unusable(float complex *samples, size_t n_samples)
{
    if (all_usable((const float *)samples, 2 * n_samples))
        return 0;
    size_t n_zeroed = 0;
    for (size_t i = 0; i < n_samples; i++) {
        if (!is_usable_value(crealf(samples[i])) || !is_usable_value(cimagf(samples[i]))) {
            samples[i] = 0;
            n_zeroed++;
        }
    }
    return n_zeroed;
}

static void widen(float *values, const void *raw, size_t count, sample_format format)
{
    const value_layout *layout = &formats[format].layout;
    const double scale = full_scale(layout);
    if (format == SAMPLE_CF32 || format == SAMPLE_RF32)
        memcpy(values, raw, count * sizeof *values);
    else if (format == SAMPLE_CI32 || format == SAMPLE_RI32)
        widen_i32(values, raw, count, (float)(1 / scale));
    else if (format == SAMPLE_CI16 || format == SAMPLE_RI16)
        widen_i16(values, raw, count, (float)(1 / scale));
    else if (format == SAMPLE_CI8 || format == SAMPLE_RI8)
        widen_i8(values, raw, count, (float)(1 / scale));
    else if (format == SAMPLE_CU8 || format == SAMPLE_RU8)
        widen_u8(values, raw, count, (float)scale);
    else
        for (size_t i = 0; i < count; i++)
            values[i] = load_value((const uint8_t *)raw + i * layout->n_bytes, *layout);
}

size_t samples_to_cf32(float complex *out, const void *raw, size_t n_samples, sample_format format)
{
    float *values = (float *)out;
    widen(values, raw, values_in_sample(format) * n_samples, format);
    if (sample_format_is_real(format)) {
        for (size_t i = n_samples; i-- > 0;) { /* In place, so from the end. */
            values[2 * i] = values[i];
            values[2 * i + 1] = 0;
        }
    }
    return formats[format].layout.kind == VALUE_FLOATING ? zero_unusable(out, n_samples) : 0;
}

static uint64_t value_bits(float value, const value_layout *layout, double scale, size_t *n_clipped)
{
    if (layout->kind == VALUE_FLOATING) {
        union {
            uint64_t bits;
            double wide;
            float narrow;
        } stored = {.wide = value};
        if (layout->n_bytes == sizeof(float))
            stored.narrow = value;
        return stored.bits;
    }
    const bool is_signed = layout->kind == VALUE_SIGNED;
    const double lowest = is_signed ? -scale : 0, highest = is_signed ? scale - 1 : 2 * scale;
    const double level = rint(value * scale + (is_signed ? 0 : scale));
    const double clipped = level > lowest ? MIN(level, highest) : lowest;
    *n_clipped += clipped != level;
    return (uint64_t)(int64_t)clipped;
}

size_t samples_from_cf32(void *raw, const float complex *samples, size_t n_samples, sample_format format)
{
    if (format == SAMPLE_CF32) {
        memcpy(raw, samples, n_samples * sizeof *samples);
        return 0;
    }
    const value_layout *layout = &formats[format].layout;
    const double scale = full_scale(layout);
    const size_t step = 2 / values_in_sample(format);
    size_t n_clipped = 0;
    for (size_t i = 0; i * step < 2 * n_samples; i++) {
        const uint64_t bits = value_bits(((const float *)samples)[i * step], layout, scale, &n_clipped);
        uint8_t *stored = (uint8_t *)raw + i * layout->n_bytes;
        for (unsigned byte = 0; byte < layout->n_bytes; byte++)
            stored[layout->big_endian ? layout->n_bytes - 1 - byte : byte] = (uint8_t)(bits >> 8 * byte);
    }
    return n_clipped;
}
