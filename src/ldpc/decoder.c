/* The public decoder: checks arguments, and keeps track of the batches in flight. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "base/forks.h"
#include "ldpc/backend.h"
#include "ldpc/batch.h"
#include "ldpc/decoder_options.h"

enum { MAX_CODES = UINT16_MAX + 1 }; /* What code_of can tell apart. */

typedef enum { SLOT_EMPTY_BATCH, SLOT_DECODING, SLOT_DEVICE_LOST } slot_state;

struct qcrx_decoder {
    const ldpc_backend *backend;
    void *state;
    unsigned generation; /* Of the process that made the state. */
    ldpc_setup setup;
    ldpc_capacity capacity;
    batch_rules rules;
    char fallback_warning[ERROR_MESSAGE_BYTES];

    /* Batch i has slot i mod QCRX_MAX_IN_FLIGHT. Each counter has one writer. */
    atomic_size_t n_submitted, n_waited;
    slot_state slots[QCRX_MAX_IN_FLIGHT];

    const qcrx_code *codes[];
};

static qcrx_status check_codes(const qcrx_code *const *codes, size_t n_codes)
{
    if (!codes || n_codes == 0 || n_codes > MAX_CODES)
        return FAIL(QCRX_ERR_ARGUMENT, "a decoder needs from 1 to %d codes", MAX_CODES);
    for (size_t i = 0; i < n_codes; i++)
        if (!codes[i])
            return FAIL(QCRX_ERR_ARGUMENT, "codes[%zu] is NULL", i);
    return QCRX_OK;
}

static qcrx_status start(void *context)
{
    qcrx_decoder *decoder = context;
    decoder->backend = &ldpc_cpu_backend;
#if QCRX_HAVE_CUDA
    if (decoder->setup.options.backend == QCRX_BACKEND_CUDA)
        decoder->backend = &ldpc_cuda_backend;
#endif
    void *state;
    TRY(decoder->backend->create(&state, &decoder->setup, &decoder->capacity));
    decoder->state = state;
    decoder->generation = fork_generation();
    return QCRX_OK;
}

static qcrx_status open_decoder(qcrx_decoder *decoder)
{
    TRY(batch_rules_init(&decoder->rules, decoder->codes, decoder->setup.n_codes));
    TRY(ldpc_start_backend(&decoder->setup.options, start, decoder, decoder->fallback_warning));
    return decoder->setup.overrides.kernel == LDPC_KERNEL_BEST ? qcrx_decoder_prepare(decoder) : QCRX_OK;
}

qcrx_status ldpc_decoder_create(qcrx_decoder **out, const qcrx_code *const *codes, size_t n_codes,
                                const qcrx_decoder_options *options, const ldpc_overrides *overrides)
{
    if (!out)
        return FAIL(QCRX_ERR_ARGUMENT, "out is NULL");
    *out = NULL;
    ldpc_setup setup = {.n_codes = n_codes, .overrides = overrides ? *overrides : (ldpc_overrides){0}};
    TRY(check_codes(codes, n_codes));
    TRY(ldpc_read_options(&setup.options, options));
    if (setup.overrides.reference)
        setup.options.backend = QCRX_BACKEND_CPU;

    qcrx_decoder *decoder = calloc(1, sizeof *decoder + n_codes * sizeof(qcrx_code *));
    if (!decoder)
        return FAIL_OUT_OF_MEMORY();
    memcpy(decoder->codes, codes, n_codes * sizeof(qcrx_code *));
    setup.codes = decoder->codes;
    decoder->setup = setup;
    const qcrx_status status = open_decoder(decoder);
    if (status == QCRX_OK)
        *out = decoder;
    else
        qcrx_decoder_destroy(decoder);
    return status;
}

qcrx_status qcrx_decoder_create(qcrx_decoder **out, const qcrx_code *const *codes, size_t n_codes,
                                const qcrx_decoder_options *options)
{
    return ldpc_decoder_create(out, codes, n_codes, options, NULL);
}

static size_t n_in_flight(const qcrx_decoder *decoder)
{
    return decoder->n_submitted - decoder->n_waited;
}

