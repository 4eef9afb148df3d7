#include "cli/decode_files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "cli/terminal.h"
#include "options/decoder_settings.h"

#define FILES(member) FIELD(decode_file_settings, member)

const option_spec decode_file_option_table[] = {
    {"input", OPTION_INPUT, FILES(input), .unit = "FILE", .required = true,
     .help = "An LLR for each bit sent, or - for stdin"},
    {"format", OPTION_CHOICE, FILES(format), .choices = llr_format_names, .fallback = "f32",
     .help = "Little-endian floats, or integers in steps of 1/8"},
    {"llr-scale", OPTION_REAL, FILES(llr_scale), .allows_auto = true, .unit = "X", .min = 1e-30, .max = 1e30,
     .fallback = "1", .help = "The input times this is the LLRs; auto finds it for each frame"},
    {"output", OPTION_OUTPUT, FILES(output), .unit = "FILE", .required = true,
     .help = "The messages, or - for stdout"},
    {"summary", OPTION_OUTPUT, FILES(summary), .unit = "FILE",
     .help = "Write the counts of frames as JSON at the end"},
    {0},
};

qcrx_status json_sink_open(packet_sink **out, const char *path, logger log)
{
    *out = NULL;
    const sink_options options = {.endpoint = path, .stop = stop_on_signals(), .log = log, .is_text = true};
    return path ? packet_sink_open(out, &options, false) : QCRX_OK;
}

qcrx_status json_sink_write(packet_sink *sink, json_t *object)
{
    char *line = json_line_text(object);
    const qcrx_status status = line ? packet_sink_write(sink, line, strlen(line)) : FAIL_OUT_OF_MEMORY();
    free(line);
    return status;
}

qcrx_status decode_output_open(decode_output *out, const decode_file_settings *settings, logger log)
{
    TRY(json_sink_open(&out->summary, settings->summary, log));
    const sink_options options = {settings->output, stop_on_signals(), log, .abandon = abandon_on_signals()};
    return packet_sink_open(&out->messages, &options, false);
}

qcrx_status decode_output_close(decode_output *out, qcrx_status status)
{
    const qcrx_status messages_closed = packet_sink_close(out->messages);
    const qcrx_status summary_closed = packet_sink_close(out->summary);
    return summary_closed != QCRX_OK ? summary_closed : messages_closed != QCRX_OK ? messages_closed : status;
}

qcrx_status decode_output_write(decode_output *out, const uint8_t *messages, size_t message_bits,
                                const qcrx_frame_result *results, size_t n_frames)
{
    TRY(write_frames(out->messages, messages, bytes_for_bits(message_bits), n_frames));
    out->n_frames += n_frames;
    for (size_t i = 0; i < n_frames; i++) {
        out->n_failed += !results[i].parity_ok;
        out->n_iterations += results[i].n_iterations;
    }
    show_progress("%" PRIu64 " frames, %" PRIu64 " failed", out->n_frames, out->n_failed);
    return QCRX_OK;
}

json_t *decode_output_summary(const decode_output *out, const llr_reader *reader, qcrx_status status,
                              qcrx_backend backend)
{
    const bool is_complete = status == QCRX_OK && !frame_reader_is_cut_short(&reader->frames) &&
                             packet_sink_dropped(out->messages) == 0;
    return json_pack("{ss sI sI so sb}", "backend", backend_name(backend), "frames",
                     (json_int_t)out->n_frames, "frames_failed", (json_int_t)out->n_failed, "iterations_mean",
                     json_real_or_null((double)out->n_iterations / (double)out->n_frames), "complete",
                     is_complete);
}

void decode_output_tell_of_failures(const decode_output *out, const logger *log)
{
    if (out->n_failed > 0)
        log_line(log, "%" PRIu64 " of %" PRIu64 " frames failed; their best guesses were written",
                 out->n_failed, out->n_frames);
}
