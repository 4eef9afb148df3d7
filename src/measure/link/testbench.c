#include "measure/link/testbench.h"

#include <stdlib.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"
#include "ldpc/encoder/encoder.h"

enum { PAST_CPU_CACHE_BYTES = 32 << 20, MAX_FRAMES_PAST_CACHE = 1 << 21 };

static const uint64_t max_batch_llrs = 1ULL << 32;

static qcrx_status create_decoder(testbench *bench, const testbench_options *options)
{
    const ldpc_overrides overrides = {.kernel = options->kernel};
    qcrx_decoder_options chosen = options->decoder;
    TRY(ldpc_decoder_create(&bench->decoder, &bench->code, 1, &chosen, &overrides));
    bench->fill_frames = qcrx_decoder_max_batch_frames(bench->decoder);
    if (options->batch_frames <= bench->fill_frames)
        return QCRX_OK;
    qcrx_decoder_destroy(bench->decoder);
    chosen.max_batch_frames = (uint32_t)options->batch_frames;
    return ldpc_decoder_create(&bench->decoder, &bench->code, 1, &chosen, &overrides);
}

static const frame_source_backend *choose_source(const testbench *bench)
{
#if QCRX_HAVE_CUDA
    if (testbench_is_gpu(bench))
        return &cuda_frame_source;
#endif
    (void)bench;
    return &cpu_frame_source;
}

qcrx_status testbench_open(testbench *bench, const qcrx_code *code, const testbench_options *options)
{
    *bench = (testbench){.code = code};
    const uint64_t max_frames = max_batch_llrs / qcrx_code_sent_bits(code);
    if (options->batch_frames > max_frames)
        return FAIL(QCRX_ERR_ARGUMENT, "`batch` is %zu, but 4 GiB of LLRs is %zu frames of this code",
                    options->batch_frames, (size_t)max_frames);
    TRY(create_decoder(bench, options));
    TRY(ldpc_encoder_complete(code, NULL));
    bench->capacity_frames = qcrx_decoder_max_batch_frames(bench->decoder);
    if (options->exceed_cache) {
        const size_t n_bytes = testbench_is_gpu(bench) ? PAST_GPU_CACHE_BYTES : PAST_CPU_CACHE_BYTES;
        const size_t n_frames = MIN(divide_up(n_bytes, qcrx_code_sent_bits(code)), MAX_FRAMES_PAST_CACHE);
        bench->capacity_frames = round_up(n_frames, bench->capacity_frames);
    }
    bench->outcomes = calloc(bench->capacity_frames, sizeof *bench->outcomes);
    if (!bench->outcomes)
        return FAIL_OUT_OF_MEMORY();

    const uint32_t n_threads = options->decoder.n_threads ? options->decoder.n_threads : cpu_core_count();
    const frame_source_setup setup = {code, bench->decoder, bench->capacity_frames, options->decoder.device,
                                      n_threads};
    bench->source = choose_source(bench);
    TRY(bench->source->create(&bench->state, &setup));
    return options->soft
               ? bench->source->add_soft_output(bench->state, qcrx_decoder_max_batch_frames(bench->decoder))
               : QCRX_OK;
}

void testbench_close(testbench *bench)
{
    if (bench->state)
        bench->source->destroy(bench->state);
    qcrx_decoder_destroy(bench->decoder);
    free(bench->outcomes);
    *bench = (testbench){0};
}

bool testbench_is_gpu(const testbench *bench)
{
    return qcrx_decoder_backend(bench->decoder) == QCRX_BACKEND_CUDA;
}

qcrx_status testbench_run(testbench *bench, const frame_draw *draw)
{
    TRY(bench->source->draw(bench->state, draw));
    for (size_t first = 0; first < draw->n_frames; first += bench->fill_frames) {
        double seconds;
        TRY(bench->source->decode(bench->state, first, MIN(bench->fill_frames, draw->n_frames - first),
                                  &seconds));
    }
    return bench->source->count(bench->state, draw->n_frames, bench->outcomes);
}

error_tally testbench_tally(const testbench *bench, size_t n_frames)
{
    error_tally tally = {0};
    for (size_t i = 0; i < n_frames; i++)
        tally_add(&tally, &bench->outcomes[i]);
    return tally;
}
