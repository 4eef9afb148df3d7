#include "rx/dsp/acquire/line_shape.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/acquire/spectrogram.h"
#include "rx/dsp/complex_math.h"

enum {
    UNRELATED_BINS = 2, /* So far apart, the window no longer makes bins alike. */
    MAX_TERMS = 12,
    N_DELAYS = 1024, /* Tried for each term. */
    CENTRES_PER_ROLLOFF = 8,
};

static const double FARTHEST_CENTRE = 0.12, FARTHEST_RIPPLED_CENTRE = 0.2; /* Symbol rates from the guess. */
static const double TONE_ROLLOFF = 0.015;  /* An arch this narrow is two tones, and no carrier. */
static const double PEDESTAL_WIDTH = 0.9;  /* Symbol rates, as an arch. Measured on Saleh's tube. */
static const double LEAST_EXCESS = 1.35;   /* Noise gives 1, and this in one search of 200. */
static const double TERM_COST = 9;         /* In log-likelihood. Noise pays it in about one fit of 200. */
static const float LEAST_VARIANCE = 0.03f; /* Of the greatest. No pulse is a truer arch than that. */

long make_arch(float arch[MAX_BAND], double width, long max_reach)
{
    const long reach = MIN((long)(width / 2), max_reach);
    for (long k = -reach; k <= reach; k++)
        arch[k + reach] = cosf((float)(M_PI * (double)k / width));
    return reach;
}

typedef struct {
    double rolloff, centre, height;
    double match; /* Greater for an arch that leaves less of the profile unexplained. */
} arch_fit;

static double arch_product(const float *arch, long reach, const line_profile *profile, long centre)
{
    double sum = 0;
    for (long k = MAX(-reach, -profile->reach - centre); k <= MIN(reach, profile->reach - centre); k++)
        sum += arch[k + reach] * crealf(profile->strength[MAX_HALF_BAND + centre + k]);
    return sum;
}

static arch_fit fit_arch(const line_profile *profile, double rolloff)
{
    float arch[MAX_BAND] = {0};
    const long reach = make_arch(arch, rolloff * profile->rate_bins, MAX_HALF_BAND);
    const long farthest = (long)(FARTHEST_CENTRE * profile->rate_bins);
    long best = 0;
    double middle = 0, energy = 0;
    for (long centre = -farthest; centre <= farthest; centre++) {
        const double product = arch_product(arch, reach, profile, centre);
        best = product > middle ? centre : best;
        middle = MAX(product, middle);
    }
    const double before = arch_product(arch, reach, profile, best - 1);
    const double after = arch_product(arch, reach, profile, best + 1);
    const double shift = parabola_peak(before, middle, after),
                 product = middle + (after - before) * shift / 4;
    for (long k = 0; k <= 2 * reach; k++)
        energy += arch[k] * arch[k];
    return (arch_fit){rolloff, (double)best + shift, product / energy, product / sqrt(energy)};
}

static arch_fit best_arch(const line_profile *profile, const double *rolloffs, size_t n_rolloffs)
{
    arch_fit best = fit_arch(profile, TONE_ROLLOFF);
    best.rolloff = 0;
    for (size_t i = 0; i < n_rolloffs; i++) {
        const arch_fit arch = fit_arch(profile, rolloffs[i]);
        best = arch.match > best.match ? arch : best;
    }
    return best;
}

/* The profile, scaled so that each bin's noise has unit power. */
typedef struct {
    const fft_bank *ffts;
    const line_profile *profile;
    float deviation[MAX_BAND];
    float complex values[MAX_BAND];
    double energy;
} whitened_profile;

static void whiten(whitened_profile *white, const fft_bank *ffts, const line_profile *profile)
{
    *white = (whitened_profile){.ffts = ffts, .profile = profile};
    const long first = MAX_HALF_BAND - profile->reach, last = MAX_HALF_BAND + profile->reach;
    float greatest = 0;
    for (long k = first; k <= last; k++)
        greatest = MAX(greatest, profile->chance_power[k]);
    for (long k = first; k <= last; k++) {
        white->deviation[k] = sqrtf(profile->chance_power[k] + LEAST_VARIANCE * greatest);
        white->values[k] = profile->strength[k] / white->deviation[k];
        white->energy += energy_of_sample(white->values[k]);
    }
}

typedef struct {
    double rolloff;
    long centre;
    int n_terms;
    bool is_rippled;
    double energy;                    /* Of the residual. */
    double cost;                      /* The negative log-likelihood, and that of the terms. */
    float complex residual[MAX_BAND]; /* Whitened. */
} ripple_fit;

