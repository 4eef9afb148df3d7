#include "sim/trial.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/clock.h"
#include "base/error.h"
#include "sim/noisy_frames.h"

enum { MIN_SHARE_FRAMES = 8 }; /* The encoder takes that many at once. */

typedef struct {
    const qcrx_code *code;
    trial_draw draw;
    uint8_t *messages;
    int8_t *llr;
    qcrx_status status;
    pthread_t thread;
    bool has_thread;
} draw_share;

typedef struct {
    trial_setup setup;
    size_t message_bytes, n_sent;
    uint8_t *sent_messages, *decoded;
    int8_t *llr;
    qcrx_frame_result *results;
    draw_share *shares;
} cpu_trial;

static void destroy(void *state)
{
    cpu_trial *trial = state;
    if (!trial)
        return;
    free(trial->sent_messages);
    free(trial->decoded);
    free(trial->llr);
    free(trial->results);
    free(trial->shares);
    free(trial);
}

static qcrx_status create(void **state, const trial_setup *setup)
{
    cpu_trial *trial = calloc(1, sizeof *trial);
    if (!trial)
        return FAIL_OUT_OF_MEMORY();
    trial->setup = *setup;
    trial->message_bytes = bytes_for_bits(qcrx_code_message_bits(setup->code));
    trial->n_sent = qcrx_code_sent_bits(setup->code);
    trial->sent_messages = calloc(setup->capacity_frames, trial->message_bytes);
    trial->decoded = calloc(setup->capacity_frames, trial->message_bytes);
    trial->llr = calloc(setup->capacity_frames, trial->n_sent);
    trial->results = calloc(setup->capacity_frames, sizeof *trial->results);
    trial->shares = calloc(setup->n_threads, sizeof *trial->shares);
    if (!trial->sent_messages || !trial->decoded || !trial->llr || !trial->results || !trial->shares) {
        destroy(trial);
        return FAIL_OUT_OF_MEMORY();
    }
    *state = trial;
    return QCRX_OK;
}

static void *draw_one_share(void *argument)
{
    draw_share *share = argument;
    share->status = noisy_frames_draw(share->messages, share->llr, share->code, &share->draw);
    return NULL;
}

static qcrx_status draw(void *state, const trial_draw *whole)
{
    const cpu_trial *trial = state;
    const size_t share_frames =
        round_up(divide_up(whole->n_frames, trial->setup.n_threads), MIN_SHARE_FRAMES);
    size_t n_shares = 0;
    for (size_t first = 0; first < whole->n_frames; first += share_frames) {
        draw_share *share = &trial->shares[n_shares++];
        *share = (draw_share){.code = trial->setup.code,
                              .draw = *whole,
                              .messages = trial->sent_messages + first * trial->message_bytes,
                              .llr = trial->llr + first * trial->n_sent};
        share->draw.first_frame += first;
        share->draw.n_frames = MIN(share_frames, whole->n_frames - first);
        share->has_thread = first > 0 && pthread_create(&share->thread, NULL, draw_one_share, share) == 0;
    }
    bool all_drawn = true;
    for (draw_share *share = trial->shares; share < trial->shares + n_shares; share++) {
        if (share->has_thread)
            pthread_join(share->thread, NULL);
        else
            draw_one_share(share);
        all_drawn &= share->status == QCRX_OK;
    }
    return all_drawn ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

static qcrx_status decode(void *state, size_t first, size_t n_frames, double *seconds)
{
    const cpu_trial *trial = state;
    qcrx_batch batch = QCRX_BATCH_INIT;
    batch.n_frames = n_frames;
    batch.llr = trial->llr + first * trial->n_sent;
    batch.messages = trial->decoded + first * trial->message_bytes;
    batch.results = trial->results + first;
    const double start_s = clock_now_s();
    TRY(qcrx_decoder_run(trial->setup.decoder, &batch));
    *seconds = clock_now_s() - start_s;
    return QCRX_OK;
}

static qcrx_status count(void *state, size_t n_frames, trial_outcome *outcomes)
{
    const cpu_trial *trial = state;
    for (size_t i = 0, at = 0; i < n_frames; i++, at += trial->message_bytes)
        outcomes[i] = (trial_outcome){
            count_bit_errors(trial->sent_messages + at, trial->decoded + at, trial->message_bytes),
            trial->results[i],
        };
    return QCRX_OK;
}

static qcrx_status download(void *state, size_t n_frames, int8_t *llr, uint8_t *messages)
{
    const cpu_trial *trial = state;
    memcpy(llr, trial->llr, n_frames * trial->n_sent);
    memcpy(messages, trial->sent_messages, n_frames * trial->message_bytes);
    return QCRX_OK;
}

const trial_backend trial_cpu_backend = {create, destroy, draw, decode, count, download, NULL};
