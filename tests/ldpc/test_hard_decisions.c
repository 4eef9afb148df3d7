/* Tuned min-sum on a binary symmetric channel, whatever magnitude stands for a decision. */
#include "support/hard_decisions.h"
#include "support/harness.h"

static const qcrx_decoder_options min_sum = {.backend = QCRX_BACKEND_CPU,
                                             .algorithm = QCRX_ALGORITHM_MIN_SUM};

START_TEST(every_code_decodes_at_any_magnitude)
{
    assert_every_code_takes_hard_decisions(min_sum, (ldpc_overrides){0});
}
END_TEST

START_TEST(erasures_and_a_few_soft_values_may_be_among_them)
{
    qcrx_decoder_options options = min_sum;
    options.schedule = _i ? QCRX_SCHEDULE_FLOODING : QCRX_SCHEDULE_LAYERED;
    assert_hard_decisions_may_have_erasures(options, (ldpc_overrides){0});
}
END_TEST

START_TEST(soft_output_stays_in_the_units_of_the_input)
{
    assert_soft_output_has_units_of_hard_decisions(min_sum, (ldpc_overrides){0});
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_code_decodes_at_any_magnitude);
    tcase_add_loop_test(tests, erasures_and_a_few_soft_values_may_be_among_them, 0, 2);
    tcase_add_test(tests, soft_output_stays_in_the_units_of_the_input);
}
