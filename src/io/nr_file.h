/* Decodes 5G NR transport blocks of one format from a file of LLRs. A frame of the file is one block's
 * transmissions, end to end. They are combined in turn, until the block is good. */
#pragma once

#include "io/llr_file.h"
#include "options/nr_settings.h"

typedef struct {
    qcrx_nr_format format;
    nr_rv_list transmissions;
    qcrx_nr_decoder *decoder;
    llr_reader reader;
    size_t max_blocks, payload_bytes;

    /* These have an entry for each block of the latest read. */
    void *llr; /* Floats, so that repeats are summed before they are rounded or clipped. */
    void *payloads;
    qcrx_nr_result *results;     /* Of its last transmission that was decoded. */
    qcrx_frame_result *verdicts; /* The iterations of all of those, and whether the block is good. */

    qcrx_nr_transport_block *pending; /* For one transmission: the blocks that are not yet good. */
    qcrx_nr_result *pending_results;
} nr_file;

/* Of `input`, only the path and the stop flag count. Close it even if this fails. */
qcrx_status nr_file_open(nr_file *file, const qcrx_nr_format *format, const nr_rv_list *transmissions,
                         const qcrx_decoder_options *options, frame_file_options input, llr_format llr_type);
void nr_file_close(nr_file *file);

/* Reads blocks and decodes them. None means the end. */
qcrx_status nr_file_next(nr_file *file, size_t *n_blocks);

/* Decodes the first blocks in `llr` afresh. */
qcrx_status nr_file_decode(nr_file *file, size_t n_blocks);

qcrx_nr_decoder_status nr_file_decoder_status(nr_file *file);
