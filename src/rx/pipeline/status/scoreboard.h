/* What a receiver has seen and done so far. Each stage posts its own part; anyone may take a copy. */
#pragma once

#include <pthread.h>

#include "ldpc/backend.h"
#include "rx/pipeline/status/diagnosis.h"

typedef enum {
    STAGE_INPUT, /* Only what workers do of it. */
    STAGE_TUNE,
    STAGE_FRONT,
    STAGE_TRACK,
    STAGE_DEMAP,
    STAGE_CHECK,
    STAGE_DEFRAME,
    N_STAGES
} pipeline_stage;

/* A real number that is not known yet is NaN. */
typedef struct {
    double seconds; /* Since the first sample. */
    double idle_s;  /* For how long there has been room for samples, but none has come. */

    uint64_t n_samples;
    uint64_t n_samples_dropped; /* Lost on the way here, as far as the source can tell. */
    uint64_t n_gaps;
    uint64_t n_samples_invalid; /* NaN or infinite, and so taken as zero. */

    track_result tracking; /* The latest. */
    bool ever_locked;
    bool is_packet_radio;

    uint64_t n_frames, n_frames_failed, n_frames_retried;
    uint64_t n_message_bits; /* Of the good frames. */
    uint64_t n_iterations;
    uint64_t n_burst_codewords; /* Of a packet radio, where they are not what counts as frames. */
    uint64_t n_esn0_estimates;
    double esn0_sum_db;
    waveform_frame latest_frame;
    channel_report channel; /* The latest that was measured. */

    uint64_t n_packets, n_packet_bytes;
    deframe_counters deframed;

    fault_report diagnosed;
    fault_report no_lock; /* The latest such warning, until lock comes. */

    double frequency_offset_hz; /* Of the carrier's centre. */
    double seen_esn0_db;        /* What a band's spectrum shows of it. */
    bool is_on_air;
    uint64_t first_sample_on_air, last_sample_on_air;
    uint64_t n_samples_away; /* Off the air between those, as a band's spectrum shows. */
    size_t n_carriers, n_carriers_refused;

    uint64_t n_samples_queued, n_frames_queued;
    double sample_queue_fill, frame_queue_fill; /* From 0 to 1. */
    double stage_cpu_s[N_STAGES];               /* Only if stages are timed. */
} receiver_status;

typedef struct {
    pthread_mutex_t lock;
    receiver_status status;
    bool times_stages;
    logger log;
} scoreboard;

receiver_status blank_status(void); /* Nothing is known yet. */

void scoreboard_init(scoreboard *board, bool times_stages, logger log);
void scoreboard_release(scoreboard *board);

/* Nothing between these two may wait. */
receiver_status *scoreboard_lock(scoreboard *board);
void scoreboard_unlock(scoreboard *board);

/* For the waveform: passes its lines on, and posts any warning of no lock. */
logger scoreboard_logger(scoreboard *board);

/* Also says so if lock has come after such a warning. */
void scoreboard_post_tracking(scoreboard *board, const track_result *tracking);

/* Charges this thread's processor time between the two calls to a stage. */
double stage_begin(const scoreboard *board);
void stage_end(scoreboard *board, pipeline_stage stage, double began_s);
