/* DPDK's vectors on the card. */
#include "support/harness.h"
#include "support/nr/checks.h"
#include "support/nr/slots.h"

void add_tests(TCase *tests)
{
    require_gpu();
    require_reference();
    tested_nr.backend = QCRX_BACKEND_CUDA;
    tcase_add_checked_fixture(tests, NULL, nr_tear_down);
    add_nr_dpdk_checks(tests);
}
