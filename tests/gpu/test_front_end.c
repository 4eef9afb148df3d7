/* The GPU front end on a real card. With QCRX_FEW_CASES set, it runs few enough for racecheck. */
#include <stdlib.h>

#include "rx/api/handle.h"
#include "rx/card/driver.h"
#include "support/card_checks.h"
#include "support/harness.h"

static qcrx_status describe_as_integrated(unsigned index, card_facts *facts)
{
    const qcrx_status status = cuda_card_driver.describe(index, facts);
    facts->is_integrated = true;
    return status;
}

/* Any card can read pinned memory in place, if more slowly. */
START_TEST(the_ring_is_read_in_place_or_the_host_decodes)
{
    card_driver integrated = cuda_card_driver;
    integrated.describe = describe_as_integrated;
    card_reception setup = card_reception_at(2);
    setup.context.card_driver = _i ? NULL : &integrated;
    setup.context.decoder.backend = _i ? QCRX_BACKEND_CPU : QCRX_BACKEND_CUDA;
    known_signal signal = make_mixed_signal(NULL, 90, (channel_options){2, .esn0_db = 15});
    qcrx_receiver *rx = NULL;
    assert_ok(receiver_handle_create(&rx, &setup.receiver, &setup.context));
    packet_list received = receive_signal(rx, &signal, 30000);
    assert_same_bytes(&received, &signal.sent);
    qcrx_receiver_destroy(rx);
    packet_list_free(&received);
    signal_free(&signal);
}
END_TEST

static const struct {
    const char *sample_rate, *memory, *frontend;
} choices[] = {{"2M", "auto", "liquid"}, {"200M", "auto", "gpu"}, {"200M", "5M", "fast"}};

START_TEST(auto_takes_the_card_at_high_rates_if_there_is_memory)
{
    known_signal signal = make_dvbs2_signal(20, 1);
    qcrx_receiver *rx = NULL;
    assert_ok(qcrx_receiver_create(
        &rx, NULL, OPTIONS({"sample-rate", choices[_i].sample_rate}, {"memory", choices[_i].memory})));
    packet_list received = receive_signal(rx, &signal, 30000);
    assert_same_bytes(&received, &signal.sent);
    ck_assert_str_eq(status_of(rx).frontend, choices[_i].frontend);
    qcrx_receiver_destroy(rx);
    packet_list_free(&received);
    signal_free(&signal);
}
END_TEST

void add_tests(TCase *tests)
{
    require_gpu();
    tcase_add_unchecked_fixture(tests, use_scratch_cache, NULL);
    tested_card = (card_under_test){NULL, QCRX_BACKEND_CUDA, .is_slow = getenv("QCRX_FEW_CASES")};
    add_filter_checks(tests);
    add_demap_checks(tests);
    add_subband_checks(tests);
    if (tested_card.is_slow)
        return;
    add_reception_checks(tests);
    tcase_add_loop_test(tests, the_ring_is_read_in_place_or_the_host_decodes, 0, 2);
    tcase_add_loop_test(tests, auto_takes_the_card_at_high_rates_if_there_is_memory, 0, COUNT_OF(choices));
}
