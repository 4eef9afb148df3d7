#include "support/convolutional_streams.h"

#include <stdlib.h>

#include "base/arith.h"
#include "measure/link/noisy_frames.h"
#include "support/frames.h"
#include "support/harness.h"

void test_streams_make(test_streams *s, const char *name, size_t n_streams, double ebn0_db)
{
    const size_t n_places = n_streams * STREAM_STEPS;
    s->block = open_code(name);
    assert_ok(ldpc_unwrap(&s->code, s->block));
    s->message_bytes = bytes_for_bits(s->code.k);
    s->messages = calloc(n_places, s->message_bytes);
    s->decoded = calloc(n_places, s->message_bytes);
    s->llr = calloc(n_places, s->block->n_sent);
    s->results = calloc(n_places, sizeof *s->results);
    uint8_t *sent = malloc(bytes_for_bits(s->block->n_sent));
    const frame_draw draw = {.seed = 1, .sigma = noise_sigma(s->block, ebn0_db)};
    for (size_t first = 0; first < n_places; first += STREAM_STEPS) {
        convolutional_encoder encoder;
        assert_ok(convolutional_encoder_init(&encoder, &s->code));
        for (size_t at = first; at < first + STREAM_FRAMES + CONVOLUTIONAL_TAIL_FRAMES; at++) {
            if (at < first + STREAM_FRAMES)
                random_message(s->messages + at * s->message_bytes, s->code.k, &draw, at);
            convolutional_encoder_push(&encoder, s->messages + at * s->message_bytes);
            convolutional_encoder_sent_bits(&encoder, sent);
            noisy_llr(s->llr + at * s->block->n_sent, sent, s->block->n_sent, &draw, at);
        }
        convolutional_find_tail(&s->code, s->llr + (first + STREAM_FRAMES) * s->block->n_sent);
        convolutional_encoder_free(&encoder);
    }
    free(sent);
}

void test_streams_free(test_streams *s)
{
    free(s->messages);
    free(s->decoded);
    free(s->llr);
    free(s->results);
    ldpc_unwrapped_free(&s->code);
    qcrx_code_close(s->block);
}

convolutional_setup test_streams_setup(const test_streams *s, size_t n_streams)
{
    convolutional_setup setup = {&s->code, QCRX_DECODER_OPTIONS_INIT, .n_streams = n_streams};
    setup.options.backend = QCRX_BACKEND_CPU;
    setup.options.max_iterations = STREAM_ITERATIONS;
    return setup;
}

void test_streams_decode(test_streams *s, const convolutional_setup *setup)
{
    convolutional_decoder decoder;
    assert_ok(convolutional_decoder_open(&decoder, setup));
    assert_ok(convolutional_decoder_push(
        &decoder, &(convolutional_batch){STREAM_STEPS, s->llr, s->decoded, s->results}, NULL));
    convolutional_decoder_close(&decoder);
}

bool test_streams_is_right(const test_streams *s, size_t frame)
{
    return memcmp(s->decoded + (frame + STREAM_ITERATIONS) * s->message_bytes,
                  s->messages + frame * s->message_bytes, s->message_bytes) == 0;
}
