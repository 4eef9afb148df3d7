/* GSE packets that are cut wherever a data field ends. */
#include "base/arith.h"
#include "base/bytes.h"
#include "base/random.h"
#include "rx/dsp/crc.h"
#include "rx/dvbs2/stream/ip_checksum.h"
#include "support/deframing.h"
#include "support/harness.h"

enum { FILE_HEADER_BYTES = 24, RECORD_HEADER_BYTES = 16, GSE_HEADER_BYTES = 4, HEADERS_BYTES = 28 };
enum { N_PACKETS = 120, MAX_IP_BYTES = 4093, OUR_ISI = 3 };

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1

/* UDP in IPv4, each packet in one GSE packet, end to end. */
typedef struct {
    uint8_t bytes[N_PACKETS * (GSE_HEADER_BYTES + MAX_IP_BYTES)];
    size_t starts[N_PACKETS + 1];
} gse_stream;

static gse_stream stream;

static size_t draw(uint64_t seed, size_t index, size_t limit)
{
    uint8_t bytes[4];
    random_fill_bytes(bytes, sizeof bytes, (random_sequence){seed, index, 1});
    return load_be(bytes, sizeof bytes) % limit;
}

static void put_checksum(uint8_t *at, size_t sum, const uint8_t *bytes, size_t n_bytes)
{
    store_be(at, 0, 2);
    for (size_t i = 0; i < n_bytes; i += 2)
        sum += 256 * bytes[i] + (i + 1 < n_bytes ? bytes[i + 1] : 0);
    store_be(at, UINT16_MAX - sum % UINT16_MAX, 2);
}

static void make_stream(uint64_t seed, size_t least_bytes, size_t most_bytes, bool has_checksums)
{
    for (size_t i = 0; i < N_PACKETS; i++) {
        const size_t n_bytes = least_bytes + draw(seed, i, most_bytes - least_bytes + 1);
        uint8_t *packet = stream.bytes + stream.starts[i], *ip = packet + GSE_HEADER_BYTES;
        store_be(packet, (0xE000 + 2 + n_bytes) << 16 | 0x0800, GSE_HEADER_BYTES);
        random_fill_bytes(ip, n_bytes, (random_sequence){seed, i, 0});
        store_be(ip, 0x45000000 + n_bytes, 4);
        store_be(ip + 6, 0x00004011, 4);
        put_checksum(ip + 10, 0, ip, 20);
        store_be(ip + 24, (n_bytes - 20) << 16, 4);
        if (has_checksums)
            put_checksum(ip + 26, 17 + n_bytes - 20, ip + 12, n_bytes - 12);
        stream.starts[i + 1] = stream.starts[i] + GSE_HEADER_BYTES + n_bytes;
    }
}

/* With GSE-Lite's flag, and an ISSY in place of UPL and SYNC. */
static void send_span(deframing *run, size_t first, size_t end, bool single_stream)
{
    size_t i = 0;
    while (stream.starts[i] < first)
        i++;
    const bbheader header = {
        .kind = BB_GSE_HIGH_EFFICIENCY,
        .single_stream = single_stream,
        .has_issy = true,
        .nulls_deleted = true,
        .isi = OUR_ISI,
        .packet_bits = (uint16_t)first,
        .sync_byte = (uint8_t)end,
        .data_bits = 8 * (end - first),
        .first_packet_bit =
            stream.starts[i] < end ? 8 * (stream.starts[i] - first) : BBHEADER_NO_PACKET_START,
    };
    deframing_send(run, header, stream.bytes + first);
}

static void send_field(deframing *run, size_t n_tail_bytes, const uint8_t *field, size_t n_bytes)
{
    const bbheader header = {.kind = BB_GSE_HIGH_EFFICIENCY,
                             .single_stream = true,
                             .data_bits = 8 * n_bytes,
                             .first_packet_bit =
                                 n_tail_bytes < n_bytes ? 8 * n_tail_bytes : BBHEADER_NO_PACKET_START};
    deframing_send(run, header, field);
}

