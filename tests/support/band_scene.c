#include "support/band_scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/arith.h"
#include "base/random.h"
#include "rx/band/survey/survey.h"

enum {
    MAX_BINS = 32768,
    BANK_BINS = 3 * MAX_BINS,
    LEAK_BINS = 12,
    DUMMY_FRAME_SYMBOLS = 3330,
    STOP_STEPS = 25
};

double scene_draw(band_scene *scene, double least, double greatest)
{
    const random_words words = random_block((random_sequence){.seed = scene->seed}, scene->n_draws++);
    return least + (greatest - least) * random_uniform(words.word[0]);
}

scene_signal *scene_add(band_scene *scene, scene_signal signal)
{
    scene->signals[scene->n_signals] = signal;
    return &scene->signals[scene->n_signals++];
}

static double from_db(double db)
{
    return pow(10, db / 10);
}

static double sinc(double x)
{
    return fabs(x) < 1e-9 ? 1 : sin(M_PI * x) / (M_PI * x);
}

/* The share of a tone's power that Hann's window puts into a bin so far from it. */
static double leak(double bins)
{
    const double amplitude = sinc(bins) + (sinc(bins - 1) + sinc(bins + 1)) / 2;
    return amplitude * amplitude / 1.5;
}

/* Means of periodograms of white noise. Each step takes a stretch of them, from a random place. */
static void make_noise(const band_scene *scene, float *bank)
{
    static float normals[2 * (BANK_BINS + 2)];
    memset(bank, 0, BANK_BINS * sizeof *bank);
    for (size_t spectrum = 0; spectrum < scene->n_spectra; spectrum++) {
        random_fill_normals(normals, COUNT_OF(normals), (random_sequence){scene->seed, spectrum, 1});
        for (size_t i = 0; i < BANK_BINS; i++) {
            const float *x = normals + 2 * i, re = x[2] - (x[0] + x[4]) / 2, im = x[3] - (x[1] + x[5]) / 2;
            bank[i] += (re * re + im * im) / (3 * (float)scene->n_spectra);
        }
    }
}

/* At `x` widths from its centre. */
static double density_of(const scene_signal *s, double x)
{
    if (s->kind == SIGNAL_UNSHAPED)
        return sinc(x) * sinc(x);
    if (s->kind == SIGNAL_FM)
        return exp2(-4 * x * x);
    const double shape = (1 - sin(M_PI * fmax(fmin((fabs(x) - 0.5) / s->rolloff, 0.5), -0.5))) / 2;
    const double phase = 2 * M_PI * (x * s->echo_symbols + s->echo_turns);
    return shape * from_db(s->tilt_db * x) * (1 + s->echo * s->echo + 2 * s->echo * cos(phase));
}

static double share_of_step(const scene_signal *s, double step)
{
    if (s->period > 0 && (int)step % s->period >= s->duty)
        return 0;
    return fmax(fmin(step + 1, s->stop > 0 ? s->stop : INFINITY) - fmax(step, s->start), 0);
}

/* Into lines half a bin apart. */
static void add_signal(const band_scene *scene, const scene_signal *s, double step, float *lines)
{
    const double share = share_of_step(s, step), centre = s->centre + s->drift * step,
                 top = from_db(s->esn0_db);
    const long mask = 2 * (long)scene->n_bins - 1;
    const double widths = s->kind == SIGNAL_UNSHAPED ? 20 : s->kind == SIGNAL_FM ? 3 : (1 + s->rolloff) / 2;
    const double reach = fmin(widths * s->width, (double)scene->n_bins);
    if (share == 0)
        return;
    if (s->kind == SIGNAL_TONE) {
        lines[lround(2 * centre) & mask] += (float)(share * top);
    } else if (s->kind == SIGNAL_COMB) {
        for (int i = -DUMMY_FRAME_SYMBOLS; i < DUMMY_FRAME_SYMBOLS; i++) {
            const random_sequence heights = {scene->seed, 0, 2};
            const double x = (double)i / DUMMY_FRAME_SYMBOLS;
            const double height =
                -logf(random_uniform(random_block(heights, i % DUMMY_FRAME_SYMBOLS).word[0]));
            lines[lround(2 * (centre + x * s->width)) & mask] +=
                (float)(share * top * height * density_of(s, x) * s->width / DUMMY_FRAME_SYMBOLS);
        }
    } else {
        for (long i = lround(2 * (centre - reach)); i <= lround(2 * (centre + reach)); i++)
            lines[i & mask] += (float)(share * top * density_of(s, ((double)i / 2 - centre) / s->width) / 2);
    }
    /* A start or a stop in the middle of one periodogram splatters. */
    for (long i = -mask / 2; share < 1 && s->kind != SIGNAL_TONE && i < mask / 2; i++) {
        const double beyond = fabs((double)i / 2) - s->width / 2;
        if (beyond > 1)
            lines[(lround(2 * centre) + i) & mask] +=
                (float)(0.035 * top / (double)scene->n_spectra * (1 / beyond - 1 / (beyond + s->width)));
    }
}

