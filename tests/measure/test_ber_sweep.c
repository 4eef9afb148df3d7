/* However a sweep's frames are shared out, its counts are those of one frame after another. */
#include <stdlib.h>

#include "base/random.h"
#include "measure/ber/pool.h"
#include "measure/ber/worker.h"
#include "support/harness.h"

enum { MAX_WORKERS = 12, N_POINTS = 3 };

typedef struct {
    ber_settings settings;
    option_set *options;
    ber_plan plan;
} test_plan;

/* `more` holds names and values in turn. */
static test_plan *make_plan(const char *const *more)
{
    static const option_group groups[] = {SWEEP_OPTION_GROUP, CURVE_OPTION_GROUPS, {0}};
    test_plan *made = calloc(1, sizeof *made);
    assert_ok(option_set_create(&made->options, groups, &made->settings));
    option_set_allow_lists(made->options, groups + 1);
    const char *const *usual = CHOICES("code", "nr-bg2-2", "backend", "cpu", "threads", "1", "algorithm",
                                       "min-sum", "iterations", "4", "esn0", "-6,-3,0", "max-frames", "700");
    for (const char *const *pair = usual; *pair; pair += 2)
        assert_ok(option_set_value(made->options, pair[0], pair[1]));
    for (const char *const *pair = more; *pair; pair += 2)
        assert_ok(option_set_value(made->options, pair[0], pair[1]));
    assert_ok(ber_plan_add(&made->plan, &made->settings, made->options));
    return made;
}

static void free_plan(test_plan *made)
{
    option_set_destroy(made->options);
    free(made);
}

static error_tally count_frame_by_frame(const ber_plan *plan, uint32_t curve, uint32_t point)
{
    ber_link *link;
    assert_ok(link_open(&link, &plan->curves[curve].link, &plan->curves[curve].decoder, NULL));
    const ber_limits *limits = &plan->sweep.limits;
    error_tally tally = {0};
    for (uint64_t frame = 0; frame < limits->max_frames; frame++) {
        const frame_outcome *outcome;
        assert_ok(link_run(link, &(link_draw){plan->sweep.seed, point, plan->sweep.esn0.db[point], frame, 1},
                           &outcome));
        tally_add(&tally, outcome);
        if (frame_is_error(outcome) && tally.n_frame_errors == limits->max_frame_errors)
            break;
    }
    link_close(link);
    return tally;
}

static void check_counts(const ber_sweep *sweep, const ber_plan *plan)
{
    for (uint32_t curve = 0; curve < plan->n_curves; curve++)
        for (uint32_t point = 0; point < N_POINTS; point++) {
            const error_tally expected = count_frame_by_frame(plan, curve, point);
            ck_assert_mem_eq(&ber_sweep_curve(sweep, curve)->points[point].tally, &expected, sizeof expected);
        }
}

/* Answers a random one of the ranges that are out, until the sweep is done or after `max_reports`. Links
 * claim to like tiny batches, so that few frames make many ranges. Returns how many ranges were dealt again.
 */
static unsigned run_out_of_order(ber_sweep *sweep, const ber_plan *plan, uint64_t seed, uint32_t max_reports)
{
    const unsigned n_workers = 2 + (unsigned)seed % (MAX_WORKERS - 1);
    ber_worker *worker = calloc(1, sizeof *worker);
    worker->plan = plan;
    ber_range out[MAX_WORKERS];
    unsigned n_out = 0, n_again = 0;
    for (uint32_t turn = 0; turn < max_reports && !ber_sweep_is_done(sweep); turn++) {
        while (n_out < n_workers && ber_sweep_deal(sweep, n_workers, &out[n_out])) {
            const ber_range *range = &out[n_out++];
            const ber_point *point = &ber_sweep_curve(sweep, range->curve)->points[range->point];
            n_again += range->first_frame + range->limits.max_frames < point->n_dealt;
        }
        ck_assert_uint_gt(n_out, 0);
        ber_range *chosen = &out[random_block((random_sequence){.seed = seed}, turn).word[0] % n_out];
        ber_report *report;
        assert_ok(ber_worker_run(worker, chosen, &report));
        report->facts.link.min_frames = 5;
        report->facts.link.max_frames = 16;
        report->seconds = 0;
        assert_ok(ber_sweep_accept(sweep, report));
        *chosen = out[--n_out];
    }
    ber_worker_close(worker);
    free(worker);
    return n_again;
}

