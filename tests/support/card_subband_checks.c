/* The subbands that the card cuts, against the host's. */
#include <stdlib.h>

#include "base/random.h"
#include "rx/band/card/card_bank.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/fft_bank.h"
#include "support/card_checks.h"
#include "support/harness.h"

enum { N_SUBBANDS = 6, N_HOPS = 3, RUN_FIRST = 65000 }; /* The samples wrap round their ring. */

/* As shares of the band. Their sizes have every radix, and together they need two launches. */
static const double flat_widths[N_SUBBANDS] = {0.001, 0.04, 0.11, 0.4, 0.99, 0.55};

static const struct {
    double sample_rate_hz;
    sample_format format;
} cases[] = {{1e6, SAMPLE_CI8}, {4e6, SAMPLE_CF32}, {1e8, SAMPLE_CI16}};

static doorbell unheard;

static sample_ring *make_ring(card *gpu, sample_format format, size_t n_samples)
{
    sample_ring *ring = NULL;
    const sample_ring_setup setup = {.format = format,
                                     .backlog_samples = 1,
                                     .max_claimed_samples = n_samples,
                                     .has_room = &unheard,
                                     .pinned_for = gpu};
    assert_ok(sample_ring_create(&ring, &setup));
    sample_ring_commit(ring, RUN_FIRST);
    sample_ring_advance(ring, RUN_FIRST);
    ck_assert(sample_ring_claim(ring, n_samples));
    return ring;
}

static void fill_with_noise(sample_ring *ring, sample_format format, size_t n_samples)
{
    float complex *noise = fft_buffer(n_samples), *raw = fft_buffer(n_samples);
    random_fill_normals((float *)noise, 2 * n_samples, (random_sequence){.seed = 1});
    for (size_t i = 0; i < n_samples; i++)
        noise[i] *= 0.2f;
    noise[77] = format == SAMPLE_CF32 ? NAN : 0;
    samples_from_cf32(raw, noise, n_samples, format);
    sample_ring_store(ring, 0, raw, n_samples);
    free(noise);
    free(raw);
}

static void compare_hop(const band_grid *grid, const hop_round *round, uint64_t hop,
                        const float complex *bins)
{
    float complex *work = fft_buffer(grid->n_bins), *out = fft_buffer(grid->n_bins);
    for (const subband_feed *feed = round->feeds; feed < round->feeds + round->n_feeds; feed++) {
        if (hop < feed->first_hop)
            continue;
        const size_t skip = (hop - feed->first_hop) * subband_hop_outputs(feed->subband);
        const size_t n_outputs = MIN(subband_hop_outputs(feed->subband), feed->n_outputs - skip);
        const float complex *expected = subband_cut(feed->subband, bins, work, out);
        sample_ring_convert(feed->ring, RUN_FIRST + skip, n_outputs, work);
        double error = 0, energy = 0;
        for (size_t i = 0; i < n_outputs; i++) {
            error += energy_of(work[i] - expected[i]);
            energy += energy_of(expected[i]);
        }
        ck_assert_double_lt(error / energy, 1e-10);
    }
    free(work);
    free(out);
}

static void compare_with_host(const band_grid *grid, const sample_ring *raw, const hop_round *round,
                              const radio_faults *faults)
{
    fft_bank *ffts = fft_bank_create(grid->n_bins);
    float complex *samples = fft_buffer(grid->n_bins), *bins = fft_buffer(grid->n_bins);
    for (uint64_t hop = 0; hop < N_HOPS; hop++) {
        const uint64_t origin = (uint64_t)first_input_of_hop(grid, round, hop);
        sample_ring_convert(raw, origin, grid->n_bins, samples);
        for (size_t i = 0; i < grid->n_bins; i++)
            samples[i] = origin + i >= round->run_first && origin + i < round->run_end ? samples[i] : 0;
        fft_forward(ffts, grid->n_bins, samples, bins);
        undo_radio_faults(faults, bins, grid->n_bins);
        compare_hop(grid, round, hop, bins);
    }
    free(samples);
    free(bins);
    fft_bank_destroy(ffts);
}

START_TEST(subbands_are_the_hosts)
{
    card *gpu = NULL;
    assert_ok(card_open(&gpu, tested_card.driver, 0));
    doorbell_init(&unheard, NULL);
    const band_grid grid = band_grid_for(cases[_i].sample_rate_hz, 0);
    const size_t n_samples = N_HOPS * grid.hop_samples - grid.hop_samples / 3;
    sample_ring *raw = make_ring(gpu, cases[_i].format, n_samples + grid.n_bins);
    fill_with_noise(raw, cases[_i].format, n_samples + grid.n_bins);

    subband *subbands[N_SUBBANDS];
    subband_feed feeds[N_SUBBANDS];
    for (size_t i = 0; i < N_SUBBANDS; i++) {
        const double centre_hz = (0.19 * (double)i - 0.49) * grid.sample_rate_hz;
        subbands[i] = subband_create(&grid, centre_hz, flat_widths[i] * grid.sample_rate_hz);
        subband_follow(subbands[i], centre_hz - 0.02 * grid.sample_rate_hz);
        const size_t n_outputs = (N_HOPS - i % 2) * subband_hop_outputs(subbands[i]) - 9;
        feeds[i] = (subband_feed){subbands[i], make_ring(gpu, SAMPLE_CF32, n_outputs), i % 2, n_outputs};
    }
    const hop_round round = {RUN_FIRST, RUN_FIRST + n_samples, 0, N_HOPS, feeds, .n_feeds = N_SUBBANDS};
    const radio_faults faults = {30 - 20 * I, 0.03f + 0.05f * I};
    card_bank *bank = NULL;
    assert_ok(card_bank_create(&bank, gpu, &grid, raw));
    card_bank_start(bank, &round, &faults);
    assert_ok(card_bank_finish(bank));
    compare_with_host(&grid, raw, &round, &faults);

    card_bank_destroy(bank);
    for (size_t i = 0; i < N_SUBBANDS; i++) {
        sample_ring_destroy(feeds[i].ring);
        subband_destroy(subbands[i]);
    }
    sample_ring_destroy(raw);
    doorbell_release(&unheard);
    card_close(gpu);
}
END_TEST

void add_subband_checks(TCase *tests)
{
    tcase_add_loop_test(tests, subbands_are_the_hosts, 0, tested_card.is_slow ? 1 : COUNT_OF(cases));
}
