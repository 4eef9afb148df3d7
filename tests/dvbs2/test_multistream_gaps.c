/* One stream of a multistream carrier, across gaps after which SYNCD fits, so that only the CRC-8 is left
 * against a packet made of two halves. Once in 256 gaps it fits too. */
#include "base/arith.h"
#include "base/bytes.h"
#include "base/random.h"
#include "rx/dsp/crc.h"
#include "support/deframing.h"
#include "support/harness.h"

/* The stream repeats, and its counters with it. Bytes 6 and 7 of a packet say which it is. */
enum { N_PACKETS = 4096, AT_SERIAL = 6, OWN_MODCOD = 4, OTHER_MODCOD = 28, N_GAPS = 100000 };

typedef enum { NO_COUNTERS, ONE_PID, TWO_PIDS, STUCK_COUNTER } counting;
typedef enum { FAILED_FRAME, BREAK, UNNOTICED } loss_sign;

typedef struct {
    const char *name;
    size_t field_bytes; /* 0: each frame has its own. */
    size_t issy_bytes;
    counting counters;
    loss_sign sign;
    unsigned lost_modcod;
    bool nulls_deleted;
} scene;

static struct {
    const scene *scene;
    size_t unit_bytes;
    uint8_t units[2 * N_PACKETS * TS_MAX_UNIT_BYTES];
    size_t at;
    uint32_t n_draws;
    uint64_t n_right, n_wrong;
    deframing run;
} sender;

static size_t draw(size_t n_values)
{
    return random_block((random_sequence){.seed = 15}, sender.n_draws++).word[0] % n_values;
}

static void start(const scene *given)
{
    memset(&sender, 0, sizeof sender);
    sender.scene = given;
    const size_t unit_bytes = sender.unit_bytes = TS_PACKET_BYTES + given->issy_bytes + given->nulls_deleted;
    random_fill_bytes(sender.units, N_PACKETS * unit_bytes, (random_sequence){.seed = 1});
    for (size_t i = 0; i < N_PACKETS; i++) {
        uint8_t *unit = sender.units + i * unit_bytes;
        const size_t n_pids = given->counters == TWO_PIDS ? 2 : 1;
        store_be(unit + 1, 0x100 + i % n_pids, 2);
        if (given->counters != NO_COUNTERS)
            unit[3] = 0x10 | (given->counters == STUCK_COUNTER ? 0 : i / n_pids % 16);
        store_be(unit + AT_SERIAL, i, 2);
        if (given->nulls_deleted)
            unit[unit_bytes - 1] = 0;
        unit[unit_bytes] = crc8_dvb(unit + 1, unit_bytes - 1);
    }
    sender.units[0] = sender.units[N_PACKETS * unit_bytes];
    memcpy(sender.units + N_PACKETS * unit_bytes, sender.units, N_PACKETS * unit_bytes);
    deframing_start(&sender.run, (dvbs2_options){0});
    sender.run.modcod = OWN_MODCOD;
}

static void score_output(void)
{
    packet_log *output = &sender.run.output;
    for (size_t at = 0; at < output->n_bytes; at += TS_PACKET_BYTES) {
        const uint8_t *packet = output->bytes + at;
        const uint8_t *sent = sender.units + load_be(packet + AT_SERIAL, 2) % N_PACKETS * sender.unit_bytes;
        if (memcmp(packet + 1, sent + 1, TS_PACKET_BYTES - 1) == 0)
            sender.n_right++;
        else
            sender.n_wrong += !(packet[1] & TS_ERROR_INDICATOR);
    }
    output->n_bytes = 0;
}

static size_t send_frame(void)
{
    const scene *given = sender.scene;
    const size_t n_bytes = given->field_bytes ? given->field_bytes : 400 + draw(400);
    sender.at %= N_PACKETS * sender.unit_bytes;
    const bbheader header = {.kind = BB_TRANSPORT_STREAM,
                             .isi = 3,
                             .has_issy = given->issy_bytes,
                             .nulls_deleted = given->nulls_deleted,
                             .packet_bits = 8 * sender.unit_bytes,
                             .data_bits = 8 * n_bytes,
                             .first_packet_bit = 8 * (round_up(sender.at, sender.unit_bytes) - sender.at)};
    deframing_send(&sender.run, header, sender.units + sender.at);
    sender.at += n_bytes;
    score_output();
    return n_bytes;
}

static void lose(uint64_t n_frames)
{
    const scene *given = sender.scene;
    const frame_loss loss = {n_frames, modcod_bit(given->lost_modcod), given->sign == BREAK};
    if (given->sign != UNNOTICED)
        deframing_lose(&sender.run, loss);
}