/* Whether the state rests on threads, or a GPU context, that only a parent process has. */
static bool is_parents(const qcrx_decoder *decoder)
{
    return decoder->state && decoder->generation != fork_generation() &&
           !ldpc_survives_fork(&decoder->setup.options);
}

/* In a child, starts the CPU back end again. The old state is left alone, as its locks may be held. */
static qcrx_status follow_fork(qcrx_decoder *decoder)
{
    if (!is_parents(decoder))
        return QCRX_OK;
    TRY(ldpc_check_restart_after_fork(&decoder->setup.options, n_in_flight(decoder)));
    return start(decoder);
}

/* Waits for every batch in flight. Returns the first failure, counting `status`, with its message. */
static qcrx_status drain(qcrx_decoder *decoder, qcrx_status status)
{
    while (status == QCRX_OK && n_in_flight(decoder) > 0)
        status = qcrx_decoder_wait(decoder);
    if (status == QCRX_OK)
        return QCRX_OK;
    char cause[ERROR_MESSAGE_BYTES];
    snprintf(cause, sizeof cause, "%s", qcrx_last_error());
    while (n_in_flight(decoder) > 0)
        qcrx_decoder_wait(decoder);
    return FAIL(status, "%s", cause);
}

void qcrx_decoder_destroy(qcrx_decoder *decoder)
{
    if (!decoder)
        return;
    if (decoder->state && !is_parents(decoder)) {
        drain(decoder, QCRX_OK);
        decoder->backend->destroy(decoder->state);
    }
    batch_rules_free(&decoder->rules);
    free(decoder);
}

qcrx_backend qcrx_decoder_backend(const qcrx_decoder *decoder)
{
    return decoder->setup.options.backend;
}

const char *qcrx_decoder_device_name(const qcrx_decoder *decoder)
{
    return decoder->capacity.device_name;
}

size_t qcrx_decoder_max_batch_frames(const qcrx_decoder *decoder)
{
    return decoder->capacity.max_batch_frames;
}

qcrx_status qcrx_decoder_prepare(qcrx_decoder *decoder)
{
    if (!decoder)
        return FAIL(QCRX_ERR_ARGUMENT, "the decoder is NULL");
    TRY(follow_fork(decoder));
    return decoder->backend->prepare(decoder->state);
}

static bool is_on_parents_gpu(const qcrx_decoder *decoder)
{
    return qcrx_decoder_backend(decoder) != QCRX_BACKEND_CPU && is_parents(decoder);
}

const char *qcrx_decoder_kernel_name(const qcrx_decoder *decoder, size_t code)
{
    return code < decoder->setup.n_codes && !is_on_parents_gpu(decoder)
               ? decoder->backend->kernel_name(decoder->state, code)
               : NULL;
}

const char *qcrx_decoder_warning(const qcrx_decoder *decoder)
{
    if (is_on_parents_gpu(decoder))
        return NULL;
    return decoder->fallback_warning[0] ? decoder->fallback_warning
                                        : decoder->backend->warning(decoder->state);
}

static qcrx_status read_batch(qcrx_batch *batch, qcrx_decoder *decoder, const qcrx_batch *given)
{
    if (!decoder || !given)
        return FAIL(QCRX_ERR_ARGUMENT, "the decoder or the batch is NULL");
    TRY(follow_fork(decoder));
    TRY(batch_read(batch, given, &decoder->rules));
    if (batch->memory == QCRX_MEMORY_DEVICE && qcrx_decoder_backend(decoder) == QCRX_BACKEND_CPU)
        return FAIL(QCRX_ERR_ARGUMENT, "the batch is in device memory, but this decoder runs on the CPU");
    return ldpc_settle_iterations(&batch->max_iterations, &decoder->setup.options);
}

static qcrx_status fail_as_lost_device(void)
{
    return FAIL(QCRX_ERR_DEVICE, "the decoder's device was lost (a forced fault)");
}

