/* The MCS tables, the sizes and the layouts, and what the standard forbids. */
#include <math.h>

#include "base/arith.h"
#include "ldpc/code/code.h"
#include "ldpc/nr/layout.h"
#include "support/harness.h"
#include "support/nr/vectors.h"

enum { N_TABLES = 6, N_MCS = 32, RES_PER_SLOT = 168 };

static qcrx_nr_allocation allocation_of(unsigned table, uint32_t mcs, uint32_t n_prbs)
{
    qcrx_nr_allocation allocation = QCRX_NR_ALLOCATION_INIT;
    allocation.mcs_table = table;
    allocation.mcs = mcs;
    allocation.n_prbs = n_prbs;
    return allocation;
}

/* As OCUDU gives them. The fourth and fifth have Ninfo just above 3,824, and the next two round a tie. */
START_TEST(sizes_are_the_known_ones)
{
    static const struct {
        uint32_t n_prbs, n_res, table, mcs, n_layers;
        double rate_1024;
        uint32_t qm, size;
    } cases[] = {
        {1, 12, 3, 0, 1, 30, 2, 24},           {2, 132, 1, 5, 1, 379, 2, 192},
        {10, 144, 1, 12, 1, 434, 4, 2472},     {41, 126, 1, 5, 1, 379, 2, 3840},
        {89, 114, 1, 2, 1, 193, 2, 3848},      {148, 96, 3, 1, 4, 40, 2, 4488},
        {248, 84, 3, 3, 2, 64, 2, 5256},       {25, 144, 1, 15, 1, 616, 4, 8712},
        {273, 156, 2, 1, 4, 193, 2, 64576},    {273, 138, 2, 26, 3, 916.5, 8, 803304},
        {273, 156, 2, 27, 4, 948, 8, 1277992}, {273, 168, 2, 27, 4, 948, 8, 1277992},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (uint32_t overhead = 0; overhead <= MIN(6, RES_PER_SLOT - cases[i].n_res); overhead += 6) {
            qcrx_nr_allocation allocation = allocation_of(cases[i].table, cases[i].mcs, cases[i].n_prbs);
            allocation.n_layers = cases[i].n_layers;
            allocation.n_dmrs_res = RES_PER_SLOT - cases[i].n_res - overhead;
            allocation.n_overhead_res = overhead;
            qcrx_nr_format format = QCRX_NR_FORMAT_INIT;
            assert_ok(qcrx_nr_allocate(&format, &allocation));
            ck_assert_uint_eq(format.tb_size_bits, cases[i].size);
            ck_assert_double_eq(format.target_rate, cases[i].rate_1024 / 1024);
            ck_assert_uint_eq(format.qm, cases[i].qm);
            ck_assert_uint_eq(format.n_sent_bits, cases[i].n_prbs * (cases[i].n_res + overhead) *
                                                      cases[i].qm * cases[i].n_layers);
        }
}
END_TEST

/* Sionna's tables give these sums of 1024 R Qm (index + 1), which a wrong or misplaced entry would change. */
START_TEST(the_mcs_tables_have_their_entries_and_then_their_reserved_ones)
{
    static const struct {
        uint32_t n_entries, sum, reserved_qm[5];
    } tables[N_TABLES] = {
        {29, 1465196, {2, 4, 6}},        {28, 2013092, {2, 4, 6, 8}}, {29, 1028686, {2, 4, 6}},
        {27, 2379274, {2, 4, 6, 8, 10}}, {28, 1370636, {2, 2, 4, 6}}, {28, 902982, {2, 2, 4, 6}},
    };
    qcrx_nr_format format = QCRX_NR_FORMAT_INIT, first = format;
    double sum = 0;
    for (uint32_t mcs = 0; mcs < N_MCS; mcs++) {
        const bool is_reserved = mcs >= tables[_i].n_entries;
        const qcrx_nr_allocation allocation = allocation_of(1 + _i, mcs, is_reserved ? 5 : 10);
        assert_ok(qcrx_nr_allocate(&format, &allocation));
        if (!is_reserved) {
            sum += 1024 * format.target_rate * format.qm * (mcs + 1);
            first = format;
            continue;
        }
        ck_assert_uint_eq(format.qm, tables[_i].reserved_qm[mcs - tables[_i].n_entries]);
        ck_assert_uint_eq(format.n_sent_bits, 5 * 156 * format.qm);
        ck_assert(format.tb_size_bits == first.tb_size_bits && format.target_rate == first.target_rate);
    }
    ck_assert_double_eq(sum, tables[_i].sum);
}
END_TEST

START_TEST(pi2_bpsk_takes_the_place_of_the_lowest_rates)
{
    for (unsigned table = QCRX_NR_MCS_PRECODED; table <= N_TABLES; table++)
        for (uint32_t mcs = 0; mcs < N_MCS; mcs++) {
            qcrx_nr_allocation allocation = allocation_of(table, mcs, 30);
            qcrx_nr_format without = nr_format_at(0, 1), with = without;
            assert_ok(qcrx_nr_allocate(&without, &allocation));
            allocation.pi2_bpsk = 1;
            assert_ok(qcrx_nr_allocate(&with, &allocation));
            const bool is_low = mcs < (table == QCRX_NR_MCS_PRECODED ? 2 : 6);
            ck_assert_uint_eq(with.qm, is_low || mcs == 28 ? 1 : without.qm);
            ck_assert_double_eq(with.target_rate, (is_low ? 2 : 1) * without.target_rate);
        }
}
END_TEST

/* With table 5.1.3.2-1 as Sionna has it: 93 sizes, which add up to this. */
START_TEST(small_allocations_give_the_standards_small_sizes)
{
    static bool is_given[3824 + 1];
    qcrx_nr_allocation allocation = allocation_of(QCRX_NR_MCS_64QAM, 0, 0);
    qcrx_nr_format format = QCRX_NR_FORMAT_INIT;
    allocation.n_symbols = 2;
    for (allocation.mcs = 0; allocation.mcs < 10; allocation.mcs++)
        for (allocation.n_prbs = 1; allocation.n_prbs <= 275; allocation.n_prbs++)
            if (qcrx_nr_allocate(&format, &allocation) == QCRX_OK && format.tb_size_bits < COUNT_OF(is_given))
                is_given[format.tb_size_bits] = true;
    size_t n_sizes = 0, sum = 0;
    for (size_t size = 0; size < COUNT_OF(is_given); size++) {
        n_sizes += is_given[size];
        sum += is_given[size] * size;
    }
    ck_assert_uint_eq(n_sizes, 93);
    ck_assert_uint_eq(sum, 104712);
}
END_TEST

START_TEST(every_allocation_cuts_into_whole_bytes_and_shares_out_all_its_bits)
{
    for (uint64_t seed = 0; seed < 1000; seed++) {
        const qcrx_nr_format format = nr_random_format(seed, 275);
        const qcrx_nr_layout layout = nr_layout_of(&format);
        const uint32_t n_blocks = layout.n_code_blocks, n_longer = n_blocks - layout.n_shorter;
        const uint32_t n_data_bits = layout.n_block_bits - (n_blocks > 1 ? 24 : 0);
        ck_assert_msg(
            n_data_bits % 8 == 0 && n_blocks * n_data_bits == format.tb_size_bits + layout.n_tb_crc_bits &&
                n_blocks * layout.n_sent_bits + n_longer * format.qm * format.n_layers == format.n_sent_bits,
            "seed %d", (int)seed);
    }
}
END_TEST

START_TEST(layouts_are_the_known_ones)
{
    const nr_vector *vectors = nr_read_vectors();
    for (const nr_vector *vector = vectors; vector < vectors + N_NR_VECTORS; vector++) {
        qcrx_nr_format by_n_ref = vector->format, by_lbrm_size = vector->format;
        by_n_ref.lbrm_tb_size_bits = by_lbrm_size.n_ref_bits = 0;
        const qcrx_nr_layout layout = nr_layout_of(&by_lbrm_size), *known = &vector->layout;
        const uint32_t step = layout.n_shorter < layout.n_code_blocks ? by_n_ref.qm * by_n_ref.n_layers : 0;
        ck_assert_msg(layout.base_graph == known->base_graph &&
                          layout.n_code_blocks == known->n_code_blocks && layout.lifting == known->lifting &&
                          layout.n_filler_bits == known->n_filler_bits &&
                          layout.n_buffer_bits == known->n_buffer_bits &&
                          layout.first_bit == known->first_bit && layout.n_sent_bits == known->n_sent_bits &&
                          layout.n_sent_bits + step == vector->n_last_sent_bits,
                      "%s", vector->name);
        ck_assert_uint_eq(nr_layout_of(&by_n_ref).n_buffer_bits, known->n_buffer_bits);
    }
}
END_TEST

START_TEST(the_limited_buffer_rounds_its_bandwidth_up_and_caps_its_layers)
{
    static const struct {
        uint32_t n_prbs, max_layers, max_qm, size;
    } cases[] = {{1, 1, 6, 27656},     {32, 1, 6, 27656},    {33, 1, 6, 57376},   {66, 1, 6, 57376},
                 {218, 4, 8, 1277992}, {275, 4, 8, 1277992}, {273, 8, 8, 1277992}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint32_t size;
        assert_ok(qcrx_nr_lbrm_tb_size(&size, cases[i].n_prbs, cases[i].max_layers, cases[i].max_qm));
        ck_assert_uint_eq(size, cases[i].size);
    }
    uint32_t size;
    assert_fails(qcrx_nr_lbrm_tb_size(&size, 276, 1, 6), QCRX_ERR_ARGUMENT, "1 to 275");
    assert_fails(qcrx_nr_lbrm_tb_size(&size, 1, 0, 6), QCRX_ERR_ARGUMENT, "`max_layers` is 0");
    assert_fails(qcrx_nr_lbrm_tb_size(&size, 1, 1, 4), QCRX_ERR_ARGUMENT, "`max_qm` is 4");
    assert_fails(qcrx_nr_lbrm_tb_size(NULL, 1, 1, 6), QCRX_ERR_ARGUMENT, "needs a place");
}
END_TEST

START_TEST(each_index_is_that_of_its_built_in_code)
{
    for (unsigned index = 0; index < NR_CODES; index++) {
        qcrx_code *code;
        assert_ok(nr_open_code(&code, index));
        ck_assert_uint_eq(nr_code_index(code->nr_base_graph, code->z), index);
        qcrx_code_close(code);
    }
}
END_TEST

typedef struct {
    size_t offset;
    uint32_t value;
    const char *words;
} bad_value;

static void spoil(void *fields, const bad_value *bad)
{
    memcpy((char *)fields + bad->offset, &bad->value, sizeof bad->value);
}

#define FIELD(name) offsetof(qcrx_nr_format, name)
static const bad_value bad_formats[] = {
    {FIELD(tb_size_bits), 0, "at least 24 bits"},
    {FIELD(tb_size_bits), 23, "at least 24 bits"},
    {FIELD(tb_size_bits), UINT32_MAX, "at most 2097128"},
    {FIELD(tb_size_bits), 25105, "do not divide into C = 3"},
    {FIELD(n_sent_bits), 0, "must be 1 to"},
    {FIELD(n_sent_bits), 6 << 20, "must be 1 to"},
    {FIELD(n_sent_bits), 46802, "multiple of Qm times the layers = 6"},
    {FIELD(n_sent_bits), 18, "at least 24"},
    {FIELD(qm), 0, "1, 2, 4, 6, 8 or 10"},
    {FIELD(qm), 3, "1, 2, 4, 6, 8 or 10"},
    {FIELD(qm), 12, "1, 2, 4, 6, 8 or 10"},
    {FIELD(n_layers), 0, "1 to 4"},
    {FIELD(n_layers), 5, "1 to 4"},
    {FIELD(rv), 4, "0 to 3"},
    {FIELD(base_graph), 3, "only 1 and 2"},
    {FIELD(n_ref_bits), 20 * 320, "holds no parity"},
    {FIELD(lbrm_tb_size_bits), 1, "holds no parity"},
    {FIELD(scrambled), 2, "0 or 1"},
    {FIELD(c_init), 1u << 31, "31 bits"},
    {FIELD(c_init), 1, "unless `scrambled`"},
};
#undef FIELD

START_TEST(a_forbidden_format_is_refused_with_its_rule)
{
    const qcrx_nr_format good = nr_format_at(20, 50);
    qcrx_nr_layout layout = QCRX_NR_LAYOUT_INIT;
    for (const bad_value *bad = bad_formats; bad < bad_formats + COUNT_OF(bad_formats); bad++) {
        qcrx_nr_format format = good;
        spoil(&format, bad);
        assert_fails(qcrx_nr_get_layout(&layout, &format), QCRX_ERR_ARGUMENT, bad->words);
    }
    static const double bad_rates[] = {0, -0.5, 1, 658, NAN};
    for (size_t i = 0; i < COUNT_OF(bad_rates); i++) {
        qcrx_nr_format format = good;
        format.target_rate = bad_rates[i];
        assert_fails(qcrx_nr_get_layout(&layout, &format), QCRX_ERR_ARGUMENT, "above 0 and below 1");
        format.base_graph = 1;
        assert_ok(qcrx_nr_get_layout(&layout, &format));
    }
    qcrx_nr_format two_limits = good;
    two_limits.lbrm_tb_size_bits = 57376;
    two_limits.n_ref_bits = 20000;
    assert_fails(qcrx_nr_get_layout(&layout, &two_limits), QCRX_ERR_ARGUMENT, "gives 21516");
    assert_fails(qcrx_nr_get_layout(&layout, NULL), QCRX_ERR_ARGUMENT, "needs a format");
    assert_fails(qcrx_nr_get_layout(NULL, &good), QCRX_ERR_ARGUMENT, "needs a place");
}
END_TEST

#define FIELD(name) offsetof(qcrx_nr_allocation, name)
static const bad_value bad_allocations[] = {
    {FIELD(mcs_table), 0, "the tables are"},
    {FIELD(mcs_table), 7, "the tables are"},
    {FIELD(mcs_table), QCRX_NR_MCS_PRECODED, "precoding allows only 1"},
    {FIELD(mcs), 32, "0 to 31"},
    {FIELD(mcs), 29, "reserved for retransmissions"},
    {FIELD(n_prbs), 0, "1 to 275"},
    {FIELD(n_prbs), 276, "1 to 275"},
    {FIELD(n_layers), 5, "1 to 4"},
    {FIELD(n_symbols), 0, "1 to 14"},
    {FIELD(n_symbols), 15, "1 to 14"},
    {FIELD(n_symbols), 1, "none for data"},
    {FIELD(n_dmrs_res), UINT32_MAX, "none for data"},
    {FIELD(n_overhead_res), 5, "0, 6, 12 or 18"},
    {FIELD(n_overhead_res), 24, "0, 6, 12 or 18"},
    {FIELD(pi2_bpsk), 1, "needs transform precoding"},
    {FIELD(pi2_bpsk), 2, "0 or 1"},
};
#undef FIELD

START_TEST(a_forbidden_allocation_is_refused_with_its_rule)
{
    qcrx_nr_format format = QCRX_NR_FORMAT_INIT;
    for (const bad_value *bad = bad_allocations; bad < bad_allocations + COUNT_OF(bad_allocations); bad++) {
        qcrx_nr_allocation allocation = allocation_of(QCRX_NR_MCS_64QAM, 5, 10);
        allocation.n_layers = 2;
        spoil(&allocation, bad);
        assert_fails(qcrx_nr_allocate(&format, &allocation), QCRX_ERR_ARGUMENT, bad->words);
        ck_assert_uint_eq(format.n_sent_bits, 0);
    }
    assert_fails(qcrx_nr_allocate(&format, NULL), QCRX_ERR_ARGUMENT, "needs a format and an allocation");
}
END_TEST

#define FIELD(name) offsetof(qcrx_nr_code_block, name)
static const bad_value bad_code_blocks[] = {
    {FIELD(base_graph), 0, "only 1 and 2"},
    {FIELD(lifting), 0, "the lifting sizes are"},
    {FIELD(lifting), 1, "the lifting sizes are"},
    {FIELD(lifting), 17, "the lifting sizes are"},
    {FIELD(lifting), 416, "the lifting sizes are"},
    {FIELD(lifting), 2, "the CRC's 24"},
    {FIELD(n_filler_bits), 8 * 16, "2Z = 32"},
    {FIELD(n_filler_bits), UINT32_MAX, "2Z = 32"},
    {FIELD(n_buffer_bits), 8 * 16, "holds no parity"},
    {FIELD(n_buffer_bits), 50 * 16 + 1, "at most N = 800"},
    {FIELD(n_sent_bits), 0, "must be 1 to"},
    {FIELD(n_sent_bits), 301, "multiple of Qm = 2"},
    {FIELD(qm), 5, "1, 2, 4, 6, 8 or 10"},
    {FIELD(rv), 4, "0 to 3"},
    {FIELD(crc), 4, "none, 16, 24A or 24B"},
};
#undef FIELD

START_TEST(a_forbidden_code_block_is_refused_with_its_rule)
{
    qcrx_nr_code_block good = QCRX_NR_CODE_BLOCK_INIT, copy;
    good.base_graph = 2;
    good.lifting = 16;
    good.n_sent_bits = 300;
    qcrx_nr_layout layout;
    assert_ok(nr_read_code_block(&copy, &layout, &good));
    for (const bad_value *bad = bad_code_blocks; bad < bad_code_blocks + COUNT_OF(bad_code_blocks); bad++) {
        qcrx_nr_code_block block = good;
        spoil(&block, bad);
        assert_fails(nr_read_code_block(&copy, &layout, &block), QCRX_ERR_ARGUMENT, bad->words);
    }
}
END_TEST

START_TEST(structs_of_a_later_release_serve_while_their_new_fields_are_zero)
{
    struct {
        qcrx_nr_format known;
        uint64_t added;
    } format = {nr_format_at(20, 50), 0};
    struct {
        qcrx_nr_layout known;
        uint64_t added;
    } layout = {{.struct_bytes = sizeof layout}, 1};
    format.known.struct_bytes = sizeof format;
    assert_ok(qcrx_nr_get_layout(&layout.known, &format.known));
    ck_assert(layout.known.n_code_blocks == 4 && layout.known.struct_bytes == sizeof layout &&
              layout.added == 0);
    format.added = 1;
    assert_fails(qcrx_nr_get_layout(&layout.known, &format.known), QCRX_ERR_ARGUMENT, "lacks");
    format.known.struct_bytes = 0;
    assert_fails(qcrx_nr_get_layout(&layout.known, &format.known), QCRX_ERR_ARGUMENT, "_INIT");
    const qcrx_nr_allocation allocation = allocation_of(QCRX_NR_MCS_64QAM, 0, 1);
    assert_fails(qcrx_nr_allocate(&format.known, &allocation), QCRX_ERR_ARGUMENT, "_INIT");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, nr_free_blocks);
    tcase_add_test(tests, sizes_are_the_known_ones);
    tcase_add_loop_test(tests, the_mcs_tables_have_their_entries_and_then_their_reserved_ones, 0, N_TABLES);
    tcase_add_test(tests, pi2_bpsk_takes_the_place_of_the_lowest_rates);
    tcase_add_test(tests, small_allocations_give_the_standards_small_sizes);
    tcase_add_test(tests, every_allocation_cuts_into_whole_bytes_and_shares_out_all_its_bits);
    tcase_add_test(tests, layouts_are_the_known_ones);
    tcase_add_test(tests, the_limited_buffer_rounds_its_bandwidth_up_and_caps_its_layers);
    tcase_add_test(tests, each_index_is_that_of_its_built_in_code);
    tcase_add_test(tests, a_forbidden_format_is_refused_with_its_rule);
    tcase_add_test(tests, a_forbidden_allocation_is_refused_with_its_rule);
    tcase_add_test(tests, a_forbidden_code_block_is_refused_with_its_rule);
    tcase_add_test(tests, structs_of_a_later_release_serve_while_their_new_fields_are_zero);
}
