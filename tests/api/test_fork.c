/* What a child of fork can do with its parent's decoders and receivers. */
#include <dlfcn.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/frames.h"
#include "support/harness.h"
#include "support/receiver_fixture.h"

enum { N_FRAMES = 40, CHILD_TIMEOUT_S = 60 };

static const qcrx_code *code;
static test_frames frames;
static qcrx_batch batch;
static qcrx_decoder *decoder;
static qcrx_context *context;

static size_t count_threads_awake(void)
{
    glob_t threads;
    ck_assert_int_eq(glob("/proc/self/task/*/stat", 0, NULL, &threads), 0);
    size_t n_awake = 0;
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        FILE *stat = fopen(threads.gl_pathv[i], "r");
        char state = 0;
        ck_assert(stat && fscanf(stat, "%*s (%*[^)]) %c", &state) == 1);
        fclose(stat);
        n_awake += state != 'S';
    }
    globfree(&threads);
    return n_awake;
}

/* The C library takes its allocator's locks across fork, but AddressSanitizer's allocator does not. A thread
 * that is still starting may hold one, and the child would then wait for it for ever. */
static void wait_for_sanitizer_locks(void)
{
    for (int n_quiet_looks = 0; dlsym(RTLD_DEFAULT, "__asan_init") && n_quiet_looks < 3; usleep(1000))
        n_quiet_looks = count_threads_awake() == 1 ? n_quiet_looks + 1 : 0;
}

/* An assertion that fails there ends the child with another status, and so does a hang. */
static void in_child(void (*work)(void))
{
    wait_for_sanitizer_locks();
    const pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        signal(SIGALRM, SIG_DFL); /* Not the handler that Check set. */
        alarm(CHILD_TIMEOUT_S);
        work();
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

static void open_decoder(unsigned n_threads)
{
    code = open_code("wifi-648-1/2");
    frames = test_frames_make(code, N_FRAMES, 5, 1);
    batch = test_frames_batch(&frames);
    qcrx_decoder_options options = QCRX_DECODER_OPTIONS_INIT;
    options.backend = QCRX_BACKEND_CPU;
    options.n_threads = n_threads;
    assert_ok(qcrx_decoder_create(&decoder, &code, 1, &options));
}

static void close_decoder(void)
{
    qcrx_decoder_destroy(decoder);
    test_frames_free(&frames);
    qcrx_code_close((qcrx_code *)code);
}

static void decode_and_close(void)
{
    for (int round = 0; round < 20; round++) {
        memset(frames.decoded, 0, N_FRAMES * frames.message_bytes);
        assert_ok(qcrx_decoder_run(decoder, &batch));
        ck_assert_uint_eq(test_frames_wrong(&frames), 0);
    }
    close_decoder();
}

START_TEST(an_idle_decoder_works_in_both_processes)
{
    open_decoder(_i ? 4 : 1);
    assert_ok(qcrx_decoder_run(decoder, &batch));
    in_child(decode_and_close);
    in_child(close_decoder);
    decode_and_close();
}
END_TEST

static void wait_and_go_on(void)
{
    assert_ok(qcrx_decoder_wait(decoder));
    ck_assert_uint_eq(test_frames_wrong(&frames), 0);
    decode_and_close();
}

static void be_refused_the_decoder(void)
{
    assert_fails(qcrx_decoder_wait(decoder), QCRX_ERR_ARGUMENT, "fork");
    assert_fails(qcrx_decoder_submit(decoder, &batch), QCRX_ERR_ARGUMENT, "fork");
    assert_fails(qcrx_decoder_run(decoder, &batch), QCRX_ERR_ARGUMENT, "fork");
    close_decoder();
}

START_TEST(a_batch_in_flight_is_the_parents_unless_there_is_one_thread)
{
    open_decoder(_i ? 4 : 1);
    assert_ok(qcrx_decoder_submit(decoder, &batch));
    in_child(_i ? be_refused_the_decoder : wait_and_go_on);
    wait_and_go_on();
}
END_TEST

static void receive_all(void)
{
    received = receive_signal(rx, &input, input.n_samples);
    assert_same_bytes(&received, &input.sent);
}

static void be_refused_the_receiver_and_make_another(void)
{
    size_t count = 0;
    void *room = NULL;
    char line[QCRX_MESSAGE_BYTES];
    qcrx_packet packet = QCRX_PACKET_INIT;
    qcrx_receiver_status status = QCRX_RECEIVER_STATUS_INIT;
    assert_fails(qcrx_receiver_push(rx, input.samples, input.n_samples, &count, 1), QCRX_ERR_ARGUMENT,
                 "fork");
    assert_fails(qcrx_receiver_reserve(rx, &room, &count, 1), QCRX_ERR_ARGUMENT, "fork");
    assert_fails(qcrx_receiver_commit(rx, 0), QCRX_ERR_ARGUMENT, "fork");
    assert_fails(qcrx_receiver_mark_gap(rx, 0), QCRX_ERR_ARGUMENT, "fork");
    assert_fails(qcrx_receiver_flush(rx), QCRX_ERR_ARGUMENT, "fork");
    assert_fails(qcrx_receiver_pull(rx, &packet, 1), QCRX_ERR_ARGUMENT, "fork");
    assert_fails(qcrx_receiver_get_status(rx, &status), QCRX_ERR_ARGUMENT, "fork");
    assert_fails(qcrx_receiver_next_message(rx, line, sizeof line), QCRX_ERR_ARGUMENT, "fork");
    qcrx_receiver_destroy(rx);
    assert_fails(qcrx_receiver_create(&rx, context, OPTIONS(FRAMED_OPTIONS)), QCRX_ERR_ARGUMENT, "fork");
    qcrx_context_destroy(context);

    assert_ok(qcrx_receiver_create(&rx, NULL, OPTIONS(FRAMED_OPTIONS, CPU_OPTIONS)));
    receive_all();
    tear_down();
}

START_TEST(a_receiver_and_its_context_stay_with_the_parent)
{
    input = make_framed_signal(N_FRAMES, 1);
    assert_ok(qcrx_context_create(&context, OPTIONS(CPU_OPTIONS)));
    assert_ok(qcrx_receiver_create(&rx, context, OPTIONS(FRAMED_OPTIONS)));
    in_child(be_refused_the_receiver_and_make_another);
    receive_all();
    tear_down();
    qcrx_context_destroy(context);
}
END_TEST

void add_tests(TCase *tests)
{
    if (getenv("TSAN_OPTIONS"))
        skip_tests("ThreadSanitizer lets no child of a threaded process start threads");
    tcase_add_loop_test(tests, an_idle_decoder_works_in_both_processes, 0, 2);
    tcase_add_loop_test(tests, a_batch_in_flight_is_the_parents_unless_there_is_one_thread, 0, 2);
    tcase_add_test(tests, a_receiver_and_its_context_stay_with_the_parent);
}
