/* Compiles the spotter's kernels for the card. */
#include "rx/dvbs2/sync/spotter_kernels.c" // NOLINT(bugprone-suspicious-include)
