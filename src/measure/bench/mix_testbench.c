#include "measure/bench/mix_testbench.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/parallel.h"
#include "ldpc/code/code.h"
#include "measure/link/noisy_frames.h"

enum {
    SEED = 1,
    CPU_LLRS = 4 << 20, /* The most that a CPU's batch has, and the least that its batches have together. */
    ALIGNMENT_BYTES = 256, /* Each batch starts as a buffer of its own would. */
    DRAW_FRAMES = 64,
};

static size_t find_code(const mix_testbench *bench, const char *name)
{
    size_t index = 0;
    while (index < bench->n_codes && strcmp(bench->codes[index]->name, name) != 0)
        index++;
    return index;
}

static qcrx_status add_part(mix_testbench *bench, const mix_part *wanted)
{
    if (find_code(bench, wanted->code) == bench->n_codes)
        TRY(qcrx_code_open(&bench->codes[bench->n_codes++], wanted->code, NULL));
    testbench_part *part = &bench->parts[bench->n_parts++];
    *part = (testbench_part){.n_frames = wanted->n_frames, .start = bench->round, .needs_drawing = true};
    const qcrx_code_options options = {sizeof options, .n_block_rows = wanted->n_block_rows};
    TRY(qcrx_code_open(&part->code, wanted->code, &options));
    bench->round.n_llrs += (size_t)part->n_frames * part->code->n_sent;
    bench->round.n_message_bytes += part->n_frames * bytes_for_bits(part->code->k);
    bench->round.n_frames += part->n_frames;
    return QCRX_OK;
}

static void choose_sizes(mix_testbench *bench, const mix_recipe *recipe)
{
    const bool is_gpu = qcrx_decoder_backend(bench->decoder) == QCRX_BACKEND_CUDA;
    const size_t n_fitting = is_gpu ? qcrx_decoder_max_batch_frames(bench->decoder) / bench->round.n_frames
                                    : CPU_LLRS / bench->round.n_llrs;
    const bool is_as_wanted = recipe->n_rounds > 0 && (is_gpu || recipe->n_rounds <= n_fitting);
    bench->n_rounds = is_as_wanted ? recipe->n_rounds : MAX(n_fitting, 1);
    bench->pitch = (mix_extent){round_up(bench->n_rounds * bench->round.n_llrs, ALIGNMENT_BYTES),
                                round_up(bench->n_rounds * bench->round.n_message_bytes, ALIGNMENT_BYTES),
                                bench->n_rounds * bench->round.n_frames};
    bench->n_batches = divide_up(is_gpu ? PAST_GPU_CACHE_BYTES : CPU_LLRS, bench->pitch.n_llrs);
}

static qcrx_status list_frames(mix_testbench *bench, const mix_recipe *recipe)
{
    bench->code_of = calloc(bench->pitch.n_frames, sizeof *bench->code_of);
    if (!bench->code_of)
        return FAIL_OUT_OF_MEMORY();
    for (size_t p = 0; p < bench->n_parts; p++) {
        const mix_part *wanted = &recipe->parts[p];
        const uint16_t code = (uint16_t)find_code(bench, wanted->code);
        if (wanted->n_block_rows && !bench->n_block_rows_of) {
            bench->n_block_rows_of = calloc(bench->pitch.n_frames, 1);
            if (!bench->n_block_rows_of)
                return FAIL_OUT_OF_MEMORY();
        }
        for (size_t first = bench->parts[p].start.n_frames; first < bench->pitch.n_frames;
             first += bench->round.n_frames)
            for (size_t i = first; i < first + wanted->n_frames; i++) {
                bench->code_of[i] = code;
                if (wanted->n_block_rows)
                    bench->n_block_rows_of[i] = (uint8_t)wanted->n_block_rows;
            }
    }
    return QCRX_OK;
}

static size_t all_llrs(const mix_testbench *bench)
{
    return bench->n_batches * bench->pitch.n_llrs;
}

static size_t all_message_bytes(const mix_testbench *bench)
{
    return bench->n_batches * bench->pitch.n_message_bytes;
}

