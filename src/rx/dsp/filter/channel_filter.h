/* Mixes one carrier down, matched-filters it, and resamples it to two samples a symbol.
 * With a flat tuning it cuts out a channel instead, such as OFDM's, at a rate equal to its width.
 *
 * There are two forms, which agree to better than -40 dB. Neither keeps anything from one call to the next.
 *     liquid   nco_crcf, then firpfb_crcf to resample, then fftfilt_crcf
 *     fast     one FFT pair mixes, filters and decimates; a short interpolator does what is left */
#pragma once

#include <stdbool.h>

#include "rx/dsp/fft_bank.h"
#include "rx/dsp/filter/interpolator.h"

enum { CHANNEL_BINS = FFT_INVERSE_SIZE, MAX_SAMPLES_PER_SYMBOL = 120, MAX_MATCHED_TAPS = 257 };

typedef struct {
    double samples_per_symbol, rolloff;
    double step;           /* Input samples for each output. Within 120 ppm of samples_per_symbol / 2. */
    size_t fft_size;       /* CHANNEL_BINS times the decimation, which is a power of two from 1/2 up. */
    long centre_bin;       /* The mixer's frequency is centre_bin / fft_size cycles a sample. */
    double phase_cycles;   /* The mixer's, at index 0. */
    size_t reach_symbols;  /* Of the filter, to each side. */
    size_t margin_samples; /* Input read before the first output and after the last. */
    double transition;     /* 0, or the tuning is flat: see channel_tuning_init_flat. */
    float gain;
    /* From the lowest frequency up, with the gain. The fast form and the card take any response that is over
     * within the margin; liquid's has only the matched filter. */
    complex_float response[CHANNEL_BINS];
} channel_tuning;

size_t channel_fft_size(double samples_per_symbol);

/* `frequency` is in cycles a sample, and moves to the nearest bin. */
void channel_tuning_init(channel_tuning *tuning, double samples_per_symbol, double rolloff, double frequency,
                         float gain);

/* Passes all that the outputs can hold, but for `transition` cycles an output at each edge, and stops the
 * rest. `step` is at least 0.75. */
void channel_tuning_init_flat(channel_tuning *tuning, double step, double transition);

/* A flat tuning's filter, at so many taps for each output, with a gain of 1. The second needs room for the
 * first's count, which is odd. */
size_t channel_flat_tap_count(const channel_tuning *tuning, double taps_per_output);
void channel_flat_taps(const channel_tuning *tuning, double taps_per_output, float *taps);

/* The matched filter of every form, as liquid-dsp designs it: at two samples a symbol, symmetric, and with a
 * gain of 1. Returns how many taps. */
unsigned channel_matched_taps(const channel_tuning *tuning, float taps[MAX_MATCHED_TAPS]);

/* Moves a tuning's mixer to the bin nearest `frequency`, and returns that bin's frequency. */
double channel_tuning_mix(channel_tuning *tuning, double frequency);

/* How many outputs the fast form gets from so many FFTs. */
size_t channel_outputs_from(const channel_tuning *tuning, size_t n_ffts);

/* Output i is the signal at in[margin_samples + fraction + i * step]. */
typedef struct {
    const complex_float *in; /* An fft_buffer() that holds channel_input_samples(). */
    size_t mixer_index;      /* That of in[0]. */
    double fraction;         /* From 0 to 1; 0 if the step is a power of two. */
    size_t n_out;
    complex_float *out;
} channel_job;

size_t channel_input_samples(const channel_tuning *tuning, size_t n_out);

/* How the fast form cuts a job. The places are among its decimated samples. */
typedef struct {
    size_t hop, n_dropped; /* Of each inverse transform: how many are kept, and how many come before them. */
    size_t n_decimated;
    bool is_resampled; /* If not, they are the outputs. */
    double first, step;
} fast_channel_plan;

fast_channel_plan fast_channel_plan_job(const channel_tuning *tuning, const channel_job *job);

/* Each is one thread's work space. NULL means out of memory, and the destructors accept it. */
typedef struct fast_channel fast_channel;
fast_channel *fast_channel_create(const fft_bank *ffts, const interpolator *table, size_t max_fft_size,
                                  size_t max_outputs);
void fast_channel_destroy(fast_channel *channel);
void fast_channel_run(fast_channel *channel, const channel_tuning *tuning, const channel_job *job);
/* For tunings that differ only in their mixers, and so share the input's transforms. Their outputs follow
 * each other, and max_outputs must cover them all. */
void fast_channel_run_several(fast_channel *channel, const channel_tuning *tunings, size_t n_tunings,
                              const channel_job *job);

typedef struct liquid_channel liquid_channel;
liquid_channel *liquid_channel_create(void);
void liquid_channel_destroy(liquid_channel *channel);
/* A flat tuning's filter is long, so it is made beforehand, and that channel runs no other. False means out
 * of memory. */
bool liquid_channel_make_flat(liquid_channel *channel, const channel_tuning *tuning);
void liquid_channel_run(liquid_channel *channel, const channel_tuning *tuning, const channel_job *job);

/* The mixer's phase at an index. */
LANE_INLINE double channel_mixer_cycles(const channel_tuning *tuning, size_t mixer_index)
{
    /* Unsigned wrap-around keeps the remainder, as the size is a power of two. */
    const size_t bins = (size_t)tuning->centre_bin * mixer_index & (tuning->fft_size - 1);
    return tuning->phase_cycles + (double)bins / (double)tuning->fft_size;
}

/* The bin of the input's transform that response[0] weighs, modulo fft_size. */
LANE_INLINE size_t channel_first_bin(const channel_tuning *tuning)
{
    return (size_t)tuning->centre_bin - CHANNEL_BINS / 2;
}

/* `turn` takes off the mixer's phase at the transform's start. */
LANE_INLINE lane_complex weigh_bin(lane_complex bin, lane_complex response, lane_complex turn)
{
    return lane_times(lane_times(bin, turn), response);
}
