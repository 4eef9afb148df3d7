#include "rx/band/filter_bank.h"

#include <fftw3.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"
#include "rx/band/card/card_bank.h"
#include "rx/dsp/fft_bank.h"
#include "rx/pipeline/threads/work_sharing.h"

enum { LEAST_SHARE_SAMPLES = 1 << 16 }; /* Fewer are not worth waking a worker for. */

static const double FAULTS_KEPT = 0.98; /* From one step to the next. */

typedef struct {
    float complex *samples, *bins, *outputs;
} share_buffers;

/* Each hop that the survey sees has one, so that they are summed in one order whoever made them. */
typedef struct {
    float *powers;
    fault_evidence evidence;
    bool is_filled;
} periodogram;

struct filter_bank {
    filter_bank_setup setup;
    card_bank *on_card; /* NULL without a card. */
    bool is_card_busy;
    fftwf_plan forward;
    size_t n_shares;
    share_buffers shares[MAX_SHARES];
    periodogram periodograms[BAND_MAX_SPECTRA];
    float *mean_powers;
    fault_evidence evidence;
    radio_faults faults;

    const hop_round *round;
    atomic_uint_least64_t next_hop;
};

static size_t count_periodograms(const band_grid *grid)
{
    return divide_up(grid->step_hops, grid->hops_per_spectrum);
}

static bool allocate(filter_bank *bank)
{
    const band_grid *grid = &bank->setup.grid;
    for (share_buffers *share = bank->shares; share < bank->shares + bank->n_shares; share++) {
        *share =
            (share_buffers){fft_buffer(grid->n_bins), fft_buffer(grid->n_bins), fft_buffer(grid->n_bins)};
        if (!share->samples || !share->bins || !share->outputs)
            return false;
    }
    bank->mean_powers = malloc((1 + count_periodograms(grid)) * grid->n_bins * sizeof(float));
    if (!bank->mean_powers)
        return false;
    for (size_t i = 0; i < count_periodograms(grid); i++)
        bank->periodograms[i].powers = bank->mean_powers + (1 + i) * grid->n_bins;
    bank->forward = fftwf_plan_dft_1d((int)grid->n_bins, bank->shares->samples, bank->shares->bins,
                                      FFTW_FORWARD, FFTW_ESTIMATE);
    return bank->forward;
}

static qcrx_status open_parts(filter_bank *bank)
{
    const filter_bank_setup *setup = &bank->setup;
    fftwf_make_planner_thread_safe();
    if (!allocate(bank))
        return FAIL_OUT_OF_MEMORY();
    return setup->gpu ? card_bank_create(&bank->on_card, setup->gpu, &setup->grid, setup->ring) : QCRX_OK;
}

qcrx_status filter_bank_create(filter_bank **out, const filter_bank_setup *setup)
{
    filter_bank *bank = calloc(1, sizeof *bank);
    if (!bank)
        return FAIL_OUT_OF_MEMORY();
    bank->setup = *setup;
    bank->n_shares = MIN(setup->n_workers, MAX_SHARES);
    const qcrx_status status = open_parts(bank);
    if (status == QCRX_OK)
        *out = bank;
    else
        filter_bank_destroy(bank);
    return status;
}

void filter_bank_destroy(filter_bank *bank)
{
    if (!bank)
        return;
    card_bank_destroy(bank->on_card);
    if (bank->forward)
        fftwf_destroy_plan(bank->forward);
    for (share_buffers *share = bank->shares; share < bank->shares + bank->n_shares; share++) {
        free(share->samples);
        free(share->bins);
        free(share->outputs);
    }
    free(bank->mean_powers);
    free(bank);
}

void filter_bank_reset(filter_bank *bank)
{
    bank->evidence = (fault_evidence){0};
    bank->faults = (radio_faults){0};
}

/* One hop. */

/* Returns how many of the hop's own samples were not finite. */
static size_t transform(const filter_bank *bank, const hop_round *round, uint64_t hop,
                        const share_buffers *share)
{
    const band_grid *grid = &bank->setup.grid;
    const int64_t origin = first_input_of_hop(grid, round, hop);
    const uint64_t first = (uint64_t)MAX(origin, (int64_t)round->run_first);
    const uint64_t end = MIN((uint64_t)(origin + (int64_t)grid->n_bins), round->run_end);
    float complex *samples = share->samples + ((int64_t)first - origin);
    if (end - first < grid->n_bins)
        memset(share->samples, 0, grid->n_bins * sizeof *samples);
    const size_t n_invalid = sample_ring_convert(bank->setup.ring, first, end - first, samples);
    fftwf_execute_dft(bank->forward, share->samples, share->bins);
    if (n_invalid == 0)
        return 0;
    const uint64_t own = round->run_first + hop * grid->hop_samples;
    return sample_ring_convert(bank->setup.ring, own, MIN(grid->hop_samples, end - own), share->samples);
}

/* Hann's window is three taps across the bins. */
static inline float windowed_power(const float *below, const float *bin, const float *above)
{
    const float real = bin[0] - 0.5f * (below[0] + above[0]),
                imaginary = bin[1] - 0.5f * (below[1] + above[1]);
    return real * real + imaginary * imaginary;
}

VECTORISED static void take_periodogram(const float *bins, size_t n_bins, float *restrict powers)
{
    const float *last = bins + 2 * (n_bins - 1);
    powers[0] = windowed_power(last, bins, bins + 2);
    for (size_t i = 1; i + 1 < n_bins; i++)
        powers[i] = windowed_power(bins + 2 * i - 2, bins + 2 * i, bins + 2 * i + 2);
    powers[n_bins - 1] = windowed_power(last - 2, last, bins);
}

