/* What receivers share: the workers, and a decoder with its batcher for each set of codes in use.
 * Any thread may call any of these, and receivers join and leave while the others run.
 *
 * A receiver joins a decoder that has all of its codes, or else gets a new one. A decoder that its last
 * receiver leaves is kept, with the kernels that it has compiled, until a new one is needed. */
#pragma once

#include "rx/pipeline/batches/batcher.h"
#include "rx/pipeline/threads/worker_pool.h"

typedef struct {
    /* Its n_threads is also the number of workers. If max_batch_frames is 0, a decoder's first receiver
     * chooses the size of its batches. */
    qcrx_decoder_options decoder;
    ldpc_overrides overrides;
    double deadline_s;              /* The longest that a frame waits for its batch to fill. */
    const card_driver *card_driver; /* For the GPU front end. NULL is CUDA's, and only tests have another. */
} context_options;

typedef struct receiver_context receiver_context;

/* On failure, *out is NULL. */
qcrx_status receiver_context_create(receiver_context **out, const context_options *options);

/* The context then lasts until its last receiver has left. Accepts NULL. */
void receiver_context_release(receiver_context *context);

typedef struct {
    size_t n_receivers, n_decoders;
    uint64_t n_batches, n_codewords; /* Given to the decoders so far, further attempts included. */
    uint64_t n_shared_batches;       /* Of those, the ones with codewords of more than one receiver. */
} context_status;

context_status receiver_context_status(receiver_context *context);

/* The rest is for receiver.c. */

unsigned context_worker_count(const receiver_context *context);
bool context_expects_gpu(const receiver_context *context);
qcrx_status context_open_card(card **out, const receiver_context *context); /* As card_open. */

typedef struct {
    receiver_context *context;
    pool_member *workers;
    batcher_member *batcher;
} context_member;

/* `batch_codewords` is the size of batch that would suit the receiver. Leave even after a failure. */
qcrx_status context_join(context_member *member, receiver_context *context, const open_waveform *wave,
                         size_t batch_codewords);
qcrx_status context_demap_on_card(const context_member *member); /* Readies its batcher for that. */
void context_close_idle_decoders(receiver_context *context);
void context_leave(context_member *member); /* Once it has nothing in flight. Accepts all zeros. */
