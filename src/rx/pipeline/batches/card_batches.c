#include "rx/pipeline/batches/card_batches.h"

#include <stdlib.h>

#include "base/error.h"
#include "rx/card/card_arenas.h"
#include "rx/dsp/demod/work_space.h"

enum { TEAMS_PER_SM = 2 };

typedef struct {
    demap_batch arguments;
    demap_job jobs[];
} job_list;

typedef struct {
    card_queue *queue;
    mirrored jobs, reports;
    int8_t *llr;
    uint8_t *messages;
    qcrx_frame_result *results;
} slot_buffers;

struct card_batches {
    card_batches_setup setup;
    card *gpu;
    card_arenas memory;
    demap_work_spaces spaces;
    slot_buffers slots[QCRX_MAX_IN_FLIGHT];
    qcrx_code *card_codes; /* With only what is_undecodable reads. */
    qcrx_code codes[];     /* The same, on the host. */
};

static void lay_out(card_batches *self)
{
    const code_set *codes = self->setup.codes;
    const size_t count = qcrx_decoder_max_batch_frames(self->setup.decoder);
    arena *memory = &self->memory.on_card;

    /* A few more than a batch takes, so that its slowest frames do not hold up the next. */
    demap_work_spaces *spaces = &self->spaces;
    spaces->count = (uint32_t)MIN(TEAMS_PER_SM * (size_t)card_describe(self->gpu).n_sms, count + count / 8);
    spaces->n_bytes_each = demodulator_arena_bytes(FRAME_TIMING_MAX_SYMBOLS);
    spaces->memory = arena_take(memory, spaces->count, spaces->n_bytes_each);
    spaces->is_taken = arena_take(memory, spaces->count, sizeof *spaces->is_taken);

    for (slot_buffers *slot = self->slots; slot < self->slots + QCRX_MAX_IN_FLIGHT; slot++) {
        slot->jobs = card_arenas_mirror(&self->memory, sizeof(job_list) + count * sizeof(demap_job));
        slot->reports = card_arenas_mirror(&self->memory, count * sizeof(demap_report));
        slot->llr = arena_take(memory, count, codes->max_sent_bits);
        slot->messages = arena_take(memory, count, codes->max_message_bytes);
        slot->results = arena_take(memory, count, sizeof *slot->results);
    }
    self->card_codes = arena_take(memory, codes->n_codes, sizeof(qcrx_code));
    for (size_t i = 0; i < codes->n_codes; i++) {
        const qcrx_code *code = codes->codes[i];
        self->codes[i] = (qcrx_code){
            .k = code->k,
            .n_sent = code->n_sent,
            .z = code->z,
            .n_circulants = code->n_circulants,
            .circulants = arena_take(memory, code->n_circulants, sizeof *code->circulants),
            .sent_of_column = arena_take(memory, code->n, sizeof *code->sent_of_column),
        };
    }
}

static qcrx_status upload_tables(card_batches *self)
{
    const code_set *codes = self->setup.codes;
    card_queue *queue = self->slots[0].queue;
    for (size_t i = 0; i < codes->n_codes; i++) {
        const qcrx_code *code = codes->codes[i];
        card_copy(queue, self->codes[i].circulants, code->circulants,
                  code->n_circulants * sizeof *code->circulants);
        card_copy(queue, self->codes[i].sent_of_column, code->sent_of_column,
                  code->n * sizeof *code->sent_of_column);
    }
    card_copy(queue, self->card_codes, self->codes, codes->n_codes * sizeof(qcrx_code));

    void *zeros = self->slots[0].jobs.on_host; /* Idle yet, and far longer. */
    memset(zeros, 0, self->spaces.count * sizeof *self->spaces.is_taken);
    card_copy(queue, self->spaces.is_taken, zeros, self->spaces.count * sizeof *self->spaces.is_taken);
    return card_queue_wait(queue);
}

static qcrx_status open_parts(card_batches *self)
{
    TRY(card_open(&self->gpu, self->setup.driver, self->setup.device));
    TRY(card_load(self->gpu, &demap_kernel));
    lay_out(self);
    TRY(card_arenas_allocate(&self->memory, self->gpu));
    lay_out(self);
    for (size_t slot = 0; slot < QCRX_MAX_IN_FLIGHT; slot++)
        TRY(card_queue_open(&self->slots[slot].queue, self->gpu));
    return upload_tables(self);
}

