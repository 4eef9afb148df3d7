#include "measure/ber/error_rate.h"

#include <math.h>

static const double sigmas_for_95_percent = 1.959964;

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
