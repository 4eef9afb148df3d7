/* The transport-block decoder on the card: all that holds on the CPU, and what only a card has. */

#include "base/arith.h"
#include "support/device_memory.h"
#include "support/harness.h"
#include "support/nr/checks.h"
#include "support/nr/slots.h"
#include "util_kernels/cuda_status.h"

/* The two round differently, so at the edge of a waterfall they may part. */
START_TEST(verdicts_are_the_cpus)
{
    enum { N_BLOCKS = 90 };
    static const double margins_db[] = {NR_EASY_MARGIN_DB, NR_HOPELESS_MARGIN_DB, 1};
    nr_test_block on_card[N_BLOCKS], on_cpu[N_BLOCKS];
    for (size_t i = 0; i < N_BLOCKS; i++) {
        on_card[i] = nr_send_random(nr_random_format(4000 + i, 40), i);
        nr_add_noise(&on_card[i], margins_db[i % 3], i);
        on_cpu[i] = on_card[i];
    }
    nr_decode(nr_default_decoder(), on_card, N_BLOCKS);
    const qcrx_decoder_options cpu = {.backend = QCRX_BACKEND_CPU, .max_iterations = 20};
    nr_decode(nr_make_decoder(cpu, 160, 1), on_cpu, N_BLOCKS);
    size_t n_parted = 0;
    for (size_t i = 0; i < N_BLOCKS; i++) {
        const bool agree = on_card[i].result.n_code_blocks_failed == on_cpu[i].result.n_code_blocks_failed;
        ck_assert_msg(agree || i % 3 == 2, "block %zu", i);
        n_parted += !agree;
    }
    ck_assert_uint_le(n_parted, N_BLOCKS / 3 / 5);
}
END_TEST

/* The LLRs arrive on the caller's stream behind other work, and the payload leaves on it before the wait. */
START_TEST(the_callers_stream_orders_the_work)
{
    enum { BUSY_BYTES = 64 << 20, N_BUSY_ROUNDS = 20 };
    qcrx_nr_decoder *decoder = nr_default_decoder();
    nr_test_block block = nr_send_random(nr_format_at(20, 100), 1);
    nr_test_slot test = nr_lay_out(decoder, &block, 1,
                                   (nr_handover){.llr_place = NR_ON_DEVICE, .output_place = NR_ON_DEVICE});
    void *busy = device_junk(BUSY_BYTES), *late_llr = device_junk(block.n_llrs),
         *early_copy = device_junk(block.n_bits / 8);
    cudaStream_t stream;
    assert_ok(CUDA_STATUS(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)));
    for (int i = 0; i < N_BUSY_ROUNDS; i++)
        assert_ok(CUDA_STATUS(cudaMemsetAsync(busy, i, BUSY_BYTES, stream)));
    assert_ok(
        CUDA_STATUS(cudaMemcpyAsync(late_llr, test.llr, block.n_llrs, cudaMemcpyDeviceToDevice, stream)));
    test.transport_blocks->llr = late_llr;
    test.slot.stream = stream;
    assert_ok(qcrx_nr_decoder_submit(decoder, &test.slot));
    assert_ok(CUDA_STATUS(cudaMemcpyAsync(early_copy, test.transport_blocks->payload, block.n_bits / 8,
                                          cudaMemcpyDeviceToDevice, stream)));
    assert_ok(qcrx_nr_decoder_wait(decoder));
    nr_collect(&test);
    assert_nr_good(&block);
    assert_device_holds(early_copy, block.payload, block.n_bits / 8, "the payload");
    assert_ok(CUDA_STATUS(cudaStreamDestroy(stream)));
}
END_TEST

/* A kernel that read such a pointer would take the whole CUDA context down with it. */
START_TEST(host_memory_that_is_called_the_devices_is_refused)
{
    qcrx_nr_decoder *decoder = nr_default_decoder();
    nr_test_block block = nr_send_random(nr_format_at(5, 10), 1);
    const nr_test_slot test = nr_lay_out(decoder, &block, 1, (nr_handover){0});
    qcrx_nr_slot wrong[] = {test.slot, test.slot};
    wrong[0].llr_memory = wrong[1].output_memory = QCRX_MEMORY_DEVICE;
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(qcrx_nr_decoder_run(decoder, &wrong[i]), QCRX_ERR_ARGUMENT, "transport block 0");
    nr_decode(decoder, &block, 1);
    assert_nr_good(&block);
}
END_TEST

static void tear_down(void)
{
    nr_tear_down();
    device_free_all();
}

void add_tests(TCase *tests)
{
    require_gpu();
    tested_nr = (nr_backend_under_test){QCRX_BACKEND_CUDA, device_copy_of, device_read};
    tcase_add_checked_fixture(tests, NULL, tear_down);
    add_nr_decoding_checks(tests);
    add_nr_harq_checks(tests);
    add_nr_slot_checks(tests);
    tcase_add_test(tests, verdicts_are_the_cpus);
    tcase_add_test(tests, the_callers_stream_orders_the_work);
    tcase_add_test(tests, host_memory_that_is_called_the_devices_is_refused);
}
