/* Shares a memory budget among the receiver's queues. */
#pragma once

#include "rx/card/card.h"
#include "rx/open_waveform.h"

typedef struct {
    size_t budget_bytes; /* 0: as much as keeps the workers and the decoder busy. */
    size_t sample_bytes;
    unsigned n_workers;
    bool on_gpu;
    const card *front_end; /* NULL unless that is on the card too. */
    double sample_rate_hz;
    size_t round_samples; /* For a band's subband: the most that it is fed at once. Then the budget is a
                             limit. */
    bool is_model;        /* It only needs the size of the batches. */
} memory_request;

typedef struct {
    size_t backlog_samples, n_blocks, n_frames, batch_codewords;
    size_t n_frame_pages, n_groups;                         /* With the front end on the card. */
    size_t n_pooled_codewords, n_pooled_bytes, lag_samples; /* For frames that borrow. */
} memory_plan;

/* Fails, naming the least that would do, if the budget is too small. */
qcrx_status plan_memory(memory_plan *plan, const open_waveform *wave, const memory_request *request);
