#include <stdlib.h>

#include "qcrx/decoder.h"
#include "support/harness.h"

void require_gpu(void)
{
    if (qcrx_device_count() == 0)
        skip_tests("no GPU");
    setenv("CK_FORK", "no", 1);
}
