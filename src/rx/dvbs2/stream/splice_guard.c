#include "rx/dvbs2/stream/splice_guard.h"

#include "base/arith.h"

enum { STEADY_FRAMES = 16 };

/* For how many frames a gap that passed every sign casts doubt. If only the CRC-8 caught it, the next may get
 * through. Doubt costs a packet a frame, so it must not outlast the trouble by long. */
enum { DOUBT_OF_WRONG_LENGTH = 16, DOUBT_OF_WRONG_CRC = 256, MOST_DOUBT = 2048 };

void splice_guard_lose(splice_guard *guard, frame_loss loss)
{
    guard->loss.n_frames += loss.n_frames;
    guard->loss.modcods |= loss.modcods;
    guard->loss.is_break |= loss.is_break;
}

static void learn_habits(splice_guard *guard, const frame_join *join)
{
    guard->own_modcods |= modcod_bit(join->modcod);
    if (guard->data_bits && join->header->data_bits != guard->data_bits)
        guard->n_frames_unsteady = STEADY_FRAMES;
    else if (guard->n_frames_unsteady > 0)
        guard->n_frames_unsteady--;
    guard->data_bits = join->header->data_bits;
    for (int has_loss = 0; has_loss < 2; has_loss++)
        for (int in_turn = 0; in_turn < 2; in_turn++)
            guard->n_frames_of_doubt[has_loss][in_turn] -= guard->n_frames_of_doubt[has_loss][in_turn] > 0;
}

/* SYNCD is blind only to a loss of whole units. Could frames of this length add up to one? */
static bool could_hide_loss(const bbheader *header, uint64_t n_lost_frames)
{
    for (uint64_t n = 1; n <= n_lost_frames; n++)
        if (n * header->data_bits % header->packet_bits == 0)
            return true;
    return false;
}

/* It takes two signs of three. */
static bool loss_spared_stream(const splice_guard *guard, const bbheader *header, continuity counted)
{
    const bool by_modcod = !(guard->loss.modcods & guard->own_modcods);
    const bool by_length = guard->n_frames_unsteady == 0 && !could_hide_loss(header, guard->loss.n_frames);
    const bool by_counters = counted == CONTINUITY_KEPT;
    return !guard->loss.is_break && by_modcod + by_length + by_counters >= 2;
}

/* For a join that the signs let pass. They can mislead, as when a stream's frames in one MODCOD never decode.
 * But 255 of 256 gaps that they miss are still caught, and give warning of the next. With no frame failing,
 * only gaps that keep coming do. */
static bool is_in_doubt(splice_guard *guard, join_fit fit, bool has_loss, continuity counted)
{
    unsigned *doubt = &guard->n_frames_of_doubt[has_loss][counted == CONTINUITY_KEPT];
    if (fit == JOIN_WRONG_CRC)
        *doubt = MIN(*doubt + DOUBT_OF_WRONG_CRC, MOST_DOUBT);
    else if (fit == JOIN_WRONG_LENGTH && has_loss)
        *doubt = MIN(*doubt + DOUBT_OF_WRONG_LENGTH, MOST_DOUBT);
    return *doubt > (has_loss ? 0 : DOUBT_OF_WRONG_CRC);
}

splice_risk splice_guard_judge(splice_guard *guard, const frame_join *join)
{
    learn_habits(guard, join);
    const bool is_gap = join->fit != JOIN_FITS, has_loss = guard->loss.n_frames > 0 || guard->loss.is_break;
    const continuity counted = continuity_follow(&guard->continuity, join->heads, join->n_heads, is_gap);
    const bool shows_gap =
        counted == CONTINUITY_BROKEN || (has_loss && !loss_spared_stream(guard, join->header, counted));
    const bool is_risky = shows_gap || is_in_doubt(guard, join->fit, has_loss, counted);
    if (is_gap || shows_gap)
        continuity_forget(&guard->continuity);
    continuity_end_frame(&guard->continuity, join->heads, join->n_heads);
    guard->loss = (frame_loss){0};
    if (!is_risky)
        return SPLICE_NONE;
    return has_loss ? SPLICE_AFTER_FAILURE : SPLICE_UNANNOUNCED;
}
