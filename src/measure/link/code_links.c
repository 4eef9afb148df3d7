/* The links of a block code and of a convolutional one, each over its testbench. */
#include <stdio.h>

#include "base/arith.h"
#include "ldpc/encoder/encoder.h"
#include "measure/link/convolutional_testbench.h"
#include "measure/link/link_driver.h"
#include "measure/link/testbench.h"

enum { MIN_CPU_FRAMES = 64, MIN_GPU_FRAMES = 1024 };

static qcrx_status open_block(void *state, link_facts *facts, const link_setup *setup)
{
    testbench *bench = state;
    TRY(ldpc_encoder_complete(setup->code, setup->log));
    TRY(testbench_open(bench, setup->code, &(testbench_options){.decoder = *setup->decoder}));
    snprintf(facts->code_name, sizeof facts->code_name, "%s", setup->code->name);
    facts->n_message_bits = setup->code->k;
    facts->n_sent_bits = setup->code->n_sent;
    facts->decoder.backend = qcrx_decoder_backend(bench->decoder);
    facts->device_name = qcrx_decoder_device_name(bench->decoder);
    facts->max_frames = bench->capacity_frames;
    facts->min_frames = MIN(testbench_is_gpu(bench) ? MIN_GPU_FRAMES : MIN_CPU_FRAMES, facts->max_frames);
    return QCRX_OK;
}

static void close_block(void *state)
{
    testbench_close(state);
}

static const char *block_warning(const void *state)
{
    return qcrx_decoder_warning(((const testbench *)state)->decoder);
}

static qcrx_status run_block(void *state, const frame_draw *draw, const frame_outcome **outcomes)
{
    testbench *bench = state;
    *outcomes = bench->outcomes;
    return testbench_run(bench, draw);
}

static qcrx_status fetch_block_frame(void *state, const frame_draw *draw, uint8_t *message, int8_t *llr)
{
    const testbench *bench = state;
    TRY(bench->source->draw(bench->state, draw));
    return bench->source->download(bench->state, 1, llr, message);
}

const link_driver block_link = {
    .state_bytes = sizeof(testbench),
    .open = open_block,
    .close = close_block,
    .warning = block_warning,
    .run = run_block,
    .fetch_frame = fetch_block_frame,
};

static qcrx_status open_convolutional(void *state, link_facts *facts, const link_setup *setup)
{
    convolutional_testbench *bench = state;
    TRY(convolutional_testbench_open(bench, setup->code, setup->decoder, 0));
    snprintf(facts->code_name, sizeof facts->code_name, "%s", setup->code->name);
    facts->n_message_bits = bench->code.k;
    facts->n_sent_bits = setup->code->n_sent;
    facts->decoder = bench->decoder.setup.options;
    facts->device_name = bench->decoder.device_name;
    facts->step_frames = COUNTED_STREAM_FRAMES;
    facts->min_frames = facts->max_frames = bench->n_streams * COUNTED_STREAM_FRAMES;
    return QCRX_OK;
}

static void close_convolutional(void *state)
{
    convolutional_testbench_close(state);
}

static const char *convolutional_warning(const void *state)
{
    const char *warning = ((const convolutional_testbench *)state)->decoder.warning;
    return warning[0] ? warning : NULL;
}

/* Streams are cut short only if the first holds all the frames that are wanted. */
static qcrx_status run_convolutional(void *state, const frame_draw *draw, const frame_outcome **outcomes)
{
    convolutional_testbench *bench = state;
    frame_draw each_stream = *draw;
    each_stream.n_frames = MIN(draw->n_frames, COUNTED_STREAM_FRAMES);
    *outcomes = bench->outcomes;
    return convolutional_testbench_run(bench, &each_stream);
}

const link_driver convolutional_link = {
    .state_bytes = sizeof(convolutional_testbench),
    .open = open_convolutional,
    .close = close_convolutional,
    .warning = convolutional_warning,
    .run = run_convolutional,
};
