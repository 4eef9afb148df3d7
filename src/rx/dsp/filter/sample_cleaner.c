/* The half of iq_correction.h that touches every sample, and so runs on the card too. */
#include "base/cpu.h"
#include "rx/dsp/filter/iq_correction.h"

#define LEAST_VARIANCE 1e-3f  /* Quiet stretches must not outweigh all the rest. */
#define SILENT_FRACTION 1e-5f /* Of the power: any less variance is rounding. */

enum { REACH_CHUNKS = CORRECTION_REACH_CHUNKS, PIECE_CHUNKS = 256 };

typedef struct {
    float n_samples, power;
    lane_complex sum, squares;
} chunk_sums;

VECTORISED static chunk_sums sum_chunk(const sample_correction *correction, const complex_float *samples,
                                       size_t n_samples)
{
    const float gain = correction->gain;
    const lane_complex dc = lane_get(&correction->dc, 0);
    float sum_i = 0, sum_q = 0, sum_ii = 0, sum_qq = 0, sum_iq = 0;
#pragma omp simd reduction(+ : sum_i, sum_q, sum_ii, sum_qq, sum_iq)
    for (size_t n = 0; n < n_samples; n++) {
        const float i = limited(gain * (lane_get(samples, n).re - dc.re));
        const float q = limited(gain * (lane_get(samples, n).im - dc.im));
        sum_i += i;
        sum_q += q;
        sum_ii += i * i;
        sum_qq += q * q;
        sum_iq += i * q;
    }
    return (chunk_sums){(float)n_samples, sum_ii + sum_qq, {sum_i, sum_q}, {sum_ii - sum_qq, 2 * sum_iq}};
}

/* Also takes off a further DC, which starts at `local` and changes by `slope` each sample. */
VECTORISED static void correct_chunk(const sample_correction *correction, const complex_float *samples,
                                     int n_samples, lane_complex local, lane_complex slope,
                                     complex_float *restrict cleaned)
{
    const float *in = (const float *)samples;
    float *out = (float *)cleaned;
    const float gain = correction->gain;
    const lane_complex dc = lane_get(&correction->dc, 0), image = lane_get(&correction->image, 0);
    for (int n = 0; n < n_samples; n++, in += 2, out += 2) {
        const float i = limited(gain * (in[0] - dc.re)) - (local.re + (float)n * slope.re);
        const float q = limited(gain * (in[1] - dc.im)) - (local.im + (float)n * slope.im);
        out[0] = (1 - image.re) * i - image.im * q;
        out[1] = (1 + image.re) * q - image.im * i;
    }
}

typedef struct {
    ptrdiff_t first, end;
} range;

TWIN static range overlap(range a, range b)
{
    const ptrdiff_t first = MAX(a.first, b.first);
    return (range){first, MAX(first, MIN(a.end, b.end))};
}

LANE_INLINE bool is_zero(lane_complex value)
{
    return value.re == 0 && value.im == 0;
}

/* Zeros at either end lie outside the run. They are no evidence of DC, and must stay zeros. */
TWIN static range without_outer_zeros(sample_view view, range wanted)
{
    range live = overlap(wanted, (range){0, (ptrdiff_t)view.n_samples});
    while (live.first < live.end && is_zero(lane_get(view.samples, live.first)))
        live.first++;
    while (live.first < live.end && is_zero(lane_get(view.samples, live.end - 1)))
        live.end--;
    return live;
}

LANE_INLINE void add_to(complex_double *total, double re, double im)
{
    ((double *)total)[0] += re;
    ((double *)total)[1] += im;
}

TWIN static void add_statistics(sample_statistics *statistics, const chunk_sums *chunks, int n_chunks)
{
    double n_samples = 0, weight = 0, dc_re = 0, dc_im = 0, circularity_re = 0, circularity_im = 0;
    TEAM_FOR (index, n_chunks) {
        const chunk_sums *chunk = &chunks[index];
        const lane_complex mean = lane_scaled(chunk->sum, 1 / lane_max(chunk->n_samples, 1));
        const float variance = chunk->power / lane_max(chunk->n_samples, 1) - lane_power(mean);
        if (variance <= SILENT_FRACTION * lane_power(mean))
            continue;
        const float per_variance = 1 / lane_max(variance, LEAST_VARIANCE);
        const lane_complex squares = lane_minus(chunk->squares, lane_times(chunk->sum, mean));
        n_samples += chunk->n_samples;
        weight += chunk->n_samples * per_variance;
        dc_re += chunk->sum.re * per_variance;
        dc_im += chunk->sum.im * per_variance;
        circularity_re += squares.re / variance;
        circularity_im += squares.im / variance;
    }
    const double totals[] = {team_sum_double(n_samples),      team_sum_double(weight),
                             team_sum_double(dc_re),          team_sum_double(dc_im),
                             team_sum_double(circularity_re), team_sum_double(circularity_im)};
    TEAM_ONCE(statistics->n_samples += totals[0], statistics->weight += totals[1],
              add_to(&statistics->dc, totals[2], totals[3]),
              add_to(&statistics->circularity, totals[4], totals[5]));
}

