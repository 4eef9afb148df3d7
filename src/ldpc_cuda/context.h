/* The calling thread is the host program's, and may be using another card or a context of its own. All our
 * CUDA calls go between the two functions below, which leave the thread as they found it. */
#pragma once

#include <stdbool.h>

#include "base/private_api.h"
#include "ldpc_cuda/driver.h"

typedef struct {
    const gpu_driver *driver;  /* NULL if there is nothing to restore. */
    CUcontext callers_context; /* NULL if it had none. */
    CUstreamCaptureMode callers_mode;
    bool relaxed;
} gpu_visit;

/* Makes the card's primary context current, and touches no other card. Until the end, this thread's
 * allocations and waits do not break a graph capture on another. Visits may nest. */
qcrx_status gpu_visit_begin(gpu_visit *visit, int card_index) PRIVATE_API("visit_begin");

/* Returns `status`, and leaves qcrx_last_error() alone. It is harmless after a begin that failed. */
qcrx_status gpu_visit_end(const gpu_visit *visit, qcrx_status status) PRIVATE_API("visit_end");

/* Makes a call that returns a status, during a visit to a card. */
#define ON_CARD(card_index, call)                                                                            \
    __extension__({                                                                                          \
        gpu_visit visit;                                                                                     \
        const qcrx_status begun = gpu_visit_begin(&visit, card_index);                                       \
        gpu_visit_end(&visit, begun == QCRX_OK ? (call) : begun);                                            \
    })
