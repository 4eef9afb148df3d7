/* What receivers in one context may and may not do to each other, tested with the toy waveform. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/clock.h"
#include "rx/pipeline/memory_plan.h"
#include "support/harness.h"
#include "support/toy_script.h"

enum { TINY_MEMORY_BYTES = 130000, POLL_US = 1000, NO_DEADLINE_S = 1000000000, N_THREADS = 3 };

static const char *const code_pairs[][2] = {
    {"wimax-576-1/2", "wimax-576-3/4a"},
    {"wimax-576-3/4a", "wimax-576-1/2"}, /* The same decoder serves these. */
    {"wimax-576-1/2", "wimax-576-3/4b"}, /* But not these, though only the shifts differ. */
};

static receiver_context *context;

static void start_context(double deadline_s, uint32_t batch_codewords, unsigned fail_at_batch)
{
    context_options options = toy_context_options(N_THREADS, deadline_s);
    options.decoder.max_batch_frames = batch_codewords;
    options.overrides.fail_at_batch = fail_at_batch;
    assert_ok(receiver_context_create(&context, &options));
}

static receiver *join(const toy_script *script, size_t memory_bytes)
{
    const receiver_options options = toy_receiver_options(script, memory_bytes);
    receiver *rx = NULL;
    assert_ok(receiver_create(&rx, context, &options));
    return rx;
}

static toy_script *plain_script(size_t n_frames, const char *const *codes)
{
    toy_script *script = toy_script_create(1, 1, codes);
    toy_script_add_plain_run(script, n_frames);
    return script;
}

static void leave(receiver *rx, toy_script *script)
{
    receiver_destroy(rx);
    toy_script_destroy(script);
}

static void receive_and_leave(receiver *rx, toy_script *script)
{
    assert_ok(toy_script_receive(script, rx, 5000));
    assert_toy_script_arrived(script, rx);
    leave(rx, script);
}

START_TEST(equal_codes_share_a_decoder)
{
    start_context(1e-3, 0, 0);
    toy_script *scripts[COUNT_OF(code_pairs)];
    receiver *receivers[COUNT_OF(code_pairs)];
    for (size_t i = 0; i < COUNT_OF(code_pairs); i++) {
        scripts[i] = toy_script_create(1 + i, 2, code_pairs[i]);
        toy_script_add_eventful_runs(scripts[i], 50);
        receivers[i] = join(scripts[i], 0);
    }
    ck_assert_ptr_eq(receiver_decoder(receivers[1]), receiver_decoder(receivers[0]));
    ck_assert_uint_eq(receiver_context_status(context).n_decoders, 2);

    /* The context outlasts its creator's hold, and a decoder's codes the receiver that brought them. */
    receiver_context_release(context);
    context = NULL;
    for (size_t i = 0; i < COUNT_OF(code_pairs); i++)
        receive_and_leave(receivers[i], scripts[i]);
}
END_TEST

START_TEST(an_idle_decoder_is_kept_until_another_is_needed)
{
    start_context(1e-3, 0, 0);
    for (size_t i = 0; i < COUNT_OF(code_pairs); i++) {
        toy_script *script = plain_script(5, code_pairs[i]);
        receive_and_leave(join(script, 0), script);
        ck_assert_uint_eq(receiver_context_status(context).n_decoders, 1);
    }
}
END_TEST

static size_t frames_in_pool(const toy_script *script, size_t memory_bytes)
{
    open_waveform wave;
    memory_plan plan;
    assert_ok(waveform_open(&wave, &toy_waveform, &(waveform_options){.own = &script->options}));
    assert_ok(plan_memory(&plan, &wave,
                          &(memory_request){.budget_bytes = memory_bytes,
                                            .sample_bytes = sizeof(float complex),
                                            .n_workers = N_THREADS,
                                            .on_gpu = false}));
    waveform_close(&wave);
    return plan.n_frames;
}

