/* A convolutional code's decoder, fed with random messages through a channel.
 *
 * A stream's first frames gain from its known start, so they are not counted; and the last that are counted
 * are followed by more traffic, not by a tail. What is measured is thus the middle of an endless stream. */
#pragma once

#include "ldpc/convolutional/decoder.h"
#include "measure/link/frame_source.h"

enum { COUNTED_STREAM_FRAMES = 256 }; /* The most that are counted of one stream. */

typedef struct {
    ldpc_unwrapped code;
    convolutional_decoder decoder;
    size_t n_streams, max_steps;
    struct stream_source *sources; /* [n_streams] */
    int8_t *llr;                   /* [n_streams][max_steps], like the next two. */
    uint8_t *decoded;
    qcrx_frame_result *results;

    frame_outcome *outcomes;   /* [n_streams][COUNTED_STREAM_FRAMES] */
    double resident_s, host_s; /* Of the latest run's counted frames: without copies, and with them. */
} convolutional_testbench;

/* `n_streams` may be 0, for enough to fill the device. Close the testbench even if this fails. */
qcrx_status convolutional_testbench_open(convolutional_testbench *bench, const qcrx_code *block,
                                         const qcrx_decoder_options *options, size_t n_streams);
void convolutional_testbench_close(convolutional_testbench *bench);

float convolutional_testbench_sigma(const convolutional_testbench *bench, double ebn0_db);

/* Starts every stream afresh, and counts draw->n_frames of each. Stream s has the frames from
 * first_frame + s * COUNTED_STREAM_FRAMES on, and first_frame is a multiple of COUNTED_STREAM_FRAMES. */
qcrx_status convolutional_testbench_run(convolutional_testbench *bench, const frame_draw *draw);