static size_t all_result_bytes(const mix_testbench *bench)
{
    return bench->n_batches * bench->pitch.n_frames * sizeof(qcrx_frame_result);
}

static qcrx_status allocate(mix_testbench *bench, const testbench_options *options)
{
    bench->llr = calloc(all_llrs(bench), 1);
    bench->sent_messages = calloc(all_message_bytes(bench), 1);
    bench->decoded = calloc(all_message_bytes(bench), 1);
    bench->results = calloc(all_result_bytes(bench), 1);
    if (!bench->llr || !bench->sent_messages || !bench->decoded || !bench->results)
        return FAIL_OUT_OF_MEMORY();

    const uint32_t device = options->decoder.device;
    bench->memory = resident_memory_of(qcrx_decoder_backend(bench->decoder));
    TRY(bench->memory->alloc(&bench->resident.llr, all_llrs(bench), device));
    TRY(bench->memory->alloc(&bench->resident.decoded, all_message_bytes(bench), device));
    TRY(bench->memory->alloc(&bench->resident.results, all_result_bytes(bench), device));
    if (!options->soft)
        return QCRX_OK;
    size_t n_soft = 0;
    for (const testbench_part *part = bench->parts; part < bench->parts + bench->n_parts; part++)
        n_soft += bench->n_rounds * part->n_frames * part->code->n;
    return bench->memory->alloc(&bench->resident.soft, n_soft * sizeof(float), device);
}

qcrx_status mix_testbench_open(mix_testbench *bench, const mix_recipe *recipe,
                               const testbench_options *options)
{
    *bench = (mix_testbench){.n_threads =
                                 options->decoder.n_threads ? options->decoder.n_threads : cpu_core_count()};
    for (size_t p = 0; p < recipe->n_parts; p++)
        TRY(add_part(bench, &recipe->parts[p]));
    ldpc_overrides overrides = {.kernel = options->kernel};
    if (recipe->never_compiles && options->kernel != LDPC_KERNEL_TABLE_DRIVEN)
        overrides.kernel = LDPC_KERNEL_BUILT_IN;
    TRY(ldpc_decoder_create(&bench->decoder, (const qcrx_code *const *)bench->codes, bench->n_codes,
                            &options->decoder, &overrides));
    choose_sizes(bench, recipe);
    TRY(list_frames(bench, recipe));
    return allocate(bench, options);
}

void mix_testbench_close(mix_testbench *bench)
{
    if (bench->memory) {
        bench->memory->free(bench->resident.llr);
        bench->memory->free(bench->resident.decoded);
        bench->memory->free(bench->resident.results);
        bench->memory->free(bench->resident.soft);
    }
    free(bench->llr);
    free(bench->sent_messages);
    free(bench->decoded);
    free(bench->results);
    free(bench->code_of);
    free(bench->n_block_rows_of);
    qcrx_decoder_destroy(bench->decoder);
    for (size_t i = 0; i < MIX_MAX_PARTS; i++) {
        qcrx_code_close(bench->parts[i].code);
        qcrx_code_close(bench->codes[i]);
    }
    *bench = (mix_testbench){0};
}

static size_t frames_of_part(const mix_testbench *bench, const testbench_part *part)
{
    return bench->n_batches * bench->n_rounds * part->n_frames;
}

/* Where a part's frame lies, counting its frames through all the batches. */
static mix_extent place_of(const mix_testbench *bench, const testbench_part *part, size_t frame)
{
    const size_t in_round = frame % part->n_frames, round = frame / part->n_frames % bench->n_rounds;
    const size_t batch = frame / part->n_frames / bench->n_rounds;
    return (mix_extent){
        batch * bench->pitch.n_llrs + round * bench->round.n_llrs + part->start.n_llrs +
            in_round * part->code->n_sent,
        batch * bench->pitch.n_message_bytes + round * bench->round.n_message_bytes +
            part->start.n_message_bytes + in_round * bytes_for_bits(part->code->k),
        batch * bench->pitch.n_frames + round * bench->round.n_frames + part->start.n_frames + in_round,
    };
}

typedef struct {
    const mix_testbench *bench;
    atomic_bool failed;
} shared_draw;

