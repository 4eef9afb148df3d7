/* The transport-block decoder on the CPU: slots, their buffers, and threads. */
#include "support/harness.h"
#include "support/nr/checks.h"
#include "support/nr/slots.h"

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, nr_tear_down);
    add_nr_slot_checks(tests);
}
