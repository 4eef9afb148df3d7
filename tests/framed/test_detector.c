/* The sync word's search and estimates, against a channel whose offsets are known. */
#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/random.h"
#include "rx/dsp/complex_math.h"
#include "rx/framed/correlator.h"
#include "rx/framed/detector.h"
#include "support/harness.h"

enum { N_PLACES = 5000, PADDING = 600 };
static float complex padded[N_PLACES + 2 * PADDING], *const samples = padded + PADDING;

static void fill_with_noise(float complex *values, size_t count, uint64_t seed)
{
    random_fill_normals((float *)values, 2 * count, (random_sequence){.seed = seed});
}

START_TEST(both_correlators_equal_the_plain_sum)
{
    enum { N_TEMPLATES = 3, LENGTH = 50 };
    static const size_t counts[] = {N_PLACES, 1, 975, 976};
    static float power[N_PLACES];
    static uint32_t best[N_PLACES];
    float complex templates[N_TEMPLATES][LENGTH];
    fill_with_noise(templates[0], sizeof templates / sizeof(float complex), 1);
    fill_with_noise(padded, COUNT_OF(padded), 2);
    correlator *bank = correlator_create(templates[0], N_TEMPLATES, LENGTH, _i);
    for (size_t run = 0; run < COUNT_OF(counts); run++) {
        correlator_run(bank, samples, counts[run], power, best);
        double worst = 0;
        for (size_t place = 0; place < counts[run]; place++)
            for (size_t t = 0; t < N_TEMPLATES; t++) {
                float complex sum = 0;
                for (size_t i = 0; i < LENGTH; i++)
                    sum += samples[place + i] * conjf(templates[t][i]);
                const double excess = energy_of(sum) - power[place];
                worst = fmax(worst, t == best[place] ? fabs(excess) : excess);
            }
        ck_assert_double_lt(worst, 0.01);
    }
    correlator_destroy(bank);
}
END_TEST

static double raised_cosine(double time)
{
    const double rolloff = 0.35, t = time + 1e-6;
    return sin(M_PI * t) / (M_PI * t) * cos(M_PI * rolloff * t) / (1 - 4 * rolloff * rolloff * t * t);
}

/* As the matched filter gives it, 20 dB above the noise that is there. */
static void add_word(const framed_format *format, const sync_match *truth)
{
    const double amplitude = 10 * M_SQRT2, lag = format->offset_quadrature ? 0.5 : 0;
    for (int i = (int)truth->place - 20; i < (int)truth->place + 300; i++) {
        const double time = (i - truth->place) / SAMPLES_PER_SYMBOL;
        double complex sum = 0;
        for (size_t k = 0; k < format->n_sync_symbols; k++)
            sum += crealf(format->sync[k]) * raised_cosine(time - (double)k) +
                   I * cimagf(format->sync[k]) * raised_cosine(time - (double)k - lag);
        sum *= amplitude * phasor_of_cycles(0.3 + truth->frequency * time);
        samples[i] += truth->mirrored ? conj(sum) : sum;
    }
}

START_TEST(finds_place_frequency_and_mirroring)
{
    static const char *const modulations[] = {"bpsk", "qpsk", "oqpsk"};
    const bool can_mirror = _i / 2 > 0;
    const sync_match truths[] = {
        {0.2, 0.05, false, 0}, {1500.5, -0.021, can_mirror, 0}, {N_PLACES - 1.3, 0, false, 0}};
    framed_format format;
    assert_ok(framed_format_open(&format, &(framed_options){.code.name = "ccsds-tc-128",
                                                            .modulation = modulations[_i / 2],
                                                            .sync_word = "034776C7272895B0"}));
    static sync_word word;
    word.format = &format;
    interpolator_init(&word.between);
    fill_with_noise(padded, COUNT_OF(padded), _i / 2);
    for (size_t i = 0; i < COUNT_OF(truths); i++)
        add_word(&format, &truths[i]);

    detector *search = detector_create(&word, N_PLACES, _i % 2);
    sync_match matches[N_PLACES / 64 + 2];
    const size_t n_matches = detector_run(search, samples, N_PLACES, matches);
    const sync_match *truth = truths;
    for (const sync_match *match = matches; match < matches + n_matches; match++) {
        if (match->fit < 0.9f)
            continue;
        ck_assert(truth < truths + COUNT_OF(truths));
        ck_assert_double_eq_tol(match->place, truth->place,
                                4 * SAMPLES_PER_SYMBOL * sync_match_timing_error(&word, match));
        ck_assert_double_eq_tol(match->frequency, truth->frequency,
                                4 * sync_match_frequency_error(&word, match));
        ck_assert_int_eq(match->mirrored, truth->mirrored);
        ck_assert_float_eq_tol(match->fit, 0.99f, 0.007f);
        truth++;
    }
    ck_assert_ptr_eq(truth, truths + COUNT_OF(truths));
    detector_destroy(search);
    framed_format_close(&format);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, both_correlators_equal_the_plain_sum, 0, 2);
    tcase_add_loop_test(tests, finds_place_frequency_and_mirroring, 0, 6);
}
