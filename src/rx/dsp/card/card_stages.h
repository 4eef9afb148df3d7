/* What a waveform adds to its table so that front, and each frame's first demap, can run on the card. Its
 * other stages stay as they are. Each of its frames must then be one codeword. */
#pragma once

#include "rx/dsp/card/card_filter.h"
#include "rx/dsp/card/demap_kernel.h"

_Static_assert((int)DEMAP_PLOT_POINTS == FRAME_PLOT_POINTS, "a report's plot is the frame's");

struct card_stages {
    /* After create, and before any block is made. The filter is the waveform's. */
    qcrx_status (*open)(void *state, const card_plan *plan, card_filter **filter);

    /* On track's thread: enqueues the filter. What track knows may decide which segments come back with it,
     * as that changes only the speed. */
    void (*front)(void *state, const card_group *group);

    /* Together these two are demap's attempt 0. The first fills its part of the job, and sets the frame's
     * n_codewords and code. The second gives the pages back; `report` is NULL if the card has failed. */
    void (*describe)(const void *state, waveform_frame *frame, demap_job *job);
    void (*conclude)(const void *state, waveform_frame *frame, const demap_report *report);

    /* Before a later attempt or a survey: the job's symbols. */
    void (*take_symbols)(const void *state, waveform_frame *frame, const float complex *symbols,
                         size_t n_symbols);
};
