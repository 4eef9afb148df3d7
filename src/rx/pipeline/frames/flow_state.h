/* What frame_flow.c, which keeps the frames in order, shares with attempts.c, which does the work on each. */
#pragma once

#include "base/first_failure.h"
#include "base/queue.h"
#include "rx/pipeline/frames/card_symbols.h"
#include "rx/pipeline/frames/frame_flow.h"
#include "rx/pipeline/frames/frame_loans.h"
#include "rx/pipeline/frames/weak_frames.h"

/* A frame and its place in the flow. One stage owns it at a time. */
typedef struct {
    frame_flow *flow;
    settled_frame item;
    codeword_store own; /* Empty if frames borrow. */
    task task;
    decode_request request;
    unsigned attempt;
    size_t n_card_symbols;
    weak_frame weakness;
    bool ends_run;
    atomic_bool settled;
} frame_entry;

struct frame_flow {
    frame_flow_setup setup;
    card_symbols *on_card; /* These two are NULL without the GPU front end. */
    weak_frames *weak;
    frame_loans *loans; /* NULL unless frames borrow. */
    codeword_store pool;
    uint8_t *pooled_memory;
    uint64_t position; /* These two are the scheduler's. */
    run_origin run;
    queue *free_entries, *entries_in_order;
    frame_entry *taken;            /* By track, and not yet emitted. */
    _Atomic(frame_entry *) oldest; /* Out of entries_in_order already. NULL until the puller has looked. */
    uint64_t n_runs_ended;
    struct {
        size_t n_frames_to_go;
        uint64_t sample;
    } next_survey; /* For track. */
    first_failure failure;
    atomic_bool abandoned;
    frame_entry entries[];
};
