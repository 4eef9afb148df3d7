/* A decoder for one code, and a frame source on the same back end to feed it. */
#pragma once

#include "ldpc/backend.h"
#include "measure/link/frame_source.h"

enum { PAST_GPU_CACHE_BYTES = 128 << 20 };

typedef struct {
    const qcrx_code *code;
    qcrx_decoder *decoder;
    size_t fill_frames;     /* The decoder's own choice of batch. */
    size_t capacity_frames; /* A whole number of the largest batches. */
    const frame_source_backend *source;
    void *state;
    frame_outcome *outcomes; /* [capacity_frames] */
} testbench;

typedef struct {
    qcrx_decoder_options decoder;
    ldpc_kernel_choice kernel;
    size_t batch_frames; /* Makes room for this batch too, if it is above the decoder's own. */
    bool exceed_cache;   /* Holds more frames than the device's caches do. */
    bool soft;           /* The decoder also writes soft output. */
} testbench_options;

/* Close the testbench even if this fails. */
qcrx_status testbench_open(testbench *bench, const qcrx_code *code, const testbench_options *options);
void testbench_close(testbench *bench);

bool testbench_is_gpu(const testbench *bench);

/* Draws and decodes at most capacity_frames, and fills the outcomes. */
qcrx_status testbench_run(testbench *bench, const frame_draw *draw);
error_tally testbench_tally(const testbench *bench, size_t n_frames); /* Of the first outcomes. */