START_TEST(reports_may_come_in_any_order)
{
    static const char *const limits[] = {"1", "7", "25", "0"};
    test_plan *made = make_plan(CHOICES("frame-errors", limits[_i % COUNT_OF(limits)], "iterations", "2,4"));
    made->plan.sweep.seed = (uint64_t)_i;
    ber_sweep *sweep;
    assert_ok(ber_sweep_create(&sweep, &made->plan));
    run_out_of_order(sweep, &made->plan, (uint64_t)_i, UINT32_MAX);
    check_counts(sweep, &made->plan);
    ber_sweep_destroy(sweep);
    free_plan(made);
}
END_TEST

START_TEST(a_range_that_ran_past_the_last_error_is_dealt_again)
{
    test_plan *made = make_plan(CHOICES("frame-errors", "40"));
    ber_sweep *sweep;
    assert_ok(ber_sweep_create(&sweep, &made->plan));
    ck_assert_uint_gt(run_out_of_order(sweep, &made->plan, 10, UINT32_MAX), 0);
    check_counts(sweep, &made->plan);
    ber_sweep_destroy(sweep);
    free_plan(made);
}
END_TEST

START_TEST(a_checkpoint_may_be_taken_at_any_moment)
{
    test_plan *made = make_plan(CHOICES("frame-errors", "20", "checkpoint", scratch_path("checkpoint")));
    unsigned n_runs = 0;
    for (bool is_done = false; !is_done; n_runs++) {
        ber_sweep *sweep;
        assert_ok(ber_sweep_create(&sweep, &made->plan));
        run_out_of_order(sweep, &made->plan, n_runs, 15);
        assert_ok(ber_sweep_save(sweep));
        is_done = ber_sweep_is_done(sweep);
        if (is_done)
            check_counts(sweep, &made->plan);
        ber_sweep_destroy(sweep);
    }
    ck_assert_uint_gt(n_runs, 2);
    free_plan(made);
}
END_TEST

START_TEST(threads_share_a_sweep)
{
    test_plan *made = make_plan(CHOICES("frame-errors", "60", "devices", "0,0,0", "modulation", "bpsk,qpsk"));
    ber_sweep *sweep;
    ber_pool *pool;
    assert_ok(ber_sweep_create(&sweep, &made->plan));
    assert_ok(ber_pool_create(&pool, &made->plan, &(logger){0}));
    while (!ber_sweep_is_done(sweep))
        assert_ok(ber_pool_advance(pool, sweep));
    ber_pool_destroy(pool);
    check_counts(sweep, &made->plan);
    ber_sweep_destroy(sweep);
    free_plan(made);
}
END_TEST

START_TEST(each_worker_takes_its_own_device)
{
    test_plan *made = make_plan(CHOICES("backend", "cuda", "devices", "2,0,5"));
    ck_assert_uint_eq(ber_plan_count_workers(&made->plan), 3);
    const uint32_t expected[] = {2, 0, 5, 2};
    for (unsigned worker = 0; worker < COUNT_OF(expected); worker++)
        ck_assert_uint_eq(ber_plan_device(&made->plan, 0, worker), expected[worker]);
    free_plan(made);
}
END_TEST

START_TEST(a_worker_on_another_back_end_is_refused)
{
    test_plan *made = make_plan(CHOICES("seed", "1"));
    ber_sweep *sweep;
    assert_ok(ber_sweep_create(&sweep, &made->plan));
    run_out_of_order(sweep, &made->plan, 0, 1);
    ber_report *report = calloc(1, sizeof *report);
    ck_assert(ber_sweep_deal(sweep, 1, &report->range));
    report->facts = ber_sweep_curve(sweep, 0)->facts;
    record_text(&report->facts.settings, "backend", "cuda");
    assert_fails(ber_sweep_accept(sweep, report), QCRX_ERR_ARGUMENT,
                 "`backend = cpu` and another `backend = cuda`");
    ber_sweep_destroy(sweep);
    free_plan(made);
}
END_TEST

void add_tests(TCase *tests)
{
    add_sweep(tests, reports_may_come_in_any_order, 24);
    tcase_add_test(tests, a_range_that_ran_past_the_last_error_is_dealt_again);
    tcase_add_test(tests, a_checkpoint_may_be_taken_at_any_moment);
    tcase_add_test(tests, threads_share_a_sweep);
    tcase_add_test(tests, each_worker_takes_its_own_device);
    tcase_add_test(tests, a_worker_on_another_back_end_is_refused);
}
