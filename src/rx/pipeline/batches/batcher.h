/* Owns a decoder, gathers the codewords of any number of receivers into batches, and keeps several batches
 * in flight.
 *
 * A batch leaves when it is full, or when its oldest codeword has waited for the deadline. It does not wait
 * while it holds a codeword of a member that is hurried, nor when frames come further apart than the
 * deadline, as none would join it. Frames come back in the order that they were added. */
#pragma once

#include <stdatomic.h>

#include "ldpc/backend.h"
#include "rx/dsp/card/demap_kernel.h"
#include "rx/waveform.h"

typedef struct batcher batcher;
typedef struct batcher_member batcher_member; /* One receiver's place in it. */

typedef struct {
    atomic_uint_least64_t n_batches, n_codewords;
    atomic_uint_least64_t n_shared_batches; /* With codewords of more than one member. */
} batch_counters;

typedef struct {
    const qcrx_code *const *codes; /* The batcher keeps them open for as long as it lasts. */
    size_t n_codes;
    qcrx_decoder_options decoder;
    ldpc_overrides overrides;
    double deadline_s;
    batch_counters *counters;
} batcher_setup;

/* Asks for those of a frame's codewords that are due, of which there must be one. They may be spread over
 * several batches. */
typedef struct decode_request {
    waveform_frame *frame;
    /* NULL, or the frame is one codeword that the card has yet to demap. Both are called on the batcher's
     * threads, once each and before on_done. The first also sets the frame's code, and the second gets NULL
     * if the frame is lost. */
    void (*describe)(void *owner, demap_job *job);
    void (*conclude)(void *owner, const demap_report *report);
    /* Called on the batcher's thread when the last one is back; must not wait. If the decoder has failed,
     * `lost` is true and no message can be trusted. Without `wakes_worker`, a later request of the same batch
     * wakes one for both. */
    void (*on_done)(void *owner, bool lost, bool wakes_worker);
    void *owner;

    batcher_member *member; /* These are the batcher's own. */
    struct decode_request *next;
    size_t next_codeword;
    double added_s;
} decode_request;

qcrx_status batcher_create(batcher **out, const batcher_setup *setup);
void batcher_destroy(batcher *b); /* After every member has left. Accepts NULL. */

/* Whether its decoder works, and has a code equal to each of these. */
bool batcher_can_serve(const batcher *b, const qcrx_code *const *codes, size_t n_codes);
bool batcher_has_members(batcher *b);

/* For codes that it can serve. The member's codewords name them by their index here. */
qcrx_status batcher_join(batcher_member **out, batcher *b, const qcrx_code *const *codes, size_t n_codes);
void batcher_leave(batcher_member *member); /* After its requests are done. Accepts NULL. */

/* Before the member asks for demapping on the card. Only one member at a time may call it. */
qcrx_status batcher_open_card(batcher_member *member, const card_driver *driver, unsigned device);

const qcrx_decoder *batcher_decoder(const batcher_member *member);
qcrx_status batcher_failure(const batcher_member *member); /* Fails as the decoder did, if it has. */

void batcher_add(batcher_member *member, decode_request *request);

/* For when no more of the member's frames can join a batch soon. Calls nest. */
void batcher_begin_hurry(batcher_member *member);
void batcher_end_hurry(batcher_member *member);