/* Like a real one, a forced fault shows first on waiting, and from then on at once. */
static qcrx_status enqueue(qcrx_decoder *decoder, const qcrx_batch *batch)
{
    const size_t index = decoder->n_submitted;
    const unsigned slot = index % QCRX_MAX_IN_FLIGHT, fail_at = decoder->setup.overrides.fail_at_batch;
    if (fail_at && index >= fail_at)
        return fail_as_lost_device();
    if (index + 1 == fail_at) {
        decoder->slots[slot] = SLOT_DEVICE_LOST;
    } else if (batch->n_frames == 0) {
        decoder->slots[slot] = SLOT_EMPTY_BATCH;
    } else {
        TRY(decoder->backend->submit(decoder->state, slot, batch));
        decoder->slots[slot] = SLOT_DECODING;
    }
    decoder->n_submitted++;
    return QCRX_OK;
}

qcrx_status qcrx_decoder_submit(qcrx_decoder *decoder, const qcrx_batch *batch)
{
    qcrx_batch checked;
    TRY(read_batch(&checked, decoder, batch));
    if (checked.n_frames > decoder->capacity.max_batch_frames)
        return FAIL(QCRX_ERR_ARGUMENT, "the batch has %zu frames, above this decoder's %zu", checked.n_frames,
                    decoder->capacity.max_batch_frames);
    if (n_in_flight(decoder) == QCRX_MAX_IN_FLIGHT)
        return FAIL(QCRX_ERR_ARGUMENT, "%d batches are in flight already; wait for one", QCRX_MAX_IN_FLIGHT);
    return enqueue(decoder, &checked);
}

qcrx_status qcrx_decoder_wait(qcrx_decoder *decoder)
{
    if (!decoder || n_in_flight(decoder) == 0)
        return FAIL(QCRX_ERR_ARGUMENT, "no batch is in flight");
    TRY(follow_fork(decoder));
    const unsigned slot = decoder->n_waited % QCRX_MAX_IN_FLIGHT;
    qcrx_status status = QCRX_OK;
    if (decoder->slots[slot] == SLOT_DECODING)
        status = decoder->backend->wait(decoder->state, slot);
    else if (decoder->slots[slot] == SLOT_DEVICE_LOST)
        status = fail_as_lost_device();
    decoder->n_waited++;
    return status;
}

static qcrx_status enqueue_when_free(qcrx_decoder *decoder, const qcrx_batch *batch)
{
    if (n_in_flight(decoder) == QCRX_MAX_IN_FLIGHT)
        TRY(qcrx_decoder_wait(decoder));
    return enqueue(decoder, batch);
}

/* The last chunk is not taken, which would walk its frames to find where they end. */
static qcrx_status enqueue_in_chunks(qcrx_decoder *decoder, qcrx_batch rest)
{
    while (rest.n_frames > decoder->capacity.max_batch_frames) {
        const qcrx_batch chunk = ldpc_batch_take(&rest, decoder->capacity.max_batch_frames, decoder->codes);
        TRY(enqueue_when_free(decoder, &chunk));
    }
    return rest.n_frames > 0 ? enqueue_when_free(decoder, &rest) : QCRX_OK;
}

qcrx_status qcrx_decoder_run(qcrx_decoder *decoder, const qcrx_batch *batch)
{
    qcrx_batch checked;
    TRY(read_batch(&checked, decoder, batch));
    if (n_in_flight(decoder) > 0)
        return FAIL(QCRX_ERR_ARGUMENT, "a submitted batch is still in flight; wait for it first");
    return drain(decoder, enqueue_in_chunks(decoder, checked));
}

qcrx_status qcrx_decoder_alloc(qcrx_decoder *decoder, void **out, size_t n_bytes)
{
    if (!decoder || !out)
        return FAIL(QCRX_ERR_ARGUMENT, "the decoder or out is NULL");
    *out = NULL;
    TRY(follow_fork(decoder));
    return decoder->backend->alloc(decoder->state, out, MAX(n_bytes, 1));
}

void qcrx_decoder_free(qcrx_decoder *decoder, void *buffer)
{
    if (buffer && !is_on_parents_gpu(decoder))
        decoder->backend->free(decoder->state, buffer);
}
