/* The GPU back end: a card, the codes' graphs, a schedule's engine, and a slot for each batch in flight. */
#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "ldpc_cuda/batch_slot.h"
#include "util_kernels/cuda_status.h"

enum {
    BATCH_LLRS_PER_SM = 1 << 21, /* Enough that the last, partly filled round of blocks costs little. */
    BATCH_MEMORY_DIVISOR = 64,   /* A default batch takes at most this part of the card's memory. */
};

typedef struct {
    engine_setup setup;
    ldpc_graph *graphs;
    const gpu_engine *engine;
    void *engine_state;
    batch_slot slots[QCRX_MAX_IN_FLIGHT];
} cuda_decoder;

/* The current card belongs to the calling thread, which may be using another: returns that one. */
static int enter_card(const cuda_decoder *decoder)
{
    int callers = decoder->setup.card.index;
    (void)cudaGetDevice(&callers);
    (void)cudaSetDevice(decoder->setup.card.index);
    return callers;
}

static qcrx_status leave_card(const cuda_decoder *decoder, int callers, qcrx_status status)
{
    if (callers != decoder->setup.card.index)
        (void)cudaSetDevice(callers);
    return status;
}

static size_t default_batch_frames(const engine_setup *setup)
{
    size_t longest = 1;
    for (size_t i = 0; i < setup->decoder.n_codes; i++)
        longest = MAX(longest, setup->decoder.codes[i]->n);
    const size_t n_sms = setup->card.n_sms;
    const size_t llrs_per_sm =
        MIN(BATCH_LLRS_PER_SM, setup->card.memory_bytes / BATCH_MEMORY_DIVISOR / n_sms);
    return n_sms * round_up(MAX(llrs_per_sm / longest, 1), 2);
}

static qcrx_status open_decoder(cuda_decoder *decoder)
{
    engine_setup *setup = &decoder->setup;
    const qcrx_decoder_options *options = &setup->decoder.options;
    const ldpc_overrides *overrides = &setup->decoder.overrides;
    TRY_CUDA(cudaSetDevice(setup->card.index));
    setup->max_shared_bytes = setup->card.shared_bytes_per_block;
    if (overrides->max_shared_bytes)
        setup->max_shared_bytes = MIN(setup->max_shared_bytes, overrides->max_shared_bytes);
    setup->uses_rule[RULE_MIN_SUM] = options->algorithm != QCRX_ALGORITHM_SUM_PRODUCT;
    setup->uses_rule[RULE_SUM_PRODUCT] = options->algorithm != QCRX_ALGORITHM_MIN_SUM;
    setup->max_batch_frames =
        options->max_batch_frames ? options->max_batch_frames : default_batch_frames(setup);

    setup->graphs = decoder->graphs = calloc(setup->decoder.n_codes, sizeof(ldpc_graph));
    if (!decoder->graphs)
        return FAIL_OUT_OF_MEMORY();
    for (size_t i = 0; i < setup->decoder.n_codes; i++)
        TRY(ldpc_graph_create(&decoder->graphs[i], setup->decoder.codes[i]));

    decoder->engine = options->schedule == QCRX_SCHEDULE_FLOODING ? &flooding_engine : &layered_engine;
    TRY(decoder->engine->create(&decoder->engine_state, setup));
    for (unsigned i = 0; i < QCRX_MAX_IN_FLIGHT; i++) {
        decoder->slots[i] = (batch_slot){
            .setup = setup,
            .engine = decoder->engine,
            .engine_state = decoder->engine_state,
            .index = i,
            .maps_host_memory = setup->card.integrated || overrides->mapped_buffers,
        };
        TRY(batch_slot_open(&decoder->slots[i]));
    }
    return QCRX_OK;
}

static void destroy(void *state)
{
    cuda_decoder *decoder = state;
    if (!decoder)
        return;
    const int callers = enter_card(decoder);
    for (unsigned i = 0; i < QCRX_MAX_IN_FLIGHT; i++)
        batch_slot_close(&decoder->slots[i]);
    if (decoder->engine)
        decoder->engine->destroy(decoder->engine_state);
    for (size_t i = 0; decoder->graphs && i < decoder->setup.decoder.n_codes; i++)
        ldpc_graph_destroy(&decoder->graphs[i]);
    leave_card(decoder, callers, QCRX_OK);
    free(decoder->graphs);
    free(decoder);
}

static qcrx_status create(void **state, const ldpc_setup *setup, ldpc_capacity *capacity)
{
    gpu_card card;
    TRY(gpu_card_query(&card, setup->options.device));
    cuda_decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder)
        return FAIL_OUT_OF_MEMORY();
    decoder->setup = (engine_setup){.decoder = *setup, .card = card};
    const int callers = enter_card(decoder);
    const qcrx_status status = leave_card(decoder, callers, open_decoder(decoder));
    if (status != QCRX_OK) {
        destroy(decoder);
        return status;
    }
    snprintf(capacity->device_name, sizeof capacity->device_name, "%s", card.name);
    capacity->max_batch_frames = decoder->setup.max_batch_frames;
    *state = decoder;
    return QCRX_OK;
}

static qcrx_status submit(void *state, unsigned slot, const qcrx_batch *batch)
{
    cuda_decoder *decoder = state;
    const int callers = enter_card(decoder);
    return leave_card(decoder, callers, batch_slot_submit(&decoder->slots[slot], batch));
}

static qcrx_status wait_for_slot(void *state, unsigned slot)
{
    cuda_decoder *decoder = state;
    const int callers = enter_card(decoder);
    return leave_card(decoder, callers, batch_slot_wait(&decoder->slots[slot]));
}

static qcrx_status alloc_pinned(void *state, void **out, size_t n_bytes)
{
    const int callers = enter_card(state);
    return leave_card(state, callers, CUDA_STATUS(cudaHostAlloc(out, n_bytes, cudaHostAllocMapped)));
}

static void free_pinned(void *state, void *buffer)
{
    const int callers = enter_card(state);
    (void)cudaFreeHost(buffer);
    leave_card(state, callers, QCRX_OK);
}

static const char *kernel_name(void *state)
{
    const cuda_decoder *decoder = state;
    return decoder->engine->kernel_name(decoder->engine_state);
}

const ldpc_backend ldpc_cuda_backend = {
    .create = create,
    .destroy = destroy,
    .submit = submit,
    .wait = wait_for_slot,
    .alloc = alloc_pinned,
    .free = free_pinned,
    .kernel_name = kernel_name,
};
