/* Decides where the framed waveform's down-converter is tuned, and how its input is cut into blocks.
 *
 * Given the symbol rate, it filters from the first sample on, since a burst may come at any time and shows
 * in no spectrum; a scout only glances ahead for a stream that lies further out. Otherwise it first searches
 * the samples for a carrier. */
#pragma once

#include "rx/dsp/filter/down_converter.h"
#include "rx/framed/sync_word.h"

enum { TUNER_MAX_OUTPUTS = 1 << 15 }; /* Of a block's own. */

typedef struct tuner tuner;

/* Each block gets `n_before` and `n_after` outputs of its neighbours' too. Fills the layout's
 * max_tune_samples and max_block_samples. */
qcrx_status tuner_create(tuner **out, const waveform_options *options, const sync_word *word, size_t n_before,
                         size_t n_after, waveform_layout *layout);
void tuner_destroy(tuner *self); /* Accepts NULL. */

down_converter_scratch *tuner_create_scratch(const tuner *self); /* NULL means out of memory. */

const fft_bank *tuner_ffts(const tuner *self);

down_converter_setting tuner_current_setting(const tuner *self);

/* What tune has learnt of the carrier, in cycles a symbol. */
typedef struct {
    double shift; /* By which it has moved the mixer up, with no plan to. */
    double drift; /* Each symbol, for the next n_symbols; 0 if unknown. */
    double drift_error;
    double n_symbols;
} tuner_news;

tuner_news tuner_tune(tuner *self, const sample_span *span, tune_result *result);

/* Writes out[-n_before] to out[count + n_after - 1], and returns the count of the block's own. */
size_t tuner_filter(const tuner *self, down_converter_scratch *scratch, const sample_span *block,
                    float complex *out);

/* Where a block's outputs lie in the input: out[i] at first_sample + i * samples_per_output. */
typedef struct {
    double first_sample, samples_per_output;
} tuner_grid;

tuner_grid tuner_grid_of(const tuner *self, const sample_span *block);

/* Has the next tune move the mixer up by about `frequency`, in cycles a symbol, and keep the grid and the
 * phase. Returns just how far. Without this call, the next tune starts afresh. */
double tuner_plan_shift(tuner *self, double frequency);

/* Whether a stream has been received where it was asked for, and stood still. Any other is then a neighbour.
 */
void tuner_stay_home(tuner *self, bool stays);

/* Has the next tune keep the grid and the phase, and send the scout ahead. False if it would not go. */
bool tuner_plan_look(tuner *self);
