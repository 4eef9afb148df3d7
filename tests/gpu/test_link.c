/* Each kind of link splits exactly on the card too, and has about the CPU's error rate there. */
#include <math.h>

#include "support/harness.h"
#include "support/links.h"

START_TEST(the_card_agrees_with_itself_and_with_the_cpu)
{
    const error_tally card = assert_frames_depend_on_their_numbers_alone(&link_cases[_i], QCRX_BACKEND_CUDA);
    const error_tally cpu = assert_frames_depend_on_their_numbers_alone(&link_cases[_i], QCRX_BACKEND_CPU);
    /* The frames are the same, so only the decoders' arithmetic parts them. */
    ck_assert_double_eq_tol(card.n_frame_errors, cpu.n_frame_errors, 2 * sqrt(cpu.n_frame_errors));
    ck_assert_double_eq_tol(tally_mean_transmissions(&card), tally_mean_transmissions(&cpu), 0.05);
}
END_TEST

void add_tests(TCase *tests)
{
    require_gpu();
    tcase_add_loop_test(tests, the_card_agrees_with_itself_and_with_the_cpu, 0, N_LINK_CASES);
}
