/* qcrx bench: bench.c holds its options and chooses what to time, and each kind of benchmark has a file. */
#pragma once

#include "cli/command.h"
#include "ldpc/backend.h"
#include "measure/bench/mix.h"
#include "measure/bench/receiver_bench.h"
#include "measure/results/bench_results.h"
#include "options/code_settings.h"
#include "options/nr_settings.h"

typedef struct {
    const char *load;
    nr_settings nr;
    double margin_db;
    qcrx_nr_llr_type llr_type;
    qcrx_memory memory;
    bool no_harq;
    uint32_t n_cells, cells_a_call;
} slot_bench_settings;

typedef struct {
    code_settings code;
    qcrx_decoder_options decoder;
    bench_sweep sweep;
    uint32_t batch_frames;
    double ebn0_db, esn0_db;
    double seconds;
    mix_choice mix;
    bool soft;
    bool built_in;
    bool table_driven;
    bool convolutional;
    bool kernels;
    bool receiver;
    receiver_bench_options reception;
    slot_bench_settings slots;
    bool json;
    const char *plot_path;
} bench_settings;

/* Each prints its results, and adds them to an array, which bench.c plots if that is wanted. */
qcrx_status bench_decoder(const invocation *call, json_t *rows);
qcrx_status bench_receiver(const invocation *call, json_t *rows);
qcrx_status bench_slots(const invocation *call, json_t *rows);

/* These have no plot. */
qcrx_status bench_kernels(const invocation *call);
qcrx_status bench_convolutional(const invocation *call);

extern const option_spec bench_option_table[];
extern const option_spec receiver_bench_option_table[]; /* Over a receiver_bench_options. */
extern const option_spec slot_bench_option_table[];     /* Over a slot_bench_settings. */
