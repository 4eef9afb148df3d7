/* Saves fetching from the card the frames that are merely too weak.
 *
 * A hopeless frame may be weak, or the channel may have spoilt it in a way that the host can undo. Finding
 * out costs as much as several good frames do. So one such frame leads, and is examined. The next ones of its
 * code and its Es/N0 follow: they wait for its verdict, and are examined only if it showed more than
 * weakness. Leaders are chosen in the frames' order, so the output still depends on the input alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A frame's own, from zeros. Only `owner` is the caller's. */
typedef struct weak_frame {
    void *owner;
    struct weak_frame *next_follower; /* A leader's is the first of its list. */
    size_t code;
    bool leads, awaits_verdict, is_parked, is_merely_weak;
} weak_frame;

typedef struct weak_frames weak_frames;

weak_frames *weak_frames_create(size_t n_codes); /* NULL means out of memory. */
void weak_frames_destroy(weak_frames *self);     /* Accepts NULL. */

/* For each hopeless frame, in order. */
void weak_frames_add(weak_frames *self, weak_frame *frame, size_t code, float esn0_db);

/* Before a frame would be fetched. If it must wait for its leader, this returns true, and the verdict will
 * resume it. */
bool weak_frames_park(weak_frames *self, weak_frame *frame);

/* Does nothing unless the frame leads and has not given its verdict yet. */
void weak_frames_give_verdict(weak_frames *self, weak_frame *frame, bool is_merely_weak,
                              void (*resume)(void *owner));
