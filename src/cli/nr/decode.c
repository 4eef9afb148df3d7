/* qcrx nr decode: LLRs to transport blocks, with HARQ. */
#include "base/error.h"
#include "cli/decode_files.h"
#include "cli/scale_check.h"
#include "io/nr_file.h"
#include "options/decoder_settings.h"

typedef struct {
    decode_file_settings files;
    nr_settings nr;
    qcrx_decoder_options decoder;
    const char *verdicts;
} nr_decode_settings;

static const option_spec verdict_options[] = {
    {"verdicts", OPTION_OUTPUT, FIELD(nr_decode_settings, verdicts), .unit = "FILE",
     .help = "Write a line of JSON for each block, which says whether it is good"},
    {0},
};

typedef struct {
    nr_file file;
    decode_output output;
    packet_sink *verdicts;
    uint64_t n_transmissions;
    scale_check scale;
} nr_decode_run;

static qcrx_status open_run(nr_decode_run *run, const invocation *call)
{
    const nr_decode_settings *settings = call->settings;
    const decode_file_settings *files = &settings->files;
    qcrx_nr_format format;
    TRY(nr_settings_format(&format, &settings->nr, call->options));
    TRY(nr_file_open(&run->file, &format, &settings->nr.transmissions, &settings->decoder,
                     (frame_file_options){.path = files->input, .stop = stop_on_signals()}, files->format));
    llr_reader_set_scale(&run->file.reader, files->llr_scale, format.tb_size_bits);
    TRY(json_sink_open(&run->verdicts, settings->verdicts, call->log));
    return decode_output_open(&run->output, files, call->log);
}

static qcrx_status close_run(nr_decode_run *run, qcrx_status status)
{
    nr_file_close(&run->file);
    const qcrx_status verdicts_closed = packet_sink_close(run->verdicts);
    return decode_output_close(&run->output, verdicts_closed != QCRX_OK ? verdicts_closed : status);
}

static qcrx_status write_verdicts(const nr_decode_run *run, size_t n_blocks)
{
    for (size_t i = 0; i < n_blocks; i++) {
        const qcrx_nr_result *result = &run->file.results[i];
        const uint64_t frame = run->output.n_frames + i;
        TRY(json_sink_write(run->verdicts, json_pack("{sI sb si si si}", "frame", (json_int_t)frame, "ok",
                                                     result->ok, "transmissions", result->n_transmissions,
                                                     "iterations", run->file.verdicts[i].n_iterations,
                                                     "code_blocks_failed", result->n_code_blocks_failed)));
    }
    return packet_sink_flush(run->verdicts);
}

static qcrx_status decode_first_again(void *file)
{
    return nr_file_decode(file, 1);
}

static qcrx_status decode_blocks(nr_decode_run *run)
{
    nr_file *file = &run->file;
    while (!packet_sink_consumer_left(run->output.messages)) {
        size_t n_blocks;
        TRY(nr_file_next(file, &n_blocks));
        if (n_blocks == 0)
            break;
        if (run->verdicts)
            TRY(write_verdicts(run, n_blocks));
        TRY(decode_output_write(&run->output, file->payloads, file->format.tb_size_bits, file->verdicts,
                                n_blocks));
        for (size_t i = 0; i < n_blocks; i++)
            run->n_transmissions += file->results[i].n_transmissions;
        TRY(scale_check_frames(
            &run->scale, &file->reader,
            &(checked_frames){file->llr, file->verdicts, n_blocks, decode_first_again, file}));
    }
    return QCRX_OK;
}

static qcrx_status write_summary(const nr_decode_run *run, qcrx_status status, qcrx_backend backend)
{
    const decode_output *out = &run->output;
    const json_member more = {"transmissions_mean",
                              json_real_or_null((double)run->n_transmissions / (double)out->n_frames)};
    json_t *summary = decode_output_summary(out, &run->file.reader, status, backend);
    return json_sink_write(out->summary, json_add_members(summary, &more, 1));
}

/* The blocks before a fault in the input are still written and counted. */
static qcrx_status decode_and_tell(nr_decode_run *run, const invocation *call)
{
    const nr_decode_settings *settings = call->settings;
    const llr_reader *reader = &run->file.reader;
    const qcrx_status status = decode_blocks(run);
    const qcrx_nr_decoder_status decoder = nr_file_decoder_status(&run->file);
    if (run->output.summary)
        TRY(write_summary(run, status, decoder.backend));
    TRY(status);
    if (settings->decoder.backend == QCRX_BACKEND_AUTO)
        log_backend_choice(&call->log, decoder.backend, decoder.device_name);
    log_warning_once(&call->log, decoder.warning, &(bool){false});
    decode_output_tell_of_failures(&run->output, &call->log);
    scale_check_tell(&run->scale, reader, &call->log);
    if (run->output.n_frames > 0 && run->output.n_failed == run->output.n_frames && run->scale.n_mended == 0)
        log_line(&call->log,
                 "no block was good: unless they are too noisy, check the sizes, `rv`, the limited buffer, "
                 "the scrambling, and that a positive LLR means 0");
    frame_reader_tell_if_cut_short(&reader->frames, run->output.n_frames, &call->log);
    return QCRX_OK;
}

static qcrx_status run_nr_decode(const invocation *call)
{
    nr_decode_settings *settings = call->settings;
    TRY(decoder_settings_finish(&settings->decoder, call->options));
    nr_decode_run run = {0};
    const qcrx_status status = open_run(&run, call);
    return close_run(&run, status == QCRX_OK ? decode_and_tell(&run, call) : status);
}

const command nr_decode_command = {
    .name = "nr decode",
    .summary = "Decode a file of LLRs into 5G NR transport blocks",
    .usage = "FORMAT --input FILE --output FILE [options]",
    .description = NR_FORMAT_HELP
    "An LLR is log(P0/P1), so positive favours bit 0. A frame is one block: G LLRs for each redundancy "
    "version in --rv, which are combined in turn until its CRCs hold. Every block is written, failed or "
    "not, MSB first and padded to a whole byte.",
    .groups =
        (const option_group[]){
            {"Files", decode_file_option_table, offsetof(nr_decode_settings, files), NULL, NULL},
            {"Each block", verdict_options, 0, NULL, NULL},
            NR_FORMAT_OPTION_GROUPS(offsetof(nr_decode_settings, nr)),
            {"Decoder", decoder_option_table, offsetof(nr_decode_settings, decoder), "decoder", NULL},
            {0},
        },
    .settings_bytes = sizeof(nr_decode_settings),
    .run = run_nr_decode,
};
