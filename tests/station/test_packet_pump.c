/* A station whose output fails. */
#include "base/error.h"
#include "station/intake.h"
#include "station/packet_pump.h"
#include "support/files.h"
#include "support/harness.h"
#include "support/reception.h"

enum { N_FRAMES = 2000, DISK_PACKETS = 10 };

static qcrx_status write_to_small_disk(void *context, const qcrx_packet *packet)
{
    packet_list *disk = context;
    if (disk->n_packets == DISK_PACKETS)
        return FAIL(QCRX_ERR_SYSTEM, "the disk is full");
    packet_list_add(disk, packet);
    return QCRX_OK;
}

START_TEST(a_failed_output_stops_the_intake_and_is_counted)
{
    known_signal signal = make_framed_signal(N_FRAMES, 1);
    const char *path =
        write_scratch_file("in.cf32", signal.samples, signal.n_samples * sizeof *signal.samples);
    sample_source *source = NULL;
    assert_ok(source_open(&source, &(source_options){.endpoint = path}));
    station run = {0};
    assert_ok(qcrx_receiver_create(&run.rx, NULL, OPTIONS(FRAMED_OPTIONS, CPU_OPTIONS, {"memory", "3M"})));

    packet_list disk = {0};
    packet_pump *pump = NULL;
    assert_ok(
        packet_pump_start(&pump, &run, (packet_output){.write = write_to_small_disk, .context = &disk}));
    assert_fails(take_in_samples(&run, source, &(intake_options){0}), QCRX_ERR_SYSTEM, "the disk is full");
    assert_fails(packet_pump_finish(pump), QCRX_ERR_SYSTEM, "the disk is full");

    const station_status status = station_get_status(&run);
    ck_assert_uint_eq(status.receiver.n_packets - status.n_packets_undelivered, DISK_PACKETS);
    ck_assert_uint_lt(status.receiver.n_frames, N_FRAMES);
    ck_assert_mem_eq(disk.bytes, signal.sent.bytes, disk.n_bytes);
    qcrx_receiver_destroy(run.rx);
    source_close(source);
    packet_list_free(&disk);
    signal_free(&signal);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_failed_output_stops_the_intake_and_is_counted);
}
