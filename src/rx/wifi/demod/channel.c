#include "rx/wifi/demod/channel.h"

#include "base/arith.h"
#include "rx/dsp/complex_math.h"
#include "rx/wifi/format/training.h"

/* In samples at 20 MS/s. */
enum { CONFINED_BEFORE = 3, CONFINED_AFTER = 5, WINDOW_SEARCH = 12, TIMING_ERROR = 3 };

enum { TONE_0 = WIFI_MAX_FFT / 2, MAX_L_LTF_TONES = 4 * 52 };

static const float MISFIT_OF_NOISE =
    1.7f;                                 /* Noise alone rarely gives a misfit this far above its estimate. */
static const float STEERED_MISFIT = 0.1f; /* Of the strongest path. No distortion explains so much. */
static const float HARMLESS_ECHO = 0.1f;  /* Interference from the symbols beside, against the noise. */
static const float BEST_SNR = 1e5f;       /* A higher one is only rounding. */

static float complex rotation_of(const wifi_ppdu *ppdu, int k)
{
    return ppdu->format == WIFI_HE ? 1 : wifi_rotation(ppdu->width, k);
}

/* Both of the L-LTF's symbols, on the tones that it uses. Returns how many those are. */
static int read_l_ltf(frame_symbols *frame, float complex tones[2][MAX_L_LTF_TONES])
{
    const int half = wifi_tones(WIFI_LEGACY, WIFI_20_MHZ)->highest, n_halves = 2 * frame->n_subchannels;
    const size_t n_fft = WIFI_FFT * (size_t)frame->n_subchannels;
    for (int symbol = 0; symbol < 2; symbol++) {
        const long first = WIFI_L_LTF_START + WIFI_L_LTF_GUARD - WIFI_SHORT_GUARD + symbol * WIFI_FFT;
        const float complex *bins =
            ofdm_bins(&frame->transform, frame->samples, first * frame->n_subchannels, n_fft);
        for (int i = 0; i < n_halves; i++) {
            const int lowest =
                wifi_subchannel_centre(frame->ppdu->width, (unsigned)i / 2) + (i % 2 ? 1 : -half);
            memcpy(&tones[symbol][i * half], bins + ofdm_bin_of(lowest, n_fft), (size_t)half * sizeof *bins);
        }
    }
    return n_halves * half;
}

/* The noise is what differs between the two, but for their phase. The floor is its geometric mean over the
 * tones, which a few bad ones hardly move. */
VECTORISED static void measure_l_ltf_noise(frame_symbols *frame)
{
    const float geometric_share = 0.5615f; /* Of the mean power of noise: exp(-Euler's constant). */
    float complex tones[2][MAX_L_LTF_TONES] = {{0}};
    const int count = read_l_ltf(frame, tones);
    const float complex product = inner_product(tones[1], tones[0], (size_t)count);
    const float size = cabsf(product) + FLT_MIN, least = size / (float)count / BEST_SNR;
    const lane_complex turn = {crealf(product) / size, cimagf(product) / size};
    float sum = 0, sum_of_logs = 0;
#pragma omp simd reduction(+ : sum, sum_of_logs)
    for (size_t i = 0; i < (size_t)count; i++) {
        const lane_complex change =
            lane_minus(lane_get(tones[1], i), lane_times(lane_get(tones[0], i), turn));
        const float power = lane_max(lane_power(change) / 2, least);
        sum += power, sum_of_logs += lane_log2(power);
    }
    const float to_data_bins = WIFI_FFT / (float)frame->ppdu->data_fft;
    frame->ltf_noise = sum / (float)count * to_data_bins;
    frame->ltf_floor = exp2f(sum_of_logs / (float)count) / geometric_share * to_data_bins;
}

static tone_span trained_span(const frame_symbols *frame)
{
    const wifi_tone_plan *plan = frame->plan;
    return (tone_span){plan->n_fft, plan->lowest, plan->highest,
                       (int)(frame->ppdu->data_fft / frame->ppdu->ltf_fft)};
}

VECTORISED static void remove_window(float complex *tones, int highest, float turns_per_tone, float scale)
{
#pragma omp simd
    for (int i = 0; i <= 2 * highest; i++) {
        const lane_complex turn = lane_scaled(lane_phasor(turns_per_tone * (float)(highest - i)), scale);
        lane_set(tones, (size_t)i, lane_times(lane_get(tones, (size_t)i), turn));
    }
}

