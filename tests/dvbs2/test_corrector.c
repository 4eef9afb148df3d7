/* The corrector, on one PLFRAME at a time, against the best linear equaliser for a known channel. */

#include "base/arith.h"
#include "base/random.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/equalise/corrector.h"
#include "rx/dsp/equalise/polynomials.h"
#include "rx/dvbs2/demap/demap.h"
#include "support/harness.h"
#include "support/plframe_link.h"

enum { MAX_SYMBOLS = DVBS2_MAX_FRAME_SYMBOLS + DVBS2_HEADER_SYMBOLS, N_ECHOES = 3, N_FREQUENCIES = 1024 };

static const double CARRIER_FREQUENCY = 0.004, NO_NOISE_DB = 100;

static fft_bank *ffts;
static dvbs2_demapper *tables;
static demodulator *work;
static corrector *correcting;
static sent_plframe sent;
static symbol_frame frame;
static known_run known[DVBS2_MAX_KNOWN_RUNS];
static int8_t llr[DVBS2_NORMAL_BITS];

static void set_up(void)
{
    assert_ok(dvbs2_demapper_create(&tables, &(waveform_options){0}));
    ffts = fft_bank_create(CORRECTOR_FFT_SIZE);
    work = dvbs2_demap_scratch_create();
    correcting = corrector_create(ffts, MAX_SYMBOLS);
    ck_assert(ffts && work && correcting);
}

static void tear_down(void)
{
    corrector_destroy(correcting);
    demodulator_destroy(work);
    fft_bank_destroy(ffts);
    dvbs2_demapper_destroy(tables);
}

static const struct link_mode {
    const char *modcod;
    bool is_short, has_pilots;
} modes[] = {{"qpsk-1/2", false, false},
             {"8psk-3/4", false, true},
             {"16apsk-3/4", false, false},
             {"32apsk-4/5", false, true},
             {"16apsk-5/6", true, false}};

static void send(unsigned seed, double esn0_db)
{
    const struct link_mode *chosen = &modes[seed % COUNT_OF(modes)];
    dvbs2_mode mode;
    assert_ok(dvbs2_mode_of_name(&mode, chosen->modcod, chosen->is_short, chosen->has_pilots));
    send_plframe(&sent, &mode, &(symbol_channel){esn0_db, .frequency = CARRIER_FREQUENCY, .seed = seed});
    sent.frame.carrier.frequency_error = 2e-4;
    frame = dvbs2_describe_symbols(tables, &sent.frame, known);
}

/* A decibel above the mode's threshold. Returns that. */
static double add_noise(unsigned seed)
{
    const double esn0_db = sent.frame.mode.ideal_esn0_db + 1;
    add_symbol_noise(sent.frame.symbols, frame.n_symbols, &(symbol_channel){esn0_db, .seed = 1000 + seed});
    return esn0_db;
}

static double draw(unsigned seed, unsigned index, double least, double most)
{
    return least +
           (most - least) * random_block((random_sequence){seed, .purpose = 7}, index).word[0] / 0x1p32;
}

static double information_in(const symbol_frame *symbols)
{
    ck_assert(demodulate(work, symbols, 0, llr, &(demodulator_result){0}));
    return llr_information(llr, sent.bits, sent.frame.mode.n_code_bits);
}

/* Corrects the frame, which must then hold as much as the same one does in white noise at this Es/N0. */
static channel_report assert_corrects_to(unsigned seed, double esn0_db)
{
    symbol_frame corrected;
    ck_assert(corrector_glance(correcting, &frame));
    ck_assert(corrector_run(correcting, work, &frame, llr, &corrected));
    const double information = information_in(&corrected);
    channel_report report;
    corrector_report(correcting, work, &corrected, 1, &report);

    send(seed, NO_NOISE_DB);
    add_symbol_noise(sent.frame.symbols, frame.n_symbols, &(symbol_channel){esn0_db, .seed = 1000 + seed});
    const double wanted = information_in(&frame);
    ck_assert_msg(information > wanted, "seed %u: %.4f bits, not %.4f", seed, information, wanted);
    return report;
}

typedef struct {
    int lag;
    double complex size;
    double turns; /* Over the frame. */
} echo;

