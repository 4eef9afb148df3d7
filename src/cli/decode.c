/* qcrx decode: LLRs to messages. */
#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "cli/decode_files.h"
#include "cli/scale_check.h"
#include "io/convolutional_file.h"
#include "ldpc/code/code.h"
#include "options/code_settings.h"
#include "options/decoder_settings.h"

enum { MAX_BATCH_LLRS = 1 << 24 };

typedef struct {
    decode_file_settings files;
    code_settings code;
    qcrx_decoder_options decoder;
    bool keep_parity, convolutional;
} decode_settings;

static const option_spec frame_options[] = {
    {"keep-parity", OPTION_SWITCH, FIELD(decode_settings, keep_parity),
     .help = "Write the whole codeword, with the bits that are not sent"},
    CONVOLUTIONAL_OPTION(decode_settings, convolutional),
    {0},
};

typedef struct {
    qcrx_code *code;
    qcrx_decoder *decoder; /* NULL with --convolutional, where the stream does all the work. */
    convolutional_file stream;
    llr_reader reader;
    decode_output output;
    void *llr, *decoded, *results;
    void *soft, *codewords; /* Only with --keep-parity. */
    scale_check scale;
    bool has_warned;
} decode_run;

static llr_reader *reader_of(decode_run *run)
{
    return run->decoder ? &run->reader : &run->stream.reader;
}

static qcrx_status open_block_decoder(decode_run *run, const decode_settings *settings,
                                      frame_file_options input)
{
    const qcrx_code *code = run->code;
    TRY(qcrx_decoder_create(&run->decoder, &code, 1, &settings->decoder));
    const size_t max_frames = MIN(qcrx_decoder_max_batch_frames(run->decoder),
                                  MAX_BATCH_LLRS / (settings->keep_parity ? code->n : code->n_sent));
    TRY(qcrx_decoder_alloc(run->decoder, &run->llr, max_frames * code->n_sent));
    TRY(qcrx_decoder_alloc(run->decoder, &run->decoded, max_frames * bytes_for_bits(code->k)));
    TRY(qcrx_decoder_alloc(run->decoder, &run->results, max_frames * sizeof(qcrx_frame_result)));
    if (settings->keep_parity) {
        TRY(qcrx_decoder_alloc(run->decoder, &run->soft, max_frames * code->n * sizeof(float)));
        TRY(qcrx_decoder_alloc(run->decoder, &run->codewords, max_frames * bytes_for_bits(code->n)));
    }

    input.frame_size = code->n_sent;
    input.max_frames = max_frames;
    return llr_reader_open(&run->reader, &input, settings->files.format);
}

static qcrx_status open_run(decode_run *run, const decode_settings *settings, logger log)
{
    TRY(code_settings_open(&run->code, &settings->code));
    const frame_file_options input = {.path = settings->files.input, .stop = stop_on_signals()};
    TRY(settings->convolutional ? convolutional_file_open(&run->stream, run->code, &settings->decoder, input,
                                                          settings->files.format)
                                : open_block_decoder(run, settings, input));
    llr_reader_set_scale(reader_of(run), settings->files.llr_scale,
                         run->decoder ? run->code->k : run->stream.code.k);
    return decode_output_open(&run->output, &settings->files, log);
}

static qcrx_status close_run(decode_run *run, qcrx_status status)
{
    const qcrx_status outcome = decode_output_close(&run->output, status);
    llr_reader_close(&run->reader);
    convolutional_file_close(&run->stream);
    if (run->decoder) {
        qcrx_decoder_free(run->decoder, run->llr);
        qcrx_decoder_free(run->decoder, run->decoded);
        qcrx_decoder_free(run->decoder, run->results);
        qcrx_decoder_free(run->decoder, run->soft);
        qcrx_decoder_free(run->decoder, run->codewords);
    }
    qcrx_decoder_destroy(run->decoder);
    qcrx_code_close(run->code);
    return outcome;
}

/* A posterior's sign is the decoder's decision, and a GPU's -0 is a 1. */
static qcrx_status deliver_codewords(decode_run *run, const qcrx_batch *batch)
{
    const size_t n = run->code->n, codeword_bytes = bytes_for_bits(n);
    uint8_t *codewords = memset(run->codewords, 0, batch->n_frames * codeword_bytes);
    for (size_t frame = 0; frame < batch->n_frames; frame++)
        for (size_t bit = 0; bit < n; bit++)
            xor_bit(codewords + frame * codeword_bytes, bit, signbit(batch->soft[frame * n + bit]) != 0);
    return decode_output_write(&run->output, codewords, n, batch->results, batch->n_frames);
}

static qcrx_batch batch_of(const decode_run *run, size_t n_frames)
{
    qcrx_batch batch = QCRX_BATCH_INIT;
    batch.n_frames = n_frames;
    batch.llr = run->llr;
    batch.messages = run->decoded;
    batch.results = run->results;
    batch.soft = run->soft;
    return batch;
}

