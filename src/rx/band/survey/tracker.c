#include "rx/band/survey/tracker.h"

#include <string.h>

enum {
    BLOCK_BINS = 8,
    MAX_DOUBTS = 3,
    LEAST_FAINT_BINS = 10, /* Less in a long average is a faint tone that drifts. */
    /* One scan sees a new signal at this age or more, with its first step still among the recent ones. */
    RIPE_STEPS = RECENT_STEPS - SCAN_STEPS + 1,
    /* A carrier that is neither seen nor seen to have gone waits for the next longer average. */
    PATIENCE_AVERAGES = 5,
    LONGEST_UNSEEN_STEPS = 400, /* While its edges are still to be made out. */
};

static const double YOUNG_SCANS = 2.5;
static const double RETURN_WEIGHT = 12; /* After a pause it may be another station, a little to one side. */
static const double RIDER_SHARE = 0.4;  /* What covers less of a carrier may be interference on it. */

void tracker_lay_out(carrier_tracker *tracker, const step_history *history, const hump_list *found,
                     arena *memory)
{
    tracker->history = history;
    tracker->vacated_steps = arena_take(memory, history->n_bins / BLOCK_BINS, sizeof *tracker->vacated_steps);
    tracker->is_known = arena_take(memory, (size_t)found->capacity, sizeof *tracker->is_known);
}

void tracker_reset(carrier_tracker *tracker)
{
    tracker->n_tracks = 0;
    memset(tracker->vacated_steps, 0, tracker->history->n_bins / BLOCK_BINS * sizeof *tracker->vacated_steps);
}

static uint64_t *vacated_step_at(const carrier_tracker *tracker, long bin)
{
    return &tracker->vacated_steps[((size_t)bin & (tracker->history->n_bins - 1)) / BLOCK_BINS];
}

/* The bins that a hump shares with a track, or 0 if their edges only touch. */
static double overlap_of(const carrier_track *track, const hump *h, long n_bins)
{
    const double narrower = fmin(track->width, h->width);
    const double shared =
        (track->width + h->width) / 2 - fabs(places_apart(n_bins, track->centre, h->centre));
    return shared > 0.25 * narrower ? fmin(shared, narrower) : 0;
}

static bool lies_within(const hump *h, const carrier_track *track, long n_bins)
{
    return h->width < track->width && overlap_of(track, h, n_bins) > 0.8 * h->width;
}

static void begin_return(carrier_track *track, uint64_t step)
{
    track->state = TRACK_RETURNING;
    track->resumed_step = step;
}

void tracker_watch_pauses(carrier_tracker *tracker)
{
    const step_history *history = tracker->history;
    const uint64_t now = history->n_steps;
    for (carrier_track *track = tracker->tracks; track < tracker->tracks + tracker->n_tracks; track++) {
        if (track->state == TRACK_ON && history_is_silent(history, track)) {
            track->state = TRACK_SILENT;
            track->silent_step = now - SURVEY_PAUSE_STEPS;
        } else if (track->state == TRACK_SILENT && history_is_back(history, track)) {
            /* It may have begun at the very end of the step before. */
            begin_return(track, now - RETURN_STEPS - 1);
        } else if (track->state == TRACK_RETURNING && now >= track->resumed_step + HISTORY_STEPS) {
            const bool was_chance = track->last_step < track->resumed_step;
            track->state = was_chance ? TRACK_SILENT : TRACK_ON;
        }
    }
}

/* For a track that a scan saw. One that seemed silent throughout is back, but too faint for one step to show.
 */
static bool ends_pause(const carrier_tracker *tracker, carrier_track *track, const band_scan *scan)
{
    const uint64_t now = tracker->history->n_steps;
    if (track->state == TRACK_SILENT && now >= track->silent_step + scan->n_steps)
        begin_return(track, now - MIN(scan->n_steps, HISTORY_STEPS));
    if (track->state != TRACK_RETURNING || (now < track->resumed_step + RIPE_STEPS && !scan->is_last))
        return false;
    track->state = TRACK_ON;
    return true;
}

/* A long average lags behind a drift or a stop, so it is used only for what the recent one does not show. */
static void see(carrier_tracker *tracker, carrier_track *track, const band_scan *scan, const hump *h)
{
    const uint64_t now = tracker->history->n_steps;
    const size_t n_steps = MAX(scan->n_steps, RECENT_STEPS);
    track->is_seen = true;
    if (n_steps > RECENT_STEPS && (track->seen_step == now || track->n_doubts > 0))
        return;
    const double weight = ends_pause(tracker, track, scan) ? RETURN_WEIGHT : 1;
    track_update(track, scan->spectrum, h, weight * (double)n_steps / RECENT_STEPS);
    track->seen_step = now;
    track->expiry_step = MAX(track->expiry_step, now + PATIENCE_AVERAGES * n_steps);
    track->n_doubts = 0;
}

