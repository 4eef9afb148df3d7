/* The link of a 5G NR transport block. The host's cores encode the blocks and draw their noise, and either back
 * end decodes them, all of a run's as one slot.
 *
 *     for each redundancy version:
 *         send the blocks that are not yet taken for good, each through new noise and new fades
 *         decode them, combined with what their HARQ buffers hold */
#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/first_failure.h"
#include "base/parallel.h"
#include "measure/link/link_driver.h"
#include "measure/link/noisy_frames.h"

enum {
    CODE_BLOCKS_PER_CPU_THREAD = 64,
    GPU_CODE_BLOCKS = 4096,
    MAX_RUN_LLRS = 64 << 20,
    SLOT_CODE_BLOCKS = 1024, /* The decoder cuts a run into slots of this many, and overlaps them. */
    RUNS_FROM_LEAST_TO_MOST = 4,
};

typedef struct {
    qcrx_nr_encoder *encoder;
    uint8_t *sent;
} block_sender; /* One for each thread. */

typedef struct {
    qcrx_nr_format formats[MAX_TRANSMISSIONS];
    size_t n_transmissions, payload_bytes, n_sent_bits;
    qcrx_nr_decoder *decoder;
    block_sender *senders;
    unsigned n_senders;

    /* By a block's place in the run. */
    uint8_t *payloads, *decoded;
    frame_outcome *outcomes;

    /* By its place in the slot, which holds only those that are still pending. */
    size_t n_pending;
    size_t *pending;
    int8_t *llr;
    qcrx_nr_transport_block *blocks;
    qcrx_nr_result *results;
} nr_testbench;

static qcrx_nr_decoder_status status_of(qcrx_nr_decoder *decoder)
{
    qcrx_nr_decoder_status status = QCRX_NR_DECODER_STATUS_INIT;
    qcrx_nr_decoder_get_status(decoder, &status);
    return status;
}

/* A whole number of blocks for each thread. */
static size_t blocks_for(const nr_testbench *bench, size_t n_code_blocks, const qcrx_nr_layout *layout)
{
    const size_t n_blocks = MIN(n_code_blocks / layout->n_code_blocks, MAX_RUN_LLRS / bench->n_sent_bits);
    return round_up(MAX(n_blocks, 1), bench->n_senders);
}

/* The back end is known only once the decoder exists, so its HARQ memory serves either. No buffer is ever evicted. */
static qcrx_status open_decoder(nr_testbench *bench, link_facts *facts, const qcrx_nr_layout *layout)
{
    const size_t cpu_blocks = blocks_for(bench, (size_t)CODE_BLOCKS_PER_CPU_THREAD * bench->n_senders, layout);
    const size_t gpu_blocks = blocks_for(bench, GPU_CODE_BLOCKS, layout);
    const size_t n_pages = bench->n_transmissions > 1 ? MAX(cpu_blocks, gpu_blocks) * layout->n_code_blocks : 1;
    const qcrx_nr_decoder_options options = {sizeof options, &facts->decoder,
                                             n_pages * QCRX_NR_HARQ_BYTES_PER_CODE_BLOCK, SLOT_CODE_BLOCKS};
    TRY(qcrx_nr_decoder_create(&bench->decoder, &options));
    const qcrx_nr_decoder_status status = status_of(bench->decoder);
    facts->decoder.backend = status.backend;
    facts->device_name = status.device_name;
    facts->max_frames = status.backend == QCRX_BACKEND_CUDA ? gpu_blocks : cpu_blocks;
    facts->min_frames = round_up(divide_up(facts->max_frames, RUNS_FROM_LEAST_TO_MOST), bench->n_senders);
    return QCRX_OK;
}

