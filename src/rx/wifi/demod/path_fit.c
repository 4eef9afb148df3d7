#include "rx/wifi/demod/path_fit.h"

#include <stdlib.h>

#include "base/arith.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/reductions.h"
#include "rx/wifi/demod/ofdm.h"

enum { MAX_GRID = 1024, MAX_FINE_FFT = PATH_FIT_OVERSAMPLING * WIFI_MAX_FFT, LANES = 16 };

static const float LEAST_NEW_PART = 2e-3f; /* Of a path, outside those chosen. Less is lost in rounding. */
static const float LEAST_MISFIT = 1e-6f;   /* Of the channel's power. */

struct path_fitter {
    _Alignas(CACHE_LINE_BYTES) float complex in[MAX_FINE_FFT];
    float complex out[MAX_FINE_FFT];
    float complex tones[WIFI_MAX_FFT]; /* From the most negative, with zeros on those not measured. */
    /* For each delay of the grid: its correlation with what is left, and how much of it is new. */
    float left_re[MAX_GRID], left_im[MAX_GRID], new_part[MAX_GRID], gain[MAX_GRID];
    /* Its correlation with each chosen path's new part. The tones are symmetric, so these are real. */
    float overlap[PATH_FIT_MAX_PATHS][MAX_GRID];
    float kernel[2 * MAX_GRID]; /* The correlation of two paths, by their distance plus MAX_GRID. */
    int chosen[PATH_FIT_MAX_PATHS];
    float complex amplitude[PATH_FIT_MAX_PATHS];

    const fft_bank *ffts;
    tone_span span; /* That `kernel` is for. */
    int n_measured;
    size_t n_fine;
};

/* Delay first + i is point i, in steps of 1 / PATH_FIT_OVERSAMPLING from the strongest path. */
typedef struct {
    int first, count, padded;
} delay_grid;

path_fitter *path_fitter_create(const fft_bank *ffts)
{
    path_fitter *self = aligned_alloc(CACHE_LINE_BYTES, sizeof *self);
    if (self) {
        self->ffts = ffts;
        self->span = (tone_span){0};
    }
    return self;
}

void path_fitter_destroy(path_fitter *self)
{
    free(self);
}

static int first_measured(const tone_span *span)
{
    return (int)round_up((size_t)span->lowest, (size_t)span->step);
}

static void use_span(path_fitter *self, const tone_span *span)
{
    const tone_span *old = &self->span;
    if (old->n_fft == span->n_fft && old->lowest == span->lowest && old->highest == span->highest &&
        old->step == span->step)
        return;
    self->span = *span;
    self->n_fine = PATH_FIT_OVERSAMPLING * span->n_fft;
    self->n_measured = 0;
    memset(self->in, 0, self->n_fine * sizeof *self->in);
    for (int k = first_measured(span); k <= span->highest; k += span->step, self->n_measured += 2)
        self->in[k] = self->in[ofdm_bin_of(-k, self->n_fine)] = 1;
    fft_forward(self->ffts, self->n_fine, self->in, self->out);
    for (int i = -MAX_GRID; i < MAX_GRID; i++)
        self->kernel[MAX_GRID + i] =
            crealf(self->out[ofdm_bin_of(i, self->n_fine)]) / (float)self->n_measured;
}

static void take_tones(path_fitter *self, const float complex *measured)
{
    const tone_span *span = &self->span;
    float complex *tones = self->tones + span->highest;
    memset(self->tones, 0, (size_t)(2 * span->highest + 1) * sizeof *tones);
    for (int k = first_measured(span); k <= span->highest; k += span->step) {
        tones[k] = measured[k];
        tones[-k] = measured[-k];
    }
}

/* Turns `count` tones from first_tone by turns_per_tone each. */
VECTORISED static void slope_tones(float complex *out, const float complex *in, int first_tone, int count,
                                   float turns_per_tone)
{
#pragma omp simd
    for (int i = 0; i < count; i++)
        lane_set(out, (size_t)i,
                 lane_times(lane_get(in, (size_t)i), lane_phasor(turns_per_tone * (float)(first_tone + i))));
}

