/* Follows a transport stream's continuity counters (ISO/IEC 13818-1) from frame to frame. They are the only
 * sign of a loss of whole packets that no failed frame announces. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TS_N_PIDS = 8192, TS_HEAD_BYTES = 6 };

/* A packet's header, and the first two bytes of any adaptation field. */
typedef struct {
    uint8_t bytes[TS_HEAD_BYTES];
} ts_head;

/* Start from zeros. */
typedef struct {
    uint8_t latest[TS_N_PIDS]; /* The counter, and flags. */
    int8_t credit[TS_N_PIDS];  /* How well the PID keeps count. Some senders never do. */
} continuity_counters;

/* From the least telling to the most. */
typedef enum { CONTINUITY_UNKNOWN, CONTINUITY_KEPT, CONTINUITY_BROKEN } continuity;

/* Takes one frame's packets, and says whether they follow on from those of earlier frames. A jump that
 * `follows_loss` is not held against its PID. */
continuity continuity_follow(continuity_counters *counters, const ts_head *heads, size_t n_heads,
                             bool follows_loss);
void continuity_end_frame(continuity_counters *counters, const ts_head *heads, size_t n_heads);

/* For a loss, which any PID may have shared: forgets the counters of the frames that have ended. */
void continuity_forget(continuity_counters *counters);
