#include "deframe.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes)
{
    for (dvbs2_payload payload = DVBS2_PAYLOAD_TS; payload <= DVBS2_PAYLOAD_BBFRAME; payload++) {
        dvbs2_bit_layer *layer = create_layer(payload);
        deframe_all(layer, bytes, n_bytes);
        dvbs2_bit_layer_destroy(layer);
    }
    return 0;
}
