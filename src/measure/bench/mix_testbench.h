/* A decoder for a mix, and several batches of its frames. They are drawn and checked on the host, and decoded
 * where the decoder works. */
#pragma once

#include "measure/bench/mix.h"
#include "measure/bench/resident_memory.h"
#include "measure/link/testbench.h"

typedef struct {
    size_t n_llrs, n_message_bytes, n_frames;
} mix_extent;

typedef struct {
    qcrx_code *code;   /* With the part's rows. It draws the frames; the decoder has the whole code. */
    unsigned n_frames; /* In each round. */
    mix_extent start;  /* Within a round. */
    double ebn0_db;
    bool needs_drawing;
    error_tally tally; /* From mix_testbench_count. */
} testbench_part;

typedef struct {
    qcrx_code *codes[MIX_MAX_PARTS];
    size_t n_codes;
    qcrx_decoder *decoder;
    testbench_part parts[MIX_MAX_PARTS];
    size_t n_parts;

    size_t n_rounds, n_batches;
    mix_extent round;
    mix_extent pitch; /* From one batch to the next. Its n_frames is a batch's. */
    uint16_t *code_of;
    uint8_t *n_block_rows_of; /* NULL if no part has any. */
    unsigned n_threads;

    int8_t *llr;
    uint8_t *sent_messages, *decoded;
    qcrx_frame_result *results;
    const resident_memory *memory;
    struct {
        void *llr, *decoded, *results, *soft; /* The batches take turns with `soft`. */
    } resident;
} mix_testbench;

/* Of the options it takes `decoder`, `kernel` and `soft`. Close the testbench even if this fails. */
qcrx_status mix_testbench_open(mix_testbench *bench, const mix_recipe *recipe,
                               const testbench_options *options);
void mix_testbench_close(mix_testbench *bench);

qcrx_status mix_testbench_draw(mix_testbench *bench); /* The parts that need it, each at its Eb/N0. */
qcrx_batch mix_testbench_batch(const mix_testbench *bench, size_t index);

/* Tallies every batch, and wipes the output, so that the next count sees only what was decoded since. */
qcrx_status mix_testbench_count(mix_testbench *bench);
