#include "rx/pipeline/status/scoreboard.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

receiver_status blank_status(void)
{
    return (receiver_status){
        .tracking = {.symbol_rate_hz = NAN, .rolloff = NAN},
        .latest_frame = {.esn0_db = NAN, .needed_esn0_db = NAN, .cfo_hz = NAN, .drift_hz_per_s = NAN},
        .frequency_offset_hz = NAN,
        .seen_esn0_db = NAN,
    };
}

void scoreboard_init(scoreboard *board, bool times_stages, logger log)
{
    pthread_mutex_init(&board->lock, NULL);
    board->times_stages = times_stages;
    board->log = log;
    board->status = blank_status();
}

void scoreboard_release(scoreboard *board)
{
    pthread_mutex_destroy(&board->lock);
}

receiver_status *scoreboard_lock(scoreboard *board)
{
    pthread_mutex_lock(&board->lock);
    return &board->status;
}

void scoreboard_unlock(scoreboard *board)
{
    pthread_mutex_unlock(&board->lock);
}

static void pass_line_on(void *context, const char *line)
{
    scoreboard *board = context;
    if (strncmp(line, NO_LOCK_PREFIX, strlen(NO_LOCK_PREFIX)) == 0 ||
        strncmp(line, NO_FRAME_PREFIX, strlen(NO_FRAME_PREFIX)) == 0) {
        fault_report *no_lock = &scoreboard_lock(board)->no_lock;
        no_lock->fault = FAULT_NO_LOCK;
        snprintf(no_lock->reason, sizeof no_lock->reason, "%s", line);
        scoreboard_unlock(board);
    }
    log_line(&board->log, "%s", line);
}

logger scoreboard_logger(scoreboard *board)
{
    return (logger){pass_line_on, board};
}

void scoreboard_post_tracking(scoreboard *board, const track_result *tracking)
{
    receiver_status *status = scoreboard_lock(board);
    status->tracking = *tracking;
    status->ever_locked |= tracking->locked;
    const bool is_news = tracking->locked && status->no_lock.fault != FAULT_NONE;
    if (is_news)
        status->no_lock = (fault_report){0};
    const bool is_packet_radio = status->is_packet_radio;
    scoreboard_unlock(board);
    if (is_news && is_packet_radio)
        log_line(&board->log, "frames are heard now");
    else if (is_news)
        log_line(&board->log, "locked on a carrier of %.0f baud", tracking->symbol_rate_hz);
}

double stage_begin(const scoreboard *board)
{
    return board->times_stages ? clock_read_s(CLOCK_THREAD_CPUTIME_ID) : 0;
}

void stage_end(scoreboard *board, pipeline_stage stage, double began_s)
{
    if (!board->times_stages)
        return;
    const double spent_s = clock_read_s(CLOCK_THREAD_CPUTIME_ID) - began_s;
    scoreboard_lock(board)->stage_cpu_s[stage] += spent_s;
    scoreboard_unlock(board);
}
