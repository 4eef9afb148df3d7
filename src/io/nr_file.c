#include "io/nr_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"

enum { MAX_READ_LLRS = 1 << 23, MAX_READ_CODE_BLOCKS = 1024 };

static qcrx_status create_decoder(nr_file *file, const qcrx_decoder_options *options)
{
    qcrx_nr_decoder_options nr_options = QCRX_NR_DECODER_OPTIONS_INIT;
    nr_options.decoder = options;
    nr_options.max_code_blocks = MAX_READ_CODE_BLOCKS;
    nr_options.harq_bytes = (size_t)MAX_READ_CODE_BLOCKS * QCRX_NR_HARQ_BYTES_PER_CODE_BLOCK;
    return qcrx_nr_decoder_create(&file->decoder, &nr_options);
}

static qcrx_status allocate_buffers(nr_file *file, size_t frame_llrs)
{
    const size_t n_blocks = file->max_blocks;
    file->results = calloc(n_blocks, sizeof *file->results);
    file->verdicts = calloc(n_blocks, sizeof *file->verdicts);
    file->pending = calloc(n_blocks, sizeof *file->pending);
    file->pending_results = calloc(n_blocks, sizeof *file->pending_results);
    if (!file->results || !file->verdicts || !file->pending || !file->pending_results)
        return FAIL_OUT_OF_MEMORY();
    TRY(qcrx_nr_decoder_alloc(file->decoder, &file->llr, n_blocks * frame_llrs * sizeof(float)));
    return qcrx_nr_decoder_alloc(file->decoder, &file->payloads, n_blocks * file->payload_bytes);
}

qcrx_status nr_file_open(nr_file *file, const qcrx_nr_format *format, const nr_rv_list *transmissions,
                         const qcrx_decoder_options *options, frame_file_options input, llr_format llr_type)
{
    *file = (nr_file){.format = *format,
                      .transmissions = *transmissions,
                      .payload_bytes = bytes_for_bits(format->tb_size_bits)};
    qcrx_nr_layout layout = QCRX_NR_LAYOUT_INIT;
    TRY(qcrx_nr_get_layout(&layout, format));
    input.frame_size = transmissions->count * format->n_sent_bits;
    input.max_frames = file->max_blocks =
        MAX(1, MIN(MAX_READ_LLRS / input.frame_size, MAX_READ_CODE_BLOCKS / layout.n_code_blocks));
    TRY(create_decoder(file, options));
    TRY(allocate_buffers(file, input.frame_size));
    TRY(llr_reader_open(&file->reader, &input, llr_type));
    file->reader.gives_floats = true;
    return QCRX_OK;
}

void nr_file_close(nr_file *file)
{
    llr_reader_close(&file->reader);
    if (file->decoder) {
        qcrx_nr_decoder_free(file->decoder, file->llr);
        qcrx_nr_decoder_free(file->decoder, file->payloads);
    }
    qcrx_nr_decoder_destroy(file->decoder);
    free(file->results);
    free(file->verdicts);
    free(file->pending);
    free(file->pending_results);
}

/* A block's HARQ id is its place in the read. */
static size_t list_pending(nr_file *file, size_t n_blocks, size_t transmission)
{
    const qcrx_nr_harq_mode first_mode =
        file->transmissions.count > 1 ? QCRX_NR_HARQ_NEW_DATA : QCRX_NR_HARQ_OFF;
    size_t n_pending = 0;
    for (size_t block = 0; block < n_blocks; block++)
        if (!file->verdicts[block].parity_ok)
            file->pending[n_pending++] = (qcrx_nr_transport_block){
                .struct_bytes = sizeof(qcrx_nr_transport_block),
                .format = &file->format,
                .llr = (float *)file->llr + block * file->reader.frame_llrs +
                       transmission * file->format.n_sent_bits,
                .payload = (uint8_t *)file->payloads + block * file->payload_bytes,
                .harq = {.mode = transmission == 0 ? first_mode : QCRX_NR_HARQ_COMBINE, .id = block},
            };
    return n_pending;
}

static qcrx_status decode_pending(nr_file *file, size_t n_pending)
{
    qcrx_nr_slot slot = QCRX_NR_SLOT_INIT;
    slot.transport_blocks = file->pending;
    slot.n_transport_blocks = n_pending;
    slot.results = file->pending_results;
    slot.llr_type = QCRX_NR_LLR_FLOAT;
    TRY(qcrx_nr_decoder_run(file->decoder, &slot));
    for (size_t i = 0; i < n_pending; i++) {
        const size_t block = file->pending[i].harq.id;
        qcrx_frame_result *verdict = &file->verdicts[block];
        file->results[block] = slot.results[i];
        verdict->parity_ok = slot.results[i].ok;
        verdict->n_iterations =
            (uint16_t)MIN(verdict->n_iterations + slot.results[i].n_iterations, UINT16_MAX);
    }
    return QCRX_OK;
}

qcrx_status nr_file_decode(nr_file *file, size_t n_blocks)
{
    memset(file->verdicts, 0, n_blocks * sizeof *file->verdicts);
    for (size_t transmission = 0; transmission < file->transmissions.count; transmission++) {
        file->format.rv = file->transmissions.rv[transmission];
        const size_t n_pending = list_pending(file, n_blocks, transmission);
        if (n_pending > 0)
            TRY(decode_pending(file, n_pending));
    }
    return QCRX_OK;
}

qcrx_status nr_file_next(nr_file *file, size_t *n_blocks)
{
    TRY(llr_reader_next(&file->reader, file->llr, n_blocks));
    return nr_file_decode(file, *n_blocks);
}

qcrx_nr_decoder_status nr_file_decoder_status(nr_file *file)
{
    qcrx_nr_decoder_status status = QCRX_NR_DECODER_STATUS_INIT;
    (void)qcrx_nr_decoder_get_status(file->decoder, &status); /* It fails only for a bad argument. */
    return status;
}
