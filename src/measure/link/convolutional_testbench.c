#include "measure/link/convolutional_testbench.h"

#include <math.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/parallel.h"
#include "measure/link/noisy_frames.h"

enum {
    UNCOUNTED_FRAMES = 8,
    MAX_STEPS = 64, /* Of one push, which also has at most this many LLRs: */
    MAX_PUSH_LLRS = 128 << 20,
    DRAWS_PER_STREAM = 2048,
};
_Static_assert(UNCOUNTED_FRAMES + COUNTED_STREAM_FRAMES + CONVOLUTIONAL_MAX_ITERATIONS <= DRAWS_PER_STREAM,
               "streams must not share draws");

typedef struct stream_source {
    convolutional_encoder encoder;
    uint8_t *message, *sent;
} stream_source;

typedef struct {
    convolutional_testbench *bench;
    const frame_draw *draw;
    size_t first_step, n_steps;
} stretch;

qcrx_status convolutional_testbench_open(convolutional_testbench *bench, const qcrx_code *block,
                                         const qcrx_decoder_options *options, size_t n_streams)
{
    *bench = (convolutional_testbench){0};
    TRY(ldpc_unwrap(&bench->code, block));
    TRY(convolutional_decoder_open(&bench->decoder,
                                   &(convolutional_setup){&bench->code, *options, .n_streams = n_streams}));
    n_streams = bench->n_streams = bench->decoder.setup.n_streams;
    bench->max_steps = MIN(MAX_STEPS, divide_up(MAX_PUSH_LLRS, n_streams * block->n_sent));
    const size_t n_places = n_streams * bench->max_steps, message_bytes = bytes_for_bits(bench->code.k);
    bench->sources = calloc(n_streams, sizeof *bench->sources);
    bench->llr = calloc(n_places, block->n_sent);
    bench->decoded = calloc(n_places, message_bytes);
    bench->results = calloc(n_places, sizeof *bench->results);
    bench->outcomes = calloc(n_streams * COUNTED_STREAM_FRAMES, sizeof *bench->outcomes);
    if (!(bench->sources && bench->llr && bench->decoded && bench->results && bench->outcomes))
        return FAIL_OUT_OF_MEMORY();
    for (stream_source *source = bench->sources; source < bench->sources + n_streams; source++) {
        TRY(convolutional_encoder_init(&source->encoder, &bench->code));
        source->message = malloc(message_bytes);
        source->sent = malloc(bytes_for_bits(block->n_sent));
        if (!source->message || !source->sent)
            return FAIL_OUT_OF_MEMORY();
    }
    return QCRX_OK;
}

void convolutional_testbench_close(convolutional_testbench *bench)
{
    for (size_t i = 0; bench->sources && i < bench->n_streams; i++) {
        convolutional_encoder_free(&bench->sources[i].encoder);
        free(bench->sources[i].message);
        free(bench->sources[i].sent);
    }
    convolutional_decoder_close(&bench->decoder);
    ldpc_unwrapped_free(&bench->code);
    free(bench->sources);
    free(bench->llr);
    free(bench->decoded);
    free(bench->results);
    free(bench->outcomes);
    *bench = (convolutional_testbench){0};
}

float convolutional_testbench_sigma(const convolutional_testbench *bench, double ebn0_db)
{
    const qcrx_code *block = bench->code.block;
    return noise_sigma(block, ebn0_db + 10 * log10((double)bench->code.k / block->k));
}

static uint64_t draw_of(const stretch *part, size_t stream, size_t step)
{
    return (part->draw->first_frame / COUNTED_STREAM_FRAMES + stream) * DRAWS_PER_STREAM + step;
}

static void transmit(void *context, size_t stream)
{
    const stretch *part = context;
    const convolutional_testbench *bench = part->bench;
    const size_t n_sent = bench->code.block->n_sent;
    stream_source *source = &bench->sources[stream];
    if (part->first_step == 0)
        convolutional_encoder_reset(&source->encoder);
    for (size_t i = 0; i < part->n_steps; i++) {
        const uint64_t frame = draw_of(part, stream, part->first_step + i);
        random_message(source->message, bench->code.k, part->draw, frame);
        convolutional_encoder_push(&source->encoder, source->message);
        convolutional_encoder_sent_bits(&source->encoder, source->sent);
        noisy_llr(bench->llr + (stream * part->n_steps + i) * n_sent, source->sent, n_sent, part->draw,
                  frame);
    }
}

static size_t first_counted_step(const convolutional_testbench *bench)
{
    return UNCOUNTED_FRAMES + bench->decoder.setup.options.max_iterations;
}

/* The messages are drawn again, which saves keeping them while they are in the pipeline. */
static void count_errors(void *context, size_t stream)
{
    const stretch *part = context;
    const convolutional_testbench *bench = part->bench;
    const size_t message_bytes = bytes_for_bits(bench->code.k);
    uint8_t *message = bench->sources[stream].message;
    for (size_t i = 0; i < part->n_steps; i++) {
        const size_t counted = part->first_step + i - first_counted_step(bench),
                     at = stream * part->n_steps + i;
        random_message(message, bench->code.k, part->draw, draw_of(part, stream, UNCOUNTED_FRAMES + counted));
        bench->outcomes[stream * COUNTED_STREAM_FRAMES + counted] = (frame_outcome){
            .n_bit_errors = count_bit_errors(message, bench->decoded + at * message_bytes, message_bytes),
            .result = bench->results[at],
        };
    }
}

static qcrx_status run_steps(convolutional_testbench *bench, const frame_draw *draw, size_t first_step,
                             size_t end_step)
{
    const unsigned n_threads = bench->decoder.setup.options.n_threads;
    bench->resident_s = bench->host_s = 0;
    for (stretch part = {bench, draw, first_step, 0}; part.first_step < end_step;
         part.first_step += part.n_steps) {
        part.n_steps = MIN(bench->max_steps, end_step - part.first_step);
        parallel_for(bench->n_streams, n_threads, transmit, &part);
        double resident_s;
        const double start_s = clock_now_s();
        TRY(convolutional_decoder_push(
            &bench->decoder, &(convolutional_batch){part.n_steps, bench->llr, bench->decoded, bench->results},
            &resident_s));
        bench->host_s += clock_now_s() - start_s;
        bench->resident_s += resident_s;
        if (first_step >= first_counted_step(bench))
            parallel_for(bench->n_streams, n_threads, count_errors, &part);
    }
    return QCRX_OK;
}

qcrx_status convolutional_testbench_run(convolutional_testbench *bench, const frame_draw *draw)
{
    const size_t first_counted = first_counted_step(bench);
    TRY(convolutional_decoder_reset(&bench->decoder));
    TRY(run_steps(bench, draw, 0, first_counted));
    return run_steps(bench, draw, first_counted, first_counted + draw->n_frames);
}
