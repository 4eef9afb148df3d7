/* Acquisition among other carriers, and after a wait in which it had little to do. */
#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/random.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/fft_bank.h"
#include "support/harness.h"
#include "support/sync_testbench.h"
#include "support/whole_channel.h"

enum { QPSK_1_4_SHORT = 7 };

static const double SYMBOL_RATE_HZ = 1e6;

static sync_frames sent;
static sync_report report;
static sample_buffer samples;

static void release(void)
{
    free(sent.symbols);
    free(samples.samples);
    sent.symbols = NULL;
    samples = (sample_buffer){0};
}

static void send(size_t n_frames, const channel_options *path)
{
    sync_make_frames(&sent, (const uint8_t[]){QPSK_1_4_SHORT}, 1, n_frames, path->seed);
    assert_ok(channel_apply(path, sent.symbols, sent.start[n_frames], &samples));
}

/* Adds a carrier with no headers to the samples before `end`. */
static void add_other(const channel_options *path, size_t end)
{
    const size_t n_symbols = (size_t)((double)end / path->samples_per_symbol) + 1;
    float complex *symbols = malloc(n_symbols * sizeof *symbols);
    uint8_t *bytes = malloc(n_symbols);
    random_fill_bytes(bytes, n_symbols, (random_sequence){.seed = path->seed, .purpose = 99});
    for (size_t i = 0; i < n_symbols; i++)
        symbols[i] = (float)M_SQRT1_2 * ((bytes[i] & 1 ? 1 : -1) + (bytes[i] & 2 ? I : -I));
    sample_buffer added = {0};
    assert_ok(channel_apply(path, symbols, n_symbols, &added));
    for (size_t i = 0; i < end; i++)
        samples.samples[i] += added.samples[i];
    free(added.samples);
    free(bytes);
    free(symbols);
}

static void receive(double samples_per_symbol, waveform_options options)
{
    options.sample_rate_hz = samples_per_symbol * SYMBOL_RATE_HZ;
    options.frontend = FRONTEND_FAST;
    sync_testbench_run(options, &samples, &sent, 0, &report);
}

static void assert_all_arrived(int seed)
{
    ck_assert_msg(report.n_arrived == sent.n_frames, "case %d: %zu of %zu frames; %s", seed, report.n_arrived,
                  sent.n_frames, report.log);
}

/* As a band's filter does: flat over 1.5 symbol rates, and nothing from 1.8. It keeps every `decimation`th.
 */
static void cut_channel(double samples_per_symbol, size_t decimation)
{
    const size_t size = power_of_two_from((double)samples.n_samples);
    fft_bank *ffts = fft_bank_create(size);
    float complex *values = fft_buffer(size), *bins = fft_buffer(size);
    memset(values, 0, size * sizeof *values);
    memcpy(values, samples.samples, samples.n_samples * sizeof *values);
    fft_forward(ffts, size, values, bins);
    const float end = fminf(0.9f, (float)samples_per_symbol / (float)decimation / 2), slope = 1 / 0.15f;
    for (size_t k = 0; k < size; k++) {
        const float place = (float)MIN(k, size - k) / (float)size * (float)samples_per_symbol;
        bins[k] = conjf(bins[k]) * fminf(fmaxf(slope * (end - place), 0), 1) / (float)size;
    }
    fft_forward(ffts, size, bins, values);
    samples.n_samples /= decimation;
    for (size_t i = 0; i < samples.n_samples; i++)
        samples.samples[i] = conjf(values[decimation * i]);
    free(values);
    free(bins);
    fft_bank_destroy(ffts);
}

/* The weakest mode at 1 dB over its ideal, edge to edge between carriers 15 to 20 dB stronger. Its place is
 * known to 3% of its rate, and that to 5%. */
