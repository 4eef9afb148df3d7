#include "support/hard_decisions.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/random.h"
#include "support/decoding.h"
#include "support/harness.h"

enum {
    N_PATTERNS = 2,
    NOISELESS_DB = 30,
    SHORTEST_CODE_BITS = 500,
    LONG_CODE_BITS = 4000,
    CODES_IN_BATCH = 64
};

static const int magnitudes_steps[] = {1, QCRX_LLR_STEPS_PER_UNIT, 32, INT8_MAX};

/* The share of wrong bits at which the channel's capacity falls to the code's rate. */
static double crossover_at_capacity(const qcrx_code *code)
{
    double low = 0, high = 0.5;
    for (int step = 0; step < 20; step++) {
        const double p = (low + high) / 2, capacity = 1 + p * log2(p) + (1 - p) * log2(1 - p);
        *(capacity > (double)code->k / code->n_sent ? &low : &high) = p;
    }
    return low;
}

/* Turns N_PATTERNS noiseless frames into hard decisions, each with its own pattern of errors. */
static void decide(int8_t *llr, size_t n_sent, double crossover, int magnitude_steps)
{
    for (uint32_t i = 0; i < N_PATTERNS * n_sent; i++) {
        const bool is_wrong =
            random_uniform(random_block((random_sequence){.seed = 2}, i).word[0]) < crossover;
        llr[i] = (int8_t)((llr[i] < 0) != is_wrong ? -magnitude_steps : magnitude_steps);
    }
}

/* Short codes lie far from capacity. */
void mixture_add_hard_decisions(mixture *mix, mixture_part part)
{
    part.n_frames = N_PATTERNS * COUNT_OF(magnitudes_steps);
    part.ebn0_db = NOISELESS_DB;
    mixture_add_part(mix, part);
    const qcrx_code *code = mix->codes[mix->n_codes - 1];
    const double share_of_capacity = code->n_sent > LONG_CODE_BITS ? 0.4 : 0.15;
    for (size_t m = 0; m < COUNT_OF(magnitudes_steps); m++)
        decide(mix->frames[mix->n_codes - 1].llr + m * N_PATTERNS * code->n_sent, code->n_sent,
               share_of_capacity * crossover_at_capacity(code), magnitudes_steps[m]);
}

size_t count_lost_frames(const mixture *mix, const qcrx_decoder *decoder)
{
    size_t n_lost = 0;
    for (size_t c = 0; c < mix->n_codes; c++) {
        const test_frames *own = &mix->frames[c];
        for (size_t i = 0; i < own->n_frames; i++) {
            const size_t at = i * own->message_bytes;
            const bool is_right = memcmp(own->messages + at, own->decoded + at, own->message_bytes) == 0;
            if (is_right && own->results[i].parity_ok)
                continue;
            printf("%s, %u rows, %s: frame %zu, of magnitude %d, is %s after %u iterations; parity %s\n",
                   mix->codes[c]->name, mix->codes[c]->n_block_rows,
                   qcrx_decoder_kernel_name(decoder, mix->decoder_code_of[c]), i,
                   abs(own->llr[i * own->n_sent]), is_right ? "right" : "wrong", own->results[i].n_iterations,
                   own->results[i].parity_ok ? "holds" : "fails");
            n_lost++;
        }
    }
    return n_lost;
}

/* The very shortest codes fail by chance at any crossover. */
static bool is_long_enough(const char *name)
{
    qcrx_code *code = open_code(name);
    const bool is_long = code->n_sent >= SHORTEST_CODE_BITS;
    qcrx_code_close(code);
    return is_long;
}

void assert_every_code_takes_hard_decisions(qcrx_decoder_options options, ldpc_overrides overrides)
{
    size_t n_lost = 0;
    for (size_t i = 0; qcrx_code_builtin_name(i);) {
        mixture mix = {0};
        for (; qcrx_code_builtin_name(i) && mix.n_codes < CODES_IN_BATCH; i++)
            if (is_long_enough(qcrx_code_builtin_name(i)))
                mixture_add_hard_decisions(&mix, (mixture_part){.name = qcrx_code_builtin_name(i)});
        if (mix.n_codes == 0)
            break;
        qcrx_decoder *decoder = mixture_decoder(&mix, options, overrides);
        const qcrx_batch batch = mixture_batch(&mix);
        assert_ok(qcrx_decoder_run(decoder, &batch));
        mixture_collect(&mix);
        n_lost += count_lost_frames(&mix, decoder);
        qcrx_decoder_destroy(decoder);
        mixture_free(&mix);
    }
    ck_assert_uint_eq(n_lost, 0);
}

static test_frames saturated_frames(const qcrx_code *code, double crossover)
{
    test_frames frames = test_frames_make(code, N_PATTERNS, NOISELESS_DB, 1);
    decide(frames.llr, frames.n_sent, crossover, INT8_MAX);
    return frames;
}

/* And a few soft values. */
void assert_hard_decisions_may_have_erasures(qcrx_decoder_options options, ldpc_overrides overrides)
{
    qcrx_code *code = open_code("dvbs2-16200-2/3");
    test_frames frames = saturated_frames(code, 0.015);
    for (size_t i = 0; i < frames.n_frames * frames.n_sent; i++)
        frames.llr[i] = (int8_t)(i % 23 == 0 ? 0 : i % 211 == 0 ? frames.llr[i] / 16 : frames.llr[i]);
    decode_batch(code, test_frames_batch(&frames), options, overrides);
    ck_assert_uint_eq(test_frames_wrong(&frames) + test_frames_failed(&frames), 0);
    test_frames_free(&frames);
    qcrx_code_close(code);
}

/* A posterior that was less than its channel's LLR would give its user a negative extrinsic value. */
void assert_soft_output_has_units_of_hard_decisions(qcrx_decoder_options options, ldpc_overrides overrides)
{
    qcrx_code *code = open_code("dvbs2-16200-2/3");
    test_frames frames = saturated_frames(code, 0.03);
    qcrx_batch batch = test_frames_batch(&frames);
    batch.soft = calloc(frames.n_frames * code->n, sizeof *batch.soft);
    decode_batch(code, batch, options, overrides);
    size_t n_surer = 0;
    for (size_t i = 0; i < code->k; i++)
        n_surer += fabsf(batch.soft[i]) > (float)INT8_MAX / QCRX_LLR_STEPS_PER_UNIT;
    ck_assert_uint_gt(n_surer, code->k * 9 / 10);
    free(batch.soft);
    test_frames_free(&frames);
    qcrx_code_close(code);
}
