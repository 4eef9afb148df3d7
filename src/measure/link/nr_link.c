/* The link of a 5G NR transport block. A run's blocks are decoded together, as one slot.
 *
 *     for each redundancy version:
 *         send the blocks that are not yet taken for good, each through new noise and new fades
 *         decode them, combined with what their HARQ buffers hold */
#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"
#include "measure/link/link_driver.h"
#include "measure/link/nr_source.h"

enum {
    CODE_BLOCKS_PER_CPU_THREAD = 64,
    GPU_CODE_BLOCKS = 8192,
    MAX_RUN_LLRS = 256 << 20,
    SLOT_CODE_BLOCKS = 2048, /* The decoder cuts a run into slots of this many, and overlaps them. */
    MIN_RUN_FRACTION = 4,    /* A quarter of the longest run still keeps the device busy. */
    TRANSMISSION_SHIFT = 56, /* A transmission's noise is that of a frame with its index in these top bits. */
};

typedef struct {
    qcrx_nr_format formats[MAX_TRANSMISSIONS];
    size_t n_transmissions;
    qcrx_nr_decoder *decoder;
    const nr_source_backend *source;
    void *state;
    nr_source_buffers buffers;
    frame_outcome *outcomes; /* By a block's place in the run. */

    /* By its place in the slot, which holds only those that are still pending. */
    size_t n_pending;
    size_t *pending;
    qcrx_nr_transport_block *blocks;
    qcrx_nr_result *results;
} nr_testbench;

static qcrx_nr_decoder_status status_of(qcrx_nr_decoder *decoder)
{
    qcrx_nr_decoder_status status = QCRX_NR_DECODER_STATUS_INIT;
    qcrx_nr_decoder_get_status(decoder, &status);
    return status;
}

static size_t blocks_holding(size_t n_code_blocks, const qcrx_nr_format *format, const qcrx_nr_layout *layout)
{
    return divide_up(MIN(n_code_blocks, MAX_RUN_LLRS / format->n_sent_bits * layout->n_code_blocks),
                     layout->n_code_blocks);
}

/* The back end is known only once the decoder exists, so its HARQ memory serves either. It never evicts a
 * buffer. */
static qcrx_status open_decoder(nr_testbench *bench, link_facts *facts, uint32_t n_threads)
{
    const qcrx_nr_format *format = bench->formats;
    qcrx_nr_layout layout = QCRX_NR_LAYOUT_INIT;
    TRY(qcrx_nr_get_layout(&layout, format));
    const size_t cpu_blocks =
        round_up(blocks_holding((size_t)CODE_BLOCKS_PER_CPU_THREAD * n_threads, format, &layout), n_threads);
    const size_t gpu_blocks = blocks_holding(GPU_CODE_BLOCKS, format, &layout);
    const size_t n_pages =
        bench->n_transmissions > 1 ? MAX(cpu_blocks, gpu_blocks) * layout.n_code_blocks : 1;
    const qcrx_nr_decoder_options options = {sizeof options, &facts->decoder,
                                             n_pages * QCRX_NR_HARQ_BYTES_PER_CODE_BLOCK, SLOT_CODE_BLOCKS};
    TRY(qcrx_nr_decoder_create(&bench->decoder, &options));
    const qcrx_nr_decoder_status status = status_of(bench->decoder);
    facts->decoder.backend = status.backend;
    facts->device_name = status.device_name;
    facts->max_frames = status.backend == QCRX_BACKEND_CUDA ? gpu_blocks : cpu_blocks;
    facts->min_frames = divide_up(facts->max_frames, MIN_RUN_FRACTION);
    return QCRX_OK;
}

static qcrx_status open_source(nr_testbench *bench, const link_facts *facts, uint32_t n_threads)
{
    bench->source = &cpu_nr_source;
#if QCRX_HAVE_CUDA
    if (facts->decoder.backend == QCRX_BACKEND_CUDA)
        bench->source = &cuda_nr_source;
#endif
    const size_t n_blocks = facts->max_frames;
    bench->outcomes = calloc(n_blocks, sizeof *bench->outcomes);
    bench->pending = calloc(n_blocks, sizeof *bench->pending);
    bench->blocks = calloc(n_blocks, sizeof *bench->blocks);
    bench->results = calloc(n_blocks, sizeof *bench->results);
    if (bench->outcomes && bench->pending && bench->blocks && bench->results)
        bench->state = calloc(1, bench->source->state_bytes);
    if (!bench->state)
        return FAIL_OUT_OF_MEMORY();
    const nr_source_setup setup = {bench->formats[0], n_blocks, facts->decoder.device, n_threads};
    return bench->source->open(bench->state, &bench->buffers, &setup);
}

