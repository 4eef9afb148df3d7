/* What one spectrum shows of a signal. Places and widths are in bins, and levels are the spectrum's. */
#pragma once

#include "rx/band/survey/edge_fit.h"
#include "rx/band/survey/staircase.h"
#include "rx/band/survey/survey.h"

enum { LOWER, UPPER, N_SIDES };

typedef enum {
    HUMP_ROUND,   /* FM, unshaped pulses, a carrier under a strong echo; or else a side lobe, or ripple. */
    HUMP_SQUARE,  /* More like a carrier than not. */
    HUMP_CARRIER, /* Beyond doubt. */
} hump_shape;

typedef struct {
    long run;         /* The hump's outermost. */
    level_run valley; /* The lowest close by. */
    double flank_end; /* Where something else begins, or a width away. */
    bool ends_in_rise;
    edge_fit edge;
} hump_side;

typedef struct {
    double centre, width, rolloff;
    double top, base; /* The base is the higher of its two feet. */
    double noise;
    hump_shape shape;
    hump_side sides[N_SIDES];
} hump;

typedef struct {
    hump *humps; /* By their centres, within one turn of the spectrum. */
    long n_humps, capacity;
    long *indices; /* Work space. */
} hump_list;

static inline int direction_of(int side)
{
    return side == UPPER ? 1 : -1;
}

/* The list repeats, as the spectrum does. The index may be up to a whole turn below 0. */
static inline hump *hump_at(const hump_list *list, long index)
{
    return &list->humps[(index + list->n_humps) % list->n_humps];
}

static inline bool is_like_passband(long n_bins, double centre, double width)
{
    return may_be_passband(frequency_of_place(n_bins, centre), width / (double)n_bins);
}

void hump_list_lay_out(hump_list *list, size_t n_bins, arena *memory);

/* Keeps the order, and does nothing if the list is full. */
void hump_list_insert(hump_list *list, const hump *h);

/* Follows the staircase outwards from `run`, the last of a hump with this top and width. Fits nothing. */
hump_side walk_flank(const staircase *stairs, long run, int direction, double top, double width);

/* Whether an edge that was fitted is more than chance. */
bool edge_is_real(const hump_side *side, double width);
