#include "rx/wifi/demod/series.h"

#include "base/cpu.h"
#include "base/lane_functions.h"

/* How much of a neighbour's weight is left after each step. The first leaves only the line. */
static const float DECAYS[SERIES_N_WIDTHS] = {1, 0.985f, 0.96f, 0.91f, 0.8f, 0.62f, 0.4f, 0.12f};
static const float COST_OF_BENDING = 3; /* In chi-squared: what a window must gain over the line. */

typedef struct {
    float start, slope;
} line;

static line fit_line(const series *self, float slope_spread)
{
    double w = 0, wt = 0, wtt = 0, wv = 0, wtv = 0;
    for (size_t i = 0; i < self->count; i++) {
        const double weight = self->weight[i], time = self->time[i], value = self->value[i];
        w += weight, wt += weight * time, wtt += weight * time * time;
        wv += weight * value, wtv += weight * time * value;
    }
    const double slope =
        (wtv - wt * wv / w) / (wtt - wt * wt / w + 1 / ((double)slope_spread * slope_spread));
    return (line){(float)((wv - slope * wt) / w), (float)slope};
}

/* Fills the sums, and each width's chi-squared over the data symbols. */
VECTORISED static void sum_neighbours_of_all(series *self, float *errors)
{
    float sum[SERIES_N_WIDTHS] = {0}, weight[SERIES_N_WIDTHS] = {0};
    for (size_t i = 0; i < self->count; i++)
#pragma omp simd
        for (int j = 0; j < SERIES_N_WIDTHS; j++) {
            self->sums[i][j] = sum[j];
            self->weights[i][j] = weight[j];
            sum[j] = DECAYS[j] * (sum[j] + self->weight[i] * self->value[i]);
            weight[j] = DECAYS[j] * (weight[j] + self->weight[i]);
        }
    for (int j = 0; j < SERIES_N_WIDTHS; j++)
        sum[j] = weight[j] = errors[j] = 0;
    for (size_t i = self->count - 1; i > 0; i--)
#pragma omp simd
        for (int j = 0; j < SERIES_N_WIDTHS; j++) {
            self->sums[i][j] += sum[j];
            self->weights[i][j] += weight[j];
            const float error = self->value[i] - self->sums[i][j] / self->weights[i][j];
            errors[j] += self->weight[i] * error * error;
            sum[j] = DECAYS[j] * (sum[j] + self->weight[i] * self->value[i]);
            weight[j] = DECAYS[j] * (weight[j] + self->weight[i]);
        }
}

static int best_width(const float *errors)
{
    int best = 1;
    for (int j = 2; j < SERIES_N_WIDTHS; j++)
        best = errors[j] < errors[best] ? j : best;
    return errors[best] + COST_OF_BENDING < errors[0] ? best : 0;
}

float series_smooth(series *self, float slope_spread)
{
    const line trend = fit_line(self, slope_spread);
    float total_weight = 0, n = 0; /* Of the data symbols that were measured. */
    for (size_t i = 0; i < self->count; i++) {
        self->value[i] -= trend.start + trend.slope * self->time[i];
        total_weight += i > 0 ? self->weight[i] : 0;
        n += i > 0 && self->weight[i] > 2 * SERIES_LEAST_WEIGHT;
    }
    float errors[SERIES_N_WIDTHS];
    sum_neighbours_of_all(self, errors);
    const int width = best_width(errors);

    /* The prediction's variance is what the noise does not explain, less one standard deviation of that. */
    const float unexplained = (errors[width] - n - sqrtf(2 * n)) / total_weight;
    for (size_t i = 1; i < self->count; i++) {
        const float predicted = self->sums[i][width] / self->weights[i][width];
        const float ratio = lane_max(unexplained, 1 / self->weights[i][width]) * self->weight[i];
        self->value[i] = trend.start + trend.slope * self->time[i] + predicted +
                         ratio / (1 + ratio) * (self->value[i] - predicted);
    }
    return trend.slope;
}
