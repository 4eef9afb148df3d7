/* Replays an LLR file of 5G NR transport blocks. */
#include <string.h>

#include "base/arith.h"
#include "base/clock.h"
#include "io/nr_file.h"
#include "measure/vectors/replay.h"

/* The decoder's verdict counts as well as the bits. */
static void score_block(const test_vector *vector, const nr_file *file, size_t block, replay_result *result)
{
    const bool is_accepted = file->results[block].ok;
    if (vector->terms.must_fail) {
        result->n_frames++;
        result->n_good_frames += !is_accepted;
        return;
    }
    const uint8_t *payload = (const uint8_t *)file->payloads + block * file->payload_bytes;
    result->n_good_frames += replay_score_frame(vector, payload, file->payload_bytes, result) && is_accepted;
}

static double info_mbps(const nr_file *file, uint64_t n_blocks, double began_s)
{
    return 1e-6 * (double)(n_blocks * file->format.tb_size_bits) / (clock_now_s() - began_s);
}

/* Fills the buffer with copies of the blocks that it still holds. */
static qcrx_status time_full_reads(nr_file *file, double timed_s, replay_result *result)
{
    const size_t n_held = MIN(result->n_frames, file->max_blocks), frame_llrs = file->reader.frame_llrs;
    float *llr = file->llr;
    for (size_t i = n_held; i < file->max_blocks; i++)
        memcpy(llr + i * frame_llrs, llr + i % n_held * frame_llrs, frame_llrs * sizeof *llr);
    const double began_s = clock_now_s();
    uint64_t n_decoded = 0;
    for (; clock_now_s() < began_s + timed_s; n_decoded += file->max_blocks)
        TRY(nr_file_decode(file, file->max_blocks));
    result->info_mbps = info_mbps(file, n_decoded, began_s);
    return QCRX_OK;
}

static qcrx_status measure(const test_vector *vector, nr_file *file, double timed_s, replay_result *result)
{
    const qcrx_nr_decoder_status decoder = nr_file_decoder_status(file);
    replay_note_backend(result, decoder.backend, decoder.device_name, decoder.warning);
    const double began_s = clock_now_s();
    for (size_t n_blocks = 1; n_blocks > 0;) {
        TRY(nr_file_next(file, &n_blocks));
        for (size_t block = 0; block < n_blocks; block++)
            score_block(vector, file, block, result);
    }
    result->info_mbps = info_mbps(file, result->n_frames, began_s);
    if (!vector->terms.must_fail)
        replay_score_length(vector, file->format.tb_size_bits, result);
    return timed_s > 0 && result->n_frames > 0 ? time_full_reads(file, timed_s, result) : QCRX_OK;
}

qcrx_status replay_nr(const test_vector *vector, double timed_s, replay_result *result)
{
    qcrx_nr_format format;
    TRY(nr_settings_format(&format, &vector->nr, vector->options));
    nr_file file;
    qcrx_status status =
        nr_file_open(&file, &format, &vector->nr.transmissions, &vector->decoder,
                     (frame_file_options){.path = vector->input_path}, vector->terms.llr_format);
    if (status == QCRX_OK)
        status = measure(vector, &file, timed_s, result);
    nr_file_close(&file);
    return status;
}
