#include "ldpc/nr/plan.h"

#include <inttypes.h>

#include "base/error.h"
#include "ldpc/code/code.h"
#include "ldpc/nr/crc.h"
#include "ldpc/nr/layout.h"
#include "ldpc/nr/scrambling.h"

_Static_assert(sizeof(nr_page) == QCRX_NR_HARQ_BYTES_PER_CODE_BLOCK, "the header gives a page's size");

static qcrx_status claim_buffers(nr_slot *slot, harq_table *harq)
{
    for (nr_block *block = slot->blocks; block < slot->blocks + slot->n_blocks; block++) {
        if (block->harq.mode == QCRX_NR_HARQ_OFF || (block->buffer = harq_claim(harq, block->harq.id)))
            continue;
        for (const nr_block *earlier = slot->blocks; earlier < block; earlier++)
            if (earlier->buffer)
                harq_unclaim(harq, earlier->buffer);
        return nr_blame_block(slot, block->index,
                              FAIL(QCRX_ERR_ARGUMENT,
                                   "HARQ id %" PRIu64 " is another block's, in this slot or one in flight",
                                   block->harq.id));
    }
    return QCRX_OK;
}

static unsigned code_of(const nr_block *block)
{
    return nr_code_index(block->layout.base_graph, block->layout.lifting);
}

static void open_buffers(const nr_slot *slot, harq_table *harq)
{
    const nr_block *end = slot->blocks + slot->n_blocks;
    for (const nr_block *block = slot->blocks; block < end; block++) {
        if (!block->buffer)
            continue;
        const qcrx_nr_layout *layout = &block->layout;
        const harq_contents contents = {block->harq.tag,       code_of(block),       block->crc,
                                        layout->n_code_blocks, layout->n_block_bits, layout->n_buffer_bits};
        harq_clear_unless_same(harq, block->buffer, &contents, block->harq.mode == QCRX_NR_HARQ_NEW_DATA);
    }
    for (const nr_block *block = slot->blocks; block < end; block++)
        if (block->buffer)
            harq_give_pages(harq, block->buffer);
}

static uint32_t positions_in_rows(const qcrx_nr_layout *layout, uint32_t n_rows)
{
    const uint32_t n_message_bits = layout->n_block_bits + layout->n_filler_bits;
    return n_rows ? n_message_bits + (n_rows - LDPC_NR_PUNCTURED_COLUMNS) * layout->lifting : 0;
}

/* What all of a block's jobs share. They take the rows of the longest, so that they make one run in a batch.
 */
static nr_job longest_job(const nr_block *block)
{
    const qcrx_nr_layout *layout = &block->layout;
    const uint32_t n_code_blocks = layout->n_code_blocks,
                   n_sent_bits = nr_sent_bits_of_block(layout, &block->format, n_code_blocks - 1);
    const nr_selection selection = nr_select(layout, n_sent_bits, block->format.qm);
    const uint32_t n_kept_rows = block->buffer ? block->buffer->n_rows : 0,
                   n_rows = MAX(nr_rows_sent(&selection, layout), n_kept_rows);
    const uint32_t n_data_bits = layout->n_block_bits - (n_code_blocks > 1 ? nr_crc_bits(block->crc) : 0);
    return (nr_job){
        .output = block->output,
        .gold_head = nr_gold_head(block->format.c_init),
        .selection = selection,
        .llr_limit = 0x1p30f / (float)divide_up(n_sent_bits, selection.n_ring_bits),
        .n_kept = positions_in_rows(layout, n_kept_rows),
        .n_positions = positions_in_rows(layout, n_rows),
        .n_stream_bits = n_code_blocks * n_data_bits,
        .n_output_bits = block->format.tb_size_bits,
        .n_block_bits = layout->n_block_bits,
        .n_data_bits = n_data_bits,
        .code = code_of(block),
        .n_rows = n_rows,
        .crc = block->crc,
        .is_scrambled = block->format.scrambled != 0,
    };
}