/* The channel as one training symbol shows it. A 2x LTF has the data's power on half as many tones. */
static void read_ltf(frame_symbols *frame, unsigned end_of_guard, int window, float complex *tones)
{
    const wifi_ppdu *ppdu = frame->ppdu;
    const tone_span span = trained_span(frame);
    const size_t n_fft = span.n_fft / (size_t)span.step;
    const int8_t *signs = wifi_ltf(ppdu->format, ppdu->width, ppdu->he_ltf_size);
    const float complex *bins = ofdm_bins(&frame->transform, frame->samples,
                                          (long)end_of_guard * frame->n_subchannels + window, n_fft);
    for (int k = -span.highest; k <= span.highest; k++)
        tones[k] =
            bins[ofdm_bin_of(span.step == 1 ? k : k / 2, n_fft)] * signs[k] * conjf(rotation_of(ppdu, k));
    remove_window(tones - span.highest, span.highest, (float)window / (float)span.n_fft,
                  1 / sqrtf((float)span.step));
}

/* Fills `measured`, and returns how many symbols each value is the mean of. */
static float measure(channel_estimator *self, frame_symbols *frame, int window)
{
    const wifi_ppdu *ppdu = frame->ppdu;
    float complex *first = self->measured[0] + TONE_0, *second = self->measured[1] + TONE_0;
    const unsigned start = ppdu->ltf_start + ppdu->ltf_guard;
    read_ltf(frame, start, window, first);
    if (!ppdu->is_stbc && ppdu->format != WIFI_LEGACY)
        return 1;
    read_ltf(frame, start + (ppdu->is_stbc ? WIFI_SYMBOL : WIFI_FFT), window, second);
    for (int k = -frame->plan->highest; k <= frame->plan->highest; k++) {
        const float complex mean = (first[k] + second[k]) / 2;
        first[k] = ppdu->is_stbc ? first[k] - mean : mean;
        second[k] = mean;
    }
    return 2;
}

static float cyclic_shift(const frame_symbols *frame, int path)
{
    return (float)(path * WIFI_STBC_CYCLIC_SHIFT * frame->n_subchannels);
}

/* The frame was timed by its strongest path, which need not be its first. */
static delay_range possible_delays(const frame_symbols *frame, int path)
{
    const float guard = (float)(MAX(frame->ppdu->guard, WIFI_GUARD + 4) * (unsigned)frame->n_subchannels);
    return (delay_range){-0.75f * guard - cyclic_shift(frame, path), guard - cyclic_shift(frame, path)};
}

/* Adds a part of what the fit left. A tone that was not measured gets the mean of its neighbours'. */
static void restore_misfit(const tone_span *span, const float complex *measured, float part,
                           float complex *fitted)
{
    for (int side = -1; side <= 1; side += 2) {
        float complex inner = 0;
        for (int distance = span->lowest; distance <= span->highest; distance++) {
            if (distance % span->step)
                continue;
            const int k = side * distance;
            const float complex left = part * (measured[k] - fitted[k]);
            fitted[k] += left;
            if (span->step > 1)
                fitted[k - side] += inner == 0 ? left : (left + inner) / 2;
            inner = left;
        }
    }
}

static void copy_to_slots(frame_symbols *frame, const float complex *tones, slot_row *slots)
{
    for (int i = 0; i < frame->n_slots; i++) {
        const int k = (int)frame->tone[i];
        const float complex value = i < frame->n_used ? tones[k] * rotation_of(frame->ppdu, k) : 0;
        row_set(slots, i, (lane_complex){crealf(value), cimagf(value)});
    }
}

/* Fits `measured`, whose tones have that variance, and returns the share of it that stays in the channel. */
static float fit_path(channel_estimator *self, frame_symbols *frame, int path, const tone_span *span,
                      float variance, channel_model model)
{
    const float complex *measured = self->measured[path] + TONE_0;
    float complex *fitted = self->fitted + TONE_0;
    path_profile *profile = &self->profiles[path];
    path_fit(self->fitter, span, possible_delays(frame, path), measured, fitted, profile);
    if (model == CHANNEL_CONFINED && frame->ppdu->is_stbc) {
        const float strongest = profile->delay[0], unit = (float)frame->n_subchannels;
        const delay_range near = {strongest - CONFINED_BEFORE * unit, strongest + CONFINED_AFTER * unit};
        path_fit(self->fitter, span, near, measured, fitted, profile);
    }
    /* Beamforming, or a transmitter's own filters, may leave a channel that no few paths explain. */
    const bool is_rough = profile->misfit > MISFIT_OF_NOISE * variance;
    const bool is_steered = !frame->ppdu->may_smooth && profile->misfit > STEERED_MISFIT * profile->power[0];
    const float part =
        is_rough && (model == CHANNEL_ADAPTIVE || is_steered) ? 1 - variance / profile->misfit : 0;
    self->models_differ |= (is_rough && !is_steered) || frame->ppdu->is_stbc;
    if (part > 0)
        restore_misfit(span, measured, part, fitted);
    copy_to_slots(frame, fitted, &frame->channel[path]);
    return profile->share + part * (1 - profile->share);
}