/* A receiver that is out of frames hurries the batches that hold its own, and no others. */
START_TEST(a_stalled_receiver_leaves_the_others_their_full_batches)
{
    enum { BATCH_CODEWORDS = 8, N_BATCHES = 10, N_FRAMES = BATCH_CODEWORDS * N_BATCHES };
    start_context(NO_DEADLINE_S, BATCH_CODEWORDS, 0);
    toy_script *stalled = plain_script(TOY_TUNE_SAMPLES / TOY_CODEWORD_SAMPLES + 1, NULL);
    receiver *stalled_rx = join(stalled, TINY_MEMORY_BYTES);
    receiver_write(stalled_rx, stalled->samples, TOY_TUNE_SAMPLES, INFINITY);
    const size_t n_held = frames_in_pool(stalled, TINY_MEMORY_BYTES);
    while (receiver_context_status(context).n_codewords < n_held)
        usleep(POLL_US);
    const uint64_t n_batches_before = receiver_context_status(context).n_batches;

    toy_script *script = plain_script(N_FRAMES, NULL);
    script->n_samples = script->run_ends[0] = TOY_TUNE_SAMPLES;
    receiver *rx = join(script, 0);
    toy_script_push(script, rx, TOY_MAX_SAMPLES);
    while (receiver_context_status(context).n_codewords < n_held + N_FRAMES)
        usleep(POLL_US);
    ck_assert_uint_eq(receiver_context_status(context).n_batches - n_batches_before, N_BATCHES);

    pull_outcome outcome;
    receiver_flush(rx);
    assert_ok(toy_script_pull(script, rx, INFINITY, &outcome));
    assert_toy_script_arrived(script, rx);
    leave(rx, script);
    leave(stalled_rx, stalled);
}
END_TEST

START_TEST(a_failed_decoder_is_not_given_to_a_newcomer)
{
    enum { FAIL_AT_BATCH = 6 };
    start_context(0, 1, FAIL_AT_BATCH);
    toy_script *unlucky = plain_script(20, NULL), *script = plain_script(FAIL_AT_BATCH - 1, NULL);
    receiver *unlucky_rx = join(unlucky, 0);
    assert_fails(toy_script_receive(unlucky, unlucky_rx, 5000), QCRX_ERR_DEVICE, "lost");
    receive_and_leave(join(script, 0), script);
    leave(unlucky_rx, unlucky);
}
END_TEST

typedef enum { RECEIVES, NEVER_PULLS, FAILS_TO_TUNE, N_FATES } fate;

static void meet_fate(fate chosen, toy_script *script, size_t memory_bytes)
{
    script->options.fails_to_tune = chosen == FAILS_TO_TUNE;
    if (chosen != RECEIVES)
        script->options.inspect_block = NULL; /* Its runs are cut short. */
    receiver *rx = join(script, memory_bytes);
    if (chosen == RECEIVES) {
        receive_and_leave(rx, script);
        return;
    }
    if (chosen == FAILS_TO_TUNE) {
        assert_fails(toy_script_receive(script, rx, 5000), QCRX_ERR_INPUT, "out of tune");
    } else {
        for (size_t at = 0, n_taken = 1; n_taken > 0; at += n_taken)
            n_taken = receiver_write(rx, script->samples + at, script->n_samples - at, clock_now_s() + 0.02);
        usleep((unsigned)rand_r(&script->seed) % (5 * POLL_US));
    }
    leave(rx, script);
}

static void *come_and_go(void *argument)
{
    unsigned *seed = argument;
    for (unsigned turn = 0; turn < 2 * N_FATES; turn++) {
        const size_t max_codewords = 1 + (size_t)rand_r(seed) % TOY_MAX_CODEWORDS;
        const char *const *codes = code_pairs[(size_t)rand_r(seed) % COUNT_OF(code_pairs)];
        toy_script *script = toy_script_create((unsigned)rand_r(seed), max_codewords, codes);
        toy_script_add_eventful_runs(script, 80);
        meet_fate(turn % 2 ? RECEIVES : (fate)(rand_r(seed) % N_FATES), script,
                  rand_r(seed) % 2 ? TINY_MEMORY_BYTES : 1000000);
    }
    return NULL;
}

START_TEST(receivers_join_leave_stall_and_fail_beside_each_other)
{
    enum { N_CALLERS = 6 };
    start_context(_i == 0 ? NO_DEADLINE_S : 1e-3, _i == 0 ? 16 : 0, 0);
    pthread_t callers[N_CALLERS];
    unsigned seeds[N_CALLERS];
    for (size_t i = 0; i < N_CALLERS; i++) {
        seeds[i] = (unsigned)(100 * (size_t)_i + i);
        ck_assert_int_eq(pthread_create(&callers[i], NULL, come_and_go, &seeds[i]), 0);
    }
    for (size_t i = 0; i < N_CALLERS; i++)
        pthread_join(callers[i], NULL);
    ck_assert_uint_eq(receiver_context_status(context).n_receivers, 0);
}
END_TEST

static void tear_down(void)
{
    receiver_context_release(context);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, equal_codes_share_a_decoder);
    tcase_add_test(tests, an_idle_decoder_is_kept_until_another_is_needed);
    tcase_add_test(tests, a_stalled_receiver_leaves_the_others_their_full_batches);
    tcase_add_test(tests, a_failed_decoder_is_not_given_to_a_newcomer);
    tcase_add_loop_test(tests, receivers_join_leave_stall_and_fail_beside_each_other, 0, 2);
}
