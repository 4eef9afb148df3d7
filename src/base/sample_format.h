/* How samples are stored, I before Q or I alone, and conversion to and from floats with a full scale of 1. */
#pragma once

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/sample_value.h"
#include "qcrx/status.h"

/* Little-endian unless the name says otherwise. */
typedef enum {
    SAMPLE_FORMAT_UNKNOWN,
    SAMPLE_CF32,
    SAMPLE_CI16,
    SAMPLE_CI8,
    SAMPLE_CU8,
    SAMPLE_CU16,
    SAMPLE_CI24, /* WAV has it; SigMF does not. */
    SAMPLE_CI32,
    SAMPLE_CU32,
    SAMPLE_CF64,
    SAMPLE_CF32_BE,
    SAMPLE_CI16_BE,
    SAMPLE_CU16_BE,
    SAMPLE_CI32_BE,
    SAMPLE_CU32_BE,
    SAMPLE_CF64_BE,
    SAMPLE_RF32, /* The real formats: Q is not stored, and is read as 0. */
    SAMPLE_RI16,
    SAMPLE_RI8,
    SAMPLE_RU8,
    SAMPLE_RU16,
    SAMPLE_RI32,
    SAMPLE_RU32,
    SAMPLE_RF64,
    SAMPLE_RF32_BE,
    SAMPLE_RI16_BE,
    SAMPLE_RU16_BE,
    SAMPLE_RI32_BE,
    SAMPLE_RU32_BE,
    SAMPLE_RF64_BE,
    N_SAMPLE_FORMATS,
} sample_format;

enum { MAX_SAMPLE_BYTES = 16 };

/* Takes SigMF's names, with or without _le, and others in use: cs16, sc16, fc32. `format` points to a
 * sample_format, so that this can be an option's parser. */
qcrx_status sample_format_parse(void *format, const char *name);

sample_format sample_format_find(const char *name); /* The same, but unknown is no error. */

const char *sample_format_name(sample_format format); /* SigMF's, such as "ci16_le". */
size_t sample_format_bytes(sample_format format);     /* Of I and Q together. */
value_layout sample_format_layout(sample_format format);

static inline bool sample_format_is_real(sample_format format)
{
    return format >= SAMPLE_RF32;
}

/* The real or the complex format that stores its values as `format` does; unknown if there is none. */
sample_format sample_format_twin(sample_format format, bool is_real);

/* `raw` need not be aligned, and must not overlap `out`. A sample with a part that is NaN, infinite or
 * beyond 1e12 becomes zero; returns how many did. */
size_t samples_to_cf32(float complex *out, const void *raw, size_t n_samples, sample_format format);

/* Rounds; returns how many values were clipped. */
size_t samples_from_cf32(void *raw, const float complex *samples, size_t n_samples, sample_format format);
