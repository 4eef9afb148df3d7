#include "rx/registry.h"

#include "rx/dvbs2/options.h"
#include "rx/framed/options.h"
#include "rx/wifi/options.h"

const option_variant *const waveform_registry[] = {
    &dvbs2_kind.options,
    &framed_kind.options,
    &wifi_waveform_kind.options,
    NULL,
};
