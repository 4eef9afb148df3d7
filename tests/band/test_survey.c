/* The survey of a band, on random scenes of every kind. QCRX_SURVEY_SEEDS=N runs N of each. */
#include <math.h>

#include <stdlib.h>

#include "base/arith.h"
#include "rx/band/survey/survey.h"
#include "support/band_scene.h"
#include "support/harness.h"

static const double rolloffs[] = {0.2, 0.25, 0.35, 0.05, 0.1, 0.15}; /* DVB-S2's three come first. */

static void set_size(band_scene *scene, size_t n_bins, size_t n_spectra, size_t n_steps)
{
    scene->n_bins = n_bins;
    scene->n_spectra = n_spectra;
    scene->n_steps = n_steps;
}

static double any_rolloff(band_scene *scene, int n_choices)
{
    return rolloffs[(int)scene_draw(scene, 0, n_choices - 1e-3)];
}

static double any_width(band_scene *scene, double least, double greatest)
{
    return exp(scene_draw(scene, log(least), log(greatest)));
}

/* Puts a carrier `gap` bins above the last, or at the band's lower end. */
static scene_signal *add_next(band_scene *scene, double gap, double width, double rolloff, double esn0_db)
{
    const scene_signal *last = scene->signals + scene->n_signals - (scene->n_signals > 0);
    const double end = scene->n_signals > 0 ? last->centre + last->width * (1 + last->rolloff) / 2
                                            : -(double)scene->n_bins / 2;
    return scene_add(scene, (scene_signal){.centre = end + gap + width * (1 + rolloff) / 2,
                                           .width = width,
                                           .rolloff = rolloff,
                                           .esn0_db = esn0_db});
}

static scene_signal *add_one(band_scene *scene, signal_kind kind, double width, double esn0_db)
{
    const double centre = scene_draw(scene, -0.5, 0.5) * (double)scene->n_bins;
    return scene_add(scene, (scene_signal){.kind = kind,
                                           .centre = centre,
                                           .width = width,
                                           .rolloff = any_rolloff(scene, 6),
                                           .esn0_db = esn0_db});
}

/* From 35 kbaud to 2 Mbaud in 10 MS/s, weak and strong in turn. */
static void add_dozen(band_scene *scene, double rolloff, double greatest_gap)
{
    double widths[] = {57, 57, 108, 108, 205, 410, 410, 546, 546, 819, 1638, 3277};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        const size_t pick = (size_t)scene_draw(scene, (double)i, 11.999);
        const double weak_db = scene_draw(scene, -1.4, 3),
                     gap = i ? scene_draw(scene, 0, greatest_gap) : 2000;
        add_next(scene, gap, widths[pick], rolloff, i % 2 ? weak_db : weak_db + 17);
        widths[pick] = widths[i];
    }
}

static void come_and_go(band_scene *scene)
{
    for (size_t i = 0; i < scene->n_signals; i++) {
        scene_signal *s = &scene->signals[i];
        s->start = scene_draw(scene, 0, 1) < 0.4 ? scene_draw(scene, 0, 40) : 0;
        s->stop = scene_draw(scene, 0, 1) < 0.4 ? s->start + scene_draw(scene, 15, 50) : 0;
    }
}

static void dozen(band_scene *scene)
{
    add_dozen(scene, any_rolloff(scene, 6), 200);
    come_and_go(scene);
}

static void packed_dozen(band_scene *scene)
{
    add_dozen(scene, any_rolloff(scene, 3), 0);
    come_and_go(scene);
}

static void tight_dozen(band_scene *scene)
{
    add_dozen(scene, scene_draw(scene, 0.05, 0.15), 0);
    come_and_go(scene);
}

static void brief_dozen(band_scene *scene)
{
    scene->n_steps = 5;
    add_dozen(scene, any_rolloff(scene, 6), 200);
}

static void add_equals(band_scene *scene, int count, double width, double rolloff, double esn0_db)
{
    for (int i = 0; i < count; i++)
        add_next(scene, 0, width, rolloff, esn0_db);
}

static void sixty_four(band_scene *scene)
{
    const double rolloff = any_rolloff(scene, 6);
    set_size(scene, 32768, 32, 52);
    add_equals(scene, 64, 512 / (1 + rolloff), rolloff, scene_draw(scene, -1, 20));
}

static void many_narrow(band_scene *scene)
{
    set_size(scene, 32768, 32, 52);
    add_equals(scene, 256, any_width(scene, 20, 90), any_rolloff(scene, 3), scene_draw(scene, 2, 20));
}

