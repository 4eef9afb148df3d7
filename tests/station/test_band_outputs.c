#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/text.h"
#include "base/threads.h"
#include "station/band_outputs.h"
#include "support/files.h"
#include "support/harness.h"

enum { TS_BYTES = 188, N_CARRIERS = 64, MORE_THAN_A_QUEUE = 30000, MAX_FILE_BYTES = 8 << 20 };

static const char file_header[] = "header";

static struct {
    double offsets_hz[N_CARRIERS];
    bool has_stopped[N_CARRIERS];
    uint32_t n_written[N_CARRIERS];
    char messages[4096];
} band;

static void reset_band(void)
{
    memset(&band, 0, sizeof band);
    signal(SIGPIPE, SIG_IGN);
}

static qcrx_receiver_status get_carrier_status(void *unused, size_t index)
{
    (void)unused;
    return (qcrx_receiver_status){.ever_locked = true,
                                  .on_air = !band.has_stopped[index],
                                  .frequency_offset_hz = band.offsets_hz[index]};
}

static void keep_message(void *unused, const char *line)
{
    (void)unused;
    const size_t n_used = strlen(band.messages);
    snprintf(band.messages + n_used, sizeof band.messages - n_used, "%s\n", line);
}

static band_outputs_setup setup_for(const char *pattern)
{
    return (band_outputs_setup){.naming = {.pattern = pattern, .sample_rate_hz = 1e6},
                                .sink.log.write = keep_message,
                                .joins_packets = true,
                                .get_carrier_status = get_carrier_status};
}

static band_outputs *create(const char *pattern, bool is_live)
{
    band_outputs_setup setup = setup_for(pattern);
    setup.is_live = is_live;
    band_outputs *outputs = NULL;
    assert_ok(band_outputs_create(&outputs, &setup));
    return outputs;
}

static void write_header(band_outputs *outputs, uint32_t carrier)
{
    const qcrx_packet packet = {.data = (const uint8_t *)file_header,
                                .n_bytes = sizeof file_header,
                                .carrier = carrier,
                                .is_file_header = true};
    assert_ok(band_outputs_write(outputs, &packet));
}

/* Each packet holds its carrier and its number. */
static void write_packets(band_outputs *outputs, uint32_t carrier, size_t n_packets)
{
    for (size_t i = 0; i < n_packets; i++) {
        const uint32_t words[TS_BYTES / sizeof(uint32_t)] = {carrier, band.n_written[carrier]++};
        const qcrx_packet packet = {.data = (const uint8_t *)words, .n_bytes = TS_BYTES, .carrier = carrier};
        if (band_outputs_write(outputs, &packet) != QCRX_OK)
            ck_abort_msg("%s", qcrx_last_error());
    }
}

static void assert_packets(const char *bytes, size_t n_bytes, uint32_t carrier, uint32_t first)
{
    ck_assert_uint_eq(n_bytes, (size_t)(band.n_written[carrier] - first) * TS_BYTES);
    for (uint32_t i = 0; i < n_bytes / TS_BYTES; i++)
        if (memcmp(bytes + (size_t)i * TS_BYTES, (uint32_t[]){carrier, first + i}, 2 * sizeof(uint32_t)) != 0)
            ck_abort_msg("packet %u of carrier %u is wrong", i, carrier);
}

static void assert_file_is_whole(const char *path, uint32_t carrier, size_t header_bytes)
{
    char *bytes = NULL;
    size_t n_bytes = 0;
    assert_ok(file_read_bytes(&bytes, &n_bytes, path, MAX_FILE_BYTES));
    ck_assert_mem_eq(bytes, file_header, header_bytes);
    assert_packets(bytes + header_bytes, n_bytes - header_bytes, carrier, 0);
    free(bytes);
}

static size_t count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    ck_assert_ptr_nonnull(folder);
    size_t count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static const char *make_fifo(const char *name)
{
    const char *path = scratch_path(name);
    ck_assert_int_eq(mkfifo(path, S_IRWXU), 0);
    return path;
}

