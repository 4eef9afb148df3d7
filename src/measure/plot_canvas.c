#include "measure/plot_canvas.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arith.h"
#include "base/error.h"
#include "base/text.h"

enum { MAX_LINEAR_TICKS = 10, MAX_FINELY_LABELLED_DECADES = 2 };
enum { TITLE_Y = 28 }; /* In pixels. */

static const double ROUNDING = 1e-9; /* Of a step. */

/* Okabe and Ito's, which colour-blind readers can tell apart. */
const char *const canvas_colours[CANVAS_COLOURS] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                    "#e69f00", "#56b4e9", "#000000", "#8c8c8c"};

plot_scale scale_between(bool logarithmic, double first_pixel, double last_pixel)
{
    return (plot_scale){logarithmic, INFINITY, -INFINITY, 0, first_pixel, last_pixel};
}

void scale_cover(plot_scale *axis, double value)
{
    const double place = axis->logarithmic ? log10(value) : value;
    axis->low = fmin(axis->low, place);
    axis->high = fmax(axis->high, place);
}

/* The "nice numbers" rule for ticks: 1, 2 or 5 times a power of ten. */
static double round_step(double least)
{
    const double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

void scale_choose_step(plot_scale *axis)
{
    const double span = axis->high > axis->low ? axis->high - axis->low : 1;
    axis->step = axis->logarithmic ? 1 : round_step(span / MAX_LINEAR_TICKS);
}

void scale_end_on_ticks(plot_scale *axis)
{
    if (axis->low > axis->high)
        axis->low = axis->high = 0;
    scale_choose_step(axis);
    axis->low = axis->step * floor(axis->low / axis->step + ROUNDING);
    axis->high = axis->step * ceil(axis->high / axis->step - ROUNDING);
    if (axis->high <= axis->low) {
        axis->low -= axis->step;
        axis->high += axis->logarithmic ? 0 : axis->step;
    }
}

double scale_pixel(const plot_scale *axis, double value)
{
    const double place = axis->logarithmic ? log10(value) : value;
    return axis->first_pixel +
           (axis->last_pixel - axis->first_pixel) * (place - axis->low) / (axis->high - axis->low);
}

/* Bytes past ASCII become '?', as a file name need not be UTF-8. */
void canvas_text(const plot_canvas *canvas, double x, double y, const char *attributes, const char *text)
{
    fprintf(canvas->file, "<text x='%.1f' y='%.1f' %s>", x, y, attributes);
    for (const char *c = text; *c; c++)
        if (strchr("<>&", *c))
            fprintf(canvas->file, "&#%d;", *c);
        else
            fputc(*c >= ' ' && *c <= '~' ? *c : '?', canvas->file);
    fputs("</text>\n", canvas->file);
}

static void draw_grid_line(const plot_canvas *canvas, const plot_scale *axis, double value,
                           const char *colour)
{
    if (axis == &canvas->x)
        fprintf(canvas->file, "<path d='M%.1f %.0fV%.0f' stroke='%s'/>\n", scale_pixel(axis, value),
                canvas->y.last_pixel, canvas->y.first_pixel, colour);
    else
        fprintf(canvas->file, "<path d='M%.0f %.1fH%.0f' stroke='%s'/>\n", canvas->x.first_pixel,
                scale_pixel(axis, value), canvas->x.last_pixel, colour);
}

static void draw_tick_label(const plot_canvas *canvas, const plot_scale *axis, double value)
{
    char label[PLOT_TEXT_BYTES];
    if (axis->logarithmic && axis->high - axis->low > MAX_FINELY_LABELLED_DECADES && axis->high <= 0 &&
        value < 1)
        snprintf(label, sizeof label, "1e%ld", lround(log10(value)));
    else
        snprintf(label, sizeof label, "%.10g", value);
    if (axis == &canvas->x)
        canvas_text(canvas, scale_pixel(axis, value), canvas->y.first_pixel + CANVAS_LINE_HEIGHT,
                    "text-anchor='middle'", label);
    else
        canvas_text(canvas, canvas->x.first_pixel - CANVAS_MARGIN, scale_pixel(axis, value),
                    "text-anchor='end' dy='0.35em'", label);
}

static void draw_ticks(const plot_canvas *canvas, const plot_scale *axis)
{
    const long first = (long)ceil(axis->low / axis->step - ROUNDING),
               last = (long)floor(axis->high / axis->step + ROUNDING);
    for (long tick = first; tick <= last; tick++) {
        const double value = axis->logarithmic ? pow(10, (double)tick) : (double)tick * axis->step;
        for (int multiple = 2; axis->logarithmic && tick < last && multiple < 10; multiple++) {
            draw_grid_line(canvas, axis, multiple * value, "#f0f0f0");
            if (last - first <= MAX_FINELY_LABELLED_DECADES && (multiple == 2 || multiple == 5))
                draw_tick_label(canvas, axis, multiple * value);
        }
        draw_grid_line(canvas, axis, value, "#d0d0d0");
        draw_tick_label(canvas, axis, value);
    }
}

static qcrx_status open_plot(FILE **file, const char *path, const char *mode)
{
    if (strcmp(path, "-") == 0)
        return FAIL(QCRX_ERR_ARGUMENT, "a plot needs a file, as the results take stdout");
    static const char *const other_formats[] = {".png", ".pdf", ".jpg", ".jpeg", ".eps"};
    for (size_t i = 0; i < COUNT_OF(other_formats); i++)
        if (text_ends_with(path, other_formats[i]))
            return FAIL(QCRX_ERR_ARGUMENT, "%s: a plot is drawn as SVG, so name it FILE.svg", path);
    *file = fopen(path, mode);
    return *file ? QCRX_OK : FAIL(QCRX_ERR_ARGUMENT, "cannot create %s: %s", path, strerror(errno));
}

qcrx_status plot_check_path(const char *path)
{
    struct stat info;
    const bool exists = lstat(path, &info) == 0;
    FILE *file;
    TRY(open_plot(&file, path, "a"));
    fclose(file);
    if (!exists)
        remove(path);
    return QCRX_OK;
}

qcrx_status canvas_begin(plot_canvas *canvas, const char *path, const canvas_words *words)
{
    TRY(open_plot(&canvas->file, path, "w"));
    const double left = canvas->x.first_pixel, right = canvas->x.last_pixel;
    const double bottom = canvas->y.first_pixel, top = canvas->y.last_pixel;
    fprintf(canvas->file,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='sans-serif' font-size='13'>\n<rect width='100%%' height='100%%' fill='white'/>\n",
            canvas->width, canvas->height, canvas->width, canvas->height);
    canvas_text(canvas, left, TITLE_Y, "font-size='17' font-weight='bold'", words->title);
    canvas_text(canvas, left, TITLE_Y + CANVAS_LINE_HEIGHT, "fill='#555'", words->subtitle);
    draw_ticks(canvas, &canvas->x);
    canvas_text(canvas, 0.5 * (left + right), bottom + 2 * CANVAS_LINE_HEIGHT, "text-anchor='middle'",
                words->x_label);
    if (words->y_label) {
        draw_ticks(canvas, &canvas->y);
        canvas_text(canvas, -0.5 * (top + bottom), CANVAS_LINE_HEIGHT,
                    "text-anchor='middle' transform='rotate(-90)'", words->y_label);
    }
    fprintf(canvas->file, "<path d='M%.0f %.0fV%.0fH%.0f' fill='none' stroke='#333'/>\n", left, top, bottom,
            right);
    return QCRX_OK;
}

qcrx_status canvas_end(plot_canvas *canvas, const char *path)
{
    fputs("</svg>\n", canvas->file);
    const bool failed = ferror(canvas->file);
    if (fclose(canvas->file) != 0 || failed)
        return FAIL(QCRX_ERR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
    return QCRX_OK;
}
