/* Transport blocks on a GPU. A slot is three steps on one stream: rate recovery writes a batch on the card, a
 * decoder of all 5G NR codes takes that, and the check delivers. The first and the last kernel read and write
 * the host's memory themselves, which is some microseconds sooner than a copy each way. */
#include "ldpc/nr/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ldpc/code/code.h"
#include "ldpc_cuda/context.h"
#include "ldpc_cuda/device_buffer.h"
#include "ldpc_cuda/nr/kernels.h"
#include "ldpc_cuda/nr/staging.h"
#include "util_kernels/cuda_status.h"

enum { MAX_IDLE_LOOKS = 1 << 17 };

typedef struct {
    cudaStream_t stream; /* For a slot that is all in host memory. */
    cudaEvent_t done;
    nr_staging staging;
    nr_job *given_jobs;
    nr_outcome *outcomes;
    bool *is_delivered;
    device_buffer jobs, nan_marks, llr, messages, verdicts;
    uint16_t *code_of;
    uint8_t *rows_of;
} slot_place;

typedef struct {
    const nr_setup *setup;
    int card_index, n_sms;
    bool checks_early;
    qcrx_decoder *decoder;
    device_buffer tables, pages;
    slot_place places[QCRX_MAX_IN_FLIGHT];
} cuda_backend;

static void fill_weights(uint32_t *weights, size_t n_words, qcrx_nr_crc crc)
{
    const uint32_t polynomial = nr_crc_polynomial(crc); /* It is also x^32. */
    for (size_t i = 0; i < n_words; i++)
        weights[i] = i ? nr_crc_multiply(weights[i - 1], polynomial, polynomial) : polynomial;
}

static qcrx_status upload_tables(device_buffer *buffer, const nr_coset *coset)
{
    nr_tables *tables = malloc(sizeof *tables);
    if (!tables)
        return FAIL_OUT_OF_MEMORY();
    tables->coset = *coset;
    memcpy(tables->gold_jumps, nr_gold_jumps(), sizeof tables->gold_jumps);
    for (qcrx_nr_crc crc = 0; crc <= QCRX_NR_CRC_24B; crc++)
        fill_weights(tables->block_weights[crc], NR_BLOCK_WORDS, crc);
    fill_weights(tables->stream_weights, NR_STREAM_WORDS, QCRX_NR_CRC_24A);
    const qcrx_status status = device_buffer_upload(buffer, tables, sizeof *tables);
    free(tables);
    return status;
}

