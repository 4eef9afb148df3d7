#include "rx/band/radio_faults.h"

#include <math.h>

#include "base/cpu.h"
#include "base/sort.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/filter/iq_correction.h"

enum { BINS_NEAR_DC = 4 }; /* To each side. */

static const double FAINTEST_IMAGE_POWER = 1e-8;
static const double LARGEST_IMAGE = 0.3; /* No radio is worse: real samples, or BPSK that fills the band. */

/* Element i of `upper` is the mirror of element -i of `lower`. */
VECTORISED static void sum_mirrored(const float *upper, const float *lower, ptrdiff_t count, float sums[4])
{
    float real = 0, imaginary = 0, upper_power = 0, lower_power = 0;
#pragma omp simd reduction(+ : real, imaginary, upper_power, lower_power)
    for (ptrdiff_t i = 0; i < count; i++) {
        const float a = upper[2 * i], b = upper[2 * i + 1], c = lower[-2 * i], d = lower[-2 * i + 1];
        real += a * c - b * d;
        imaginary += a * d + b * c;
        upper_power += a * a + b * b;
        lower_power += c * c + d * d;
    }
    sums[0] = real;
    sums[1] = imaginary;
    sums[2] = upper_power;
    sums[3] = lower_power;
}

fault_evidence gather_fault_evidence(const float complex *bins, size_t n_bins)
{
    fault_evidence evidence = {.n_transforms = 1, .dc = bins[0]};
    for (size_t bin = 1; bin <= BINS_NEAR_DC; bin++)
        evidence.power_near_dc += (energy_of(bins[bin]) + energy_of(bins[n_bins - bin])) / (2 * BINS_NEAR_DC);
    const size_t zone_bins = n_bins / 2 / MIRROR_ZONES;
    for (size_t zone = 0; zone < MIRROR_ZONES; zone++) {
        const size_t first = 1 + zone * zone_bins;
        float sums[4];
        sum_mirrored((const float *)(bins + first), (const float *)(bins + n_bins - first),
                     (ptrdiff_t)zone_bins, sums);
        if (!isfinite(sums[2] + sums[3]))
            return (fault_evidence){0};
        evidence.zones[zone].product = sums[0] + I * sums[1];
        evidence.zones[zone].upper_power = sums[2];
        evidence.zones[zone].lower_power = sums[3];
    }
    return evidence;
}

void add_fault_evidence(fault_evidence *sum, double kept, const fault_evidence *more)
{
    sum->n_transforms = kept * sum->n_transforms + more->n_transforms;
    sum->dc = kept * sum->dc + more->dc;
    sum->power_near_dc = kept * sum->power_near_dc + more->power_near_dc;
    for (size_t zone = 0; zone < MIRROR_ZONES; zone++) {
        sum->zones[zone].product = kept * sum->zones[zone].product + more->zones[zone].product;
        sum->zones[zone].upper_power = kept * sum->zones[zone].upper_power + more->zones[zone].upper_power;
        sum->zones[zone].lower_power = kept * sum->zones[zone].lower_power + more->zones[zone].lower_power;
    }
}

typedef struct {
    double value, weight; /* The value comes first, for compare_doubles. */
} weighted_value;

static double weighted_median(weighted_value values[MIRROR_ZONES], double total_weight)
{
    qsort(values, MIRROR_ZONES, sizeof *values, compare_doubles);
    size_t zone = 0;
    for (double below = values->weight; below < total_weight / 2 && zone + 1 < MIRROR_ZONES;)
        below += values[++zone].weight;
    return values[zone].value;
}

/* A bin times its mirror averages the image times the power of both, whatever they hold. That is surest where
 * one side is far the stronger, which is also where an image matters. The median over the zones leaves out a
 * signal that is itself mirrored, such as BPSK at the centre. */
static double complex estimate_image(const fault_evidence *evidence, size_t n_bins)
{
    const double n_pairs = evidence->n_transforms * (double)n_bins / (2 * MIRROR_ZONES);
    weighted_value reals[MIRROR_ZONES], imaginaries[MIRROR_ZONES];
    double total_weight = 0;
    for (size_t zone = 0; zone < MIRROR_ZONES; zone++) {
        const double upper = evidence->zones[zone].upper_power, lower = evidence->zones[zone].lower_power;
        const double power = upper + lower;
        const double complex ratio = power > 0 ? evidence->zones[zone].product / power : 0;
        const double weight =
            power > 0 ? n_pairs / fmax(upper / power * lower / power, FAINTEST_IMAGE_POWER) : 0;
        reals[zone] = (weighted_value){creal(ratio), weight};
        imaginaries[zone] = (weighted_value){cimag(ratio), weight};
        total_weight += weight;
    }
    const double complex ratio =
        weighted_median(reals, total_weight) + I * weighted_median(imaginaries, total_weight);
    const double variance = M_PI_2 / total_weight;
    if (cabs(ratio) > LARGEST_IMAGE || energy_of(ratio) < CORRECTION_SIGNIFICANT * variance)
        return 0;
    return 2 * ratio / (1 + sqrt(1 - 4 * energy_of(ratio)));
}

radio_faults estimate_radio_faults(const fault_evidence *evidence, size_t n_bins)
{
    if (evidence->n_transforms == 0)
        return (radio_faults){0};
    const bool has_dc = energy_of(evidence->dc) > CORRECTION_SIGNIFICANT * evidence->power_near_dc;
    return (radio_faults){has_dc ? (float complex)(evidence->dc / evidence->n_transforms) : 0,
                          (float complex)estimate_image(evidence, n_bins)};
}

VECTORISED static void subtract_mirrors(float *restrict upper, float *restrict lower, ptrdiff_t count,
                                        float real, float imaginary)
{
    for (ptrdiff_t i = 0; i < count; i++) {
        const float a = upper[2 * i], b = upper[2 * i + 1], c = lower[-2 * i], d = lower[-2 * i + 1];
        upper[2 * i] = a - (real * c + imaginary * d);
        upper[2 * i + 1] = b - (imaginary * c - real * d);
        lower[-2 * i] = c - (real * a + imaginary * b);
        lower[-2 * i + 1] = d - (imaginary * a - real * b);
    }
}

void undo_radio_faults(const radio_faults *faults, float complex *bins, size_t n_bins)
{
    bins[0] -= faults->dc;
    if (faults->image == 0)
        return;
    for (size_t bin = 0; bin < n_bins; bin += n_bins / 2) /* Each is its own mirror. */
        bins[bin] -= faults->image * conjf(bins[bin]);
    subtract_mirrors((float *)(bins + 1), (float *)(bins + n_bins - 1), (ptrdiff_t)n_bins / 2 - 1,
                     crealf(faults->image), cimagf(faults->image));
}
