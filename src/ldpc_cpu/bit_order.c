#include "ldpc_cpu/bit_order.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static bool extend(ldpc_run *run, uint32_t position, int32_t sent)
{
    if (position != run->position + run->length)
        return false;
    if (run->length == 1 && run->first_sent >= 0 && sent >= 0)
        run->stride = sent - run->first_sent;
    else if ((sent < 0 && run->first_sent >= 0) ||
             sent != run->first_sent + (int32_t)run->length * run->stride)
        return false;
    run->length++;
    return true;
}

/* Returns how many there are. `runs` may be NULL. */
static size_t find_runs(ldpc_run *runs, const qcrx_code *code, size_t block_pitch)
{
    size_t n_runs = 0;
    ldpc_run latest = {0};
    for (uint32_t column = 0; column < code->n; column++) {
        const uint32_t position = column / code->z * block_pitch + column % code->z;
        if (n_runs == 0 || !extend(&latest, position, code->sent_of_column[column])) {
            latest = (ldpc_run){position, 1, code->sent_of_column[column], 0};
            n_runs++;
        }
        if (runs)
            runs[n_runs - 1] = latest;
    }
    return n_runs;
}

qcrx_status ldpc_bit_order_init(ldpc_bit_order *order, const qcrx_code *code, size_t block_pitch)
{
    order->runs = calloc(MAX(find_runs(NULL, code, block_pitch), 1), sizeof *order->runs);
    if (!order->runs)
        return FAIL_OUT_OF_MEMORY();
    order->n_runs = find_runs(order->runs, code, block_pitch);
    order->message_leads = true;
    for (uint32_t i = 0; i < code->k; i++)
        order->message_leads &= code->column_of_message[i] == i;
    return QCRX_OK;
}

void ldpc_bit_order_free(ldpc_bit_order *order)
{
    free(order->runs);
}

static void load_run(ldpc_run run, const ldpc_kernels *kernels, int16_t *restrict to,
                     const int8_t *restrict llr)
{
    if (run.first_sent < 0) {
        for (uint32_t i = 0; i < run.length; i++)
            to[i] = run.first_sent == LDPC_KNOWN_ZERO ? LDPC_SURELY_ZERO : 0;
    } else if (run.stride == 1) {
        kernels->refine(to, llr + run.first_sent, run.length);
    } else {
        for (ptrdiff_t i = 0; i < run.length; i++)
            to[i] = (int16_t)(llr[run.first_sent + i * run.stride] * LDPC_FINE_STEPS_PER_STEP);
    }
}

void ldpc_load_columns(const ldpc_bit_order *order, const ldpc_kernels *kernels, int16_t *values,
                       const int8_t *llr)
{
    for (const ldpc_run *run = order->runs; run < order->runs + order->n_runs; run++)
        load_run(*run, kernels, values + run->position, llr);
}

void ldpc_store_frame(const ldpc_bit_order *order, const ldpc_plan *plan, const int16_t *posterior,
                      uint8_t *message, float *soft)
{
    const qcrx_code *code = plan->code;
    if (order->message_leads) {
        plan->kernels->decide(message, posterior, code->k);
    } else {
        memset(message, 0, bytes_for_bits(code->k));
        for (uint32_t i = 0; i < code->k; i++)
            xor_bit(message, i, posterior[code->column_of_message[i]] < 0);
    }
    for (uint32_t i = 0; soft && i < code->n; i++)
        soft[i] = (float)posterior[code->column_of_bit[i]] / LDPC_FINE_STEPS_PER_UNIT;
}
