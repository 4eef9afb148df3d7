/* Transport blocks on the CPU: a thread takes one code block at a time from its LLRs to its CRC. Neighbouring
 * blocks may share a byte of the output, so the thread that waits puts them together. */
#include "ldpc/nr/backend.h"

#include <stdlib.h>

#include "base/bit_copy.h"
#include "base/bytes.h"
#include "base/error.h"
#include "ldpc/nr/crc.h"
#include "ldpc/nr/scrambling.h"
#include "ldpc_cpu/decoder_set.h"
#include "ldpc_cpu/nr/rate_recovery.h"
#include "ldpc_cpu/pool.h"

typedef uint8_t block_bits[NR_MAX_MESSAGE_BYTES];

typedef struct {
    unsigned place;
    uint32_t job;
    recovery_space recovery;
} worker;

typedef struct {
    const nr_setup *setup;
    nr_memory memory;
    ldpc_decoder_set *decoders;
    ldpc_pool *pool;
    worker *workers;
    const nr_slot *slots[QCRX_MAX_IN_FLIGHT];
    block_bits *bits[QCRX_MAX_IN_FLIGHT]; /* By job. */
} cpu_backend;

static size_t take_job(void *context, unsigned thread, unsigned place, size_t n_left)
{
    const cpu_backend *cpu = context;
    cpu->workers[thread].place = place;
    cpu->workers[thread].job = cpu->slots[place]->n_jobs - n_left;
    return 1;
}

static bool is_blank(const uint8_t *message, uint32_t n_bits)
{
    return all_zero(message, n_bits / 8) && (n_bits % 8 == 0 || message[n_bits / 8] >> (8 - n_bits % 8) == 0);
}

static nr_outcome decode_job(const cpu_backend *cpu, unsigned thread, const nr_slot *slot, const nr_job *job,
                             uint8_t *bits)
{
    const nr_coset *coset = cpu->setup->coset;
    const uint16_t code = job->code;
    nr_outcome outcome = {0};
    qcrx_frame_result decoded;
    const qcrx_batch frame = {
        .n_frames = 1,
        .code_of = &code,
        .n_block_rows_of = &job->n_rows,
        .llr = nr_recover_rate(&cpu->workers[thread].recovery, &outcome.first_nan, job, slot, coset),
        .messages = bits,
        .results = &decoded,
        .max_iterations = slot->given.max_iterations,
    };
    decoder_set_decode(cpu->decoders, thread, &frame);

    const bool was_blank = is_blank(bits, job->n_block_bits);
    for (size_t i = 0; i < bytes_for_bits(job->n_block_bits); i++)
        bits[i] ^= coset->message[i];
    outcome.n_iterations = decoded.n_iterations;
    outcome.parity_ok = decoded.parity_ok && !was_blank;
    outcome.ok = nr_block_is_good(job->crc, nr_crc_of(job->crc, bits, job->n_block_bits), decoded.parity_ok,
                                  was_blank);
    if (outcome.ok && job->page)
        memcpy(job->page->message, bits, bytes_for_bits(job->n_block_bits));
    return outcome;
}

static void do_job(void *context, unsigned thread)
{
    const cpu_backend *cpu = context;
    const worker *own = &cpu->workers[thread];
    const nr_slot *slot = cpu->slots[own->place];
    const nr_job *job = &slot->jobs[own->job];
    uint8_t *bits = cpu->bits[own->place][own->job];
    nr_outcome outcome = {.first_nan = NR_NO_NAN, .parity_ok = true, .ok = true};
    if (job->n_positions > 0)
        outcome = decode_job(cpu, thread, slot, job, bits);
    else
        memcpy(bits, job->page->message, bytes_for_bits(job->n_block_bits));
    if (outcome.ok && job->n_stream_bits > job->n_data_bits)
        outcome.stream_crc =
            nr_crc_after_zeros(QCRX_NR_CRC_24A, nr_crc_of(QCRX_NR_CRC_24A, bits, job->n_data_bits),
                               job->n_stream_bits - job->first_stream_bit - job->n_data_bits);
    slot->outcomes[own->job] = outcome;
}

static qcrx_status start_threads(void *state)
{
    cpu_backend *cpu = state;
    return ldpc_pool_create(&cpu->pool, cpu->setup->decoder.options.n_threads,
                            (ldpc_pool_client){take_job, do_job, cpu});
}

