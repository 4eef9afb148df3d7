/* The pipelined decoder of convolutional codes on the CPU. Threads share out the streams, and a stream's
 * processors run one after another on the block decoder's own block rows. */
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/parallel.h"
#include "ldpc/convolutional/decoder.h"
#include "ldpc_cpu/bit_order.h"
#include "ldpc_cpu/block_rows.h"

enum { FRAMES_PAST_PIPELINE = 2 }; /* The one that leaves, and for its verdict the one before. */

typedef struct {
    ldpc_column *columns; /* [n_window_frames][n_block_columns], the newest frame first. */
    bool *silent;         /* [n_window_frames]: every LLR was zero. */
    void **spare_rings;
    uint8_t *rings;
    uint8_t *messages; /* A set for each processor. Frame t keeps set t mod I. */
    uint8_t *no_messages;
    int16_t *flat; /* [n]: a frame on its way in or out. */
    uint64_t n_arrived;
} stream;

typedef struct {
    /* The block code, but with the unwrapped message, and with a delayed circulant's column one frame on. */
    qcrx_code two_frames;
    ldpc_plan plan;
    ldpc_bit_order order;
    ldpc_rule rule;
    uint32_t n_iterations, n_window_frames, n_threads;
    size_t n_streams;
    stream *streams;
    void *memory;
    const convolutional_batch *batch; /* During a push. */
} cpu_streams;

static size_t message_bytes(const cpu_streams *cpu, size_t n_circulants)
{
    return ldpc_message_bytes(cpu->plan.kernels, n_circulants, cpu->two_frames.z);
}

static size_t n_window_columns(const cpu_streams *cpu)
{
    return (size_t)cpu->n_window_frames * cpu->two_frames.n_block_columns;
}

static stream lay_out(const cpu_streams *cpu, arena *memory)
{
    const qcrx_code *code = &cpu->two_frames;
    const size_t n_rings = n_window_columns(cpu) + cpu->plan.max_degree;
    stream s = {0};
    s.columns = arena_take(memory, n_window_columns(cpu), sizeof *s.columns);
    s.silent = arena_take(memory, cpu->n_window_frames, sizeof *s.silent);
    s.spare_rings = arena_take(memory, cpu->plan.max_degree, sizeof *s.spare_rings);
    s.rings = arena_take(memory, n_rings, ldpc_ring_bytes(cpu->plan.kernels, code->z));
    s.messages = arena_take(memory, cpu->n_iterations, message_bytes(cpu, code->n_circulants));
    s.no_messages = arena_take(memory, 1, message_bytes(cpu, cpu->plan.max_degree));
    s.flat = arena_take(memory, code->n, sizeof *s.flat);
    return s;
}

static void reset_stream(void *context, size_t index)
{
    const cpu_streams *cpu = context;
    stream *s = &cpu->streams[index];
    const size_t ring_bytes = ldpc_ring_bytes(cpu->plan.kernels, cpu->two_frames.z),
                 n_columns = n_window_columns(cpu);
    cpu->plan.kernels->fill(s->rings, cpu->plan.kernels->surely_zero,
                            n_columns * ring_bytes / sizeof *s->flat);
    for (size_t c = 0; c < n_columns; c++)
        s->columns[c] = (ldpc_column){s->rings + c * ring_bytes, 0};
    for (size_t e = 0; e < cpu->plan.max_degree; e++)
        s->spare_rings[e] = s->rings + (n_columns + e) * ring_bytes;
    memset(s->silent, true, cpu->n_window_frames * sizeof *s->silent);
    memset(s->no_messages, 0, message_bytes(cpu, cpu->plan.max_degree));
    s->n_arrived = 0;
}

/* The window slides by a frame, and the new one takes the oldest one's rings. */
static void admit(const cpu_streams *cpu, stream *s, const int8_t *llr)
{
    const qcrx_code *code = &cpu->two_frames;
    ldpc_load_columns(&cpu->order, cpu->plan.kernels, s->flat, llr);
    for (size_t c = 0; c < code->n_block_columns; c++) {
        ldpc_column moving = {s->columns[n_window_columns(cpu) - code->n_block_columns + c].ring, 0};
        memcpy(moving.ring, s->flat + c * code->z, code->z * sizeof *s->flat);
        cpu->plan.kernels->close_ring(moving.ring, code->z);
        for (size_t at = c; at < n_window_columns(cpu); at += code->n_block_columns) {
            const ldpc_column displaced = s->columns[at];
            s->columns[at] = moving;
            moving = displaced;
        }
    }
    memmove(s->silent + 1, s->silent, (cpu->n_window_frames - 1) * sizeof *s->silent);
    s->silent[0] = all_zero(llr, code->n_sent);
    s->n_arrived++;
}

static ldpc_column *frame_columns(const cpu_streams *cpu, const stream *s, size_t age)
{
    return s->columns + age * cpu->two_frames.n_block_columns;
}

static void run_processor(const cpu_streams *cpu, const stream *s, uint32_t age)
{
    const size_t set = (s->n_arrived - 1 - age) % cpu->n_iterations;
    ldpc_sweep_block_rows(
        &cpu->plan, frame_columns(cpu, s, age),
        &(ldpc_sweep){.rule = cpu->rule,
                      .messages = s->messages + set * message_bytes(cpu, cpu->two_frames.n_circulants),
                      .no_messages = age == 0 ? s->no_messages : NULL,
                      .spare_rings = s->spare_rings});
}

static bool checks_hold(const cpu_streams *cpu, const stream *s, uint32_t age)
{
    uint32_t first_row = 0;
    return ldpc_block_rows_hold(&cpu->plan, frame_columns(cpu, s, age), &first_row);
}

