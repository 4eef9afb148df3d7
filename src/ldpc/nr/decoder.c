/* The public transport-block decoder: keeps track of the slots in flight, and takes each through the planner
 * and a back end. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/first_failure.h"
#include "base/forks.h"
#include "base/sized_struct.h"
#include "ldpc/decoder_options.h"
#include "ldpc/nr/backend.h"
#include "ldpc/nr/plan.h"

enum { DEFAULT_HARQ_BYTES = 128 << 20, MAX_HARQ_PAGES = 1 << 24 };

struct qcrx_nr_decoder {
    qcrx_code *codes[NR_CODES];
    nr_coset coset;
    nr_setup setup;

    const nr_backend *backend;
    void *state;
    nr_memory memory;
    unsigned generation; /* Of the process in which the state works. */
    char fallback_warning[ERROR_MESSAGE_BYTES];

    pthread_mutex_t harq_lock;
    harq_table harq;

    /* Slot i has place i mod QCRX_MAX_IN_FLIGHT. Each counter has one writer. */
    atomic_size_t n_submitted, n_waited;
    atomic_size_t n_pages_in_flight;
    nr_slot slots[QCRX_MAX_IN_FLIGHT];
};

static qcrx_status read_options(nr_setup *setup, const qcrx_nr_decoder_options *given)
{
    qcrx_nr_decoder_options options = QCRX_NR_DECODER_OPTIONS_INIT;
    if (given)
        TRY(read_sized_struct(&options, sizeof options,
                              BYTES_THROUGH(qcrx_nr_decoder_options, max_code_blocks), given,
                              "qcrx_nr_decoder_options"));
    TRY(ldpc_read_options(&setup->decoder.options, options.decoder));
    if (setup->decoder.options.max_batch_frames)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "max_batch_frames must be 0 for transport blocks: max_code_blocks takes its place");
    if (options.max_code_blocks > NR_MAX_CODE_BLOCKS)
        return FAIL(QCRX_ERR_ARGUMENT, "max_code_blocks is %zu, above %d", options.max_code_blocks,
                    NR_MAX_CODE_BLOCKS);
    if (options.harq_bytes / sizeof(nr_page) > MAX_HARQ_PAGES)
        return FAIL(QCRX_ERR_ARGUMENT, "harq_bytes is %zu, above %zu", options.harq_bytes,
                    MAX_HARQ_PAGES * sizeof(nr_page));
    const size_t max_jobs = options.max_code_blocks ? options.max_code_blocks : NR_DEFAULT_CODE_BLOCKS;
    setup->decoder.options.max_batch_frames = max_jobs;
    setup->limits = (nr_slot_limits){
        .max_jobs = max_jobs,
        .max_llrs = MAX(max_jobs * NR_LLRS_PER_CODE_BLOCK, NR_MAX_SENT_BITS),
        .max_harq_pages = (options.harq_bytes ? options.harq_bytes : DEFAULT_HARQ_BYTES) / sizeof(nr_page),
    };
    return QCRX_OK;
}

static qcrx_status start(void *context)
{
    qcrx_nr_decoder *decoder = context;
    decoder->backend = &nr_cpu_backend;
#if QCRX_HAVE_CUDA
    if (decoder->setup.decoder.options.backend == QCRX_BACKEND_CUDA)
        decoder->backend = &nr_cuda_backend;
#endif
    decoder->generation = fork_generation();
    return decoder->backend->create(&decoder->state, &decoder->setup, &decoder->memory);
}

static qcrx_status open_decoder(qcrx_nr_decoder *decoder, const qcrx_nr_decoder_options *options)
{
    nr_setup *setup = &decoder->setup;
    TRY(read_options(setup, options));
    for (unsigned i = 0; i < NR_CODES; i++)
        TRY(nr_open_code(&decoder->codes[i], i));
    setup->decoder.codes = (const qcrx_code *const *)decoder->codes;
    setup->decoder.n_codes = NR_CODES;
    setup->coset = &decoder->coset;
    TRY(nr_coset_fill(&decoder->coset, setup->decoder.codes));
    TRY(harq_table_init(&decoder->harq, setup->limits.max_harq_pages, setup->limits.max_jobs));
    TRY(ldpc_start_backend(&setup->decoder.options, start, decoder, decoder->fallback_warning));
    for (unsigned place = 0; place < QCRX_MAX_IN_FLIGHT; place++) {
        decoder->slots[place] = (nr_slot){
            .blocks = calloc(setup->limits.max_jobs, sizeof(nr_block)),
            .jobs = decoder->memory.jobs[place],
            .outcomes = decoder->memory.outcomes[place],
        };
        if (!decoder->slots[place].blocks)
            return FAIL_OUT_OF_MEMORY();
    }
    return QCRX_OK;
}

qcrx_status qcrx_nr_decoder_create(qcrx_nr_decoder **out, const qcrx_nr_decoder_options *options)
{
    if (!out)
        return FAIL(QCRX_ERR_ARGUMENT, "out is NULL");
    qcrx_nr_decoder *decoder = *out = calloc(1, sizeof *decoder);
    if (!decoder)
        return FAIL_OUT_OF_MEMORY();
    pthread_mutex_init(&decoder->harq_lock, NULL);
    const qcrx_status status = open_decoder(decoder, options);
    if (status != QCRX_OK) {
        qcrx_nr_decoder_destroy(decoder);
        *out = NULL;
    }
    return status;
}

