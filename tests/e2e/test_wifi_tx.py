"""qcrx tx --waveform wifi: its calibration, its payloads and its errors, and every mode through the receiver."""

import json
import struct
import zlib

import numpy as np
import pytest
from rx_helpers import VECTORS
from wifi_pcap import dissect, mpdus, needs_tshark, records

TX = ("tx", "--waveform", "wifi")
DATA_HEADER_BYTES, FCS_BYTES = 34, 4


def samples_of(qcrx, options):
    return np.frombuffer(qcrx.run(*TX, "--output", "-", *options.split()).stdout, np.complex64)


def sent_by(qcrx, tmp_path, options, **streams):
    qcrx.run(*TX, "--output", tmp_path / "air.sigmf-data", "--sent", tmp_path / "sent.pcap", *options.split(),
             **streams)
    return (tmp_path / "sent.pcap").read_bytes()


def received(qcrx, tmp_path, *options):
    return qcrx.run("rx", "--waveform", "wifi", "--input", tmp_path / "air.sigmf-meta", "--output", "-",
                    "--summary", tmp_path / "summary.json", *options).stdout


def pcap_of(link, packets, order="<"):
    return struct.pack(f"{order}IHHQII", 0xA1B2C3D4, 2, 4, 0, 65535, link) + b"".join(
        struct.pack(f"{order}QII", 0, len(packet), len(packet)) + packet for packet in packets)


def with_fcs(frame):
    return frame + struct.pack("<I", zlib.crc32(frame))


def every_guard(modes, guards):
    return [f"{mode}:{guard}" for mode in modes.split() for guard in guards.split()]


HE_GUARDS = "gi0.8 gi1.6 gi3.2 4x:gi0.8"
EVERY_MODE = {
    "20 MHz": (8 + 2 * 50 + 4 * 22, [
        "legacy-6..54",
        *every_guard("ht-0..7 ht-0..7:bcc ht-0..7:stbc ht-0..7:stbc:bcc vht-0..8 vht-0..8:bcc", "gi0.8 short"),
        *every_guard("he-0..11 he-0..9:bcc", HE_GUARDS)]),
    "40 MHz": (8 + 2 * 52 + 4 * 12, [
        "legacy40-6..54",
        *every_guard("ht40-0..7 ht40-0..7:bcc ht40-0..7:stbc ht40-0..7:stbc:bcc vht40-0..9 vht40-0..9:bcc",
                     "gi0.8 short"),
        *every_guard("he40-0..11", HE_GUARDS)]),
    "80 MHz": (8 + 2 * 20 + 4 * 12, [
        "legacy80-6..54", *every_guard("vht80-0..9 vht80-0..9:bcc", "gi0.8 short"),
        *every_guard("he80-0..11", HE_GUARDS)]),
    "parts": (13, ["vht80-4", *every_guard("legacy-24 he20-7", "part0 part1 part2 part3"),
                   *every_guard("ht40-7 he40-9", "part0 part1")]),
}


@pytest.mark.parametrize("name", ["20 MHz", "40 MHz", "80 MHz", pytest.param("parts", marks=pytest.mark.smoke)])
def test_the_receiver_gives_back_what_was_sent_in_every_mode(qcrx, tmp_path, name):
    n_modes, modes = EVERY_MODE[name]
    sent = records(sent_by(qcrx, tmp_path, f"--modcod {','.join(modes)} --frames {n_modes} --mpdu-bytes 42..400 "
                                           "--mpdus 2 --gap-us 4 --esn0 38 --sco -40 --frequency-offset 232k"))
    found = records(received(qcrx, tmp_path))
    assert [record.mpdu for record in found] == [record.mpdu for record in sent]
    assert max(abs(ours.time_ns - theirs.time_ns) for ours, theirs in zip(found, sent)) < 500


