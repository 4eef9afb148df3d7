/* Richardson and Urbanke's encoder (2001), over the triangle of triangle.h:
 *
 *     solve the pivots in order, with the gap columns at zero
 *     s = the syndrome of the leftover rows
 *     gap columns = A^-1 s, where A is that syndrome's response to the gap
 *     solve the pivots again
 *
 * It works by whole circulants if it can, and else bit by bit. */
#include "ldpc/encoder/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "ldpc/code/edges.h"
#include "ldpc/encoder/circulant_ring.h"
#include "ldpc/encoder/dense_part.h"
#include "ldpc/encoder/steps.h"

enum { MAX_BLOCK_GAP = 32, HEX_DIGIT_BITS = 4 };
enum {
    FEW_DENSE_ROWS = 1 << 12,
    SLOW_DENSE_ROWS = 16000,
    MAX_DENSE_ROWS = 40000
}; /* Time goes as the cube. */

static const double max_block_inverse_work = 0x1p37; /* gap^3 z^2 */

/* The message takes the columns that the plan does not write. */
static qcrx_status place_message(qcrx_code *code)
{
    const ldpc_encoder *plan = code->encoder;
    bool *written = calloc(plan->n_blocks, sizeof *written);
    code->column_of_message = calloc(code->n, sizeof *code->column_of_message);
    if (!written || !code->column_of_message) {
        free(written);
        return FAIL_OUT_OF_MEMORY();
    }
    for (uint32_t i = 0; i < plan->n_steps; i++)
        written[plan->steps[i].target] = true;
    for (uint32_t i = 0; i < plan->dense.n_outputs; i++)
        written[plan->dense.column_of_output[i]] = true;
    uint32_t k = code->k;
    for (uint32_t bit = 0, n = code->n, z = plan->z, block = 0; bit < n; bit++) {
        const uint32_t column = code->column_of_bit[bit];
        if (column - block * z >= z) /* Seldom, which spares most divisions. */
            block = column / z;
        if (!written[block])
            code->column_of_message[k++] = column;
    }
    code->k = k;
    free(written);
    if (code->k == 0)
        return FAIL(QCRX_ERR_INPUT,
                    "%s: its %u checks leave none of its %u bits for a message; is it transposed?",
                    code->name, code->m, code->n);
    return QCRX_OK;
}

/* Fills [A | I], where A holds the syndrome's response to a single 1 in each gap column. */
static void measure_gap(uint8_t *rows, const ldpc_encoder *plan, const triangle *shape, uint8_t *workspace)
{
    const size_t z = plan->z, gap = shape->n_gap_columns;
    for (size_t j = 0; j < gap; j++) {
        memset(workspace, 0, plan->n_blocks * z);
        workspace[shape->gap_columns[j] * z] = 1;
        ldpc_run_steps(plan, 0, plan->n_steps, workspace);
        for (size_t i = 0; i < gap; i++)
            memcpy(rows + (i * 2 * gap + j) * z, workspace + (shape->matrix.n_columns + i) * z, z);
        rows[(j * 2 * gap + gap + j) * z] = 1;
    }
}

static void add_gap_steps(ldpc_encoder *plan, const triangle *shape, const uint8_t *solved_rows)
{
    const size_t z = plan->z, gap = shape->n_gap_columns;
    for (size_t j = 0; j < gap; j++) {
        plan_add_step(plan, shape->gap_columns[j]);
        for (uint32_t i = 0; i < gap; i++)
            for (uint32_t power = 0; power < z; power++)
                if (solved_rows[(j * 2 * gap + gap + i) * z + power])
                    plan_add_power(plan, shape->matrix.n_columns + i, power);
    }
}

static qcrx_status plan_blocks(qcrx_code *code, const triangle *shape, bool *planned)
{
    const size_t z = code->z, gap = shape->n_gap_columns;
    if (gap > MAX_BLOCK_GAP || (double)(gap * gap * gap) * (double)(z * z) > max_block_inverse_work)
        return QCRX_OK;
    TRY(plan_start_triangular(code, shape, gap * gap * z));
    *planned = gap == 0;
    if (*planned)
        return QCRX_OK;

    ldpc_encoder *plan = code->encoder;
    uint8_t *rows = calloc(2 * gap * gap + MAX(plan->n_blocks, RING_SCRATCH_BLOCKS), z);
    if (!rows)
        return FAIL_OUT_OF_MEMORY();
    uint8_t *scratch = rows + 2 * gap * gap * z;
    measure_gap(rows, plan, shape, scratch);
    *planned = ring_solve(rows, gap, z, scratch);
    if (*planned) {
        add_gap_steps(plan, shape, rows);
        plan_repeat_pivots(plan, shape);
    }
    free(rows);
    return QCRX_OK;
}

/* A message that comes last is planned as the first in the mirror image of H. */
static uint32_t mirror(uint32_t block, uint32_t n_columns)
{
    return block < n_columns ? n_columns - 1 - block : block;
}

static void mirror_matrix(ldpc_circulant *circulants, const block_matrix *matrix)
{
    for (uint32_t i = 0; i < matrix->n_circulants; i++)
        circulants[i].column = mirror(circulants[i].column, matrix->n_columns);
}

static void mirror_plan(ldpc_encoder *plan, uint32_t n_columns)
{
    for (uint32_t i = 0; i < plan->n_steps; i++)
        plan->steps[i].target = mirror(plan->steps[i].target, n_columns);
    for (uint32_t i = 0; i < plan->n_terms; i++)
        plan->terms[i].block = mirror(plan->terms[i].block, n_columns);
    for (uint32_t i = 0; i < plan->dense.n_outputs; i++)
        plan->dense.column_of_output[i] = mirror(plan->dense.column_of_output[i], n_columns);
}

