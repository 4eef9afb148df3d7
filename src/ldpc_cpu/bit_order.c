#include "ldpc_cpu/bit_order.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum { TILE = sizeof(uint64_t), GATHER_LLRS = 512 };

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

/* Whether `count` columns all go on as the run does. Most blocks do, and so need no look at each column. */
static bool all_extend(const ldpc_run *run, const int32_t *sent, uint32_t count)
{
    const uint32_t first = run->first_sent, stride = run->stride, next = first + run->length * stride;
    uint32_t differences = 0;
#pragma omp simd reduction(| : differences)
    for (uint32_t i = 0; i < count; i++)
        differences |= ((uint32_t)sent[i] ^ (next + i * stride)) | ((uint32_t)sent[i] ^ first) >> 31;
    return differences == 0;
}

/* Returns how many there are. `runs` may be NULL. */
static size_t find_runs(ldpc_run *runs, const qcrx_code *code, size_t block_pitch)
{
    size_t n_runs = 0;
    ldpc_run latest = {0};
    for (uint32_t block = 0; block < code->n / code->z; block++) {
        const int32_t *sent = code->sent_of_column + (size_t)block * code->z;
        for (uint32_t i = 0; i < code->z; i++) {
            const uint32_t position = block * block_pitch + i;
            if (n_runs == 0 || !extend(&latest, position, sent[i])) {
                latest = (ldpc_run){position, 1, sent[i], 0};
                n_runs++;
            } else if (i == 1 && all_extend(&latest, sent + 2, code->z - 2)) {
                latest.length += code->z - 2;
                i = code->z;
            }
            if (runs)
                runs[n_runs - 1] = latest;
        }
    }
    return n_runs;
}

qcrx_status ldpc_bit_order_init(ldpc_bit_order *order, const qcrx_code *code, size_t block_pitch)
{
    order->runs = calloc(MAX(find_runs(NULL, code, block_pitch), 1), sizeof *order->runs);
    if (!order->runs)
        return FAIL_OUT_OF_MEMORY();
    order->n_runs = find_runs(order->runs, code, block_pitch);
    uint32_t differences = 0;
#pragma omp simd reduction(| : differences)
    for (uint32_t i = 0; i < code->k; i++)
        differences |= code->column_of_message[i] ^ i;
    order->message_leads = differences == 0;
    return QCRX_OK;
}

void ldpc_bit_order_free(ldpc_bit_order *order)
{
    free(order->runs);
}

/* DVB's parity: TILE runs take turns on the channel, so that they can be read as square tiles. */
static bool starts_tiles(const ldpc_run *runs, size_t n_left)
{
    if (n_left < TILE || runs->length % TILE != 0 || runs->length > GATHER_LLRS || runs->stride < TILE)
        return false;
    for (int32_t i = 1; i < TILE; i++)
        if (runs[i].first_sent != runs->first_sent + i || runs[i].stride != runs->stride ||
            runs[i].length != runs->length)
            return false;
    return true;
}

static inline void swap_corners(uint64_t *rows, unsigned size, uint64_t lower_bytes)
{
#pragma GCC unroll 8
    for (unsigned i = 0; i < TILE; i++)
        if (!(i & size)) {
            const uint64_t difference = (rows[i] >> 8 * size ^ rows[i + size]) & lower_bytes;
            rows[i] ^= difference << 8 * size;
            rows[i + size] ^= difference;
        }
}

static void *place_of(const ldpc_run *run, const ldpc_kernels *kernels, void *values)
{
    return (uint8_t *)values + (size_t)run->position * kernels->value_bytes;
}

/* gathered[i][j] = llr[j * stride + i], in bytes, for each i below TILE. Each 8-by-8 tile is transposed in
 * registers, by swapping its off-diagonal squares of side 4, 2 and then 1. */
static void gather_tiles(uint64_t gathered[restrict][GATHER_LLRS / TILE], const int8_t *restrict llr,
                         size_t stride, size_t n_tiles)
{
    for (size_t tile = 0; tile < n_tiles; tile++) {
        uint64_t rows[TILE];
#pragma GCC unroll 8
        for (size_t i = 0; i < TILE; i++) {
            memcpy(&rows[i], llr + (tile * TILE + i) * stride, TILE);
            rows[i] = le64toh(rows[i]);
        }
        swap_corners(rows, 4, 0x00000000FFFFFFFF);
        swap_corners(rows, 2, 0x0000FFFF0000FFFF);
        swap_corners(rows, 1, 0x00FF00FF00FF00FF);
#pragma GCC unroll 8
        for (size_t i = 0; i < TILE; i++)
            gathered[i][tile] = htole64(rows[i]);
    }
}

static void load_tiles(const ldpc_run *runs, const ldpc_kernels *kernels, void *values, const int8_t *llr)
{
    uint64_t gathered[TILE][GATHER_LLRS / TILE];
    gather_tiles(gathered, llr + runs->first_sent, runs->stride, runs->length / TILE);
    for (size_t i = 0; i < TILE; i++)
        kernels->from_llr(place_of(&runs[i], kernels, values), (const int8_t *)gathered[i], runs->length);
}

static void load_run(const ldpc_run *run, const ldpc_kernels *kernels, uint8_t *to, const int8_t *llr)
{
    if (run->first_sent < 0) {
        kernels->fill(to, run->first_sent == LDPC_KNOWN_ZERO ? kernels->surely_zero : 0, run->length);
    } else if (run->stride == 1) {
        kernels->from_llr(to, llr + run->first_sent, run->length);
    } else {
        int8_t gathered[GATHER_LLRS];
        for (size_t first = 0; first < run->length; first += GATHER_LLRS) {
            const size_t count = MIN(GATHER_LLRS, run->length - first);
            for (size_t i = 0; i < count; i++)
                gathered[i] = llr[run->first_sent + (ptrdiff_t)(first + i) * run->stride];
            kernels->from_llr(to + first * kernels->value_bytes, gathered, count);
        }
    }
}

void ldpc_load_columns(const ldpc_bit_order *order, const ldpc_kernels *kernels, void *values,
                       const int8_t *llr)
{
    for (size_t i = 0; i < order->n_runs;) {
        const ldpc_run *run = &order->runs[i];
        const bool tiled = starts_tiles(run, order->n_runs - i);
        if (tiled)
            load_tiles(run, kernels, values, llr);
        else
            load_run(run, kernels, place_of(run, kernels, values), llr);
        i += tiled ? TILE : 1;
    }
}

void ldpc_store_frame(const ldpc_bit_order *order, const ldpc_plan *plan, const void *posterior,
                      uint8_t *message, float *soft)
{
    const qcrx_code *code = plan->code;
    if (order->message_leads) {
        plan->kernels->decide(message, posterior, code->k);
    } else {
        memset(message, 0, bytes_for_bits(code->k));
        for (uint32_t i = 0; i < code->k; i++)
            xor_bit(message, i, plan->kernels->in_units(posterior, code->column_of_message[i]) < 0);
    }
    for (uint32_t i = 0; soft && i < code->n; i++)
        soft[i] = plan->kernels->in_units(posterior, code->column_of_bit[i]);
}
