/* A GPU decoder stays with the parent of a fork, and tells the child so. */
#include <sys/wait.h>
#include <unistd.h>

#include "support/decoding.h"
#include "support/harness.h"

static bool is_refused(qcrx_status status)
{
    return status == QCRX_ERR_DEVICE && strstr(qcrx_last_error(), "fork");
}

/* Returns a bit for each call that was not refused. It cannot assert, as these tests share one process. */
static int try_in_child(qcrx_decoder *decoder, const qcrx_batch *batch, bool is_in_flight)
{
    void *pinned = NULL;
    int faults = !is_refused(qcrx_decoder_run(decoder, batch));
    faults |= !is_refused(qcrx_decoder_submit(decoder, batch)) << 1;
    faults |= !is_refused(qcrx_decoder_prepare(decoder)) << 2;
    faults |= !is_refused(qcrx_decoder_alloc(decoder, &pinned, 1)) << 3;
    faults |= (is_in_flight && !is_refused(qcrx_decoder_wait(decoder))) << 4;
    qcrx_decoder_destroy(decoder);
    return faults;
}

START_TEST(the_child_is_refused_and_the_parent_goes_on)
{
    const bool is_in_flight = _i;
    qcrx_code *code = open_code("wifi-648-1/2");
    test_frames frames = test_frames_make(code, 20, 5, 1);
    const qcrx_batch batch = test_frames_batch(&frames);
    qcrx_decoder *decoder =
        make_test_decoder((const qcrx_code *[]){code}, 1, (qcrx_decoder_options){0}, (ldpc_overrides){0});
    if (is_in_flight)
        assert_ok(qcrx_decoder_submit(decoder, &batch));

    const pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0)
        _exit(try_in_child(decoder, &batch, is_in_flight));
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_msg(status == 0, "the child's status is %#x", status);

    assert_ok(is_in_flight ? qcrx_decoder_wait(decoder) : qcrx_decoder_run(decoder, &batch));
    ck_assert_uint_eq(test_frames_wrong(&frames), 0);
    qcrx_decoder_destroy(decoder);
    test_frames_free(&frames);
    qcrx_code_close(code);
}
END_TEST

void add_tests(TCase *tests)
{
    require_gpu();
    tcase_add_loop_test(tests, the_child_is_refused_and_the_parent_goes_on, 0, 2);
}
