#include "rx/waveform.h"
