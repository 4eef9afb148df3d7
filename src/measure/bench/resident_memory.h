/* Memory where a decoder works: on its card, or on the host. */
#pragma once

#include "qcrx/decoder.h"

typedef struct {
    qcrx_memory kind; /* These two are for a qcrx_batch. */
    void *stream;
    qcrx_status (*alloc)(void **out, size_t n_bytes, uint32_t device);
    void (*free)(void *buffer);                                      /* Accepts NULL. */
    qcrx_status (*copy)(void *to, const void *from, size_t n_bytes); /* Either way. It waits. */

    /* A card's only: a further stream, on the card of the latest alloc. */
    qcrx_status (*open_stream)(void **out);
    void (*close_stream)(void *stream);
} resident_memory;

const resident_memory *resident_memory_of(qcrx_backend backend);

extern const resident_memory resident_memory_cuda; /* Only if QCRX_HAVE_CUDA. */