/* Afterwards correlation_at() gives the tones' correlation with a path at each point of the grid. */
static void correlate(path_fitter *self, float origin)
{
    const int highest = self->span.highest;
    const float turns = origin / (float)self->span.n_fft;
    memset(self->in, 0, self->n_fine * sizeof *self->in);
    slope_tones(self->in + self->n_fine - highest, self->tones, -highest, highest, turns);
    slope_tones(self->in, self->tones + highest, 0, highest + 1, turns);
    fft_forward(self->ffts, self->n_fine, self->in, self->out);
}

static float complex correlation_at(const path_fitter *self, int point)
{
    return self->out[ofdm_bin_of(-point, self->n_fine)];
}

/* One step of Newton's method towards the peak of the correlation's power. */
VECTORISED static float step_to_peak(const path_fitter *self, float delay)
{
    const int highest = self->span.highest;
    const float turns = delay / (float)self->span.n_fft;
    float re0 = 0, im0 = 0, re1 = 0, im1 = 0, re2 = 0,
          im2 = 0; /* Sums with k to the 0th, 1st and 2nd power. */
#pragma omp simd reduction(+ : re0, im0, re1, im1, re2, im2)
    for (int i = 0; i <= 2 * highest; i++) {
        const float k = (float)(i - highest);
        const lane_complex term = lane_times(lane_get(self->tones, (size_t)i), lane_phasor(turns * k));
        re0 += term.re, re1 += k * term.re, re2 += k * k * term.re;
        im0 += term.im, im1 += k * term.im, im2 += k * k * term.im;
    }
    const float slope = re1 * im0 - im1 * re0, curvature = re2 * re0 + im2 * im0 - re1 * re1 - im1 * im1;
    const float step = curvature > 0 ? slope / curvature * (float)self->span.n_fft / TWO_PI : 0;
    return lane_min(lane_max(step, -0.25f), 0.25f);
}

static float strongest_delay(path_fitter *self, delay_range range)
{
    correlate(self, 0);
    int best = (int)ceilf(range.earliest * PATH_FIT_OVERSAMPLING);
    float greatest = 0;
    for (int point = best; (float)point <= range.latest * PATH_FIT_OVERSAMPLING; point++) {
        const float power = energy_of_sample(correlation_at(self, point));
        if (power > greatest)
            greatest = power, best = point;
    }
    const double between =
        parabola_peak(sqrtf(energy_of_sample(correlation_at(self, best - 1))), sqrtf(greatest),
                      sqrtf(energy_of_sample(correlation_at(self, best + 1))));
    const float delay = (float)(best + between) / PATH_FIT_OVERSAMPLING;
    return delay + step_to_peak(self, delay);
}

static delay_grid start_grid(path_fitter *self, delay_range range, float origin)
{
    delay_grid grid = {.first = MIN(0, (int)ceilf((range.earliest - origin) * PATH_FIT_OVERSAMPLING))};
    grid.count = MAX(0, (int)floorf((range.latest - origin) * PATH_FIT_OVERSAMPLING)) - grid.first + 1;
    grid.padded = (int)round_up((size_t)grid.count, LANES);
    correlate(self, origin);
    for (int i = 0; i < grid.padded; i++) {
        const float complex mean = correlation_at(self, grid.first + i) * (1 / (float)self->n_measured);
        self->left_re[i] = crealf(mean);
        self->left_im[i] = cimagf(mean);
        self->new_part[i] = i < grid.count;
    }
    return grid;
}

/* Makes `point` the path of that index, takes it out of what is left, and returns the best point to follow.
 */