static qcrx_status open_place(slot_place *place, const nr_slot_limits *limits)
{
    const size_t n_jobs = limits->max_jobs;
    TRY_CUDA(cudaStreamCreateWithFlags(&place->stream, cudaStreamNonBlocking));
    TRY_CUDA(cudaEventCreateWithFlags(&place->done, cudaEventDisableTiming));
    TRY(nr_staging_open(&place->staging, limits));
    TRY_CUDA(cudaHostAlloc((void **)&place->given_jobs, n_jobs * sizeof(nr_job), cudaHostAllocMapped));
    TRY_CUDA(cudaHostAlloc((void **)&place->outcomes, n_jobs * sizeof(nr_outcome), cudaHostAllocMapped));
    TRY_CUDA(cudaHostAlloc((void **)&place->is_delivered, n_jobs * sizeof(bool), cudaHostAllocMapped));
    TRY(device_buffer_reserve(&place->jobs, n_jobs * sizeof(nr_job)));
    TRY(device_buffer_zero(&place->nan_marks, n_jobs * sizeof(uint32_t)));
    TRY(device_buffer_reserve(&place->llr, n_jobs * NR_MAX_POSITIONS));
    TRY(device_buffer_reserve(&place->messages, n_jobs * NR_MAX_MESSAGE_BYTES));
    TRY(device_buffer_reserve(&place->verdicts, n_jobs * sizeof(qcrx_frame_result)));
    place->code_of = calloc(n_jobs, sizeof *place->code_of);
    place->rows_of = calloc(n_jobs, sizeof *place->rows_of);
    return place->code_of && place->rows_of ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

static void close_place(slot_place *place)
{
    device_buffer *buffers[] = {&place->jobs, &place->nan_marks, &place->llr, &place->messages,
                                &place->verdicts};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        device_buffer_free(buffers[i]);
    nr_staging_close(&place->staging);
    void *pinned[] = {place->given_jobs, place->outcomes, place->is_delivered};
    for (size_t i = 0; i < COUNT_OF(pinned); i++)
        if (pinned[i])
            (void)cudaFreeHost(pinned[i]);
    if (place->done)
        (void)cudaEventDestroy(place->done);
    if (place->stream)
        (void)cudaStreamDestroy(place->stream);
    free(place->code_of);
    free(place->rows_of);
}

static qcrx_status open_backend(cuda_backend *cuda)
{
    const nr_setup *setup = cuda->setup;
    const ldpc_overrides overrides = {.kernel = LDPC_KERNEL_BUILT_IN, .is_in_chain = true};
    TRY(ldpc_decoder_create(&cuda->decoder, setup->decoder.codes, NR_CODES, &setup->decoder.options,
                            &overrides));
    TRY_CUDA(cudaDeviceGetAttribute(&cuda->n_sms, cudaDevAttrMultiProcessorCount, cuda->card_index));
    TRY(upload_tables(&cuda->tables, setup->coset));
    TRY(device_buffer_reserve(&cuda->pages, setup->limits.max_harq_pages * sizeof(nr_page)));
    for (unsigned i = 0; i < QCRX_MAX_IN_FLIGHT; i++)
        TRY(open_place(&cuda->places[i], &setup->limits));
    TRY(nr_recovery_prepare());
    return nr_check_prepare(&cuda->checks_early);
}

static void destroy(void *state)
{
    cuda_backend *cuda = state;
    gpu_visit visit;
    (void)gpu_visit_begin(&visit, cuda->card_index); /* The host's memory is freed regardless. */
    qcrx_decoder_destroy(cuda->decoder);
    for (unsigned i = 0; i < QCRX_MAX_IN_FLIGHT; i++)
        close_place(&cuda->places[i]);
    device_buffer_free(&cuda->tables);
    device_buffer_free(&cuda->pages);
    gpu_visit_end(&visit, QCRX_OK);
    free(cuda);
}

static qcrx_status create(void **state, const nr_setup *setup, nr_memory *memory)
{
    cuda_backend *cuda = calloc(1, sizeof *cuda);
    if (!cuda)
        return FAIL_OUT_OF_MEMORY();
    cuda->setup = setup;
    cuda->card_index = (int)setup->decoder.options.device;
    const qcrx_status status = ON_CARD(cuda->card_index, open_backend(cuda));
    if (status != QCRX_OK) {
        destroy(cuda);
        return status;
    }
    snprintf(memory->capacity.device_name, sizeof memory->capacity.device_name, "%s",
             qcrx_decoder_device_name(cuda->decoder));
    memory->pages = cuda->pages.data;
    for (unsigned i = 0; i < QCRX_MAX_IN_FLIGHT; i++) {
        memory->jobs[i] = cuda->places[i].given_jobs;
        memory->outcomes[i] = cuda->places[i].outcomes;
    }
    *state = cuda;
    return QCRX_OK;
}

static qcrx_status reach(void *state, unsigned place, nr_slot *slot)
{
    const cuda_backend *cuda = state;
    return ON_CARD(cuda->card_index, nr_staging_reach(&cuda->places[place].staging, slot, cuda->card_index));
}

/* Gives each job that is to be decoded its frame. Returns how many there are. */
static size_t lay_out_batch(const slot_place *place, nr_card_slot *on_card, const nr_setup *setup)
{
    uint32_t n_frames = 0, llr_at = 0, message_at = 0;
    for (nr_job *job = place->given_jobs; job < place->given_jobs + on_card->n_jobs; job++) {
        if (job->n_positions == 0)
            continue;
        place->code_of[n_frames] = job->code;
        place->rows_of[n_frames] = job->n_rows;
        job->frame = n_frames++;
        job->llr_at = llr_at;
        job->message_at = message_at;
        llr_at += job->n_positions;
        message_at += bytes_for_bits(setup->decoder.codes[job->code]->k);
        on_card->most_positions = MAX(on_card->most_positions, job->n_positions);
    }
    return n_frames;
}

static qcrx_status enqueue(const cuda_backend *cuda, const slot_place *place, const nr_slot *slot)
{
    const bool is_callers_stream =
        slot->given.llr_memory == QCRX_MEMORY_DEVICE || slot->given.output_memory == QCRX_MEMORY_DEVICE;
    cudaStream_t stream = is_callers_stream ? slot->given.stream : place->stream;
    nr_card_slot on_card = {
        .given_jobs = place->given_jobs,
        .outcomes = place->outcomes,
        .is_delivered = place->is_delivered,
        .jobs = place->jobs.data,
        .nan_marks = place->nan_marks.data,
        .tables = cuda->tables.data,
        .llr = place->llr.data,
        .messages = place->messages.data,
        .verdicts = place->verdicts.data,
        .n_jobs = slot->n_jobs,
        .n_sms = cuda->n_sms,
        .llr_type = slot->given.llr_type,
        .llr_factor = nr_llr_factor(slot),
    };
    const qcrx_batch batch = {
        .struct_bytes = sizeof batch,
        .n_frames = lay_out_batch(place, &on_card, cuda->setup),
        .code_of = place->code_of,
        .n_block_rows_of = place->rows_of,
        .llr = place->llr.data,
        .messages = place->messages.data,
        .results = place->verdicts.data,
        .memory = QCRX_MEMORY_DEVICE,
        .stream = stream,
        .max_iterations = slot->given.max_iterations,
    };
    TRY(nr_recover_rates_cuda(&on_card, stream));
    memset(place->is_delivered, false, slot->n_jobs * sizeof(bool));
    TRY(qcrx_decoder_submit(cuda->decoder, &batch));
    TRY(nr_check_blocks_cuda(&on_card, stream, cuda->checks_early));
    return CUDA_STATUS(cudaEventRecord(place->done, stream));
}

static qcrx_status submit(void *state, unsigned place, const nr_slot *slot)
{
    const cuda_backend *cuda = state;
    return ON_CARD(cuda->card_index, enqueue(cuda, &cuda->places[place], slot));
}

static qcrx_status query(cudaEvent_t event)
{
    const cudaError_t queried = cudaEventQuery(event);
    return queried == cudaErrorNotReady ? QCRX_AGAIN : CUDA_STATUS(queried);
}

static qcrx_status poll_slot(void *state, unsigned place)
{
    const cuda_backend *cuda = state;
    return ON_CARD(cuda->card_index, query(cuda->places[place].done));
}

/* The check's flags come a microsecond or two before its event. If they take more than some hundreds, the
 * card is busy or has failed, and the event tells which. */
static bool sees_delivery(const slot_place *place, uint32_t n_jobs)
{
    uint32_t n_seen = 0;
    for (uint32_t n_looks = 0; n_seen < n_jobs && n_looks < n_jobs + MAX_IDLE_LOOKS; n_looks++)
        n_seen += __atomic_load_n(&place->is_delivered[n_seen], __ATOMIC_ACQUIRE);
    return n_seen == n_jobs;
}

static qcrx_status wait_for_slot(void *state, unsigned place, const nr_slot *slot)
{
    const cuda_backend *cuda = state;
    TRY(qcrx_decoder_wait(cuda->decoder)); /* In a chain, that only frees its slot. */
    if (!sees_delivery(&cuda->places[place], slot->n_jobs))
        TRY(ON_CARD(cuda->card_index, CUDA_STATUS(cudaEventSynchronize(cuda->places[place].done))));
    nr_staging_deliver(slot);
    return QCRX_OK;
}

static qcrx_status alloc_pinned(void *state, void **out, size_t n_bytes)
{
    const cuda_backend *cuda = state;
    return qcrx_decoder_alloc(cuda->decoder, out, n_bytes);
}

static void free_pinned(void *state, void *buffer)
{
    const cuda_backend *cuda = state;
    qcrx_decoder_free(cuda->decoder, buffer);
}

const nr_backend nr_cuda_backend = {
    .create = create,
    .destroy = destroy,
    .reach = reach,
    .submit = submit,
    .poll = poll_slot,
    .wait = wait_for_slot,
    .alloc = alloc_pinned,
    .free = free_pinned,
};
