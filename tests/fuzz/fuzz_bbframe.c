#include "deframe.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes)
{
    deframe_all(bytes, n_bytes, DVBS2_PAYLOAD_TS);
    deframe_all(bytes, n_bytes, DVBS2_PAYLOAD_BBFRAME);
    return 0;
}
