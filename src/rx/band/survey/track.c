#include "rx/band/survey/track.h"

enum { N_QUARTERS = 4 };

static const double QUARTER_WIDTHS = 0.2; /* The four leave out the roll-off. */
static const double LEAST_DEVIATIONS = 3.5;
static const double MEMORY_SCANS = 12, DRIFT_MEMORY_SCANS = 3;

bool track_matches(const carrier_track *track, const hump *h, long n_bins)
{
    const double clarity = sqrt(fmin(h->sides[LOWER].edge.over_flat, h->sides[UPPER].edge.over_flat));
    const double roundness = (h->rolloff + track->rolloff) / 2; /* FM is as wide as it is loud. */
    const double tolerance = 0.14 + 1 / clarity + 1 / track->width + fmax(roundness - 0.45, 0);
    return fabs(places_apart(n_bins, track->centre, h->centre)) < fmin(tolerance, 0.5) * track->width &&
           fabs(log(h->width / track->width)) < tolerance;
}

/* Also writes each drop's standard deviation. */
static track_profile profile_of(const carrier_track *track, const band_spectrum *spectrum,
                                double deviations[N_SIDES])
{
    const double quarter = QUARTER_WIDTHS * track->width, start = track->centre - 2 * quarter;
    double level = INFINITY;
    for (int i = 0; i < N_QUARTERS; i++)
        level = fmin(level, spectrum_level(spectrum, start + i * quarter, start + (i + 1) * quarter));
    const double variance = spectrum_variance(spectrum, track->centre, track->centre + quarter);
    track_profile profile = {.log_power = log(level * spectrum->unit),
                             .log_share = log(level / spectrum->quietest)};
    for (int side = 0; side < N_SIDES; side++) {
        const double edge = track->centre + direction_of(side) * track->width / 2;
        const double end = edge + direction_of(side) * track->flank_bins[side];
        profile.drops[side] = log(level / spectrum_level(spectrum, edge, end));
        deviations[side] = sqrt(variance + spectrum_variance(spectrum, edge, end));
    }
    return profile;
}

static void blend(double *mean, double value, double share)
{
    *mean += share * (value - *mean);
}

void track_update(carrier_track *track, const band_spectrum *spectrum, const hump *h, double n_scans)
{
    const double turn = (double)spectrum->n_bins;
    const double share = n_scans / (fmin(track->n_scans, MEMORY_SCANS) + n_scans);
    const double drift_share = n_scans / (fmin(track->n_scans, DRIFT_MEMORY_SCANS) + n_scans);
    track->n_scans += n_scans;
    track->centre += drift_share * places_apart(spectrum->n_bins, track->centre, h->centre);
    track->centre -= turn * floor((track->centre - 0.5) / turn);
    blend(&track->width, h->width, share);
    blend(&track->rolloff, h->rolloff, share);
    blend(&track->esn0, fmax(h->top / h->noise - 1, 0.01), share);
    for (int side = 0; side < N_SIDES; side++) {
        const double flank_bins = fabs(h->sides[side].flank_end - h->centre) - h->width / 2;
        const double usable_bins = fmax(fmin(flank_bins, h->width / 2), 1);
        /* It gives way at once to a neighbour that starts. */
        blend(&track->flank_bins[side], usable_bins, usable_bins < track->flank_bins[side] ? 1 : share);
    }
    double deviations[N_SIDES];
    const track_profile profile = profile_of(track, spectrum, deviations);
    blend(&track->profile.log_power, profile.log_power, share);
    blend(&track->profile.log_share, profile.log_share, share);
    for (int side = 0; side < N_SIDES; side++)
        blend(&track->profile.drops[side], profile.drops[side], share);
}

/* A change counts if it goes half the way to no carrier, and is more than chance. */
track_change track_check(const carrier_track *track, const band_spectrum *spectrum)
{
    const double half_way = log1p(track->esn0) / 2;
    double deviations[N_SIDES];
    const track_profile now = profile_of(track, spectrum, deviations), *usual = &track->profile;
    const double fade = fmax(usual->log_power - now.log_power, usual->log_share - now.log_share);
    track_change change = {.has_faded = fade > fmin(half_way, 1), .is_evident = true};
    for (int side = 0; side < N_SIDES; side++) {
        /* Where a stronger neighbour hides the drop, any change may be this carrier's end. */
        const double loss = usual->drops[side] - now.drops[side];
        const double least = fmin(half_way, fmax(usual->drops[side] / 2, 0.2));
        change.n_lost_edges +=
            (usual->drops[side] > 0 ? loss : fabs(loss)) > fmax(least, LEAST_DEVIATIONS * deviations[side]);
        change.is_evident &= now.drops[side] > 1.5 * deviations[side];
    }
    return change;
}

bool track_is_buried(const carrier_track *track, const band_spectrum *spectrum)
{
    const double reach = 2 * QUARTER_WIDTHS * track->width, depth = track->esn0 / (1 + track->esn0);
    const double top = spectrum_level(spectrum, track->centre - reach, track->centre + reach);
    /* The outer half of a raised cosine has 0.18 of its height, and more where it is blurred into the next.
     */
    const double length = edge_bins(fmin(track->rolloff, 0.35), track->width),
                 blur = edge_bins(0, 0) / length;
    const double expected = 1 - depth * (0.82 - 0.4 * blur);
    for (int side = 0; side < N_SIDES; side++) {
        const double edge = track->centre + direction_of(side) * track->width / 2;
        const double end = edge + direction_of(side) * length / 2;
        const double deviation = sqrt(spectrum_variance(spectrum, edge, end));
        const double share = spectrum_level(spectrum, edge, end) / top;
        if (share > expected + fmax(depth / 4, LEAST_DEVIATIONS * deviation) && share < 1.5)
            return true;
    }
    return false;
}
