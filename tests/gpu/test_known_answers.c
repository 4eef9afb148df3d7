/* Codewords and matrices that other people made, decoded on the card. */
#include "support/harness.h"
#include "support/known_answers.h"

static void check_line(const known_answer *answer)
{
    check_known_answer_decodes(answer, QCRX_BACKEND_CUDA);
}

START_TEST(every_line_decodes)
{
    for_each_known_answer(_i, check_line);
}
END_TEST

START_TEST(every_matrix_file_decodes)
{
    qcrx_code *code = open_reference_matrix(&reference_matrices[_i]);
    check_random_frames_decode(code, QCRX_BACKEND_CUDA);
    qcrx_code_close(code);
}
END_TEST

void add_tests(TCase *tests)
{
    require_gpu();
    require_reference();
    tcase_add_loop_test(tests, every_line_decodes, 0, N_KNOWN_FAMILIES);
    tcase_add_loop_test(tests, every_matrix_file_decodes, 0, N_REFERENCE_MATRICES);
}
