#include "ldpc/finish_code.h"

#include <stdlib.h>
#include <string.h>

#include "base/embedded.h"
#include "ldpc/code/edges.h"
#include "ldpc/encoder/plan.h"

/* CCSDS 131.0-B's rate-7/8 code has redundant rows, so the standard gives a generator to fix its parity.
 * It is also the one code that is shortened at the start of its message. */
static const char c2_name[] = "ccsds-c2";
static const char c2_generator[] = "ccsds/ccsds-c2-generator.hex";

static qcrx_status check_options_used(const code_builder *builder)
{
    const qcrx_code *code = builder->code;
    if (builder->options.lifting && !builder->used_lifting && builder->options.lifting != code->z)
        return FAIL(QCRX_ERR_ARGUMENT, "%s: `lifting` is %u, but this code's lifting size is fixed at %u",
                    code->name, builder->options.lifting, code->z);
    if (builder->options.n_block_rows && !builder->used_n_block_rows)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "%s: `n_block_rows` is only for 5G NR codes; `n_sent_bits` punctures any code",
                    code->name);
    return QCRX_OK;
}

static qcrx_status keep_stated_message(qcrx_code *code, uint32_t stated_k, bool message_is_last)
{
    if (stated_k > code->k)
        return FAIL(QCRX_ERR_INPUT, "%s: k is %u, but the matrix leaves only %u bits free", code->name,
                    stated_k, code->k);
    if (message_is_last)
        memmove(code->column_of_message, code->column_of_message + code->k - stated_k,
                stated_k * sizeof *code->column_of_message);
    code->k = stated_k;
    return QCRX_OK;
}

static qcrx_status shorten(qcrx_code *code, uint32_t k, bool zeros_first)
{
    if (k > code->k)
        return FAIL(QCRX_ERR_ARGUMENT, "%s: `n_message_bits` is %u, but the code has only %u message bits",
                    code->name, k, code->k);
    const uint32_t n_zeros = code->k - k;
    const uint32_t *zeros = code->column_of_message + (zeros_first ? 0 : k);
    for (uint32_t i = 0; i < n_zeros; i++)
        code->sent_of_column[zeros[i]] = LDPC_KNOWN_ZERO;
    if (zeros_first)
        memmove(code->column_of_message, code->column_of_message + n_zeros, k * sizeof *zeros);
    code->k = k;
    return QCRX_OK;
}

/* Sends the bits that are left, in order, up to `most`; the others become punctured. */
static void number_sent_bits(qcrx_code *code, uint32_t most)
{
    uint32_t n_sent = 0;
    for (uint32_t bit = 0, n = code->n; bit < n; bit++) {
        int32_t *sent = &code->sent_of_column[code->column_of_bit[bit]];
        if (*sent >= 0)
            *sent = n_sent < most ? (int32_t)n_sent++ : LDPC_PUNCTURED;
    }
    code->n_sent = n_sent;
}

/* For a message that comes last, and is to be spared. */
static void puncture_last_parity(qcrx_code *code, uint32_t count)
{
    for (uint32_t bit = code->n, n_message_bits = code->k; count > 0 && bit-- > 0;) {
        const uint32_t column = code->column_of_bit[bit];
        if (n_message_bits > 0 && code->column_of_message[n_message_bits - 1] == column) {
            n_message_bits--;
        } else if (code->sent_of_column[column] >= 0) {
            code->sent_of_column[column] = LDPC_PUNCTURED;
            count--;
        }
    }
}

static qcrx_status choose_sent_bits(qcrx_code *code, uint32_t n_wanted, bool message_is_last)
{
    number_sent_bits(code, code->n);
    if (code->n_sent < code->k)
        return FAIL(QCRX_ERR_INPUT, "%s: only %u bits are sent, fewer than the %u of the message", code->name,
                    code->n_sent, code->k);
    if (n_wanted == 0)
        return QCRX_OK;
    if (n_wanted < code->k || n_wanted > code->n_sent)
        return FAIL(QCRX_ERR_ARGUMENT, "%s: `n_sent_bits` is %u, but must be from %u to %u", code->name,
                    n_wanted, code->k, code->n_sent);
    if (message_is_last)
        puncture_last_parity(code, code->n_sent - n_wanted);
    number_sent_bits(code, n_wanted);
    return QCRX_OK;
}

/* The GPU's kernels for 5G NR and for DVB take the message from the first columns, and never read its map. So
 * a code that has it elsewhere must be neither: DVB's becomes a matrix of single bits, in the order sent. */
static qcrx_status drop_standard_layout(qcrx_code *code)
{
    code->nr_base_graph = 0;
    if (code->incomplete_circulant < 0)
        return QCRX_OK;
    ldpc_circulant *edges;
    TRY(ldpc_list_edges(&edges, code));
    code->n_circulants = ldpc_count_edges(code);
    free(code->circulants);
    code->circulants = edges;
    code->incomplete_circulant = -1;
    code->z = 1;
    code->n_block_rows = code->m;
    code->n_block_columns = code->n;
    for (uint32_t bit = 0; bit < code->n; bit++)
        code->column_of_bit[bit] = bit;
    return QCRX_OK;
}

/* A message that leads the codeword needs no map of its own. A receiver holds over fifty long codes. */
static void share_message_map(qcrx_code *code)
{
    if (memcmp(code->column_of_message, code->column_of_bit, code->k * sizeof *code->column_of_bit) != 0)
        return;
    free(code->column_of_message);
    code->column_of_message = code->column_of_bit;
}

qcrx_status ldpc_finish_code(const code_builder *builder, bool is_builtin)
{
    qcrx_code *code = builder->code;
    const bool is_c2 = is_builtin && strcmp(code->name, c2_name) == 0;
    const bool message_is_last = builder->options.message == QCRX_MESSAGE_LAST;
    TRY(check_options_used(builder));
    if (message_is_last)
        TRY(drop_standard_layout(code));
    TRY(is_c2 && !message_is_last
            ? plan_from_generator(code, embedded_text(embedded_code_tables, c2_generator))
            : plan_from_matrix(code, builder->options.message, builder->log));
    if (builder->stated_k)
        TRY(keep_stated_message(code, builder->stated_k, message_is_last));
    if (message_is_last && code->column_of_message[0] != code->n - code->k)
        log_line(builder->log,
                 "%s: its last %u bits do not determine the others, so some of the message lies before them; "
                 "qcrx code info shows where",
                 code->name, code->k);
    if (builder->options.n_message_bits)
        TRY(shorten(code, builder->options.n_message_bits, is_c2));
    share_message_map(code);
    return choose_sent_bits(code, builder->options.n_sent_bits, message_is_last);
}
