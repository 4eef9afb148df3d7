/* qcrx replay: runs test vectors, and gives a verdict on each. */
#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/report.h"
#include "cli/terminal.h"
#include "measure/vectors/replay.h"
#include "options/decoder_settings.h"

#define MANIFEST_ENDING ".ini"

typedef struct {
    bool throughput, json;
    qcrx_decoder_options decoder;
} replay_settings;

static const option_spec replay_options[] = {
    {"throughput", OPTION_SWITCH, FIELD(replay_settings, throughput),
     .help = "Repeat each vector to time it, and hold it to the back end's floor"},
    {"json", OPTION_SWITCH, FIELD(replay_settings, json), .help = "Print one JSON object a line"},
    {0},
};

static const report_column columns[] = {
    {"vector", "vector", -46, 0, false},
    {"frames", "frames", 6, 0, false},
    {"ber", "BER", 8, 1, true},
    {"fer", "FER", 8, 1, true},
    {"info_mbps", "info Mb/s", 9, 1, false},
    {"verdict", "verdict", 0, 0, false},
    {0},
};

typedef struct {
    const invocation *call;
    report table;
    size_t n_run, n_failed;
    char first_failed[PATH_MAX];
    bool has_warned;
} replay_run;

/* The command line's decoder options win over the manifest's. */
static void override_decoder(qcrx_decoder_options *manifests, const invocation *call)
{
    const replay_settings *settings = call->settings;
    for (const option_spec *option = decoder_option_table; option->name; option++) {
        const char *field = (const char *)&settings->decoder + option->offset;
        if (option_given(call->options, field))
            memcpy((char *)manifests + option->offset, field, option->n_bytes);
    }
    if (settings->decoder.scale != 0)
        manifests->scale = settings->decoder.scale;
}

/* A vector that was not run might fail, so a replay that is cut short is no pass. */
static void note_progress(const replay_run *run)
{
    say_when_cut_short(EXIT_FAILURE,
                       "the replay is unfinished: it was stopped after %zu vector%s, with %zu failed",
                       run->n_run, run->n_run == 1 ? "" : "s", run->n_failed);
}

static qcrx_status report_result(replay_run *run, const char *name, const replay_result *result)
{
    const replay_settings *settings = run->call->settings;
    const bool passed = !result->fault[0];
    if (run->n_run++ == 0 && settings->decoder.backend == QCRX_BACKEND_AUTO)
        log_backend_choice(&run->call->log, result->backend, result->device_name);
    log_warning_once(&run->call->log, result->warning, &run->has_warned);
    if (!passed && run->n_failed++ == 0)
        snprintf(run->first_failed, sizeof run->first_failed, "%s", name);
    note_progress(run);
    return report_row(&run->table, json_pack("{so sb sI sf sf sf ss ss+}", "vector", json_text_or_null(name),
                                             "passed", passed, "frames", (json_int_t)result->n_frames, "ber",
                                             result->ber, "fer", result->fer, "info_mbps", result->info_mbps,
                                             "backend", backend_name(result->backend), "verdict",
                                             passed ? "pass" : "FAIL: ", result->fault));
}

typedef struct {
    const char *path;
    bool uses_gpu_frontend;
    bool has_gpu_frontend_floor; /* Filled in, as is the result. */
    replay_result result;
} vector_trial;

static qcrx_status try_vector(replay_run *run, vector_trial *trial)
{
    const replay_settings *settings = run->call->settings;
    const char *path = trial->path;
    char name[PATH_MAX];
    const size_t n_ending_bytes = text_ends_with(path, MANIFEST_ENDING) ? strlen(MANIFEST_ENDING) : 0;
    snprintf(name, sizeof name, "%.*s%s", (int)(strlen(path) - n_ending_bytes), path,
             trial->uses_gpu_frontend ? " (gpu front end)" : "");
    show_progress("%s", name);

    test_vector vector;
    qcrx_status status = vector_open(&vector, path);
    if (status == QCRX_OK && trial->uses_gpu_frontend)
        status = vector_use_gpu_frontend(&vector);
    if (status == QCRX_OK) {
        vector.log = run->call->log;
        override_decoder(&vector.decoder, run->call);
        trial->has_gpu_frontend_floor = vector.terms.min_gpu_frontend_mbps > 0;
        status = replay_vector(&vector, settings->throughput, &trial->result);
    }
    vector_close(&vector);
    if (status != QCRX_OK)
        return strstr(qcrx_last_error(), path) ? status : FAIL(status, "%s: %s", path, qcrx_last_error());
    return report_result(run, name, &trial->result);
}

