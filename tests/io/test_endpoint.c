#include "base/arith.h"
#include "io/endpoint.h"
#include "support/harness.h"

START_TEST(reads_every_part)
{
    endpoint place;
    assert_ok(endpoint_parse(&place, "zmq+sub://radio.local:5555?tags&topic=iq", ENDPOINT_INPUT));
    ck_assert(place.kind == ENDPOINT_ZMQ_SUB && place.port == 5555 && place.has_tags && !place.binds);
    ck_assert_str_eq(place.host, "radio.local");
    ck_assert_str_eq(place.topic, "iq");

    assert_ok(endpoint_parse(&place, "ZMQ+PUSH:ipc:///run/a:b?pdu?connect", ENDPOINT_OUTPUT));
    ck_assert(place.kind == ENDPOINT_ZMQ_PUSH && place.sends_pdus && !place.binds);
    ck_assert_str_eq(place.ipc_path, "/run/a:b");

    assert_ok(endpoint_parse(&place, "zmq+pub://[::1]:1", ENDPOINT_OUTPUT));
    ck_assert(place.binds);
    ck_assert_str_eq(place.host, "::1");
}
END_TEST

static const char *const paths[] = {"a.ts", "12:30:00.cf32", "./udp:1", "dir/x:/y", "what?.ts"};

START_TEST(a_path_is_a_path)
{
    endpoint place;
    assert_ok(endpoint_parse(&place, paths[_i], ENDPOINT_INPUT));
    ck_assert_int_eq(place.kind, ENDPOINT_FILE);
    ck_assert_str_eq(place.name, paths[_i]);
}
END_TEST

static const char *const malformed[][2] = {
    {"tcp://127.0.0.1:1", "zmq+sub://"},
    {"zmq+pub://127.0.0.1:1", "an input is"},
    {"zmq://127.0.0.1:1", "an input is"},
    {"zmq+sub", "HOST:PORT"},
    {"zmq+sub://", "HOST:PORT"},
    {"zmq+sub://host", "HOST:PORT"},
    {"zmq+sub://:1", "HOST:PORT"},
    {"zmq+sub:/host:1", "HOST:PORT"},
    {"zmq+sub:tcp://host:1", "HOST:PORT"},
    {"udp:1234", "HOST:PORT"},
    {"zmq+sub://host:0", "port"},
    {"zmq+sub://host:65536", "port"},
    {"zmq+sub://host:1x", "port"},
    {"zmq+sub://host:-1", "port"},
    {"zmq+sub://a b:1", "not a host"},
    {"zmq+sub://::1:1", "not a host"},
    {"zmq+sub://[]:1", "not a host"},
    {"zmq+sub://*:1", "only be bound"},
    {"zmq+sub:ipc://", "ipc path"},
    {"zmq+sub://host:1?tag", "unknown option 'tag'"},
    {"zmq+sub://host:1?pdu", "unknown option"},
    {"zmq+pull://host:1?topic=a", "topics"},
    {"udp://host:1?bind", "no options"},
};

START_TEST(a_malformed_endpoint_is_explained)
{
    endpoint place;
    assert_fails(endpoint_parse(&place, malformed[_i][0], ENDPOINT_INPUT), QCRX_ERR_ARGUMENT,
                 malformed[_i][1]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, reads_every_part);
    tcase_add_loop_test(tests, a_path_is_a_path, 0, COUNT_OF(paths));
    tcase_add_loop_test(tests, a_malformed_endpoint_is_explained, 0, COUNT_OF(malformed));
}
