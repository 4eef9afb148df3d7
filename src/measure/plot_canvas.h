/* What every kind of plot has: the SVG file, the titles, the axes and the colours. */
#pragma once

#include <stdio.h>

#include "measure/plot.h"

enum { CANVAS_LINE_HEIGHT = 22, CANVAS_MARGIN = 10, CANVAS_COLOURS = 8 };

extern const char *const canvas_colours[CANVAS_COLOURS];

/* An axis as drawn. On a logarithmic one, low, high and step are exponents. */
typedef struct {
    bool logarithmic;
    double low, high, step;
    double first_pixel, last_pixel;
} plot_scale;

plot_scale scale_between(bool logarithmic, double first_pixel,
                         double last_pixel); /* It covers nothing yet. */
void scale_cover(plot_scale *axis, double value);
void scale_choose_step(plot_scale *axis);  /* Keeps its ends. */
void scale_end_on_ticks(plot_scale *axis); /* Chooses the step too. */
double scale_pixel(const plot_scale *axis, double value);

typedef struct {
    FILE *file;
    int width, height;
    plot_scale x, y;
} plot_canvas;

typedef struct {
    const char *title, *subtitle;
    const char *x_label, *y_label; /* With no y label there is no y axis. */
} canvas_words;

/* Opens the file of a canvas whose other fields are filled in, and draws the words and the axes. */
qcrx_status canvas_begin(plot_canvas *canvas, const char *path, const canvas_words *words);
qcrx_status canvas_end(plot_canvas *canvas, const char *path);

void canvas_text(const plot_canvas *canvas, double x, double y, const char *attributes, const char *text);