/* The running mean where chunks[0] begins, or 0 if chance explains it. */
TWIN static lane_complex local_dc(const sample_correction *correction, const chunk_sums *chunks)
{
    const lane_complex none = {0, 0};
    float n_samples = 0, power = 0, squared_weights = 0;
    lane_complex sum = none;
    for (int i = 0; i < REACH_CHUNKS; i++) {
        const chunk_sums *before = &chunks[-1 - i], *after = &chunks[i];
        const float weight = (float)(REACH_CHUNKS - i) - 0.5f;
        n_samples += weight * (before->n_samples + after->n_samples);
        squared_weights += weight * weight * (before->n_samples + after->n_samples);
        power += weight * (before->power + after->power);
        sum = lane_plus(sum, lane_scaled(lane_plus(before->sum, after->sum), weight));
    }
    if (n_samples == 0 || !correction->removes.dc)
        return none;
    const lane_complex mean = lane_scaled(sum, 1 / n_samples);
    /* At worst all the power lies in the carrier's band, and that holds DC. */
    const float variance = (power / n_samples - lane_power(mean)) * (float)correction->samples_per_symbol *
                           (squared_weights / (n_samples * n_samples));
    return correction->dc_moves || lane_power(mean) > CORRECTION_SIGNIFICANT * variance ? mean : none;
}

/*     for each chunk, and those within reach: sum x, |x|^2 and x^2
 *     for each chunk:
 *         take the running mean at both its ends, or 0 where chance explains it
 *         subtract the constant DC and the line between those two, and then the image
 *
 * Returns how many chunks needed the running mean. */
TWIN static float clean_piece(const sample_correction *correction, sample_view view, range piece,
                              complex_float *out, sample_statistics *statistics)
{
    const ptrdiff_t size = (ptrdiff_t)correction_chunk_samples(correction->samples_per_symbol);
    const ptrdiff_t n_chunks = (piece.end - piece.first + size - 1) / size, reach = REACH_CHUNKS * size;
    const range live = without_outer_zeros(view, (range){piece.first - reach, piece.end + reach + size});
    TEAM_LOCAL chunk_sums all_chunks[PIECE_CHUNKS + 2 * REACH_CHUNKS];
    TEAM_FOR (index, n_chunks + 2 * REACH_CHUNKS) {
        const ptrdiff_t start = piece.first - reach + index * size;
        const range part = overlap(live, (range){start, start + size});
        all_chunks[index] =
            sum_chunk(correction, view.samples + MIN(part.first, live.end), part.end - part.first);
    }
    const chunk_sums *chunks = all_chunks + REACH_CHUNKS;
    if (statistics)
        add_statistics(statistics, chunks, (int)n_chunks);

    TEAM_LOCAL lane_complex means[PIECE_CHUNKS + 1];
    float n_moved = 0;
    TEAM_FOR (index, n_chunks + 1) {
        means[index] = local_dc(correction, chunks + index);
        n_moved += index < n_chunks && !is_zero(means[index]);
    }
    n_moved = team_sum(n_moved);
    if (!out)
        return n_moved;

    if (live.first > piece.first || live.end < piece.end)
        TEAM_FOR (i, piece.end - piece.first)
            lane_set(out, i, (lane_complex){0, 0});
    const int share_samples = TEAM_LANES((int)size), shares_in_chunk = (int)size / share_samples;
    TEAM_FOR (share, n_chunks * shares_in_chunk) {
        const int index = share / shares_in_chunk;
        const ptrdiff_t start = piece.first + index * size,
                        first = piece.first + (ptrdiff_t)share * share_samples;
        const range part = overlap(overlap(live, piece), (range){first, first + share_samples});
        const lane_complex slope = lane_scaled(lane_minus(means[index + 1], means[index]), 1 / (float)size);
        if (part.first < part.end)
            correct_chunk(correction, view.samples + part.first, (int)(part.end - part.first),
                          lane_plus(means[index], lane_scaled(slope, (float)(part.first - start))), slope,
                          out + (part.first - piece.first));
    }
    return n_moved;
}

TWIN float correct_samples(const sample_correction *correction, sample_view view, ptrdiff_t first,
                           size_t n_samples, complex_float *out, sample_statistics *statistics)
{
    const size_t chunk_samples = correction_chunk_samples(correction->samples_per_symbol);
    const range whole = {first, first + (ptrdiff_t)n_samples};
    const ptrdiff_t piece_samples = PIECE_CHUNKS * (ptrdiff_t)chunk_samples;
    float n_moved = 0;
    for (ptrdiff_t start = whole.first; start < whole.end; start += piece_samples)
        n_moved += clean_piece(correction, view, overlap(whole, (range){start, start + piece_samples}),
                               out ? out + (start - whole.first) : NULL, statistics);
    return n_moved * (float)chunk_samples / (float)n_samples;
}
