/* What every Check program shares: main, skipping, and the assertions on a status. */
#pragma once

#include <check.h>
#include <string.h>

#include "qcrx/status.h"

/* Each test program defines this, and adds its tests to `tests`. */
void add_tests(TCase *tests);

/* For add_tests: a loop test over cases 0 to n_cases - 1 that takes long, and runs the same code in each.
 * With QCRX_FEW_CASES set, as under the sanitizers and on Arm, only every fifth runs. */
void add_sweep(TCase *tests, const TTest *test, int n_cases);

/* For add_tests: ends the program as "skipped". */
_Noreturn void skip_tests(const char *reason);

/* For add_tests: skips unless QCRX_REFERENCE names the folder of third-party reference files. */
void require_reference(void);

/* For add_tests: skips without a GPU, and runs the tests in this process, as CUDA cannot fork. */
void require_gpu(void);

/* A file under QCRX_REFERENCE, or in a folder that is removed at exit. Valid until exit. */
const char *reference_path(const char *name);
const char *scratch_path(const char *name);

/* A fixture: compiled kernels are kept under scratch_path("cache"), and not in the user's own. */
void use_scratch_cache(void);

#define assert_ok(call)                                                                                      \
    do {                                                                                                     \
        const qcrx_status status_found = (call);                                                             \
        ck_assert_msg(status_found == QCRX_OK, "%s: %s", #call, qcrx_last_error());                          \
    } while (0)

/* The call must fail with `status`, and its message must hold `words`. */
#define assert_fails(call, status, words)                                                                    \
    do {                                                                                                     \
        const qcrx_status status_found = (call);                                                             \
        ck_assert_int_eq(status_found, status);                                                              \
        ck_assert_msg(strstr(qcrx_last_error(), words), "no \"%s\" in \"%s\"", words, qcrx_last_error());    \
    } while (0)
