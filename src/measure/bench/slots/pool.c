#include "measure/bench/slots/pool.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/first_failure.h"
#include "base/parallel.h"
#include "measure/link/noisy_frames.h"

enum { SEED = 1 };

size_t slot_llr_bytes(qcrx_nr_llr_type type)
{
    return type == QCRX_NR_LLR_FLOAT   ? sizeof(float)
           : type == QCRX_NR_LLR_INT16 ? sizeof(int16_t)
                                       : sizeof(int8_t);
}

static void place_blocks(slot_pool *pool, const slot_load *load)
{
    pooled_block *place = pool->places;
    for (size_t slot = 0; slot < pool->n_slots; slot++)
        for (const slot_part *part = load->parts; part < load->parts + load->n_parts; part++)
            for (size_t i = 0; i < part->n_blocks; i++) {
                *place++ = (pooled_block){part, pool->llr_bytes, pool->payload_bytes};
                pool->llr_bytes += round_up(
                    part->format.n_sent_bits * slot_llr_bytes(pool->delivery.llr_type), CACHE_LINE_BYTES);
                pool->payload_bytes += round_up(bytes_for_bits(part->format.tb_size_bits), CACHE_LINE_BYTES);
            }
}

static qcrx_status allocate_buffers(slot_pool *pool)
{
    pool->sent_payloads = malloc(pool->payload_bytes);
    if (!pool->sent_payloads)
        return FAIL_OUT_OF_MEMORY();
    TRY(qcrx_nr_decoder_alloc(pool->decoder, &pool->llr, pool->llr_bytes));
    TRY(qcrx_nr_decoder_alloc(pool->decoder, &pool->payloads, pool->payload_bytes));
    if (pool->delivery.memory == QCRX_MEMORY_HOST)
        return QCRX_OK;
    pool->card = resident_memory_of(QCRX_BACKEND_CUDA);
    TRY(pool->card->alloc(&pool->card_llr, pool->llr_bytes, pool->delivery.device));
    return pool->card->alloc(&pool->card_payloads, pool->payload_bytes, pool->delivery.device);
}

static void describe_blocks(slot_pool *pool)
{
    const uint8_t *llr = pool->card ? pool->card_llr : pool->llr;
    uint8_t *payloads = pool->card ? pool->card_payloads : pool->payloads;
    for (size_t i = 0; i < pool->n_blocks; i++) {
        const pooled_block *place = &pool->places[i];
        pool->blocks[i] = (qcrx_nr_transport_block){
            .struct_bytes = sizeof(qcrx_nr_transport_block),
            .format = &place->part->format,
            .llr = llr + place->llr_offset,
            .payload = payloads + place->payload_offset,
            .harq = {.mode = pool->delivery.harq_mode, .id = i},
        };
    }
}

static qcrx_status wipe_output(slot_pool *pool)
{
    memset(pool->results, 0, pool->n_blocks * sizeof *pool->results);
    memset(pool->payloads, 0, pool->payload_bytes);
    return pool->card ? pool->card->copy(pool->card_payloads, pool->payloads, pool->payload_bytes) : QCRX_OK;
}

qcrx_status slot_pool_open(slot_pool *pool, qcrx_nr_decoder *decoder, const slot_load *load, size_t n_slots,
                           const slot_delivery *delivery)
{
    *pool = (slot_pool){.decoder = decoder,
                        .delivery = *delivery,
                        .n_slots = n_slots,
                        .n_blocks = n_slots * slot_load_size(load).n_blocks};
    pool->places = calloc(pool->n_blocks, sizeof *pool->places);
    pool->blocks = calloc(pool->n_blocks, sizeof *pool->blocks);
    pool->results = calloc(pool->n_blocks, sizeof *pool->results);
    if (!pool->places || !pool->blocks || !pool->results)
        return FAIL_OUT_OF_MEMORY();
    place_blocks(pool, load);
    TRY(allocate_buffers(pool));
    describe_blocks(pool);
    return wipe_output(pool);
}

void slot_pool_close(slot_pool *pool)
{
    if (pool->card) {
        pool->card->free(pool->card_llr);
        pool->card->free(pool->card_payloads);
    }
    qcrx_nr_decoder_free(pool->decoder, pool->llr);
    qcrx_nr_decoder_free(pool->decoder, pool->payloads);
    free(pool->sent_payloads);
    free(pool->results);
    free(pool->blocks);
    free(pool->places);
}

