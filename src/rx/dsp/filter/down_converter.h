/* The digital down-converter of every single-carrier waveform. It corrects DC and I/Q imbalance, mixes one
 * carrier down, matched-filters it, and resamples it to two outputs a symbol.
 *
 * The outputs lie on one grid, and the mixer has one phase, both counted from an origin in the input. So any
 * thread can make any stretch of them, and the stretches join without a seam. */
#pragma once

#include "rx/dsp/filter/channel_filter.h"
#include "rx/dsp/filter/iq_correction.h"
#include "rx/waveform.h"

enum {
    DOWN_CONVERTER_LEAST_FFT_SIZE = 32768
}; /* Its bank of FFTs goes this far, so acquisition can share it. */

/* How the input is cut, as tune_result has it. */
typedef struct {
    size_t block_samples, overlap_before, overlap_after;
} block_cut;

/* Its owner may read it all. As front reads it while track runs, only tune may change it, but for the plan.
 */
typedef struct {
    waveform_options options;
    bool takes_symbols; /* The samples are symbols already, and need only mixing. */
    double max_samples_per_symbol;
    fft_bank *ffts;
    interpolator table;

    channel_tuning channel;
    bool corrects;
    sample_correction correction;
    uint64_t origin; /* The sample of output 0. */
    block_cut cut;

    long planned_shift_bins;
} down_converter;

typedef struct {
    double symbol_rate_hz, rolloff; /* The roll-off is NaN if the samples are symbols. */
    double mixer_hz;                /* Above the options' frequency_offset_hz. */
    frontend_choice frontend;       /* Never FRONTEND_AUTO. */
} down_converter_setting;

qcrx_status down_converter_check_offset(double offset_hz, double sample_rate_hz);
qcrx_status down_converter_check_rates(const waveform_options *options); /* And the offset. */

/* For options that passed the check. NULL means out of memory. */
down_converter *down_converter_create(const waveform_options *options, double max_samples_per_symbol);
void down_converter_destroy(down_converter *converter); /* Accepts NULL. */

/* For tune. */

/* As channel_tuning_init. It corrects nothing until it is told to. */
void down_converter_tune(down_converter *converter, double samples_per_symbol, double rolloff,
                         double frequency, float gain);
void down_converter_start(down_converter *converter, uint64_t origin); /* A new grid. */
void down_converter_correct(down_converter *converter, const sample_correction *correction);
void down_converter_cut(down_converter *converter, block_cut cut, tune_result *result);

/* Moves the mixer as planned, and leaves its phase at output `pivot` as it was. */
void down_converter_shift(down_converter *converter, double pivot);

/* For track. */

/* Plans to move the mixer up by about `frequency`, in cycles an output, and returns just how far. */
double down_converter_plan_shift(down_converter *converter, double frequency);

/* For any stage. */

down_converter_setting down_converter_current_setting(const down_converter *converter);
double down_converter_frequency(const down_converter *converter); /* The mixer's, in cycles a sample. */

/* The grid, both ways. Neither rounds. */
double down_converter_output_at(const down_converter *converter, uint64_t sample);
double down_converter_sample_at(const down_converter *converter, double output);

/* For front. */

typedef struct down_converter_scratch down_converter_scratch; /* One thread's. */

/* For calls that read and write no more than this. NULL means out of memory. */
down_converter_scratch *down_converter_create_scratch(const down_converter *converter, size_t max_samples,
                                                      size_t max_outputs);
void down_converter_destroy_scratch(down_converter_scratch *scratch); /* Accepts NULL. */

/* Makes outputs from number `first` on. They must lie a filter's margin inside the block's overlaps. Adds to
 * `statistics`, unless that is NULL. */
void down_converter_run(const down_converter *converter, down_converter_scratch *scratch,
                        const sample_span *block, int64_t first, size_t n_outputs, float complex *out,
                        sample_statistics *statistics);

/* What that asks of the channel filter, without the buffers. `first_input` counts from the block's start. */
channel_job down_converter_job(const down_converter *converter, const sample_span *block, int64_t first,
                               size_t n_outputs, ptrdiff_t *first_input);

/* In place of down_converter_run, if the samples are symbols. in[0] is the input's sample `first`, and `out`
 * may be `in`.
 */
void down_converter_mix(const down_converter *converter, const float complex *in, int64_t first,
                        size_t n_symbols, float complex *out);
