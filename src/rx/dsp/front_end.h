/* From bare samples to timed symbols, for any carrier of root-raised-cosine pulses.
 *
 *     tune      finds the carrier: level, DC, I/Q balance, frequency, symbol rate, roll-off
 *     filter    in parallel: down-converts a block to two samples a symbol, and measures its timing
 *     advance   in order: follows the symbol clock, and so places the block's symbols in a window
 *
 * A waveform calls these from its tune, front and track stages, and finds its frames in the window.
 * It reads only the symbols which that takes, and lends each frame its timing, for demap to interpolate.
 *
 * The symbols keep their noise, a level near 1, an unknown phase, any drift, and a small carrier offset: up
 * to about 0.01 cycles a symbol for the weakest signals. At one sample a symbol they are the samples
 * themselves. */
#pragma once

#include "rx/dsp/acquire/acquisition.h"
#include "rx/dsp/card/card_filter.h"
#include "rx/dsp/carrier_model.h"
#include "rx/dsp/timing/symbol_store.h"
#include "rx/waveform.h"

typedef struct front_end front_end;

typedef struct {
    acquisition_settings carrier;
    size_t max_kept_symbols; /* The most that the waveform leaves unreleased after a block. */
} front_end_settings;

/* Symbols are numbered from 0 each time the carrier is found, and after each gap in the input. */
typedef struct {
    const symbol_store *store;
    uint64_t end;           /* One past the last symbol. */
    double frequency_range; /* How far out the carrier may lie at first, in cycles a symbol. */
    double symbol_periods;  /* From one symbol to the next, as far as acquisition could tell. */
    bool is_strong;         /* It saw an Es/N0 of 3 dB or more. */
    bool is_new;            /* The numbering began with this block. */
    bool is_finished;       /* The run has ended: no more will come. */
} symbol_window;

/* Checks the options, and fills the layout's max_tune_samples, max_block_samples and block_bytes. */
qcrx_status front_end_create(front_end **out, const waveform_options *options,
                             const front_end_settings *settings, waveform_layout *layout);
void front_end_destroy(front_end *front); /* Accepts NULL. */

/* Before any block is made: keeps the pages on the card. The filter, which is the front end's own, then takes
 * the place of front_end_filter. */
qcrx_status front_end_open_card(front_end *front, const card_plan *plan, card_filter **filter);

const fft_bank *front_end_ffts(const front_end *front); /* Up to DOWN_CONVERTER_LEAST_FFT_SIZE at least. */

/* The destructors and front_end_filter's `scratch` have the types of the waveform's own functions. */
void *front_end_create_scratch(const front_end *front);
void front_end_destroy_scratch(void *scratch);
waveform_block *front_end_create_block(const front_end *front);
void front_end_destroy_block(waveform_block *block);

/* While it finds no carrier, it tells the options' logger what it sees and what to try. */
qcrx_status front_end_tune(front_end *front, const sample_span *span, tune_result *result);

void front_end_filter(const front_end *front, void *scratch, waveform_block *block);

/* The window holds every symbol not yet released. Out of lock the clock looks further ahead, so symbols come
 * later, but are well timed from a signal's very start. It may wait for earlier frames to be interpolated. */
symbol_window front_end_advance(front_end *front, waveform_block *block, bool locked);

/* Gives up to TONE_GUARD_SYMBOLS of the window, less any tones that would drown a header. While
 * `is_searching`, it also looks for new ones. */
void front_end_read(front_end *front, bool is_searching, uint64_t first, size_t n_symbols,
                    float complex *symbols);

/* The same at any instants, whatever the symbol clock says. It is for track's thread. */
symbol_sampler front_end_sampler(const front_end *front);

/* Symbols before number `first_needed` may be forgotten. */
void front_end_release(front_end *front, uint64_t first_needed);

/* Starts a model of the carrier in a window that is new, from what is known of its drift. */
void front_end_start_model(const front_end *front, carrier_model *carrier);

/* If the model puts the carrier of the next samples too far out for the matched filter, the front end retunes
 * without a break, and turns the symbols that it holds and the model to match. */
void front_end_follow(front_end *front, carrier_model *carrier);

/* Where a carrier at `carrier_cycles` in the window lies above the options' frequency_offset_hz. */
double front_end_carrier_hz(const front_end *front, double carrier_cycles);

/* The input sample nearest to the peak of a symbol in the window, or 0 if that lies before the input. */
uint64_t front_end_sample_of(const front_end *front, uint64_t symbol);
uint64_t front_end_sample_at(const front_end *front, double instant); /* The same, from periods. */

double front_end_symbol_rate_hz(const front_end *front);
bool front_end_has_neighbours(const front_end *front); /* As the options say. */

/* True once the window has passed all the samples in which tune saw the carrier. */
bool front_end_is_past_acquisition(const front_end *front);

/* While the waveform times a weak carrier by itself, a clock that slips is no reason to seek another. */
void front_end_excuse_clock(front_end *front, bool is_excused);

/* The waveform finds no frames: look for the carrier afresh. Without this, it stays tuned across gaps. */
void front_end_give_up(front_end *front, bool had_lock);

/* Call last in track. Fills retune, symbol_rate_hz, rolloff and frontend. */
void front_end_report(const front_end *front, track_result *result);
