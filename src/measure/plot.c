#include "measure/plot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "measure/plot_canvas.h"

/* In pixels. */
enum { WIDTH = 900, HEIGHT = 540, LEFT = 80, RIGHT = 680, TOP = 72, BOTTOM = 476 };
enum { LEGEND_LEFT = RIGHT + 24, BAR_CAP = 4 };

static bool can_show(const plot_axis *axis, double value)
{
    return isfinite(value) && (value > 0 || !axis->logarithmic);
}

qcrx_status plot_add(plot *figure, const char *series_name, plot_point point)
{
    if (!can_show(&figure->x, point.x) || !can_show(&figure->y, point.y))
        return QCRX_OK;
    size_t index = 0;
    while (index < figure->n_series &&
           strncmp(figure->series[index].name, series_name, PLOT_TEXT_BYTES - 1) != 0)
        index++;
    if (index == PLOT_MAX_SERIES)
        return FAIL(QCRX_ERR_ARGUMENT, "a plot holds at most %d curves", PLOT_MAX_SERIES);

    plot_series *series = &figure->series[index];
    plot_point *grown = realloc(series->points, (series->n_points + 1) * sizeof *grown);
    if (!grown)
        return FAIL_OUT_OF_MEMORY();
    if (point.y_low == point.y_high || !can_show(&figure->y, point.y_low))
        point.y_low = point.y_high = point.y;
    series->points = grown;
    series->points[series->n_points++] = point;
    snprintf(series->name, sizeof series->name, "%s", series_name);
    figure->n_series = MAX(figure->n_series, index + 1);
    return QCRX_OK;
}

void plot_free(plot *figure)
{
    for (size_t i = 0; i < figure->n_series; i++)
        free(figure->series[i].points);
}

static void fit_axes(const plot *figure, plot_scale *x, plot_scale *y)
{
    *x = scale_between(figure->x.logarithmic, LEFT, RIGHT);
    *y = scale_between(figure->y.logarithmic, BOTTOM, TOP);
    if (!y->logarithmic)
        scale_cover(y, 0);
    if (figure->style == PLOT_BARS)
        scale_cover(x, 0);
    for (const plot_series *series = figure->series; series < figure->series + figure->n_series; series++)
        for (const plot_point *point = series->points; point < series->points + series->n_points; point++) {
            scale_cover(x, point->x);
            scale_cover(y, point->y_low);
            scale_cover(y, point->y_high);
        }
    scale_end_on_ticks(x);
    scale_end_on_ticks(y);
}

static void draw_bar(const plot_canvas *canvas, const plot *figure, size_t index)
{
    const plot_scale *x = &canvas->x;
    const plot_series *series = &figure->series[index];
    const double middle = TOP + (BOTTOM - TOP) * ((double)index + 0.5) / (double)figure->n_series;
    const double end = scale_pixel(x, series->points[0].x);
    fprintf(canvas->file, "<path d='M%.1f %.1fH%.1f' stroke='%s' stroke-width='%d'/>\n", scale_pixel(x, 0),
            middle, end, canvas_colours[0], CANVAS_LINE_HEIGHT);
    char label[2 * PLOT_TEXT_BYTES];
    snprintf(label, sizeof label, "%s: %.3g", series->name, series->points[0].x);
    canvas_text(canvas, end + CANVAS_MARGIN, middle, "dy='0.35em'", label);
}

/* Once the colours run out, they repeat, dashed. */
static void draw_series(const plot_canvas *canvas, const plot *figure, size_t index)
{
    const plot_scale *x = &canvas->x, *y = &canvas->y;
    const plot_series *series = &figure->series[index];
    const char *colour = canvas_colours[index % CANVAS_COLOURS];
    const double legend_y = (double)(TOP + CANVAS_MARGIN + index * CANVAS_LINE_HEIGHT);
    fprintf(canvas->file, "<g stroke='%s' fill='%s'>\n", colour, index < CANVAS_COLOURS ? colour : "white");
    if (figure->style == PLOT_LINES) {
        fprintf(canvas->file, "<path fill='none' stroke-width='2'%s d='M%d %.1fh%d",
                index < CANVAS_COLOURS ? "" : " stroke-dasharray='6 3'", LEGEND_LEFT - CANVAS_MARGIN,
                legend_y, 2 * CANVAS_MARGIN);
        for (size_t i = 0; i < series->n_points; i++)
            fprintf(canvas->file, "%c%.1f %.1f", i ? 'L' : 'M', scale_pixel(x, series->points[i].x),
                    scale_pixel(y, series->points[i].y));
        fputs("'/>\n", canvas->file);
    }
    for (const plot_point *point = series->points; point < series->points + series->n_points; point++) {
        if (point->y_low < point->y_high)
            fprintf(canvas->file, "<path fill='none' d='M%.1f %.1fh%dh%dV%.1fh%dh%d'/>\n",
                    scale_pixel(x, point->x) - BAR_CAP, scale_pixel(y, point->y_low), 2 * BAR_CAP, -BAR_CAP,
                    scale_pixel(y, point->y_high), -BAR_CAP, 2 * BAR_CAP);
        fprintf(canvas->file, "<circle cx='%.1f' cy='%.1f' r='3'/>\n", scale_pixel(x, point->x),
                scale_pixel(y, point->y));
    }
    fprintf(canvas->file, "<circle cx='%d' cy='%.1f' r='3'/>\n</g>\n", LEGEND_LEFT, legend_y);
    canvas_text(canvas, LEGEND_LEFT + 2 * CANVAS_MARGIN, legend_y, "dy='0.35em'", series->name);
}

qcrx_status plot_write(const plot *figure, const char *path)
{
    const bool has_bars = figure->style == PLOT_BARS;
    const canvas_words words = {figure->title, figure->subtitle, figure->x.label,
                                has_bars ? NULL : figure->y.label};
    plot_canvas canvas = {.width = WIDTH, .height = HEIGHT};
    fit_axes(figure, &canvas.x, &canvas.y);
    TRY(canvas_begin(&canvas, path, &words));
    for (size_t i = 0; i < figure->n_series; i++)
        (has_bars ? draw_bar : draw_series)(&canvas, figure, i);
    return canvas_end(&canvas, path);
}
