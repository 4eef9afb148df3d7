/* A card made of the host, on which every kernel runs as its twin. So a machine without a GPU tests all of
 * the GPU front end but CUDA itself. Its memory starts as NaNs, which show any read of what was not written.
 */
#pragma once

#include <stdatomic.h>

#include "rx/card/driver.h"

extern const card_driver twin_card_driver;

/* Set these while no receiver is using it. */
typedef struct {
    bool is_integrated;
    bool is_eager;          /* Commands run at once. If not, only when they are waited for. */
    size_t failing_command; /* This one, counting from 1, and all after it fail. 0 for none. */
    size_t failing_alloc;   /* Only this one fails. */
    void (*run_team)(const card_kernel *kernel, void *arguments, int team); /* NULL: one thread does. */

    atomic_size_t n_commands, n_allocs, n_live_allocs;
    atomic_size_t n_bytes_up, n_bytes_down; /* By copies to the card's memory, and from it. */
} twin_card_state;

extern twin_card_state twin_card;