/* The encoder is fastest on many frames side by side, so they are drawn together and then dealt out. */
static void draw_part(void *context, size_t index)
{
    shared_draw *shared = context;
    const mix_testbench *bench = shared->bench;
    const testbench_part *part = &bench->parts[index];
    if (!part->needs_drawing)
        return;
    const size_t n_frames = frames_of_part(bench, part);
    const size_t n_sent = part->code->n_sent, message_bytes = bytes_for_bits(part->code->k);
    uint8_t *messages = malloc(DRAW_FRAMES * message_bytes);
    int8_t *llr = malloc(DRAW_FRAMES * n_sent);
    bool ok = messages && llr;
    frame_draw draw = {
        .seed = SEED, .point = (uint32_t)index, .sigma = noise_sigma(part->code, part->ebn0_db)};
    for (; ok && draw.first_frame < n_frames; draw.first_frame += DRAW_FRAMES) {
        draw.n_frames = MIN(DRAW_FRAMES, n_frames - draw.first_frame);
        ok = noisy_frames_draw(messages, llr, part->code, &draw) == QCRX_OK;
        for (size_t i = 0; ok && i < draw.n_frames; i++) {
            const mix_extent place = place_of(bench, part, draw.first_frame + i);
            memcpy(bench->llr + place.n_llrs, llr + i * n_sent, n_sent);
            memcpy(bench->sent_messages + place.n_message_bytes, messages + i * message_bytes, message_bytes);
        }
    }
    free(messages);
    free(llr);
    if (!ok)
        shared->failed = true;
}

qcrx_status mix_testbench_draw(mix_testbench *bench)
{
    shared_draw shared = {bench, false};
    parallel_for(bench->n_parts, bench->n_threads, draw_part, &shared);
    if (shared.failed)
        return FAIL_OUT_OF_MEMORY();
    for (size_t p = 0; p < bench->n_parts; p++)
        bench->parts[p].needs_drawing = false;
    return bench->memory->copy(bench->resident.llr, bench->llr, all_llrs(bench));
}

qcrx_batch mix_testbench_batch(const mix_testbench *bench, size_t index)
{
    qcrx_batch batch = QCRX_BATCH_INIT;
    batch.n_frames = bench->pitch.n_frames;
    batch.code_of = bench->code_of;
    batch.n_block_rows_of = bench->n_block_rows_of;
    batch.llr = (const int8_t *)bench->resident.llr + index * bench->pitch.n_llrs;
    batch.messages = (uint8_t *)bench->resident.decoded + index * bench->pitch.n_message_bytes;
    batch.results = (qcrx_frame_result *)bench->resident.results + index * bench->pitch.n_frames;
    batch.soft = bench->resident.soft;
    batch.memory = bench->memory->kind;
    batch.stream = bench->memory->stream;
    return batch;
}

static error_tally tally_part(const mix_testbench *bench, const testbench_part *part)
{
    error_tally tally = {0};
    for (size_t i = 0; i < frames_of_part(bench, part); i++) {
        const mix_extent place = place_of(bench, part, i);
        const uint32_t n_bit_errors =
            count_bit_errors(bench->sent_messages + place.n_message_bytes,
                             bench->decoded + place.n_message_bytes, bytes_for_bits(part->code->k));
        tally_add(&tally, &(frame_outcome){n_bit_errors, .result = bench->results[place.n_frames]});
    }
    return tally;
}

qcrx_status mix_testbench_count(mix_testbench *bench)
{
    TRY(bench->memory->copy(bench->decoded, bench->resident.decoded, all_message_bytes(bench)));
    TRY(bench->memory->copy(bench->results, bench->resident.results, all_result_bytes(bench)));
    for (testbench_part *part = bench->parts; part < bench->parts + bench->n_parts; part++)
        part->tally = tally_part(bench, part);
    memset(bench->decoded, 0, all_message_bytes(bench));
    memset(bench->results, 0, all_result_bytes(bench));
    TRY(bench->memory->copy(bench->resident.decoded, bench->decoded, all_message_bytes(bench)));
    return bench->memory->copy(bench->resident.results, bench->results, all_result_bytes(bench));
}