static void expect_all_but(const deframing *run, const bool *is_lost)
{
    size_t at = FILE_HEADER_BYTES;
    for (size_t i = 0; i < N_PACKETS; i++) {
        const size_t n_bytes = stream.starts[i + 1] - stream.starts[i] - GSE_HEADER_BYTES;
        if (is_lost[i])
            continue;
        ck_assert_msg(at + RECORD_HEADER_BYTES + n_bytes <= run->output.n_bytes &&
                          load_le(run->output.bytes + at + 8, 4) == n_bytes &&
                          memcmp(run->output.bytes + at + RECORD_HEADER_BYTES,
                                 stream.bytes + stream.starts[i] + GSE_HEADER_BYTES, n_bytes) == 0,
                      "packet %zu is wrong or missing", i);
        at += RECORD_HEADER_BYTES + n_bytes;
    }
    ck_assert_uint_eq(at, run->output.n_bytes);
}

START_TEST(the_header_has_its_crc_xored_with_1)
{
    uint8_t frame[BBFRAME_MAX_BYTES] = {0xB2, 0, 0, 0, 0x02, 0xF0, 0, 0, 0, 0x87}, written[BBHEADER_BYTES];
    bbheader header;
    ck_assert(bbheader_parse(&header, frame, sizeof frame));
    ck_assert(header.kind == BB_GSE_HIGH_EFFICIENCY && header.data_bits == 0x2F0);
    bbheader_write(&header, written);
    ck_assert_mem_eq(written, frame, sizeof written);

    header.kind = BB_TRANSPORT_STREAM;
    bbheader_write(&header, frame);
    frame[BBHEADER_BYTES - 1] ^= 1;
    ck_assert(!bbheader_parse(&header, frame, sizeof frame));
    ck_assert_ptr_nonnull(strstr(bbheader_flaw(frame), "only for GSE"));
}
END_TEST

static const struct {
    size_t most_ip_bytes, most_field_bytes;
} cuts[] = {{HEADERS_BYTES + 2, 3}, {60, 70}, {1500, 400}, {200, 7000}, {MAX_IP_BYTES, 7000}};

START_TEST(packets_may_be_cut_anywhere)
{
    make_stream(_i, HEADERS_BYTES, cuts[_i].most_ip_bytes, false);
    deframing run;
    deframing_start(&run, (dvbs2_options){.payload = DVBS2_PAYLOAD_GSE});
    const size_t n_bytes = stream.starts[N_PACKETS];
    for (size_t at = 0, end = 0, frame = 0; at < n_bytes; at = end, frame++) {
        end = MIN(at + draw(100 + _i, frame, cuts[_i].most_field_bytes + 1), n_bytes);
        send_span(&run, at, end, true);
    }
    expect_all_but(&run, (const bool[N_PACKETS]){false});
    ck_assert_uint_eq(run.counters.n_packets_dropped, 0);
    deframing_end(&run);
}
END_TEST

/* Each field is two packets long, so SYNCD cannot show a loss. */
START_TEST(no_packet_is_made_of_two)
{
    enum { IP_BYTES = 96, PACKET_BYTES = GSE_HEADER_BYTES + IP_BYTES };
    const bool single_stream = _i & 1, has_checksums = _i & 2, is_break = _i & 4;
    make_stream(_i, IP_BYTES, IP_BYTES, has_checksums);
    deframing run;
    deframing_start(&run, (dvbs2_options){.payload = DVBS2_PAYLOAD_GSE});
    bool is_lost[N_PACKETS] = {false};
    size_t at = 0, n_losses = 0;
    for (size_t i = 1; i + 3 < N_PACKETS; i += 4, n_losses++) {
        const size_t cut = stream.starts[i] + 10 + 3 * n_losses;
        send_span(&run, at, cut, single_stream);
        deframing_lose(&run, (frame_loss){.n_frames = 1, .is_break = is_break});
        is_lost[i] = is_lost[i + 1] = is_lost[i + 2] = true;
        at = cut + 2 * PACKET_BYTES;
    }
    send_span(&run, at, stream.starts[N_PACKETS], single_stream);
    expect_all_but(&run, is_lost);
    ck_assert_uint_eq(run.counters.n_packets_dropped, n_losses);
    deframing_end(&run);
}
END_TEST

