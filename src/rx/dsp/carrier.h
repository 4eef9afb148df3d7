/* What is known of the carrier that a frame's symbols still ride on. */
#pragma once

/* Symbol i is turned by frequency * t + drift * t * t / 2 cycles, and by some phase, where t = i - n / 2
 * counts from the middle of the n symbols. */
typedef struct {
    double frequency;       /* Cycles a symbol. */
    double drift;           /* Cycles a symbol, each symbol; 0 if unknown. */
    double frequency_error; /* How far `frequency` may be off: about four standard deviations. */
} carrier_estimate;
