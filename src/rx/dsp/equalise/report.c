#include "rx/dsp/equalise/report.h"

#include <stdlib.h>

#include "rx/dsp/complex_math.h"

enum { ISI_POINTS = 2 * EQUALISER_REACH };

void report_response(channel_report *report, const equaliser *linear, report_axis axis)
{
    enum { POINTS_IN_BAND = ISI_POINTS / CHANNEL_RESPONSE_POINTS };
    double complex main_tap = 0;
    double power = 0, band_power[CHANNEL_RESPONSE_POINTS] = {0}, band_delay[CHANNEL_RESPONSE_POINTS] = {0};
    for (int i = 0; i < ISI_POINTS; i++) {
        const double frequency =
            axis.centre + copysign(1, axis.symbol_rate_hz) * ((i + 0.5) / ISI_POINTS - 0.5);
        const channel_point point = linear->n_orders_in_use > 0 ? equaliser_channel_at(linear, frequency)
                                                                : (channel_point){.gain = 1};
        main_tap += point.gain * cexp(I * point.phase_rad) / ISI_POINTS;
        power += (double)point.gain * point.gain / ISI_POINTS;
        band_power[i / POINTS_IN_BAND] += (double)point.gain * point.gain / POINTS_IN_BAND;
        band_delay[i / POINTS_IN_BAND] += (double)point.group_delay_symbols / POINTS_IN_BAND;
    }
    for (int band = 0; band < CHANNEL_RESPONSE_POINTS; band++) {
        report->gain_db[band] = (float)(10 * log10(band_power[band] / power));
        report->group_delay_symbols[band] = (float)band_delay[band];
    }
    report->isi_db = (float)(10 * log10(fmax(power / energy_of(main_tap) - 1, 1e-6)));
}

static int by_falling_level(const void *a, const void *b)
{
    const float first = ((const channel_tone *)a)->level_db, second = ((const channel_tone *)b)->level_db;
    return (first < second) - (first > second);
}

void report_tones(channel_report *report, const tone_canceller *canceller, float carrier_power,
                  report_axis axis)
{
    channel_tone tones[MAX_TONES];
    for (size_t i = 0; i < canceller->count; i++) {
        const tone *found = &canceller->tones[i];
        tones[i] = (channel_tone){(float)(remainder(found->frequency - axis.centre, 1) * axis.symbol_rate_hz),
                                  10 * log10f(found->power / carrier_power)};
    }
    qsort(tones, canceller->count, sizeof *tones, by_falling_level);
    report->n_tones = MIN(canceller->count, CHANNEL_MAX_TONES);
    memcpy(report->tones, tones, report->n_tones * sizeof *tones);
}

void report_compression(channel_report *report, const ring_set *rings, const ring_gains *gains)
{
    report->compression_db = report->am_pm_deg = rings_can_move(rings) ? 0 : NAN;
    if (!gains)
        return;
    const float complex ratio = gains->of_ring[rings->count - 1] / gains->of_ring[0];
    report->compression_db = -10 * log10f(energy_of_sample(ratio));
    report->am_pm_deg = (float)(360 * cycles_of(ratio));
}
