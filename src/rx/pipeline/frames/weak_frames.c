#include "rx/pipeline/frames/weak_frames.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

enum { MAX_FOLLOWERS = 63 };

/* Whatever could have spoilt a frame that was strong enough would move its Es/N0 further than this. */
static const float LIKE_ESN0_DB = 0.7f;

/* The latest leader of one code. */
typedef struct {
    weak_frame *undecided; /* NULL once it has given its verdict. */
    float esn0_db;
    unsigned n_places; /* For further followers. */
    bool was_merely_weak;
} leader;

struct weak_frames {
    pthread_mutex_t lock;
    leader leaders[];
};

weak_frames *weak_frames_create(size_t n_codes)
{
    weak_frames *self = calloc(1, sizeof *self + n_codes * sizeof(leader));
    if (self)
        pthread_mutex_init(&self->lock, NULL);
    return self;
}

void weak_frames_destroy(weak_frames *self)
{
    if (self)
        pthread_mutex_destroy(&self->lock);
    free(self);
}

static void follow(leader *latest, weak_frame *frame)
{
    latest->n_places--;
    frame->awaits_verdict = latest->undecided;
    if (!latest->undecided) {
        frame->is_merely_weak = latest->was_merely_weak;
        return;
    }
    frame->next_follower = latest->undecided->next_follower;
    latest->undecided->next_follower = frame;
}

void weak_frames_add(weak_frames *self, weak_frame *frame, size_t code, float esn0_db)
{
    pthread_mutex_lock(&self->lock);
    leader *latest = &self->leaders[code];
    frame->code = code;
    frame->leads = latest->n_places == 0 || !(fabsf(esn0_db - latest->esn0_db) < LIKE_ESN0_DB);
    if (frame->leads)
        *latest = (leader){.undecided = frame, .esn0_db = esn0_db, .n_places = MAX_FOLLOWERS};
    else
        follow(latest, frame);
    pthread_mutex_unlock(&self->lock);
}

bool weak_frames_park(weak_frames *self, weak_frame *frame)
{
    pthread_mutex_lock(&self->lock);
    const bool must_wait = frame->is_parked = frame->awaits_verdict;
    pthread_mutex_unlock(&self->lock);
    return must_wait;
}

void weak_frames_give_verdict(weak_frames *self, weak_frame *frame, bool is_merely_weak,
                              void (*resume)(void *owner))
{
    if (!frame->leads)
        return;
    pthread_mutex_lock(&self->lock);
    frame->leads = false;
    leader *latest = &self->leaders[frame->code];
    if (latest->undecided == frame) {
        latest->undecided = NULL;
        latest->was_merely_weak = is_merely_weak;
    }
    for (weak_frame *follower = frame->next_follower, *next; follower; follower = next) {
        next = follower->next_follower;
        follower->awaits_verdict = false;
        follower->is_merely_weak = is_merely_weak;
        if (follower->is_parked)
            resume(follower->owner);
    }
    pthread_mutex_unlock(&self->lock);
}
