/* Compiles the filter's kernels for the card, with all that they call. */
// NOLINTBEGIN(bugprone-suspicious-include)
#include "rx/dsp/card/filter_kernels.c"
#include "rx/dsp/filter/sample_cleaner.c"
// NOLINTEND(bugprone-suspicious-include)
