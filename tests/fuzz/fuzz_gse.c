#include "deframe.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes)
{
    static dvbs2_bit_layer *layer; /* Kept, as the sanitizer takes milliseconds to set up its buffers. */
    if (!layer)
        layer = create_layer(DVBS2_PAYLOAD_GSE);
    deframe_all(layer, bytes, n_bytes);
    return 0;
}