static void destroy(void *state)
{
    cpu_backend *cpu = state;
    ldpc_pool_destroy(cpu->pool);
    decoder_set_destroy(cpu->decoders);
    for (unsigned place = 0; place < QCRX_MAX_IN_FLIGHT; place++) {
        free(cpu->memory.jobs[place]);
        free(cpu->memory.outcomes[place]);
        free(cpu->bits[place]);
    }
    free(cpu->memory.pages);
    free(cpu->workers);
    free(cpu);
}

static qcrx_status allocate_buffers(cpu_backend *cpu)
{
    const nr_slot_limits *limits = &cpu->setup->limits;
    nr_memory *memory = &cpu->memory;
    memory->pages = calloc(MAX(limits->max_harq_pages, 1), sizeof(nr_page));
    cpu->workers = calloc(cpu->setup->decoder.options.n_threads, sizeof(worker));
    bool has_all = memory->pages && cpu->workers;
    for (unsigned place = 0; place < QCRX_MAX_IN_FLIGHT; place++) {
        memory->jobs[place] = calloc(limits->max_jobs, sizeof(nr_job));
        memory->outcomes[place] = calloc(limits->max_jobs, sizeof(nr_outcome));
        cpu->bits[place] = calloc(limits->max_jobs, sizeof(block_bits));
        has_all = has_all && memory->jobs[place] && memory->outcomes[place] && cpu->bits[place];
    }
    return has_all ? QCRX_OK : FAIL_OUT_OF_MEMORY();
}

static qcrx_status start(cpu_backend *cpu)
{
    const ldpc_setup *setup = &cpu->setup->decoder;
    TRY(allocate_buffers(cpu));
    TRY(decoder_set_create(&cpu->decoders, setup));
    for (unsigned code = 0; code < NR_CODES; code++)
        for (unsigned n_rows = LDPC_NR_CORE_ROWS; n_rows < setup->codes[code]->n_block_rows; n_rows++)
            TRY(decoder_set_add_rows(cpu->decoders, code, n_rows));
    (void)nr_gold_jumps(); /* So that no slot waits for them. */
    ldpc_name_cpu(&cpu->memory.capacity, decoder_set_kernel_name(cpu->decoders), setup->options.n_threads);
    return start_threads(cpu);
}

static qcrx_status create(void **state, const nr_setup *setup, nr_memory *memory)
{
    cpu_backend *cpu = calloc(1, sizeof *cpu);
    if (!cpu)
        return FAIL_OUT_OF_MEMORY();
    cpu->setup = setup;
    const qcrx_status status = start(cpu);
    if (status != QCRX_OK) {
        destroy(cpu);
        return status;
    }
    *memory = cpu->memory;
    *state = cpu;
    return QCRX_OK;
}

static qcrx_status submit(void *state, unsigned place, const nr_slot *slot)
{
    cpu_backend *cpu = state;
    cpu->slots[place] = slot;
    ldpc_pool_submit(cpu->pool, place, slot->n_jobs);
    return QCRX_OK;
}

static qcrx_status poll_slot(void *state, unsigned place)
{
    const cpu_backend *cpu = state;
    return ldpc_pool_poll(cpu->pool, place) ? QCRX_OK : QCRX_AGAIN;
}

static void write_output(const nr_job *job, const uint8_t *bits)
{
    if (job->first_stream_bit == 0)
        job->output[(job->n_output_bits - 1) / 8] = 0; /* For its padding. */
    copy_bits(job->output, job->first_stream_bit, bits, 0,
              MIN(job->n_data_bits, job->n_output_bits - job->first_stream_bit));
}

static qcrx_status wait_for_slot(void *state, unsigned place, const nr_slot *slot)
{
    const cpu_backend *cpu = state;
    ldpc_pool_wait(cpu->pool, place);
    for (uint32_t i = 0; i < slot->n_jobs; i++)
        write_output(&slot->jobs[i], cpu->bits[place][i]);
    return QCRX_OK;
}

const nr_backend nr_cpu_backend = {
    .create = create,
    .destroy = destroy,
    .follow_fork = start_threads, /* The old pool is left alone, as its lock may be held. */
    .submit = submit,
    .poll = poll_slot,
    .wait = wait_for_slot,
    .alloc = ldpc_cpu_alloc,
    .free = ldpc_cpu_free,
};