/* Keeps the power. */
static void add_echoes(const echo *echoes, size_t n_echoes)
{
    static float complex clean[MAX_SYMBOLS];
    memcpy(clean, sent.frame.symbols, sizeof clean);
    double power = 1;
    for (const echo *path = echoes; path < echoes + n_echoes; path++) {
        power += energy_of(path->size);
        for (int i = MAX(path->lag, 0); i < (int)frame.n_symbols + MIN(path->lag, 0); i++)
            sent.frame.symbols[i] +=
                (float complex)(path->size * clean[i - path->lag] *
                                phasor_of_cycles(path->turns * i / (double)frame.n_symbols));
    }
    for (size_t i = 0; i < frame.n_symbols; i++)
        sent.frame.symbols[i] /= (float)sqrt(power);
}

/* What the linear equaliser of least mean square error leaves. */
static double linear_bound_db(const echo *echoes, size_t n_echoes, double esn0_db)
{
    double power = 1, error = 0;
    for (size_t i = 0; i < n_echoes; i++)
        power += energy_of(echoes[i].size);
    for (int bin = 0; bin < N_FREQUENCIES; bin++) {
        double complex response = 1;
        for (size_t i = 0; i < n_echoes; i++)
            response += echoes[i].size * phasor_of_cycles(-(double)bin * echoes[i].lag / N_FREQUENCIES);
        error += 1 / (1 + pow(10, esn0_db / 10) * energy_of(response) / power) / N_FREQUENCIES;
    }
    return 10 * log10(1 / error - 1);
}

/* Noise is the same in both frames, but falls otherwise on the symbols, and a short one feels that most. */
static double allowance_db(void)
{
    return sent.frame.mode.is_short ? 0.5 : 0.25;
}

START_TEST(random_echoes_cost_little_more_than_they_must)
{
    const unsigned seed = _i;
    send(seed, NO_NOISE_DB);
    const echo echoes[N_ECHOES] = {
        {(int)draw(seed, 0, 1, 5), draw(seed, 1, 0.25, 0.4) * phasor_of_cycles(draw(seed, 2, 0, 1)), 0},
        {(int)draw(seed, 3, -8, -1), draw(seed, 4, 0, 0.2) * phasor_of_cycles(draw(seed, 5, 0, 1)), 0},
        {(int)draw(seed, 6, 5, 60), draw(seed, 7, 0, 0.15) * phasor_of_cycles(draw(seed, 8, 0, 1)), 0},
    };
    add_echoes(echoes, N_ECHOES);
    assert_corrects_to(seed, linear_bound_db(echoes, N_ECHOES, add_noise(seed)) - allowance_db());
}
END_TEST

START_TEST(an_echo_may_turn_within_the_frame)
{
    send(_i, NO_NOISE_DB);
    const echo path = {3, 0.3, 0.4};
    add_echoes(&path, 1);
    assert_corrects_to(_i, linear_bound_db(&path, 1, add_noise(_i)) - allowance_db());
}
END_TEST

static void add_tone(double level_db, double frequency, double swept_cycles)
{
    for (size_t i = 0; i < frame.n_symbols; i++) {
        const double time = (double)i / (double)frame.n_symbols - 0.5;
        sent.frame.symbols[i] +=
            (float complex)(pow(10, level_db / 20) *
                            phasor_of_cycles(frequency * (double)i + swept_cycles * time * time / 2));
    }
}

START_TEST(random_tones_cost_nothing_and_are_named)
{
    const unsigned seed = _i, n_tones = 1 + seed % 6;
    send(seed, NO_NOISE_DB);
    const double strongest_db = draw(seed, 0, -8, 10), first_place = draw(seed, 1, -0.5, 0.5);
    add_tone(strongest_db, first_place + CARRIER_FREQUENCY, 0);
    for (unsigned i = 1; i < n_tones; i++)
        add_tone(draw(seed, 2 * i, -20, -10), first_place + draw(seed, 2 * i + 1, i - 0.4, i + 0.4) / n_tones,
                 0);
    const double esn0_db = add_noise(seed);
    const channel_report report = assert_corrects_to(seed, esn0_db - allowance_db() / 2);
    ck_assert_uint_eq(report.n_tones, n_tones);
    ck_assert_double_eq_tol(report.tones[0].offset_hz, first_place, 3e-4);
    ck_assert_double_eq_tol(report.tones[0].level_db, strongest_db, 0.5);
}
END_TEST