START_TEST(fields_are_filled_in)
{
    static const char *const cases[][2] = {
        {"{n}", "12"},          {"a{N}b{n}", "a12b12"},          {":{5000+n}", ":5012"},
        {":{n+5000}", ":5012"}, {"{offset_khz}.ts", "-1235.ts"}, {"{20000+offset_khz}}", "18765}"},
    };
    static const char *const refused[] = {"{", "{n", "{}", "{index}", "{n+n}", "{5+}", "{-5+n}", "{1+2+n}"};
    const carrier_label carrier = {.index = 12, .offset_hz = -1234600};
    char name[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(output_template_fill(name, cases[i][0], &carrier));
        ck_assert_str_eq(name, cases[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_fails(output_template_fill(name, refused[i], &carrier), QCRX_ERR_ARGUMENT, "{offset_khz}");
}
END_TEST

START_TEST(a_stopped_carrier_closes_its_file_and_appends_when_it_returns)
{
    write_scratch_text("many3", "left by an earlier run");
    band_outputs *outputs = create(scratch_path("many{n}"), false);
    const size_t n_before = count_descriptors();
    for (int visit = 0; visit < 2; visit++) {
        for (uint32_t carrier = 1; carrier < N_CARRIERS; carrier++) {
            band.has_stopped[carrier] = false;
            write_header(outputs, carrier);
            write_packets(outputs, carrier, (size_t)10 * carrier);
        }
        ck_assert_uint_eq(count_descriptors(), n_before + N_CARRIERS - 1);
        memset(band.has_stopped, true, sizeof band.has_stopped);
        while (count_descriptors() > n_before && usleep(10000) == 0)
            band_outputs_flush(outputs);
    }
    assert_ok(band_outputs_finish(outputs));
    for (uint32_t carrier = 1; carrier < N_CARRIERS; carrier++)
        assert_file_is_whole(band_outputs_report(outputs, carrier).name, carrier, sizeof file_header);
    ck_assert_int_ne(access(scratch_path("many0"), F_OK), 0);
    ck_assert_uint_eq(band_outputs_count_undelivered(outputs), 0);
    band_outputs_destroy(outputs);
}
END_TEST

START_TEST(two_carriers_at_one_offset_get_two_files)
{
    band.offsets_hz[0] = 99900;
    band.offsets_hz[1] = 100200;
    band_outputs *outputs = create(scratch_path("at{offset_khz}/video"), false);
    write_packets(outputs, 0, 5);
    write_packets(outputs, 1, 7);
    assert_ok(band_outputs_finish(outputs));
    assert_file_is_whole(scratch_path("at100/video"), 0, 0);
    assert_file_is_whole(scratch_path("at100_1/video"), 1, 0);
    band_outputs_destroy(outputs);
}
END_TEST

START_TEST(outputs_that_fail_lose_only_their_own_packets)
{
    ck_assert_int_eq(symlink("/dev/full", scratch_path("failing1")), 0);
    ck_assert_int_eq(symlink("failing0", scratch_path("failing2")), 0);
    band_outputs *outputs = create(scratch_path("failing{n}"), false);
    for (uint32_t turn = 0; turn < 3 * 10; turn++)
        write_packets(outputs, turn % 3, 100);
    assert_fails(band_outputs_finish(outputs), QCRX_ERR_SYSTEM, "carrier ");
    assert_file_is_whole(scratch_path("failing0"), 0, 0);
    ck_assert_ptr_nonnull(strstr(band.messages, "No space left"));
    ck_assert_ptr_nonnull(strstr(band.messages, "is the output of carrier 0"));
    for (uint32_t carrier = 0; carrier < 3; carrier++)
        ck_assert_uint_eq(band_outputs_report(outputs, carrier).n_packets_undelivered, carrier ? 1000 : 0);
    band_outputs_destroy(outputs);
}
END_TEST

typedef struct {
    int fd;
    char *bytes;
    size_t n_bytes;
} slow_reader;

static void *read_slowly(void *argument)
{
    slow_reader *reader = argument;
    fcntl(reader->fd, F_SETFL, 0);
    for (ssize_t n;
         (n = read(reader->fd, reader->bytes + reader->n_bytes, MAX_FILE_BYTES - reader->n_bytes)) > 0;
         usleep(1000))
        reader->n_bytes += (size_t)n;
    return NULL;
}

START_TEST(a_slow_reader_loses_nothing_beside_stalled_ones)
{
    make_fifo("pipe0"); /* Nobody opens it. */
    const int idle = open(make_fifo("pipe1"), O_RDONLY | O_NONBLOCK);
    slow_reader reader = {open(make_fifo("pipe2"), O_RDONLY | O_NONBLOCK), malloc(MAX_FILE_BYTES), 0};
    band_outputs *outputs = create(scratch_path("pipe{n}"), false);
    thread reading = {0};
    write_packets(outputs, 2, 1);
    assert_ok(thread_start(&reading, "reader", read_slowly, &reader));
    for (uint32_t turn = 0; turn < 3 * MORE_THAN_A_QUEUE / 100; turn++)
        write_packets(outputs, turn % 3, 100);
    assert_ok(band_outputs_finish(outputs));
    thread_join(&reading);

    assert_packets(reader.bytes, reader.n_bytes, 2, 0);
    const size_t n_in_pipe = (size_t)read(idle, reader.bytes, MAX_FILE_BYTES) / TS_BYTES;
    ck_assert_uint_eq(band_outputs_report(outputs, 0).n_packets_undelivered, MORE_THAN_A_QUEUE);
    ck_assert_uint_eq(band_outputs_report(outputs, 1).n_packets_undelivered, MORE_THAN_A_QUEUE - n_in_pipe);
    ck_assert_uint_eq(band_outputs_report(outputs, 2).n_packets_undelivered, 0);
    ck_assert_ptr_nonnull(strstr(band.messages, "pipe0 takes nothing"));
    ck_assert_ptr_nonnull(strstr(band.messages, "pipe1 takes nothing"));
    band_outputs_destroy(outputs);
    free(reader.bytes);
    close(reader.fd);
    close(idle);
}
END_TEST

START_TEST(a_live_input_does_not_wait_and_a_new_reader_gets_the_header)
{
    const char *path = make_fifo("live0");
    int reader = open(path, O_RDONLY | O_NONBLOCK);
    band_outputs *outputs = create(scratch_path("live{n}"), true);
    write_header(outputs, 0);
    write_packets(outputs, 0, MORE_THAN_A_QUEUE);
    ck_assert_uint_gt(band_outputs_count_undelivered(outputs), 0);
    close(reader);
    band_outputs_flush(outputs);

    reader = open(path, O_RDONLY | O_NONBLOCK);
    write_packets(outputs, 0, 3);
    assert_ok(band_outputs_finish(outputs));
    char bytes[4 * TS_BYTES];
    const ssize_t n_bytes = read(reader, bytes, sizeof bytes);
    ck_assert_str_eq(bytes, file_header);
    assert_packets(bytes + sizeof file_header, (size_t)n_bytes - sizeof file_header, 0, MORE_THAN_A_QUEUE);
    band_outputs_destroy(outputs);
    close(reader);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, reset_band, NULL);
    tcase_add_test(tests, fields_are_filled_in);
    tcase_add_test(tests, a_stopped_carrier_closes_its_file_and_appends_when_it_returns);
    tcase_add_test(tests, two_carriers_at_one_offset_get_two_files);
    tcase_add_test(tests, outputs_that_fail_lose_only_their_own_packets);
    tcase_add_test(tests, a_slow_reader_loses_nothing_beside_stalled_ones);
    tcase_add_test(tests, a_live_input_does_not_wait_and_a_new_reader_gets_the_header);
}
