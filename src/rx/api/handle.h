/* What lies behind the handles of qcrx/receiver.h, and the little more that qcrx's own commands need. */
#pragma once

#include <stdatomic.h>

#include "base/forks.h"
#include "options/options.h"
#include "qcrx/receiver.h"
#include "rx/api/mailbox.h"
#include "rx/receiver.h"

struct qcrx_context {
    receiver_context *shared;
    atomic_uint n_carriers;
    unsigned generation; /* Of the process that made it, and has its threads. */
};

struct qcrx_receiver {
    receiver *pipeline;
    option_set *given; /* NULL, or what the pipeline's options point into. */
    uint32_t carrier;  /* A band's carriers are numbered on from this. */
    unsigned generation;

    sample_format format;
    size_t n_reserved; /* The pushing thread's. */

    pthread_mutex_t pull_lock; /* Held by a pull, and by a push while it watches for something to pull. */
    atomic_uintptr_t puller;   /* The thread that pulled last, or 0. */

    mailbox messages;
    atomic_bool has_told_warning;
};

/* qcrx_receiver_create with no shared context, for options that have been read already. A command reads
 * them itself, so that its messages can name a flag, or a file and a line. */
qcrx_status receiver_handle_create(qcrx_receiver **out, const receiver_options *options,
                                   const context_options *context);

/* For what the public API leaves out, such as a frame's symbols and the stages' times. */
receiver *receiver_handle_pipeline(const qcrx_receiver *rx);

/* SigMF's name for the format of its samples, such as "ci16_le". */
const char *receiver_handle_format(const qcrx_receiver *rx);

/* As receiver_get_carrier. */
bool receiver_handle_get_carrier(const qcrx_receiver *rx, size_t index, receiver_status *status);

#define REQUIRE_POINTER(argument) TRY((argument) ? QCRX_OK : FAIL(QCRX_ERR_ARGUMENT, #argument " is NULL"))

static inline qcrx_status check_receiver(const qcrx_receiver *rx)
{
    REQUIRE_POINTER(rx);
    if (rx->generation != fork_generation())
        return FAIL(QCRX_ERR_ARGUMENT, "a receiver does not survive fork; make a new one in the child");
    return QCRX_OK;
}
