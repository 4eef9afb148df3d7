/* Finds a VL-SNR header whole frames after another, on the same carrier. As it knows the frequency and tries
 * few instants, it takes a fraction of detector.h's time. */
#pragma once

#include "rx/dvbs2/vlsnr/detector.h"
#include "rx/dvbs2/vlsnr/frame_clock.h"

enum { FRAME_GRID_SYMBOLS = 18 }; /* It divides a slot and a pilot block, and so every PLFRAME's length. */

#define GRID_FREQUENCY_RANGE 0.003 /* Cycles a symbol. An error of that much costs 0.4 dB. */

typedef struct {
    const vlsnr_sighting *header; /* The grid starts there. */
    const frame_clock *clock;
    double frequency; /* Where it is searched. */
} frame_grid;

/* A header on the grid, in the VLSNR_DETECTOR_PERIODS from `first` on. */
bool vlsnr_detect_on_grid(const vlsnr_reader *reader, const symbol_sampler *sampler, frame_grid grid,
                          double first, vlsnr_sighting *found);
