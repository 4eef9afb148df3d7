/* A plot as an SVG file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "qcrx/status.h"

enum { PLOT_MAX_NAMES = 256, PLOT_TEXT_BYTES = 256 };

typedef struct {
    const char *label;
    bool logarithmic;
} plot_axis;

typedef struct {
    double x, y;
    double y_low, y_high; /* An error bar, if they differ. */
} plot_point;

/* A series has a name, such as a code, and is one variant of it, such as a card. Curves take their colour
 * from the name, and their dashes and marks from the variant. Bars are grouped by name, and coloured by
 * variant. */
typedef struct {
    size_t name, variant; /* Places in the plot's lists. */
    plot_point *points;
    size_t n_points;
} plot_series;

typedef struct {
    char *texts[PLOT_MAX_NAMES];
    size_t count;
} plot_names;

typedef enum {
    PLOT_LINES,
    PLOT_POINTS,
    PLOT_BARS, /* A bar for each series, as long as its first x. There is no y axis. */
} plot_style;

/* Start from zeros, with the words and the axes filled in. */
typedef struct {
    char title[PLOT_TEXT_BYTES], subtitle[PLOT_TEXT_BYTES];
    plot_axis x, y;
    plot_style style;
    plot_names names, variants;
    plot_series *series;
    size_t n_series;
} plot;

/* Adds to that series, starting it if need be. Leaves out a point that the axes cannot show. */
qcrx_status plot_add(plot *figure, const char *name, const char *variant, plot_point point);
void plot_sort_by_x(plot *figure); /* Otherwise lines join the points in the order added. */

/* Fails now, rather than after a long run, if the file could not be written. */
qcrx_status plot_check_path(const char *path);

qcrx_status plot_write(const plot *figure, const char *path);
void plot_free(plot *figure);