static void full_passband(band_scene *scene)
{
    const double rolloff = any_rolloff(scene, 6), width = any_width(scene, 100, 500),
                 esn0_db = scene_draw(scene, -1, 15);
    scene->passband = 0.9;
    add_next(scene, 1700, width, rolloff, esn0_db);
    add_equals(scene, (int)(13000 / (width * (1 + rolloff))) - 1, width, rolloff, esn0_db);
}

static void weak_and_packed(band_scene *scene)
{
    add_equals(scene, 12, any_width(scene, 57, 200), any_rolloff(scene, 3), -1.4);
}

static void like_neighbours(band_scene *scene)
{
    const double rolloff = any_rolloff(scene, 6);
    for (int i = 0; i < 12; i++)
        add_next(scene, 0, any_width(scene, 100, 1200), rolloff, scene_draw(scene, 3, 10));
    come_and_go(scene);
}

static void overlapping(band_scene *scene)
{
    const double width = any_width(scene, 100, 1200);
    for (int i = 0; i < 8; i++)
        add_next(scene, -0.15 * width, width, 0.35, scene_draw(scene, 6, 12));
}

static void short_transmissions(band_scene *scene)
{
    for (int i = 0; i < 6; i++) {
        scene_signal *s = add_next(scene, 200, any_width(scene, 200, 2000), any_rolloff(scene, 6),
                                   scene_draw(scene, 3, 20));
        s->start = scene_draw(scene, 0, 60);
        s->stop = s->start + scene_draw(scene, 1, 6);
    }
}

static void dozen_for_long(band_scene *scene)
{
    add_dozen(scene, any_rolloff(scene, 6), 20);
    scene->n_steps = 1000;
}

static void idle_dozen(band_scene *scene)
{
    add_dozen(scene, any_rolloff(scene, 3), 100);
    for (size_t i = 0; i < scene->n_signals; i++)
        scene->signals[i].kind = scene_draw(scene, 0, 1) < 0.5 ? SIGNAL_COMB : SIGNAL_CARRIER;
    scene->n_steps = 200;
}

static void impulses(band_scene *scene)
{
    dozen(scene);
    scene->impulse_steps = (int)scene_draw(scene, 5, 30);
}

static void whole_band(band_scene *scene)
{
    scene_signal *s = add_one(scene, SIGNAL_CARRIER, 0, scene_draw(scene, -2, 30));
    s->width = scene_draw(scene, 0.85, 1) * (double)scene->n_bins / (1 + s->rolloff);
    s->centre *= scene->seed % 2 ? 0 : 1;
}

static void across_the_edge(band_scene *scene)
{
    scene_signal *s = add_one(scene, SIGNAL_CARRIER, any_width(scene, 40, 4000), scene_draw(scene, -2, 20));
    s->centre =
        (double)scene->n_bins / 2 + scene_draw(scene, -0.6, 0.6) * s->width * (double)(scene->seed % 3);
}

static void narrow_in_wide(band_scene *scene)
{
    set_size(scene, 32768, 36, 52);
    add_one(scene, SIGNAL_CARRIER, 13.6, scene_draw(scene, -1.4, 30));
}

static void faint(band_scene *scene)
{
    scene->n_steps = 400;
    scene->n_bins = 4096;
    add_one(scene, SIGNAL_CARRIER, any_width(scene, 100, 2000), -10)->late_steps = 400;
}

static void great_range(band_scene *scene)
{
    for (int i = 0; i < 10; i++)
        add_next(scene, scene_draw(scene, 10, 100), any_width(scene, 50, 1000), any_rolloff(scene, 6),
                 i % 2 ? 0 : 45);
    come_and_go(scene);
}

static void noiseless(band_scene *scene)
{
    scene->is_noiseless = true;
    dozen(scene);
}

static void uneven_floor(band_scene *scene)
{
    scene->tilt_db = scene_draw(scene, -8, 8);
    scene->ripple_db = scene_draw(scene, 0, 1);
    scene->ripple_bins = any_width(scene, 100, 8000);
}

static void dozen_on_uneven_floor(band_scene *scene)
{
    dozen(scene);
    scene->tilt_db = scene_draw(scene, -3, 3);
    scene->ripple_db = scene_draw(scene, 0, 0.5);
    scene->ripple_bins = any_width(scene, 2000, 8000);
}