/* A gap is at most 31 packets. So it may leave one PID's counter in turn, but not those of two. */
static const scene gaps[] = {
    {"no counters", .counters = NO_COUNTERS, .lost_modcod = OWN_MODCOD},
    {"four frames are whole packets", 13 * 47, .counters = ONE_PID, .lost_modcod = OWN_MODCOD},
    {"one frame has another length", 500, .counters = NO_COUNTERS, .lost_modcod = OWN_MODCOD},
    {"ISSY and deleted nulls", .issy_bytes = 3, .counters = ONE_PID, .lost_modcod = OWN_MODCOD,
     .nulls_deleted = true},
    {"in a MODCOD that is new to it", 500, .counters = TWO_PIDS, .lost_modcod = OTHER_MODCOD},
    {"lock is lost", 500, .counters = ONE_PID, .sign = BREAK},
    {"nothing fails", .issy_bytes = 2, .counters = TWO_PIDS, .sign = UNNOTICED},
};

/* Only the gaps that the CRC-8 caught give warning of these, so intact packets that span frames go too. */
static const scene misleading_gaps[] = {
    {"its frames in one MODCOD never decode", 500, .counters = NO_COUNTERS, .lost_modcod = OTHER_MODCOD},
    {"the same, and 16 packets of its PID", 500, .counters = ONE_PID, .lost_modcod = OTHER_MODCOD},
    {"a padded frame of 16 packets", 500, .counters = ONE_PID, .lost_modcod = OWN_MODCOD},
    {"nothing fails, and nothing counts", 500, .counters = NO_COUNTERS, .sign = UNNOTICED},
    {"nothing fails, and one PID counts", 500, .counters = ONE_PID, .sign = UNNOTICED},
};

START_TEST(no_wrong_packet_leaves_unflagged)
{
    const bool is_misleading = _i >= (int)COUNT_OF(gaps);
    const scene *given = is_misleading ? &misleading_gaps[_i - (int)COUNT_OF(gaps)] : &gaps[_i];
    start(given);
    for (int frame = 0; frame < 8; frame++)
        send_frame();
    for (size_t gap = 0; gap < N_GAPS; gap++) {
        const bool adds_up = given->field_bytes % 47 == 0 && given->field_bytes > 0;
        const size_t n_lost_frames = adds_up ? 4 * (1 + draw(16)) : 1;
        lose(n_lost_frames);
        sender.at += adds_up ? n_lost_frames * given->field_bytes : (1 + draw(31)) * sender.unit_bytes;
        send_frame();
        send_frame();
    }
    ck_assert_msg(sender.n_wrong == 0, "%s: %lu wrong", given->name, (unsigned long)sender.n_wrong);
    ck_assert_uint_gt(sender.n_right, (is_misleading ? 3 : 4) * N_GAPS);
    deframing_end(&sender.run);
}
END_TEST

static const scene others_losses[] = {
    {"a weak stream", 869, .counters = NO_COUNTERS, .lost_modcod = OTHER_MODCOD},
    {"a weak stream, and padded frames", .counters = TWO_PIDS, .lost_modcod = OTHER_MODCOD},
    {"one MODCOD for all", 869, .issy_bytes = 3, .counters = ONE_PID, .lost_modcod = OWN_MODCOD},
    {"no loss, and random counters", .counters = NO_COUNTERS, .sign = UNNOTICED},
    {"no loss, and a counter that stands still", .counters = STUCK_COUNTER, .sign = UNNOTICED},
};

START_TEST(a_stream_that_lost_nothing_is_whole)
{
    start(&others_losses[_i]);
    size_t n_bytes = send_frame() + send_frame() + send_frame();
    for (int frame = 0; frame < 10000; frame++) {
        lose(1 + draw(8));
        n_bytes += send_frame();
    }
    ck_assert_msg(sender.n_right == n_bytes / sender.unit_bytes, "%s", others_losses[_i].name);
    ck_assert_uint_eq(sender.run.counters.n_packets_flagged + sender.run.counters.n_packets_dropped, 0);
    deframing_end(&sender.run);
}
END_TEST

static const scene lone_gaps[] = {
    {"beside a weak stream", 869, .counters = NO_COUNTERS, .lost_modcod = OTHER_MODCOD},
    {"with nothing failing", 869, .counters = NO_COUNTERS, .sign = UNNOTICED},
};

START_TEST(doubt_passes)
{
    start(&lone_gaps[_i]);
    for (int frame = 0; frame < 2000; frame++) {
        lose(1);
        sender.at += frame == 10 ? sender.unit_bytes : 0;
        send_frame();
    }
    const deframe_counters *counters = &sender.run.counters;
    ck_assert_uint_eq(sender.n_wrong, 0);
    ck_assert_uint_eq(counters->n_packets_flagged, lone_gaps[_i].sign == UNNOTICED);
    ck_assert_uint_le(counters->n_packets_dropped, lone_gaps[_i].sign == UNNOTICED ? 0 : 256);
    deframing_end(&sender.run);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, doubt_passes, 0, COUNT_OF(lone_gaps));
    add_sweep(tests, no_wrong_packet_leaves_unflagged, COUNT_OF(gaps) + COUNT_OF(misleading_gaps));
    tcase_add_loop_test(tests, a_stream_that_lost_nothing_is_whole, 0, COUNT_OF(others_losses));
}