VECTORISED static int choose_path(path_fitter *self, int n_points, size_t index, int point)
{
    float *overlap = self->overlap[index];
    memcpy(overlap, self->kernel + MAX_GRID - point, (size_t)n_points * sizeof *overlap);
    for (size_t earlier = 0; earlier < index; earlier++) {
        const float *row = self->overlap[earlier], shared = row[point];
#pragma omp simd
        for (int i = 0; i < n_points; i++)
            overlap[i] -= shared * row[i];
    }
    const float scale = 1 / sqrtf(self->new_part[point]);
    const float re = self->left_re[point] * scale, im = self->left_im[point] * scale;
    self->chosen[index] = point;
    self->amplitude[index] = re + I * im;
#pragma omp simd
    for (int i = 0; i < n_points; i++) {
        overlap[i] *= scale;
        self->left_re[i] -= re * overlap[i];
        self->left_im[i] -= im * overlap[i];
        self->new_part[i] -= overlap[i] * overlap[i];
        const float power = self->left_re[i] * self->left_re[i] + self->left_im[i] * self->left_im[i];
        self->gain[i] = self->new_part[i] > LEAST_NEW_PART ? power / self->new_part[i] : 0;
    }
    const float greatest = lanes_greatest(self->gain, n_points);
    int best = 0;
#pragma omp simd reduction(max : best)
    for (int i = 0; i < n_points; i++)
        best = MAX(best, self->gain[i] == greatest ? i : 0);
    return best;
}

static void pursue(path_fitter *self, delay_grid grid, float origin, path_profile *profile)
{
    const size_t n_tones = 2 * (size_t)self->span.highest + 1;
    const float n = (float)self->n_measured,
                total = crealf(inner_product(self->tones, self->tones, n_tones)) / n;
    const size_t most_paths = MIN(PATH_FIT_MAX_PATHS, (size_t)self->n_measured / 2);
    const float threshold =
        logf((float)grid.count) + 1.2f; /* Noise alone passes it in about one fit of four. */
    float left = total;
    size_t count = 0;
    for (int point = -grid.first;;) {
        profile->delay[count] = origin + (float)(grid.first + point) / PATH_FIT_OVERSAMPLING;
        point = choose_path(self, grid.padded, count, point);
        profile->power[count] = energy_of_sample(self->amplitude[count]);
        left -= profile->power[count++];
        profile->misfit = lane_max(left, LEAST_MISFIT * total) * n / (n - (float)count);
        if (count == most_paths || !(self->gain[point] * n > threshold * profile->misfit))
            break;
    }
    profile->n_paths = count;
    profile->share = (float)(2 * count) / n; /* Choosing a delay costs about as much as its amplitude does. */
}

/* Back substitution turns the amplitudes of the paths' new parts into those of the paths. */
static void synthesise(path_fitter *self, delay_grid grid, float origin, size_t n_paths,
                       float complex *fitted)
{
    memset(self->in, 0, self->n_fine * sizeof *self->in);
    for (size_t i = n_paths; i-- > 0;) {
        for (size_t later = i + 1; later < n_paths; later++)
            self->amplitude[i] -= self->overlap[i][self->chosen[later]] * self->amplitude[later];
        self->amplitude[i] /= self->overlap[i][self->chosen[i]];
        self->in[ofdm_bin_of(grid.first + self->chosen[i], self->n_fine)] = self->amplitude[i];
    }
    fft_forward(self->ffts, self->n_fine, self->in, self->out);
    const int highest = self->span.highest;
    const float turns = -origin / (float)self->span.n_fft;
    slope_tones(fitted - highest, self->out + self->n_fine - highest, -highest, highest, turns);
    slope_tones(fitted, self->out, 0, highest + 1, turns);
}

void path_fit(path_fitter *self, const tone_span *span, delay_range range, const float complex *measured,
              float complex *fitted, path_profile *profile)
{
    use_span(self, span);
    take_tones(self, measured);
    const float origin = strongest_delay(self, range);
    const delay_grid grid = start_grid(self, range, origin);
    pursue(self, grid, origin, profile);
    synthesise(self, grid, origin, profile->n_paths, fitted);
}