/* NULL unless the survey sees the hop. The edge of a run would splatter over the whole spectrum. */
static periodogram *periodogram_of(filter_bank *bank, const hop_round *round, uint64_t hop)
{
    const band_grid *grid = &bank->setup.grid;
    const size_t place = round->n_earlier_in_step + (size_t)(hop - round->first_hop);
    const bool is_whole =
        hop > 0 && (uint64_t)first_input_of_hop(grid, round, hop) + grid->n_bins <= round->run_end;
    return round->are_new && is_whole && place % grid->hops_per_spectrum == 0
               ? &bank->periodograms[place / grid->hops_per_spectrum]
               : NULL;
}

static void feed_subband(const subband_feed *feed, uint64_t hop, const share_buffers *share)
{
    const size_t hop_outputs = subband_hop_outputs(feed->subband),
                 skip = (hop - feed->first_hop) * hop_outputs;
    if (hop >= feed->first_hop && skip < feed->n_outputs)
        sample_ring_store(feed->ring, skip,
                          subband_cut(feed->subband, share->bins, share->samples, share->outputs),
                          MIN(hop_outputs, feed->n_outputs - skip));
}

/* Returns how many of its samples were not finite. */
static size_t run_hop(filter_bank *bank, uint64_t hop, const share_buffers *share)
{
    const hop_round *round = bank->round;
    const band_grid *grid = &bank->setup.grid;
    periodogram *seen = periodogram_of(bank, round, hop);
    if (!seen && round->n_feeds == 0) {
        const uint64_t own = round->run_first + hop * grid->hop_samples;
        return sample_ring_count_invalid(bank->setup.ring, own, MIN(grid->hop_samples, round->run_end - own),
                                         share->samples);
    }
    const size_t n_invalid = transform(bank, round, hop, share);
    if (seen)
        seen->evidence = gather_fault_evidence(share->bins, grid->n_bins);
    undo_radio_faults(&bank->faults, share->bins, grid->n_bins);
    if (seen) {
        take_periodogram((const float *)share->bins, grid->n_bins, seen->powers);
        seen->is_filled = seen->evidence.n_transforms > 0;
    }
    for (size_t i = 0; i < round->n_feeds; i++)
        feed_subband(&round->feeds[i], hop, share);
    return n_invalid;
}

/* Rounds and steps. */

static void run_share(void *job, size_t share, bool is_callers)
{
    (void)is_callers;
    filter_bank *bank = job;
    scoreboard *board = bank->setup.board;
    const double began_s = stage_begin(board);
    size_t n_invalid = 0;
    for (uint64_t hop; (hop = bank->next_hop++) < bank->round->end_hop;)
        n_invalid += run_hop(bank, hop, &bank->shares[share]);
    stage_end(board, STAGE_FRONT, began_s);
    if (n_invalid > 0 && bank->round->are_new) {
        scoreboard_lock(board)->n_samples_invalid += n_invalid;
        scoreboard_unlock(board);
    }
}

static void run_on_host(filter_bank *bank, const hop_round *round)
{
    const band_grid *grid = &bank->setup.grid;
    const size_t n_hops =
        (round->end_hop - round->first_hop) / (round->n_feeds > 0 ? 1 : grid->hops_per_spectrum);
    bank->round = round;
    bank->next_hop = round->first_hop;
    share_work(bank->setup.workers, MIN(MAX(n_hops * grid->n_bins / LEAST_SHARE_SAMPLES, 1), bank->n_shares),
               run_share, bank);
}

void filter_bank_start(filter_bank *bank, const hop_round *round)
{
    hop_round on_host = *round;
    bank->is_card_busy = bank->on_card && round->n_feeds > 0;
    if (bank->is_card_busy) {
        card_bank_start(bank->on_card, round, &bank->faults);
        on_host.n_feeds = 0;
    }
    if (on_host.are_new || on_host.n_feeds > 0)
        run_on_host(bank, &on_host);
}

qcrx_status filter_bank_finish(filter_bank *bank)
{
    return bank->is_card_busy ? card_bank_finish(bank->on_card) : QCRX_OK;
}

void filter_bank_prime(filter_bank *bank, const hop_round *round)
{
    const size_t n_bins = bank->setup.grid.n_bins;
    transform(bank, round, round->first_hop, bank->shares);
    bank->evidence = gather_fault_evidence(bank->shares->bins, n_bins);
    bank->faults = estimate_radio_faults(&bank->evidence, n_bins);
}

VECTORISED static void add_scaled_powers(const float *powers, float scale, size_t n_bins, float *restrict sum)
{
    for (size_t i = 0; i < n_bins; i++)
        sum[i] += scale * powers[i];
}

size_t filter_bank_end_step(filter_bank *bank, const float **powers)
{
    const size_t n_bins = bank->setup.grid.n_bins;
    size_t n_spectra = 0;
    for (size_t i = 0; i < BAND_MAX_SPECTRA; i++)
        n_spectra += bank->periodograms[i].is_filled;
    memset(bank->mean_powers, 0, n_bins * sizeof *bank->mean_powers);
    double kept = FAULTS_KEPT;
    for (periodogram *each = bank->periodograms; each < bank->periodograms + BAND_MAX_SPECTRA; each++) {
        if (!each->is_filled)
            continue;
        add_scaled_powers(each->powers, 1 / (float)n_spectra, n_bins, bank->mean_powers);
        add_fault_evidence(&bank->evidence, kept, &each->evidence);
        each->is_filled = false;
        kept = 1;
    }
    bank->faults = estimate_radio_faults(&bank->evidence, n_bins);
    *powers = bank->mean_powers;
    return n_spectra;
}
