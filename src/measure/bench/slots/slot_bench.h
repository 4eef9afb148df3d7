/* Times 5G NR slots through qcrx/nr.h, by the caller's clock. A round is one slot of each cell. */
#pragma once

#include "measure/bench/slots/pool.h"

typedef struct {
    slot_load load;
    slot_delivery delivery;
    uint32_t n_cells, cells_a_call; /* The second divides the first. */
    double seconds;
} slot_bench;

typedef struct {
    /* From a round's first submit to its last wait, with nothing else in flight. The first is the median. */
    double latency_s, latency_p99_s, latency_max_s;
    size_t n_timed_rounds;
    double period_s;   /* From one round to the next, when the decoder is kept full. */
    error_tally tally; /* Of the distinct blocks. */
} slot_timing;

/* With room for this benchmark's calls and their HARQ buffers. */
qcrx_status slot_bench_create_decoder(qcrx_nr_decoder **out, const slot_bench *bench,
                                      const qcrx_decoder_options *options);

/* Fails if a slot does not come out the same every time. */
qcrx_status slot_bench_run(const slot_bench *bench, qcrx_nr_decoder *decoder, bool is_gpu,
                           slot_timing *timing);