static size_t n_in_flight(const qcrx_nr_decoder *decoder)
{
    return decoder->n_submitted - decoder->n_waited;
}

static bool is_parents(const qcrx_nr_decoder *decoder)
{
    return decoder->generation != fork_generation() && !ldpc_survives_fork(&decoder->setup.decoder.options);
}

/* Every call that uses the back end starts here. */
static qcrx_status enter(qcrx_nr_decoder *decoder)
{
    if (!decoder)
        return FAIL(QCRX_ERR_ARGUMENT, "the decoder is NULL");
    if (!is_parents(decoder))
        return QCRX_OK;
    TRY(ldpc_check_restart_after_fork(&decoder->setup.decoder.options, n_in_flight(decoder)));
    TRY(decoder->backend->follow_fork(decoder->state));
    decoder->generation = fork_generation();
    return QCRX_OK;
}

void qcrx_nr_decoder_destroy(qcrx_nr_decoder *decoder)
{
    if (!decoder)
        return;
    if (decoder->state && !is_parents(decoder)) {
        while (n_in_flight(decoder) > 0)
            qcrx_nr_decoder_wait(decoder);
        decoder->backend->destroy(decoder->state);
    }
    for (unsigned place = 0; place < QCRX_MAX_IN_FLIGHT; place++)
        free(decoder->slots[place].blocks);
    harq_table_free(&decoder->harq);
    pthread_mutex_destroy(&decoder->harq_lock);
    for (unsigned i = 0; i < NR_CODES; i++)
        qcrx_code_close(decoder->codes[i]);
    free(decoder);
}

/* Makes a call that returns a status, with the HARQ books locked. */
#define WITH_HARQ(decoder, call)                                                                             \
    __extension__({                                                                                          \
        pthread_mutex_lock(&(decoder)->harq_lock);                                                           \
        const qcrx_status status_in_lock = (call);                                                           \
        pthread_mutex_unlock(&(decoder)->harq_lock);                                                         \
        status_in_lock;                                                                                      \
    })

static nr_slot *next_slot(qcrx_nr_decoder *decoder)
{
    return &decoder->slots[decoder->n_submitted % QCRX_MAX_IN_FLIGHT];
}

/* Sends next_slot on its way, once it has its blocks. */
static qcrx_status enqueue(qcrx_nr_decoder *decoder)
{
    nr_slot *slot = next_slot(decoder);
    const unsigned place = slot - decoder->slots;
    if (decoder->backend->reach)
        TRY(decoder->backend->reach(decoder->state, place, slot));
    TRY(WITH_HARQ(decoder, nr_plan_jobs(slot, &decoder->harq, decoder->memory.pages)));
    const qcrx_status status = decoder->backend->submit(decoder->state, place, slot);
    if (status != QCRX_OK)
        return WITH_HARQ(decoder, nr_abandon(slot, &decoder->harq, status));
    decoder->n_pages_in_flight += slot->n_harq_pages;
    decoder->n_submitted++;
    return QCRX_OK;
}

static qcrx_status read_slot(qcrx_nr_slot *slot, qcrx_nr_decoder *decoder, const qcrx_nr_slot *given)
{
    TRY(enter(decoder));
    return given ? nr_slot_read(slot, given, &decoder->setup.decoder.options)
                 : FAIL(QCRX_ERR_ARGUMENT, "the slot is NULL");
}

qcrx_status qcrx_nr_decoder_submit(qcrx_nr_decoder *decoder, const qcrx_nr_slot *slot)
{
    qcrx_nr_slot checked;
    TRY(read_slot(&checked, decoder, slot));
    if (n_in_flight(decoder) == QCRX_MAX_IN_FLIGHT)
        return FAIL(QCRX_ERR_ARGUMENT, "%d slots are in flight already; wait for one", QCRX_MAX_IN_FLIGHT);
    nr_slot_limits limits = decoder->setup.limits;
    limits.max_harq_pages -= decoder->n_pages_in_flight;
    TRY(nr_slot_take_blocks(next_slot(decoder), &checked, 0, &limits, false));
    return enqueue(decoder);
}

static qcrx_status find_oldest(unsigned *place, qcrx_nr_decoder *decoder)
{
    TRY(enter(decoder));
    *place = decoder->n_waited % QCRX_MAX_IN_FLIGHT;
    return n_in_flight(decoder) > 0 ? QCRX_OK : FAIL(QCRX_ERR_ARGUMENT, "no slot is in flight");
}

qcrx_status qcrx_nr_decoder_poll(qcrx_nr_decoder *decoder)
{
    unsigned place;
    TRY(find_oldest(&place, decoder));
    return decoder->backend->poll(decoder->state, place);
}

