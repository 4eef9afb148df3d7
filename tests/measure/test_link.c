#include <math.h>

#include "base/arith.h"
#include "measure/link/noisy_frames.h"
#include "support/harness.h"
#include "support/links.h"

static ber_link *open_on_cpu(const char *options)
{
    ber_link *link = NULL;
    assert_ok(test_link_open(&link, options, QCRX_BACKEND_CPU, 1));
    return link;
}

static error_tally measure(const char *options, double esn0_db, size_t n_frames)
{
    ber_link *link = open_on_cpu(options);
    const error_tally tally = test_link_run(link, (link_draw){1, 0, esn0_db, 0, n_frames}, n_frames, NULL);
    link_close(link);
    return tally;
}

START_TEST(frames_depend_on_their_numbers_alone)
{
    assert_frames_depend_on_their_numbers_alone(&link_cases[_i], QCRX_BACKEND_CPU);
}
END_TEST

/* 648 bits fill 65 symbols of 1024QAM. */
START_TEST(ebn0_counts_message_bits_and_whole_symbols)
{
    ber_link *link = open_on_cpu("code=wifi-648-3/4 modulation=1024qam");
    ck_assert_double_eq_tol(link_get_facts(link)->esn0_over_ebn0_db, 10 * log10(486 / 65.0), 1e-9);
    link_close(link);
    link = open_on_cpu("mcs=13 prbs=10 dmrs-res=24 rv=0,2");
    ck_assert_double_eq_tol(link_get_facts(link)->esn0_over_ebn0_db, 10 * log10(2792 / 1440.0), 1e-9);
    link_close(link);
}
END_TEST

START_TEST(a_convolutional_code_goes_through_the_channel)
{
    const char *qam = "code=wimax-576-1/2 iterations=6 algorithm=min-sum convolutional=yes modulation=16qam";
    const char *faded = "code=wimax-576-1/2 iterations=6 algorithm=min-sum convolutional=yes "
                        "modulation=16qam channel=rayleigh";
    ck_assert_uint_eq(measure(qam, 4, 32).n_frame_errors, 32); /* Below capacity. */
    ck_assert_uint_eq(measure(qam, 9, 32).n_frame_errors, 0);
    ck_assert_uint_gt(measure(faded, 9, 32).n_frame_errors, 0);
    ck_assert_uint_eq(measure(faded, 14, 32).n_frame_errors, 0);
}
END_TEST

START_TEST(errors_after_each_transmission_are_those_of_a_shorter_list)
{
    enum { N_FRAMES = 120 };
    const double esn0_db = 3;
    const error_tally one =
        measure("mcs=12 prbs=1 iterations=5 channel=rayleigh coherence=frame rv=0", esn0_db, N_FRAMES);
    const error_tally two =
        measure("mcs=12 prbs=1 iterations=5 channel=rayleigh coherence=frame rv=0,2", esn0_db, N_FRAMES);
    const error_tally all =
        measure("mcs=12 prbs=1 iterations=5 channel=rayleigh coherence=frame rv=0,2,3", esn0_db, N_FRAMES);
    ck_assert_uint_eq(tally_errors_after(&all, 1), one.n_frame_errors);
    ck_assert_uint_eq(tally_errors_after(&all, 2), two.n_frame_errors);
    ck_assert_uint_eq(tally_errors_after(&all, 3), all.n_frame_errors);
    ck_assert(one.n_frame_errors > two.n_frame_errors && two.n_frame_errors > all.n_frame_errors);
    ck_assert_uint_eq(all.n_retransmissions, one.n_frame_errors + two.n_frame_errors);
}
END_TEST

/* Chase combining: the same bits twice are worth exactly 3 dB. */
START_TEST(a_repeated_transmission_doubles_the_energy)
{
    enum { N_FRAMES = 500 };
    const double once =
        (double)measure("mcs=7 prbs=1 iterations=8 algorithm=min-sum", 1.7, N_FRAMES).n_frame_errors;
    const double twice =
        (double)measure("mcs=7 prbs=1 iterations=8 algorithm=min-sum rv=0,0", 1.7 - 10 * log10(2), N_FRAMES)
            .n_frame_errors;
    ck_assert(once > 0.1 * N_FRAMES && once < 0.9 * N_FRAMES);
    ck_assert_double_eq_tol(twice, once, 3 * sqrt(2 * once * (1 - once / N_FRAMES)));
}
END_TEST

/* At a high rate, rv 1 holds no message bit. */
START_TEST(a_block_that_fails_its_crc_is_an_error_but_not_undetected)
{
    const error_tally tally = measure("mcs=27 prbs=2 iterations=3 rv=1", 40, 8);
    ck_assert_uint_eq(tally.n_frame_errors, 8);
    ck_assert_uint_eq(tally.n_undetected, 0);
}
END_TEST

