/* Replays an LLR file through the decoder. */
#include <string.h>

#include "base/arith.h"
#include "base/clock.h"
#include "base/error.h"
#include "io/convolutional_file.h"
#include "measure/vectors/payload_score.h"
#include "measure/vectors/replay.h"

typedef struct {
    const test_vector *vector;
    qcrx_code *code;
    qcrx_decoder *decoder;
    size_t max_frames, frame_llrs, message_bytes;
    int8_t *llr;
    qcrx_batch batch;
} llr_run;

static qcrx_status prepare(llr_run *run, bool is_timed)
{
    const ldpc_overrides overrides = {.kernel = replay_kernel(is_timed)};
    TRY(code_settings_open(&run->code, &run->vector->code));
    TRY(ldpc_decoder_create(&run->decoder, (const qcrx_code *const *)&run->code, 1, &run->vector->decoder,
                            &overrides));
    run->max_frames = qcrx_decoder_max_batch_frames(run->decoder);
    run->frame_llrs = qcrx_code_sent_bits(run->code);
    run->message_bytes = bytes_for_bits(qcrx_code_message_bits(run->code));
    TRY(qcrx_decoder_alloc(run->decoder, (void **)&run->llr, run->max_frames * run->frame_llrs));
    run->batch.llr = run->llr;
    TRY(qcrx_decoder_alloc(run->decoder, (void **)&run->batch.messages,
                           run->max_frames * run->message_bytes));
    return qcrx_decoder_alloc(run->decoder, (void **)&run->batch.results,
                              run->max_frames * sizeof(qcrx_frame_result));
}

/* Decodes the batch at least once, and adds the time to *spent_s. */
static qcrx_status decode_for(const llr_run *run, double seconds, double *spent_s, uint64_t *n_decoded)
{
    const double began_s = clock_now_s();
    do {
        TRY(qcrx_decoder_run(run->decoder, &run->batch));
        *n_decoded += run->batch.n_frames;
    } while (clock_now_s() < began_s + seconds);
    *spent_s += clock_now_s() - began_s;
    return QCRX_OK;
}

static double info_mbps(const llr_run *run, uint64_t n_frames, double seconds)
{
    return n_frames > 0 ? 1e-6 * (double)(n_frames * qcrx_code_message_bits(run->code)) / seconds : 0;
}

/* A frame has a fixed place in the payload, so nothing needs lining up. */
bool replay_score_frame(const test_vector *vector, const uint8_t *message, size_t message_bytes,
                        replay_result *result)
{
    const payload_score score = {.expected = vector->expected, .n_expected_bytes = vector->n_expected_bytes};
    const size_t offset = result->n_frames++ * message_bytes;
    const uint64_t n_errors = payload_bit_errors(&score, offset, message, message_bytes);
    result->n_bit_errors += n_errors;
    return n_errors == 0 && offset + message_bytes <= score.n_expected_bytes;
}

void replay_score_length(const test_vector *vector, size_t message_bits, replay_result *result)
{
    const size_t message_bytes = bytes_for_bits(message_bits);
    const size_t n_expected = vector->n_expected_bytes, n_decoded = result->n_frames * message_bytes;
    result->n_bit_errors += 8 * (MAX(n_expected, n_decoded) - MIN(n_expected, n_decoded));
    result->n_bits = n_expected / message_bytes * message_bits;
}

static qcrx_status score_file(llr_run *run, llr_reader *reader, replay_result *result)
{
    double spent_s = 0;
    uint64_t n_decoded = 0;
    for (;;) {
        size_t n_frames = 0;
        TRY(llr_reader_next(reader, run->llr, &n_frames));
        if (n_frames == 0)
            break;
        run->batch.n_frames = n_frames;
        TRY(decode_for(run, 0, &spent_s, &n_decoded));
        for (size_t i = 0; i < n_frames; i++)
            result->n_good_frames += replay_score_frame(
                run->vector, run->batch.messages + i * run->message_bytes, run->message_bytes, result);
    }
    replay_score_length(run->vector, qcrx_code_message_bits(run->code), result);
    result->info_mbps = info_mbps(run, result->n_frames, spent_s);
    return QCRX_OK;
}

/* Fills the device with copies of the frames that are still in the buffer. */
static qcrx_status time_full_batches(llr_run *run, double timed_s, replay_result *result)
{
    const size_t n_held = MIN(result->n_frames, run->max_frames);
    for (size_t i = n_held; i < run->max_frames; i++)
        memcpy(run->llr + i * run->frame_llrs, run->llr + i % n_held * run->frame_llrs, run->frame_llrs);
    run->batch.n_frames = run->max_frames;
    double spent_s = 0;
    uint64_t n_decoded = 0;
    TRY(decode_for(run, timed_s, &spent_s, &n_decoded));
    result->info_mbps = info_mbps(run, n_decoded, spent_s);
    return QCRX_OK;
}

static qcrx_status measure(llr_run *run, double timed_s, replay_result *result)
{
    TRY(prepare(run, timed_s > 0));
    replay_note_decoder(result, run->decoder);
    const frame_file_options file = {run->vector->input_path, run->frame_llrs, run->max_frames, NULL};
    llr_reader reader;
    qcrx_status status = llr_reader_open(&reader, &file, run->vector->terms.llr_format);
    if (status == QCRX_OK)
        status = score_file(run, &reader, result);
    llr_reader_close(&reader);
    TRY(status);
    return timed_s > 0 && result->n_frames > 0 ? time_full_batches(run, timed_s, result) : QCRX_OK;
}

qcrx_status replay_llr(const test_vector *vector, double timed_s, replay_result *result)
{
    llr_run run = {.vector = vector, .batch = QCRX_BATCH_INIT};
    const qcrx_status status = measure(&run, timed_s, result);
    if (run.decoder) {
        qcrx_decoder_free(run.decoder, run.llr);
        qcrx_decoder_free(run.decoder, run.batch.messages);
        qcrx_decoder_free(run.decoder, run.batch.results);
    }
    qcrx_decoder_destroy(run.decoder);
    qcrx_code_close(run.code);
    return status;
}

static qcrx_status score_stream(const test_vector *vector, convolutional_file *file, replay_result *result,
                                double *spent_s)
{
    *result = (replay_result){0};
    replay_note_backend(result, file->decoder.setup.options.backend, file->decoder.device_name,
                        file->decoder.warning);
    const double began_s = clock_now_s();
    for (bool found = true; found;) {
        TRY(convolutional_file_next(file, &found));
        if (found)
            result->n_good_frames +=
                replay_score_frame(vector, file->message, bytes_for_bits(file->code.k), result);
    }
    const double took_s = clock_now_s() - began_s;
    replay_score_length(vector, file->code.k, result);
    result->info_mbps = 1e-6 * (double)(result->n_frames * file->code.k) / took_s;
    *spent_s += took_s;
    return QCRX_OK;
}

qcrx_status replay_convolutional(const test_vector *vector, double timed_s, replay_result *result)
{
    qcrx_code *block;
    TRY(code_settings_open(&block, &vector->code));
    qcrx_status status;
    double spent_s = 0;
    do {
        convolutional_file file;
        status = convolutional_file_open(&file, block, &vector->decoder,
                                         (frame_file_options){.path = vector->input_path},
                                         vector->terms.llr_format);
        if (status == QCRX_OK)
            status = score_stream(vector, &file, result, &spent_s);
        convolutional_file_close(&file);
    } while (status == QCRX_OK && spent_s < timed_s && result->n_frames > 0);
    qcrx_code_close(block);
    return status;
}
