/* Which of a band's bins a subband takes, and where it puts them. The host and the card share this. */
#pragma once

#include "base/arith.h"
#include "rx/band/grid.h"

/* The taper is the running sum of a Kaiser window. At this width, the impulse response ends within the
 * margin. */
enum { TAPER_BINS = 2 * BAND_MARGIN_PARTS };

typedef struct {
    int n_bins;
    int centre_bin, mixer_bin; /* Of the band: the middle of those taken, and the one that becomes bin 0. */
} subband_shape;

HOST_DEVICE int shape_hop_outputs(subband_shape shape)
{
    return shape.n_bins - 2 * (shape.n_bins / BAND_MARGIN_PARTS);
}

/* How far up the taper the subband's bin `index` lies, counting from its lowest. The whole band has no edges.
 */
HOST_DEVICE int taper_depth(subband_shape shape, int n_band_bins, int index)
{
    return shape.n_bins == n_band_bins ? (int)TAPER_BINS
                                       : MIN(MIN(index, shape.n_bins - 1 - index), (int)TAPER_BINS);
}

HOST_DEVICE int wrapped_bin(int bin, int n_bins)
{
    const int rest = bin % n_bins;
    return rest < 0 ? rest + n_bins : rest;
}
