/* The pipeline's promises, tested with a waveform that does nothing else. */
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/error.h"
#include "rx/receiver.h"
#include "support/harness.h"
#include "support/toy_waveform.h"

enum { MAX_SAMPLES = 1 << 20, MAX_RUNS = 1024, MAX_OUTPUT_BYTES = 1 << 17, TINY_MEMORY_BYTES = 130000 };
enum { POLL_US = 1000, NO_DEADLINE_S = 3600 };

typedef struct {
    uint8_t bytes[MAX_OUTPUT_BYTES];
    size_t n_bytes;
} byte_log;

/* What is sent, and what should come of it. */
static struct {
    float complex samples[MAX_SAMPLES];
    size_t n_samples;
    size_t run_ends[MAX_RUNS], n_runs;
    byte_log packets;
    uint64_t n_frames, n_failed, n_retried;
} script;

static struct {
    byte_log packets;
    size_t room_bytes;
    atomic_size_t n_flushed_bytes;
    atomic_bool stalled;
    atomic_uint n_bad_blocks;
} seen;

static qcrx_code *code;

static void append(byte_log *log, const uint8_t *bytes, size_t n_bytes)
{
    memcpy(log->bytes + log->n_bytes, bytes, n_bytes);
    log->n_bytes += n_bytes;
}

static void add_frame(toy_mark mark, unsigned *seed)
{
    uint8_t message[TOY_PACKET_BYTES], sent[TOY_FRAME_SAMPLES / 8];
    for (size_t i = 0; i < sizeof message; i++)
        message[i] = (uint8_t)rand_r(seed);
    assert_ok(qcrx_encode(code, message, 1, sent));
    for (size_t i = 0; i < TOY_FRAME_SAMPLES; i++)
        script.samples[script.n_samples++] = (get_bit(sent, i) ? -1 : 1) + (i == 0 ? (float)mark : 0) * I;

    if (mark == TOY_PLAIN || mark == TOY_RETUNE || mark == TOY_SECOND_ATTEMPT)
        append(&script.packets, message, sizeof message);
    script.n_frames += mark != TOY_FALSE_ALARM;
    script.n_failed += mark == TOY_HOPELESS || mark == TOY_NOTHING_BETTER;
    script.n_retried += mark == TOY_HOPELESS || mark == TOY_SECOND_ATTEMPT;
}

static void end_run(void)
{
    script.run_ends[script.n_runs++] = script.n_samples;
    append(&script.packets, &(uint8_t){TOY_BREAK_BYTE}, 1);
}

static void write_plain_script(size_t n_frames)
{
    unsigned seed = 1;
    for (size_t i = 0; i < n_frames; i++)
        add_frame(TOY_PLAIN, &seed);
    end_run();
}

static void write_eventful_script(unsigned seed)
{
    script.n_samples = TOY_TUNE_SAMPLES * 3 / 2; /* Silence, for tune to drop. */
    for (size_t i = 0; i < 400; i++) {
        add_frame(rand_r(&seed) % 2 ? TOY_PLAIN : 1 + rand_r(&seed) % (N_TOY_MARKS - 1), &seed);
        if (rand_r(&seed) % 50 == 0)
            end_run();
        if (rand_r(&seed) % 4 == 0)
            script.n_samples += (size_t)rand_r(&seed) % 1000;
    }
    add_frame(TOY_RETUNE, &seed);
    end_run();
}

/* A block shows the samples of its own run, and zeros beyond it. */
static void inspect_block(const sample_span *span, const tune_result *cut)
{
    size_t run = 0;
    while (script.run_ends[run] <= span->first_sample)
        run++;
    const long start = run > 0 ? (long)script.run_ends[run - 1] : 0, end = (long)script.run_ends[run];
    const long first = (long)span->first_sample;
    bool right = span->n_samples == MIN(cut->block_samples, (size_t)(end - first)) &&
                 span->ends_run == (first + (long)span->n_samples == end);
    for (long i = -(long)cut->overlap_before; i < (long)(cut->block_samples + cut->overlap_after); i++)
        right &= span->samples[i] == (first + i >= start && first + i < end ? script.samples[first + i] : 0);
    seen.n_bad_blocks += !right;
}

static qcrx_status keep_packet(void *context, const uint8_t *bytes, size_t n_bytes)
{
    (void)context;
    while (seen.stalled)
        usleep(POLL_US);
    if (seen.packets.n_bytes + n_bytes > seen.room_bytes)
        return FAIL(QCRX_ERR_SYSTEM, "the disk is full");
    append(&seen.packets, bytes, n_bytes);
    return QCRX_OK;
}

static qcrx_status note_flush(void *context)
{
    (void)context;
    seen.n_flushed_bytes = seen.packets.n_bytes;
    return QCRX_OK;
}

