/* qcrx encode: messages to codewords. */
#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "cli/command.h"
#include "io/sink.h"
#include "ldpc/encoder.h"
#include "rx/code_settings.h"
#include "sim/frame_file.h"

enum { BATCH_FRAMES = 64 };

typedef struct {
    code_settings code;
    const char *input, *output;
    bool keep_punctured;
} encode_settings;

static const option_spec encode_options[] = {
    {"input", OPTION_INPUT, FIELD(encode_settings, input), .unit = "FILE", .required = true,
     .help = "Messages, or - for stdin"},
    {"output", OPTION_OUTPUT, FIELD(encode_settings, output), .unit = "FILE", .required = true,
     .help = "The bits to send, or - for stdout"},
    {"keep-punctured", OPTION_SWITCH, FIELD(encode_settings, keep_punctured),
     .help = "Write the whole codeword, with the bits that are not sent"},
    {0},
};

static qcrx_status encode_frames(const qcrx_code *code, bool whole, frame_reader *reader, packet_sink *sink)
{
    const size_t frame_bytes = bytes_for_bits(whole ? code->n : code->n_sent);
    uint8_t *frames = malloc(BATCH_FRAMES * frame_bytes);
    qcrx_status status = frames ? QCRX_OK : FAIL_OUT_OF_MEMORY();
    for (size_t n_frames = 1; status == QCRX_OK && n_frames > 0 && !packet_sink_consumer_left(sink);) {
        status = frame_reader_next(reader, &n_frames);
        if (status == QCRX_OK)
            status = (whole ? ldpc_encode_codewords : qcrx_encode)(code, reader->bytes, n_frames, frames);
        if (status == QCRX_OK)
            status = write_frames(sink, frames, frame_bytes, n_frames);
    }
    free(frames);
    return status;
}

static qcrx_status run_encode(const invocation *call)
{
    const encode_settings *settings = call->settings;
    qcrx_code *code;
    TRY(code_settings_open(&code, &settings->code));

    const frame_file_options input = {settings->input, bytes_for_bits(code->k), BATCH_FRAMES,
                                      stop_on_signals()};
    const sink_options output = {.endpoint = settings->output, .stop = input.stop, .log = call->log};
    frame_reader reader;
    packet_sink *sink = NULL;
    qcrx_status status = frame_reader_open(&reader, &input);
    if (status == QCRX_OK)
        status = packet_sink_open(&sink, &output, false);
    if (status == QCRX_OK)
        status = encode_frames(code, settings->keep_punctured, &reader, sink);
    const qcrx_status closed = packet_sink_close(sink);
    frame_reader_close(&reader);
    qcrx_code_close(code);
    return closed != QCRX_OK ? closed : status;
}

const command encode_command = {
    .name = "encode",
    .summary = "Encode a file of messages",
    .usage = "--code CODE --input FILE --output FILE [options]",
    .description = "Bits are packed MSB first, and each message and each codeword is padded to a whole byte.",
    .groups =
        (const option_group[]){
            {"Files", encode_options, 0, NULL, NULL},
            {"Code", code_option_table, offsetof(encode_settings, code), NULL, NULL},
            {0},
        },
    .settings_bytes = sizeof(encode_settings),
    .run = run_encode,
};
