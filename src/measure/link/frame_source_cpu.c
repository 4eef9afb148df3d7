#include "measure/link/frame_source.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/parallel.h"
#include "measure/link/noisy_frames.h"

enum { MIN_SHARE_FRAMES = 8 }; /* The encoder takes that many at once. */

typedef struct {
    frame_source_setup setup;
    size_t message_bytes, n_sent;
    uint8_t *sent_messages, *decoded;
    int8_t *llr;
    qcrx_frame_result *results;
    float *soft;
} cpu_source;

static void destroy(void *state)
{
    cpu_source *source = state;
    if (!source)
        return;
    free(source->sent_messages);
    free(source->decoded);
    free(source->llr);
    free(source->results);
    free(source->soft);
    free(source);
}

static qcrx_status create(void **state, const frame_source_setup *setup)
{
    cpu_source *source = calloc(1, sizeof *source);
    if (!source)
        return FAIL_OUT_OF_MEMORY();
    source->setup = *setup;
    source->message_bytes = bytes_for_bits(qcrx_code_message_bits(setup->code));
    source->n_sent = qcrx_code_sent_bits(setup->code);
    source->sent_messages = calloc(setup->capacity_frames, source->message_bytes);
    source->decoded = calloc(setup->capacity_frames, source->message_bytes);
    source->llr = calloc(setup->capacity_frames, source->n_sent);
    source->results = calloc(setup->capacity_frames, sizeof *source->results);
    if (!source->sent_messages || !source->decoded || !source->llr || !source->results) {
        destroy(source);
        return FAIL_OUT_OF_MEMORY();
    }
    *state = source;
    return QCRX_OK;
}

typedef struct {
    const cpu_source *source;
    const frame_draw *whole;
    size_t share_frames;
    atomic_bool failed;
} shared_draw;

static void draw_share(void *context, size_t share)
{
    shared_draw *shared = context;
    const cpu_source *source = shared->source;
    const size_t first = share * shared->share_frames;
    frame_draw part = *shared->whole;
    part.first_frame += first;
    part.n_frames = MIN(shared->share_frames, part.n_frames - first);
    if (noisy_frames_draw(source->sent_messages + first * source->message_bytes,
                          source->llr + first * source->n_sent, source->setup.code, &part) != QCRX_OK)
        shared->failed = true;
}

static qcrx_status draw(void *state, const frame_draw *whole)
{
    const cpu_source *source = state;
    const unsigned n_threads = source->setup.n_threads;
    const size_t share_frames = round_up(MAX(divide_up(whole->n_frames, n_threads), 1), MIN_SHARE_FRAMES);
    shared_draw shared = {source, whole, share_frames, false};
    parallel_for(divide_up(whole->n_frames, share_frames), n_threads, draw_share, &shared);
    return shared.failed ? FAIL_OUT_OF_MEMORY() : QCRX_OK;
}

static qcrx_status decode(void *state, size_t first, size_t n_frames, double *seconds)
{
    const cpu_source *source = state;
    qcrx_batch batch = QCRX_BATCH_INIT;
    batch.n_frames = n_frames;
    batch.llr = source->llr + first * source->n_sent;
    batch.messages = source->decoded + first * source->message_bytes;
    batch.results = source->results + first;
    batch.soft = source->soft;
    const double start_s = clock_now_s();
    TRY(qcrx_decoder_run(source->setup.decoder, &batch));
    *seconds = clock_now_s() - start_s;
    return QCRX_OK;
}

static qcrx_status count(void *state, size_t n_frames, frame_outcome *outcomes)
{
    const cpu_source *source = state;
    for (size_t i = 0, at = 0; i < n_frames; i++, at += source->message_bytes)
        outcomes[i] = (frame_outcome){
            .n_bit_errors =
                count_bit_errors(source->sent_messages + at, source->decoded + at, source->message_bytes),
            .result = source->results[i],
        };
    return QCRX_OK;
}

static qcrx_status download(void *state, size_t n_frames, int8_t *llr, uint8_t *messages)
{
    const cpu_source *source = state;
    memcpy(llr, source->llr, n_frames * source->n_sent);
    memcpy(messages, source->sent_messages, n_frames * source->message_bytes);
    return QCRX_OK;
}

static qcrx_status add_soft_output(void *state, size_t max_batch_frames)
{
    cpu_source *source = state;
    source->soft = calloc(max_batch_frames * qcrx_code_codeword_bits(source->setup.code), sizeof(float));
    return source->soft ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

const frame_source_backend cpu_frame_source = {
    .create = create,
    .destroy = destroy,
    .draw = draw,
    .decode = decode,
    .count = count,
    .download = download,
    .add_soft_output = add_soft_output,
};
