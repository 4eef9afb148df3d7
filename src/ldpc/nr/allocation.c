/* The MCS tables, and a transport block's size from its allocation (TS 38.214, 5.1.3 and 6.1.4). */
#include "base/arith.h"
#include "base/error.h"
#include "base/sized_struct.h"
#include "ldpc/nr/layout.h"

enum {
    N_MCS = 32,
    MAX_PRBS = 275,
    MAX_SYMBOLS = 14,
    SUBCARRIERS_PER_PRB = 12,
    MAX_RES_PER_PRB = 156, /* That count towards the size. */
    MAX_SMALL_TB_BITS = 3824,
    RATE_SHIFT = 11, /* Rates are whole 2048ths, so sizes need no rounding but the standard's own. */
    LBRM_RATE = 2 * 948,
};

/* The entries of a table that share a modulation. The indices that follow a table's last entry are reserved
 * for retransmissions, and name its groups in turn. */
typedef struct {
    uint32_t qm;
    float rates_1024[16]; /* Up to the first 0. */
} mcs_group;

enum {
    MAX_GROUPS = 5,
    BPSK_OR_QPSK = 1, /* As a group's qm: QPSK, or if it is configured, pi/2-BPSK at twice the rate. */
};

static const mcs_group mcs_tables[][MAX_GROUPS] = {
    [QCRX_NR_MCS_64QAM] = {{2, {120, 157, 193, 251, 308, 379, 449, 526, 602, 679}},
                           {4, {340, 378, 434, 490, 553, 616, 658}},
                           {6, {438, 466, 517, 567, 616, 666, 719, 772, 822, 873, 910, 948}}},
    [QCRX_NR_MCS_256QAM] = {{2, {120, 193, 308, 449, 602}},
                            {4, {378, 434, 490, 553, 616, 658}},
                            {6, {466, 517, 567, 616, 666, 719, 772, 822, 873}},
                            {8, {682.5f, 711, 754, 797, 841, 885, 916.5f, 948}}},
    [QCRX_NR_MCS_LOW_RATE] = {{2, {30, 40, 50, 64, 78, 99, 120, 157, 193, 251, 308, 379, 449, 526, 602}},
                              {4, {340, 378, 434, 490, 553, 616}},
                              {6, {438, 466, 517, 567, 616, 666, 719, 772}}},
    [QCRX_NR_MCS_1024QAM] = {{2, {120, 193, 449}},
                             {4, {378, 490, 616}},
                             {6, {466, 517, 567, 616, 666, 719, 772, 822, 873}},
                             {8, {682.5f, 711, 754, 797, 841, 885, 916.5f, 948}},
                             {10, {805.5f, 853, 900.5f, 948}}},
    [QCRX_NR_MCS_PRECODED] = {{BPSK_OR_QPSK, {120, 157}},
                              {2, {193, 251, 308, 379, 449, 526, 602, 679}},
                              {4, {340, 378, 434, 490, 553, 616, 658}},
                              {6, {466, 517, 567, 616, 666, 719, 772, 822, 873, 910, 948}}},
    [QCRX_NR_MCS_PRECODED_LOW_RATE] = {{BPSK_OR_QPSK, {30, 40, 50, 64, 78, 99}},
                                       {2, {120, 157, 193, 251, 308, 379, 449, 526, 602, 679}},
                                       {4, {378, 434, 490, 553, 616, 658, 699, 772}},
                                       {6, {567, 616, 666, 772}}},
};

typedef struct {
    uint32_t qm;
    uint32_t rate; /* In 2048ths; 0 for a reserved index. */
} mcs_entry;

static mcs_entry table_entry(const mcs_group *groups, uint32_t index)
{
    for (const mcs_group *group = groups; group < groups + MAX_GROUPS; group++)
        for (size_t i = 0; i < COUNT_OF(group->rates_1024) && group->rates_1024[i] > 0; i++)
            if (index-- == 0)
                return (mcs_entry){group->qm, (uint32_t)(2 * group->rates_1024[i])};
    return (mcs_entry){groups[index].qm, 0};
}

static mcs_entry look_up_mcs(const qcrx_nr_allocation *allocation)
{
    const mcs_entry entry = table_entry(mcs_tables[allocation->mcs_table], allocation->mcs);
    if (entry.qm != BPSK_OR_QPSK)
        return entry;
    return allocation->pi2_bpsk ? (mcs_entry){1, 2 * entry.rate} : (mcs_entry){2, entry.rate};
}

