#include "measure/bench/slots/slot_bench.h"

#include "base/arith.h"
#include "base/clock.h"
#include "base/error.h"
#include "ldpc/nr/slot.h"
#include "measure/bench/timings.h"
#include "measure/link/testbench.h"

enum { CPU_POOL_BYTES = 4 << 20, TIMED_SERIES = 0 };

static const double most_round_bytes = 0x1p30;

static size_t round_llr_bytes(const slot_bench *bench)
{
    return bench->n_cells * slot_load_size(&bench->load).n_sent_bits *
           slot_llr_bytes(bench->delivery.llr_type);
}

qcrx_status slot_bench_create_decoder(qcrx_nr_decoder **out, const slot_bench *bench,
                                      const qcrx_decoder_options *options)
{
    const slot_size size = slot_load_size(&bench->load);
    const size_t n_needed =
        bench->cells_a_call * MAX(size.n_code_blocks, divide_up(size.n_sent_bits, NR_LLRS_PER_CODE_BLOCK));
    *out = NULL;
    if (bench->n_cells % bench->cells_a_call != 0)
        return FAIL(QCRX_ERR_ARGUMENT, "`cells-per-call = %u` must divide `cells`, which is %u",
                    bench->cells_a_call, bench->n_cells);
    if ((double)round_llr_bytes(bench) > most_round_bytes)
        return FAIL(QCRX_ERR_ARGUMENT, "one slot of every cell would take more than 1 GiB of LLRs");
    if (n_needed > NR_MAX_CODE_BLOCKS)
        return FAIL(QCRX_ERR_ARGUMENT, "a call would need room for %zu code blocks, and the most is %d",
                    n_needed, NR_MAX_CODE_BLOCKS);
    qcrx_nr_decoder_options nr_options = QCRX_NR_DECODER_OPTIONS_INIT;
    nr_options.decoder = options;
    nr_options.max_code_blocks = MAX(n_needed, NR_DEFAULT_CODE_BLOCKS);
    nr_options.harq_bytes =
        QCRX_MAX_IN_FLIGHT * nr_options.max_code_blocks * QCRX_NR_HARQ_BYTES_PER_CODE_BLOCK;
    return qcrx_nr_decoder_create(out, &nr_options);
}

/* Calls take the pool's slots in turn, and go round. */
typedef struct {
    const slot_bench *bench;
    slot_pool pool;
    size_t next_slot, n_calls, n_in_flight;
    void *streams[QCRX_MAX_IN_FLIGHT]; /* With device memory, so that the calls in flight overlap. */
} slot_run;

static qcrx_status wait_for_oldest(slot_run *run)
{
    run->n_in_flight--;
    return qcrx_nr_decoder_wait(run->pool.decoder);
}

static qcrx_status submit_round(slot_run *run)
{
    const slot_bench *bench = run->bench;
    for (size_t cell = 0; cell < bench->n_cells; cell += bench->cells_a_call) {
        if (run->n_in_flight == QCRX_MAX_IN_FLIGHT)
            TRY(wait_for_oldest(run));
        qcrx_nr_slot slot = slot_pool_slots(&run->pool, run->next_slot, bench->cells_a_call);
        slot.stream = run->streams[run->n_calls++ % QCRX_MAX_IN_FLIGHT];
        TRY(qcrx_nr_decoder_submit(run->pool.decoder, &slot));
        run->n_in_flight++;
        run->next_slot = (run->next_slot + bench->cells_a_call) % run->pool.n_slots;
    }
    return QCRX_OK;
}

static qcrx_status drain(slot_run *run)
{
    while (run->n_in_flight > 0)
        TRY(wait_for_oldest(run));
    return QCRX_OK;
}

static size_t count_rounds(const slot_run *run)
{
    return run->pool.n_slots / run->bench->n_cells;
}

/* Through the whole pool at least once. */
static qcrx_status keep_full(slot_run *run, double seconds, double *period_s)
{
    const double start_s = clock_now_s();
    size_t n_rounds = 0;
    for (; n_rounds < count_rounds(run) || clock_now_s() - start_s < seconds; n_rounds++)
        TRY(submit_round(run));
    TRY(drain(run));
    *period_s = (clock_now_s() - start_s) / (double)n_rounds;
    return QCRX_OK;
}

static qcrx_status check_same(slot_run *run, const error_tally *first)
{
    error_tally again;
    TRY(slot_pool_count(&run->pool, &again));
    if (again.n_frame_errors != first->n_frame_errors || again.n_undetected != first->n_undetected ||
        again.n_iterations != first->n_iterations)
        return FAIL(QCRX_ERR_DEVICE, "the same slots decoded differently a second time");
    return QCRX_OK;
}

/* The pool is checked after each pass through it. That is a long pause, which no stack makes, so the round
 * that follows it is not counted. */
static qcrx_status time_rounds(slot_run *run, timings *times, const error_tally *expected)
{
    while (timings_want_more(times, run->bench->seconds)) {
        for (size_t round = 0; round < count_rounds(run); round++) {
            const double start_s = clock_now_s();
            TRY(submit_round(run));
            TRY(drain(run));
            const double round_s = clock_now_s() - start_s;
            if ((round > 0 || count_rounds(run) == 1) && times->count < MAX_TIMINGS)
                timings_add(times, round_s);
        }
        TRY(check_same(run, expected));
    }
    return QCRX_OK;
}

static qcrx_status measure(slot_run *run, slot_timing *timing)
{
    for (size_t i = 0; run->pool.card && i < QCRX_MAX_IN_FLIGHT; i++)
        TRY(run->pool.card->open_stream(&run->streams[i]));
    TRY(slot_pool_draw(&run->pool, TIMED_SERIES));
    TRY(keep_full(run, 0, &timing->period_s)); /* Warms up. */
    TRY(slot_pool_count(&run->pool, &timing->tally));

    timings times = {0};
    TRY(time_rounds(run, &times, &timing->tally));
    timing->latency_s = timings_percentile(&times, 50);
    timing->latency_p99_s = timings_percentile(&times, 99);
    timing->latency_max_s = timings_percentile(&times, 100);
    timing->n_timed_rounds = times.count;

    TRY(keep_full(run, MIN(run->bench->seconds, times.total_s), &timing->period_s));
    return check_same(run, &timing->tally);
}

/* More than a GPU's cache holds, and enough that no slot is in flight twice. */
static size_t choose_pool_rounds(const slot_bench *bench, bool is_gpu)
{
    const size_t n_rounds = divide_up(is_gpu ? PAST_GPU_CACHE_BYTES : CPU_POOL_BYTES, round_llr_bytes(bench));
    return MAX(MIN(n_rounds, MAX_TIMINGS),
               divide_up(QCRX_MAX_IN_FLIGHT, bench->n_cells / bench->cells_a_call));
}

qcrx_status slot_bench_run(const slot_bench *bench, qcrx_nr_decoder *decoder, bool is_gpu,
                           slot_timing *timing)
{
    slot_run run = {.bench = bench};
    qcrx_status status = slot_pool_open(&run.pool, decoder, &bench->load,
                                        choose_pool_rounds(bench, is_gpu) * bench->n_cells, &bench->delivery);
    if (status == QCRX_OK)
        status = measure(&run, timing);
    while (run.n_in_flight > 0) /* After a failure, these still use the pool. */
        (void)wait_for_oldest(&run);
    for (size_t i = 0; i < QCRX_MAX_IN_FLIGHT && run.streams[i]; i++)
        run.pool.card->close_stream(run.streams[i]);
    slot_pool_close(&run.pool);
    return status;
}
