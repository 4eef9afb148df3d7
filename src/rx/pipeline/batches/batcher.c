/* Two threads pass the batches round:
 *
 *     submit    wait for a request, and then for an idle batch
 *               copy codewords in, until the batch is full or nothing more is worth waiting for
 *               submit it
 *     collect   wait for the oldest batch
 *               copy the messages out; a request's last codeword finishes the request
 *
 * Codewords are copied in and out, so that a slow demap or check never holds a batch back. Frames that the
 * card demaps get their LLRs written in place, as part of the batch. */
#include "rx/pipeline/batches/batcher.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/first_failure.h"
#include "base/queue.h"
#include "base/threads.h"
#include "rx/pipeline/batches/card_batches.h"

enum { JOBS_FOR_WORKER = 48 }; /* Checking so many takes several times as long as waking it. */

typedef struct {
    waveform_codeword *codeword;
    decode_request *finishes; /* NULL unless it is the last of its request. */
    bool is_job;              /* The card demaps it. */
} batch_entry;

typedef struct {
    batch_entry *entries;
    uint16_t *code_of;
    int8_t *llr;
    uint8_t *messages;
    qcrx_frame_result *results;
    size_t n_codewords, n_llr, n_members, n_jobs;
    unsigned slot;
    bool submitted;
} batch;

struct batcher_member {
    batcher *batcher;
    batcher_member *next;  /* These three are under the batcher's lock. */
    unsigned n_hurries;    /* Begun and not ended. */
    uint64_t latest_batch; /* The serial of the latest that held a codeword of its own. */
    uint16_t code_of[];    /* The decoder's index for each of its codes. */
};

struct batcher {
    code_set codes;
    qcrx_decoder *decoder;
    card_batches *on_card; /* NULL until a member needs it. */
    size_t max_batch_codewords;
    double deadline_s;
    batch_counters *counters;
    batch batches[QCRX_MAX_IN_FLIGHT];
    queue *idle_batches, *busy_batches;
    thread submitter, collector;
    first_failure failure;
    double latest_added_s; /* Of the requests in earlier batches. */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    batcher_member *members;
    decode_request *first, *last; /* The first may be partly in batches already. */
    uint64_t open_serial;         /* Of the batch being filled, from 1. */
    size_t n_jobs_to_wake;        /* The submitter sleeps through fewer jobs than this. */
    bool closed;
};

/* The submitter. */

static size_t next_due(const waveform_frame *frame, size_t index)
{
    while (index < frame->n_codewords && !frame->codewords[index].is_due)
        index++;
    return index;
}

static bool is_hurried(const batcher *b)
{
    const batcher_member *member = b->members;
    while (member && !(member->n_hurries > 0 && member->latest_batch == b->open_serial))
        member = member->next;
    return member;
}

/* Returns where its LLRs go. */
static size_t append_entry(const batcher *b, batch *open, const batcher_member *member, batch_entry entry)
{
    const uint16_t code = member->code_of[entry.codeword->code];
    const size_t first_llr = open->n_llr;
    open->n_llr += qcrx_code_sent_bits(b->codes.codes[code]);
    open->code_of[open->n_codewords] = code;
    open->entries[open->n_codewords++] = entry;
    return first_llr;
}

static void append_job(const batcher *b, batch *open, decode_request *request)
{
    demap_job *job = card_batch_job(b->on_card, open->slot, open->n_jobs++);
    request->describe(request->owner, job);
    const size_t first_llr =
        append_entry(b, open, request->member, (batch_entry){request->frame->codewords, request, true});
    card_batch_place(b->on_card, open->slot, job, open->code_of[open->n_codewords - 1], first_llr);
    request->next_codeword = 1;
}

static void append_codewords(const batcher *b, batch *open, decode_request *request)
{
    const waveform_frame *frame = request->frame;
    size_t index = request->next_codeword;
    while (index < frame->n_codewords && open->n_codewords < b->max_batch_codewords) {
        waveform_codeword *codeword = &frame->codewords[index];
        index = next_due(frame, index + 1);
        const batch_entry entry = {codeword, index == frame->n_codewords ? request : NULL, false};
        const size_t first_llr = append_entry(b, open, request->member, entry);
        memcpy(open->llr + first_llr, codeword->llr, open->n_llr - first_llr);
    }
    request->next_codeword = index;
}