static float mean_power(const frame_symbols *frame)
{
    float sum = 0;
    for (int path = 0; path < frame->n_paths; path++)
#pragma omp simd reduction(+ : sum)
        for (int i = 0; i < frame->n_slots; i++)
            sum += lane_power(row_get(&frame->channel[path], i));
    return sum / (float)frame->n_used;
}

static void train_with_window(channel_estimator *self, frame_symbols *frame, channel_model model, int window)
{
    const tone_span span = trained_span(frame);
    const float n_averaged = measure(self, frame, window);
    self->models_differ = false;
    frame->error_share = 0;
    for (int path = 0; path < frame->n_paths; path++)
        frame->error_share +=
            fit_path(self, frame, path, &span, frame->ltf_noise / n_averaged, model) / n_averaged;
    frame->signal = mean_power(frame);
}

/* The power of the paths, each times the samples by which the window takes in its symbols before and after.
 * `tail` stands for the ringing of filters, and centres the window where there is room. */
static float overreach(const channel_estimator *self, const frame_symbols *frame, unsigned guard, int window,
                       float tail)
{
    float sum = 0;
    for (int path = 0; path < frame->n_paths; path++) {
        const path_profile *profile = &self->profiles[path];
        const float start = (float)window - cyclic_shift(frame, path);
        for (size_t i = 0; i < profile->n_paths; i++) {
            const float late = start - profile->delay[i];
            const float early = -late - (float)guard * (float)frame->n_subchannels;
            sum += profile->power[i] * (lane_max(late, 0) + tail / (1 - lane_min(late, 0)) +
                                        lane_max(early, 0) + tail / (1 - lane_min(early, 0)));
        }
    }
    return sum;
}

/* The overreach is nearly convex, so this walks downhill from the best place for the strongest path.
 * Beamforming shows paths that are no echoes, so then the window stays clear for the path that timed the
 * frame. */
static int best_window(const channel_estimator *self, const frame_symbols *frame, unsigned guard)
{
    const float tail = 0.2f;
    const int unit = frame->n_subchannels, reach = frame->ppdu->may_smooth ? WINDOW_SEARCH : -TIMING_ERROR;
    const int earliest = -((int)guard + reach) * unit, latest = reach * unit;
    const int centred = (int)lane_round(self->profiles[0].delay[0]) - (int)guard * unit / 2;
    int best = MIN(MAX(centred, earliest), latest);
    float least = overreach(self, frame, guard, best, tail);
    for (int step = -unit; step <= unit; step += 2 * unit)
        for (int next = best + step; next >= earliest && next <= latest; next += step) {
            const float cost = overreach(self, frame, guard, next, tail);
            if (!(cost < least))
                break;
            least = cost, best = next;
        }
    return best;
}

bool channel_train(channel_estimator *self, frame_symbols *frame, channel_model model)
{
    const unsigned guard = frame->ppdu->ltf_guard;
    const int usual = -(int)guard * frame->n_subchannels * 3 / 8;
    measure_l_ltf_noise(frame);
    train_with_window(self, frame, model, usual);
    if (!(frame->ltf_noise > 0 && frame->signal > 0 && isfinite(frame->signal)))
        return false;
    const int best = best_window(self, frame, guard);
    const float avoidable = overreach(self, frame, guard, usual, 0) - overreach(self, frame, guard, best, 0);
    if (2 * avoidable / (float)frame->plan->n_fft > HARMLESS_ECHO * frame->ltf_noise)
        train_with_window(self, frame, model, best);
    frame->best_window = best_window(self, frame, frame->ppdu->guard);
    return true;
}

void channel_refit(channel_estimator *self, frame_symbols *frame, int path, const slot_row *measured,
                   float variance)
{
    float complex *tones = self->measured[path] + TONE_0;
    for (int i = 0; i < frame->n_used; i++) {
        const int k = (int)frame->tone[i];
        tones[k] = (measured->re[i] + I * measured->im[i]) * conjf(rotation_of(frame->ppdu, k));
    }
    tone_span span = trained_span(frame);
    span.step = 1;
    fit_path(self, frame, path, &span, variance, CHANNEL_ADAPTIVE);
    frame->signal = mean_power(frame);
}
