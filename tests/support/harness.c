#include "support/harness.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXIT_SKIPPED = 77, TIMEOUT_S = 600, MAX_PATHS = 8192, MAX_OPEN_FOLDERS = 16 };
enum { FEW_CASES_STEP = 5 }; /* Prime, as a sweep often varies something by the case modulo 2, 3 or 4. */

static char scratch_folder[] = "/tmp/qcrx-test-XXXXXX";

void add_sweep(TCase *tests, const TTest *test, int n_cases)
{
    const int step = getenv("QCRX_FEW_CASES") ? FEW_CASES_STEP : 1;
    for (int i = 0; i < n_cases; i += step)
        tcase_add_loop_test(tests, test, i, i + 1);
}

void skip_tests(const char *reason)
{
    printf("skipped: %s\n", reason);
    exit(EXIT_SKIPPED);
}

void require_reference(void)
{
    const char *folder = getenv("QCRX_REFERENCE");
    if (!folder || !*folder)
        skip_tests("QCRX_REFERENCE is not set");
}

static const char *join(const char *folder, const char *name)
{
    static char *paths[MAX_PATHS];
    static size_t n_paths;
    ck_assert_uint_lt(n_paths, MAX_PATHS);
    ck_assert_int_gt(asprintf(&paths[n_paths], "%s/%s", folder, name), 0);
    return paths[n_paths++];
}

const char *reference_path(const char *name)
{
    return join(getenv("QCRX_REFERENCE"), name);
}

const char *scratch_path(const char *name)
{
    return join(scratch_folder, name);
}

void use_scratch_cache(void)
{
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    return remove(path);
}

int main(void)
{
    TCase *tests = tcase_create(program_invocation_short_name);
    tcase_set_timeout(tests, TIMEOUT_S);
    add_tests(tests);
    if (!mkdtemp(scratch_folder)) {
        perror(scratch_folder);
        return EXIT_FAILURE;
    }

    Suite *suite = suite_create(program_invocation_short_name);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    nftw(scratch_folder, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
