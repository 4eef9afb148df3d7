#include "ldpc_cuda/encoder/nr_encoder.h"

#include <stdlib.h>

#include "base/error.h"
#include "ldpc/nr/crc.h"
#include "ldpc/nr/layout.h"
#include "ldpc_cuda/device_buffer.h"
#include "ldpc_cuda/encoder/encoder.h"
#include "ldpc_cuda/encoder/nr_kernels.h"

typedef struct {
    qcrx_code *code;
    gpu_encoder *encoder;
} lifted_graph;

struct gpu_nr_encoder {
    device_buffer gold_jumps;
    lifted_graph graphs[NR_CODES];
};

/* One call's work. Its workspace holds the LDPC encoder's, and then the rows of each step in turn. */
typedef struct {
    qcrx_nr_format format;
    qcrx_nr_layout layout;
    const gpu_encoder *ldpc;
    size_t n_blocks, n_code_blocks;
    uint32_t block_bytes, message_bytes, codeword_bytes; /* Of B, K and N bits. */
    size_t blocks_offset, messages_offset, codewords_offset, workspace_bytes;
} encoding;

qcrx_status gpu_nr_encoder_create(gpu_nr_encoder **out)
{
    gpu_nr_encoder *encoder = *out = calloc(1, sizeof *encoder);
    if (!encoder)
        return FAIL_OUT_OF_MEMORY();
    return device_buffer_upload(&encoder->gold_jumps, nr_gold_jumps(), NR_GOLD_WORDS * sizeof(nr_gold_jump));
}

static void close_graph(lifted_graph *graph)
{
    gpu_encoder_destroy(graph->encoder);
    qcrx_code_close(graph->code);
    *graph = (lifted_graph){0};
}

void gpu_nr_encoder_destroy(gpu_nr_encoder *encoder)
{
    if (!encoder)
        return;
    for (unsigned i = 0; i < NR_CODES; i++)
        close_graph(&encoder->graphs[i]);
    device_buffer_free(&encoder->gold_jumps);
    free(encoder);
}

static qcrx_status open_graph(lifted_graph *graph, unsigned index)
{
    TRY(nr_open_code(&graph->code, index));
    const qcrx_status status = gpu_encoder_create(&graph->encoder, graph->code, 0);
    if (status != QCRX_OK)
        close_graph(graph);
    return status;
}

static qcrx_status plan_encoding(encoding *work, gpu_nr_encoder *encoder, const qcrx_nr_format *format,
                                 size_t n_blocks)
{
    TRY(nr_read_format(&work->format, &work->layout, format));
    const unsigned index = nr_code_index(work->layout.base_graph, work->layout.lifting);
    lifted_graph *graph = &encoder->graphs[index];
    if (!graph->code)
        TRY(open_graph(graph, index));
    work->ldpc = graph->encoder;
    work->n_blocks = n_blocks;
    work->n_code_blocks = n_blocks * work->layout.n_code_blocks;
    work->block_bytes = (uint32_t)bytes_for_bits(work->format.tb_size_bits + work->layout.n_tb_crc_bits);
    work->message_bytes = (uint32_t)bytes_for_bits(graph->code->k);
    work->codeword_bytes = (uint32_t)bytes_for_bits(graph->code->n_sent);
    work->blocks_offset = gpu_encoder_workspace_bytes(work->ldpc, work->n_code_blocks);
    work->messages_offset = work->blocks_offset + n_blocks * work->block_bytes;
    work->codewords_offset = work->messages_offset + work->n_code_blocks * work->message_bytes;
    work->workspace_bytes = work->codewords_offset + work->n_code_blocks * work->codeword_bytes;
    return QCRX_OK;
}

qcrx_status gpu_nr_encoder_workspace_bytes(size_t *n_bytes, gpu_nr_encoder *encoder,
                                           const qcrx_nr_format *format, size_t n_blocks)
{
    encoding work;
    TRY(plan_encoding(&work, encoder, format, n_blocks));
    *n_bytes = work.workspace_bytes;
    return QCRX_OK;
}

static qcrx_status attach_block_crcs(const encoding *work, uint8_t *blocks, const uint8_t *payloads,
                                     gpu_stream stream)
{
    const nr_segmentation job = {
        .rows = payloads,
        .parts = blocks,
        .n_rows = work->n_blocks,
        .row_bytes = (uint32_t)bytes_for_bits(work->format.tb_size_bits),
        .part_bytes = work->block_bytes,
        .parts_per_row = 1,
        .n_part_bits = work->format.tb_size_bits,
        .crc = nr_transport_block_crc(&work->layout),
    };
    return nr_segment_cuda(&job, stream);
}

static qcrx_status cut_into_code_blocks(const encoding *work, uint8_t *messages, const uint8_t *blocks,
                                        gpu_stream stream)
{
    const qcrx_nr_crc crc = work->layout.n_code_blocks > 1 ? QCRX_NR_CRC_24B : QCRX_NR_CRC_NONE;
    const nr_segmentation job = {
        .rows = blocks,
        .parts = messages,
        .n_rows = work->n_blocks,
        .row_bytes = work->block_bytes,
        .part_bytes = work->message_bytes,
        .parts_per_row = work->layout.n_code_blocks,
        .n_part_bits = work->layout.n_block_bits - nr_crc_bits(crc),
        .crc = crc,
    };
    return nr_segment_cuda(&job, stream);
}

static qcrx_status match_rate(const encoding *work, uint8_t *sent, const uint8_t *codewords,
                              const nr_gold_jump *gold_jumps, gpu_stream stream)
{
    const qcrx_nr_format *format = &work->format;
    const qcrx_nr_layout *layout = &work->layout;
    const nr_rate_matching job = {
        .codewords = codewords,
        .sent = sent,
        .n_transport_blocks = work->n_blocks,
        .codeword_bytes = work->codeword_bytes,
        .n_sent_bits = format->n_sent_bits,
        .n_code_blocks = layout->n_code_blocks,
        .n_shorter = layout->n_shorter,
        .shorter = nr_select(layout, layout->n_sent_bits, format->qm),
        .longer = nr_select(layout, nr_sent_bits_of_block(layout, format, layout->n_shorter), format->qm),
        .gold_jumps = format->scrambled ? gold_jumps : NULL,
        .gold_head = nr_gold_head(format->c_init),
    };
    return nr_rate_match_cuda(&job, stream);
}

qcrx_status gpu_nr_encode(gpu_nr_encoder *encoder, void *workspace, const qcrx_nr_format *format,
                          const uint8_t *payloads, size_t n_blocks, uint8_t *sent, gpu_stream stream)
{
    encoding work;
    TRY(plan_encoding(&work, encoder, format, n_blocks));
    if (n_blocks == 0)
        return QCRX_OK;
    uint8_t *blocks = (uint8_t *)workspace + work.blocks_offset;
    uint8_t *messages = (uint8_t *)workspace + work.messages_offset;
    uint8_t *codewords = (uint8_t *)workspace + work.codewords_offset;
    TRY(attach_block_crcs(&work, blocks, payloads, stream));
    TRY(cut_into_code_blocks(&work, messages, blocks, stream));
    TRY(gpu_encoder_run_in(work.ldpc, workspace, messages, work.n_code_blocks, codewords, stream));
    return match_rate(&work, sent, codewords, encoder->gold_jumps.data, stream);
}