static qcrx_status open_nr(void *state, link_facts *facts, const link_setup *setup)
{
    nr_testbench *bench = state;
    const nr_settings *nr = &setup->settings->nr;
    const qcrx_nr_format *format = &setup->settings->nr_format;
    snprintf(facts->code_name, sizeof facts->code_name, "5G NR");
    facts->n_message_bits = format->tb_size_bits;
    facts->n_sent_bits = format->n_sent_bits;
    facts->max_transmissions = (uint32_t)nr->transmissions.count;

    bench->n_transmissions = nr->transmissions.count;
    for (size_t i = 0; i < bench->n_transmissions; i++) {
        bench->formats[i] = *format;
        bench->formats[i].rv = nr->transmissions.rv[i];
    }
    const uint32_t n_threads = setup->decoder->n_threads ? setup->decoder->n_threads : cpu_core_count();
    TRY(open_decoder(bench, facts, n_threads));
    return open_source(bench, facts, n_threads);
}

static void close_nr(void *state)
{
    nr_testbench *bench = state;
    qcrx_nr_decoder_destroy(bench->decoder);
    if (bench->state)
        bench->source->close(bench->state);
    free(bench->state);
    free(bench->outcomes);
    free(bench->pending);
    free(bench->blocks);
    free(bench->results);
}

static const char *nr_warning(const void *state)
{
    return status_of(((const nr_testbench *)state)->decoder).warning;
}

static void make_all_pending(nr_testbench *bench, size_t n_blocks)
{
    bench->n_pending = n_blocks;
    for (size_t i = 0; i < n_blocks; i++)
        bench->pending[i] = i;
}

/* `index` counts a block's transmissions, here and below. */
static qcrx_status send_pending(const nr_testbench *bench, const frame_draw *draw, size_t index)
{
    nr_transmission transmission = {&bench->formats[index], *draw, *draw, bench->pending, bench->n_pending};
    transmission.noise.first_frame += (uint64_t)index << TRANSMISSION_SHIFT;
    return bench->source->send(bench->state, &transmission);
}

static qcrx_status decode_pending(const nr_testbench *bench, size_t index)
{
    const qcrx_nr_format *format = &bench->formats[index];
    const qcrx_nr_harq_mode first_mode =
        bench->n_transmissions > 1 ? QCRX_NR_HARQ_NEW_DATA : QCRX_NR_HARQ_OFF;
    for (size_t i = 0; i < bench->n_pending; i++)
        bench->blocks[i] = (qcrx_nr_transport_block){
            .struct_bytes = sizeof *bench->blocks,
            .format = format,
            .llr = bench->buffers.llr + bench->pending[i] * format->n_sent_bits,
            .payload = bench->buffers.decoded + bench->pending[i] * bytes_for_bits(format->tb_size_bits),
            .harq = {.mode = index == 0 ? first_mode : QCRX_NR_HARQ_COMBINE, .id = bench->pending[i]},
        };
    qcrx_nr_slot slot = QCRX_NR_SLOT_INIT;
    slot.transport_blocks = bench->blocks;
    slot.n_transport_blocks = bench->n_pending;
    slot.results = bench->results;
    slot.llr_memory = slot.output_memory = bench->buffers.memory;
    slot.stream = bench->buffers.stream;
    return qcrx_nr_decoder_run(bench->decoder, &slot);
}

/* The sender hears only the CRC's verdict, so a wrong block that passes is not sent again. */
static void settle_pending(nr_testbench *bench, size_t index)
{
    size_t n_failed = 0;
    for (size_t i = 0; i < bench->n_pending; i++) {
        const qcrx_nr_result *result = &bench->results[i];
        frame_outcome *outcome = &bench->outcomes[bench->pending[i]];
        const unsigned n_iterations = result->n_iterations + (index == 0 ? 0U : outcome->result.n_iterations);
        *outcome = (frame_outcome){
            .result = {.n_iterations = (uint16_t)MIN(n_iterations, UINT16_MAX), .parity_ok = result->ok},
            .n_retransmissions = (uint8_t)index,
            .is_dropped = !result->ok,
        };
        if (!result->ok)
            bench->pending[n_failed++] = bench->pending[i];
    }
    bench->n_pending = n_failed;
}

static qcrx_status run_nr(void *state, const frame_draw *draw, const frame_outcome **outcomes)
{
    nr_testbench *bench = state;
    make_all_pending(bench, draw->n_frames);
    for (size_t index = 0; index < bench->n_transmissions && bench->n_pending > 0; index++) {
        TRY(send_pending(bench, draw, index));
        TRY(decode_pending(bench, index));
        settle_pending(bench, index);
    }
    *outcomes = bench->outcomes;
    return bench->source->count(bench->state, draw->n_frames, bench->outcomes);
}

static qcrx_status fetch_nr_frame(void *state, const frame_draw *draw, uint8_t *message, int8_t *llr)
{
    nr_testbench *bench = state;
    make_all_pending(bench, 1);
    for (size_t index = 0; index < bench->n_transmissions; index++) {
        TRY(send_pending(bench, draw, index));
        TRY(bench->source->download(bench->state, llr + index * bench->formats[index].n_sent_bits, message));
    }
    return QCRX_OK;
}

const link_driver nr_link = {
    .state_bytes = sizeof(nr_testbench),
    .open = open_nr,
    .close = close_nr,
    .warning = nr_warning,
    .run = run_nr,
    .fetch_frame = fetch_nr_frame,
};