static double floor_at(const band_scene *scene, double place)
{
    const double ripple_db =
        scene->ripple_db > 0 ? scene->ripple_db * cos(2 * M_PI * place / scene->ripple_bins) : 0;
    return scene->is_noiseless ? 0 : from_db(scene->tilt_db * place / (double)scene->n_bins + ripple_db);
}

static void make_means(const band_scene *scene, double step, float *means)
{
    static float lines[2 * MAX_BINS];
    const long n_bins = (long)scene->n_bins;
    memset(lines, 0, 2 * scene->n_bins * sizeof *lines);
    for (size_t i = 0; i < scene->n_signals; i++)
        add_signal(scene, &scene->signals[i], step, lines);
    for (long i = -n_bins / 2; i < n_bins / 2; i++)
        means[i & (n_bins - 1)] = (float)floor_at(scene, (double)i);
    for (long tap = -2L * LEAK_BINS; tap <= 2L * LEAK_BINS; tap++) {
        const float share = (float)leak((double)tap / 2);
        for (long i = 0; share > 1e-12 && i < n_bins; i++)
            means[i] += share * lines[(2 * i + tap) & (2 * n_bins - 1)];
    }
    for (long i = -n_bins / 2; scene->passband > 0 && i < n_bins / 2; i++)
        means[i & (n_bins - 1)] *=
            (float)(1e-3 + 1 / (1 + pow(2 * (double)i / (double)n_bins / scene->passband, 30)));
}

static bool changes_at(const band_scene *scene, double step)
{
    for (const scene_signal *s = scene->signals; s < scene->signals + scene->n_signals; s++)
        if (s->drift != 0 || share_of_step(s, step) != share_of_step(s, step - 1))
            return true;
    return step == 0;
}

typedef struct {
    const band_scene *scene;
    scene_result result;
    double step;
    uint64_t n_ids; /* That have been listed. */
    struct {
        uint64_t id;
        enum { AWAITED, LISTED, DONE } state;
    } signals[SCENE_MAX_SIGNALS];
} referee;

static void fault(referee *judge, const char *what, double centre, double width)
{
    if (judge->result.n_faults++ == 0)
        snprintf(judge->result.first_fault, SCENE_FAULT_BYTES, "step %.0f: %s, at %.1f and %.1f wide",
                 judge->step, what, centre, width);
}

static double centre_error(const referee *judge, const scene_signal *s, const sighting *seen)
{
    const double n_bins = (double)judge->scene->n_bins;
    return fabs(remainder(seen->frequency * n_bins - s->centre - s->drift * judge->step, n_bins)) / s->width;
}

static double width_error(const referee *judge, const scene_signal *s, const sighting *seen)
{
    return fabs(seen->symbol_rate * (double)judge->scene->n_bins / s->width - 1);
}

static void judge_new(referee *judge, const sighting *seen)
{
    const band_scene *scene = judge->scene;
    const double centre = seen->frequency * (double)scene->n_bins,
                 width = seen->symbol_rate * (double)scene->n_bins;
    for (size_t i = 0; i < scene->n_signals; i++) {
        const scene_signal *s = &scene->signals[i];
        const bool is_plain = s->kind == SIGNAL_CARRIER && s->echo == 0 && s->tilt_db == 0 && s->drift == 0;
        const double tolerance = (is_plain                                             ? 0.1
                                  : s->kind == SIGNAL_FM || s->kind == SIGNAL_UNSHAPED ? 0.7
                                                                                       : 0.25) +
                                 1 / s->width;
        if (s->kind >= SIGNAL_TONE || judge->signals[i].state != AWAITED || s->start > judge->step + 1 ||
            centre_error(judge, s, seen) > tolerance / 2 || width_error(judge, s, seen) > tolerance)
            continue;
        judge->signals[i].id = seen->id;
        judge->signals[i].state = LISTED;
        if ((double)seen->first_step > s->start + s->late_steps + 0.5)
            fault(judge, "late", s->centre, s->width);
        if ((double)seen->first_step + SURVEY_MAX_DELAY_STEPS <= judge->step)
            fault(judge, "from beyond the delay", s->centre, s->width);
        return;
    }
    fault(judge, "invented", centre, width);
}