/* The first track whose centre is not below a place. */
static long track_from(const carrier_tracker *tracker, double place)
{
    const double turn = (double)tracker->history->n_bins, centre = place - turn * floor((place - 0.5) / turn);
    long low = 0;
    for (long high = tracker->n_tracks; low < high;) {
        const long middle = (low + high) / 2;
        if (tracker->tracks[middle].centre < centre)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Of two tracks that match one hump, the older takes it. */
static void match(carrier_tracker *tracker, const band_scan *scan)
{
    const long n_tracks = tracker->n_tracks, reach = MIN(n_tracks, 3);
    for (long i = 0; i < n_tracks; i++)
        tracker->tracks[i].is_seen = false;
    for (long i = 0; i < scan->found->n_humps; i++) {
        const hump *h = &scan->found->humps[i];
        const long nearest = track_from(tracker, h->centre);
        carrier_track *oldest = NULL;
        for (long j = nearest - reach; j < nearest + reach; j++) {
            carrier_track *track = &tracker->tracks[(j + n_tracks) % n_tracks];
            if (!track->is_seen && (!oldest || track->id < oldest->id) &&
                track_matches(track, h, scan->spectrum->n_bins))
                oldest = track;
        }
        tracker->is_known[i] = oldest != NULL;
        if (oldest)
            see(tracker, oldest, scan, h);
    }
}

/* The humps at the place of a track that was not seen. */
typedef struct {
    int n_within;
    double share_within; /* Of its width. */
    const hump *overlay; /* One that reaches beyond it, or NULL. */
    bool has_twin;       /* One that matches it, but that another track took. */
} track_rivals;

static track_rivals rivals_of(const carrier_tracker *tracker, const carrier_track *track,
                              const band_scan *scan)
{
    const long n_bins = scan->spectrum->n_bins;
    track_rivals rivals = {0};
    for (long i = 0; i < scan->found->n_humps; i++) {
        const hump *h = &scan->found->humps[i];
        if (overlap_of(track, h, n_bins) == 0)
            continue;
        rivals.has_twin |= tracker->is_known[i] && track_matches(track, h, n_bins);
        if (lies_within(h, track, n_bins)) {
            rivals.n_within++;
            rivals.share_within += h->width / track->width;
        } else {
            rivals.overlay = h;
        }
    }
    return rivals;
}

/* A hump over several tracks is most often the same carriers, with a valley between them missed. */
static bool gives_way(const carrier_track *track, const hump *overlay, const band_spectrum *spectrum)
{
    const bool was_mismeasured = track->n_scans < YOUNG_SCANS && track->width > 0.55 * overlay->width;
    return was_mismeasured || track_check(track, spectrum).n_lost_edges > 0 ||
           track_is_buried(track, spectrum);
}

/* For a track that a recent scan did not see. */
static void question(const carrier_tracker *tracker, carrier_track *track, const band_scan *scan)
{
    const track_rivals rivals = rivals_of(tracker, track, scan);
    const track_change change = track_check(track, scan->spectrum);
    const bool has_stopped = change.has_faded && change.n_lost_edges > 0;
    const bool is_replaced = rivals.has_twin || rivals.share_within > RIDER_SHARE ||
                             (rivals.overlay && gives_way(track, rivals.overlay, scan->spectrum));
    const bool is_pedestal =
        rivals.n_within > 0 && is_like_passband(scan->spectrum->n_bins, track->centre, track->width);
    track->n_doubts = has_stopped || is_replaced || is_pedestal ? track->n_doubts + 1 : 0;
    const uint64_t now = tracker->history->n_steps;
    const bool is_interfered = rivals.n_within > 0 && track->n_scans > YOUNG_SCANS;
    if (change.is_evident && (is_interfered || now < track->seen_step + LONGEST_UNSEEN_STEPS))
        track->expiry_step = MAX(track->expiry_step, now + PATIENCE_AVERAGES * RECENT_STEPS);
}

/* Returns the hump's track, or NULL if it must wait or there is no room. The average of a carrier and the one
 * that it follows looks like a third. */
static carrier_track *start_track(carrier_tracker *tracker, const band_scan *scan, const hump *h,
                                  bool follows_another)
{
    if (tracker->n_tracks == SURVEY_MAX_CARRIERS)
        return NULL;
    const hump_onset onset = history_onset(tracker->history, scan->spectrum, h);
    const bool is_ripe = scan->is_last || onset.whole_step + RIPE_STEPS <= tracker->history->n_steps;
    const bool may_be_blend = follows_another && (onset.has_ended || (onset.has_changed && !scan->is_last));
    const bool may_be_splatter = h->shape == HUMP_SQUARE && onset.has_ended;
    if (!is_ripe || may_be_blend || may_be_splatter)
        return NULL;
    /* Where it overlaps the one before, the power says nothing of its start. */
    const uint64_t first_step =
        follows_another ? MAX(onset.first_step + 1, onset.whole_step) - 1 : onset.first_step;
    carrier_track *track = &tracker->tracks[tracker->n_tracks++];
    *track =
        (carrier_track){.id = tracker->next_id++, .first_step = first_step, .last_step = onset.last_step};
    see(tracker, track, scan, h);
    return track;
}

/* Drops the tracks that are given up, and sorts the rest, which are nearly in order. */
static void tidy(carrier_tracker *tracker)
{
    const uint64_t now = tracker->history->n_steps;
    long n_kept = 0;
    for (long i = 0; i < tracker->n_tracks; i++) {
        const carrier_track track = tracker->tracks[i];
        if (track.n_doubts >= MAX_DOUBTS || track.expiry_step < now) {
            for (long bin = lround(track.centre - track.width / 2);
                 bin < lround(track.centre + track.width / 2); bin++)
                *vacated_step_at(tracker, bin) = now;
            continue;
        }
        long place = n_kept++;
        for (; place > 0 && tracker->tracks[place - 1].centre > track.centre; place--)
            tracker->tracks[place] = tracker->tracks[place - 1];
        tracker->tracks[place] = track;
    }
    tracker->n_tracks = n_kept;
}

/* A hump within a track starts at once, while the track lives on for a few scans. If the hump was chance, no
 * packet is lost. */
static void admit_recent(carrier_tracker *tracker, const band_scan *scan, const hump *h, long n_old_tracks)
{
    const long n_bins = scan->spectrum->n_bins;
    bool follows_another = false;
    for (const carrier_track *track = tracker->tracks; track < tracker->tracks + n_old_tracks; track++) {
        if (overlap_of(track, h, n_bins) == 0)
            continue;
        if (!track->is_seen && !lies_within(h, track, n_bins) && !gives_way(track, h, scan->spectrum))
            return;
        follows_another |=
            h->width > track->width / 4 && !is_like_passband(n_bins, track->centre, track->width);
    }
    start_track(tracker, scan, h, follows_another);
}

void tracker_follow(carrier_tracker *tracker, const band_scan *scan)
{
    const long n_old_tracks = tracker->n_tracks;
    match(tracker, scan);
    for (long i = 0; i < n_old_tracks; i++) {
        carrier_track *track = &tracker->tracks[i];
        if (!track->is_seen)
            question(tracker, track, scan);
        if (track->n_doubts == 0)
            track->last_step = history_last_step(tracker->history, track);
    }
    for (long i = 0; i < scan->found->n_humps && tracker->n_tracks < SURVEY_MAX_CARRIERS; i++)
        if (!tracker->is_known[i])
            admit_recent(tracker, scan, &scan->found->humps[i], n_old_tracks);
    tidy(tracker);
}

/* Whether the average shows what is there now, and not a carrier that left or a tone that swept through. */
static bool is_current(const carrier_tracker *tracker, const band_scan *scan, const hump *h,
                       const band_spectrum *recent)
{
    for (long bin = lround(h->centre - 0.4 * h->width); bin < lround(h->centre + 0.4 * h->width); bin++)
        if (*vacated_step_at(tracker, bin) + scan->n_steps > tracker->history->n_steps + RECENT_STEPS)
            return false;
    carrier_track trial = {0};
    track_update(&trial, scan->spectrum, h, 1);
    const track_change change = track_check(&trial, recent);
    return !change.has_faded || change.n_lost_edges == 0;
}

/* Over a track, a long average is believed only when it shows that to be several carriers, or a passband. */
static void admit_faint(carrier_tracker *tracker, const band_scan *scan, const hump *h, long n_old_tracks)
{
    const long n_bins = scan->spectrum->n_bins;
    carrier_track *divided = NULL;
    for (carrier_track *track = tracker->tracks; track < tracker->tracks + n_old_tracks; track++) {
        if (overlap_of(track, h, n_bins) == 0)
            continue;
        if (track->is_seen || !lies_within(h, track, n_bins))
            return;
        const track_rivals rivals = rivals_of(tracker, track, scan);
        if (rivals.n_within > 1 && rivals.share_within > 0.6)
            divided = track;
        else if (rivals.share_within > RIDER_SHARE)
            return;
    }
    if (start_track(tracker, scan, h, false) && divided)
        divided->n_doubts = MAX_DOUBTS;
}

void tracker_review(carrier_tracker *tracker, const band_scan *scan, const band_spectrum *recent)
{
    const long n_old_tracks = tracker->n_tracks;
    match(tracker, scan);
    for (long i = 0; i < scan->found->n_humps && tracker->n_tracks < SURVEY_MAX_CARRIERS; i++) {
        const hump *h = &scan->found->humps[i];
        if (!tracker->is_known[i] && h->shape != HUMP_ROUND && h->width > LEAST_FAINT_BINS &&
            is_current(tracker, scan, h, recent))
            admit_faint(tracker, scan, h, n_old_tracks);
    }
    tidy(tracker);
}
