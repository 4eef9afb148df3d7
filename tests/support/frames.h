/* Seeded noisy frames of one code, with room for what a decoder makes of them. A failure ends the test. */
#pragma once

#include "qcrx/decoder.h"

typedef struct {
    size_t n_frames;
    size_t message_bytes, n_sent; /* Of one frame. */
    uint8_t *messages;            /* As sent. */
    int8_t *llr;
    uint8_t *decoded;
    qcrx_frame_result *results;
} test_frames;

qcrx_code *open_code(const char *name_or_path);

/* Random messages, as BPSK through white noise. Frame i depends on the seed and i alone. */
test_frames test_frames_make(const qcrx_code *code, size_t n_frames, double ebn0_db, uint64_t seed);
void test_frames_free(test_frames *frames);

qcrx_batch test_frames_batch(const test_frames *frames); /* From llr to decoded and results. */
size_t test_frames_wrong(const test_frames *frames);     /* How many decoded messages are not those sent. */
size_t test_frames_failed(const test_frames *frames);    /* How many results lack parity_ok. */