START_TEST(a_tone_may_drift)
{
    send(_i, NO_NOISE_DB);
    add_tone(-5, 0.2, 12);
    assert_corrects_to(_i, add_noise(_i) - allowance_db() / 2);
}
END_TEST

/* Too faint for the symbols' own spectrum, it still adds a fifth to the noise. */
START_TEST(a_tone_under_the_signal_is_found_in_the_noise)
{
    send(4 + COUNT_OF(modes) * _i, NO_NOISE_DB);
    add_tone(-26, 0.3001, 0);
    add_symbol_noise(sent.frame.symbols, frame.n_symbols, &(symbol_channel){19, .seed = 1000 + _i});
    channel_report report;
    corrector_survey(correcting, work, &frame, llr, 1, &report);
    ck_assert_uint_eq(report.n_tones, 1);
    ck_assert_double_eq_tol(report.tones[0].level_db, -26, 1.5);
    ck_assert_double_lt(report.isi_db, -38);
}
END_TEST

/* A memoryless amplifier: the gain falls, and the phase rises, with each symbol's power. */
START_TEST(moved_rings_are_measured)
{
    send(2 + _i, NO_NOISE_DB);
    const double fall_db = 1.5, turn_deg = 9;
    float least = INFINITY, most = 0;
    for (size_t label = 0; label < constellation_size(frame.constellation); label++) {
        least = fminf(least, energy_of_sample(frame.constellation->points[label]));
        most = fmaxf(most, energy_of_sample(frame.constellation->points[label]));
    }
    for (size_t i = 0; i < frame.n_symbols; i++) {
        const double excess = energy_of_sample(sent.frame.symbols[i]) - 1;
        sent.frame.symbols[i] *=
            (float complex)(pow(10, -fall_db * excess / 20) * phasor_of_cycles(turn_deg * excess / 360));
    }
    add_symbol_noise(sent.frame.symbols, frame.n_symbols,
                     &(symbol_channel){sent.frame.mode.ideal_esn0_db + 3, .seed = 1});
    const double as_sent = information_in(&frame);
    symbol_frame corrected;
    ck_assert(corrector_run(correcting, work, &frame, llr, &corrected));
    ck_assert_double_gt(information_in(&corrected), as_sent + 0.005);
    channel_report report;
    corrector_report(correcting, work, &corrected, 1, &report);
    ck_assert_double_eq_tol(report.compression_db, fall_db * (most - least), 0.5);
    ck_assert_double_eq_tol(report.am_pm_deg, turn_deg * (most - least), 3);
}
END_TEST

/* At and far below each threshold. Whatever it finds there costs time. */
START_TEST(white_noise_seldom_shows_anything)
{
    unsigned n_glanced = 0, n_corrected = 0;
    for (unsigned seed = 0; seed < 40; seed++) {
        send(seed, NO_NOISE_DB);
        const double esn0_db = sent.frame.mode.ideal_esn0_db - (seed % 2 ? 5 : 0);
        add_symbol_noise(sent.frame.symbols, frame.n_symbols,
                         &(symbol_channel){esn0_db, .seed = 1000 + seed});
        n_glanced += corrector_glance(correcting, &frame);
        n_corrected += corrector_run(correcting, work, &frame, llr, &(symbol_frame){0});
    }
    ck_assert_uint_le(n_glanced, 2);
    ck_assert_uint_le(n_corrected, 2);
}
END_TEST

START_TEST(strong_clean_rings_show_no_amplifier)
{
    for (int margin_db = 2; margin_db <= 20; margin_db += 3) {
        send(2 + _i, NO_NOISE_DB);
        add_symbol_noise(sent.frame.symbols, frame.n_symbols,
                         &(symbol_channel){sent.frame.mode.ideal_esn0_db + margin_db, .seed = margin_db});
        channel_report report = {0};
        corrector_survey(correcting, work, &frame, llr, 1, &report);
        ck_assert(report.is_measured);
        ck_assert_msg(report.compression_db == 0 && report.am_pm_deg == 0, "at a margin of %d dB", margin_db);
    }
}
END_TEST

