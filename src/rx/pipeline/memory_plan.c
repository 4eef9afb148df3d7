#include "rx/pipeline/memory_plan.h"

#include <math.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"
#include "rx/dsp/card/card_filter.h"

enum {
    MEGABYTE = 1000 * 1000,
    BLOCKS_PER_WORKER = 4,
    MAX_CODEWORDS = 1 << 15,
    MAX_BORROWING_FRAMES = 1024,
    SUBBAND_ROUNDS = 2,
    ROUNDS_IN_LONE_GROUP = 3,
    USUAL_BLOCK_SAMPLES = 32000,
    USUAL_FRAME_SAMPLES = 48000,
    PAGES_PER_FRAME = 16, /* On average: a frame holds up to twice that, but only until its batch is back. */
};

static const double SAMPLES_SHARE = 0.25, MAX_BLOCKS_SHARE = 0.125;
static const double PINNED_SAMPLES_SHARE = 0.125; /* They lie on the card a second time. */
static const double LEAST_OF_SAMPLES_SHARE = 0.8; /* In a budget that the fewest frames nearly fill. */

/* Much of it is taken at once, used or not, so it is only as large as the rate and the card can use. */
static size_t pinned_budget_bytes(const memory_request *request)
{
    const double by_rate_mb = 2.56 * request->sample_rate_hz / MEGABYTE;
    const double by_card_mb = 4.0 * card_describe(request->front_end).n_sms;
    return (size_t)fmin(fmax(fmin(by_rate_mb, by_card_mb), 128), 448) * MEGABYTE;
}

/* A GPU wants long batches, and a CPU decoder wants its frames still in the cache. */
static size_t default_budget_bytes(const memory_request *request)
{
    if (request->front_end)
        return pinned_budget_bytes(request);
    if (request->on_gpu)
        return MIN(64 + 20 * (size_t)request->n_workers, 512) * MEGABYTE;
    return MIN(10 + 4 * (size_t)request->n_workers, 40) * MEGABYTE;
}

/* A band has many subbands, so each holds only a few rounds of samples, and their frames. */
static double choose_budget_bytes(const memory_request *request, double least_bytes, double samples_share)
{
    const double allowed_bytes =
        (double)(request->budget_bytes > 0 ? request->budget_bytes : default_budget_bytes(request));
    const double rounds_bytes = (double)(SUBBAND_ROUNDS * request->round_samples * request->sample_bytes);
    return fmax(request->round_samples > 0 ? fmin(rounds_bytes / samples_share, allowed_bytes)
                                           : allowed_bytes,
                least_bytes);
}

/* Each group costs the host about as much, however small. So a band's subband that is far too slow to fill
 * the card sends it one group at a time, of several rounds. False if the subband is too fast for that. */
static bool plan_lone_groups(memory_plan *plan, const memory_request *request, size_t min_frames)
{
    const size_t group_samples = ROUNDS_IN_LONE_GROUP * request->round_samples;
    const size_t n_blocks = divide_up(group_samples, USUAL_BLOCK_SAMPLES);
    if (!request->front_end || n_blocks == 0 || n_blocks > MAX_GROUP_BLOCKS || request->budget_bytes > 0)
        return false;
    const size_t n_frames = 2 * (min_frames + group_samples / USUAL_FRAME_SAMPLES);
    *plan = (memory_plan){.backlog_samples = 2 * group_samples,
                          .n_blocks = n_blocks,
                          .n_frames = n_frames,
                          .batch_codewords = n_frames,
                          .n_frame_pages = n_frames * PAGES_PER_FRAME,
                          .n_groups = 1};
    return true;
}

static qcrx_status check_budget(const memory_request *request, double least_bytes)
{
    if (request->budget_bytes > 0 && request->round_samples == 0 &&
        (double)request->budget_bytes < least_bytes)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`memory` of %zu bytes is too small for this signal's queues: give at least %.1fM",
                    request->budget_bytes, ceil(10 * least_bytes / MEGABYTE) / 10);
    return QCRX_OK;
}

/* The least is room for one frame of the largest size. Samples that frames hold get the largest share, as it
 * decides how many long frames the workers can have at once. */
