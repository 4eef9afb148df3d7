/* Carries out a plan, bit-sliced: each bit of a byte belongs to one of eight frames, so rotating a circulant
 * is only indexing. */
#include "ldpc/encoder/encoder.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"
#include "ldpc/encoder/circulant_ring.h"
#include "ldpc/encoder/dense_part.h"

enum { WORD_BITS = 64, SLOW_DENSE_OUTPUTS = 14000 };

static uint8_t sum_single_bits(const ldpc_term *terms, uint32_t n_terms, const uint8_t *workspace)
{
    uint8_t sum = 0;
    for (uint32_t i = 0; i < n_terms; i++)
        sum ^= workspace[terms[i].block];
    return sum;
}

void ldpc_run_steps(const ldpc_encoder *plan, uint32_t first, uint32_t end, uint8_t *workspace)
{
    const size_t z = plan->z;
    for (const ldpc_step *step = plan->steps + first; step < plan->steps + end; step++) {
        const ldpc_term *terms = plan->terms + step->first_term;
        uint8_t *target = workspace + step->target * z;
        if (z == 1) {
            *target = sum_single_bits(terms, step->n_terms, workspace);
            continue;
        }
        memset(target, 0, z);
        for (uint32_t i = 0; i < step->n_terms; i++)
            ring_add_rotated(target, workspace + terms[i].block * z, terms[i].shift, z);
        for (size_t i = 1; step->accumulate && i < z; i++)
            target[i] ^= target[i - 1];
    }
}

VECTORISED static void run_dense_part(const ldpc_dense_part *dense, const uint8_t *inputs, size_t n_lanes,
                                      uint64_t *packed, uint8_t *workspace)
{
    const size_t n_words = dense->words_per_row;
    for (size_t lane = 0; lane < n_lanes; lane++) {
        memset(packed, 0, n_words * sizeof *packed);
        for (size_t j = 0; j < dense->n_inputs; j++)
            packed[j / WORD_BITS] |= (uint64_t)(inputs[j] >> lane & 1) << j % WORD_BITS;
        for (size_t i = 0; i < dense->n_outputs; i++) {
            uint64_t sum = 0;
            for (size_t word = 0; word < n_words; word++)
                sum ^= dense->rows[i * n_words + word] & packed[word];
            workspace[dense->column_of_output[i]] |= (uint8_t)(__builtin_parityll(sum) << lane);
        }
    }
}

/* Bit j of byte i becomes bit i of byte j, by swapping the off-diagonal squares of side 1, 2 and then 4. */
static uint64_t transpose_bits(uint64_t square)
{
    uint64_t swapped = (square ^ square >> 7) & 0x00AA00AA00AA00AA;
    square ^= swapped ^ swapped << 7;
    swapped = (square ^ square >> 14) & 0x0000CCCC0000CCCC;
    square ^= swapped ^ swapped << 14;
    swapped = (square ^ square >> 28) & 0x00000000F0F0F0F0;
    return square ^ swapped ^ swapped << 28;
}

void ldpc_frames_to_lanes(uint8_t *lanes, const uint8_t *frames, size_t frame_bytes, size_t n_frames)
{
    for (size_t byte = 0; byte < frame_bytes; byte++) {
        uint64_t square = 0;
        for (size_t frame = 0; frame < n_frames; frame++)
            square |= (uint64_t)frames[frame * frame_bytes + byte] << 8 * frame;
        square = transpose_bits(square);
        for (size_t bit = 0; bit < 8; bit++)
            lanes[8 * byte + bit] = (uint8_t)(square >> 8 * (7 - bit));
    }
}

void ldpc_lanes_to_frames(uint8_t *frames, const uint8_t *lanes, size_t frame_bytes, size_t n_frames)
{
    for (size_t byte = 0; byte < frame_bytes; byte++) {
        uint64_t square = 0;
        for (size_t bit = 0; bit < 8; bit++)
            square |= (uint64_t)lanes[8 * byte + bit] << 8 * (7 - bit);
        square = transpose_bits(square);
        for (size_t frame = 0; frame < n_frames; frame++)
            frames[frame * frame_bytes + byte] = (uint8_t)(square >> 8 * frame);
    }
}

typedef struct {
    uint64_t *dense_input;
    uint8_t *workspace;
    uint8_t *lanes; /* The messages, and then the output, in their own order. */
} encoder_buffers;

