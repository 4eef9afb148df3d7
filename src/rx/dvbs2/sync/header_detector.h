/* Finds and reads PLHEADERs by coherent correlation with all 256 of them. Differential correlation, the
 * usual way, is too weak for QPSK 1/4. Frequencies are in cycles a symbol, as the symbols stand. */
#pragma once

#include "rx/dsp/carrier_model.h"
#include "rx/dvbs2/plheader.h"

enum { HEADER_LANES = 8 };

typedef struct {
    /* A correlation with anything but a header passes a score of s with probability exp(-s).
     * A header scores about 43 at -2.15 dB. */
    float score;
    uint8_t pls;
    bool inverted; /* The symbols are conjugated. */
    double frequency;
} header_match;

/* What each lane of a correlation looks for: the 128 headers of DVB-S2 or of DVB-S2X, at one frequency. */
typedef struct {
    float turn_real[DVBS2_HEADER_SYMBOLS][HEADER_LANES], turn_imaginary[DVBS2_HEADER_SYMBOLS][HEADER_LANES];
    float is_allowed[DVBS2_FIRST_S2X_PLS][HEADER_LANES]; /* 1, or 0 for a PLS that has no length. */
    uint8_t first_pls[HEADER_LANES];
    double offset[HEADER_LANES]; /* In frequency. */
} header_bank;

typedef struct {
    float complex blank[DVBS2_HEADER_SYMBOLS]; /* The conjugate of PLS 0's header. */
    header_bank reading;                       /* Both standards, at the frequency given. */
    header_bank searching[2];                  /* Each standard, at frequencies round it. */
} header_detector;

void header_detector_init(header_detector *detector);

/* What takes PLS 0's header and a carrier off the symbols, once any inversion is undone. */
typedef struct {
    double frequency;
    bool inverted;
    float complex factors[DVBS2_HEADER_SYMBOLS];
} header_hypothesis;

void header_hypothesis_init(header_hypothesis *guess, const header_detector *detector, double frequency,
                            bool inverted);

/* The likeliest header in these DVBS2_HEADER_SYMBOLS, at a frequency known to about 0.001. */
header_match header_read(const header_detector *detector, const float complex *symbols, double frequency,
                         bool inverted);

/* Looks for the first header that scores `least_score`, inverted or not, within `range` of `frequency`.
 * Returns where it starts, or n_places. Reads n_places + DVBS2_HEADER_SYMBOLS - 1 symbols. */
size_t header_search(const header_detector *detector, const float complex *symbols, size_t n_places,
                     double frequency, double range, float least_score, header_match *match);

/* `match`, with the PLS and the score that it has if it is that PLS's header. */
header_match header_read_as(const float complex *symbols, header_match match, uint8_t pls);

/* Adds a header's score at each of `n_places` to `scores`, which so shows the channel's
 * echoes. Reads as many symbols as header_search. */
void header_add_paths(const float complex *symbols, size_t n_places, const header_match *match,
                      float *scores);

/* The frequency of a header that has been read. */
frequency_measurement header_measure(const float complex *symbols, const header_match *match);
