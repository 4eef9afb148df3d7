#include "rx/pipeline/context.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"

/* More would cost memory, and rarely add speed: by then the stages that run in order are the limit. */
enum { MAX_DEFAULT_THREADS = 12 };

typedef struct batcher_link {
    batcher *batcher;
    struct batcher_link *next;
} batcher_link;

struct receiver_context {
    context_options options;
    bool expects_gpu;
    worker_pool *workers;
    batch_counters counters;
    atomic_size_t n_references; /* Its creator's, and one for each receiver. */
    atomic_size_t n_receivers, n_decoders;

    /* Making a decoder takes a while, so only a receiver that joins ever takes this lock. */
    pthread_mutex_t joining;
    batcher_link *batchers;
};

static qcrx_status start(receiver_context *context, const context_options *options)
{
    qcrx_decoder_options *decoder = &context->options.decoder;
    context->options = *options;
    if (decoder->n_threads > LDPC_MAX_THREADS)
        return FAIL(QCRX_ERR_ARGUMENT, "n_threads is %u, above %d", decoder->n_threads, LDPC_MAX_THREADS);
    if (decoder->n_threads == 0)
        decoder->n_threads = MIN(cpu_core_count(), MAX_DEFAULT_THREADS);
    context->expects_gpu =
        decoder->backend != QCRX_BACKEND_CPU && ldpc_cuda_require_device(decoder->device) == QCRX_OK;
    return worker_pool_create(&context->workers, decoder->n_threads);
}

qcrx_status receiver_context_create(receiver_context **out, const context_options *options)
{
    *out = NULL;
    receiver_context *context = calloc(1, sizeof *context);
    if (!context)
        return FAIL_OUT_OF_MEMORY();
    pthread_mutex_init(&context->joining, NULL);
    context->n_references = 1;
    const qcrx_status status = start(context, options);
    if (status == QCRX_OK)
        *out = context;
    else
        receiver_context_release(context);
    return status;
}

static void close_idle_batchers(receiver_context *context)
{
    for (batcher_link **at = &context->batchers; *at;) {
        batcher_link *link = *at;
        if (batcher_has_members(link->batcher)) {
            at = &link->next;
            continue;
        }
        *at = link->next;
        batcher_destroy(link->batcher);
        free(link);
        context->n_decoders--;
    }
}

void receiver_context_release(receiver_context *context)
{
    if (!context || --context->n_references > 0)
        return;
    close_idle_batchers(context);
    worker_pool_destroy(context->workers);
    pthread_mutex_destroy(&context->joining);
    free(context);
}

context_status receiver_context_status(receiver_context *context)
{
    return (context_status){
        .n_receivers = context->n_receivers,
        .n_decoders = context->n_decoders,
        .n_batches = context->counters.n_batches,
        .n_codewords = context->counters.n_codewords,
        .n_shared_batches = context->counters.n_shared_batches,
    };
}

unsigned context_worker_count(const receiver_context *context)
{
    return context->options.decoder.n_threads;
}

bool context_expects_gpu(const receiver_context *context)
{
    return context->expects_gpu;
}

qcrx_status context_open_card(card **out, const receiver_context *context)
{
    return card_open(out, context->options.card_driver, context->options.decoder.device);
}

/* Puts it first in the list. */
static qcrx_status open_batcher(receiver_context *context, const waveform_layout *layout,
                                size_t batch_codewords)
{
    batcher_setup setup = {
        .codes = layout->codes,
        .n_codes = layout->n_codes,
        .decoder = context->options.decoder,
        .overrides = context->options.overrides,
        .deadline_s = context->options.deadline_s,
        .counters = &context->counters,
    };
    if (setup.decoder.max_batch_frames == 0)
        setup.decoder.max_batch_frames = (uint32_t)batch_codewords;
    batcher *opened = NULL;
    TRY(batcher_create(&opened, &setup));
    batcher_link *link = malloc(sizeof *link);
    if (!link) {
        batcher_destroy(opened);
        return FAIL_OUT_OF_MEMORY();
    }
    *link = (batcher_link){opened, context->batchers};
    context->batchers = link;
    context->n_decoders++;
    return QCRX_OK;
}

static qcrx_status join_batcher(context_member *member, const waveform_layout *layout, size_t batch_codewords)
{
    receiver_context *context = member->context;
    const batcher_link *link = context->batchers;
    while (link && !batcher_can_serve(link->batcher, layout->codes, layout->n_codes))
        link = link->next;
    if (!link) {
        close_idle_batchers(context);
        TRY(open_batcher(context, layout, batch_codewords));
        link = context->batchers;
    }
    return batcher_join(&member->batcher, link->batcher, layout->codes, layout->n_codes);
}

qcrx_status context_join(context_member *member, receiver_context *context, const open_waveform *wave,
                         size_t batch_codewords)
{
    *member = (context_member){.context = context};
    context->n_references++;
    context->n_receivers++;
    pthread_mutex_lock(&context->joining);
    const qcrx_status status = join_batcher(member, &wave->layout, batch_codewords);
    pthread_mutex_unlock(&context->joining);
    return status == QCRX_OK ? worker_pool_join(&member->workers, context->workers, wave) : status;
}

qcrx_status context_demap_on_card(const context_member *member)
{
    receiver_context *context = member->context;
    pthread_mutex_lock(&context->joining);
    const qcrx_status status =
        batcher_open_card(member->batcher, context->options.card_driver, context->options.decoder.device);
    pthread_mutex_unlock(&context->joining);
    return status;
}

void context_close_idle_decoders(receiver_context *context)
{
    pthread_mutex_lock(&context->joining);
    close_idle_batchers(context);
    pthread_mutex_unlock(&context->joining);
}

void context_leave(context_member *member)
{
    if (!member->context)
        return;
    worker_pool_leave(member->workers); /* First, as a worker may still be on its way out of batcher_add. */
    batcher_leave(member->batcher);
    member->context->n_receivers--;
    receiver_context_release(member->context);
    *member = (context_member){0};
}