static void plan_block(const nr_slot *slot, const nr_block *block, const harq_table *harq, nr_page *pages)
{
    const nr_job longest = longest_job(block);
    const uint32_t n_fewer_symbols = block->layout.n_sent_bits / block->format.qm;
    harq_buffer *buffer = block->buffer;
    uint32_t first_llr = 0, page = buffer ? buffer->first_page : 0;
    for (uint32_t i = 0; i < block->layout.n_code_blocks; i++) {
        nr_job *job = &slot->jobs[block->first_job + i];
        *job = longest;
        job->llr = (const char *)block->llr + first_llr * nr_llr_bytes(slot->given.llr_type);
        job->first_llr = first_llr;
        job->first_stream_bit = i * longest.n_data_bits;
        if (i < block->layout.n_shorter)
            job->selection.n_symbols = n_fewer_symbols;
        first_llr += job->selection.n_symbols * job->selection.qm;
        if (buffer) {
            job->page = pages + page;
            job->n_positions = harq->pages[page].has_passed ? 0 : longest.n_positions;
            page = harq->pages[page].next;
        }
    }
    if (buffer) {
        buffer->n_rows = longest.n_rows;
        buffer->n_transmissions = MIN(buffer->n_transmissions + 1, UINT16_MAX);
    }
}

qcrx_status nr_plan_jobs(nr_slot *slot, harq_table *harq, nr_page *pages)
{
    TRY(claim_buffers(slot, harq));
    open_buffers(slot, harq);
    for (const nr_block *block = slot->blocks; block < slot->blocks + slot->n_blocks; block++)
        plan_block(slot, block, harq, pages);
    return QCRX_OK;
}

static qcrx_nr_result code_block_result(const nr_block *block, const nr_job *job, const nr_outcome *outcome)
{
    return (qcrx_nr_result){
        .ok = outcome->ok,
        .parity_ok = outcome->parity_ok,
        .n_iterations = outcome->n_iterations,
        .n_transmissions = block->buffer ? block->buffer->n_transmissions : 1,
        .n_code_blocks_failed = !outcome->ok,
        .n_code_blocks_skipped = job->n_positions == 0,
    };
}

static qcrx_nr_result block_result(const nr_slot *slot, const nr_block *block)
{
    qcrx_nr_result whole = {.parity_ok = true};
    uint32_t stream_crc = 0;
    for (uint32_t i = 0, job = block->first_job; i < block->layout.n_code_blocks; i++, job++) {
        const qcrx_nr_result part = code_block_result(block, &slot->jobs[job], &slot->outcomes[job]);
        if (block->code_block_results)
            block->code_block_results[i] = part;
        stream_crc ^= slot->outcomes[job].stream_crc;
        whole.parity_ok &= part.parity_ok;
        whole.n_iterations = MAX(whole.n_iterations, part.n_iterations);
        whole.n_transmissions = part.n_transmissions;
        whole.n_code_blocks_failed += part.n_code_blocks_failed;
        whole.n_code_blocks_skipped += part.n_code_blocks_skipped;
    }
    whole.ok = whole.n_code_blocks_failed == 0 && (block->layout.n_code_blocks == 1 || stream_crc == 0);
    return whole;
}

/* If every code block passes and the whole does not, one of them is wrong or another block's, and no
 * retransmission could mend that. So the buffer goes then too. */
static void close_buffer(const nr_slot *slot, const nr_block *block, const qcrx_nr_result *result,
                         harq_table *harq)
{
    if (result->n_code_blocks_failed == 0) {
        harq_drop(harq, block->buffer);
        return;
    }
    for (uint32_t i = 0, page = block->buffer->first_page; i < block->layout.n_code_blocks;
         i++, page = harq->pages[page].next)
        harq->pages[page].has_passed = slot->outcomes[block->first_job + i].ok;
    harq_keep(harq, block->buffer);
}

static qcrx_status refuse_nans(const nr_slot *slot)
{
    for (const nr_block *block = slot->blocks; block < slot->blocks + slot->n_blocks; block++)
        for (uint32_t i = 0; i < block->layout.n_code_blocks; i++) {
            const uint32_t first_nan = slot->outcomes[block->first_job + i].first_nan;
            if (first_nan != NR_NO_NAN)
                return nr_blame_block(slot, block->index, FAIL(QCRX_ERR_INPUT, "LLR %u is NaN", first_nan));
        }
    return QCRX_OK;
}

qcrx_status nr_gather_results(const nr_slot *slot, harq_table *harq)
{
    for (const nr_block *block = slot->blocks; block < slot->blocks + slot->n_blocks; block++) {
        const qcrx_nr_result result = block_result(slot, block);
        slot->given.results[block->index] = result;
        if (block->buffer)
            close_buffer(slot, block, &result, harq);
    }
    return refuse_nans(slot);
}

qcrx_status nr_abandon(const nr_slot *slot, harq_table *harq, qcrx_status status)
{
    for (const nr_block *block = slot->blocks; block < slot->blocks + slot->n_blocks; block++)
        if (block->buffer)
            harq_drop(harq, block->buffer);
    return status;
}
