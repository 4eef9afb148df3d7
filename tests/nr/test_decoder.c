/* The transport-block decoder on the CPU: single transmissions, and HARQ. */
#include "support/harness.h"
#include "support/nr/checks.h"
#include "support/nr/slots.h"

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, nr_tear_down);
    add_nr_decoding_checks(tests);
    add_nr_harq_checks(tests);
}