/* Where more is left than noise explains, as in a comb of tones, the noise is taken to be that much. */
static double cost_of(const whitened_profile *white, double residual_energy, int n_terms)
{
    const double n_bins = (double)(2 * white->profile->reach + 1), misfit = residual_energy / n_bins;
    return n_bins / HANN_CORRELATION * (misfit < 1 ? misfit : 1 + log(misfit)) + TERM_COST * n_terms;
}

/* The sinusoid under the envelope that is most like the residual, in cycles a bin. */
static double likeliest_ripple(const fft_bank *ffts, const float *envelope, const float complex *residual,
                               long n_bins)
{
    _Alignas(CACHE_LINE_BYTES) float complex weighted[N_DELAYS] = {0}, transform[N_DELAYS];
    for (long k = 0; k < n_bins; k++)
        weighted[k] = envelope[k] * residual[k];
    fft_forward(ffts, N_DELAYS, weighted, transform);
    size_t best = 0;
    float greatest = 0;
    for (size_t i = 0; i < N_DELAYS; i++) {
        const float power = energy_of_sample(transform[i]);
        best = power > greatest ? i : best;
        greatest = MAX(greatest, power);
    }
    return (double)best / N_DELAYS;
}

static void subtract(float complex *values, const float complex *direction, float complex amount, long n_bins)
{
    for (long k = 0; k < n_bins; k++)
        values[k] -= amount * direction[k];
}

/* Gram-Schmidt: makes terms[n_earlier] a unit vector at right angles to the others. False if nothing is left.
 */
static bool orthonormalise(float complex terms[][MAX_BAND], int n_earlier, long n_bins)
{
    float complex *term = terms[n_earlier];
    const float before = crealf(inner_product(term, term, n_bins)), least_share = 1e-4f;
    for (int i = 0; i < n_earlier; i++)
        subtract(term, terms[i], inner_product(term, terms[i], n_bins), n_bins);
    const float energy = crealf(inner_product(term, term, n_bins));
    if (!(energy > least_share * before))
        return false;
    for (long k = 0; k < n_bins; k++)
        term[k] *= 1 / sqrtf(energy);
    return true;
}

/* What the line's parts look like in the whitened profile, from its first bin on. An amplifier's products
 * spread beyond each edge, and there they are alike with the carrier within the other. That makes a pedestal
 * with an even part and an odd one. */
typedef struct {
    float arch[MAX_BAND], even[MAX_BAND], odd[MAX_BAND];
} envelopes;

static void make_envelopes(const whitened_profile *white, double rolloff, long centre, envelopes *shapes)
{
    const line_profile *profile = white->profile;
    for (long k = -profile->reach, i = 0; k <= profile->reach; k++, i++) {
        const double place = (double)(k - centre) / profile->rate_bins;
        const float angle = (float)(M_PI_4 + M_PI_2 * fmax(-0.5, fmin(place / rolloff, 0.5)));
        const float lower = sinf(angle), upper = cosf(angle),
                    fall = cosf((float)(M_PI * place / PEDESTAL_WIDTH));
        const float scale = profile->gain[MAX_HALF_BAND + k] / white->deviation[MAX_HALF_BAND + k];
        shapes->arch[i] = scale * lower * upper;
        shapes->even[i] = scale * fall * (lower + upper);
        shapes->odd[i] = scale * fall * (lower - upper);
    }
}

/* Adds a sinusoid of `cycles` a bin under an envelope to the fit's terms, if it pays. */
static bool add_term(const whitened_profile *white, const float *envelope, double cycles,
                     float complex terms[][MAX_BAND], ripple_fit *fit)
{
    const long reach = white->profile->reach, n_bins = 2 * reach + 1;
    float complex *term = terms[fit->n_terms], *residual = fit->residual + MAX_HALF_BAND - reach;
    for (long k = 0; k < n_bins; k++)
        term[k] = envelope[k];
    turn_values(term, term, n_bins, 0, cycles);
    if (!orthonormalise(terms, fit->n_terms, n_bins))
        return false;
    const float complex amount = inner_product(residual, term, n_bins);
    const double energy = fit->energy - energy_of_sample(amount);
    const double cost = cost_of(white, energy, fit->n_terms + 1);
    if (!(cost < fit->cost))
        return false;
    subtract(residual, term, amount, n_bins);
    fit->n_terms++;
    fit->energy = energy;
    fit->cost = cost;
    return true;
}

