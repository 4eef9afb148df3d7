#include "measure/spectrum_plot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "measure/plot_canvas.h"

/* In pixels. The labels stand upright between the titles and the spectrum, with leaders below them. */
enum {
    LEFT = 80,
    LEAST_AXIS_WIDTH = 780,
    RIGHT_MARGIN = 40,
    TITLES_HEIGHT = 64,
    AXIS_HEIGHT = 300,
    FOOT_HEIGHT = 64
};
enum { LABEL_PITCH = 15, LABEL_FONT_SIZE = 12, LEADER_HEIGHT = 28, POINTS_PER_PIXEL = 2 };
static const double CHARACTER_WIDTH = 6.8;

static const double LEAST_RANGE_DB = 10, GREATEST_RANGE_DB = 80;

typedef struct {
    const spectrum_plot *figure;
    plot_canvas canvas;
    double unit_hz;
} drawing;

static double x_of(const drawing *self, double offset_hz)
{
    const plot_scale *x = &self->canvas.x;
    const double place = scale_pixel(x, (self->figure->centre_hz + offset_hz) / self->unit_hz);
    return fmax(x->first_pixel, fmin(place, x->last_pixel));
}

static void fit_levels(const spectrum_plot *figure, plot_scale *y)
{
    for (size_t i = 0; figure->levels_db && i < figure->n_bins; i++)
        scale_cover(y, fminf(figure->levels_db[i], 1000));
    y->high = figure->levels_db ? y->high : 0;
    y->low = fmin(fmax(y->low, y->high - GREATEST_RANGE_DB), y->high - LEAST_RANGE_DB);
    scale_end_on_ticks(y);
}

/* It grows wider if the labels need that. */
static drawing lay_out(const spectrum_plot *figure)
{
    size_t n_characters = 0;
    for (size_t i = 0; i < figure->n_carriers; i++)
        n_characters = MAX(n_characters, strlen(figure->carriers[i].label));
    const int top = TITLES_HEIGHT + (int)(CHARACTER_WIDTH * (double)n_characters) + LEADER_HEIGHT;
    const int right = LEFT + MAX(LEAST_AXIS_WIDTH, LABEL_PITCH * (int)figure->n_carriers);
    drawing self = {.figure = figure,
                    .canvas = {.width = right + RIGHT_MARGIN,
                               .height = top + AXIS_HEIGHT + FOOT_HEIGHT,
                               .x = scale_between(false, LEFT, right),
                               .y = scale_between(false, top + AXIS_HEIGHT, top)},
                    .unit_hz = figure->centre_hz != 0 || figure->sample_rate_hz > 2e6 ? 1e6 : 1e3};
    scale_cover(&self.canvas.x, (figure->centre_hz - figure->sample_rate_hz / 2) / self.unit_hz);
    scale_cover(&self.canvas.x, (figure->centre_hz + figure->sample_rate_hz / 2) / self.unit_hz);
    scale_choose_step(&self.canvas.x);
    fit_levels(figure, &self.canvas.y);
    return self;
}

/* As near to their carriers as they can be, a pitch apart. Less that pitch for each label before it, the
 * places must not fall, so this is an isotonic regression, by pooling adjacent violators. */
static void place_labels(const drawing *self, double *places)
{
    const size_t n_labels = self->figure->n_carriers;
    for (size_t end = 1; end <= n_labels; end++) {
        size_t first = end - 1;
        double sum = x_of(self, self->figure->carriers[first].centre_hz) - (double)(LABEL_PITCH * first);
        while (first > 0 && places[first - 1] > sum / (double)(end - first))
            sum += places[--first];
        for (size_t i = first; i < end; i++)
            places[i] = sum / (double)(end - first);
    }
    const double last = self->canvas.x.last_pixel - LABEL_PITCH * ((double)n_labels - 1);
    for (size_t i = 0; i < n_labels; i++)
        places[i] = fmax(LEFT, fmin(places[i], last)) + (double)(LABEL_PITCH * i);
}

static void draw_carrier(const drawing *self, const plotted_carrier *carrier, double label_x)
{
    const plot_canvas *canvas = &self->canvas;
    const double top = canvas->y.last_pixel, label_y = top - LEADER_HEIGHT;
    const double left = x_of(self, carrier->centre_hz - carrier->width_hz / 2);
    const double right = x_of(self, carrier->centre_hz + carrier->width_hz / 2);
    const char *colour = canvas_colours[carrier->is_received ? 2 : CANVAS_COLOURS - 1];
    fprintf(canvas->file,
            "<rect x='%.1f' y='%.0f' width='%.1f' height='%d' fill='%s' fill-opacity='0.16'/>\n", left, top,
            fmax(right - left, 1), AXIS_HEIGHT, colour);
    fprintf(canvas->file, "<path d='M%.1f %.0fv-4L%.1f %.0fv-4' fill='none' stroke='%s'/>\n",
            x_of(self, carrier->centre_hz), top, label_x, label_y + 8, colour);
    char attributes[PLOT_TEXT_BYTES];
    snprintf(attributes, sizeof attributes, "transform='rotate(-90)' dy='0.35em' font-size='%d' fill='%s'",
             LABEL_FONT_SIZE, carrier->is_received ? "black" : "#666");
    canvas_text(canvas, -label_y, label_x, attributes, carrier->label);
}

/* Bins that share a point give their mean power. */
static void draw_levels(const drawing *self)
{
    const spectrum_plot *figure = self->figure;
    const plot_canvas *canvas = &self->canvas;
    const size_t n_pooled =
        MAX(figure->n_bins / (POINTS_PER_PIXEL * (size_t)(canvas->x.last_pixel - LEFT)), 1);
    fprintf(canvas->file, "<path fill='none' stroke='%s' stroke-linejoin='round' d='", canvas_colours[0]);
    for (size_t first = 0; first + n_pooled <= figure->n_bins; first += n_pooled) {
        double power = 0;
        for (size_t bin = first; bin < first + n_pooled; bin++)
            power += pow(10, figure->levels_db[bin] / 10) / (double)n_pooled;
        const double middle = ((double)first + (double)(n_pooled - 1) / 2) / (double)figure->n_bins - 0.5;
        fprintf(canvas->file, "%c%.1f %.1f", first ? 'L' : 'M', x_of(self, middle * figure->sample_rate_hz),
                scale_pixel(&canvas->y, fmax(canvas->y.low, fmin(10 * log10(power), canvas->y.high))));
    }
    fputs("'/>\n", canvas->file);
}

static qcrx_status draw(drawing *self, const double *label_places, const char *path)
{
    const spectrum_plot *figure = self->figure;
    const char *offset_label = self->unit_hz == 1e6 ? "Offset (MHz)" : "Offset (kHz)";
    const canvas_words words = {figure->title, figure->subtitle,
                                figure->centre_hz != 0 ? "Frequency (MHz)" : offset_label,
                                "Power in a bin (dB of full scale)"};
    TRY(canvas_begin(&self->canvas, path, &words));
    for (size_t i = 0; i < figure->n_carriers; i++)
        draw_carrier(self, &figure->carriers[i], label_places[i]);
    if (figure->levels_db)
        draw_levels(self);
    return canvas_end(&self->canvas, path);
}

qcrx_status spectrum_plot_write(const spectrum_plot *figure, const char *path)
{
    drawing self = lay_out(figure);
    double *label_places = calloc(figure->n_carriers + 1, sizeof *label_places);
    if (!label_places)
        return FAIL_OUT_OF_MEMORY();
    place_labels(&self, label_places);
    const qcrx_status status = draw(&self, label_places, path);
    free(label_places);
    return status;
}
