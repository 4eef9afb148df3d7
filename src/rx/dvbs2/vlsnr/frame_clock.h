/* The symbol rate of VL-SNR frames, from their known symbols: a Kalman filter of one state. At -10 dB the
 * band edges say too little, but a header gives its own instant to 0.04 symbol. */
#pragma once

#include "rx/dvbs2/vlsnr/header_reader.h"

typedef struct {
    double step, variance; /* In periods a symbol. */
} frame_clock;

/* `step` is what the front end expects. Symbols that are timed already have no error. */
frame_clock frame_clock_start(double step, bool is_exact);

/* How far from its expected instant a header may lie, so many symbols after this one. */
double frame_clock_error(const frame_clock *clock, const vlsnr_sighting *header, double n_symbols);

void frame_clock_link(frame_clock *clock, const vlsnr_sighting *header, const vlsnr_sighting *later,
                      double n_symbols);

/* If the rate is too doubtful for the frame of this header, measures it on that frame's pilots. `drift` is
 * the carrier's. */
void frame_clock_follow_pilots(frame_clock *clock, const symbol_sampler *sampler,
                               const vlsnr_sighting *header, double drift, const uint8_t *quarter_turns);

/* When a symbol of that frame's body is due. */
double frame_clock_instant(const frame_clock *clock, const vlsnr_sighting *header, double symbol);