static receiver_options toy_options(unsigned n_threads, size_t memory_bytes)
{
    receiver_options options = {
        .waveform = &toy_waveform,
        .format = SAMPLE_CF32,
        .decoder = QCRX_DECODER_OPTIONS_INIT,
        .deadline_s = 1e-3,
        .memory_bytes = memory_bytes,
        .output = {.write = keep_packet, .flush = note_flush},
    };
    options.decoder.backend = QCRX_BACKEND_CPU;
    options.decoder.n_threads = n_threads;
    options.decoder.max_iterations = 2;
    return options;
}

static void send_script(receiver *rx, size_t chunk_samples)
{
    for (size_t run = 0, at = 0; run < script.n_runs; run++) {
        for (continuity gap = {run > 0, run > 0 ? 10 : 0}; at < script.run_ends[run]; gap = (continuity){0}) {
            const size_t n = MIN(chunk_samples, script.run_ends[run] - at);
            receiver_write(rx, script.samples + at, n, gap);
            at += n;
        }
    }
}

static qcrx_status receive_script(const receiver_options *options, size_t chunk_samples,
                                  receiver_status *status)
{
    receiver *rx = NULL;
    assert_ok(receiver_create(&rx, options));
    send_script(rx, chunk_samples);
    const qcrx_status finished = receiver_finish(rx);
    receiver_get_status(rx, status);
    receiver_destroy(rx);
    return finished;
}

static void assert_all_arrived(const receiver_status *status)
{
    ck_assert_uint_eq(seen.n_flushed_bytes, script.packets.n_bytes);
    ck_assert_mem_eq(seen.packets.bytes, script.packets.bytes, script.packets.n_bytes);
    ck_assert_uint_eq(seen.n_bad_blocks, 0);
    ck_assert_uint_eq(status->n_samples, script.n_samples);
    ck_assert_uint_eq(status->n_gaps, script.n_runs - 1);
    ck_assert_uint_eq(status->n_samples_dropped, 10 * (script.n_runs - 1));
    ck_assert_uint_eq(status->n_frames, script.n_frames);
    ck_assert_uint_eq(status->n_frames_failed, script.n_failed);
    ck_assert_uint_eq(status->n_frames_retried, script.n_retried);
    ck_assert_uint_eq(status->n_packet_bytes, script.packets.n_bytes);
}

static const struct {
    unsigned n_threads;
    size_t chunk_samples, memory_bytes;
    double deadline_s;
} schedules[] = {
    {1, MAX_SAMPLES, 0, 1e-3},
    {1, 1000, TINY_MEMORY_BYTES, 0},
    {2, 7, 0, 0},
    {3, TOY_FRAME_SAMPLES, TINY_MEMORY_BYTES, NO_DEADLINE_S}, /* Running out of frames must send the batch. */
    {4, 32768, 600000, 1e-4},
    {16, 4095, 0, NO_DEADLINE_S},
};

START_TEST(output_depends_on_the_samples_alone)
{
    write_eventful_script(1 + _i % 2);
    receiver_options options = toy_options(schedules[_i].n_threads, schedules[_i].memory_bytes);
    options.deadline_s = schedules[_i].deadline_s;
    receiver_status status;
    assert_ok(receive_script(&options, schedules[_i].chunk_samples, &status));
    assert_all_arrived(&status);
}
END_TEST

START_TEST(more_gaps_than_the_ring_can_list)
{
    unsigned seed = 1;
    while (script.n_runs < MAX_RUNS) {
        if (script.n_runs % 100 == 0)
            add_frame(TOY_PLAIN, &seed);
        else
            script.n_samples++;
        end_run();
    }
    const receiver_options options = toy_options(2, TINY_MEMORY_BYTES);
    receiver_status status;
    assert_ok(receive_script(&options, MAX_SAMPLES, &status));
    assert_all_arrived(&status);
}
END_TEST

START_TEST(no_input_gives_no_output)
{
    const receiver_options options = toy_options(2, 0);
    receiver_status status;
    assert_ok(receive_script(&options, 1, &status));
    ck_assert(!status.ever_locked);
    ck_assert_uint_eq(seen.packets.n_bytes, 0);
}
END_TEST

START_TEST(each_invalid_sample_counts_once)
{
    write_eventful_script(3);
    toy_inspect_block = NULL;
    size_t n_invalid = 0;
    for (size_t i = 0; i < script.n_samples; i += 101)
        if (script.samples[i] == 0)
            script.samples[i] = n_invalid++ % 2 ? NAN : INFINITY;
    const receiver_options options = toy_options(3, 0);
    receiver_status status;
    assert_ok(receive_script(&options, 5000, &status));
    assert_all_arrived(&status);
    ck_assert_uint_eq(status.n_samples_invalid, n_invalid);
}
END_TEST

