#include "measure/link/noisy_frames.h"

#include <endian.h>
#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"
#include "measure/link/frame_source_random.h"
#include "measure/link/symbol_channel.h"

enum { CHUNK_FRAMES = 8, CHUNK_BITS = 1024 };

static const uint64_t spread_msb_first = 0x8040201008040201, lowest_of_each_byte = 0x0101010101010101;

static double code_rate(const qcrx_code *code)
{
    return (double)qcrx_code_message_bits(code) / (double)qcrx_code_sent_bits(code);
}

float noise_sigma(const qcrx_code *code, double ebn0_db)
{
    return (float)sqrt(1 / (2 * code_rate(code) * pow(10, ebn0_db / 10)));
}

double shannon_limit_db(const qcrx_code *code)
{
    return 10 * log10((pow(2, 2 * code_rate(code)) - 1) / (2 * code_rate(code)));
}

/* for each bit: llr = noisy_bit_llr(bit, noise, sigma)
 *
 * So that the loop vectorises, one multiplication first spreads each byte of bits into 8 bytes. */
VECTORISED static void add_noise(int8_t *restrict llr, const uint8_t *sent, const float *noise, size_t n_bits,
                                 float sigma)
{
    uint64_t bytes_of_bits[CHUNK_BITS / 8] = {0};
    for (size_t i = 0; i < bytes_for_bits(n_bits); i++)
        bytes_of_bits[i] = htole64(sent[i] * spread_msb_first >> 7 & lowest_of_each_byte);
    for (size_t i = 0; i < n_bits; i++)
        llr[i] = noisy_bit_llr(((const uint8_t *)bytes_of_bits)[i], noise[i], sigma);
}

static void send_plain(int8_t *llr, const uint8_t *sent, size_t n_bits, const frame_draw *draw,
                       uint64_t frame)
{
    for (size_t first = 0; first < n_bits; first += CHUNK_BITS) {
        const size_t count = MIN(CHUNK_BITS, n_bits - first);
        float noise[CHUNK_BITS];
        random_fill_normals_at(noise, count, noise_sequence(draw, frame),
                               (uint32_t)(first / RANDOM_BLOCK_WORDS));
        add_noise(llr + first, sent + first / 8, noise, count, draw->sigma);
    }
}

VECTORISED static void send_symbols(int8_t *llr, const uint8_t *sent, const channel_plan *plan,
                                    random_sequence sequence)
{
    for (uint32_t first = 0; first < plan->n_symbols; first += TILE_SYMBOLS)
        send_tile(llr, sent, plan, sequence, first);
}

void noisy_llr(int8_t *llr, const uint8_t *sent, size_t n_bits, const frame_draw *draw, uint64_t frame)
{
    if (channel_is_plain(&draw->channel)) {
        send_plain(llr, sent, n_bits, draw, frame);
    } else {
        const channel_plan plan = channel_plan_make(&draw->channel, n_bits, draw->sigma);
        send_symbols(llr, sent, &plan, noise_sequence(draw, frame));
    }
}

void random_message(uint8_t *message, size_t n_bits, const frame_draw *draw, uint64_t frame)
{
    for (uint32_t block = 0; block < divide_up(bytes_for_bits(n_bits), RANDOM_BLOCK_BYTES); block++)
        random_message_block(message, (uint32_t)n_bits, draw, frame, block);
}

qcrx_status noisy_frames_draw(uint8_t *messages, int8_t *llr, const qcrx_code *code, const frame_draw *draw)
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
