#include "measure/ber/ber.h"

#include <math.h>

#include "base/arith.h"
#include "base/error.h"
#include "measure/link/noisy_frames.h"

enum { FIRST_CPU_FRAMES = 64, FIRST_GPU_FRAMES = 1024, MAX_GROWTH = 4 };

static const double sigmas_for_95_percent = 1.959964;

bool ber_point_is_done(const ber_point *point)
{
    return point->tally.n_frames >= point->max_frames ||
           (point->max_frame_errors > 0 && point->tally.n_frame_errors >= point->max_frame_errors);
}

/* About as many frames as the point still needs, so that few are decoded in vain. */
static size_t next_batch_frames(const ber_point *point, const testbench *bench)
{
    const error_tally *tally = &point->tally;
    double n_wanted = INFINITY;
    if (point->max_frame_errors > 0) {
        const double errors_to_go = (double)(point->max_frame_errors - tally->n_frame_errors);
        n_wanted =
            (double)tally->n_frames * fmin(MAX_GROWTH, errors_to_go / (double)(tally->n_frame_errors + 1));
        n_wanted = fmax(n_wanted, testbench_is_gpu(bench) ? FIRST_GPU_FRAMES : FIRST_CPU_FRAMES);
    }
    return MIN((size_t)fmin(n_wanted, (double)bench->capacity_frames), point->max_frames - tally->n_frames);
}

static void count_until_done(ber_point *point, const frame_outcome *outcomes, size_t n_frames)
{
    for (size_t i = 0; i < n_frames && !ber_point_is_done(point); i++)
        tally_add(&point->tally, &outcomes[i]);
}

qcrx_status ber_point_advance(ber_point *point, testbench *bench)
{
    const frame_draw draw = {point->seed, point->index, noise_sigma(bench->code, point->ebn0_db),
                             point->tally.n_frames, .n_frames = next_batch_frames(point, bench)};
    TRY(testbench_run(bench, &draw));
    count_until_done(point, bench->outcomes, draw.n_frames);
    return QCRX_OK;
}

/* Streams are cut short only if the first alone ends the point. */
qcrx_status ber_point_advance_convolutional(ber_point *point, convolutional_testbench *bench)
{
    const uint64_t n_done = point->tally.n_frames;
    const frame_draw draw = {point->seed, point->index, convolutional_testbench_sigma(bench, point->ebn0_db),
                             n_done, .n_frames = MIN(COUNTED_STREAM_FRAMES, point->max_frames - n_done)};
    TRY(convolutional_testbench_run(bench, &draw));
    count_until_done(point, bench->outcomes, bench->n_streams * COUNTED_STREAM_FRAMES);
    return QCRX_OK;
}

/* Wilson's score interval for a binomial proportion, which stays within 0 and 1 however few the errors. */
error_rate frame_error_rate(const error_tally *tally)
{
    const double n = (double)tally->n_frames, n_errors = (double)tally->n_frame_errors;
    const double z = sigmas_for_95_percent;
    const double centre = (n_errors + z * z / 2) / (n + z * z);
    const double reach = z * sqrt(n_errors * (n - n_errors) / n + z * z / 4) / (n + z * z);
    return (error_rate){n_errors / n, n_errors == 0 ? 0 : centre - reach, n_errors == n ? 1 : centre + reach};
}

/* Bit errors come in bursts, so the independent samples are the frames' counts. This is a normal interval for
 * the logarithm of their mean, by the delta method, which keeps it positive. With no error, the frames'
 * interval is all that is known. */
error_rate bit_error_rate(const error_tally *tally, size_t frame_bits)
{
    if (tally->n_bit_errors == 0)
        return frame_error_rate(tally);
    const double n = (double)tally->n_frames, n_errors = (double)tally->n_bit_errors;
    const double relative_variance = fmax(0, tally->bit_errors_squared / (n_errors * n_errors) - 1 / n);
    const double factor = exp(sigmas_for_95_percent * sqrt(relative_variance));
    const double rate = n_errors / (n * (double)frame_bits);
    return (error_rate){rate, rate / factor, fmin(1, rate * factor)};
}
