/* Each axis is a Gray-coded ladder with levels at the odd numbers. Its first bit is the sign. Folding the
 * ladder about 0 and centring it again leaves one of half the size, whose sign is the next bit. */
#include "rx/wifi/demod/qam.h"

#include "base/arith.h"
#include "qcrx/decoder.h"

enum { WORD_LLRS = 4 };

static int axis_bits(unsigned bits_per_point)
{
    return MAX((int)bits_per_point / 2, 1);
}

/* What turns a point of unit mean energy into levels. */
static float level_scale(unsigned bits_per_point)
{
    return bits_per_point == 1 ? 1 : sqrtf(2 * (float)((1 << bits_per_point) - 1) / 3);
}

/* The LLR of the sign of a ladder with `half` levels on each side, as a byte. Then folds the ladder. */
LANE_INLINE uint32_t take_sign(float *level, float half, float weight)
{
    const float size = fabsf(*level), nearest = lane_min(lane_round(size / 2 - 0.5f), half - 1);
    const float steps = lane_min((nearest + 1) * (size - nearest) * weight, INT8_MAX);
    const uint32_t byte = bits_of_float(copysignf(steps, -*level) + ROUNDING_BIAS) & 0xFF;
    *level = half - size;
    return byte;
}

/* Packs an axis's LLRs into one word for each point, the first in the low byte, and any fifth into `fifths`.
 */
LANE_INLINE void demap_axis(int n_bits, float scale, const float *values, const float *snr, int count,
                            uint32_t *words, uint32_t *fifths)
{
    const float steps_per_snr = 4 * QCRX_LLR_STEPS_PER_UNIT / (scale * scale);
#pragma omp simd
    for (int i = 0; i < count; i++) {
        float level = values[i] * scale;
        uint32_t word = 0;
#pragma GCC unroll 4
        for (int bit = 0; bit < MIN(n_bits, WORD_LLRS); bit++)
            word |= take_sign(&level, (float)(1 << (n_bits - 1 - bit)), snr[i] * steps_per_snr) << 8 * bit;
        words[i] = word;
        if (n_bits > WORD_LLRS)
            fifths[i] = take_sign(&level, 1, snr[i] * steps_per_snr);
    }
}

/* For a constant `bits_per_point`. Words are little-endian, and each one's spare bytes are overwritten by the
 * next. */
LANE_INLINE void demap_points(int bits_per_point, float scale, const slot_row *points, const float *snr,
                              int count, int8_t *llr)
{
    const int n_bits = MAX(bits_per_point / 2, 1), n_axes = MIN(bits_per_point, 2);
    const int padded = (count + SLOT_LANES - 1) / SLOT_LANES * SLOT_LANES;
    uint32_t words[2][MAX_SLOTS], fifths[2][MAX_SLOTS];
    for (int axis = 0; axis < n_axes; axis++)
        demap_axis(n_bits, scale, axis ? points->im : points->re, snr, padded, words[axis], fifths[axis]);
    for (int i = 0; i < count; i++)
        for (int axis = 0; axis < n_axes; axis++, llr += n_bits) {
            memcpy(llr, &words[axis][i], n_bits > 2 ? WORD_LLRS : (size_t)n_bits);
            if (n_bits > WORD_LLRS)
                llr[WORD_LLRS] = (int8_t)fifths[axis][i];
        }
}

VECTORISED static void demap_any_qam(unsigned bits_per_point, float scale, const slot_row *points,
                                     const float *snr, int count, int8_t *llr)
{
    switch (bits_per_point) {
    case 1:
        demap_points(1, scale, points, snr, count, llr);
        break;
    case 2:
        demap_points(2, scale, points, snr, count, llr);
        break;
    case 4:
        demap_points(4, scale, points, snr, count, llr);
        break;
    case 6:
        demap_points(6, scale, points, snr, count, llr);
        break;
    case 8:
        demap_points(8, scale, points, snr, count, llr);
        break;
    default:
        demap_points(10, scale, points, snr, count, llr);
    }
}

void qam_demap(unsigned bits_per_point, const slot_row *points, const float *snr, int count, int8_t *llr)
{
    demap_any_qam(bits_per_point, level_scale(bits_per_point), points, snr, count, llr);
}

/* The mean of each bit as a sign, +1 for a 1: minus the hyperbolic tangent of half its LLR. */
VECTORISED static void expect_signs(const int8_t *llr, const int8_t *known_signs, int count, float *signs)
{
#pragma omp simd
    for (int i = 0; i < count; i++)
        signs[i] = 2 / (1 + lane_exp2((float)llr[i] * (LOG2_E / QCRX_LLR_STEPS_PER_UNIT))) - 1;
    if (known_signs)
#pragma omp simd
        for (int i = 0; i < count; i++)
            signs[i] = known_signs[i] ? (float)-known_signs[i] : signs[i];
}

/* Unfolds the ladder from its last bit: a level is its sign times (half - the folded level). */
VECTORISED static void expect_axis(const float *signs, int n_bits, int stride, int count, float scale,
                                   float *mean, float *variance)
{
    float square[MAX_SLOTS];
#pragma omp simd
    for (int i = 0; i < count; i++)
        mean[i] = square[i] = 0;
    for (int bit = n_bits - 1; bit >= 0; bit--) {
        const float half = (float)(1 << (n_bits - 1 - bit)) / scale;
#pragma omp simd
        for (int i = 0; i < count; i++) {
            square[i] += half * (half - 2 * mean[i]);
            mean[i] = signs[i * stride + bit] * (half - mean[i]);
        }
    }
#pragma omp simd
    for (int i = 0; i < count; i++)
        variance[i] += lane_max(square[i] - mean[i] * mean[i], 0);
}

void qam_expect(unsigned bits_per_point, const int8_t *llr, const int8_t *known_signs, int count,
                slot_row *mean, float *variance)
{
    float signs[WIFI_MAX_DATA_TONES * WIFI_MAX_BITS_PER_TONE];
    const int n_bits = axis_bits(bits_per_point), stride = (int)bits_per_point;
    const float scale = level_scale(bits_per_point);
    if (count * stride <= 0)
        return;
    expect_signs(llr, known_signs, count * stride, signs);
    memset(variance, 0, (size_t)count * sizeof *variance);
    expect_axis(signs, n_bits, stride, count, scale, mean->re, variance);
    if (bits_per_point == 1)
        memset(mean->im, 0, (size_t)count * sizeof *mean->im);
    else
        expect_axis(signs + n_bits, n_bits, stride, count, scale, mean->im, variance);
}
