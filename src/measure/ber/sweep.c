#include "measure/ber/sweep.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "measure/ber/checkpoint.h"
#include "measure/ber/failed_frames.h"

enum { MAX_EARLY_PER_WORKER = 8 }; /* Bounds the reports that pile up behind a slow or lost worker. */
static const double save_period_s = 1;

/* Points are numbered through all the curves here, and called places. */
struct ber_sweep {
    const ber_plan *plan;
    size_t n_points, n_places;
    ber_curve *curves;
    ber_point *points;
    uint32_t n_probes_dealt, n_described;
    bool has_started;
    size_t n_done, n_shown; /* The first places. */
    ber_report **early;     /* Reports that wait for those of earlier frames. */
    size_t n_early;
    double next_save_s;
    char warning[sizeof((curve_facts *)0)->warning];
};

qcrx_status ber_sweep_create(ber_sweep **out, const ber_plan *plan)
{
    const size_t n_points = ber_plan_points(plan)->n_points, n_places = n_points * plan->n_curves;
    ber_sweep *sweep = *out = malloc(sizeof *sweep);
    if (!sweep)
        return FAIL_OUT_OF_MEMORY();
    *sweep = (ber_sweep){.plan = plan,
                         .n_points = n_points,
                         .n_places = n_places,
                         .curves = calloc(plan->n_curves, sizeof *sweep->curves),
                         .points = calloc(n_places, sizeof *sweep->points)};
    if (!sweep->curves || !sweep->points) {
        ber_sweep_destroy(sweep);
        *out = NULL;
        return FAIL_OUT_OF_MEMORY();
    }
    for (uint32_t i = 0; i < plan->n_curves; i++)
        sweep->curves[i] = (ber_curve){
            .plan = plan, .index = i, .points = sweep->points + i * n_points, .n_wanted = (uint32_t)n_points};
    return QCRX_OK;
}

void ber_sweep_destroy(ber_sweep *sweep)
{
    if (!sweep)
        return;
    for (size_t i = 0; i < sweep->n_early; i++)
        free(sweep->early[i]);
    free((void *)sweep->early);
    free(sweep->curves);
    free(sweep->points);
    free(sweep);
}

static ber_curve *locate(const ber_sweep *sweep, size_t place, uint32_t *point)
{
    *point = (uint32_t)(place % sweep->n_points);
    return &sweep->curves[place / sweep->n_points];
}

/* The last curve is probed first, so that a lone worker is left with the first one open. Later, workers that
 * one point cannot use take the curve's next points, but never another curve's, which needs a new decoder. */
bool ber_sweep_deal(ber_sweep *sweep, unsigned n_workers, ber_range *range)
{
    const ber_plan *plan = sweep->plan;
    if (sweep->n_probes_dealt < plan->n_curves) {
        *range = (ber_range){.curve = plan->n_curves - ++sweep->n_probes_dealt};
        return true;
    }
    if (!sweep->has_started || ber_sweep_is_done(sweep))
        return false;
    uint32_t first;
    ber_curve *curve = locate(sweep, sweep->n_done, &first);
    const bool has_room = sweep->n_early < (size_t)MAX_EARLY_PER_WORKER * n_workers;
    for (uint32_t i = first; i < sweep->n_points; i++) {
        ber_point *point = &curve->points[i];
        *range = (ber_range){.curve = curve->index, .point = i, .max_kept = failed_frames_room(curve, i)};
        if ((has_room || point->n_again > 0) &&
            ber_point_deal(point, &plan->sweep.limits, &curve->facts.link, n_workers, range))
            return true;
    }
    return false;
}

qcrx_status ber_sweep_save(ber_sweep *sweep)
{
    if (!sweep->has_started || !sweep->plan->sweep.checkpoint_path)
        return QCRX_OK;
    TRY(checkpoint_save(sweep->curves));
    sweep->next_save_s = clock_now_s() + save_period_s;
    return QCRX_OK;
}

static void pass_finished_points(ber_sweep *sweep)
{
    for (; !ber_sweep_is_done(sweep); sweep->n_done++) {
        uint32_t point;
        ber_curve *curve = locate(sweep, sweep->n_done, &point);
        if (!ber_curve_point_is_done(curve, point))
            return;
        ber_curve_end_if_low(curve, point);
    }
}

