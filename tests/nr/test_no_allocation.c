/* Decoding a slot allocates nothing. The linker sends the library's calls of the allocator through here. */
#include <stdatomic.h>

#include "base/arith.h"
#include "support/harness.h"
#include "support/nr/slots.h"

static atomic_size_t n_allocations;

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker chooses these names. */
#define COUNT_CALLS(type, function, parameters, arguments)                                                   \
    type __real_##function parameters;                                                                       \
    type __wrap_##function parameters;                                                                       \
    type __wrap_##function parameters                                                                        \
    {                                                                                                        \
        n_allocations++;                                                                                     \
        return __real_##function arguments;                                                                  \
    }

COUNT_CALLS(void *, malloc, (size_t n_bytes), (n_bytes))
COUNT_CALLS(void *, calloc, (size_t count, size_t n_bytes), (count, n_bytes))
COUNT_CALLS(void *, realloc, (void *old, size_t n_bytes), (old, n_bytes))
COUNT_CALLS(void *, aligned_alloc, (size_t alignment, size_t n_bytes), (alignment, n_bytes))
COUNT_CALLS(int, posix_memalign, (void **out, size_t alignment, size_t n_bytes), (out, alignment, n_bytes))
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */

START_TEST(not_even_the_first_slot_allocates)
{
    qcrx_nr_decoder *decoder =
        nr_make_decoder((qcrx_decoder_options){.schedule = _i, .max_iterations = 4}, 64, 64);
    nr_test_block blocks[16];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = nr_send_random(nr_random_format(i, 30), i);
        blocks[i].harq = (qcrx_nr_harq){.mode = i % 3, .id = i};
        nr_add_noise(&blocks[i], i % 2 ? NR_EASY_MARGIN_DB : NR_HOPELESS_MARGIN_DB, i);
    }
    const nr_test_slot test = nr_lay_out(decoder, blocks, COUNT_OF(blocks), (nr_handover){0});
    ck_assert_uint_gt(n_allocations, 0);

    /* Check's assertions allocate, so none comes between the two counts. */
    const size_t n_before = n_allocations;
    bool all_ok = qcrx_nr_decoder_submit(decoder, &test.slot) == QCRX_OK;
    all_ok &= qcrx_nr_decoder_wait(decoder) == QCRX_OK;
    all_ok &= qcrx_nr_decoder_run(decoder, &test.slot) == QCRX_OK;
    const size_t n_after = n_allocations;
    ck_assert(all_ok);
    ck_assert_uint_eq(n_after, n_before);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, nr_tear_down);
    tcase_add_loop_test(tests, not_even_the_first_slot_allocates, QCRX_SCHEDULE_LAYERED,
                        QCRX_SCHEDULE_FLOODING + 1);
}