/* Mixing symbols half a period apart would even out their magnitudes, and ruin them. */
START_TEST(a_wavering_level_is_not_taken_for_an_echo)
{
    send(_i, 20);
    for (size_t i = 0; i < frame.n_symbols; i++)
        sent.frame.symbols[i] *= 1 + 0.7f * sinf((float)i / 4.5f);
    const double as_received = information_in(&frame);
    symbol_frame corrected = frame;
    corrector_run(correcting, work, &frame, llr, &corrected);
    ck_assert_double_gt(information_in(&corrected), as_received - 0.01);
}
END_TEST

static const struct {
    const char *why;
    float gain, late_gain, one_symbol;
    size_t n_symbols;
} oddities[] = {
    {"silence", 0, 0, 0, 3000},
    {"half silent", 1, 0, 1, 3000},
    {"a lone impulse", 0, 0, 1e9f, 3000},
    {"an impulse", 1, 1, 1e15f, 3000},
    {"a gain step", 1, 1e4f, 1, 3000},
    {"tiny", 1e-30f, 1e-30f, 0, 3000},
    {"huge", 1e15f, 1e15f, 0, 3000},
    {"barely a header", 1, 1, 1, 91},
    {"one block and a symbol", 1, 1, 1, 1793},
};

START_TEST(odd_frames_give_finite_symbols)
{
    send(4, 15);
    add_tone(0, 0.1, 0);
    frame.n_symbols = oddities[_i].n_symbols;
    frame.n_known_runs = 1;
    frame.n_scrambled = frame.n_symbols;
    for (size_t i = 0; i < frame.n_symbols; i++)
        sent.frame.symbols[i] *= i < frame.n_symbols / 2 ? oddities[_i].gain : oddities[_i].late_gain;
    sent.frame.symbols[frame.n_symbols - 1] = oddities[_i].one_symbol;
    symbol_frame corrected = frame;
    corrector_run(correcting, work, &frame, llr, &corrected);
    for (size_t i = 0; i < frame.n_symbols; i++)
        ck_assert_msg(isfinite(cabsf(corrected.symbols[i])), "%s: symbol %zu", oddities[_i].why, i);
    ck_assert(isfinite(corrected.carrier.frequency + corrected.carrier.frequency_error));
}
END_TEST

START_TEST(the_polynomials_are_orthonormal)
{
    enum { MAX_POINTS = 1040, N_ORDERS = 49 };
    static float rows[N_ORDERS][MAX_POINTS];
    const int n_points = _i ? MAX_POINTS : 4 * N_ORDERS;
    for (int i = 0; i < n_points; i++)
        rows[0][i] = 1;
    for (int order = 1; order < N_ORDERS; order++) {
        if (order > 1)
            memcpy(rows[order], rows[order - 2], sizeof rows[0]);
        next_polynomial(rows[order], rows[order - 1], order, n_points);
        for (int other = 0; other <= order; other++) {
            double sum = 0;
            for (int i = 0; i < n_points; i++)
                sum += (double)rows[order][i] * rows[other][i];
            ck_assert_double_eq_tol(sum / n_points, other == order, 1e-3);
        }
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    add_sweep(tests, random_echoes_cost_little_more_than_they_must, 30);
    tcase_add_loop_test(tests, an_echo_may_turn_within_the_frame, 0, 4);
    add_sweep(tests, random_tones_cost_nothing_and_are_named, 30);
    add_sweep(tests, a_tone_may_drift, COUNT_OF(modes));
    add_sweep(tests, a_tone_under_the_signal_is_found_in_the_noise, 8);
    tcase_add_loop_test(tests, moved_rings_are_measured, 0, 3);
    tcase_add_test(tests, white_noise_seldom_shows_anything);
    tcase_add_loop_test(tests, strong_clean_rings_show_no_amplifier, 0, 3);
    tcase_add_loop_test(tests, a_wavering_level_is_not_taken_for_an_echo, 0, COUNT_OF(modes));
    tcase_add_loop_test(tests, odd_frames_give_finite_symbols, 0, COUNT_OF(oddities));
    tcase_add_loop_test(tests, the_polynomials_are_orthonormal, 0, 2);
}
