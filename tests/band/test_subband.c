/* A subband against the ideal: a tone within it comes out whole across the hops, and one outside does not. */
#include <stdlib.h>

#include "base/random.h"
#include "rx/band/radio_faults.h"
#include "rx/band/subband.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/fft_bank.h"
#include "support/harness.h"

enum { N_BINS = 2048, N_HOPS = 3 };

static const double SAMPLE_RATE_HZ = 1e6;

static band_grid grid;
static fft_bank *ffts;
static float complex *samples, *bins, *outputs;

static void set_up(void)
{
    grid = band_grid_for(SAMPLE_RATE_HZ, 0);
    ck_assert_uint_eq(grid.n_bins, N_BINS);
    ffts = fft_bank_create(N_BINS);
    samples = fft_buffer(N_BINS);
    bins = fft_buffer(N_BINS);
    outputs = fft_buffer(N_BINS);
}

static void tear_down(void)
{
    fft_bank_destroy(ffts);
    free(samples);
    free(bins);
    free(outputs);
}

/* The mean power of the difference from that tone, mixed down and at this gain, in dB. */
static double error_db(const subband *cut, double tone_hz, double gain)
{
    const size_t n_outputs = subband_hop_outputs(cut);
    double energy = 0;
    for (size_t hop = 0; hop < N_HOPS; hop++) {
        const double origin = (double)(hop * grid.hop_samples) - (double)grid.margin_samples;
        for (size_t i = 0; i < N_BINS; i++)
            samples[i] = (float complex)phasor_of_cycles(tone_hz / SAMPLE_RATE_HZ * (origin + (double)i));
        fft_forward(ffts, N_BINS, samples, bins);
        const float complex *out = subband_cut(cut, bins, samples, outputs);
        for (size_t i = 0; i < n_outputs; i++) {
            const double time_s = (double)(hop * n_outputs + i) / subband_sample_rate_hz(cut);
            const double mixer_s = time_s + (double)grid.margin_samples / SAMPLE_RATE_HZ;
            energy += energy_of(out[i] -
                                gain * phasor_of_cycles(tone_hz * time_s - subband_mixer_hz(cut) * mixer_s));
        }
    }
    return 10 * log10(energy / (double)(N_HOPS * n_outputs));
}

START_TEST(it_passes_its_flat_part_and_stops_the_rest_wherever_it_has_moved)
{
    const random_words draw = random_block((random_sequence){.seed = (uint64_t)_i}, 0);
    const double first_hz = SAMPLE_RATE_HZ * (random_uniform(draw.word[0]) - 0.5);
    const double flat_hz = 5e3 * pow(60, random_uniform(draw.word[1]));
    const double centre_hz = first_hz + (_i % 2 ? 1.5 * flat_hz : 0);
    const double place = random_uniform(draw.word[2]) - 0.5;
    subband *cut = subband_create(&grid, first_hz, flat_hz);
    subband_follow(cut, centre_hz);
    ck_assert_double_lt(error_db(cut, centre_hz + place * flat_hz, 1), -55);
    const double outside_hz = copysign(0.51 + fabs(place) / 2, place) * subband_sample_rate_hz(cut);
    ck_assert_double_lt(error_db(cut, centre_hz + outside_hz, 0), -55);
    subband_destroy(cut);
}
END_TEST

START_TEST(dc_and_an_image_are_measured_and_undone)
{
    const float complex dc = _i ? 0.5f - 0.2f * I : 0, image = _i ? 0.05f + 0.08f * I : 0;
    fault_evidence evidence = {0};
    for (uint64_t seed = 0; seed < 64; seed++) {
        random_fill_normals((float *)outputs, 2 * N_BINS, (random_sequence){.seed = seed});
        for (size_t i = 0; i < N_BINS; i++) {
            /* BPSK at the centre is its own mirror, and must not pass for an image. */
            outputs[i] +=
                random_block((random_sequence){.seed = seed}, (uint32_t)i / 64).word[0] % 2 ? 0.2f : -0.2f;
            samples[i] = outputs[i] + image * conjf(outputs[i]) + dc;
        }
        fft_forward(ffts, N_BINS, samples, bins);
        const fault_evidence more = gather_fault_evidence(bins, N_BINS);
        add_fault_evidence(&evidence, 1, &more);
    }
    const radio_faults found = estimate_radio_faults(&evidence, N_BINS);
    ck_assert_double_le(cabsf(found.image - image), _i ? 0.005 : 0);
    ck_assert_double_le(cabsf(found.dc / N_BINS - dc), _i ? 0.02 : 0);

    undo_radio_faults(&found, bins, N_BINS);
    fft_forward(ffts, N_BINS, outputs, samples);
    double error = 0, energy = 0;
    for (size_t i = 0; i < N_BINS; i++) {
        error += energy_of(bins[i] - (1 - energy_of(image)) * samples[i]);
        energy += energy_of(samples[i]);
    }
    ck_assert_double_lt(error / energy, 3e-4);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, it_passes_its_flat_part_and_stops_the_rest_wherever_it_has_moved, 0, 40);
    tcase_add_loop_test(tests, dc_and_an_image_are_measured_and_undone, 0, 2);
}