static void few_in_passband(band_scene *scene)
{
    scene->passband = scene_draw(scene, 0.8, 1);
    for (int i = 0; i <= (int)(scene->seed % 3); i++)
        add_next(scene, i ? 500 : 3000, any_width(scene, 57, 2000), any_rolloff(scene, 6),
                 scene_draw(scene, -1, 15));
}

static void pedestal(band_scene *scene)
{
    const double pedestal_db = scene_draw(scene, 0, 8);
    for (int i = 0; i < 5; i++)
        add_next(scene, i ? scene_draw(scene, 0, 600) : 3500, any_width(scene, 57, 1000), 0.35,
                 pedestal_db + scene_draw(scene, 2, 12));
    scene_add(scene, (scene_signal){
                         .kind = SIGNAL_PEDESTAL, .width = 11000, .rolloff = 0.1, .esn0_db = pedestal_db});
}

static void gain_steps(band_scene *scene)
{
    dozen(scene);
    scene->gain_db = scene_draw(scene, -12, 12);
    scene->gain_steps = (int)scene_draw(scene, 5, 50);
}

static void tones(band_scene *scene)
{
    add_dozen(scene, any_rolloff(scene, 6), 200);
    scene_add(scene, (scene_signal){.kind = SIGNAL_TONE, .esn0_db = 40});
    for (size_t i = 0; i < 12; i++) {
        const scene_signal *s = &scene->signals[i];
        add_one(scene, SIGNAL_TONE, 0, scene_draw(scene, 0, 50))->centre =
            s->centre + scene_draw(scene, -0.3, 0.3) * s->width;
        add_one(scene, SIGNAL_TONE, 0, scene_draw(scene, 0, 60))->centre =
            -8100 + 150 * ((double)i + scene_draw(scene, 0, 0.8));
    }
}

static void echoes(band_scene *scene)
{
    for (int i = 0; i < 4; i++) {
        scene_signal *s = add_next(scene, 300, any_width(scene, 100, 2500), any_rolloff(scene, 6),
                                   scene_draw(scene, 4, 20));
        s->echo = scene_draw(scene, 0.03, 0.35);
        s->echo_symbols = any_width(scene, 0.3, 12);
        s->echo_turns = scene_draw(scene, 0, 1);
    }
}

static void dozen_under_one_echo(band_scene *scene)
{
    const double echo = scene_draw(scene, 0.1, 0.3), period_bins = any_width(scene, 1000, 8000);
    add_dozen(scene, any_rolloff(scene, 6), 200);
    for (scene_signal *s = scene->signals; s < scene->signals + scene->n_signals; s++) {
        s->esn0_db += 3;
        s->echo = echo;
        s->echo_symbols = s->width / period_bins;
        s->echo_turns = s->centre / period_bins;
    }
}

static void tilts(band_scene *scene)
{
    for (int i = 0; i < 4; i++)
        add_next(scene, 300, any_width(scene, 100, 2500), any_rolloff(scene, 6), scene_draw(scene, 0, 20))
            ->tilt_db = scene_draw(scene, -6, 6);
}

static void dummy_frames(band_scene *scene)
{
    scene->n_steps = 200;
    add_one(scene, SIGNAL_COMB, any_width(scene, 57, 11000), scene_draw(scene, 0, 25));
}

static void doppler(band_scene *scene)
{
    scene->n_bins = 2048;
    scene->n_steps = 400;
    add_one(scene, SIGNAL_CARRIER, any_width(scene, 40, 200), scene_draw(scene, -1, 20))->drift =
        scene_draw(scene, -0.3, 0.3);
    add_one(scene, SIGNAL_TONE, 0, scene_draw(scene, 10, 30))->drift = scene_draw(scene, -0.1, 0.1);
}

static void foreign(band_scene *scene)
{
    scene->n_steps = 200;
    add_next(scene, 4000, any_width(scene, 20, 300), 0, scene_draw(scene, 8, 40))->kind = SIGNAL_UNSHAPED;
    add_next(scene, 6500, any_width(scene, 20, 300), 0, scene_draw(scene, 8, 40))->kind = SIGNAL_FM;
    add_next(scene, 1000, any_width(scene, 100, 1500), 0.01, scene_draw(scene, 0, 30));
    scene_signal *bursts = add_next(scene, 500, any_width(scene, 50, 500), 0.35, scene_draw(scene, 10, 30));
    bursts->period = (int)scene_draw(scene, 3, 18);
    bursts->duty = 2;
}