static void judge_signal(referee *judge, size_t index, const sighting *seen, bool is_end)
{
    const scene_signal *s = &judge->scene->signals[index];
    const bool is_on = s->stop == 0 || judge->step < s->stop;
    scene_result *result = &judge->result;
    if (seen && !is_on && judge->step == ceil(s->stop) + 16)
        result->stop_error_steps =
            fmax(result->stop_error_steps, fabs((double)seen->last_step + 0.5 - s->stop));
    if (!seen || (!is_on && judge->step > s->stop + STOP_STEPS + 4 * s->late_steps)) {
        judge->signals[index].state = DONE;
        if (seen || is_on)
            fault(judge, seen ? "kept" : "dropped", s->centre, s->width);
    } else if (is_end && is_on) {
        if (s->period == 0 && (double)seen->last_step < judge->step - 1 - s->late_steps)
            fault(judge, "taken for stopped", s->centre, s->width);
        result->centre_error = fmax(result->centre_error, centre_error(judge, s, seen));
        result->width_error = fmax(result->width_error, width_error(judge, s, seen));
        result->esn0_error_db = fmax(result->esn0_error_db, fabs(seen->esn0_db - s->esn0_db));
    }
}

static void judge_step(referee *judge, const carrier_survey *survey, bool is_end)
{
    const sighting *seen;
    const size_t n_seen = survey_sightings(survey, &seen);
    const uint64_t n_old_ids = judge->n_ids;
    for (size_t i = 0; i < n_seen; i++) {
        if (i > 0 && seen[i].frequency < seen[i - 1].frequency)
            fault(judge, "out of order", seen[i].frequency, seen[i].symbol_rate);
        if (seen[i].id >= n_old_ids)
            judge_new(judge, &seen[i]);
        judge->n_ids = MAX(judge->n_ids, seen[i].id + 1);
    }
    for (size_t index = 0; index < judge->scene->n_signals; index++) {
        const scene_signal *s = &judge->scene->signals[index];
        size_t i = 0;
        while (i < n_seen && seen[i].id != judge->signals[index].id)
            i++;
        if (judge->signals[index].state == LISTED)
            judge_signal(judge, index, i < n_seen ? &seen[i] : NULL, is_end);
        else if (is_end && judge->signals[index].state == AWAITED && s->kind < SIGNAL_TONE)
            fault(judge, "missed", s->centre, s->width);
    }
}

scene_result survey_scene(band_scene *scene)
{
    static float bank[BANK_BINS], means[MAX_BINS], powers[MAX_BINS];
    referee judge = {.scene = scene};
    carrier_survey *survey = survey_create(scene->n_bins);
    if (!survey)
        return (scene_result){.n_faults = 1, .first_fault = "out of memory"};
    make_noise(scene, bank);
    for (size_t step = 0; step < scene->n_steps; step++) {
        judge.step = (double)step;
        if (changes_at(scene, judge.step))
            make_means(scene, judge.step, means);
        const float *noise = bank + (size_t)scene_draw(scene, 0, (double)(BANK_BINS - scene->n_bins));
        const bool is_raised = scene->gain_steps > 0 && step / (size_t)scene->gain_steps % 2;
        const float gain = is_raised ? (float)from_db(scene->gain_db) : 1;
        const float impulse =
            scene->impulse_steps > 0 && (step + 1) % (size_t)scene->impulse_steps == 0 ? 1000 : 0;
        for (size_t i = 0; i < scene->n_bins; i++)
            powers[i] = gain * (means[i] + impulse) * noise[i];
        const clock_t before = clock();
        survey_step(survey, powers, scene->n_spectra);
        judge.result.cpu_s += (double)(clock() - before) / CLOCKS_PER_SEC;
        judge_step(&judge, survey, false);
    }
    survey_finish(survey);
    judge_step(&judge, survey, true);
    survey_destroy(survey);
    return judge.result;
}
