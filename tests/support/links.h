/* Links for tests, from options written as "mcs=5 prbs=4 rv=0,2", the decoder's among them. */
#pragma once

#include "measure/link/link.h"

qcrx_status test_link_open(ber_link **out, const char *options, qcrx_backend backend, uint32_t n_threads);

/* Runs the draw's frames, at most `run_frames` at a time, and gives their sum. `outcomes` may be NULL. */
error_tally test_link_run(ber_link *link, link_draw draw, size_t run_frames, frame_outcome *outcomes);

/* One link of each kind, with an Es/N0 at which some frames fail and some do not. */
typedef struct {
    const char *options;
    double esn0_db;
} link_case;

enum { N_LINK_CASES = 4 };
extern const link_case link_cases[N_LINK_CASES];

/* Frames must come out the same in other runs, on other threads, and in another order. Gives their sum. */
error_tally assert_frames_depend_on_their_numbers_alone(const link_case *tried, qcrx_backend backend);
