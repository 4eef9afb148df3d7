#include <signal.h>

#include "base/threads.h"
#include "support/harness.h"

static void *read_blocked_signals(void *blocked)
{
    pthread_sigmask(SIG_BLOCK, NULL, blocked);
    return NULL;
}

START_TEST(a_thread_leaves_signals_from_outside_to_the_program)
{
    sigset_t none, of_thread, of_caller;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    thread reader = {0};
    assert_ok(thread_start(&reader, "reader", read_blocked_signals, &of_thread));
    thread_join(&reader);
    read_blocked_signals(&of_caller);

    ck_assert(sigismember(&of_thread, SIGINT) && sigismember(&of_thread, SIGUSR1));
    ck_assert(!sigismember(&of_thread, SIGSEGV) && !sigismember(&of_thread, SIGPIPE));
    ck_assert(!sigismember(&of_caller, SIGINT) && !sigismember(&of_caller, SIGUSR1));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_thread_leaves_signals_from_outside_to_the_program);
}