/* Table 5.1.3.2-1, whose 93 sizes are runs of equal steps. */
static uint32_t least_small_size_from(uint32_t n_bits)
{
    static const struct {
        uint32_t first, last, step;
    } runs[] = {{24, 192, 8},     {208, 384, 16},    {408, 576, 24},   {608, 768, 32},   {808, 928, 40},
                {984, 1032, 48},  {1064, 1064, 1},   {1128, 1352, 32}, {1416, 1928, 64}, {2024, 2280, 64},
                {2408, 2856, 64}, {2976, 3104, 128}, {3240, 3752, 128}};
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        if (n_bits <= runs[i].last)
            return runs[i].first + (uint32_t)round_up(n_bits - MIN(n_bits, runs[i].first), runs[i].step);
    return MAX_SMALL_TB_BITS;
}

static int floor_log2(uint64_t value)
{
    return 63 - __builtin_clzll(value);
}

/* In these two, `info` is Ninfo in 2048ths of a bit. */
static uint32_t small_tb_size(uint64_t info)
{
    const int n = MAX(3, floor_log2(info) - RATE_SHIFT - 6);
    return least_small_size_from((uint32_t)(info >> (RATE_SHIFT + n) << n));
}

static uint32_t large_tb_size(uint64_t info, uint32_t rate)
{
    const uint64_t less_crc = info - (24 << RATE_SHIFT);
    const uint64_t step = 1ull << (floor_log2(less_crc) - 5);
    const size_t n_rounded_bits = MAX(3840, (less_crc + step / 2) / step * step >> RATE_SHIFT);
    size_t n_blocks = 1;
    if (4 * rate <= 1 << RATE_SHIFT)
        n_blocks = divide_up(n_rounded_bits + 24, 3816);
    else if (n_rounded_bits > 8424)
        n_blocks = divide_up(n_rounded_bits + 24, 8424);
    return (uint32_t)round_up(n_rounded_bits + 24, 8 * n_blocks) - 24;
}

static uint32_t tb_size(uint32_t n_prbs, uint32_t n_res_per_prb, mcs_entry mcs, uint32_t n_layers)
{
    const uint64_t info =
        (uint64_t)n_prbs * MIN(n_res_per_prb, MAX_RES_PER_PRB) * mcs.rate * mcs.qm * n_layers;
    return info <= MAX_SMALL_TB_BITS << RATE_SHIFT ? small_tb_size(info) : large_tb_size(info, mcs.rate);
}

static qcrx_status check_prbs(uint32_t n_prbs)
{
    if (n_prbs < 1 || n_prbs > MAX_PRBS)
        return FAIL(QCRX_ERR_ARGUMENT, "`n_prbs` is %u: a carrier has 1 to %d (TS 38.211, 4.4)", n_prbs,
                    MAX_PRBS);
    return QCRX_OK;
}

static qcrx_status check_resources(const qcrx_nr_allocation *allocation)
{
    TRY(check_prbs(allocation->n_prbs));
    TRY(nr_check_layers(allocation->n_layers));
    if (allocation->n_symbols < 1 || allocation->n_symbols > MAX_SYMBOLS)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`n_symbols` is %u: an allocation has 1 to %d of a slot (TS 38.211, 4.3.2)",
                    allocation->n_symbols, MAX_SYMBOLS);
    if (allocation->n_overhead_res > 18 || allocation->n_overhead_res % 6)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`n_overhead_res` is %u: xOverhead is 0, 6, 12 or 18 (TS 38.214, 5.1.3.2)",
                    allocation->n_overhead_res);
    const uint32_t n_res = SUBCARRIERS_PER_PRB * allocation->n_symbols;
    if ((uint64_t)allocation->n_dmrs_res + allocation->n_overhead_res >= n_res)
        return FAIL(
            QCRX_ERR_ARGUMENT,
            "a PRB's %u resource elements leave none for data after `n_dmrs_res` %u and `n_overhead_res` %u",
            n_res, allocation->n_dmrs_res, allocation->n_overhead_res);
    return QCRX_OK;
}

