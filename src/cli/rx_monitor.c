#include "cli/rx_monitor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/first_failure.h"
#include "base/queue.h"
#include "base/threads.h"
#include "cli/terminal.h"
#include "io/formats/json_line.h"
#include "station/status_report.h"

enum { TICKS_PER_SECOND = 4 };

struct rx_monitor {
    rx_monitor_setup setup;
    thread thread;
    queue *stop_requests;
    first_failure failure;
    qcrx_receiver_status a_second_ago;
    double payload_mbps;
};

qcrx_status write_status(packet_sink *sink, const station *of, bool is_summary)
{
    char *line = json_line_text(station_json(of, is_summary));
    if (!line)
        return FAIL_OUT_OF_MEMORY();
    const qcrx_status written = packet_sink_write(sink, line, strlen(line));
    free(line);
    TRY(written);
    return packet_sink_flush(sink);
}

/* Reception matters more than its status, so it goes on if that cannot be written. */
static void send_status(rx_monitor *monitor)
{
    packet_sink *sink = monitor->setup.status_sink;
    if (sink && !has_failed(&monitor->failure) &&
        !succeeds(&monitor->failure, write_status(sink, monitor->setup.station, false)))
        log_line(&monitor->setup.log, "no further status will be written: %s", qcrx_last_error());
}

static void show_band(const rx_monitor *monitor, const qcrx_receiver_status *status, const char *progress)
{
    unsigned n_on_air = 0, n_locked = 0;
    for (size_t index = 0; index < status->n_carriers; index++) {
        const station_status carrier = station_get_carrier_status(monitor->setup.station, index);
        n_on_air += carrier.receiver.on_air;
        n_locked += carrier.receiver.locked;
    }
    show_progress("%s%s%u on the air, %u locked  %" PRIu64 " frames, %" PRIu64 " failed  %.2f Mb/s", progress,
                  status->idle_s > 1 ? "input idle  " : "", n_on_air, n_locked, status->n_frames,
                  status->n_frames_failed, monitor->payload_mbps);
}

static void show_bursts(const rx_monitor *monitor, const qcrx_receiver_status *status, const char *progress)
{
    char latest[sizeof status->mode + 32] = "listening";
    if (status->n_frames > 0)
        snprintf(latest, sizeof latest, "%s  Es/N0 %.1f dB", status->mode, status->esn0_latest_db);
    show_progress("%s%" PRIu64 " frames, %" PRIu64 " failed, %" PRIu64 " unreceivable  %.1f Mb/s  %s",
                  progress, status->n_frames, status->n_frames_failed, status->n_frames_unreceivable,
                  monitor->payload_mbps, status->idle_s > 1 ? "input idle" : latest);
}

static void show_status(const rx_monitor *monitor, const qcrx_receiver_status *status)
{
    char progress[16] = "";
    if (monitor->setup.total_samples > 0)
        snprintf(progress, sizeof progress, "%3.0f%%  ",
                 100.0 * (double)status->n_samples / (double)monitor->setup.total_samples);
    if (status->n_samples == 0)
        show_progress("waiting for samples");
    else if (monitor->setup.station->is_band)
        show_band(monitor, status, progress);
    else if (status->is_packet_radio)
        show_bursts(monitor, status, progress);
    else if (status->locked && status->n_frames > 0)
        show_progress("%s%s  Es/N0 %.1f dB (%+.1f)  %" PRIu64 " frames, %" PRIu64
                      " failed  %.2f Mb/s  offset %+.1f kHz",
                      progress, status->mode, status->esn0_latest_db, status->link_margin_db,
                      status->n_frames, status->n_frames_failed, monitor->payload_mbps, status->cfo_hz / 1e3);
    else
        show_progress("%s%s  %.1f Msamples  %" PRIu64 " frames, %" PRIu64 " failed", progress,
                      status->idle_s > 1 ? "input idle" : "searching", (double)status->n_samples / 1e6,
                      status->n_frames, status->n_frames_failed);
}

static void note_second(rx_monitor *monitor, const qcrx_receiver_status *status)
{
    const qcrx_receiver_status *before = &monitor->a_second_ago;
    if (status->seconds > before->seconds)
        monitor->payload_mbps = 8e-6 * (double)(status->n_packet_bytes - before->n_packet_bytes) /
                                (status->seconds - before->seconds);
    monitor->a_second_ago = *status;
}

static void *watch(void *argument)
{
    rx_monitor *monitor = argument;
    const rx_monitor_setup *setup = &monitor->setup;
    for (uint64_t tick = 1; !queue_pop_until(monitor->stop_requests, clock_now_s() + 1.0 / TICKS_PER_SECOND);
         tick++) {
        const station_status status = station_get_status(setup->station);
        station_log_messages(setup->station, &setup->log);
        if (tick % TICKS_PER_SECOND == 0) {
            note_second(monitor, &status.receiver);
            send_status(monitor);
        }
        show_status(monitor, &status.receiver);
    }
    send_status(monitor);
    clear_progress();
    return NULL;
}

qcrx_status rx_monitor_start(rx_monitor **out, const rx_monitor_setup *setup)
{
    rx_monitor *monitor = *out = calloc(1, sizeof *monitor);
    if (!monitor)
        return FAIL_OUT_OF_MEMORY();
    monitor->setup = *setup;
    monitor->stop_requests = queue_create(1);
    if (!monitor->stop_requests)
        return FAIL_OUT_OF_MEMORY();
    return thread_start(&monitor->thread, "qcrx-monitor", watch, monitor);
}

qcrx_status rx_monitor_stop(rx_monitor *monitor)
{
    if (!monitor)
        return QCRX_OK;
    if (monitor->thread.running)
        queue_push(monitor->stop_requests, monitor);
    thread_join(&monitor->thread);
    const qcrx_status status = report_failure(&monitor->failure);
    queue_destroy(monitor->stop_requests);
    free(monitor);
    return status;
}
