#include "rx/framed/track/flywheel.h"

#include <math.h>

#include "rx/framed/detector.h"
#include "rx/framed/level.h"

static double place_after(const stream_view *stream, double n_frames)
{
    return stream->last.place + rhythm_samples_to(&stream->beat, n_frames);
}

static size_t slack_after(const stream_view *stream, size_t n_frames)
{
    return (size_t)(MAX_CLOCK_ERROR * stream->beat.period_samples * (double)n_frames) + 1;
}

static bool holds_level(const stream_view *stream, double place)
{
    return is_same_level(data_power(stream->word, stream->samples, place), stream->power,
                         stream->beat.usual_fit);
}

/* It needs as much evidence as a search does, since it vouches for frames that may then count as failed. */
static bool find_word(const stream_view *stream, size_t n_frames, sync_match *found)
{
    const sync_word *word = stream->word;
    sync_match guess = stream->last;
    guess.place = place_after(stream, (double)n_frames);
    guess.frequency += stream->drift * (guess.place - stream->last.place) / SAMPLES_PER_SYMBOL;
    const float evidence =
        sync_word_find_near(word, stream->samples, guess, slack_after(stream, n_frames), found);
    return evidence >= DETECTION_EVIDENCE && !fits_far_worse(word, found->fit, stream->beat.usual_fit);
}

stream_verdict flywheel_look_ahead(const stream_view *stream, const stream_bounds *bounds, double *place)
{
    const rhythm *beat = &stream->beat;
    *place = place_after(stream, 1);
    for (size_t n_frames = 1; n_frames <= FLYWHEEL_FRAMES; n_frames++) {
        const double start = place_after(stream, (double)n_frames), end = start + beat->period_samples;
        if (start > bounds->last_frame && !bounds->ends_run)
            return STREAM_UNDECIDED;
        if (start > bounds->last_frame)
            return n_frames == 1 ? STREAM_ENDED : STREAM_CUT;
        if (bounds->rival < end - (double)sync_word_samples(stream->word) || !holds_level(stream, start))
            return n_frames == 1 ? STREAM_ENDED : STREAM_UNCONFIRMED;
        if (end + (double)(sync_word_samples(stream->word) + slack_after(stream, n_frames + 1) +
                           SYNC_MATCH_REACH) >
            bounds->end)
            return bounds->ends_run ? STREAM_CUT : STREAM_UNDECIDED;
        sync_match found;
        if (find_word(stream, n_frames + 1, &found)) {
            const double n_unclear = (double)beat->n_unclear;
            *place += (found.place - end) * (n_unclear + 1) / (n_unclear + (double)n_frames + 1);
            return STREAM_CONFIRMED;
        }
    }
    return STREAM_UNCONFIRMED;
}

size_t flywheel_look_back(const stream_view *stream, double first_place)
{
    size_t count = 0;
    for (; count < FLYWHEEL_FRAMES; count++) {
        const double place = place_after(stream, -(double)count - 1);
        if (place < first_place || !holds_level(stream, place))
            break;
    }
    return count;
}

/* The median of three, as the latest may be where the stream broke off. */
float flywheel_power(const stream_view *stream, size_t n_before)
{
    float powers[3];
    for (size_t i = 0; i < 3; i++)
        powers[i] = i > n_before ? powers[i - 1]
                                 : data_power(stream->word, stream->samples, place_after(stream, -(double)i));
    return median_of_three(powers[0], powers[1], powers[2]);
}
