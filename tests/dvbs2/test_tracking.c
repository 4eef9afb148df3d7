/* Once locked: changing modes, a radio's faults, and accidents that must cost only the frames they touch. */
#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "rx/dsp/complex_math.h"
#include "rx/dvbs2/plheader.h"
#include "support/harness.h"
#include "support/sync_testbench.h"
#include "support/whole_channel.h"

enum {
    QPSK_1_4_SHORT = 7,
    PSK8_3_4_SHORT = 59,
    APSK32_SHORT = 99,
    SAMPLES_PER_SYMBOL = 2,
    LEAD_SYMBOLS = 32
};

static const double SYMBOL_RATE_HZ = 1e6;

static sync_frames sent;
static sync_report report;
static sample_buffer samples;

static void send_frames(double esn0_db, double rolloff, uint64_t seed)
{
    const channel_options path = {SAMPLES_PER_SYMBOL, rolloff,     .delay_symbols = LEAD_SYMBOLS + 0.3,
                                  .sco_ppm = 20,      .cfo = 0.05, .has_noise = true,
                                  .esn0_db = esn0_db, .seed = seed};
    assert_ok(channel_apply(&path, sent.symbols, sent.start[sent.n_frames], &samples));
}

static void send(uint8_t pls, size_t n_frames, double esn0_db)
{
    sync_make_frames(&sent, &pls, 1, n_frames, 1);
    send_frames(esn0_db, 0.2, 1);
}

static void receive_at(double symbol_rate_hz, frontend_choice form)
{
    const waveform_options options = {.sample_rate_hz = SAMPLES_PER_SYMBOL * symbol_rate_hz,
                                      .frontend = form};
    sync_testbench_run(options, &samples, &sent, LEAD_SYMBOLS, &report);
}

static void receive(void)
{
    receive_at(SYMBOL_RATE_HZ, FRONTEND_FAST);
}

static void release(void)
{
    free(sent.symbols);
    free(samples.samples);
    samples = (sample_buffer){0};
}

/* The sample that lies so many frames in. */
static size_t sample_at(double n_frames)
{
    return (size_t)(SAMPLES_PER_SYMBOL * (LEAD_SYMBOLS + n_frames * (double)sent.start[1]));
}

static void assert_clean(size_t first, size_t end, double least_esn0_db)
{
    for (size_t i = first; i < end; i++) {
        const sync_arrival *frame = &report.frames[i];
        ck_assert_msg(frame->arrived, "frame %zu is missing", i);
        ck_assert_msg(frame->esn0_db > least_esn0_db, "frame %zu has %.2f dB", i, frame->esn0_db);
        ck_assert_msg(fabs(frame->frequency_miss) < 1, "frame %zu's carrier is off", i);
    }
}

/* For frames from send_frames, to within a sample. */
static void assert_first_samples(void)
{
    for (size_t i = 0; i < sent.n_frames; i++) {
        const double peak = (LEAD_SYMBOLS + 0.3 + (double)sent.start[i]) * SAMPLES_PER_SYMBOL * (1 + 20e-6);
        if (report.frames[i].arrived)
            ck_assert_double_eq_tol((double)report.frames[i].first_sample, peak, 1);
    }
}

static void assert_losses(size_t n_losses)
{
    ck_assert_uint_eq(report.last.n_sync_losses, n_losses);
    ck_assert_uint_eq(report.n_breaks, n_losses);
}

START_TEST(follows_every_mode_in_turn)
{
    uint8_t pattern[DVBS2_N_PLS];
    size_t n_frames = 0, n_without_data = 0;
    for (unsigned i = 0; i < DVBS2_N_PLS; i++) {
        dvbs2_mode mode;
        pattern[n_frames] = i * 37 % DVBS2_N_PLS;
        const bool is_wanted =
            dvbs2_mode_of_pls(&mode, pattern[n_frames]) && (mode.n_symbols < 14000 || i % 8 == 0);
        n_frames += is_wanted;
        n_without_data += is_wanted && mode.kind != DVBS2_DATA;
    }
    sync_make_frames(&sent, pattern, n_frames, n_frames, 1);
    send_frames(-2.15, 0.2, 1);
    receive();
    ck_assert_uint_eq(report.n_arrived, n_frames - n_without_data);
    ck_assert_uint_eq(report.n_strays, 0);
    assert_losses(0);
}
END_TEST