START_TEST(a_batch_that_is_not_full_leaves_at_the_deadline)
{
    write_plain_script(3);
    script.n_samples = script.run_ends[0] = TOY_TUNE_SAMPLES;
    receiver_options options = toy_options(2, 0);
    options.deadline_s = 0.05;
    receiver *rx = NULL;
    assert_ok(receiver_create(&rx, &options));
    send_script(rx, MAX_SAMPLES);
    while (seen.n_flushed_bytes < 3 * TOY_PACKET_BYTES)
        usleep(POLL_US);
    receiver_destroy(rx);
    ck_assert_mem_eq(seen.packets.bytes, script.packets.bytes, script.packets.n_bytes);
}
END_TEST

static void *send_whole_script(void *rx)
{
    send_script(rx, 4096);
    return NULL;
}

START_TEST(a_stalled_output_slows_the_input_and_loses_nothing)
{
    write_plain_script(1000);
    seen.stalled = true;
    const receiver_options options = toy_options(2, TINY_MEMORY_BYTES);
    receiver *rx = NULL;
    assert_ok(receiver_create(&rx, &options));
    pthread_t sender;
    ck_assert_int_eq(pthread_create(&sender, NULL, send_whole_script, rx), 0);

    receiver_status status = {0};
    for (int n_full = 0; n_full < 20;
         n_full += status.frame_queue_fill == 1 && status.sample_queue_fill == 1) {
        usleep(POLL_US);
        receiver_get_status(rx, &status);
    }
    ck_assert_uint_lt(status.n_samples, 2 * TOY_TUNE_SAMPLES);

    seen.stalled = false;
    pthread_join(sender, NULL);
    assert_ok(receiver_finish(rx));
    receiver_get_status(rx, &status);
    receiver_destroy(rx);
    assert_all_arrived(&status);
}
END_TEST

START_TEST(a_failed_output_is_reported_and_counted)
{
    write_plain_script(1000);
    seen.room_bytes = 10 * TOY_PACKET_BYTES;
    const receiver_options options = toy_options(2, TINY_MEMORY_BYTES);
    receiver_status status;
    assert_fails(receive_script(&options, 4096, &status), QCRX_ERR_SYSTEM, "the disk is full");
    ck_assert_mem_eq(seen.packets.bytes, script.packets.bytes, seen.room_bytes);
    ck_assert_uint_eq(status.n_packets - status.n_packets_undelivered, 10);
    ck_assert_uint_lt(status.n_frames, script.n_frames);
}
END_TEST

START_TEST(a_lost_device_flushes_what_was_decoded)
{
    write_plain_script(1000);
    receiver_options options = toy_options(2, TINY_MEMORY_BYTES);
    options.overrides.fail_at_batch = 1 + 10 * _i;
    receiver_status status;
    assert_fails(receive_script(&options, 4096, &status), QCRX_ERR_DEVICE, "");

    const uint64_t n_good = status.n_frames - status.n_frames_failed;
    ck_assert_uint_ge(n_good, options.overrides.fail_at_batch - 1);
    ck_assert_uint_gt(status.n_frames_failed, 0);
    ck_assert_uint_lt(status.n_frames, script.n_frames);
    ck_assert_uint_eq(seen.n_flushed_bytes, n_good * TOY_PACKET_BYTES + status.n_frames_failed + 1);
}
END_TEST

START_TEST(too_small_a_budget_names_one_that_works)
{
    receiver *rx = NULL;
    const receiver_options options = toy_options(2, 1000);
    assert_fails(receiver_create(&rx, &options), QCRX_ERR_ARGUMENT, "at least 0.2M");
}
END_TEST

static void set_up(void)
{
    memset(&script, 0, sizeof script);
    memset(&seen, 0, sizeof seen);
    seen.room_bytes = MAX_OUTPUT_BYTES;
    toy_inspect_block = inspect_block;
    assert_ok(qcrx_code_open(&code, TOY_CODE, NULL));
}

static void tear_down(void)
{
    qcrx_code_close(code);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, output_depends_on_the_samples_alone, 0, COUNT_OF(schedules));
    tcase_add_test(tests, more_gaps_than_the_ring_can_list);
    tcase_add_test(tests, no_input_gives_no_output);
    tcase_add_test(tests, each_invalid_sample_counts_once);
    tcase_add_test(tests, a_batch_that_is_not_full_leaves_at_the_deadline);
    tcase_add_test(tests, a_stalled_output_slows_the_input_and_loses_nothing);
    tcase_add_test(tests, a_failed_output_is_reported_and_counted);
    tcase_add_loop_test(tests, a_lost_device_flushes_what_was_decoded, 0, 2);
    tcase_add_test(tests, too_small_a_budget_names_one_that_works);
}
