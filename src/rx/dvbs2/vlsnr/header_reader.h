/* Reads a VL-SNR header whose place is roughly known: which of the 16 it is, its frequency and its timing.
 * Frequencies are in cycles a symbol, as the symbols stand, and instants are in periods. */
#pragma once

#include "rx/dsp/carrier_model.h"
#include "rx/dsp/symbol_sampler.h"
#include "rx/dvbs2/vlsnr/format.h"

typedef struct {
    double instant; /* Of the header's first symbol, if its symbols were just a period apart. */
    double frequency;
    bool inverted; /* The symbols are conjugated. */
    /* A correlation with anything but a header passes a score of s with probability exp(-s).
     * A header scores about 87 at -9.9 dB. */
    float score;
    const vlsnr_row *row;
} vlsnr_sighting;

typedef struct {
    float complex runs[VLSNR_RUNS_SYMBOLS];     /* Of header 0. */
    float signs[VLSNR_N_RUNS][VLSNR_N_HEADERS]; /* With which each header sends each of them. */
} vlsnr_reader;

void vlsnr_reader_init(vlsnr_reader *reader);

/* Adds up the powers of the runs, which needs no mode and only a rough frequency. Moves the guess to the best
 * frequency within `range`, and returns that sum over the noise: VLSNR_N_RUNS on average, with no header. */
float vlsnr_glance(const vlsnr_reader *reader, const symbol_sampler *sampler, vlsnr_sighting *guess,
                   double range);

/* The likeliest header within so many periods and cycles a symbol of a guess. */
vlsnr_sighting vlsnr_read(const vlsnr_reader *reader, const symbol_sampler *sampler, vlsnr_sighting guess,
                          double instant_range, double frequency_range);

/* Whether the next 512 symbols are plainly pi/2-BPSK on that carrier. Such data lie along the same line as
 * any header, and so reach twice the score by chance. */
bool vlsnr_is_plain_bpsk(const symbol_sampler *sampler, double instant, double frequency);

double vlsnr_esn0(const vlsnr_sighting *header); /* As a ratio. */

/* These two are at the Cramer-Rao bound. */
frequency_measurement vlsnr_frequency(const vlsnr_sighting *header);
double vlsnr_instant_variance(const vlsnr_sighting *header);