static void replaced(band_scene *scene)
{
    const double width = any_width(scene, 100, 2000), ratio = any_width(scene, 1.33, 4);
    scene_signal *first = add_one(scene, SIGNAL_CARRIER, width, scene_draw(scene, 0, 20));
    scene_signal *second = add_one(scene, SIGNAL_CARRIER, scene->seed % 2 ? width * ratio : width / ratio,
                                   scene_draw(scene, 0, 20));
    second->centre = first->centre;
    first->stop = scene_draw(scene, 30, 60);
    second->start = first->stop + (scene->seed % 4 < 2 ? 0 : scene_draw(scene, 0, 10));
}

static void changed_rate(band_scene *scene)
{
    scene_signal *first =
        add_one(scene, SIGNAL_CARRIER, any_width(scene, 100, 2000), scene_draw(scene, 0, 20));
    scene_signal *second = scene_add(scene, *first);
    second->width *= pow(scene_draw(scene, 1.3, 1.5), scene->seed % 2 ? 1 : -1);
    second->esn0_db += scene_draw(scene, -1.5, 1.5);
    second->start = first->stop = scene_draw(scene, 30, 60);
}

static void fade(band_scene *scene)
{
    scene_signal *s = add_one(scene, SIGNAL_CARRIER, any_width(scene, 57, 3000), scene_draw(scene, 0, 20));
    s->period = 40;
    s->duty = 30;
}

static void noise_alone(band_scene *scene)
{
    set_size(scene, 4096, 8, 3000);
}

static void silence(band_scene *scene)
{
    scene->is_noiseless = true;
}

#define KIND(make)                                                                                           \
    {                                                                                                        \
#make, make                                                                                          \
    }
static const struct {
    const char *name;
    void (*make)(band_scene *scene);
} kinds[] = {
    KIND(dozen),
    KIND(packed_dozen),
    KIND(tight_dozen),
    KIND(brief_dozen),
    KIND(sixty_four),
    KIND(many_narrow),
    KIND(full_passband),
    KIND(weak_and_packed),
    KIND(like_neighbours),
    KIND(overlapping),
    KIND(short_transmissions),
    KIND(dozen_for_long),
    KIND(idle_dozen),
    KIND(impulses),
    KIND(whole_band),
    KIND(across_the_edge),
    KIND(narrow_in_wide),
    KIND(faint),
    KIND(great_range),
    KIND(noiseless),
    KIND(uneven_floor),
    KIND(dozen_on_uneven_floor),
    KIND(few_in_passband),
    KIND(pedestal),
    KIND(gain_steps),
    KIND(tones),
    KIND(echoes),
    KIND(dozen_under_one_echo),
    KIND(tilts),
    KIND(dummy_frames),
    KIND(doppler),
    KIND(foreign),
    KIND(replaced),
    KIND(changed_rate),
    KIND(fade),
    KIND(noise_alone),
    KIND(silence),
};

static scene_result run_kind(size_t kind, uint64_t seed, band_scene *scene)
{
    *scene = (band_scene){.seed = seed, .n_bins = 16384, .n_spectra = 12, .n_steps = 120};
    kinds[kind].make(scene);
    return survey_scene(scene);
}

static size_t count_seeds(void)
{
    const char *wanted = getenv("QCRX_SURVEY_SEEDS");
    return wanted ? strtoul(wanted, NULL, 10) : getenv("QCRX_FEW_CASES") ? 1 : 2;
}

START_TEST(lists_each_signal_once)
{
    static band_scene scene;
    const size_t kind = (size_t)_i % COUNT_OF(kinds), seed = 1 + (size_t)_i / COUNT_OF(kinds);
    const scene_result result = run_kind(kind, seed, &scene);
    ck_assert_msg(result.n_faults == 0, "%s, seed %zu: %s", kinds[kind].name, seed, result.first_fault);
}
END_TEST

START_TEST(measures_well_in_time)
{
    static band_scene scene;
    scene = (band_scene){.seed = 10 + (uint64_t)_i, .n_bins = 16384, .n_spectra = 12, .n_steps = 120};
    dozen(&scene);
    const scene_result result = survey_scene(&scene);
    ck_assert_msg(result.n_faults == 0, "%s", result.first_fault);
    ck_assert_double_lt(result.centre_error, 0.02);
    ck_assert_double_lt(result.width_error, 0.02);
    ck_assert_double_lt(result.esn0_error_db, 0.5);
    ck_assert_double_lt(result.stop_error_steps, 2);
}
END_TEST

enum { N_BINS = 16384, N_SPECTRA = 64 };

