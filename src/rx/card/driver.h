/* What stands behind card.h: CUDA, or in tests the kernels' twins on the host. */
#pragma once

#include "rx/card/card.h"

typedef struct {
    enum { COMMAND_COPY, COMMAND_LAUNCH, COMMAND_COMPACT, COMMAND_FOLLOW } kind;
    union {
        struct {
            void *to;
            const void *from;
            size_t n_bytes;
        } copy;
        struct {
            const card_kernel *kernel;
            size_t n_teams;
            void *arguments;
        } launch;
        card_compaction compact;
        void *leader; /* The queue to follow. */
    };
} card_command;

/* `index` says which card. */
struct card_driver {
    qcrx_status (*describe)(unsigned index, card_facts *facts);
    qcrx_status (*alloc)(unsigned index, card_memory kind, void **out, size_t n_bytes);
    void (*free)(unsigned index, card_memory kind, void *memory);
    qcrx_status (*load)(unsigned index, const card_kernel *kernel);
    qcrx_status (*open_queue)(unsigned index, void **out);
    void (*close_queue)(unsigned index, void *queue);
    qcrx_status (*enqueue)(unsigned index, void *queue, const card_command *command);
    qcrx_status (*wait)(unsigned index, void *queue);
    void *(*stream_of)(void *queue);
};

extern const card_driver cuda_card_driver; /* Only if QCRX_HAVE_CUDA. */
