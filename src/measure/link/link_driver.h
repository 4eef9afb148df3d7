/* What each kind of code gives link.c. */
#pragma once

#include "measure/link/frame_source.h"
#include "measure/link/link.h"

typedef struct {
    const link_settings *settings;
    const qcrx_code *code; /* NULL for a transport block. It outlives the state. */
    const qcrx_decoder_options *decoder;
    const logger *log;
} link_setup;

typedef struct {
    size_t state_bytes; /* The state starts as zeros, and is closed even if opening fails. */

    /* The facts come with the decoder's options, and with one transmission and a step of one frame. This
     * fills in all the others that do not follow from the channel. */
    qcrx_status (*open)(void *state, link_facts *facts, const link_setup *setup);
    void (*close)(void *state);
    const char *(*warning)(const void *state);
    qcrx_status (*run)(void *state, const frame_draw *draw, const frame_outcome **outcomes);
    qcrx_status (*fetch_frame)(void *state, const frame_draw *draw, uint8_t *message,
                               int8_t *llr); /* Or NULL. */
} link_driver;

extern const link_driver block_link, convolutional_link, nr_link;
