#include "ldpc_cpu/frame_decoder.h"

#include "base/bytes.h"
#include "ldpc_cpu/hard_decisions.h"

enum { EASY_FRAME_ITERATIONS = 3 };

typedef struct {
    const ldpc_frame_decoder *decoder;
    const qcrx_decoder_options *options;
    uint32_t max_iterations;
    const int8_t *llr;
    void *workspace;
    int8_t *resized_llr;
    float gain; /* Of the LLRs that are loaded. */
} frame_run;

/* Only a frame that proves difficult is looked at, so that easy ones pay nothing. */
static void restart_if_hard_decisions(frame_run *run)
{
    const float gain = ldpc_resize_hard_decisions(run->resized_llr, run->llr, &run->decoder->code);
    if (gain > 0) {
        run->gain = gain;
        run->decoder->engine->load(&run->decoder->plans[LDPC_MIN_SUM], run->workspace, run->resized_llr);
    }
}

static qcrx_frame_result run_rule(frame_run *run, ldpc_rule rule)
{
    const qcrx_decoder_options *options = run->options;
    const ldpc_engine *engine = run->decoder->engine;
    const ldpc_plan *plan = &run->decoder->plans[rule];
    const bool may_restart = rule == LDPC_MIN_SUM && ldpc_tunes_min_sum(options) &&
                             run->max_iterations > 2 * EASY_FRAME_ITERATIONS;
    qcrx_frame_result result = {0};
    run->gain = 1;
    engine->load(plan, run->workspace, run->llr);
    while (!result.parity_ok && result.n_iterations < run->max_iterations) {
        if (may_restart && result.n_iterations == EASY_FRAME_ITERATIONS &&
            !(options->no_early_stop && engine->parity_holds(plan, run->workspace)))
            restart_if_hard_decisions(run);
        engine->iterate(plan, run->workspace, rule);
        if (++result.n_iterations == run->max_iterations || !options->no_early_stop)
            result.parity_ok = engine->parity_holds(plan, run->workspace);
    }
    return result;
}

static size_t llr_room_bytes(const ldpc_frame_decoder *decoder)
{
    return round_up(decoder->code.n_sent, LDPC_MAX_VECTOR_BYTES);
}

size_t ldpc_frame_workspace_bytes(const ldpc_frame_decoder *decoder)
{
    const size_t engine_bytes =
        MAX(decoder->plans[LDPC_MIN_SUM].workspace_bytes, decoder->plans[LDPC_SUM_PRODUCT].workspace_bytes);
    return llr_room_bytes(decoder) + round_up(engine_bytes, LDPC_MAX_VECTOR_BYTES);
}

void ldpc_decode_frame(const ldpc_frame_decoder *decoder, const qcrx_decoder_options *options,
                       uint8_t *workspace, const qcrx_batch *frame)
{
    frame_run run = {decoder,
                     options,
                     frame->max_iterations,
                     frame->llr,
                     workspace + llr_room_bytes(decoder),
                     (int8_t *)workspace,
                     1};
    ldpc_rule rule = options->algorithm == QCRX_ALGORITHM_SUM_PRODUCT ? LDPC_SUM_PRODUCT : LDPC_MIN_SUM;
    qcrx_frame_result result = run_rule(&run, rule);
    if (!result.parity_ok && options->algorithm == QCRX_ALGORITHM_AUTO) {
        const uint16_t n_min_sum_iterations = result.n_iterations;
        rule = LDPC_SUM_PRODUCT;
        result = run_rule(&run, rule);
        result.n_iterations += n_min_sum_iterations;
    }
    /* Silence satisfies every check, but has failed. */
    result.parity_ok = result.parity_ok && !all_zero(frame->llr, decoder->code.n_sent);
    decoder->engine->store(&decoder->plans[rule], run.workspace, frame->messages, frame->soft);
    for (uint32_t i = 0; frame->soft && run.gain != 1 && i < decoder->code.n; i++)
        frame->soft[i] /= run.gain;
    *frame->results = result;
}