static qcrx_status open_senders(nr_testbench *bench)
{
    bench->senders = calloc(bench->n_senders, sizeof *bench->senders);
    if (!bench->senders)
        return FAIL_OUT_OF_MEMORY();
    for (block_sender *sender = bench->senders; sender < bench->senders + bench->n_senders; sender++) {
        TRY(qcrx_nr_encoder_create(&sender->encoder));
        sender->sent = malloc(bytes_for_bits(bench->n_sent_bits));
        if (!sender->sent)
            return FAIL_OUT_OF_MEMORY();
    }
    return QCRX_OK;
}

static qcrx_status allocate(nr_testbench *bench, size_t n_blocks)
{
    bench->payloads = calloc(n_blocks, bench->payload_bytes);
    bench->outcomes = calloc(n_blocks, sizeof *bench->outcomes);
    bench->pending = calloc(n_blocks, sizeof *bench->pending);
    bench->blocks = calloc(n_blocks, sizeof *bench->blocks);
    bench->results = calloc(n_blocks, sizeof *bench->results);
    if (!(bench->payloads && bench->outcomes && bench->pending && bench->blocks && bench->results))
        return FAIL_OUT_OF_MEMORY();
    TRY(qcrx_nr_decoder_alloc(bench->decoder, (void **)&bench->decoded, n_blocks * bench->payload_bytes));
    return qcrx_nr_decoder_alloc(bench->decoder, (void **)&bench->llr, n_blocks * bench->n_sent_bits);
}

static qcrx_status open_nr(void *state, link_facts *facts, const link_setup *setup)
{
    nr_testbench *bench = state;
    const nr_settings *nr = &setup->settings->nr;
    const qcrx_nr_format *format = &setup->settings->nr_format;
    qcrx_nr_layout layout = QCRX_NR_LAYOUT_INIT;
    TRY(qcrx_nr_get_layout(&layout, format));
    snprintf(facts->code_name, sizeof facts->code_name, "5G NR MCS %u of table %s in %u PRBs", nr->allocation.mcs,
             nr_mcs_table_name(nr->allocation.mcs_table), nr->allocation.n_prbs);
    facts->n_message_bits = format->tb_size_bits;
    facts->n_sent_bits = format->n_sent_bits;
    facts->max_transmissions = (uint32_t)nr->transmissions.count;

    bench->n_transmissions = nr->transmissions.count;
    for (size_t i = 0; i < bench->n_transmissions; i++) {
        bench->formats[i] = *format;
        bench->formats[i].rv = nr->transmissions.rv[i];
    }
    bench->payload_bytes = bytes_for_bits(format->tb_size_bits);
    bench->n_sent_bits = format->n_sent_bits;
    bench->n_senders = setup->decoder->n_threads ? setup->decoder->n_threads : cpu_core_count();
    TRY(open_decoder(bench, facts, &layout));
    TRY(open_senders(bench));
    return allocate(bench, facts->max_frames);
}

static void close_nr(void *state)
{
    nr_testbench *bench = state;
    for (unsigned i = 0; bench->senders && i < bench->n_senders; i++) {
        qcrx_nr_encoder_destroy(bench->senders[i].encoder);
        free(bench->senders[i].sent);
    }
    qcrx_nr_decoder_free(bench->decoder, bench->decoded);
    qcrx_nr_decoder_free(bench->decoder, bench->llr);
    qcrx_nr_decoder_destroy(bench->decoder);
    free(bench->senders);
    free(bench->payloads);
    free(bench->outcomes);
    free(bench->pending);
    free(bench->blocks);
    free(bench->results);
}

static const char *nr_warning(const void *state)
{
    return status_of(((const nr_testbench *)state)->decoder).warning;
}

typedef struct {
    const nr_testbench *bench;
    const frame_draw *draw;
    size_t index; /* Among a block's transmissions. */
    first_failure failure;
} transmission;

static qcrx_status send_block(const transmission *sending, const block_sender *sender, uint64_t frame,
                              uint8_t *payload, int8_t *llr)
{
    const qcrx_nr_format *format = &sending->bench->formats[sending->index];
    if (sending->index == 0)
        random_message(payload, format->tb_size_bits, sending->draw, frame);
    TRY(qcrx_nr_encode(sender->encoder, format, payload, sender->sent));
    noisy_llr(llr, sender->sent, format->n_sent_bits, sending->draw, frame * MAX_TRANSMISSIONS + sending->index);
    return QCRX_OK;
}

