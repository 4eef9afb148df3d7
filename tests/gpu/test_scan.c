#include <stdlib.h>

#include "base/arith.h"
#include "support/device_memory.h"
#include "support/harness.h"
#include "support/random_matrix.h"
#include "util_kernels/scan.h"

enum { TILE = SCAN_TILE_VALUES };

/* Round the ends of a quad, a warp, a tile, and the 32 tiles that one look back covers. */
static const size_t counts[] = {0, 1, 3, 4, 127, 1025, TILE - 1, TILE, TILE + 1, 33 * TILE, 150 * TILE + 77};

START_TEST(scan_matches_its_twin)
{
    const size_t count = counts[_i], n_bytes = count * sizeof(uint32_t);
    uint32_t *values = random_words_make(count, _i), *sums = random_words_make(count, 0);
    uint32_t *device_values = device_copy_of(values, n_bytes);
    uint32_t *unaligned = (uint32_t *)device_junk(n_bytes + sizeof(uint32_t)) + 1;
    void *workspace = device_junk(scan_workspace_bytes(count));

    scan_plain(sums, values, count, SCAN_EXCLUSIVE);
    assert_ok(scan_cuda(unaligned, device_values, count, SCAN_EXCLUSIVE, workspace, NULL));
    assert_device_holds(unaligned, sums, n_bytes, "exclusive, to an unaligned place");

    scan_plain(sums, sums, count, SCAN_INCLUSIVE);
    assert_ok(scan_cuda(unaligned, unaligned, count, SCAN_INCLUSIVE, workspace, NULL));
    assert_device_holds(unaligned, sums, n_bytes, "inclusive, unaligned and in place");

    scan_plain(sums, values, count, SCAN_INCLUSIVE);
    assert_ok(scan_cuda(device_values, device_values, count, SCAN_INCLUSIVE, workspace, NULL));
    assert_device_holds(device_values, sums, n_bytes, "inclusive, in place");
    free(values);
    free(sums);
}
END_TEST

START_TEST(compaction_matches_its_twin)
{
    static const uint32_t keep_below[] = {0, UINT32_MAX / 100, UINT32_MAX};
    const size_t count = counts[_i], n_bytes = count * sizeof(uint32_t);
    void *workspace = device_junk(scan_workspace_bytes(count));
    for (size_t level = 0; level < COUNT_OF(keep_below); level++) {
        uint32_t *flags = random_words_make(count, _i), *indices = random_words_make(count, 0), n_indices;
        for (size_t i = 0; i < count; i++)
            flags[i] = flags[i] < keep_below[level] ? flags[i] : 0;
        compact_plain(indices, &n_indices, flags, count);

        uint32_t *found = device_junk(n_indices * sizeof *found), *n_found = device_junk(sizeof *n_found);
        assert_ok(compact_cuda(found, n_found, device_copy_of(flags, n_bytes), count, workspace, NULL));
        assert_device_holds(n_found, &n_indices, sizeof n_indices, "the count");
        assert_device_holds(found, indices, n_indices * sizeof *indices, "the indices");
        free(flags);
        free(indices);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    require_gpu();
    tcase_add_checked_fixture(tests, NULL, device_free_all);
    tcase_add_loop_test(tests, scan_matches_its_twin, 0, COUNT_OF(counts));
    tcase_add_loop_test(tests, compaction_matches_its_twin, 0, COUNT_OF(counts));
}