qcrx_status card_batches_create(card_batches **out, const card_batches_setup *setup)
{
    card_batches *self = calloc(1, sizeof *self + setup->codes->n_codes * sizeof(qcrx_code));
    if (!self)
        return FAIL_OUT_OF_MEMORY();
    self->setup = *setup;
    const qcrx_status status = open_parts(self);
    if (status == QCRX_OK)
        *out = self;
    else
        card_batches_destroy(self);
    return status;
}

void card_batches_destroy(card_batches *self)
{
    if (!self)
        return;
    for (size_t slot = 0; slot < QCRX_MAX_IN_FLIGHT; slot++)
        card_queue_close(self->slots[slot].queue);
    card_arenas_free(&self->memory);
    card_close(self->gpu);
    free(self);
}

demap_job *card_batch_job(card_batches *self, unsigned slot, size_t index)
{
    return &((job_list *)self->slots[slot].jobs.on_host)->jobs[index];
}

void card_batch_place(const card_batches *self, unsigned slot, demap_job *job, uint16_t code,
                      size_t first_llr)
{
    job->code = self->card_codes + code;
    job->llr = self->slots[slot].llr + first_llr;
}

void card_batch_upload(card_batches *self, unsigned slot, const int8_t *batch_llr, size_t first_llr,
                       size_t n_llr)
{
    card_copy(self->slots[slot].queue, self->slots[slot].llr + first_llr, batch_llr + first_llr, n_llr);
}

static void enqueue_demap(const card_batches *self, const slot_buffers *slot, size_t n_jobs)
{
    job_list *list = slot->jobs.on_host, *card_list = slot->jobs.on_card;
    list->arguments = (demap_batch){self->spaces, card_list->jobs, slot->reports.on_card};
    card_copy(slot->queue, card_list, list, sizeof *list + n_jobs * sizeof(demap_job));
    card_launch(slot->queue, &demap_kernel, n_jobs, card_list);
}

typedef struct {
    size_t n_llr, n_message_bytes;
} batch_size;

static batch_size size_of(const card_batches *self, const qcrx_batch *batch)
{
    batch_size size = {0};
    for (size_t i = 0; i < batch->n_frames; i++) {
        size.n_llr += self->codes[batch->code_of[i]].n_sent;
        size.n_message_bytes += bytes_for_bits(self->codes[batch->code_of[i]].k);
    }
    return size;
}

static qcrx_status decode_on_card(const card_batches *self, const slot_buffers *slot, const qcrx_batch *batch)
{
    qcrx_batch resident = *batch;
    resident.memory = QCRX_MEMORY_DEVICE;
    resident.stream = card_queue_stream(slot->queue);
    resident.llr = slot->llr;
    resident.messages = slot->messages;
    resident.results = slot->results;
    TRY(card_failure(self->gpu));
    TRY(qcrx_decoder_submit(self->setup.decoder, &resident));
    card_copy(slot->queue, batch->messages, slot->messages, size_of(self, batch).n_message_bytes);
    card_copy(slot->queue, batch->results, slot->results, batch->n_frames * sizeof *batch->results);
    return QCRX_OK;
}

/* A copy to memory that is not pinned would spin until the kernel had ended, so it sleeps first. */
static qcrx_status decode_on_host(const card_batches *self, const slot_buffers *slot, const qcrx_batch *batch)
{
    TRY(card_queue_wait(slot->queue));
    card_copy(slot->queue, (int8_t *)batch->llr, slot->llr, size_of(self, batch).n_llr);
    TRY(card_queue_wait(slot->queue));
    return qcrx_decoder_submit(self->setup.decoder, batch);
}

qcrx_status card_batch_submit(card_batches *self, unsigned slot, size_t n_jobs, const qcrx_batch *batch)
{
    const slot_buffers *buffers = &self->slots[slot];
    enqueue_demap(self, buffers, n_jobs);
    card_copy(buffers->queue, buffers->reports.on_host, buffers->reports.on_card,
              n_jobs * sizeof(demap_report));
    const bool decodes_there = qcrx_decoder_backend(self->setup.decoder) == QCRX_BACKEND_CUDA;
    return (decodes_there ? decode_on_card : decode_on_host)(self, buffers, batch);
}

qcrx_status card_batch_wait(card_batches *self, unsigned slot)
{
    return card_queue_wait(self->slots[slot].queue);
}

const demap_report *card_batch_report(const card_batches *self, unsigned slot, size_t index)
{
    return (const demap_report *)self->slots[slot].reports.on_host + index;
}