/* Called with the lock held; drops it while copying. */
static void append_first_request(batcher *b, batch *open)
{
    decode_request *request = b->first;
    batcher_member *member = request->member;
    open->n_members += member->latest_batch != b->open_serial;
    member->latest_batch = b->open_serial;
    b->latest_added_s = request->added_s;
    pthread_mutex_unlock(&b->lock);
    (request->describe ? append_job : append_codewords)(b, open, request);
    pthread_mutex_lock(&b->lock);
    if (request->next_codeword == request->frame->n_codewords)
        b->first = request->next;
}

/* Called with the lock held. A job has no LLRs to copy, so it is not worth waking for until there are enough.
 */
static bool wait_for_more(batcher *b, const batch *open, double deadline_s)
{
    b->n_jobs_to_wake = b->max_batch_codewords - open->n_codewords;
    const bool has_time = condition_wait_until(&b->changed, &b->lock, deadline_s);
    b->n_jobs_to_wake = 0;
    return has_time || b->first;
}

/* There is a request waiting. */
static void fill(batcher *b, batch *open)
{
    open->n_codewords = open->n_llr = open->n_members = open->n_jobs = 0;
    pthread_mutex_lock(&b->lock);
    b->open_serial++;
    const bool expects_more = b->first->added_s - b->latest_added_s < b->deadline_s;
    const double deadline_s = b->first->added_s + (expects_more ? b->deadline_s : 0);
    while (open->n_codewords < b->max_batch_codewords) {
        if (b->first)
            append_first_request(b, open);
        else if (is_hurried(b) || !wait_for_more(b, open, deadline_s))
            break;
    }
    pthread_mutex_unlock(&b->lock);
}

static qcrx_status submit_to_card(const batcher *b, const batch *full, const qcrx_batch *job)
{
    for (size_t i = 0, first_llr = 0; i < full->n_codewords; i++) {
        const size_t n_llr = qcrx_code_sent_bits(b->codes.codes[full->code_of[i]]);
        if (!full->entries[i].is_job)
            card_batch_upload(b->on_card, full->slot, full->llr, first_llr, n_llr);
        first_llr += n_llr;
    }
    return card_batch_submit(b->on_card, full->slot, full->n_jobs, job);
}

static bool submit(batcher *b, const batch *full)
{
    qcrx_batch job = QCRX_BATCH_INIT;
    job.n_frames = full->n_codewords;
    job.code_of = full->code_of;
    job.llr = full->llr;
    job.messages = full->messages;
    job.results = full->results;
    if (has_failed(&b->failure) ||
        !succeeds(&b->failure,
                  full->n_jobs > 0 ? submit_to_card(b, full, &job) : qcrx_decoder_submit(b->decoder, &job)))
        return false;
    b->counters->n_batches++;
    b->counters->n_shared_batches += full->n_members > 1;
    b->counters->n_codewords += full->n_codewords;
    return true;
}

/* False once the batcher is closed. */
static bool wait_for_request(batcher *b)
{
    pthread_mutex_lock(&b->lock);
    while (!b->first && !b->closed)
        pthread_cond_wait(&b->changed, &b->lock);
    const bool found = b->first;
    pthread_mutex_unlock(&b->lock);
    return found;
}

static void *submit_batches(void *argument)
{
    batcher *b = argument;
    while (wait_for_request(b)) {
        batch *open = queue_pop(b->idle_batches);
        fill(b, open);
        open->submitted = submit(b, open);
        queue_push(b->busy_batches, open);
    }
    return NULL;
}

/* The collector. */