static qcrx_frame_result release_frame(const cpu_streams *cpu, const stream *s, uint8_t *message)
{
    const uint32_t age = cpu->n_iterations;
    ldpc_read_columns(&cpu->plan, s->flat, frame_columns(cpu, s, age), cpu->two_frames.n_block_columns);
    ldpc_store_frame(&cpu->order, &cpu->plan, s->flat, message, NULL);
    return (qcrx_frame_result){.n_iterations = (uint16_t)age,
                               .parity_ok = !s->silent[age] && checks_hold(cpu, s, age) &&
                                            checks_hold(cpu, s, age - 1)};
}

static void push_stream(void *context, size_t index)
{
    const cpu_streams *cpu = context;
    const convolutional_batch *batch = cpu->batch;
    stream *s = &cpu->streams[index];
    for (size_t frame = index * batch->n_steps; frame < (index + 1) * batch->n_steps; frame++) {
        admit(cpu, s, batch->llr + frame * cpu->two_frames.n_sent);
        for (uint32_t age = 0; age < MIN(cpu->n_iterations, s->n_arrived); age++)
            run_processor(cpu, s, age);
        batch->results[frame] =
            release_frame(cpu, s, batch->messages + frame * bytes_for_bits(cpu->two_frames.k));
    }
}

static qcrx_status push(void *state, const convolutional_batch *batch, double *resident_s)
{
    cpu_streams *cpu = state;
    const double start_s = clock_now_s();
    cpu->batch = batch;
    parallel_for(cpu->n_streams, cpu->n_threads, push_stream, cpu);
    *resident_s = clock_now_s() - start_s;
    return QCRX_OK;
}

static qcrx_status reset(void *state)
{
    cpu_streams *cpu = state;
    parallel_for(cpu->n_streams, cpu->n_threads, reset_stream, cpu);
    return QCRX_OK;
}

/* Within a row the undelayed circulants come first, so that those of one block are still side by side. */
static qcrx_status span_two_frames(cpu_streams *cpu, const ldpc_unwrapped *code)
{
    const qcrx_code *block = code->block;
    ldpc_circulant *next = calloc(block->n_circulants, sizeof *next);
    cpu->two_frames = *block;
    cpu->two_frames.circulants = next;
    cpu->two_frames.incomplete_circulant = -1;
    cpu->two_frames.k = code->k;
    cpu->two_frames.column_of_message = code->column_of_message;
    if (!next)
        return FAIL_OUT_OF_MEMORY();
    for (const uint32_t *first = cpu->plan.first_circulant; *first < block->n_circulants; first++)
        for (uint32_t delay = 0; delay <= 1; delay++)
            for (uint32_t c = first[0]; c < first[1]; c++)
                if (code->delay[c] == delay) {
                    *next = block->circulants[c];
                    next++->column += delay * block->n_block_columns;
                }
    cpu->plan.code = &cpu->two_frames;
    return QCRX_OK;
}

static qcrx_status start(cpu_streams *cpu, const convolutional_setup *setup, const ldpc_kernels *kernels)
{
    TRY(ldpc_plan_init(&cpu->plan, setup->code->block, &setup->options, kernels));
    TRY(span_two_frames(cpu, setup->code));
    TRY(ldpc_bit_order_init(&cpu->order, &cpu->two_frames, cpu->two_frames.z));
    cpu->streams = calloc(cpu->n_streams, sizeof *cpu->streams);
    if (!cpu->streams)
        return FAIL_OUT_OF_MEMORY();
    arena memory = {0};
    lay_out(cpu, &memory);
    TRY(ldpc_allocate_aligned(&cpu->memory, cpu->n_streams * memory.n_bytes));
    memory = (arena){.memory = cpu->memory};
    for (size_t i = 0; i < cpu->n_streams; i++)
        cpu->streams[i] = lay_out(cpu, &memory);
    return reset(cpu);
}

static void destroy(void *state)
{
    cpu_streams *cpu = state;
    ldpc_plan_free(&cpu->plan);
    ldpc_bit_order_free(&cpu->order);
    free(cpu->two_frames.circulants);
    free(cpu->streams);
    free(cpu->memory);
    free(cpu);
}

static qcrx_status create(void **state, const convolutional_setup *setup, ldpc_capacity *capacity)
{
    const qcrx_decoder_options *options = &setup->options;
    cpu_streams *cpu = malloc(sizeof *cpu);
    if (!cpu)
        return FAIL_OUT_OF_MEMORY();
    *cpu =
        (cpu_streams){.rule = options->algorithm == QCRX_ALGORITHM_MIN_SUM ? LDPC_MIN_SUM : LDPC_SUM_PRODUCT,
                      .n_iterations = options->max_iterations,
                      .n_window_frames = options->max_iterations + FRAMES_PAST_PIPELINE,
                      .n_threads = options->n_threads,
                      .n_streams = setup->n_streams ? setup->n_streams : options->n_threads};
    const ldpc_instruction_set instructions = ldpc_choose_instruction_set(options, &setup->overrides);
    const qcrx_status status = start(cpu, setup, instructions.fine);
    if (status != QCRX_OK) {
        destroy(cpu);
        return status;
    }
    capacity->max_batch_frames = cpu->n_streams;
    ldpc_name_cpu(capacity, instructions.name, (unsigned)MIN(cpu->n_threads, cpu->n_streams));
    *state = cpu;
    return QCRX_OK;
}

const convolutional_backend convolutional_cpu_backend = {create, destroy, reset, push};