START_TEST(the_tally_follows_each_fate)
{
    const frame_outcome fates[] = {
        {.result.parity_ok = true},
        {.result.parity_ok = true, .n_retransmissions = 2},
        {.n_bit_errors = 5, .result.parity_ok = true, .n_retransmissions = 1}, /* Passes wrongly. */
        {.n_retransmissions = 2, .is_dropped = true},                          /* Only its CRC is wrong. */
    };
    error_tally sum = {0};
    for (size_t i = 0; i < COUNT_OF(fates); i++) {
        error_tally part = {0};
        tally_add(&part, &fates[i]);
        tally_merge(&sum, &part);
    }
    ck_assert_uint_eq(sum.n_undetected, 1);
    ck_assert_uint_eq(tally_errors_after(&sum, 1), 3);
    ck_assert_uint_eq(tally_errors_after(&sum, 2), 3);
    ck_assert_uint_eq(tally_errors_after(&sum, 3), 2);
    ck_assert_double_eq(tally_mean_transmissions(&sum), 9 / 4.0);
    ck_assert_double_eq_tol(tally_bits_per_symbol(&sum, 90, 10), 2, 1e-12);
}
END_TEST

START_TEST(a_fetched_block_decodes_as_it_did)
{
    enum { N_FRAMES = 12, PAYLOAD_BYTES = 34, N_SENT = 624, N_TRANSMISSIONS = 2 };
    static const uint32_t rv_list[N_TRANSMISSIONS] = {0, 2};
    ber_link *link = open_on_cpu("mcs=12 prbs=1 rv=0,2");
    ck_assert_uint_eq(link_get_facts(link)->n_message_bits, 8 * (size_t)PAYLOAD_BYTES);
    frame_outcome outcomes[N_FRAMES];
    link_draw draw = {9, 4, -2, 1000, N_FRAMES};
    ck_assert_uint_eq(test_link_run(link, draw, N_FRAMES, outcomes).n_frame_errors, N_FRAMES);
    draw.first_frame += N_FRAMES - 1;
    uint8_t payload[PAYLOAD_BYTES], decoded[PAYLOAD_BYTES];
    int8_t llr[N_TRANSMISSIONS][N_SENT];
    assert_ok(link_fetch_frame(link, &draw, payload, (int8_t *)llr));

    qcrx_nr_decoder *decoder;
    assert_ok(qcrx_nr_decoder_create(&decoder,
                                     &(qcrx_nr_decoder_options){sizeof(qcrx_nr_decoder_options),
                                                                .decoder = &link_get_facts(link)->decoder}));
    for (size_t i = 0; i < N_TRANSMISSIONS; i++) {
        const qcrx_nr_format format = {sizeof format,   434.0 / 1024, 8 * PAYLOAD_BYTES, N_SENT, 4, 1,
                                       .rv = rv_list[i]};
        const qcrx_nr_transport_block block = {sizeof block, &format, llr[i], decoded,
                                               .harq.mode = QCRX_NR_HARQ_COMBINE};
        qcrx_nr_result result;
        assert_ok(qcrx_nr_decoder_run(decoder,
                                      &(qcrx_nr_slot){sizeof(qcrx_nr_slot), &block, 1, .results = &result}));
    }
    ck_assert_uint_eq(count_bit_errors(payload, decoded, PAYLOAD_BYTES), outcomes[N_FRAMES - 1].n_bit_errors);
    qcrx_nr_decoder_destroy(decoder);
    link_close(link);
}
END_TEST

static const struct {
    const char *options, *words;
} refusals[] = {
    {"modulation=qpsk", "`code` is required, or `mcs`"},
    {"code=wifi-648-1/2 coherence=8", "needs `channel = rayleigh`"},
    {"code=wifi-648-1/2 channel=rayleigh coherence=0", "from 1, or frame"},
    {"code=wifi-648-1/2 rv=0,2", "needs `mcs`"},
    {"prbs=4", "needs `mcs`"},
    {"mcs=4", "`prbs` is required"},
    {"mcs=4 prbs=4 code=wifi-648-1/2", "does not go with `mcs`"},
    {"mcs=4 prbs=4 modulation=bpsk", "`modulation` does not go with `mcs`"},
    {"mcs=4 prbs=4 convolutional=yes", "`convolutional` does not go with `mcs`"},
    {"mcs=4 prbs=4 rv=0,2,3,1,0,2,3,1,0", "at most 8"},
    {"mcs=30 prbs=4", "retransmission"},
};

START_TEST(contradictions_are_refused)
{
    ber_link *link;
    assert_fails(test_link_open(&link, refusals[_i].options, QCRX_BACKEND_CPU, 1), QCRX_ERR_ARGUMENT,
                 refusals[_i].words);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, frames_depend_on_their_numbers_alone, 0, N_LINK_CASES);
    tcase_add_test(tests, ebn0_counts_message_bits_and_whole_symbols);
    tcase_add_test(tests, a_convolutional_code_goes_through_the_channel);
    tcase_add_test(tests, errors_after_each_transmission_are_those_of_a_shorter_list);
    tcase_add_test(tests, a_repeated_transmission_doubles_the_energy);
    tcase_add_test(tests, a_block_that_fails_its_crc_is_an_error_but_not_undetected);
    tcase_add_test(tests, the_tally_follows_each_fate);
    tcase_add_test(tests, a_fetched_block_decodes_as_it_did);
    tcase_add_loop_test(tests, contradictions_are_refused, 0, COUNT_OF(refusals));
}
