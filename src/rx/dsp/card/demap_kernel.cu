/* Compiles the demodulator for the card. Its files become one, so their static names must all differ. */
// NOLINTBEGIN(bugprone-suspicious-include)
#include "rx/dsp/card/demap_kernel.c"
#include "rx/dsp/demod/cells.c"
#include "rx/dsp/demod/decodability.c"
#include "rx/dsp/demod/demapper.c"
#include "rx/dsp/demod/demodulator.c"
#include "rx/dsp/demod/evidence.c"
#include "rx/dsp/demod/frequency_search.c"
#include "rx/dsp/demod/harmonics.c"
#include "rx/dsp/demod/hypotheses.c"
#include "rx/dsp/demod/levels.c"
#include "rx/dsp/demod/phase_tracker.c"
// NOLINTEND(bugprone-suspicious-include)
