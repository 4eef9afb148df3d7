#include "measure/plot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "measure/plot_canvas.h"

/* In pixels. The plot grows beyond its least size to hold its legend and its bars. */
enum { LEAST_WIDTH = 900, LEFT = 80, RIGHT = 680, TOP = 72, LEAST_BOTTOM = 476, BELOW = 64 };
enum { LEGEND_LEFT = RIGHT + 28, KEY_REACH = 14, ERROR_CAP = 4, BAR_HEIGHT = 16, CHARACTER_WIDTH = 8 };
enum { BAR_VALUE_CHARACTERS = 10 };

static const char *const dashes[] = {"none", "6 3", "2 3", "10 3 2 3"};
static const char neutral_colour[] = "#555";

static bool can_show(const plot_axis *axis, double value)
{
    return isfinite(value) && (value > 0 || !axis->logarithmic);
}

static qcrx_status find_or_add_name(plot_names *names, const char *text, size_t *index)
{
    for (*index = 0; *index < names->count; ++*index)
        if (strcmp(names->texts[*index], text) == 0)
            return QCRX_OK;
    if (names->count == PLOT_MAX_NAMES)
        return FAIL(QCRX_ERR_ARGUMENT, "a plot holds at most %d curves or bars", PLOT_MAX_NAMES);
    names->texts[names->count] = strdup(text);
    if (!names->texts[names->count])
        return FAIL_OUT_OF_MEMORY();
    names->count++;
    return QCRX_OK;
}

static plot_series *find_or_add_series(plot *figure, plot_series wanted)
{
    for (size_t i = 0; i < figure->n_series; i++)
        if (figure->series[i].name == wanted.name && figure->series[i].variant == wanted.variant)
            return &figure->series[i];
    plot_series *grown = realloc(figure->series, (figure->n_series + 1) * sizeof *grown);
    if (!grown)
        return NULL;
    figure->series = grown;
    grown[figure->n_series] = wanted;
    return &grown[figure->n_series++];
}

qcrx_status plot_add(plot *figure, const char *name, const char *variant, plot_point point)
{
    plot_series wanted = {0};
    TRY(find_or_add_name(&figure->names, name, &wanted.name));
    TRY(find_or_add_name(&figure->variants, variant, &wanted.variant));
    if (!can_show(&figure->x, point.x) || !can_show(&figure->y, point.y))
        return QCRX_OK;
    plot_series *series = find_or_add_series(figure, wanted);
    plot_point *grown = series ? realloc(series->points, (series->n_points + 1) * sizeof *grown) : NULL;
    if (!grown)
        return FAIL_OUT_OF_MEMORY();
    if (point.y_low == point.y_high || !can_show(&figure->y, point.y_low) ||
        !can_show(&figure->y, point.y_high))
        point.y_low = point.y_high = point.y;
    series->points = grown;
    series->points[series->n_points++] = point;
    return QCRX_OK;
}

static int compare_x(const void *first, const void *second)
{
    const double a = ((const plot_point *)first)->x, b = ((const plot_point *)second)->x;
    return (a > b) - (a < b);
}

void plot_sort_by_x(plot *figure)
{
    for (size_t i = 0; i < figure->n_series; i++)
        qsort(figure->series[i].points, figure->series[i].n_points, sizeof(plot_point), compare_x);
}

void plot_free(plot *figure)
{
    for (size_t i = 0; i < figure->n_series; i++)
        free(figure->series[i].points);
    for (size_t i = 0; i < PLOT_MAX_NAMES; i++) {
        free(figure->names.texts[i]);
        free(figure->variants.texts[i]);
    }
    free(figure->series);
}

/* A lone variant needs no key. */
static size_t count_variant_keys(const plot *figure)
{
    return figure->variants.count > 1 ? figure->variants.count : 0;
}

static size_t text_width(const plot_names *names)
{
    size_t longest = 0;
    for (size_t i = 0; i < names->count; i++)
        longest = MAX(longest, strlen(names->texts[i]));
    return longest * CHARACTER_WIDTH;
}