static void send_share(void *context, size_t share)
{
    transmission *sending = context;
    const nr_testbench *bench = sending->bench;
    for (size_t i = share; i < bench->n_pending; i += bench->n_senders) {
        const size_t place = bench->pending[i];
        succeeds(&sending->failure,
                           send_block(sending, &bench->senders[share], sending->draw->first_frame + place,
                                      bench->payloads + place * bench->payload_bytes, bench->llr + i * bench->n_sent_bits));
    }
}

static qcrx_status decode_pending(const nr_testbench *bench, size_t index)
{
    const qcrx_nr_harq_mode first_mode = bench->n_transmissions > 1 ? QCRX_NR_HARQ_NEW_DATA : QCRX_NR_HARQ_OFF;
    for (size_t i = 0; i < bench->n_pending; i++)
        bench->blocks[i] = (qcrx_nr_transport_block){
            .struct_bytes = sizeof *bench->blocks,
            .format = &bench->formats[index],
            .llr = bench->llr + i * bench->n_sent_bits,
            .payload = bench->decoded + bench->pending[i] * bench->payload_bytes,
            .harq = {.mode = index == 0 ? first_mode : QCRX_NR_HARQ_COMBINE, .id = bench->pending[i]},
        };
    qcrx_nr_slot slot = QCRX_NR_SLOT_INIT;
    slot.transport_blocks = bench->blocks;
    slot.n_transport_blocks = bench->n_pending;
    slot.results = bench->results;
    return qcrx_nr_decoder_run(bench->decoder, &slot);
}

/* The sender hears only the CRC's verdict, so a wrong block that passes is not sent again. */
static void settle_pending(nr_testbench *bench, size_t index)
{
    size_t n_failed = 0;
    for (size_t i = 0; i < bench->n_pending; i++) {
        const size_t place = bench->pending[i], at = place * bench->payload_bytes;
        const qcrx_nr_result *result = &bench->results[i];
        const unsigned n_earlier_iterations = index == 0 ? 0 : bench->outcomes[place].result.n_iterations;
        bench->outcomes[place] = (frame_outcome){
            .n_bit_errors = count_bit_errors(bench->payloads + at, bench->decoded + at, bench->payload_bytes),
            .result = {.n_iterations = (uint16_t)MIN(n_earlier_iterations + result->n_iterations, UINT16_MAX),
                       .parity_ok = result->ok},
            .n_retransmissions = (uint8_t)index,
            .is_dropped = !result->ok,
        };
        if (!result->ok)
            bench->pending[n_failed++] = place;
    }
    bench->n_pending = n_failed;
}

static qcrx_status run_nr(void *state, const frame_draw *draw, const frame_outcome **outcomes)
{
    nr_testbench *bench = state;
    for (bench->n_pending = 0; bench->n_pending < draw->n_frames; bench->n_pending++)
        bench->pending[bench->n_pending] = bench->n_pending;
    for (size_t index = 0; index < bench->n_transmissions && bench->n_pending > 0; index++) {
        transmission sending = {bench, draw, .index = index};
        parallel_for(MIN(bench->n_senders, bench->n_pending), bench->n_senders, send_share, &sending);
        TRY(report_failure(&sending.failure));
        TRY(decode_pending(bench, index));
        settle_pending(bench, index);
    }
    *outcomes = bench->outcomes;
    return QCRX_OK;
}

static qcrx_status fetch_nr_frame(void *state, const frame_draw *draw, uint8_t *message, int8_t *llr)
{
    const nr_testbench *bench = state;
    for (size_t index = 0; index < bench->n_transmissions; index++)
        TRY(send_block(&(transmission){bench, draw, .index = index}, bench->senders, draw->first_frame, message,
                       llr + index * bench->n_sent_bits));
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