qcrx_status qcrx_nr_decoder_wait(qcrx_nr_decoder *decoder)
{
    unsigned place;
    TRY(find_oldest(&place, decoder));
    const nr_slot *slot = &decoder->slots[place];
    const qcrx_status waited = decoder->backend->wait(decoder->state, place, slot);
    const qcrx_status status =
        WITH_HARQ(decoder, waited == QCRX_OK ? nr_gather_results(slot, &decoder->harq)
                                             : nr_abandon(slot, &decoder->harq, waited));
    decoder->n_pages_in_flight -= slot->n_harq_pages;
    decoder->n_waited++;
    return status;
}

/* Takes the parts that follow the first, and forgets them. */
static qcrx_status check_later_parts(nr_slot *spare, const nr_slot *first_part, const nr_slot_limits *limits)
{
    for (size_t first = first_part->n_blocks; first < nr_blocks_in(&first_part->given);
         first += spare->n_blocks)
        TRY(nr_slot_take_blocks(spare, &first_part->given, first, limits, true));
    return QCRX_OK;
}

/* A part that fails in its wait, as for a NaN, does not stop the others. */
static qcrx_status enqueue_in_parts(qcrx_nr_decoder *decoder, const qcrx_nr_slot *given,
                                    first_failure *failure)
{
    const nr_slot_limits *limits = &decoder->setup.limits;
    for (size_t first = 0; first < nr_blocks_in(given);) {
        if (n_in_flight(decoder) == QCRX_MAX_IN_FLIGHT)
            succeeds(failure, qcrx_nr_decoder_wait(decoder));
        nr_slot *part = next_slot(decoder);
        TRY(nr_slot_take_blocks(part, given, first, limits, true));
        if (first == 0)
            TRY(check_later_parts(&decoder->slots[(decoder->n_submitted + 1) % QCRX_MAX_IN_FLIGHT], part,
                                  limits));
        while (decoder->n_pages_in_flight + part->n_harq_pages > limits->max_harq_pages)
            succeeds(failure, qcrx_nr_decoder_wait(decoder));
        first += part->n_blocks;
        TRY(enqueue(decoder));
    }
    return QCRX_OK;
}

qcrx_status qcrx_nr_decoder_run(qcrx_nr_decoder *decoder, const qcrx_nr_slot *slot)
{
    qcrx_nr_slot checked;
    TRY(read_slot(&checked, decoder, slot));
    if (n_in_flight(decoder) > 0)
        return FAIL(QCRX_ERR_ARGUMENT, "a submitted slot is still in flight; wait for it first");
    first_failure of_waits = {0}, of_submits = {0};
    succeeds(&of_submits, enqueue_in_parts(decoder, &checked, &of_waits));
    while (n_in_flight(decoder) > 0)
        succeeds(&of_waits, qcrx_nr_decoder_wait(decoder));
    TRY(report_failure(&of_submits));
    return report_failure(&of_waits);
}

static qcrx_status release(harq_table *harq, uint64_t id)
{
    harq_buffer *buffer = harq_claim(harq, id);
    if (!buffer)
        return FAIL(QCRX_ERR_ARGUMENT, "that HARQ buffer is in flight; wait for its slot first");
    harq_drop(harq, buffer);
    return QCRX_OK;
}

qcrx_status qcrx_nr_decoder_release(qcrx_nr_decoder *decoder, uint64_t harq_id)
{
    TRY(enter(decoder));
    return WITH_HARQ(decoder, release(&decoder->harq, harq_id));
}

qcrx_status qcrx_nr_decoder_get_status(qcrx_nr_decoder *decoder, qcrx_nr_decoder_status *status)
{
    if (!decoder || !status)
        return FAIL(QCRX_ERR_ARGUMENT, "the decoder or the status is NULL");
    TRY(check_struct_bytes(status, BYTES_THROUGH(qcrx_nr_decoder_status, n_harq_evictions),
                           "qcrx_nr_decoder_status"));
    const harq_table *harq = &decoder->harq;
    pthread_mutex_lock(&decoder->harq_lock);
    const qcrx_nr_decoder_status now = {
        .backend = decoder->setup.decoder.options.backend,
        .n_harq_buffers = harq->n_buffers,
        .device_name = decoder->memory.capacity.device_name,
        .warning = decoder->fallback_warning[0] ? decoder->fallback_warning : NULL,
        .harq_bytes_used = (harq->n_pages - harq->n_free_pages) * sizeof(nr_page),
        .n_harq_evictions = harq->n_evictions,
    };
    pthread_mutex_unlock(&decoder->harq_lock);
    write_sized_struct(status, &now, sizeof now);
    return QCRX_OK;
}

qcrx_status qcrx_nr_decoder_alloc(qcrx_nr_decoder *decoder, void **out, size_t n_bytes)
{
    if (!out)
        return FAIL(QCRX_ERR_ARGUMENT, "out is NULL");
    *out = NULL;
    TRY(enter(decoder));
    return decoder->backend->alloc(decoder->state, out, MAX(n_bytes, 1));
}

void qcrx_nr_decoder_free(qcrx_nr_decoder *decoder, void *buffer)
{
    if (buffer && decoder && (decoder->backend->follow_fork || !is_parents(decoder)))
        decoder->backend->free(decoder->state, buffer);
}