/* The mixer has to move several times, and no frame may notice. */
START_TEST(follows_drift)
{
    const double drift = _i ? -1e-7 : 1e-7, per_sample = drift / (SAMPLES_PER_SYMBOL * SAMPLES_PER_SYMBOL);
    send(APSK32_SHORT, 60, 30);
    for (size_t i = 0; i < samples.n_samples; i++)
        samples.samples[i] *= phasor_of_cycles(per_sample * (double)i * (double)i / 2);
    receive_at(SYMBOL_RATE_HZ / 4, _i ? FRONTEND_LIQUID : FRONTEND_FAST);
    assert_clean(0, sent.n_frames, 29.5);
    ck_assert_uint_ge(report.n_retunes, 3);
    assert_first_samples();
    ck_assert_double_eq_tol(report.frames[59].drift, drift, 5e-9);
    ck_assert_double_eq_tol(report.frames[59].cfo_hz,
                            (0.05 + drift * 59.5 * (double)sent.start[1]) * SYMBOL_RATE_HZ / 4, 50);
}
END_TEST

/* By the time it fades, it has drifted out of the reach of a first acquisition. */
START_TEST(finds_a_drifted_carrier_again)
{
    enum { N_BEFORE = 150, N_FADED = 60 };
    const double per_sample = 2e-7 / (SAMPLES_PER_SYMBOL * SAMPLES_PER_SYMBOL),
                 start = 0.35 / SAMPLES_PER_SYMBOL;
    sync_make_frames(&sent, (const uint8_t[]){APSK32_SHORT}, 1, N_BEFORE + N_FADED + 4, 1);
    memset(sent.symbols + sent.start[N_BEFORE], 0, N_FADED * sent.start[1] * sizeof *sent.symbols);
    send_frames(20, 0.2, 1);
    for (size_t i = 0; i < samples.n_samples; i++)
        samples.samples[i] *= phasor_of_cycles((start + per_sample * (double)i / 2) * (double)i);
    receive_at(SYMBOL_RATE_HZ / 8, FRONTEND_FAST);
    ck_assert_uint_eq(report.n_arrived, sent.n_frames - N_FADED);
}
END_TEST

static void spoil_from(size_t first, float complex dc, double gain_db, double skew_deg)
{
    const double gain = pow(10, gain_db / 20), skew = skew_deg * M_PI / 180;
    for (float complex *x = samples.samples + first; x < samples.samples + samples.n_samples; x++)
        *x = crealf(*x) + I * gain * (cimagf(*x) * cos(skew) + crealf(*x) * sin(skew)) + dc;
}

/* Left in, the DC would allow 7 dB and the image 23; a notch at DC would allow 32. */
START_TEST(removes_dc_and_image)
{
    send(APSK32_SHORT, 40, 60);
    spoil_from(0, 0.3f + 0.3f * I, 1, 5);
    receive();
    assert_clean(0, sent.n_frames, 40);
}
END_TEST

START_TEST(follows_dc_and_image_that_change)
{
    send(APSK32_SHORT, 200, 60);
    spoil_from(sample_at(45.5), 0.3f, 1, 5);
    receive();
    assert_clean(0, 45, 40);
    assert_clean(46, sent.n_frames, 20);
    assert_clean(190, sent.n_frames, 35);
}
END_TEST

START_TEST(removes_dc_that_decays)
{
    send(APSK32_SHORT, 20, 16);
    for (size_t i = 0; i < samples.n_samples; i++)
        samples.samples[i] += 16 * I * exp(-(double)i / 20000);
    receive();
    assert_clean(1, sent.n_frames, 15.5);
}
END_TEST

/* Two decibels above what the mode needs. */
static const struct mode_case {
    uint8_t pls;
    double esn0_db, rolloff;
    size_t n_before; /* Frames before the accident: enough for acquisition to be over. */
} mode_cases[] = {
    {QPSK_1_4_SHORT, -0.35, 0.2, 17}, {APSK32_SHORT, 14.7, 0.2, 41}, {APSK32_SHORT, 14.7, 0.05, 41}};

static const struct mode_case *send_case(int index, size_t n_after)
{
    const struct mode_case *c = &mode_cases[index % COUNT_OF(mode_cases)];
    sync_make_frames(&sent, &c->pls, 1, c->n_before + n_after, index);
    send_frames(c->esn0_db, c->rolloff, index);
    return c;
}

/* Frames from c->n_before on were touched, `n_touched` of them. */
static void assert_only_touched_frames_suffer(const struct mode_case *c, size_t n_touched)
{
    receive();
    assert_clean(0, c->n_before, c->esn0_db - 0.5);
    assert_clean(c->n_before + n_touched, sent.n_frames, c->esn0_db - 0.5);
}

static void scale_between(size_t first, size_t end, float gain)
{
    for (size_t i = first; i < end; i++)
        samples.samples[i] *= gain;
}

