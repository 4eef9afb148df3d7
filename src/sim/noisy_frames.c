#include "sim/noisy_frames.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "base/random.h"

enum { CHUNK_FRAMES = 8 };

float noise_sigma(const qcrx_code *code, double ebn0_db)
{
    const double rate = (double)qcrx_code_message_bits(code) / (double)qcrx_code_sent_bits(code);
    return (float)sqrt(1 / (2 * rate * pow(10, ebn0_db / 10)));
}

void noisy_llr(int8_t *llr, const uint8_t *sent, size_t n_bits, const trial_draw *draw, uint64_t frame)
{
    const random_sequence sequence = {draw->seed, frame, 2 * draw->point + 1};
    const float sigma = draw->sigma;
    const float steps_per_unit = 2 * QCRX_LLR_STEPS_PER_UNIT / (sigma * sigma);
    for (size_t first = 0; first < n_bits; first += RANDOM_BLOCK_WORDS) {
        const random_normals noise = random_normal_block(sequence, (uint32_t)(first / RANDOM_BLOCK_WORDS));
        for (size_t i = first; i < MIN(first + RANDOM_BLOCK_WORDS, n_bits); i++) {
            const float received = 1 - 2 * (float)get_bit(sent, i) + sigma * noise.value[i - first];
            llr[i] = (int8_t)lrintf(MAX(-INT8_MAX, MIN(INT8_MAX, received * steps_per_unit)));
        }
    }
}

void random_message(uint8_t *message, size_t n_bits, const trial_draw *draw, uint64_t frame)
{
    const size_t n_bytes = bytes_for_bits(n_bits);
    random_fill_bytes(message, n_bytes, (random_sequence){draw->seed, frame, 2 * draw->point});
    message[n_bytes - 1] &= (uint8_t)(0xFF << (8 * n_bytes - n_bits));
}

qcrx_status noisy_frames_draw(uint8_t *messages, int8_t *llr, const qcrx_code *code, const trial_draw *draw)
{
    const size_t k = qcrx_code_message_bits(code), n_sent = qcrx_code_sent_bits(code);
    const size_t message_bytes = bytes_for_bits(k), sent_bytes = bytes_for_bits(n_sent);
    for (size_t i = 0; i < draw->n_frames; i++)
        random_message(messages + i * message_bytes, k, draw, draw->first_frame + i);

    uint8_t *sent = malloc(CHUNK_FRAMES * sent_bytes);
    qcrx_status status = sent ? QCRX_OK : FAIL_OUT_OF_MEMORY();
    for (size_t first = 0; first < draw->n_frames && status == QCRX_OK; first += CHUNK_FRAMES) {
        const size_t n_frames = MIN(CHUNK_FRAMES, draw->n_frames - first);
        status = qcrx_encode(code, messages + first * message_bytes, n_frames, sent);
        for (size_t i = 0; i < n_frames && status == QCRX_OK; i++)
            noisy_llr(llr + (first + i) * n_sent, sent + i * sent_bytes, n_sent, draw,
                      draw->first_frame + first + i);
    }
    free(sent);
    return status;
}

uint32_t count_bit_errors(const uint8_t *a, const uint8_t *b, size_t n_bytes)
{
    uint32_t n_errors = 0;
    for (size_t i = 0; i < n_bytes; i++)
        if (a[i] != b[i])
            n_errors += (uint32_t)__builtin_popcount(a[i] ^ b[i]);
    return n_errors;
}
