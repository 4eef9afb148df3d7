#include "rx/band/card/card_bank.h"

#include <stdlib.h>

#include "base/error.h"
#include "rx/band/card/subband_kernels.h"
#include "rx/card/card_arenas.h"

enum {
    MAX_LAUNCH_HOPS = 128, /* About a team for each SM. More would only take memory. */
    MAX_JOBS = 16,         /* Of each kind, between two waits. */
    WORK_PER_BAND_BIN = 4, /* For a hop's subbands, which overlap. */
};

struct card_bank {
    band_grid grid;
    ring_memory ring;
    size_t launch_hops;
    card_queue *queue;
    card_arenas memory;
    uint8_t *raw;
    complex_float *bins, *work;
    mirrored transforms[MAX_JOBS], cuts[MAX_JOBS];
    size_t n_transforms, n_cuts;
};

static size_t work_per_hop(const card_bank *bank)
{
    return WORK_PER_BAND_BIN * bank->grid.n_bins;
}

static void lay_out(card_bank *bank)
{
    arena *on_card = &bank->memory.on_card;
    const size_t n_bins = bank->launch_hops * bank->grid.n_bins;
    bank->raw = arena_take(on_card, n_bins, sample_format_bytes(bank->ring.format));
    bank->bins = arena_take(on_card, n_bins, sizeof *bank->bins);
    bank->work = arena_take(on_card, bank->launch_hops * work_per_hop(bank), sizeof *bank->work);
    for (size_t i = 0; i < MAX_JOBS; i++) {
        bank->transforms[i] = card_arenas_mirror(&bank->memory, sizeof(transform_job));
        bank->cuts[i] = card_arenas_mirror(&bank->memory, sizeof(cut_job));
    }
}

static qcrx_status open_parts(card_bank *bank, card *gpu)
{
    TRY(card_load(gpu, &transform_kernel));
    lay_out(bank);
    TRY(card_arenas_allocate(&bank->memory, gpu));
    lay_out(bank);
    for (size_t i = 0; i < MAX_JOBS; i++)
        fill_taper(((cut_job *)bank->cuts[i].on_host)->taper, &bank->grid);
    return card_queue_open(&bank->queue, gpu);
}

qcrx_status card_bank_create(card_bank **out, card *gpu, const band_grid *grid, const sample_ring *ring)
{
    *out = NULL;
    card_bank *bank = calloc(1, sizeof *bank);
    if (!bank)
        return FAIL_OUT_OF_MEMORY();
    bank->grid = *grid;
    bank->ring = sample_ring_memory(ring);
    bank->launch_hops = divide_up(grid->step_hops, divide_up(grid->step_hops, MAX_LAUNCH_HOPS));
    const qcrx_status status = open_parts(bank, gpu);
    if (status == QCRX_OK)
        *out = bank;
    else
        card_bank_destroy(bank);
    return status;
}

void card_bank_destroy(card_bank *bank)
{
    if (!bank)
        return;
    card_queue_close(bank->queue);
    card_arenas_free(&bank->memory);
    free(bank);
}

qcrx_status card_bank_finish(card_bank *bank)
{
    bank->n_transforms = bank->n_cuts = 0;
    return card_queue_wait(bank->queue);
}

/* A job must stay as it is until the card has read it. The card keeps any failure for the last wait. */
static mirrored take_job(card_bank *bank, const mirrored *jobs, size_t *n_taken)
{
    if (*n_taken == MAX_JOBS)
        (void)card_bank_finish(bank);
    return jobs[(*n_taken)++];
}

static void upload(card_bank *bank, size_t skip, uint64_t first, uint64_t end)
{
    const size_t sample_bytes = sample_format_bytes(bank->ring.format);
    for (size_t count; first < end; first += count, skip += count) {
        const size_t place = first % bank->ring.n_samples;
        count = MIN(end - first, bank->ring.n_samples - place);
        card_copy(bank->queue, bank->raw + skip * sample_bytes, bank->ring.bytes + place * sample_bytes,
                  count * sample_bytes);
    }
}

