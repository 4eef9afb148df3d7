#include "measure/ber/worker.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"

void ber_worker_close(ber_worker *worker)
{
    link_close(worker->link);
    worker->link = NULL;
}

/* To the digits that a float holds, so that 0.8 stays 0.8. */
static double as_typed(float value)
{
    return round(value * 1e7) / 1e7;
}

static void describe_decoder(record *settings, const qcrx_decoder_options *asked, qcrx_backend backend)
{
    record_text(settings, "backend", backend_name(backend));
    record_text(settings, "algorithm", algorithm_name(asked->algorithm));
    record_text(settings, "schedule", schedule_name(asked->schedule));
    record_count(settings, "iterations", asked->max_iterations);
    record_flag(settings, "no_early_stop", asked->no_early_stop);
    const bool is_tuned = asked->scale == 0;
    record_real(settings, "scale", is_tuned ? NAN : as_typed(asked->scale));
    record_real(settings, "offset", is_tuned ? NAN : as_typed(asked->offset));
}

static void describe_curve(curve_facts *facts, const ber_worker *worker)
{
    const sweep_settings *sweep = &worker->plan->sweep;
    *facts = (curve_facts){.link = *link_get_facts(worker->link)};
    const qcrx_backend backend = facts->link.decoder.backend;
    snprintf(facts->device_name, sizeof facts->device_name, "%s", facts->link.device_name);
    facts->link.code = NULL;
    facts->link.device_name = NULL;

    link_describe(worker->link, &facts->settings);
    describe_decoder(&facts->settings, &worker->plan->curves[worker->curve].decoder, backend);
    record_text(&facts->settings, "axis", sweep->esn0.n_points ? "esn0" : "ebn0");
    record_count(&facts->settings, "seed", sweep->seed);
    record_text(&facts->settings, "version", qcrx_version());
}

static qcrx_status open_link(ber_worker *worker, const ber_range *range)
{
    if (worker->link && worker->curve == range->curve)
        return QCRX_OK;
    ber_worker_close(worker);
    worker->curve = range->curve;
    const curve_settings *curve = &worker->plan->curves[range->curve];
    qcrx_decoder_options decoder = curve->decoder;
    decoder.device = ber_plan_device(worker->plan, range->curve, worker->index);
    if (decoder.n_threads == 0)
        decoder.n_threads = worker->n_threads;
    const bool is_probe = range->limits.max_frames == 0;
    TRY(link_open(&worker->link, &curve->link, &decoder, is_probe ? &worker->log : NULL));
    describe_curve(&worker->facts, worker);
    return QCRX_OK;
}

static qcrx_status keep_frame(ber_report **report, ber_link *link, link_draw draw, failed_frame failed)
{
    const link_facts *facts = link_get_facts(link);
    const size_t n_bytes = kept_frame_bytes(facts);
    ber_report *grown = realloc(*report, (*report)->n_bytes + n_bytes);
    if (!grown)
        return FAIL_OUT_OF_MEMORY();
    *report = grown;
    grown->n_bytes += n_bytes;
    uint8_t *message = mempcpy(grown->kept + grown->n_kept++ * n_bytes, &failed, sizeof failed);
    draw.first_frame = failed.frame;
    draw.n_frames = 1;
    return link_fetch_frame(link, &draw, message, (int8_t *)message + kept_message_bytes(facts));
}

/* A run starts on a whole step, so it may repeat frames that were counted already. */
static qcrx_status run_batch(ber_report **report, ber_link *link, link_draw draw)
{
    const link_facts *facts = link_get_facts(link);
    const ber_range range = (*report)->range;
    const uint64_t next = range.first_frame + (*report)->tally.n_frames;
    draw.first_frame = next - next % facts->step_frames;
    draw.n_frames = MIN(facts->max_frames, range.first_frame + range.limits.max_frames - draw.first_frame);
    const frame_outcome *outcomes;
    TRY(link_run(link, &draw, &outcomes));
    for (size_t i = next - draw.first_frame;
         i < draw.n_frames && !limits_are_met(&range.limits, &(*report)->tally); i++) {
        tally_add(&(*report)->tally, &outcomes[i]);
        if ((*report)->n_kept < range.max_kept && frame_is_error(&outcomes[i]))
            TRY(keep_frame(report, link, draw, (failed_frame){draw.first_frame + i, outcomes[i]}));
    }
    return QCRX_OK;
}

static qcrx_status run_frames(ber_report **report, const ber_worker *worker, const ber_range *range)
{
    const sweep_settings *sweep = &worker->plan->sweep;
    const double to_esn0_db = sweep->esn0.n_points ? 0 : link_get_facts(worker->link)->esn0_over_ebn0_db;
    const link_draw draw = {.seed = sweep->seed,
                            .point = sweep->first_point + range->point,
                            .esn0_db = ber_plan_points(worker->plan)->db[range->point] + to_esn0_db};
    const double start_s = clock_now_s();
    while (!limits_are_met(&range->limits, &(*report)->tally))
        TRY(run_batch(report, worker->link, draw));
    (*report)->seconds = clock_now_s() - start_s;
    const char *warning = link_warning(worker->link);
    snprintf((*report)->facts.warning, sizeof worker->facts.warning, "%s", warning ? warning : "");
    return QCRX_OK;
}

qcrx_status ber_worker_run(ber_worker *worker, const ber_range *range, ber_report **out)
{
    *out = NULL;
    TRY(open_link(worker, range));
    ber_report *report = calloc(1, sizeof *report);
    if (!report)
        return FAIL_OUT_OF_MEMORY();
    report->n_bytes = sizeof *report;
    report->range = *range;
    report->facts = worker->facts;
    const qcrx_status status = run_frames(&report, worker, range);
    if (status == QCRX_OK)
        *out = report;
    else
        free(report);
    return status;
}