START_TEST(rides_out_a_gain_step)
{
    const struct mode_case *c = send_case(_i, 5);
    scale_between(sample_at((double)c->n_before + 0.5), samples.n_samples,
                  (const float[]){0.1f, 10, 1e5f, 0.01f, 0.1f, 10}[_i]);
    assert_only_touched_frames_suffer(c, 1);
    assert_losses(0);
}
END_TEST

/* Steps of 1/64 and 1/32 turn one PLS code into another, of the same frame length. */
START_TEST(rides_out_a_step_in_frequency)
{
    const double step = (const double[]){0.004, 1.0 / 64, -1.0 / 32, 0.06}[_i];
    const struct mode_case *c = send_case(1, 6);
    const size_t first = sample_at((double)c->n_before + 0.2);
    turn_values(samples.samples + first, samples.samples + first, (long)(samples.n_samples - first), 0,
                step / SAMPLES_PER_SYMBOL);
    assert_only_touched_frames_suffer(c, fabs(step) < 0.02 ? 1 : 2);
    assert_losses(0);
}
END_TEST

/* With a rate close to the old one, headers are still found, but the symbols are badly timed. */
START_TEST(finds_a_new_carrier)
{
    enum { N_OLD = 45, N_NEW = 80, N_RECOVERING = 60 };
    const double samples_per_symbol = (const double[]){2.0004, 2.004, 3}[_i];
    const channel_options old = {SAMPLES_PER_SYMBOL, 0.2, .has_noise = true, .esn0_db = 15};
    const channel_options new = {samples_per_symbol, 0.35, .has_noise = true, .esn0_db = 15, .seed = 1};
    sync_make_frames(&sent, (const uint8_t[]){APSK32_SHORT}, 1, N_OLD + N_NEW, 1);
    assert_ok(channel_apply(&old, sent.symbols, sent.start[N_OLD], &samples));
    assert_ok(channel_apply(&new, sent.symbols + sent.start[N_OLD], sent.start[N_NEW], &samples));
    receive();
    assert_clean(N_OLD + N_RECOVERING, sent.n_frames, 14.5);
    ck_assert_double_eq(report.last.rolloff, 0.35);
}
END_TEST

START_TEST(rides_out_a_spike)
{
    const struct mode_case *c = send_case(_i, 5);
    samples.samples[sample_at((double)c->n_before + 0.5)] = 3e38f;
    assert_only_touched_frames_suffer(c, 1);
}
END_TEST

START_TEST(recovers_from_lost_samples)
{
    const struct mode_case *c = send_case(_i, 6);
    const size_t first = sample_at((double)c->n_before + 0.2), n_lost = _i % 2 ? 1001 : 3;
    samples.n_samples -= n_lost;
    memmove(samples.samples + first, samples.samples + first + n_lost,
            (samples.n_samples - first) * sizeof *samples.samples);
    assert_only_touched_frames_suffer(c, 1);
    assert_losses(1);
}
END_TEST

START_TEST(stays_tuned_across_gaps_that_the_source_tells_of)
{
    enum { N_BEFORE = 16, N_GAPS = 8 };
    sync_make_frames(&sent, (const uint8_t[]){QPSK_1_4_SHORT}, 1, N_BEFORE + 3 * N_GAPS, 1);
    send_frames(-1, 0.05, 1);
    for (size_t i = 0; i < N_GAPS; i++)
        sent.gaps[i] = sample_at((double)(N_BEFORE + 3 * i) + 0.5);
    receive();
    ck_assert_uint_eq(report.n_arrived, sent.n_frames - N_GAPS);
    ck_assert_double_eq_tol(report.esn0_db, -1, 0.1);
    assert_losses(N_GAPS);
    assert_first_samples();
}
END_TEST

START_TEST(recovers_from_silence)
{
    const struct mode_case *c = send_case(_i, 8);
    scale_between(sample_at((double)c->n_before + 0.5), sample_at((double)c->n_before + 3.8), 0);
    assert_only_touched_frames_suffer(c, 4);
    assert_losses(1);
}
END_TEST

/* The longest fade outlasts the search for headers, so that the carrier is found anew. */
START_TEST(recovers_from_a_fade)
{
    const struct mode_case *c = &mode_cases[_i % 2];
    const size_t n_faded = (const size_t[]){3, 3, 10, 30, 25, 70}[_i];
    sync_make_frames(&sent, &c->pls, 1, c->n_before + n_faded + 8, _i);
    memset(sent.symbols + sent.start[c->n_before], 0, n_faded * sent.start[1] * sizeof *sent.symbols);
    send_frames(c->esn0_db, c->rolloff, _i);
    assert_only_touched_frames_suffer(c, n_faded);
    assert_first_samples();
    assert_losses(1);
}
END_TEST