static qcrx_status replay_manifest(replay_run *run, const char *path)
{
    const replay_settings *settings = run->call->settings;
    vector_trial trial = {.path = path};
    TRY(try_vector(run, &trial));
    trial.uses_gpu_frontend =
        settings->throughput && trial.has_gpu_frontend_floor && trial.result.backend == QCRX_BACKEND_CUDA;
    return trial.uses_gpu_frontend ? try_vector(run, &trial) : QCRX_OK;
}

static int by_name(const FTSENT **first, const FTSENT **second)
{
    return strcmp((*first)->fts_name, (*second)->fts_name);
}

static qcrx_status replay_entry(replay_run *run, const FTSENT *entry)
{
    const bool was_named = entry->fts_level == FTS_ROOTLEVEL;
    if (entry->fts_info == FTS_NS || entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
        return FAIL(QCRX_ERR_INPUT, "cannot open %s: %s", entry->fts_path, strerror(entry->fts_errno));
    const bool is_folder = entry->fts_info == FTS_D || entry->fts_info == FTS_DP || entry->fts_info == FTS_DC;
    if (!is_folder && (was_named || text_ends_with(entry->fts_name, MANIFEST_ENDING)))
        return replay_manifest(run, entry->fts_path);
    return QCRX_OK;
}

/* An operand is a manifest, one without its ending, or a folder to search. */
static qcrx_status replay_operand(replay_run *run, const char *operand)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s" MANIFEST_ENDING, operand) < PATH_MAX && access(operand, F_OK) != 0 &&
        access(path, F_OK) == 0)
        return replay_manifest(run, path);

    FTS *tree = fts_open((char *[]){(char *)operand, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!tree)
        return FAIL(QCRX_ERR_INPUT, "cannot open '%s': %s", operand, strerror(errno));
    const size_t n_before = run->n_run;
    qcrx_status status = QCRX_OK;
    for (const FTSENT *entry; status == QCRX_OK && (entry = fts_read(tree));)
        status = replay_entry(run, entry);
    if (status == QCRX_OK && errno != 0) /* At the true end, fts_read clears it. */
        status = FAIL(QCRX_ERR_INPUT, "cannot search all of %s: %s", operand, strerror(errno));
    fts_close(tree);
    if (status == QCRX_OK && run->n_run == n_before)
        return FAIL(QCRX_ERR_INPUT, "%s holds no test vector: there is no " MANIFEST_ENDING " manifest",
                    operand);
    return status;
}

static qcrx_status run_replay(const invocation *call)
{
    replay_settings *settings = call->settings;
    TRY(decoder_settings_finish(&settings->decoder, call->options));
    replay_run run = {.call = call, .table = {.columns = columns, .as_json = settings->json}};
    note_progress(&run);
    for (size_t i = 0; i < call->n_operands; i++)
        TRY(replay_operand(&run, call->operands[i]));
    stop_on_signals(); /* The verdict stands. */
    if (run.n_failed > 0)
        return FAIL(CHECK_FAILED, "%zu of %zu vectors failed: %s%s", run.n_failed, run.n_run,
                    run.first_failed, run.n_failed > 1 ? " and others" : "");
    return QCRX_OK;
}

const command replay_command = {
    .name = "replay",
    .summary = "Run test vectors, and check their payload, error rates and speed",
    .usage = "VECTOR|FOLDER... [options]",
    .description =
        "A vector is an INI manifest beside a recording or an LLR file, and the payload expected of "
        "it; rx --record makes one. The exit status is 1 if any vector misses what it expects, or if a "
        "signal or a closed pipe cuts the replay short.",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .groups =
        (const option_group[]){
            {"Replay", replay_options, 0, NULL, NULL},
            {"Decoding, over the manifests' own", decoder_option_table, offsetof(replay_settings, decoder),
             "decoder", NULL},
            {0},
        },
    .settings_bytes = sizeof(replay_settings),
    .run = run_replay,
};