/* Curves have their legend at the right. Bars have their names at the left. */
static plot_canvas lay_out(const plot *figure)
{
    const bool has_bars = figure->style == PLOT_BARS;
    const size_t n_names = figure->names.count, n_keys = count_variant_keys(figure);
    const size_t name_width = text_width(&figure->names),
                 key_width = n_keys ? text_width(&figure->variants) : 0;
    const size_t needed_height = has_bars ? n_names * (figure->variants.count * BAR_HEIGHT + CANVAS_MARGIN)
                                          : (n_names + n_keys + 1) * CANVAS_LINE_HEIGHT;
    const size_t bottom = MAX(LEAST_BOTTOM, TOP + needed_height);
    const size_t shift = has_bars ? MAX(name_width + 2 * (size_t)CANVAS_MARGIN, LEFT) - LEFT : 0;
    const size_t legend_width =
        KEY_REACH + 2 * CANVAS_MARGIN + (has_bars ? key_width : MAX(name_width, key_width));
    const size_t words_width = MAX(strlen(figure->title) * 4 / 3, strlen(figure->subtitle)) * CHARACTER_WIDTH;
    const size_t width = shift + MAX(LEGEND_LEFT + legend_width, LEFT + words_width);
    return (plot_canvas){
        .width = (int)MAX(LEAST_WIDTH, width),
        .height = (int)bottom + BELOW,
        .x = scale_between(figure->x.logarithmic, (double)(LEFT + shift), (double)(RIGHT + shift)),
        .y = scale_between(figure->y.logarithmic, (double)bottom, TOP),
    };
}

static void fit_axes(const plot *figure, plot_scale *x, plot_scale *y)
{
    const double room_for_value = (double)(BAR_VALUE_CHARACTERS * CHARACTER_WIDTH) / (RIGHT - LEFT);
    if (!y->logarithmic)
        scale_cover(y, 0);
    if (figure->style == PLOT_BARS)
        scale_cover(x, 0);
    for (size_t i = 0; i < figure->n_series; i++)
        for (size_t j = 0; j < figure->series[i].n_points; j++) {
            const plot_point *point = &figure->series[i].points[j];
            scale_cover(x, figure->style == PLOT_BARS ? point->x * (1 + room_for_value) : point->x);
            scale_cover(y, point->y_low);
            scale_cover(y, point->y_high);
        }
    scale_end_on_ticks(x);
    scale_end_on_ticks(y);
}

static const char *colour_of(size_t index)
{
    return canvas_colours[index % CANVAS_COLOURS];
}

static double key_x(const plot_canvas *canvas)
{
    return canvas->x.last_pixel + (LEGEND_LEFT - RIGHT);
}

/* Writes the words of a line of the legend, and returns where that lies. */
static double draw_key_text(const plot_canvas *canvas, size_t line, const char *text)
{
    const double y = (double)(TOP + CANVAS_MARGIN + line * CANVAS_LINE_HEIGHT);
    canvas_text(canvas, key_x(canvas) + KEY_REACH + CANVAS_MARGIN, y, "dy='0.35em'", text);
    return y;
}

static void draw_bar(const plot_canvas *canvas, double from, double to, double y, size_t variant)
{
    fprintf(canvas->file, "<path d='M%.1f %.1fH%.1f' stroke='%s' stroke-width='%d'/>\n", from, y, to,
            colour_of(variant), BAR_HEIGHT - 1);
}

static double group_y(const plot_canvas *canvas, const plot *figure, size_t name)
{
    return TOP + (canvas->y.first_pixel - TOP) * ((double)name + 0.5) / (double)figure->names.count;
}

static void draw_bars(const plot_canvas *canvas, const plot *figure)
{
    for (size_t i = 0; i < figure->names.count; i++)
        canvas_text(canvas, canvas->x.first_pixel - CANVAS_MARGIN, group_y(canvas, figure, i),
                    "text-anchor='end' dy='0.35em'", figure->names.texts[i]);
    for (size_t i = 0; i < figure->n_series; i++) {
        const plot_series *series = &figure->series[i];
        const double place = (double)series->variant - 0.5 * (double)(figure->variants.count - 1);
        const double y = group_y(canvas, figure, series->name) + place * BAR_HEIGHT;
        const double end = scale_pixel(&canvas->x, series->points[0].x);
        draw_bar(canvas, scale_pixel(&canvas->x, 0), end, y, series->variant);
        char value[PLOT_TEXT_BYTES];
        snprintf(value, sizeof value, series->points[0].x < 100 ? "%.3g" : "%.0f", series->points[0].x);
        canvas_text(canvas, end + 0.5 * CANVAS_MARGIN, y, "dy='0.35em'", value);
    }
    for (size_t i = 0; i < count_variant_keys(figure); i++)
        draw_bar(canvas, key_x(canvas) - KEY_REACH, key_x(canvas) + KEY_REACH,
                 draw_key_text(canvas, i, figure->variants.texts[i]), i);
}

