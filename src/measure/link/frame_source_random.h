/* What one random block becomes in a frame. The host and the card share it, so they draw alike. */
#pragma once

#include "base/arith.h"
#include "base/random.h"
#include "measure/link/frame_source.h"

/* A message is the first bytes of sequence 2 * point, with its padding cleared. */
HOST_DEVICE void random_message_block(uint8_t *message, uint32_t n_bits, const frame_draw *draw,
                                      uint64_t frame, uint32_t block)
{
    const random_sequence sequence = {draw->seed, frame, 2 * draw->point};
    const random_words words = random_block(sequence, block);
    for (uint32_t i = 0; i < RANDOM_BLOCK_BYTES; i++) {
        const uint32_t byte = block * RANDOM_BLOCK_BYTES + i;
        if (8 * byte < n_bits)
            message[byte] =
                (uint8_t)(words.word[i / 4] >> 8 * (i % 4) & 0xFF00U >> MIN(n_bits - 8 * byte, 8));
    }
}

/* For BPSK in white noise, bit i of a frame gets Gaussian i of this sequence. */
HOST_DEVICE random_sequence noise_sequence(const frame_draw *draw, uint64_t frame)
{
    const random_sequence sequence = {draw->seed, frame, 2 * draw->point + 1};
    return sequence;
}

/* BPSK through white Gaussian noise: y = +-1 + sigma n, whose exact LLR is 2 y / sigma^2. */
HOST_DEVICE int8_t noisy_bit_llr(unsigned bit, float gaussian, float sigma)
{
    const float steps =
        (1 - 2 * (float)bit + sigma * gaussian) * (2 * QCRX_LLR_STEPS_PER_UNIT / (sigma * sigma));
    return (int8_t)(int)rintf(MAX(-INT8_MAX, MIN(INT8_MAX, steps)));
}

HOST_DEVICE void noisy_llr_block(int8_t *llr, const uint8_t *sent, uint32_t n_bits, const frame_draw *draw,
                                 uint64_t frame, uint32_t block)
{
    const random_normals noise = random_normal_block(noise_sequence(draw, frame), block);
    for (uint32_t i = 0; i < RANDOM_BLOCK_WORDS; i++) {
        const uint32_t bit = block * RANDOM_BLOCK_WORDS + i;
        if (bit < n_bits)
            llr[bit] = noisy_bit_llr(get_bit(sent, bit), noise.value[i], draw->sigma);
    }
}