static qcrx_status decode_first_again(void *context)
{
    const decode_run *run = context;
    const qcrx_batch first = batch_of(run, 1);
    return qcrx_decoder_run(run->decoder, &first);
}

static qcrx_status decode_frames(decode_run *run, const logger *log)
{
    qcrx_batch batch = batch_of(run, 0);
    while (!packet_sink_consumer_left(run->output.messages)) {
        TRY(llr_reader_next(&run->reader, run->llr, &batch.n_frames));
        if (batch.n_frames == 0)
            break;
        TRY(qcrx_decoder_run(run->decoder, &batch));
        TRY(batch.soft ? deliver_codewords(run, &batch)
                       : decode_output_write(&run->output, batch.messages, run->code->k, batch.results,
                                             batch.n_frames));
        TRY(scale_check_frames(
            &run->scale, &run->reader,
            &(checked_frames){run->llr, batch.results, batch.n_frames, decode_first_again, run}));
        log_warning_once(log, qcrx_decoder_warning(run->decoder), &run->has_warned);
    }
    return QCRX_OK;
}

static qcrx_status decode_stream(decode_run *run)
{
    convolutional_file *stream = &run->stream;
    for (bool found = true; found && !packet_sink_consumer_left(run->output.messages);) {
        TRY(convolutional_file_next(stream, &found));
        TRY(decode_output_write(&run->output, stream->message, stream->code.k, &stream->result, found));
    }
    return QCRX_OK;
}

static void tell_of_tail(convolutional_tail tail, const logger *log)
{
    if (tail == CONVOLUTIONAL_TAIL_ABSENT)
        log_line(log, "the stream ends without its tail, so every frame was written as a message, and the "
                      "last is poorly protected");
    else if (tail == CONVOLUTIONAL_TAIL_DOUBTFUL)
        log_line(log,
                 "the last %d frames were dropped as the stream's tail, but it is in doubt: if the stream "
                 "was cut short, they held messages",
                 CONVOLUTIONAL_TAIL_FRAMES);
}

/* The frames before a fault in the input are still written and counted. */
static qcrx_status decode_and_tell(decode_run *run, const invocation *call)
{
    const decode_settings *settings = call->settings;
    const qcrx_status status = run->decoder ? decode_frames(run, &call->log) : decode_stream(run);
    const qcrx_backend backend =
        run->decoder ? qcrx_decoder_backend(run->decoder) : run->stream.decoder.setup.options.backend;
    if (run->output.summary)
        TRY(json_sink_write(run->output.summary,
                            decode_output_summary(&run->output, reader_of(run), status, backend)));
    TRY(status);
    if (run->decoder) {
        log_decoder_choice(&call->log, &settings->decoder, run->decoder);
        log_warning_once(&call->log, qcrx_decoder_warning(run->decoder), &run->has_warned);
    } else {
        log_convolutional_decoder_choice(&call->log, &settings->decoder, &run->stream.decoder);
    }
    if (run->stream.ended && run->output.n_frames > 0)
        tell_of_tail(run->stream.tail, &call->log);
    decode_output_tell_of_failures(&run->output, &call->log);
    if (run->decoder)
        scale_check_tell(&run->scale, &run->reader, &call->log);
    else if (run->output.n_failed > run->output.n_frames / 2)
        scale_check_tell_of_stream(&run->stream.reader, &call->log);
    frame_reader_tell_if_cut_short(&reader_of(run)->frames, run->output.n_frames, &call->log);
    return QCRX_OK;
}

static qcrx_status run_decode(const invocation *call)
{
    decode_settings *settings = call->settings;
    TRY(decoder_settings_finish(&settings->decoder, call->options));
    if (settings->keep_parity && settings->convolutional)
        return FAIL(QCRX_ERR_ARGUMENT, "--keep-parity is for block codes, and not for --convolutional");
    settings->code.log = call->log;
    decode_run run = {0};
    const qcrx_status status = open_run(&run, settings, call->log);
    return close_run(&run, status == QCRX_OK ? decode_and_tell(&run, call) : status);
}

const command decode_command = {
    .name = "decode",
    .summary = "Decode a file of LLRs",
    .usage = "--code CODE --input FILE --output FILE [options]",
    .description =
        "An LLR is log(P0/P1), so positive favours bit 0. Every frame's message is written, failed or "
        "not, MSB first and padded to a whole byte.",
    .groups =
        (const option_group[]){
            {"Files", decode_file_option_table, offsetof(decode_settings, files), NULL, NULL},
            {"Frames", frame_options, 0, NULL, NULL},
            {"Code", code_option_table, offsetof(decode_settings, code), NULL, NULL},
            {"Decoder", decoder_option_table, offsetof(decode_settings, decoder), "decoder", NULL},
            {0},
        },
    .settings_bytes = sizeof(decode_settings),
    .run = run_decode,
};
