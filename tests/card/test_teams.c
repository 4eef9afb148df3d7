/* The kernels as the card runs them, a piece of work to each thread, but by a team of the host's threads.
 * This program has its own build of their sources. ThreadSanitizer then finds any wait that is missing. */
#include <math.h>
#include <pthread.h>
#include <sched.h>

#include "base/threads.h"
#include "support/card_checks.h"
#include "support/harness.h"
#include "support/twin_card.h"

enum { N_MEMBERS = 3 }; /* It divides no count of work. */

/* A thread outside a kernel is a team by itself. */
static _Thread_local int own_rank, own_size = 1;
static atomic_uint n_arrivals;
static double offered[N_MEMBERS];

int team_rank(void)
{
    return own_rank;
}

int team_size(void)
{
    return own_size;
}

/* There are too many waits to sleep in each. */
void team_wait(void)
{
    if (own_size == 1)
        return;
    const unsigned round = n_arrivals++ / N_MEMBERS;
    while (n_arrivals / N_MEMBERS == round)
        sched_yield();
}

static double add(double a, double b)
{
    return a + b;
}

static double reduce(double value, double (*join)(double, double))
{
    if (own_size == 1)
        return value;
    team_wait();
    offered[own_rank] = value;
    team_wait();
    value = offered[0];
    for (int rank = 1; rank < N_MEMBERS; rank++)
        value = join(value, offered[rank]);
    return value;
}

double team_sum_double(double value)
{
    return reduce(value, add);
}

float team_max(float value)
{
    return (float)reduce(value, fmax);
}

typedef struct {
    const card_kernel *kernel;
    void *arguments;
    int team, rank;
    thread thread;
} member;

static void *run_member(void *argument)
{
    const member *self = argument;
    own_rank = self->rank;
    own_size = N_MEMBERS;
    self->kernel->on_host(self->arguments, self->team);
    return NULL;
}

static void run_team(const card_kernel *kernel, void *arguments, int team)
{
    member members[N_MEMBERS];
    for (int rank = 0; rank < N_MEMBERS; rank++) {
        members[rank] = (member){kernel, arguments, team, rank, {0}};
        assert_ok(thread_start(&members[rank].thread, "member", run_member, &members[rank]));
    }
    for (int rank = 0; rank < N_MEMBERS; rank++)
        thread_join(&members[rank].thread);
}

void add_tests(TCase *tests)
{
    tested_card = (card_under_test){&twin_card_driver, QCRX_BACKEND_CPU, .is_slow = true};
    twin_card.run_team = run_team;
    add_filter_checks(tests);
    add_demap_checks(tests);
    add_subband_checks(tests);
}