/* Orthogonal matching pursuit: the plain arch, the pedestal, and then sinusoids under the arch for as long as
 * each pays. Replaces `best` if it costs less. */
static void try_ripple(const whitened_profile *white, double rolloff, long centre, ripple_fit *best)
{
    const long reach = white->profile->reach;
    envelopes shapes = {0};
    make_envelopes(white, rolloff, centre, &shapes);
    const float *arch = shapes.arch;
    ripple_fit fit = {rolloff, centre, .energy = white->energy, .cost = INFINITY};
    memcpy(fit.residual, white->values, sizeof fit.residual);
    const float complex *residual = fit.residual + MAX_HALF_BAND - reach;
    float complex terms[MAX_TERMS][MAX_BAND];
    if (!add_term(white, arch, 0, terms, &fit))
        return;
    if (add_term(white, shapes.even, 0, terms, &fit))
        add_term(white, shapes.odd, 0, terms, &fit);
    while (fit.n_terms < MAX_TERMS &&
           add_term(white, arch, likeliest_ripple(white->ffts, arch, residual, 2 * reach + 1), terms, &fit))
        fit.is_rippled = true;
    if (fit.cost < best->cost)
        *best = fit;
}

/* On a coarse grid of centres, and then bin by bin round the best of them. */
static void try_all_centres(const whitened_profile *white, double rolloff, ripple_fit *best)
{
    const double rate_bins = white->profile->rate_bins;
    const long step = (long)ceil(rolloff * rate_bins / CENTRES_PER_ROLLOFF);
    const long n_steps = (long)(FARTHEST_RIPPLED_CENTRE * rate_bins) / step;
    ripple_fit own = {.cost = INFINITY};
    for (long i = -n_steps; i <= n_steps; i++)
        try_ripple(white, rolloff, i * step, &own);
    const long middle = own.centre;
    for (long centre = middle - step + 1; centre < middle + step; centre++)
        try_ripple(white, rolloff, centre, &own);
    if (own.cost < best->cost)
        *best = own;
}

/* A signal that repeats itself, as dummy frames do, is a comb of tones. Any two bands of it then show lines,
 * which unlike noise do not average away. But their phase is random from bin to bin, whereas that of a
 * symbol clock is the same in all, once the ripple of any echoes is taken off. */
static double repetition_excess(const line_profile *profile, const float complex *strength)
{
    const long first = MAX_HALF_BAND - profile->reach, last = MAX_HALF_BAND + profile->reach;
    double scatter = 0, chance_power = 0;
    for (long k = first; k <= last; k++)
        chance_power += profile->chance_power[k];
    for (long k = first; k + UNRELATED_BINS <= last; k++)
        scatter += pow(cimagf(strength[k + UNRELATED_BINS] - strength[k]), 2);
    const double excess = scatter / chance_power;
    return excess > LEAST_EXCESS ? excess : 1;
}

/*     fit a plain arch of each roll-off
 *     at the best one's centre, fit each roll-off with ripple
 *     if the best of those is no plain arch, search all centres likewise */
line_shape fit_line_shape(const fft_bank *ffts, const line_profile *profile, const double *rolloffs,
                          size_t n_rolloffs)
{
    const arch_fit arch = best_arch(profile, rolloffs, n_rolloffs);
    whitened_profile white;
    whiten(&white, ffts, profile);
    ripple_fit ripple = {.cost = INFINITY};
    if (arch.rolloff == 0)
        try_ripple(&white, TONE_ROLLOFF, lround(arch.centre), &ripple);
    for (size_t i = 0; i < n_rolloffs; i++)
        try_ripple(&white, rolloffs[i], lround(arch.centre), &ripple);
    if (ripple.n_terms <= 1 || ripple.rolloff == TONE_ROLLOFF)
        return (line_shape){arch.rolloff,
                            arch.centre,
                            arch.centre,
                            arch.height,
                            repetition_excess(profile, profile->strength),
                            false};

    for (size_t i = 0; i < n_rolloffs; i++)
        try_all_centres(&white, rolloffs[i], &ripple);
    for (long k = 0; k < MAX_BAND; k++)
        ripple.residual[k] *= white.deviation[k];
    return (line_shape){ripple.rolloff,
                        (double)ripple.centre,
                        arch.centre,
                        arch.height,
                        repetition_excess(profile, ripple.residual),
                        ripple.is_rippled};
}
