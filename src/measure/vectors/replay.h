/* Runs a test vector, and judges it against its manifest. */
#pragma once

#include "base/error.h"
#include "measure/vectors/vector.h"

enum { REPLAY_VERDICT_BYTES = 160 };

typedef struct {
    qcrx_backend backend;
    char device_name[LDPC_DEVICE_NAME_BYTES];
    char warning[ERROR_MESSAGE_BYTES]; /* The decoder's, or empty. */
    uint64_t n_frames, n_good_frames;
    uint64_t n_bits, n_bit_errors; /* Of the expected payload. */
    double info_mbps;

    double ber, fer;
    char fault[REPLAY_VERDICT_BYTES]; /* Empty if it passed. */
} replay_result;

/* With `judges_speed`, the vector is repeated for long enough to time it, and held to its back end's floor.
 */
qcrx_status replay_vector(test_vector *vector, bool judges_speed, replay_result *result);

/* What replay_vector measures with, for each kind of vector. With `timed_s` above 0, they go on to repeat it
 * for that long. */
qcrx_status replay_samples(test_vector *vector, double timed_s, replay_result *result);
qcrx_status replay_llr(const test_vector *vector, double timed_s, replay_result *result);
qcrx_status replay_convolutional(const test_vector *vector, double timed_s, replay_result *result);
qcrx_status replay_nr(const test_vector *vector, double timed_s, replay_result *result);

/* For LLR files. The first counts the next frame and its wrong bits, and returns whether it is right. The
 * second counts what is missing, or too much, at the end. */
bool replay_score_frame(const test_vector *vector, const uint8_t *message, size_t message_bytes,
                        replay_result *result);
void replay_score_length(const test_vector *vector, size_t message_bits, replay_result *result);

void replay_note_backend(replay_result *result, qcrx_backend backend, const char *device_name,
                         const char *warning);
void replay_note_decoder(replay_result *result, const qcrx_decoder *decoder);
ldpc_kernel_choice replay_kernel(bool is_timed);
