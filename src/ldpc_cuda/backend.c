/* The GPU back end: a card, the codes' graphs, a schedule's engine, and a slot for each batch in flight. */
#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "ldpc_cuda/batch/slot.h"
#include "ldpc_cuda/context.h"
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
    const char *kernel_names[]; /* By code: what decoded it last. */
} cuda_decoder;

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
    TRY(shape_index_create(&setup->shapes, &setup->decoder));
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
    gpu_visit visit;
    (void)gpu_visit_begin(&visit, decoder->setup.card.index); /* The host's memory is freed regardless. */
    for (unsigned i = 0; i < QCRX_MAX_IN_FLIGHT; i++)
        batch_slot_close(&decoder->slots[i]);
    if (decoder->engine)
        decoder->engine->destroy(decoder->engine_state);
    for (size_t i = 0; decoder->graphs && i < decoder->setup.decoder.n_codes; i++)
        ldpc_graph_destroy(&decoder->graphs[i]);
    gpu_visit_end(&visit, QCRX_OK);
    shape_index_destroy(&decoder->setup.shapes);
    free(decoder->graphs);
    free(decoder);
}

static qcrx_status create(void **state, const ldpc_setup *setup, ldpc_capacity *capacity)
{
    gpu_card card;
    TRY(gpu_card_query(&card, setup->options.device));
    cuda_decoder *decoder = calloc(1, sizeof *decoder + setup->n_codes * sizeof(char *));
    if (!decoder)
        return FAIL_OUT_OF_MEMORY();
    decoder->setup = (engine_setup){.decoder = *setup, .card = card};
    const qcrx_status status = ON_CARD(decoder->setup.card.index, open_decoder(decoder));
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
    TRY(ON_CARD(decoder->setup.card.index, batch_slot_submit(&decoder->slots[slot], batch)));
    const frame_sorter *sorter = &decoder->slots[slot].sorter;
    for (const frame_run *run = sorter->runs; run < sorter->runs + sorter->n_runs; run++)
        decoder->kernel_names[decoder->setup.shapes.code_of_shape[run->shape]] =
            run->kernels[FIRST_PASS]->name;
    return QCRX_OK;
}

static qcrx_status wait_for_slot(void *state, unsigned slot)
{
    cuda_decoder *decoder = state;
    return ON_CARD(decoder->setup.card.index, batch_slot_wait(&decoder->slots[slot]));
}

static qcrx_status alloc_pinned(void *state, void **out, size_t n_bytes)
{
    const cuda_decoder *decoder = state;
    return ON_CARD(decoder->setup.card.index, CUDA_STATUS(cudaHostAlloc(out, n_bytes, cudaHostAllocMapped)));
}

static void free_pinned(void *state, void *buffer)
{
    const cuda_decoder *decoder = state;
    (void)ON_CARD(decoder->setup.card.index, cudaFreeHost(buffer) == cudaSuccess ? QCRX_OK : QCRX_ERR_DEVICE);
}

static qcrx_status prepare(void *state)
{
    const cuda_decoder *decoder = state;
    return decoder->engine->prepare ? decoder->engine->prepare(decoder->engine_state) : QCRX_OK;
}

static const char *kernel_name(void *state, size_t code)
{
    const cuda_decoder *decoder = state;
    return decoder->kernel_names[code];
}

static const char *warning(void *state)
{
    const cuda_decoder *decoder = state;
    return decoder->engine->warning ? decoder->engine->warning(decoder->engine_state) : NULL;
}

const ldpc_backend ldpc_cuda_backend = {
    .create = create,
    .destroy = destroy,
    .submit = submit,
    .wait = wait_for_slot,
    .alloc = alloc_pinned,
    .free = free_pinned,
    .prepare = prepare,
    .kernel_name = kernel_name,
    .warning = warning,
};
