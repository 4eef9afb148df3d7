/* Transport streams across frames, losses and streams. */
#include "base/arith.h"
#include "base/random.h"
#include "rx/dsp/crc.h"
#include "rx/dvbs2/stream/transport.h"
#include "support/deframing.h"
#include "support/harness.h"

enum { N_PACKETS = 100, MAX_NULLS = 3 };

/* Packets, and the units that carry them. */
typedef struct {
    bbheader format;
    size_t unit_bytes, n_bytes;
    uint8_t packets[N_PACKETS][TS_PACKET_BYTES], units[N_PACKETS * TS_MAX_UNIT_BYTES];
} stream;

static size_t nulls_before(const stream *s, size_t packet)
{
    return s->format.nulls_deleted ? packet % (MAX_NULLS + 1) : 0;
}

/* ISI 0 stands for a single stream. */
static void make_stream(stream *s, uint8_t isi, size_t issy_bytes, bool nulls_deleted)
{
    s->unit_bytes = TS_PACKET_BYTES + issy_bytes + nulls_deleted;
    s->n_bytes = N_PACKETS * s->unit_bytes;
    s->format = (bbheader){.kind = BB_TRANSPORT_STREAM,
                           .single_stream = !isi,
                           .isi = isi,
                           .has_issy = issy_bytes,
                           .nulls_deleted = nulls_deleted,
                           .packet_bits = 8 * s->unit_bytes};
    random_fill_bytes(s->units, s->n_bytes, (random_sequence){.seed = isi});
    for (size_t i = 0; i < N_PACKETS; i++) {
        uint8_t *unit = s->units + i * s->unit_bytes;
        unit[0] = i ? crc8_dvb(unit - s->unit_bytes + 1, s->unit_bytes - 1) : 0;
        unit[1] = 0;
        if (nulls_deleted)
            unit[s->unit_bytes - 1] = nulls_before(s, i);
        memcpy(s->packets[i], unit, TS_PACKET_BYTES);
        s->packets[i][0] = TS_SYNC_BYTE;
    }
}

static void send_slice(deframing *run, const stream *s, size_t start, size_t end)
{
    bbheader header = s->format;
    const size_t first_packet = round_up(start, s->unit_bytes);
    header.data_bits = 8 * (end - start);
    header.first_packet_bit = first_packet < end ? 8 * (first_packet - start) : BBHEADER_NO_PACKET_START;
    deframing_send(run, header, s->units + start);
}

/* Checks packets [first, end) against the output at *at, and steps over them. */
static void expect_packets(const deframing *run, size_t *at, const stream *s, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        ck_assert_uint_le(*at + nulls_before(s, i) + 1, run->output.n_packets);
        for (size_t null = 0; null < nulls_before(s, i); null++)
            ck_assert_mem_eq(run->output.bytes + TS_PACKET_BYTES * (*at)++, "\x47\x1F\xFF\x10\xFF", 5);
        ck_assert_mem_eq(run->output.bytes + TS_PACKET_BYTES * (*at)++, s->packets[i], TS_PACKET_BYTES);
    }
}

static const struct {
    size_t issy_bytes;
    bool nulls_deleted;
} trailers[] = {{0, false}, {2, false}, {3, false}, {0, true}, {2, true}, {3, true}};

START_TEST(any_cutting_gives_every_packet_at_once)
{
    static stream s;
    make_stream(&s, 0, trailers[_i].issy_bytes, trailers[_i].nulls_deleted);
    for (uint64_t seed = 0; seed < 8; seed++) {
        deframing run;
        deframing_start(&run, (dvbs2_options){0});
        size_t n_checked = 0;
        for (size_t start = 0, frame = 0, end; start < s.n_bytes; start = end) {
            const size_t n_bytes =
                random_block((random_sequence){.seed = seed}, frame++).word[0] % (8 << seed);
            end = MIN(start + n_bytes, s.n_bytes);
            send_slice(&run, &s, start, end);
            expect_packets(&run, &n_checked, &s, start / s.unit_bytes, end / s.unit_bytes);
        }
        ck_assert_uint_eq(run.output.n_packets, n_checked);
        ck_assert_uint_eq(run.counters.n_packets_flagged + run.counters.n_packets_dropped, 0);
        deframing_end(&run);
    }
}
END_TEST

START_TEST(a_loss_costs_only_the_packets_that_it_touches)
{
    /* A loss of whole units leaves SYNCD as expected. */
    static const struct {
        size_t n_lost_bytes;
        bool noticed;
    } losses[] = {{1000, true}, {1000, false}, {5 * TS_PACKET_BYTES, true}};
    static stream s;
    make_stream(&s, 0, 0, false);
    deframing run;
    deframing_start(&run, (dvbs2_options){0});
    const size_t cut = 1000, resume = cut + losses[_i].n_lost_bytes;
    send_slice(&run, &s, 0, cut);
    if (losses[_i].noticed)
        deframing_lose_frame(&run);
    send_slice(&run, &s, resume, 20 * s.unit_bytes);
    size_t at = 0;
    expect_packets(&run, &at, &s, 0, cut / s.unit_bytes);
    expect_packets(&run, &at, &s, divide_up(resume, s.unit_bytes), 20);
    ck_assert_uint_eq(run.output.n_packets, at);
    ck_assert_uint_eq(run.counters.n_packets_dropped, 1);
    deframing_end(&run);
}
END_TEST

