/* DPDK's vectors on the CPU. */
#include "support/harness.h"
#include "support/nr/checks.h"
#include "support/nr/slots.h"

void add_tests(TCase *tests)
{
    require_reference();
    tcase_add_checked_fixture(tests, NULL, nr_tear_down);
    add_nr_dpdk_checks(tests);
}