static qcrx_status plan_for_borrowers(memory_plan *plan, const open_waveform *wave,
                                      const memory_request *request)
{
    const double held_share = 0.375, codewords_share = 0.375, backlog_share = 0.125, rest_share = 0.0625;
    const waveform_layout *layout = &wave->layout;
    /* Memory is pooled in proportion to codewords. */
    const size_t memory_bytes =
        divide_up(layout->max_borrowed_bytes + CACHE_LINE_BYTES, layout->max_codewords);
    const size_t codeword_bytes = 2 * (wave->max_sent_bits + wave->max_message_bytes) + memory_bytes;
    const size_t least_held_samples = layout->max_borrowed_samples + layout->max_block_samples;
    const double least_bytes = fmax(fmax((double)(least_held_samples * request->sample_bytes) / held_share,
                                         (double)(layout->max_codewords * codeword_bytes) / codewords_share),
                                    (double)MAX(layout->block_bytes, layout->frame_bytes) / rest_share) +
                               1;
    TRY(check_budget(request, least_bytes));
    const double budget_bytes = request->budget_bytes > 0
                                    ? (double)request->budget_bytes
                                    : fmax((double)default_budget_bytes(request), 2 * least_bytes);
    const size_t rest_bytes = (size_t)(budget_bytes * rest_share);
    const size_t n_codewords = MIN((size_t)(budget_bytes * codewords_share) / codeword_bytes, MAX_CODEWORDS);
    *plan = (memory_plan){
        .backlog_samples = (size_t)(budget_bytes * backlog_share) / request->sample_bytes,
        .n_blocks = MIN(rest_bytes / layout->block_bytes, BLOCKS_PER_WORKER * (size_t)request->n_workers),
        .n_frames = MIN(rest_bytes / layout->frame_bytes, MAX_BORROWING_FRAMES),
        .batch_codewords = divide_up(n_codewords, QCRX_MAX_IN_FLIGHT),
        .n_pooled_codewords = n_codewords,
        .n_pooled_bytes = n_codewords * memory_bytes,
        .lag_samples =
            (size_t)(budget_bytes * held_share) / request->sample_bytes - layout->max_borrowed_samples,
    };
    return QCRX_OK;
}

qcrx_status plan_memory(memory_plan *plan, const open_waveform *wave, const memory_request *request)
{
    *plan = (memory_plan){0};
    if (wave->layout.max_borrowed_samples > 0)
        return plan_for_borrowers(plan, wave, request);
    /* A codeword's LLRs and message lie once in the frame, and once in a batch. */
    const size_t n_codewords = wave->layout.max_codewords;
    const size_t n_pages = request->front_end ? PAGES_PER_FRAME : 0;
    const size_t frame_bytes = n_pages * period_page_bytes() + wave->layout.frame_bytes +
                               2 * n_codewords * (wave->max_sent_bits + wave->max_message_bytes);
    const size_t min_frames = divide_up(QCRX_MAX_IN_FLIGHT, n_codewords); /* A codeword for each batch. */
    if (plan_lone_groups(plan, request, min_frames))
        return QCRX_OK;
    const size_t block_bytes = MAX(wave->layout.block_bytes, 1);
    const size_t min_blocks = request->front_end ? CARD_GROUPS : 1;
    const size_t max_blocks =
        request->front_end ? CARD_GROUPS * MAX_GROUP_BLOCKS : BLOCKS_PER_WORKER * (size_t)request->n_workers;
    const double samples_share = request->front_end ? PINNED_SAMPLES_SHARE : SAMPLES_SHARE;
    const double least_bytes = MAX((double)(min_blocks * block_bytes) / MAX_BLOCKS_SHARE,
                                   (double)(min_frames * frame_bytes) /
                                       (1 - LEAST_OF_SAMPLES_SHARE * samples_share - MAX_BLOCKS_SHARE));
    TRY(check_budget(request, least_bytes));
    const double budget_bytes = choose_budget_bytes(request, least_bytes, samples_share);

    const size_t n_blocks_affordable = (size_t)(budget_bytes * MAX_BLOCKS_SHARE) / block_bytes;
    plan->n_blocks = MIN(n_blocks_affordable, max_blocks);
    const double spare_bytes =
        budget_bytes - (double)(plan->n_blocks * block_bytes + min_frames * frame_bytes);
    const size_t samples_bytes = (size_t)fmin(budget_bytes * samples_share, spare_bytes);
    plan->backlog_samples = divide_up(samples_bytes, request->sample_bytes);
    const size_t frames_bytes = (size_t)budget_bytes - samples_bytes - plan->n_blocks * block_bytes;
    plan->n_frames = MAX(MIN(frames_bytes / frame_bytes, MAX_CODEWORDS / n_codewords), min_frames);
    /* A batch that is demapped on the card takes about as long however many frames it has. */
    plan->batch_codewords = plan->n_frames * n_codewords / (request->front_end ? 3 : QCRX_MAX_IN_FLIGHT);
    if (request->is_model)
        *plan = (memory_plan){.backlog_samples = 1,
                              .n_blocks = min_blocks,
                              .n_frames = min_frames,
                              .batch_codewords = plan->batch_codewords};
    plan->n_groups = CARD_GROUPS;
    plan->n_frame_pages = plan->n_frames * n_pages;
    return QCRX_OK;
}