/* In place, and so from the end. The values stay the same at each type's default scale. */
static void widen_llr(void *llr, size_t count, qcrx_nr_llr_type type)
{
    const int8_t *steps = llr;
    for (size_t i = count; type == QCRX_NR_LLR_INT16 && i-- > 0;)
        ((int16_t *)llr)[i] = (int16_t)steps[i];
    for (size_t i = count; type == QCRX_NR_LLR_FLOAT && i-- > 0;)
        ((float *)llr)[i] = (float)steps[i] / QCRX_LLR_STEPS_PER_UNIT;
}

typedef struct {
    slot_pool *pool;
    uint32_t series;
    unsigned n_shares;
    first_failure failure;
} drawing;

static qcrx_status draw_block(const drawing *work, qcrx_nr_encoder *encoder, size_t block)
{
    const slot_pool *pool = work->pool;
    const pooled_block *place = &pool->places[block];
    const qcrx_nr_format *format = &place->part->format;
    const frame_draw draw = {.seed = SEED,
                             .point = work->series,
                             .sigma = channel_sigma(place->part->esn0_db),
                             .channel = {.modulation = nr_modulation(format->qm), .demapper = LLR_MAX_LOG}};
    uint8_t *payload = pool->sent_payloads + place->payload_offset;
    int8_t *llr = (int8_t *)pool->llr + place->llr_offset;
    uint8_t *sent = malloc(bytes_for_bits(format->n_sent_bits));
    if (!sent)
        return FAIL_OUT_OF_MEMORY();
    random_message(payload, format->tb_size_bits, &draw, block);
    const qcrx_status status = qcrx_nr_encode(encoder, format, payload, sent);
    if (status == QCRX_OK) {
        noisy_llr(llr, sent, format->n_sent_bits, &draw, block);
        widen_llr(llr, format->n_sent_bits, pool->delivery.llr_type);
    }
    free(sent);
    return status;
}

static void draw_share(void *context, size_t share)
{
    drawing *work = context;
    qcrx_nr_encoder *encoder;
    qcrx_status status = qcrx_nr_encoder_create(&encoder);
    for (size_t block = share; block < work->pool->n_blocks && status == QCRX_OK; block += work->n_shares)
        status = draw_block(work, encoder, block);
    (void)succeeds(&work->failure, status);
    qcrx_nr_encoder_destroy(encoder);
}

qcrx_status slot_pool_draw(slot_pool *pool, uint32_t series)
{
    drawing work = {
        .pool = pool, .series = series, .n_shares = (unsigned)MIN(cpu_core_count(), pool->n_blocks)};
    parallel_for(work.n_shares, work.n_shares, draw_share, &work);
    if (has_failed(&work.failure))
        return report_failure(&work.failure);
    return pool->card ? pool->card->copy(pool->card_llr, pool->llr, pool->llr_bytes) : QCRX_OK;
}

qcrx_nr_slot slot_pool_slots(const slot_pool *pool, size_t first_slot, size_t n_slots)
{
    const size_t slot_blocks = pool->n_blocks / pool->n_slots;
    qcrx_nr_slot slot = QCRX_NR_SLOT_INIT;
    slot.transport_blocks = pool->blocks + first_slot * slot_blocks;
    slot.n_transport_blocks = n_slots * slot_blocks;
    slot.results = pool->results + first_slot * slot_blocks;
    slot.llr_type = pool->delivery.llr_type;
    slot.llr_memory = slot.output_memory = pool->delivery.memory;
    return slot;
}

qcrx_status slot_pool_count(slot_pool *pool, error_tally *tally)
{
    if (pool->card)
        TRY(pool->card->copy(pool->payloads, pool->card_payloads, pool->payload_bytes));
    *tally = (error_tally){.n_frames = pool->n_blocks};
    for (size_t i = 0; i < pool->n_blocks; i++) {
        const pooled_block *place = &pool->places[i];
        const qcrx_nr_result *result = &pool->results[i];
        const bool is_wrong = memcmp(pool->sent_payloads + place->payload_offset,
                                     (uint8_t *)pool->payloads + place->payload_offset,
                                     bytes_for_bits(place->part->format.tb_size_bits)) != 0;
        tally->n_frame_errors += is_wrong || !result->ok;
        tally->n_undetected += is_wrong && result->ok;
        tally->n_iterations += result->n_iterations;
    }
    return wipe_output(pool);
}
