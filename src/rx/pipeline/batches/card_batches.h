/* The batcher's side on the card. A batch that holds frames to be demapped there goes this way:
 *
 *     upload the jobs, and the LLRs of any codewords that the host demapped
 *     demap each job into its place among those LLRs
 *     decode them where they lie
 *     download the reports, the messages and the results
 *
 * Each of the batches in flight has a slot, below QCRX_MAX_IN_FLIGHT. */
#pragma once

#include "qcrx/decoder.h"
#include "rx/card/card.h"
#include "rx/dsp/card/demap_kernel.h"
#include "rx/pipeline/batches/code_set.h"

typedef struct card_batches card_batches;

typedef struct {
    const card_driver *driver; /* These two are card_open's. */
    unsigned device;
    const code_set *codes;
    qcrx_decoder *decoder; /* One on the CPU gets the LLRs sent back. */
} card_batches_setup;

qcrx_status card_batches_create(card_batches **out, const card_batches_setup *setup);
void card_batches_destroy(card_batches *self); /* With none in flight. Accepts NULL. */

/* The slot's jobs, in the batch's order, for the caller to describe. */
demap_job *card_batch_job(card_batches *self, unsigned slot, size_t index);

/* Sets a job's code, and where in the batch its LLRs go. */
void card_batch_place(const card_batches *self, unsigned slot, demap_job *job, uint16_t code,
                      size_t first_llr);

/* For the batch's other codewords. */
void card_batch_upload(card_batches *self, unsigned slot, const int8_t *batch_llr, size_t first_llr,
                       size_t n_llr);

/* As qcrx_decoder_submit for a batch in host memory, where its messages and results will be. */
qcrx_status card_batch_submit(card_batches *self, unsigned slot, size_t n_jobs, const qcrx_batch *batch);

qcrx_status card_batch_wait(card_batches *self, unsigned slot); /* Before qcrx_decoder_wait. */
const demap_report *card_batch_report(const card_batches *self, unsigned slot, size_t index);