/* The checkpoint is saved at once, to show that it can be. */
static qcrx_status start(ber_sweep *sweep)
{
    const sweep_settings *settings = &sweep->plan->sweep;
    if (settings->checkpoint_path) {
        TRY(checkpoint_load(sweep->curves));
        TRY(checkpoint_save(sweep->curves));
    }
    if (settings->failed_folder) {
        TRY(failed_frames_make_folder(settings->failed_folder));
        for (uint32_t curve = 0; curve < sweep->plan->n_curves; curve++)
            for (uint32_t point = 0; point < ber_plan_points(sweep->plan)->n_points; point++)
                TRY(failed_frames_trim(&sweep->curves[curve], point));
    }
    sweep->has_started = true;
    pass_finished_points(sweep);
    return QCRX_OK;
}

/* The CPU's name would tell its threads, which change no count. */
static qcrx_status count_report(ber_curve *curve, const ber_report *report)
{
    if (!ber_point_count(&curve->points[report->range.point], &curve->plan->sweep.limits, report))
        return QCRX_OK;
    const bool is_cpu = report->facts.link.decoder.backend == QCRX_BACKEND_CPU;
    ber_curve_add_device(curve, is_cpu ? "CPU" : report->facts.device_name);
    return failed_frames_add(curve, report);
}

/* Counts each report whose turn has come, and drops those of finished points. */
static qcrx_status count_in_order(ber_sweep *sweep)
{
    for (size_t i = 0; i < sweep->n_early;) {
        ber_report *report = sweep->early[i];
        const ber_range *range = &report->range;
        ber_curve *curve = &sweep->curves[range->curve];
        const bool is_spare = ber_curve_point_is_done(curve, range->point);
        if (!is_spare && range->first_frame != curve->points[range->point].tally.n_frames) {
            i++;
            continue;
        }
        sweep->early[i] = sweep->early[--sweep->n_early];
        const qcrx_status status = is_spare ? QCRX_OK : count_report(curve, report);
        free(report);
        TRY(status);
        pass_finished_points(sweep);
        i = 0;
    }
    return QCRX_OK;
}

/* Leaves *report NULL if it holds it. */
static qcrx_status take_report(ber_sweep *sweep, ber_report **report)
{
    const curve_facts *facts = &(*report)->facts;
    TRY(ber_curve_check_facts(&sweep->curves[(*report)->range.curve], facts));
    if (!sweep->warning[0])
        memcpy(sweep->warning, facts->warning, sizeof sweep->warning);
    if (!sweep->has_started)
        return ++sweep->n_described == sweep->plan->n_curves ? start(sweep) : QCRX_OK;

    ber_report **grown = (ber_report **)realloc((void *)sweep->early, (sweep->n_early + 1) * sizeof(void *));
    if (!grown)
        return FAIL_OUT_OF_MEMORY();
    sweep->early = grown;
    sweep->early[sweep->n_early++] = *report;
    *report = NULL;
    TRY(count_in_order(sweep));
    return clock_now_s() >= sweep->next_save_s ? ber_sweep_save(sweep) : QCRX_OK;
}

qcrx_status ber_sweep_accept(ber_sweep *sweep, ber_report *report)
{
    const qcrx_status status = take_report(sweep, &report);
    free(report);
    return status;
}

bool ber_sweep_has_started(const ber_sweep *sweep)
{
    return sweep->has_started;
}

bool ber_sweep_is_done(const ber_sweep *sweep)
{
    return sweep->n_done == sweep->n_places;
}

const ber_curve *ber_sweep_curve(const ber_sweep *sweep, uint32_t index)
{
    return &sweep->curves[index];
}

const char *ber_sweep_warning(const ber_sweep *sweep)
{
    return sweep->warning[0] ? sweep->warning : NULL;
}

static bool get_row(const ber_sweep *sweep, size_t place, record *row)
{
    if (!sweep->has_started || place == sweep->n_places)
        return false;
    uint32_t point;
    const ber_curve *curve = locate(sweep, place, &point);
    if (point >= curve->n_wanted || curve->points[point].tally.n_frames == 0)
        return false;
    ber_curve_get_row(curve, point, row);
    return true;
}

bool ber_sweep_next_row(ber_sweep *sweep, bool even_unfinished, record *row)
{
    while (sweep->n_shown < (even_unfinished ? sweep->n_places : sweep->n_done))
        if (get_row(sweep, sweep->n_shown++, row))
            return true;
    return false;
}

const ber_curve *ber_sweep_current_point(const ber_sweep *sweep, uint32_t *point)
{
    return locate(sweep, sweep->n_done, point);
}

bool ber_sweep_current_row(const ber_sweep *sweep, record *row)
{
    return get_row(sweep, sweep->n_done, row);
}