static void transform(card_bank *bank, const hop_round *round, const radio_faults *faults, uint64_t first_hop,
                      size_t n_hops)
{
    const band_grid *grid = &bank->grid;
    const size_t n_samples = (n_hops - 1) * grid->hop_samples + grid->n_bins;
    const int64_t origin = first_input_of_hop(grid, round, first_hop);
    const size_t run_first = (size_t)MAX((int64_t)round->run_first - origin, 0);
    const size_t run_end = MIN((size_t)((int64_t)round->run_end - origin), n_samples);
    upload(bank, run_first, (uint64_t)(origin + (int64_t)run_first), (uint64_t)(origin + (int64_t)run_end));

    const mirrored job = take_job(bank, bank->transforms, &bank->n_transforms);
    *(transform_job *)job.on_host = (transform_job){
        .samples = {bank->raw, n_samples, sample_format_layout(bank->ring.format),
                    sample_format_is_real(bank->ring.format)},
        .run_first = run_first,
        .run_end = run_end,
        .n_bins = (uint32_t)grid->n_bins,
        .hop_samples = (uint32_t)grid->hop_samples,
        .dc = lane_get(&faults->dc, 0),
        .image = lane_get(&faults->image, 0),
        .bins = bank->bins,
        .work = bank->work,
    };
    card_copy(bank->queue, job.on_card, job.on_host, sizeof(transform_job));
    card_launch(bank->queue, &transform_kernel, n_hops, job.on_card);
}

static subband_job describe_feed(const subband_feed *feed, uint64_t first_hop, size_t first_work)
{
    const subband_shape shape = subband_shape_of(feed->subband);
    const ring_memory ring = sample_ring_memory(feed->ring);
    return (subband_job){
        .shape = shape,
        .first_work = (uint32_t)first_work,
        .ring = (complex_float *)ring.bytes,
        .ring_samples = ring.n_samples,
        .first_place = sample_ring_first_claimed(feed->ring) % ring.n_samples,
        .first_output = ((int64_t)first_hop - (int64_t)feed->first_hop) * shape_hop_outputs(shape),
        .n_outputs = (int64_t)feed->n_outputs,
    };
}

/* Takes as many feeds as fit the work space, which is at least one, and returns how many. */
static size_t cut(card_bank *bank, const subband_feed *feeds, size_t n_feeds, uint64_t first_hop,
                  size_t n_hops)
{
    const mirrored both = take_job(bank, bank->cuts, &bank->n_cuts);
    cut_job *job = both.on_host;
    size_t count = 0;
    for (size_t n_work = 0; count < MIN(n_feeds, MAX_CUT_SUBBANDS); count++) {
        job->subbands[count] = describe_feed(&feeds[count], first_hop, n_work);
        n_work += 2 * (size_t)job->subbands[count].shape.n_bins;
        if (n_work > work_per_hop(bank))
            break;
    }
    job->bins = bank->bins;
    job->work = bank->work;
    job->n_bins = (uint32_t)bank->grid.n_bins;
    job->work_per_hop = (uint32_t)work_per_hop(bank);
    job->n_subbands = (uint32_t)count;
    card_copy(bank->queue, both.on_card, job, offsetof(cut_job, subbands) + count * sizeof(subband_job));
    card_launch(bank->queue, &cut_kernel, n_hops * count, both.on_card);
    return count;
}

void card_bank_start(card_bank *bank, const hop_round *round, const radio_faults *faults)
{
    for (uint64_t hop = round->first_hop; hop < round->end_hop; hop += bank->launch_hops) {
        const size_t n_hops = MIN(bank->launch_hops, round->end_hop - hop);
        transform(bank, round, faults, hop, n_hops);
        for (size_t done = 0; done < round->n_feeds;)
            done += cut(bank, round->feeds + done, round->n_feeds - done, hop, n_hops);
    }
}