static void hand_back(const batcher *b, const batch *done, bool lost)
{
    const uint8_t *message = done->messages;
    for (size_t i = 0, n_jobs = 0; i < done->n_codewords; i++) {
        const batch_entry *entry = &done->entries[i];
        if (!lost) {
            const size_t n_bytes = bytes_for_bits(qcrx_code_message_bits(b->codes.codes[done->code_of[i]]));
            memcpy(entry->codeword->message, message, n_bytes);
            message += n_bytes;
            entry->codeword->decoded = done->results[i];
        }
        if (entry->is_job)
            entry->finishes->conclude(entry->finishes->owner,
                                      lost ? NULL : card_batch_report(b->on_card, done->slot, n_jobs));
        n_jobs += entry->is_job;
        const bool wakes_worker = !entry->is_job || n_jobs == done->n_jobs || n_jobs % JOBS_FOR_WORKER == 0;
        if (entry->finishes)
            entry->finishes->on_done(entry->finishes->owner, lost, wakes_worker);
    }
}

/* Every batch after a lost one counts as lost, since a request may lie in both. */
static void *collect_batches(void *argument)
{
    batcher *b = argument;
    bool lost = false;
    for (batch *oldest; (oldest = queue_pop(b->busy_batches));) {
        /* Even if it is lost, the card may still be reading its frames' pages. */
        lost |= oldest->n_jobs > 0 && !succeeds(&b->failure, card_batch_wait(b->on_card, oldest->slot));
        lost |= !oldest->submitted || !succeeds(&b->failure, qcrx_decoder_wait(b->decoder));
        hand_back(b, oldest, lost);
        queue_push_front(b->idle_batches, oldest); /* Its buffers are the warmest. */
    }
    return NULL;
}

/* Beginning and end. */

static qcrx_status allocate_batch(const batcher *b, batch *empty)
{
    const size_t count = b->max_batch_codewords;
    empty->entries = calloc(count, sizeof *empty->entries);
    if (!empty->entries)
        return FAIL_OUT_OF_MEMORY();
    TRY(qcrx_decoder_alloc(b->decoder, (void **)&empty->code_of, count * sizeof *empty->code_of));
    TRY(qcrx_decoder_alloc(b->decoder, (void **)&empty->llr, count * b->codes.max_sent_bits));
    TRY(qcrx_decoder_alloc(b->decoder, (void **)&empty->messages, count * b->codes.max_message_bytes));
    return qcrx_decoder_alloc(b->decoder, (void **)&empty->results, count * sizeof *empty->results);
}

static qcrx_status start(batcher *b, const batcher_setup *setup)
{
    TRY(code_set_open(&b->codes, setup->codes, setup->n_codes));
    TRY(ldpc_decoder_create(&b->decoder, setup->codes, setup->n_codes, &setup->decoder, &setup->overrides));
    b->max_batch_codewords = qcrx_decoder_max_batch_frames(b->decoder);
    b->idle_batches = queue_create(COUNT_OF(b->batches));
    b->busy_batches = queue_create(COUNT_OF(b->batches));
    if (!b->idle_batches || !b->busy_batches)
        return FAIL_OUT_OF_MEMORY();
    for (size_t i = 0; i < COUNT_OF(b->batches); i++) {
        b->batches[i].slot = (unsigned)i;
        TRY(allocate_batch(b, &b->batches[i]));
        queue_push(b->idle_batches, &b->batches[i]);
    }
    TRY(thread_start(&b->submitter, "qcrx-submit", submit_batches, b));
    return thread_start(&b->collector, "qcrx-collect", collect_batches, b);
}

qcrx_status batcher_create(batcher **out, const batcher_setup *setup)
{
    batcher *b = calloc(1, sizeof *b);
    if (!b)
        return FAIL_OUT_OF_MEMORY();
    pthread_mutex_init(&b->lock, NULL);
    condition_init(&b->changed);
    b->deadline_s = setup->deadline_s;
    b->counters = setup->counters;
    const qcrx_status status = start(b, setup);
    if (status == QCRX_OK)
        *out = b;
    else
        batcher_destroy(b);
    return status;
}

static void end_threads(batcher *b)
{
    pthread_mutex_lock(&b->lock);
    b->closed = true;
    pthread_mutex_unlock(&b->lock);
    pthread_cond_signal(&b->changed);
    thread_join(&b->submitter);
    if (b->collector.running)
        queue_close(b->busy_batches);
    thread_join(&b->collector);
}

