/* The benchmark from host memory to host memory. */
#include "measure/bench/bench.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/clock.h"
#include "base/error.h"
#include "measure/link/noisy_frames.h"

enum { MAX_HOST_BATCHES = 256, MIN_TIMED_BATCHES = 2 * QCRX_MAX_IN_FLIGHT, N_COPIES = 3 };

/* Batch i reads the LLRs of batch i mod n_batches, and writes to slot i mod QCRX_MAX_IN_FLIGHT. */
typedef struct {
    testbench *bench;
    size_t batch_frames, n_batches;
    size_t message_bytes, n_sent;
    void *llr, *decoded, *results; /* Pinned. */
    uint8_t *sent_messages;
    size_t n_submitted;
} host_run;

static qcrx_status submit_next(host_run *run)
{
    const size_t first_in = run->n_submitted % run->n_batches * run->batch_frames;
    const size_t first_out = run->n_submitted++ % QCRX_MAX_IN_FLIGHT * run->batch_frames;
    qcrx_batch batch = QCRX_BATCH_INIT;
    batch.n_frames = run->batch_frames;
    batch.llr = (int8_t *)run->llr + first_in * run->n_sent;
    batch.messages = (uint8_t *)run->decoded + first_out * run->message_bytes;
    batch.results = (qcrx_frame_result *)run->results + first_out;
    return qcrx_decoder_submit(run->bench->decoder, &batch);
}

/* Keeps the decoder full for at least `min_batches` and `seconds`, and then drains it. */
static qcrx_status run_batches(host_run *run, size_t min_batches, double seconds, double *frames_per_s)
{
    const double start_s = clock_now_s();
    qcrx_status status = QCRX_OK;
    size_t n_in_flight = 0;
    run->n_submitted = 0;
    while (status == QCRX_OK && (run->n_submitted < min_batches || clock_now_s() - start_s < seconds)) {
        status = submit_next(run);
        if (status == QCRX_OK && ++n_in_flight == QCRX_MAX_IN_FLIGHT) {
            status = qcrx_decoder_wait(run->bench->decoder);
            n_in_flight--;
        }
    }
    for (; n_in_flight > 0; n_in_flight--) {
        const qcrx_status waited = qcrx_decoder_wait(run->bench->decoder);
        status = status == QCRX_OK ? waited : status;
    }
    *frames_per_s = (double)(run->n_submitted * run->batch_frames) / (clock_now_s() - start_s);
    return status;
}

static qcrx_status check_last_batches(const host_run *run)
{
    const qcrx_frame_result *results = run->results;
    for (size_t batch = run->n_submitted - QCRX_MAX_IN_FLIGHT; batch < run->n_submitted; batch++)
        for (size_t i = 0; i < run->batch_frames; i++) {
            const size_t in = batch % run->n_batches * run->batch_frames + i;
            const size_t out = batch % QCRX_MAX_IN_FLIGHT * run->batch_frames + i;
            const frame_outcome *resident = &run->bench->outcomes[in];
            const uint32_t n_errors =
                count_bit_errors(run->sent_messages + in * run->message_bytes,
                                 (uint8_t *)run->decoded + out * run->message_bytes, run->message_bytes);
            if (n_errors != resident->n_bit_errors || results[out].parity_ok != resident->result.parity_ok)
                return FAIL(QCRX_ERR_DEVICE, "frame %zu decoded differently from host memory", in);
        }
    return QCRX_OK;
}

static qcrx_status time_copies(const host_run *run, double *frames_per_s)
{
    const testbench *bench = run->bench;
    const size_t n_frames = run->n_batches * run->batch_frames;
    *frames_per_s = NAN;
    for (int i = 0; bench->source->upload && i < N_COPIES; i++) {
        double seconds;
        TRY(bench->source->upload(bench->state, n_frames, run->llr, &seconds));
        *frames_per_s = fmax(*frames_per_s, (double)n_frames / seconds);
    }
    return QCRX_OK;
}

static qcrx_status measure(host_run *run, double seconds, bench_host_rates *rates)
{
    const testbench *bench = run->bench;
    const size_t n_in = run->n_batches * run->batch_frames;
    const size_t n_out = QCRX_MAX_IN_FLIGHT * run->batch_frames;
    TRY(qcrx_decoder_alloc(bench->decoder, &run->llr, n_in * run->n_sent));
    TRY(qcrx_decoder_alloc(bench->decoder, &run->decoded, n_out * run->message_bytes));
    TRY(qcrx_decoder_alloc(bench->decoder, &run->results, n_out * sizeof(qcrx_frame_result)));
    run->sent_messages = malloc(n_in * run->message_bytes);
    if (!run->sent_messages)
        return FAIL_OUT_OF_MEMORY();
    TRY(bench->source->download(bench->state, n_in, run->llr, run->sent_messages));

    TRY(run_batches(run, QCRX_MAX_IN_FLIGHT, 0, &rates->frames_per_s)); /* Warms up every slot. */
    TRY(run_batches(run, MIN_TIMED_BATCHES, seconds, &rates->frames_per_s));
    TRY(check_last_batches(run));
    return time_copies(run, &rates->copied_frames_per_s);
}

qcrx_status bench_host_to_host(testbench *bench, size_t batch_frames, double seconds, bench_host_rates *rates)
{
    host_run run = {
        .bench = bench,
        .batch_frames = batch_frames,
        .n_batches = MIN(bench->capacity_frames / batch_frames, MAX_HOST_BATCHES),
        .message_bytes = bytes_for_bits(qcrx_code_message_bits(bench->code)),
        .n_sent = qcrx_code_sent_bits(bench->code),
    };
    const qcrx_status status = measure(&run, seconds, rates);
    qcrx_decoder_free(bench->decoder, run.llr);
    qcrx_decoder_free(bench->decoder, run.decoded);
    qcrx_decoder_free(bench->decoder, run.results);
    free(run.sent_messages);
    return status;
}