/* Succeeds only if the last m columns can be solved, and not always then. */
static qcrx_status try_by_blocks(qcrx_code *code, bool mirrored, bool *planned)
{
    ldpc_circulant *circulants = malloc(code->n_circulants * sizeof *circulants);
    if (!circulants)
        return FAIL_OUT_OF_MEMORY();
    memcpy(circulants, code->circulants, code->n_circulants * sizeof *circulants);
    const block_matrix matrix = {code->z,
                                 code->n_block_rows,
                                 code->n_block_columns,
                                 code->n_circulants,
                                 circulants,
                                 code->incomplete_circulant >= 0};
    if (mirrored)
        mirror_matrix(circulants, &matrix);
    triangle shape;
    qcrx_status status = triangle_find(&shape, &matrix, matrix.n_rows);
    if (status == QCRX_OK)
        status = plan_blocks(code, &shape, planned);
    triangle_free(&shape);
    free(circulants);
    return status;
}

static qcrx_status check_dense_rows(const qcrx_code *code, const triangle *shape)
{
    if (shape->n_leftover_rows > MAX_DENSE_ROWS)
        return FAIL(QCRX_ERR_INPUT,
                    "%s is too far from triangular: finding its message takes %u rows of dense algebra, and "
                    "the limit is %d%s",
                    code->name, shape->n_leftover_rows, MAX_DENSE_ROWS,
                    code->m > code->n ? "; is it transposed?" : "");
    return QCRX_OK;
}

static qcrx_status plan_bits(qcrx_code *code, const triangle *shape)
{
    TRY(check_dense_rows(code, shape));
    TRY(plan_start_triangular(code, shape, 0));
    TRY(dense_part_choose(code->encoder, shape->n_leftover_rows));
    if (code->encoder->dense.n_outputs > 0)
        plan_repeat_pivots(code->encoder, shape);
    return QCRX_OK;
}

/* The parity comes from the last columns, as many as the rank, if it can. So the rank is found first, and
 * with every column to choose from if that leaves fewer rows. */
static qcrx_status plan_last_bits(qcrx_code *code, const block_matrix *matrix, triangle *last, triangle *any,
                                  const logger *log)
{
    const uint32_t full_rank = MIN(code->m, code->n);
    TRY(triangle_find(last, matrix, full_rank));
    TRY(check_dense_rows(code, last));
    if (last->n_leftover_rows >= SLOW_DENSE_ROWS)
        log_line(log, "%s: solving %u dense rows to find where the message lies, which takes some seconds",
                 code->name, last->n_leftover_rows);
    const triangle *easier = last;
    if (last->n_leftover_rows > FEW_DENSE_ROWS) {
        TRY(triangle_find(any, matrix, code->n));
        easier = 2 * any->n_leftover_rows < last->n_leftover_rows ? any : last;
    }
    TRY(plan_bits(code, easier));
    const uint32_t rank = easier->n_pivots + code->encoder->dense.n_outputs;
    if (rank < full_rank) {
        triangle_free(last);
        TRY(triangle_find(last, matrix, rank));
    }
    return rank < full_rank || easier != last ? plan_bits(code, last) : QCRX_OK;
}

static qcrx_status plan_by_bits(qcrx_code *code, bool mirrored, const logger *log)
{
    ldpc_circulant *edges;
    TRY(ldpc_list_edges(&edges, code));
    const block_matrix matrix = {1, code->m, code->n, ldpc_count_edges(code), edges, false};
    if (mirrored)
        mirror_matrix(edges, &matrix);
    triangle last = {0}, any = {0};
    const qcrx_status status = plan_last_bits(code, &matrix, &last, &any, log);
    triangle_free(&last);
    triangle_free(&any);
    free(edges);
    return status;
}

qcrx_status plan_from_matrix(qcrx_code *code, qcrx_message_place place, const logger *log)
{
    const bool mirrored = place == QCRX_MESSAGE_LAST;
    bool planned = false;
    if (code->z > 1 && code->m < code->n)
        TRY(try_by_blocks(code, mirrored, &planned));
    if (!planned)
        TRY(plan_by_bits(code, mirrored, log));
    if (mirrored)
        mirror_plan(code->encoder, code->n / code->encoder->z);
    return place_message(code);
}

static unsigned hex_bit(const char *digits, size_t index)
{
    const char digit[] = {digits[index / HEX_DIGIT_BITS], '\0'};
    return strtoul(digit, NULL, 16) >> (HEX_DIGIT_BITS - 1 - index % HEX_DIGIT_BITS) & 1;
}

qcrx_status plan_from_generator(qcrx_code *code, const char *text)
{
    const uint32_t z = code->z, n_parity_blocks = code->n_block_rows;
    const uint32_t n_message_blocks = code->n_block_columns - n_parity_blocks;
    const size_t n_digits = divide_up(z, HEX_DIGIT_BITS);
    const size_t n_leading_zeros = n_digits * HEX_DIGIT_BITS - z;
    TRY(plan_start(code, z, 0, n_parity_blocks, (size_t)n_parity_blocks * n_message_blocks * z));
    for (uint32_t parity = 0; parity < n_parity_blocks; parity++) {
        plan_add_step(code->encoder, n_message_blocks + parity);
        for (uint32_t block = 0; block < n_message_blocks; block++) {
            const char *word = text + (block * n_parity_blocks + parity) * (n_digits + 1);
            for (uint32_t power = 0; power < z; power++)
                if (hex_bit(word, n_leading_zeros + power))
                    plan_add_power(code->encoder, block, power);
        }
    }
    code->encoder->n_steps_before_dense = code->encoder->n_steps;
    return place_message(code);
}
