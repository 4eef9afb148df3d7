/* Compiles the subbands' kernels for the card. */
#include "rx/band/card/subband_kernels.c" // NOLINT(bugprone-suspicious-include)
