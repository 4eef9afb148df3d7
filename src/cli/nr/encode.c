/* qcrx nr encode: transport blocks to the bits that are sent. */
#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "cli/command.h"
#include "io/frame_file.h"
#include "options/nr_settings.h"

enum { READ_BYTES = 1 << 16 };

typedef struct {
    nr_settings nr;
    const char *input, *output;
} nr_encode_settings;

static const option_spec file_options[] = {
    {"input", OPTION_INPUT, FIELD(nr_encode_settings, input), .unit = "FILE", .required = true,
     .help = "Transport blocks of A bits, or - for stdin"},
    {"output", OPTION_OUTPUT, FIELD(nr_encode_settings, output), .unit = "FILE", .required = true,
     .help = "G bits for each transmission, or - for stdout"},
    {0},
};

typedef struct {
    const nr_encode_settings *settings;
    qcrx_nr_format format;
    qcrx_nr_encoder *encoder;
    uint8_t *sent;
    frame_reader reader;
    packet_sink *sink;
} nr_encode_run;

static qcrx_status open_run(nr_encode_run *run, const invocation *call)
{
    const nr_encode_settings *settings = run->settings;
    TRY(nr_settings_format(&run->format, &settings->nr, call->options));
    TRY(qcrx_nr_encoder_create(&run->encoder));
    run->sent = malloc(bytes_for_bits(run->format.n_sent_bits));
    if (!run->sent)
        return FAIL_OUT_OF_MEMORY();
    const size_t block_bytes = bytes_for_bits(run->format.tb_size_bits);
    const frame_file_options input = {settings->input, block_bytes, divide_up(READ_BYTES, block_bytes),
                                      stop_on_signals()};
    TRY(frame_reader_open(&run->reader, &input));
    const sink_options output = {settings->output, input.stop, call->log, .abandon = abandon_on_signals()};
    return packet_sink_open(&run->sink, &output, false);
}

static qcrx_status close_run(nr_encode_run *run, qcrx_status status)
{
    const qcrx_status closed = packet_sink_close(run->sink);
    frame_reader_close(&run->reader);
    free(run->sent);
    qcrx_nr_encoder_destroy(run->encoder);
    return closed != QCRX_OK ? closed : status;
}

static qcrx_status send_block(nr_encode_run *run, const uint8_t *payload)
{
    const nr_rv_list *transmissions = &run->settings->nr.transmissions;
    for (size_t i = 0; i < transmissions->count; i++) {
        run->format.rv = transmissions->rv[i];
        TRY(qcrx_nr_encode(run->encoder, &run->format, payload, run->sent));
        TRY(packet_sink_write(run->sink, run->sent, bytes_for_bits(run->format.n_sent_bits)));
    }
    return QCRX_OK;
}

static qcrx_status encode_file(nr_encode_run *run, const logger *log)
{
    frame_reader *reader = &run->reader;
    for (size_t n_blocks = 1; n_blocks > 0 && !packet_sink_consumer_left(run->sink);) {
        TRY(frame_reader_next(reader, &n_blocks));
        for (size_t i = 0; i < n_blocks; i++)
            TRY(send_block(run, reader->bytes + i * reader->options.frame_size));
        TRY(packet_sink_flush(run->sink));
    }
    frame_reader_tell_if_cut_short(reader, reader->n_frames, log);
    return QCRX_OK;
}

static qcrx_status run_nr_encode(const invocation *call)
{
    nr_encode_run run = {.settings = call->settings};
    const qcrx_status status = open_run(&run, call);
    return close_run(&run, status == QCRX_OK ? encode_file(&run, &call->log) : status);
}

const command nr_encode_command = {
    .name = "nr encode",
    .summary = "Encode a file of 5G NR transport blocks",
    .usage = "FORMAT --input FILE --output FILE [options]",
    .description = NR_FORMAT_HELP
    "Bits are packed MSB first, and each block and each transmission is padded to a whole byte. With "
    "several redundancy versions, each block's transmissions follow each other.",
    .groups =
        (const option_group[]){
            {"Files", file_options, 0, NULL, NULL},
            NR_FORMAT_OPTION_GROUPS(offsetof(nr_encode_settings, nr)),
            {0},
        },
    .settings_bytes = sizeof(nr_encode_settings),
    .run = run_nr_encode,
};