@needs_tshark
def test_wireshark_reads_the_same_frames_in_what_was_sent_and_received(qcrx, root, tmp_path):
    sent = sent_by(qcrx, tmp_path, f"-c {root}/conf/wifi.ini --frames 4 --esn0 35 --bandwidth 40 "
                                   "--center-frequency 5190M --start-time 1700000000")
    fields = ("wlan.fcs.status", "llc.type", "wlan.seq", "wlan_radio.phy", "wlan_radio.data_rate",
              "radiotap.channel.freq", "radiotap.ampdu.reference", "_ws.malformed")
    frames = dissect(sent, *fields)
    assert [tuple(frame.values())[:3] for frame in frames] == [("1", "0x88b5", str(n)) for n in range(13)]
    assert {(frame["radiotap.channel.freq"], frame["_ws.malformed"]) for frame in frames} == {("5180", "")}
    capture = received(qcrx, tmp_path, "-c", root / "conf" / "wifi.ini")
    assert dissect(capture, *fields) == frames
    assert {record.time_ns // 10**9 for record in records(sent) + records(capture)} == {1700000000}


@pytest.mark.parametrize(("options", "rate_hz", "occupied_hz"), [
    ("--modcod legacy-6", 20e6, 52 * 312.5e3),
    ("--modcod ht20-1:stbc --channel echo:-0.915:150ns --sample-rate 25M", 25e6, 56 * 312.5e3),
    ("--modcod he20-0:part2 --bandwidth 80", 80e6, 242 * 78125),
])
def test_the_noise_is_that_of_a_tone(qcrx, options, rate_hz, occupied_hz):
    samples = samples_of(qcrx, f"{options} --frames 1 --esn0 10 --gap-us 1000")
    n_half_ms = round(rate_hz / 2000)
    noise, both = (np.mean(np.abs(part) ** 2) for part in (samples[-2 * n_half_ms:], samples[:n_half_ms]))
    assert 10 * np.log10((both - noise) / occupied_hz / (noise / rate_hz)) == pytest.approx(10, abs=0.25)


def test_an_echo_in_nanoseconds_is_that_many_samples_late(qcrx):
    direct, echoed = (samples_of(qcrx, f"--frames 1 {channel}")[:6000] for channel in ("", "--channel echo:-6:150ns"))
    gains = np.linalg.lstsq(np.stack([np.roll(direct, lag) for lag in range(6)], axis=1), echoed, rcond=None)[0]
    assert np.abs(gains / gains[0]) == pytest.approx([1, 0, 0, 0.5, 0, 0], abs=0.01)


def test_a_narrow_frame_keeps_to_its_part_of_the_channel(qcrx):
    samples = samples_of(qcrx, "--modcod vht20-4:part3 --bandwidth 80 --sample-rate 100M --frequency-offset -5M "
                               "--frames 1")
    power, offset_mhz = np.abs(np.fft.fft(samples)) ** 2, np.abs(np.fft.fftfreq(len(samples), 1 / 100) - 25)
    assert power[offset_mhz < 9].sum() > 0.99 * power.sum()
    assert power[offset_mhz > 20].sum() < 1e-4 * power.sum()


@pytest.mark.parametrize("n_bytes", [0, 3, 62, 1000])
def test_plain_bytes_are_cut_into_data_frames(qcrx, tmp_path, n_bytes):
    payload = np.random.default_rng(1).bytes(n_bytes)
    sent = mpdus(sent_by(qcrx, tmp_path, "--input - --mpdu-bytes 100 --mpdus 3", input=payload))
    assert b"".join(mpdu[DATA_HEADER_BYTES:-FCS_BYTES] for mpdu in sent) == payload
    assert all(len(mpdu) == 100 for mpdu in sent[:-1])


def test_a_capture_of_frames_is_sent_again(qcrx, tmp_path):
    capture = (VECTORS / "wifi" / "ldpc.expected").read_bytes()
    sent_by(qcrx, tmp_path, "--input - --modcod ht20-3,legacy-12 --mpdus 5", input=capture)
    assert mpdus(received(qcrx, tmp_path)) == mpdus(capture)


ACK = bytes.fromhex("d4000000020000000001")
IPV6 = b"\x60" + bytes(39)
TSFT_AND_FLAGS = struct.pack("<BBHII4xQ", 0, 0, 25, 0x80000003, 0, 0)


def data_frame(destination, source, body):
    return bytes.fromhex(f"88020000 {destination} 020000000001 {source} 0000 0000") + body


@pytest.mark.parametrize(("link", "order", "packet", "frame"), [
    (105, "<", ACK, ACK),
    (105, ">", with_fcs(ACK), ACK),
    (127, "<", struct.pack("<BBHI", 0, 0, 8, 0) + ACK, ACK),
    (127, ">", TSFT_AND_FLAGS + b"\x10" + with_fcs(ACK), ACK),
    (101, "<", IPV6, data_frame("020000000002", "020000000001", bytes.fromhex("aaaa03000000 86dd") + IPV6)),
    (1, "<", bytes.fromhex("ffffffffffff 020000000007 0806 01"),
     data_frame("ffffffffffff", "020000000007", bytes.fromhex("aaaa03000000 0806 01"))),
    (1, "<", bytes.fromhex("0180c2000000 020000000007 0003 424203"),
     data_frame("0180c2000000", "020000000007", bytes.fromhex("424203"))),
], ids=["802.11", "802.11 with FCS", "radiotap", "radiotap with FCS", "IP", "Ethernet", "802.3"])
def test_each_link_type_becomes_a_frame(qcrx, tmp_path, link, order, packet, frame):
    assert mpdus(sent_by(qcrx, tmp_path, "--input -", input=pcap_of(link, [packet], order))) == [with_fcs(frame)]


def test_an_a_mpdu_takes_only_what_fits(qcrx, tmp_path):
    sent = sent_by(qcrx, tmp_path, "--modcod vht20-0,ht40-7:short --mpdus 256 --frames 2")
    assert len(mpdus(sent)) == 3 + 44  # By L-SIG's 5.46 ms, and by HT-SIG's 65,535 bytes.
    assert mpdus(received(qcrx, tmp_path)) == mpdus(sent)


def test_a_seamless_loop_loses_no_frame_at_its_seam(qcrx, tmp_path):
    sent = sent_by(qcrx, tmp_path, "--seamless --frames 3 --gap-us 0 --mpdu-bytes 200 --sample-rate 23M "
                                   "--sco 40 --esn0 25")
    loops = 3 * (tmp_path / "air.sigmf-data").read_bytes()
    capture = qcrx.run("rx", "--waveform", "wifi", "--input", "-", "--sample-rate", "23M", "--output", "-",
                       input=loops).stdout
    assert mpdus(capture) == 3 * mpdus(sent)


def test_feigned_headers_are_counted_by_kind(qcrx, tmp_path):
    feints = {"ht20-3": "streams ht_duplicate sounding invalid",
              "vht20-3": "streams multi_user 160_mhz stbc sounding invalid",
              "he20-3": "streams multi_user extended_range 160_mhz stbc dcm midambles he_1x_ltf sounding invalid"}
    modes = [f"{mode}:{kind}" for mode, kinds in feints.items() for kind in kinds.split()]
    sent = sent_by(qcrx, tmp_path, f"--modcod {','.join(modes)},ht20-3 --frames {len(modes) + 1} "
                                   "--mpdu-bytes 99 --esn0 30")
    assert mpdus(received(qcrx, tmp_path)) == mpdus(sent) and len(mpdus(sent)) == 1
    counts = json.loads((tmp_path / "summary.json").read_text())["unreceivable"]
    kinds = " ".join(feints.values()).split()
    assert {kind: count for kind, count in counts.items() if count} == {kind: kinds.count(kind) for kind in kinds}


def test_the_benchmark_checks_every_mpdu(qcrx):
    *_, total = qcrx.json("bench", "--receiver", "--waveform", "wifi", "--modcod", "ht40-7,legacy-54", "--mpdus", 3,
                          "--mpdu-bytes", 200, "--seconds", 0.001, "--json")
    assert total["packets_right"] == total["packets_sent"] == total["packets"] > 0 == total["packets_wrong"]


def test_a_vector_is_judged_by_its_mpdus(qcrx, tmp_path):
    for path in VECTORS.glob("wifi/ldpc.*"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    expected = (tmp_path / "ldpc.expected").read_bytes()
    (tmp_path / "ldpc.expected").write_bytes(expected[:-1] + bytes([expected[-1] ^ 1]))
    [result] = qcrx.json("replay", tmp_path, "--json", status=1)
    assert result["ber"] == pytest.approx(1 / (8 * sum(map(len, mpdus(expected)))))
    (tmp_path / "ldpc.expected").write_bytes(expected[:-1])
    assert "not a whole radiotap pcap" in qcrx.run("replay", tmp_path, status=2).stderr


@pytest.mark.parametrize(("options", "payload", "words"), [
    ("--modcod qpsk-1/2", None, "must start with legacy"),
    ("--modcod ht80-1", None, "must start with legacy"),
    ("--modcod vht80", None, "a dash and the MCS"),
    ("--modcod vht20-9", None, "ends at MCS 8"),
    ("--modcod ht20-7..0", None, "runs backwards"),
    ("--modcod legacy-11", None, "6, 9, 12"),
    ("--modcod legacy-6:ldpc", None, "legacy has no LDPC"),
    ("--modcod legacy-6:short", None, "no such guard interval"),
    ("--modcod he40-1:bcc", None, "HE has no BCC at 40 MHz"),
    ("--modcod he20-1:2x:gi3.2", None, "a 2x LTF with gi0.8 or gi1.6"),
    ("--modcod vht20-1:dcm", None, 'no flag "dcm"'),
    ("--modcod vht40-1 --bandwidth 20", None, "frames of 40 MHz"),
    ("--modcod vht20-1:part2 --bandwidth 40", None, "has no part2"),
    ("--modcod legacy-6 --mpdu-bytes 4096", None, "legacy 6 Mbit/s holds at most 4095"),
    ("--mpdu-bytes 41", None, "from 42 to 65535"),
    ("--modcod vht80-1 --sample-rate 61.44M", None, "--sample-rate 80M or more"),
    ("--sample-rate 25M --frequency-offset 5M", None, "--sample-rate 30M or more"),
    ("--channel echo:-3:20000ns", None, "reaches only 12800"),
    ("--gap 100", None, "--gap-us"),
    ("--pilots", None, "only for --waveform dvbs2"),
    ("--waveform dvbs2 --mpdus 2", None, "only for --waveform wifi"),
    ("", b"\n\r\r\n" + bytes(40), "editcap -F pcap"),
    ("", pcap_of(105, [])[:10], "ends within its header"),
    ("", pcap_of(113, []), "link type 113"),
    ("", pcap_of(105, [ACK, ACK])[:-1], "packet 2 of the input is cut short"),
    ("", pcap_of(105, [b""]), "too short"),
    ("", pcap_of(127, [struct.pack("<BBHI", 0, 0, 9, 0)]), "damaged radiotap header"),
    ("--modcod legacy-6", pcap_of(105, [ACK, bytes(5000)]), "MPDU 2 has 5004 bytes"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_input_is_named(qcrx, options, payload, words):
    streams = ("--input", "-") if payload else ()
    assert words in qcrx.error(*TX, "--output", "/dev/null", *streams, *options.split(), input=payload or b"")