START_TEST(frames_30_db_weaker_keep_their_place)
{
    sync_make_frames(&sent, (const uint8_t[]){QPSK_1_4_SHORT}, 1, 12, 1);
    for (size_t i = sent.start[4]; i < sent.start[7]; i++)
        sent.symbols[i] *= sqrtf(1e-3f);
    send_frames(30, 0.2, 1);
    receive();
    assert_clean(0, sent.n_frames, -0.5);
    assert_losses(0);
}
END_TEST

START_TEST(a_wiped_header_costs_no_frame)
{
    const struct mode_case *c = &mode_cases[_i];
    sync_make_frames(&sent, &c->pls, 1, 8, _i);
    memset(sent.symbols + sent.start[4], 0, DVBS2_HEADER_SYMBOLS * sizeof *sent.symbols);
    send_frames(c->esn0_db, c->rolloff, _i);
    receive();
    ck_assert_uint_eq(report.n_arrived, sent.n_frames);
    assert_losses(0);
}
END_TEST

/* As when a recording is played in a loop: timing, phase and the chain of headers all jump between frames. */
START_TEST(a_seam_costs_no_frame)
{
    enum { N_PARTS = 8, PART_FRAMES = 5 };
    sync_make_frames(&sent, (const uint8_t[]){PSK8_3_4_SHORT}, 1, N_PARTS * PART_FRAMES, 1);
    for (size_t part = 0; part < N_PARTS; part++) {
        const channel_options path = {SAMPLES_PER_SYMBOL,
                                      0.2,
                                      .delay_symbols = LEAD_SYMBOLS + 0.37 * (double)(part * (part + _i)),
                                      .cfo = 0.05,
                                      .has_noise = true,
                                      .esn0_db = 10,
                                      .seed = part + 100 * _i};
        assert_ok(channel_apply(&path, sent.symbols + sent.start[part * PART_FRAMES], sent.start[PART_FRAMES],
                                &samples));
    }
    receive();
    assert_clean(0, sent.n_frames, 9.3);
    assert_losses(N_PARTS - 1);
}
END_TEST

/* At 333 kbaud the shortest frame and 20 ms are 10,000 symbols, which the rest of the receiver shares. */
START_TEST(frames_leave_soon_at_low_rates)
{
    send(APSK32_SHORT, 100, 15);
    receive_at(333e3, FRONTEND_AUTO);
    ck_assert_int_eq(report.last.frontend, FRONTEND_LIQUID);
    ck_assert_uint_lt(report.longest_delay, 2048 * SAMPLES_PER_SYMBOL);
}
END_TEST

START_TEST(high_rates_take_the_fast_form)
{
    send(PSK8_3_4_SHORT, 30, 10);
    receive_at(_i ? 100e6 : 4e6, FRONTEND_AUTO);
    ck_assert_int_eq(report.last.frontend, _i ? FRONTEND_FAST : FRONTEND_LIQUID);
    assert_clean(0, sent.n_frames, 9.7);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_test(tests, follows_every_mode_in_turn);
    tcase_add_loop_test(tests, follows_drift, 0, 2);
    tcase_add_test(tests, finds_a_drifted_carrier_again);
    tcase_add_test(tests, removes_dc_and_image);
    tcase_add_test(tests, follows_dc_and_image_that_change);
    tcase_add_test(tests, removes_dc_that_decays);
    add_sweep(tests, rides_out_a_gain_step, 6);
    tcase_add_loop_test(tests, rides_out_a_step_in_frequency, 0, 4);
    tcase_add_loop_test(tests, finds_a_new_carrier, 0, 3);
    tcase_add_loop_test(tests, rides_out_a_spike, 0, 2);
    tcase_add_loop_test(tests, recovers_from_lost_samples, 0, 2 * COUNT_OF(mode_cases));
    tcase_add_test(tests, stays_tuned_across_gaps_that_the_source_tells_of);
    tcase_add_loop_test(tests, recovers_from_silence, 0, COUNT_OF(mode_cases));
    add_sweep(tests, recovers_from_a_fade, 6);
    tcase_add_test(tests, frames_30_db_weaker_keep_their_place);
    tcase_add_loop_test(tests, a_wiped_header_costs_no_frame, 0, 2);
    tcase_add_loop_test(tests, a_seam_costs_no_frame, 8, 10);
    tcase_add_test(tests, frames_leave_soon_at_low_rates);
    tcase_add_loop_test(tests, high_rates_take_the_fast_form, 0, 2);
}