START_TEST(a_channel_of_a_band_keeps_its_first_frame)
{
    const random_words draw = random_block((random_sequence){.seed = _i}, 0);
    const size_t decimation = _i % 3 == 2 ? 1 : 3;
    const double oversampling = (const double[]){1.5, 2.3, 9}[_i % 3],
                 wide = oversampling * (double)decimation;
    const double rolloff = (const double[]){0.35, 0.05, 0.2, 0.1}[_i % 4];
    const double cfo = 0.06 * (random_uniform(draw.word[0]) - 0.5);
    send(7, &(channel_options){wide, rolloff, .delay_symbols = 30 + draw.word[1] % 50000, .cfo = cfo,
                               .has_noise = true, .esn0_db = -1.35, .seed = _i});
    for (int side = -1; side <= 1; side += 2)
        add_other(&(channel_options){wide, rolloff, .cfo = cfo + side * (1 + rolloff),
                                     .gain_db = 15 + draw.word[2] % 6, .seed = 2 * _i + side + 1},
                  samples.n_samples);
    cut_channel(wide, decimation);
    const double expected_hz = SYMBOL_RATE_HZ * (0.95 + 0.1 * random_uniform(draw.word[3]));
    receive(oversampling, (waveform_options){.has_neighbours = true, .expected_symbol_rate_hz = expected_hz});
    assert_all_arrived(_i);
}
END_TEST

START_TEST(a_channel_takes_no_neighbour_and_names_none)
{
    send(4, &(channel_options){8, 0.2, .cfo = 1.1, .has_noise = true, .esn0_db = 12});
    sync_testbench_run(
        (waveform_options){.sample_rate_hz = 400e3, .has_neighbours = true, .expected_symbol_rate_hz = 50e3},
        &samples, &sent, 0, &report);
    ck_assert(!report.was_locked);
    ck_assert_msg(strstr(report.log, "no lock") && !strpbrk(report.log, "`0123456789"), "%s", report.log);
}
END_TEST

static void add_tone(size_t end)
{
    for (size_t i = 0; i < end; i++)
        samples.samples[i] += 2 * phasor_of_cycles(0.001 * (double)i);
}

/* The wait is longer than all the samples that are kept. */
START_TEST(a_weak_carrier_after_a_long_wait_keeps_its_first_frame)
{
    const double oversampling = _i == 0 ? 60 : 4, wait_samples = 2.7e6;
    send(_i == 0 ? 3 : 8, &(channel_options){oversampling, 0.2, .delay_symbols = wait_samples / oversampling,
                                             .has_noise = true, .esn0_db = -1.35, .seed = _i});
    if (_i == 1)
        add_tone((size_t)wait_samples);
    if (_i == 2)
        add_other(&(channel_options){oversampling, 0.2, .cfo = 1.3, .gain_db = 15}, samples.n_samples);
    if (_i == 3)
        add_other(&(channel_options){2, 0.2, .gain_db = 10}, (size_t)wait_samples - 300000);
    receive(oversampling, (waveform_options){0});
    assert_all_arrived(_i);
}
END_TEST

/* The gap from one edge of a carrier round to its other is no carrier, even where it holds most of the power.
 */
START_TEST(the_hint_names_the_nearest_carrier)
{
    const double side = _i ? -1 : 1;
    send(2, &(channel_options){40, 0.2, .cfo = side * 2.5, .has_noise = true, .esn0_db = 4});
    add_other(&(channel_options){5, 0.2, .cfo = side * -1.65, .gain_db = 6, .seed = 1}, samples.n_samples);
    add_other(&(channel_options){16, 0.2, .cfo = side * -1.9, .gain_db = 20, .seed = 2}, samples.n_samples);
    add_other(&(channel_options){5, 0.2, .cfo = side * 1.6, .gain_db = 12, .seed = 3}, samples.n_samples);
    receive(40, (waveform_options){.centre_hz = 100e6});
    const char *named = strstr(report.log, "baud at ");
    ck_assert_msg(strstr(report.log, "no carrier at +100000000 Hz") && named, "%s", report.log);
    ck_assert_double_eq_tol(strtod(named + strlen("baud at "), NULL), 100e6 + side * 2.5e6, 30e3);
}
END_TEST

void add_tests(TCase *tests)
{
    const bool has_few = getenv("QCRX_FEW_CASES");
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_loop_test(tests, a_channel_of_a_band_keeps_its_first_frame, 0,
                        getenv("QCRX_THOROUGH") ? 120
                        : has_few               ? 2
                                                : 6);
    tcase_add_test(tests, a_channel_takes_no_neighbour_and_names_none);
    tcase_add_loop_test(tests, a_weak_carrier_after_a_long_wait_keeps_its_first_frame, has_few ? 3 : 0, 4);
    tcase_add_loop_test(tests, the_hint_names_the_nearest_carrier, 0, has_few ? 1 : 2);
}