START_TEST(a_damaged_packet_carries_its_error_indicator)
{
    static stream s;
    make_stream(&s, 0, 0, false);
    s.units[3 * s.unit_bytes + 50] ^= 1;
    deframing run;
    deframing_start(&run, (dvbs2_options){0});
    send_slice(&run, &s, 0, 1000);
    send_slice(&run, &s, 1000 + 5 * s.unit_bytes, 3000); /* An unnoticed loss joins two halves. */
    for (size_t i = 0; i < run.output.n_packets; i++)
        ck_assert_int_eq(run.output.bytes[i * TS_PACKET_BYTES + 1],
                         i == 3 || i == 5 ? TS_ERROR_INDICATOR : 0);
    ck_assert_uint_eq(run.counters.n_packets_flagged, 2);
    ck_assert_uint_eq(run.output.n_flagged, 2);
    ck_assert_uint_eq(run.output.n_of_stream[0], 0); /* A single stream has no ISI. */
    deframing_end(&run);
}
END_TEST

START_TEST(the_last_packet_needs_no_trailer)
{
    static stream s;
    make_stream(&s, 0, 3, false);
    deframing run;
    deframing_start(&run, (dvbs2_options){0});
    send_slice(&run, &s, 0, 2 * s.unit_bytes - 2);
    deframing_lose_frame(&run);
    size_t at = 0;
    expect_packets(&run, &at, &s, 0, 2);
    deframing_end(&run);
}
END_TEST

START_TEST(one_stream_of_several_survives_the_others_losses)
{
    static stream s[2];
    make_stream(&s[0], 4, 0, false);
    make_stream(&s[1], 200, 2, true);
    deframing run;
    deframing_start(&run, (dvbs2_options){.has_isi = _i, .isi = 200});
    for (size_t start = 0; start < 5000; start += 1000) {
        send_slice(&run, &s[0], start, start + 1000);
        deframing_lose_frame(&run);
        send_slice(&run, &s[1], start, start + 1000);
    }
    size_t at = 0;
    expect_packets(&run, &at, &s[_i], 0, 5000 / s[_i].unit_bytes);
    ck_assert_uint_eq(run.output.n_packets, at);
    ck_assert_uint_eq(run.output.n_of_stream[_i ? 200 : 4], at);
    ck_assert_uint_eq(run.counters.n_frames_skipped, 5);
    for (size_t isi = 0; isi < MAX_STREAM_IDS; isi++)
        ck_assert_int_eq(run.counters.stream_seen[isi], isi == 4 || isi == 200);
    ck_assert_int_eq(strstr(run.last_message, "taking ISI 4") != NULL, !_i);
    deframing_end(&run);
}
END_TEST

START_TEST(one_stream_of_several_drops_what_its_own_loss_cut)
{
    static stream s;
    make_stream(&s, 4, 0, false);
    deframing run;
    deframing_start(&run, (dvbs2_options){0});
    send_slice(&run, &s, 0, 100);
    deframing_lose_frame(&run);
    send_slice(&run, &s, 100 + s.unit_bytes, 3 * s.unit_bytes);
    size_t at = 0;
    expect_packets(&run, &at, &s, 2, 3);
    ck_assert_uint_eq(run.counters.n_packets_dropped, 1);
    deframing_end(&run);
}
END_TEST

START_TEST(other_contents_are_skipped_with_advice)
{
    static const bbheader others[] = {
        {.kind = BB_GENERIC_CONTINUOUS, .data_bits = 8000},
        {.kind = BB_TRANSPORT_STREAM, .packet_bits = 8 * 204, .data_bits = 8000},
        {.kind = BB_TRANSPORT_STREAM, .packet_bits = 8 * 188, .data_bits = 8000, .has_issy = true},
        {.kind = BB_TRANSPORT_STREAM, .packet_bits = 8 * 188, .data_bits = 7999},
    };
    static const uint8_t field[1000];
    deframing run;
    deframing_start(&run, (dvbs2_options){0});
    deframing_send(&run, others[_i], field);
    ck_assert_uint_eq(run.output.n_packets, 0);
    ck_assert_uint_eq(run.counters.n_frames_skipped, 1);
    ck_assert_ptr_nonnull(strstr(run.last_message, _i == 0 ? "`payload = gse`" : "`payload = bbframe`"));
    deframing_end(&run);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, any_cutting_gives_every_packet_at_once, 0, COUNT_OF(trailers));
    tcase_add_loop_test(tests, a_loss_costs_only_the_packets_that_it_touches, 0, 3);
    tcase_add_test(tests, a_damaged_packet_carries_its_error_indicator);
    tcase_add_test(tests, the_last_packet_needs_no_trailer);
    tcase_add_loop_test(tests, one_stream_of_several_survives_the_others_losses, 0, 2);
    tcase_add_test(tests, one_stream_of_several_drops_what_its_own_loss_cut);
    tcase_add_loop_test(tests, other_contents_are_skipped_with_advice, 0, 4);
}