typedef struct {
    const char *colour, *dash, *fill;
    bool is_square;
} pen;

/* Once the colours run out, they repeat with square marks. */
static pen pen_of(const char *colour, size_t name, size_t variant)
{
    const char *const fills[] = {colour, "white", "#bbb"};
    return (pen){colour, dashes[variant % COUNT_OF(dashes)], fills[variant % COUNT_OF(fills)],
                 name / CANVAS_COLOURS % 2 == 1};
}

static void draw_mark(const plot_canvas *canvas, const pen *with, double x, double y)
{
    fprintf(canvas->file, "<rect x='%.1f' y='%.1f' width='7' height='7' rx='%s' stroke='%s' fill='%s'/>\n",
            x - 3.5, y - 3.5, with->is_square ? "0" : "3.5", with->colour, with->fill);
}

static void begin_line(const plot_canvas *canvas, const pen *with)
{
    fprintf(canvas->file, "<path fill='none' stroke='%s' stroke-width='2' stroke-dasharray='%s' d='",
            with->colour, with->dash);
}

static void draw_curve(const plot_canvas *canvas, const plot *figure, const plot_series *series)
{
    const plot_scale *x = &canvas->x, *y = &canvas->y;
    const pen with = pen_of(colour_of(series->name), series->name, series->variant);
    if (figure->style == PLOT_LINES) {
        begin_line(canvas, &with);
        for (size_t i = 0; i < series->n_points; i++)
            fprintf(canvas->file, "%c%.1f %.1f", i ? 'L' : 'M', scale_pixel(x, series->points[i].x),
                    scale_pixel(y, series->points[i].y));
        fputs("'/>\n", canvas->file);
    }
    for (const plot_point *point = series->points; point < series->points + series->n_points; point++) {
        if (point->y_low < point->y_high)
            fprintf(canvas->file, "<path fill='none' stroke='%s' d='M%.1f %.1fh%dh%dV%.1fh%dh%d'/>\n",
                    with.colour, scale_pixel(x, point->x) - ERROR_CAP, scale_pixel(y, point->y_low),
                    2 * ERROR_CAP, -ERROR_CAP, scale_pixel(y, point->y_high), -ERROR_CAP, 2 * ERROR_CAP);
        draw_mark(canvas, &with, scale_pixel(x, point->x), scale_pixel(y, point->y));
    }
}

static void draw_curve_key(const plot_canvas *canvas, const plot *figure, pen with, double y)
{
    if (figure->style == PLOT_LINES) {
        begin_line(canvas, &with);
        fprintf(canvas->file, "M%.1f %.1fh%d'/>\n", key_x(canvas) - KEY_REACH, y, 2 * KEY_REACH);
    }
    draw_mark(canvas, &with, key_x(canvas), y);
}

static void draw_curves(const plot_canvas *canvas, const plot *figure)
{
    const size_t n_names = figure->names.count;
    for (size_t i = 0; i < figure->n_series; i++)
        draw_curve(canvas, figure, &figure->series[i]);
    for (size_t i = 0; i < n_names; i++)
        draw_curve_key(canvas, figure, pen_of(colour_of(i), i, 0),
                       draw_key_text(canvas, i, figure->names.texts[i]));
    for (size_t i = 0; i < count_variant_keys(figure); i++)
        draw_curve_key(canvas, figure, pen_of(neutral_colour, 0, i),
                       draw_key_text(canvas, n_names + 1 + i, figure->variants.texts[i]));
}

qcrx_status plot_write(const plot *figure, const char *path)
{
    const bool has_bars = figure->style == PLOT_BARS;
    const canvas_words words = {figure->title, figure->subtitle, figure->x.label,
                                has_bars ? NULL : figure->y.label};
    plot_canvas canvas = lay_out(figure);
    fit_axes(figure, &canvas.x, &canvas.y);
    TRY(canvas_begin(&canvas, path, &words));
    (has_bars ? draw_bars : draw_curves)(&canvas, figure);
    return canvas_end(&canvas, path);
}
