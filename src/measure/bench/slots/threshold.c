#include "measure/bench/slots/threshold.h"

#include <math.h>

#include "base/arith.h"
#include "base/error.h"
#include "measure/bench/slots/pool.h"

/* A large block's waterfall is steep, so few of them place it well. */
enum { N_DRAWS = 2, MIN_BLOCKS_A_DRAW = 10, MAX_BLOCKS_A_DRAW = 200 };
enum { CPU_LLRS_A_DRAW = 1 << 20, GPU_LLRS_A_DRAW = 1 << 26 };
enum { FIRST_SERIES = 1 }; /* The timed slots have series 0. */

static const double climb_db = 2, resolution_db = 1.0 / 32, highest_db = 60;

typedef struct {
    slot_load load;
    slot_pool pool;
} threshold_probe;

static qcrx_status meets_target(threshold_probe *probe, double esn0_db, bool *meets)
{
    const double max_errors = SLOT_TARGET_BLER * N_DRAWS * (double)probe->pool.n_blocks;
    const qcrx_nr_slot all = slot_pool_slots(&probe->pool, 0, probe->pool.n_slots);
    probe->load.parts[0].esn0_db = esn0_db;
    uint64_t n_errors = 0;
    *meets = true;
    for (uint32_t draw = 0; draw < N_DRAWS && *meets; draw++) {
        error_tally tally;
        TRY(slot_pool_draw(&probe->pool, FIRST_SERIES + draw));
        TRY(qcrx_nr_decoder_run(probe->pool.decoder, &all));
        TRY(slot_pool_count(&probe->pool, &tally));
        n_errors += tally.n_frame_errors;
        *meets = (double)n_errors <= max_errors;
    }
    return QCRX_OK;
}

static double shannon_esn0_db(const qcrx_nr_format *format)
{
    const double bits_a_symbol = (double)format->qm * format->tb_size_bits / format->n_sent_bits;
    return 10 * log10(exp2(bits_a_symbol) - 1);
}

static qcrx_status bisect(threshold_probe *probe, double *esn0_db)
{
    double enough_db = floor(shannon_esn0_db(&probe->load.parts[0].format));
    for (bool meets = false; !meets;) {
        enough_db += climb_db;
        if (enough_db > highest_db)
            return FAIL(QCRX_ERR_ARGUMENT, "these blocks fail even at %g dB; `esn0` times them regardless",
                        highest_db);
        TRY(meets_target(probe, enough_db, &meets));
    }
    double too_low_db = enough_db - climb_db;
    while (enough_db - too_low_db > resolution_db) {
        const double middle_db = (too_low_db + enough_db) / 2;
        bool meets;
        TRY(meets_target(probe, middle_db, &meets));
        *(meets ? &enough_db : &too_low_db) = middle_db;
    }
    *esn0_db = (too_low_db + enough_db) / 2;
    return QCRX_OK;
}

qcrx_status slot_find_threshold(double *esn0_db, qcrx_nr_decoder *decoder, bool is_gpu, const slot_part *part)
{
    const size_t n_affordable = (is_gpu ? GPU_LLRS_A_DRAW : CPU_LLRS_A_DRAW) / part->format.n_sent_bits;
    const size_t n_blocks = MIN(MAX(n_affordable, MIN_BLOCKS_A_DRAW), MAX_BLOCKS_A_DRAW);
    threshold_probe probe = {.load = {.parts = {*part}, .n_parts = 1}};
    probe.load.parts[0].n_blocks = 1;
    qcrx_status status = slot_pool_open(&probe.pool, decoder, &probe.load, n_blocks, &(slot_delivery){0});
    if (status == QCRX_OK)
        status = bisect(&probe, esn0_db);
    slot_pool_close(&probe.pool);
    return status;
}