static qcrx_status check_mcs(const qcrx_nr_allocation *allocation)
{
    const unsigned table = allocation->mcs_table;
    if (table < QCRX_NR_MCS_64QAM || table >= COUNT_OF(mcs_tables))
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`mcs_table` is %u: the tables are 1 to 4, and 5 and 6 for transform precoding", table);
    if (allocation->mcs >= N_MCS)
        return FAIL(QCRX_ERR_ARGUMENT, "`mcs` is %u: the index is 0 to 31 (TS 38.214, 5.1.3.1)",
                    allocation->mcs);
    const bool precoded = table >= QCRX_NR_MCS_PRECODED;
    if (allocation->pi2_bpsk > 1)
        return FAIL(QCRX_ERR_ARGUMENT, "`pi2_bpsk` is %u: it must be 0 or 1", allocation->pi2_bpsk);
    if (allocation->pi2_bpsk && !precoded)
        return FAIL(
            QCRX_ERR_ARGUMENT,
            "`pi2_bpsk` needs transform precoding, and so MCS table 5 or 6, not %u (TS 38.214, 6.1.4.1)",
            table);
    if (precoded && allocation->n_layers > 1)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`n_layers` is %u: transform precoding allows only 1 (TS 38.211, 6.3.1.4)",
                    allocation->n_layers);
    return QCRX_OK;
}

qcrx_status qcrx_nr_allocate(qcrx_nr_format *format, const qcrx_nr_allocation *allocation)
{
    if (!format || !allocation)
        return FAIL(QCRX_ERR_ARGUMENT, "qcrx_nr_allocate needs a format and an allocation");
    TRY(check_struct_bytes(format, NR_OLDEST_FORMAT_BYTES, "qcrx_nr_format"));
    qcrx_nr_allocation grant;
    TRY(read_sized_struct(&grant, sizeof grant, BYTES_THROUGH(qcrx_nr_allocation, pi2_bpsk), allocation,
                          "qcrx_nr_allocation"));
    TRY(check_resources(&grant));
    TRY(check_mcs(&grant));
    const mcs_entry mcs = look_up_mcs(&grant);
    if (!mcs.rate && !format->tb_size_bits)
        return FAIL(
            QCRX_ERR_ARGUMENT,
            "`mcs` %u of table %u is reserved for retransmissions: it gives no size, and needs the first "
            "transmission's (TS 38.214, 5.1.3.2)",
            grant.mcs, (unsigned)grant.mcs_table);
    const uint32_t n_data_res = SUBCARRIERS_PER_PRB * grant.n_symbols - grant.n_dmrs_res;
    if (mcs.rate) {
        format->target_rate = (double)mcs.rate / (1 << RATE_SHIFT);
        format->tb_size_bits = tb_size(grant.n_prbs, n_data_res - grant.n_overhead_res, mcs, grant.n_layers);
    }
    format->qm = mcs.qm;
    format->n_layers = grant.n_layers;
    format->n_sent_bits = grant.n_prbs * n_data_res * mcs.qm * grant.n_layers;
    return QCRX_OK;
}

/* TS 38.212, table 5.4.2.1-1. */
static uint32_t lbrm_prbs(uint32_t n_prbs)
{
    static const uint32_t steps[] = {32, 66, 107, 135, 162, 217, 273};
    size_t i = 0;
    while (i + 1 < COUNT_OF(steps) && steps[i] < n_prbs)
        i++;
    return steps[i];
}

qcrx_status qcrx_nr_lbrm_tb_size(uint32_t *n_bits, uint32_t n_prbs, uint32_t max_layers, uint32_t max_qm)
{
    if (!n_bits)
        return FAIL(QCRX_ERR_ARGUMENT, "qcrx_nr_lbrm_tb_size needs a place for the size");
    TRY(check_prbs(n_prbs));
    if (max_layers < 1 || max_layers > 8)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`max_layers` is %u: 1 to 8 can be configured, of which TBS_LBRM counts up to 4",
                    max_layers);
    if (max_qm != 6 && max_qm != 8 && max_qm != 10)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "`max_qm` is %u: TBS_LBRM takes 6, or 8 or 10 if 256QAM or 1024QAM is configured (TS "
                    "38.212, 5.4.2.1)",
                    max_qm);
    *n_bits = tb_size(lbrm_prbs(n_prbs), MAX_RES_PER_PRB, (mcs_entry){max_qm, LBRM_RATE}, MIN(max_layers, 4));
    return QCRX_OK;
}
