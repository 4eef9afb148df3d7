/* random_normal_block for many blocks at once. The C library's logarithm, sine and cosine do not
 * vectorise, so series that are as good in single precision stand in for them. */
#include "base/random.h"

#include <string.h>

#include "base/arith.h"
#include "base/cpu.h"

enum { CHUNK_BLOCKS = 32, CHUNK_VALUES = CHUNK_BLOCKS * RANDOM_BLOCK_WORDS, MANTISSA_BITS = 23 };

typedef union {
    float value;
    int32_t bits;
} float_bits;

/* With x = 2^e m and m near 1, log m is 2 artanh((m - 1) / (m + 1)). */
static inline float series_log(float x)
{
    const float_bits least_m = {(float)M_SQRT1_2};
    float_bits m = {x};
    const int32_t exponent = (m.bits - least_m.bits) >> MANTISSA_BITS;
    m.bits -= exponent * (1 << MANTISSA_BITS);
    const float s = (m.value - 1) / (m.value + 1), s2 = s * s;
    return (float)exponent * (float)M_LN2 + s * (2 + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7))));
}

/* Taylor's series, for |x| up to pi / 2. */
static inline float series_sin(float x)
{
    const float x2 = x * x;
    const float tail = 1.0f / 362880 - x2 * (1.0f / 39916800);
    return x * (1 - x2 * (1.0f / 6 - x2 * (1.0f / 120 - x2 * (1.0f / 5040 - x2 * tail))));
}

VECTORISED static void draw_chunk(float values[CHUNK_VALUES], random_sequence sequence, uint32_t first_block)
{
    uint32_t words[CHUNK_VALUES];
    for (uint32_t block = 0; block < CHUNK_BLOCKS; block++) {
        const random_words drawn = random_block(sequence, first_block + block);
        for (int i = 0; i < RANDOM_BLOCK_WORDS; i++)
            words[RANDOM_BLOCK_WORDS * block + i] = drawn.word[i];
    }
    for (int i = 0; i < CHUNK_VALUES; i += 2) {
        const float radius = sqrtf(fabsf(2 * series_log(random_uniform(words[i]))));
        const float angle = 2 * (float)M_PI * (random_uniform(words[i + 1]) - 0.5f);
        const float to_right_angle = (float)M_PI_2 - fabsf(angle);
        values[i] = radius * series_sin(to_right_angle);
        values[i + 1] = radius * series_sin(copysignf((float)M_PI_2 - fabsf(to_right_angle), angle));
    }
}

void random_fill_normals_at(float *values, size_t count, random_sequence sequence, uint32_t first_block)
{
    for (size_t start = 0; start < count; start += CHUNK_VALUES) {
        float chunk[CHUNK_VALUES];
        draw_chunk(chunk, sequence, first_block + (uint32_t)(start / RANDOM_BLOCK_WORDS));
        memcpy(values + start, chunk, MIN(CHUNK_VALUES, count - start) * sizeof *values);
    }
}
