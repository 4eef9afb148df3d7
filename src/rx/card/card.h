/* The GPU as the receiver uses it: memory, and queues of copies and kernels.
 *
 * A card keeps its first failure, and does nothing after it. So work is enqueued without checks, and the wait
 * for it gives the status. Any thread may call these, but only one at a time may use a queue. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "qcrx/status.h"
#include "rx/card/kernel.h"

typedef struct card card;
typedef struct card_driver card_driver;

typedef struct {
    unsigned n_sms;
    bool is_integrated; /* It reads the host's memory as fast as its own. */
} card_facts;

/* A `driver` of NULL is CUDA's. On failure, *out is NULL. */
qcrx_status card_open(card **out, const card_driver *driver, unsigned index);
void card_close(card *gpu); /* After its queues and memory. Accepts NULL. */

card_facts card_describe(const card *gpu);
qcrx_status card_failure(const card *gpu); /* Fails as the card has, if it has. */

typedef enum {
    CARD_MEMORY,   /* Only kernels and copies may touch it. */
    PINNED_MEMORY, /* The host's, which kernels reach at the same address. */
} card_memory;

/* Not initialised, and aligned as an arena needs. A failure leaves *out NULL, and the card as it was. */
qcrx_status card_alloc(card *gpu, card_memory kind, void **out, size_t n_bytes);
void card_free(card *gpu, card_memory kind, void *memory); /* Accepts NULL. */

/* Makes a copy in the card's memory, and waits for it. Free it even after a failure. */
qcrx_status card_clone(card *gpu, void **out, const void *from, size_t n_bytes);

/* Loads a kernel's file now, and not at its first launch. For a newer card, the driver must compile it. */
qcrx_status card_load(card *gpu, const card_kernel *kernel);

typedef struct card_queue card_queue;

qcrx_status card_queue_open(card_queue **out, card *gpu);
void card_queue_close(card_queue *queue); /* Accepts NULL. */

void card_copy(card_queue *queue, void *to, const void *from, size_t n_bytes);
void card_launch(card_queue *queue, const card_kernel *kernel, size_t n_teams, void *arguments);

/* The arguments of util_kernels/scan.h's compaction, all in the card's memory. */
typedef struct {
    uint32_t *indices, *n_indices;
    const uint32_t *flags;
    size_t count;
    void *workspace;
} card_compaction;

void card_compact(card_queue *queue, const card_compaction *compaction);

/* Later work waits for all that `leader` holds now. */
void card_queue_follow(card_queue *queue, card_queue *leader);

qcrx_status card_queue_wait(card_queue *queue); /* Sleeps until all its work is done. */
void *card_queue_stream(card_queue *queue);     /* For a qcrx_batch. */