void batcher_destroy(batcher *b)
{
    if (!b)
        return;
    end_threads(b);
    for (batch *each = b->batches; each < b->batches + COUNT_OF(b->batches); each++) {
        free(each->entries);
        qcrx_decoder_free(b->decoder, each->code_of);
        qcrx_decoder_free(b->decoder, each->llr);
        qcrx_decoder_free(b->decoder, each->messages);
        qcrx_decoder_free(b->decoder, each->results);
    }
    queue_destroy(b->idle_batches);
    queue_destroy(b->busy_batches);
    qcrx_decoder_destroy(b->decoder);
    card_batches_destroy(b->on_card);
    code_set_close(&b->codes);
    pthread_cond_destroy(&b->changed);
    pthread_mutex_destroy(&b->lock);
    free(b);
}

/* Members. */

bool batcher_can_serve(const batcher *b, const qcrx_code *const *codes, size_t n_codes)
{
    for (size_t i = 0; i < n_codes; i++)
        if (code_set_find(&b->codes, codes[i]) == b->codes.n_codes)
            return false;
    return !has_failed(&b->failure);
}

bool batcher_has_members(batcher *b)
{
    pthread_mutex_lock(&b->lock);
    const bool has_members = b->members;
    pthread_mutex_unlock(&b->lock);
    return has_members;
}

qcrx_status batcher_join(batcher_member **out, batcher *b, const qcrx_code *const *codes, size_t n_codes)
{
    batcher_member *member = calloc(1, sizeof *member + n_codes * sizeof *member->code_of);
    if (!member)
        return FAIL_OUT_OF_MEMORY();
    member->batcher = b;
    for (size_t i = 0; i < n_codes; i++)
        member->code_of[i] = (uint16_t)code_set_find(&b->codes, codes[i]);
    pthread_mutex_lock(&b->lock);
    member->next = b->members;
    b->members = member;
    pthread_mutex_unlock(&b->lock);
    *out = member;
    return QCRX_OK;
}

void batcher_leave(batcher_member *member)
{
    if (!member)
        return;
    batcher *b = member->batcher;
    pthread_mutex_lock(&b->lock);
    batcher_member **link = &b->members;
    while (*link != member)
        link = &(*link)->next;
    *link = member->next;
    pthread_mutex_unlock(&b->lock);
    free(member);
}

qcrx_status batcher_open_card(batcher_member *member, const card_driver *driver, unsigned device)
{
    batcher *b = member->batcher;
    if (b->on_card)
        return QCRX_OK;
    return card_batches_create(&b->on_card, &(card_batches_setup){driver, device, &b->codes, b->decoder});
}

const qcrx_decoder *batcher_decoder(const batcher_member *member)
{
    return member->batcher->decoder;
}

qcrx_status batcher_failure(const batcher_member *member)
{
    return report_failure(&member->batcher->failure);
}

void batcher_add(batcher_member *member, decode_request *request)
{
    batcher *b = member->batcher;
    request->member = member;
    request->next = NULL;
    request->next_codeword = next_due(request->frame, 0);
    request->added_s = clock_now_s();
    pthread_mutex_lock(&b->lock);
    if (b->first)
        b->last->next = request;
    else
        b->first = request;
    b->last = request;
    const bool can_wait = request->describe && member->n_hurries == 0 && b->n_jobs_to_wake > 1;
    b->n_jobs_to_wake -= can_wait;
    pthread_mutex_unlock(&b->lock);
    if (!can_wait)
        pthread_cond_signal(&b->changed);
}

void batcher_begin_hurry(batcher_member *member)
{
    batcher *b = member->batcher;
    pthread_mutex_lock(&b->lock);
    member->n_hurries++;
    const bool may_be_waiting = member->latest_batch == b->open_serial || b->first;
    pthread_mutex_unlock(&b->lock);
    if (may_be_waiting)
        pthread_cond_signal(&b->changed);
}

void batcher_end_hurry(batcher_member *member)
{
    pthread_mutex_lock(&member->batcher->lock);
    member->n_hurries--;
    pthread_mutex_unlock(&member->batcher->lock);
}