/* Carriers of 20 bins, one in every `spacing`, without noise of any kind. */
static size_t survey_comb(carrier_survey *survey, int spacing, float scale, int n_steps,
                          const sighting **seen)
{
    static float powers[N_BINS];
    for (int i = 0; i < N_BINS; i++)
        powers[i] = scale * (i % spacing < 20 ? 10.f : 1.f);
    for (int step = 0; step < n_steps; step++)
        survey_step(survey, powers, N_SPECTRA);
    return survey_sightings(survey, seen);
}

START_TEST(lists_no_more_than_its_limit)
{
    carrier_survey *survey = survey_create(N_BINS);
    const sighting *seen;
    ck_assert_uint_eq(survey_comb(survey, 28, 1, 60, &seen), SURVEY_MAX_CARRIERS);
    survey_destroy(survey);
}
END_TEST

START_TEST(starts_afresh_with_new_ids_at_any_scale)
{
    const float scales[] = {1, 1e-24f, 1e24f};
    carrier_survey *survey = survey_create(N_BINS);
    const sighting *seen;
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        ck_assert_uint_eq(survey_comb(survey, N_BINS, scales[i], 1, &seen), 0);
        survey_finish(survey);
        ck_assert_uint_eq(survey_sightings(survey, &seen), 1);
        ck_assert_uint_eq(seen->id, i);
        ck_assert_uint_eq(seen->first_step, 0);
        ck_assert_double_eq_tol(seen->frequency * N_BINS, 9.5, 0.2);
        ck_assert_double_eq_tol(seen->symbol_rate * N_BINS, 20, 0.3);
        survey_reset(survey);
    }
    survey_destroy(survey);
}
END_TEST

START_TEST(keeps_a_carrier_through_a_step_that_is_no_spectrum)
{
    const float scales[] = {NAN, INFINITY, -1, 0, 1e20f};
    carrier_survey *survey = survey_create(N_BINS);
    const sighting *seen;
    survey_comb(survey, N_BINS, 1, 20, &seen);
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        survey_comb(survey, N_BINS, scales[i], 1, &seen);
        ck_assert_uint_eq(survey_comb(survey, N_BINS, 1, 30, &seen), 1);
        ck_assert_uint_eq(seen->id, 0);
        ck_assert_double_eq_tol(seen->esn0_db, 10 * log10(9), 0.1);
    }
    survey_destroy(survey);
}
END_TEST

/* Stairs of any widths and heights, which change at any time. */
START_TEST(says_nothing_absurd_of_any_spectra)
{
    enum { FEW_BINS = 2048 };
    static band_scene dice;
    static float powers[FEW_BINS];
    dice = (band_scene){.seed = (uint64_t)_i};
    carrier_survey *survey = survey_create(FEW_BINS);
    const double widest = any_width(&dice, 3, 3000), range_db = any_width(&dice, 1, 200);
    for (uint64_t step = 0; step < 200; step++) {
        for (int i = step == 0 || scene_draw(&dice, 0, 1) < 0.05 ? 0 : FEW_BINS; i < FEW_BINS;) {
            const float power = (float)pow(10, scene_draw(&dice, 0, range_db) / 10);
            for (int n = (int)any_width(&dice, 1, widest); n > 0 && i < FEW_BINS; n--)
                powers[i++] = power;
        }
        survey_step(survey, powers, (size_t)scene_draw(&dice, 1, 64));
        const sighting *seen;
        for (size_t n = survey_sightings(survey, &seen); n > 0; n--, seen++)
            if (!(fabs(seen->frequency) <= 0.5 && seen->symbol_rate > 0 && seen->symbol_rate < 1 &&
                  isfinite(seen->esn0_db + seen->rolloff) && seen->first_step <= seen->last_step &&
                  seen->last_step <= step))
                ck_abort_msg("%g wide at %g, %g dB", seen->symbol_rate, seen->frequency, seen->esn0_db);
    }
    survey_destroy(survey);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, lists_each_signal_once, 0, (int)(count_seeds() * COUNT_OF(kinds)));
    tcase_add_loop_test(tests, measures_well_in_time, 0, 2);
    tcase_add_test(tests, lists_no_more_than_its_limit);
    tcase_add_test(tests, starts_afresh_with_new_ids_at_any_scale);
    tcase_add_test(tests, keeps_a_carrier_through_a_step_that_is_no_spectrum);
    tcase_add_loop_test(tests, says_nothing_absurd_of_any_spectra, 0, (int)(10 * count_seeds()));
}