static void encode_lanes(const qcrx_code *code, const encoder_buffers *buffers, size_t n_lanes)
{
    const ldpc_encoder *plan = code->encoder;
    uint8_t *workspace = buffers->workspace;
    memset(workspace, 0, (size_t)plan->n_blocks * plan->z);
    for (size_t i = 0, k = code->k; i < k; i++)
        workspace[code->column_of_message[i]] = buffers->lanes[i];
    ldpc_run_steps(plan, 0, plan->n_steps_before_dense, workspace);
    run_dense_part(&plan->dense, workspace + code->n, n_lanes, buffers->dense_input, workspace);
    ldpc_run_steps(plan, plan->n_steps_before_dense, plan->n_steps, workspace);
}

static void pick_sent_bits(const qcrx_code *code, const uint8_t *restrict workspace, uint8_t *restrict lanes)
{
    for (size_t column = 0; column < code->n; column++)
        if (code->sent_of_column[column] >= 0)
            lanes[code->sent_of_column[column]] = workspace[column];
}

static void pick_all_bits(const qcrx_code *code, const uint8_t *restrict workspace, uint8_t *restrict lanes)
{
    for (size_t bit = 0; bit < code->n; bit++)
        lanes[bit] = workspace[code->column_of_bit[bit]];
}

qcrx_status ldpc_encoder_complete(const qcrx_code *code, const logger *log)
{
    ldpc_encoder *plan = code->encoder;
    if (plan->dense.n_outputs == 0)
        return QCRX_OK;
    pthread_mutex_lock(&plan->completing);
    if (!plan->dense.rows && plan->dense.n_outputs >= SLOW_DENSE_OUTPUTS)
        log_line(log, "%s: inverting %u dense rows for the encoder, which takes a while", code->name,
                 plan->dense.n_outputs);
    const qcrx_status status = plan->dense.rows ? QCRX_OK : dense_part_invert(plan);
    pthread_mutex_unlock(&plan->completing);
    return status;
}

static qcrx_status encode(const qcrx_code *code, const uint8_t *messages, size_t n_frames, uint8_t *out,
                          bool all_bits)
{
    if (!code || (n_frames > 0 && (!messages || !out)))
        return FAIL(QCRX_ERR_ARGUMENT, "encoding needs a code, messages, and a place for the bits");
    TRY(ldpc_encoder_complete(code, NULL));
    const ldpc_encoder *plan = code->encoder;
    const size_t n_out_bits = all_bits ? code->n : code->n_sent;
    const size_t in_bytes = bytes_for_bits(code->k), out_bytes = bytes_for_bits(n_out_bits);
    const size_t dense_bytes = plan->dense.words_per_row * sizeof(uint64_t);
    const size_t workspace_bytes = (size_t)plan->n_blocks * plan->z;
    void *memory = malloc(dense_bytes + workspace_bytes + 8 * out_bytes);
    if (!memory)
        return FAIL_OUT_OF_MEMORY();
    uint8_t *workspace = (uint8_t *)memory + dense_bytes;
    const encoder_buffers buffers = {memory, workspace, workspace + workspace_bytes};

    for (size_t first = 0; first < n_frames; first += LDPC_LANES) {
        const size_t n_lanes = MIN(LDPC_LANES, n_frames - first);
        ldpc_frames_to_lanes(buffers.lanes, messages + first * in_bytes, in_bytes, n_lanes);
        encode_lanes(code, &buffers, n_lanes);
        (all_bits ? pick_all_bits : pick_sent_bits)(code, workspace, buffers.lanes);
        memset(buffers.lanes + n_out_bits, 0, 8 * out_bytes - n_out_bits);
        ldpc_lanes_to_frames(out + first * out_bytes, buffers.lanes, out_bytes, n_lanes);
    }
    free(memory);
    return QCRX_OK;
}

qcrx_status qcrx_encode(const qcrx_code *code, const uint8_t *messages, size_t n_frames, uint8_t *sent)
{
    return encode(code, messages, n_frames, sent, false);
}

qcrx_status ldpc_encode_codewords(const qcrx_code *code, const uint8_t *messages, size_t n_frames,
                                  uint8_t *codewords)
{
    return encode(code, messages, n_frames, codewords, true);
}