START_TEST(other_streams_cost_nothing_even_if_they_fail)
{
    const bool others_fail = _i;
    make_stream(_i, HEADERS_BYTES, 900, others_fail);
    deframing run;
    deframing_start(&run, (dvbs2_options){.payload = DVBS2_PAYLOAD_GSE, .has_isi = true, .isi = OUR_ISI});
    for (size_t at = 0; at < stream.starts[N_PACKETS]; at += 501) {
        send_span(&run, at, MIN(at + 501, stream.starts[N_PACKETS]), false);
        if (others_fail)
            deframing_lose_frame(&run);
        else
            deframing_send(&run, (bbheader){.kind = BB_GSE_HIGH_EFFICIENCY, .data_bits = 800}, stream.bytes);
    }
    expect_all_but(&run, (const bool[N_PACKETS]){false});
    ck_assert_uint_eq(run.counters.n_packets_dropped, 0);
    deframing_end(&run);
}
END_TEST

START_TEST(fragments_may_be_cut_and_padding_may_follow)
{
    uint8_t end[] = "z....\0\0";
    store_be(end + 1, crc32_mpeg(BYTES("\x00\x08\x08\x00ip xyz")), CRC32_BYTES);
    deframing run;
    deframing_start(&run, (dvbs2_options){.payload = DVBS2_PAYLOAD_GSE});
    send_field(&run, 4, BYTES("tail\xA0"));
    send_field(&run, 9, BYTES("\x08\x07\x00\x08\x08\x00ip \x70\x08\x07xy"));
    send_field(&run, SIZE_MAX, BYTES(end));
    ck_assert_uint_eq(run.output.n_bytes, FILE_HEADER_BYTES + RECORD_HEADER_BYTES + 6);
    ck_assert_mem_eq(run.output.bytes + FILE_HEADER_BYTES + RECORD_HEADER_BYTES, "ip xyz", 6);
    ck_assert_uint_eq(run.counters.n_packets_dropped, 0);
    deframing_end(&run);
}
END_TEST

START_TEST(a_wrong_syncd_is_named)
{
    static const size_t tails[] = {1, 3, SIZE_MAX}; /* It should be 2. */
    deframing run;
    deframing_start(&run, (dvbs2_options){.payload = DVBS2_PAYLOAD_GSE});
    send_field(&run, 0, BYTES("\xE0\x05\x08\x00n"));
    send_field(&run, tails[_i], BYTES("o\x01\x01\x01"));
    ck_assert_int_eq(run.fault, FAULT_PACKETS_DROPPED);
    ck_assert_uint_eq(run.output.n_bytes, FILE_HEADER_BYTES);
    char reason[FAULT_REASON_BYTES];
    dvbs2_bit_layer_explain(run.layer, run.fault, reason, sizeof reason);
    ck_assert_msg(strstr(reason, ": 1 whose end is not where the next frame's SYNCD says;"), "%s", reason);
    deframing_end(&run);
}
END_TEST

START_TEST(checksums_cover_ipv6_too)
{
    uint8_t packet[61];
    random_fill_bytes(packet, sizeof packet, (random_sequence){1, 0, 0});
    store_be(packet, 0x60000000, 4);
    store_be(packet + 4, 21 << 8 | 6, 3); /* 21 bytes of TCP. */
    put_checksum(packet + 56, 6 + 21, packet + 8, sizeof packet - 8);
    ck_assert(ip_checksums_vouch(packet, sizeof packet));
    for (size_t i = 8; i < sizeof packet; i++) {
        ck_assert(!ip_checksums_vouch(packet, i));
        packet[i] ^= 1;
        ck_assert(!ip_checksums_vouch(packet, sizeof packet));
        packet[i] ^= 1;
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_header_has_its_crc_xored_with_1);
    tcase_add_loop_test(tests, packets_may_be_cut_anywhere, 0, COUNT_OF(cuts));
    tcase_add_loop_test(tests, no_packet_is_made_of_two, 0, 8);
    tcase_add_loop_test(tests, other_streams_cost_nothing_even_if_they_fail, 0, 2);
    tcase_add_test(tests, fragments_may_be_cut_and_padding_may_follow);
    tcase_add_loop_test(tests, a_wrong_syncd_is_named, 0, 3);
    tcase_add_test(tests, checksums_cover_ipv6_too);
}
