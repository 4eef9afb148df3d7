#include "support/frames.h"

#include <stdlib.h>

#include "base/arith.h"
#include "measure/link/noisy_frames.h"
#include "support/harness.h"

qcrx_code *open_code(const char *name_or_path)
{
    qcrx_code *code;
    assert_ok(qcrx_code_open(&code, name_or_path, NULL));
    return code;
}

test_frames test_frames_make(const qcrx_code *code, size_t n_frames, double ebn0_db, uint64_t seed)
{
    test_frames frames = {
        .n_frames = n_frames,
        .message_bytes = bytes_for_bits(qcrx_code_message_bits(code)),
        .n_sent = qcrx_code_sent_bits(code),
    };
    frames.messages = calloc(n_frames, frames.message_bytes);
    frames.llr = calloc(n_frames, frames.n_sent);
    frames.decoded = calloc(n_frames, frames.message_bytes);
    frames.results = calloc(n_frames, sizeof *frames.results);
    ck_assert(frames.messages && frames.llr && frames.decoded && frames.results);

    const frame_draw draw = {.seed = seed, .sigma = noise_sigma(code, ebn0_db), .n_frames = n_frames};
    assert_ok(noisy_frames_draw(frames.messages, frames.llr, code, &draw));
    return frames;
}

void test_frames_free(test_frames *frames)
{
    free(frames->messages);
    free(frames->llr);
    free(frames->decoded);
    free(frames->results);
}

qcrx_batch test_frames_batch(const test_frames *frames)
{
    qcrx_batch batch = QCRX_BATCH_INIT;
    batch.n_frames = frames->n_frames;
    batch.llr = frames->llr;
    batch.messages = frames->decoded;
    batch.results = frames->results;
    return batch;
}

size_t test_frames_wrong(const test_frames *frames)
{
    size_t n_wrong = 0;
    for (size_t at = 0; at < frames->n_frames * frames->message_bytes; at += frames->message_bytes)
        n_wrong += memcmp(frames->messages + at, frames->decoded + at, frames->message_bytes) != 0;
    return n_wrong;
}

size_t test_frames_failed(const test_frames *frames)
{
    size_t n_failed = 0;
    for (size_t i = 0; i < frames->n_frames; i++)
        n_failed += !frames->results[i].parity_ok;
    return n_failed;
}
