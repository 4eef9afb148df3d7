"""qcrx rx --waveform wifi: the pcap that it writes, and what it says of frames that give nothing."""

import json
import os
import re
import shutil
import socket
import subprocess
import time

import numpy as np
import pytest
import zmq
from browser import browsing
from rx_helpers import read_exactly, wait_for
from test_live_view import fetch, status_of
from wifi_pcap import FILE_HEADER_BYTES, dissect, joined, mpdus, needs_tshark, records

RX = ["rx", "--waveform", "wifi"]
BARE = ["--format", "cf32", "--sample-rate", "20M"]
SAMPLE_NS = 50
MODE_FIELDS = [
    "wlan_radio.phy", "wlan_radio.data_rate", "radiotap.flags", "radiotap.datarate", "radiotap.ampdu.reference",
    *(f"radiotap.mcs.{name}" for name in ("index", "bw", "gi", "format", "fec", "stbc")),
    *(f"radiotap.vht.{name}" for name in ("mcs.0", "nss.0", "coding.0", "bw", "gi", "stbc", "sgi_nsym_da", "ldpc_extra",
                                          "gid")),
    *(f"radiotap.he.data_3.{name}" for name in ("data_mcs", "coding", "ldpc_extra_symbol_segment")),
    "radiotap.he.data_5", "radiotap.he.data_6",
]


@pytest.fixture
def send(qcrx, tmp_path):
    """send(modes, frames, *options) is the samples at 20 MS/s, and the MPDUs in them."""
    def run(modes, frames, *options, esn0=30):
        samples = qcrx.run("tx", "--waveform", "wifi", *BARE, "--modcod", modes, "--frames", frames, "--esn0", esn0,
                           "--mpdu-bytes", 200, "--output", "-", "--sent", tmp_path / "sent.pcap", *options).stdout
        return np.frombuffer(samples, np.complex64), records((tmp_path / "sent.pcap").read_bytes())

    return run


@pytest.fixture
def hear(qcrx, tmp_path):
    """hear(samples, *options) is the pcap, the summary and the messages."""
    def run(samples, *options):
        result = qcrx.run(*RX, *BARE, "--input", "-", "--output", "-", "--summary", tmp_path / "summary.json", *options,
                          input=samples.astype(np.complex64).tobytes())
        return result.stdout, json.loads((tmp_path / "summary.json").read_text()), result.stderr

    return run


def mpdus_of(sent):
    return [record.mpdu for record in sent]


def noise(n_samples):
    return np.random.default_rng(1).standard_normal(2 * n_samples, np.float32).view(np.complex64)


@needs_tshark
def test_every_good_mpdu_of_every_reference_recording(qcrx, reference):
    recordings = sorted((reference / "recordings" / "wifi").glob("*.ci16"))
    assert len(recordings) >= 24
    ours, theirs = [], []
    for recording in recordings:
        width = re.search(r"(?:ht|he)(40|80)", recording.name)
        ours.append(qcrx.run(*RX, "--input", recording, "--sample-rate", f"{width[1] if width else 20}M",
                             "--output", "-").stdout)
        theirs.append(recording.with_suffix(".pcap").read_bytes())
        assert mpdus(ours[-1]) == mpdus(theirs[-1]), recording.name
        for found, expected in zip(records(ours[-1]), records(theirs[-1])):
            assert abs(found.time_ns - expected.time_ns) < 1000, recording.name
    found, expected = (dissect(joined(captures), "wlan.fcs.status", *MODE_FIELDS) for captures in (ours, theirs))
    assert found == expected
    assert {packet["wlan.fcs.status"] for packet in found} == {"1"}


@needs_tshark
def test_wireshark_reads_the_rate_channel_and_levels(send, hear):
    samples, _ = send("legacy-54,ht20-7:short,vht20-4:bcc,he20-7:gi1.6", 4, esn0=25)
    capture, _, _ = hear(samples, "--center-frequency", "2437M")
    packets = dissect(capture, "wlan_radio.data_rate", "wlan_radio.channel", "radiotap.db_antsignal",
                      "radiotap.db_antnoise", "radiotap.mactime", "wlan.fcs.status")
    rates_mbps = [float(packet["wlan_radio.data_rate"]) for packet in packets]
    assert rates_mbps == pytest.approx([54, 72.2, 39, 81.3], abs=0.11)
    for packet, record in zip(packets, records(capture)):
        assert (packet["wlan_radio.channel"], packet["wlan.fcs.status"]) == ("6", "1")
        assert int(packet["radiotap.db_antsignal"]) - int(packet["radiotap.db_antnoise"]) == pytest.approx(25, abs=2)
        assert 19 < int(packet["radiotap.mactime"]) - record.time_ns / 1000 < 50


@needs_tshark
def test_a_narrow_frame_has_its_own_channel_and_a_duplicate_counts_once(send, hear):
    samples, sent = send("legacy-12:part0,vht20-2:part3,legacy80-24,vht80-2", 4, "--sample-rate", "80M")
    capture, summary, _ = hear(samples, "--sample-rate", "80M", "--center-frequency", "5210M")
    assert mpdus(capture) == mpdus_of(sent) and summary["frames"] == 4
    low, high, duplicate, wide = (int(packet["radiotap.channel.freq"])
                                  for packet in dissect(capture, "radiotap.channel.freq"))
    assert (low, high, wide) == (5180, 5240, 5210) and duplicate in (5180, 5200, 5220, 5240)


@pytest.mark.parametrize("strong_part", [0, 1, None])
def test_a_duplicate_with_faded_copies_counts_once(send, hear, strong_part):
    samples, sent = send("legacy40-54", 8, "--sample-rate", "40M", esn0=40)
    parts = np.fft.fftfreq(len(samples)) >= 0
    gains = np.where(parts == strong_part, 1, 0.1)
    faded = np.fft.ifft(np.fft.fft(samples) * gains) + 0.02 * samples.std() * noise(len(samples))
    capture, summary, _ = hear(faded, "--sample-rate", "40M")
    n_failed = 8 if strong_part is None else 0
    assert mpdus(capture) == mpdus_of(sent)[n_failed:]
    assert [summary[key] for key in ("frames", "frames_failed", "packets_dropped")] == [8, n_failed, n_failed]


def test_a_wrong_sample_rate_is_not_taken_for_802_11b(send, hear):
    """At 25 MS/s the L-STF repeats after as many samples as 802.11b's symbols do at 20."""
    _, summary, messages = hear(send("ht20-4,legacy-6", 100, "--sample-rate", "25M")[0])
    assert summary["unreceivable"]["dsss"] == 0 and "--sample-rate" in messages


@pytest.mark.smoke
def test_noise_alone_gives_a_header_and_no_packet(hear):
    capture, summary, messages = hear(noise(1_000_000))
    assert records(capture) == []
    assert (summary["frames"], summary["frames_unreceivable"], summary["fault"]) == (0, 0, "no_lock")
    assert "no frame is heard in 0.05 s of the 20 MHz channel" in messages


@pytest.mark.smoke
@pytest.mark.parametrize("coding", ["ldpc", "bcc"])
def test_a_damaged_a_mpdu_gives_its_good_mpdus(send, hear, coding):
    samples, sent = send(f"vht20-3:{coding}", 1, "--mpdus", 4, "--mpdu-bytes", 600)
    samples, data_start = samples.copy(), sent[0].time_ns // SAMPLE_NS + 800
    samples[data_start:data_start + 800] = samples.std() * noise(800)  # With SERVICE, which holds the scrambler's seed.
    capture, summary, _ = hear(samples)
    assert mpdus(capture) == mpdus_of(sent)[1:]
    assert [summary[key] for key in ("frames", "frames_failed", "packets", "packets_dropped")] == [1, 1, 3, 1]


def test_frames_that_cannot_be_received_are_counted_by_kind(send, hear):
    samples, _ = send("ht20-3:streams,vht20-3:streams,vht20-3:multi_user,he20-3:dcm,vht20-3", 10)
    _, summary, messages = hear(samples)
    assert {kind: n for kind, n in summary["unreceivable"].items() if n} == {"streams": 4, "multi_user": 2, "dcm": 2}
    assert [summary[key] for key in ("frames_unreceivable", "frames", "frames_failed", "fault")] == [8, 2, 0, None]
    assert "but" not in messages


@pytest.mark.parametrize(("modes", "esn0", "fault", "words"), [
    ("vht20-3:streams", 30, "unreceivable_frames", "cannot be received: two or more streams"),
    ("vht20-8", 12, "weak_signal", "the signal is too weak"),
])
def test_it_says_why_nothing_comes_out(send, hear, modes, esn0, fault, words):
    _, summary, messages = hear(send(modes, 6, esn0=esn0)[0])
    assert (summary["packets"], summary["fault"]) == (0, fault)
    assert words in summary["reason"] and re.search(f"frames are heard, but .*{words}", messages)


@pytest.mark.parametrize("n_samples", [600, 2000])
def test_a_frame_that_the_input_ends_in_is_no_failure(send, hear, n_samples):
    samples, sent = send("vht20-0", 2)
    _, summary, _ = hear(samples[:sent[1].time_ns // SAMPLE_NS + n_samples])
    assert (summary["frames"], summary["frames_failed"], summary["unreceivable"]["cut_short"]) == (1, 0, 1)


def test_times_count_from_the_recordings_start_and_across_its_gaps(qcrx, send, tmp_path):
    samples, sent = send("ht20-4", 2)
    np.tile(samples, 2).tofile(tmp_path / "a.sigmf-data")
    (tmp_path / "a.sigmf-meta").write_text(json.dumps({
        "global": {"core:datatype": "cf32_le", "core:sample_rate": 20e6},
        "captures": [{"core:sample_start": 0, "core:datetime": "2024-02-29T12:00:00.000000007Z"},
                     {"core:sample_start": len(samples), "core:global_index": 20_000_000}]}))
    for start_ns, options in [(1709208000 * 10**9 + 7, []), (5 * 10**8, ["--start-time", 0.5])]:
        found = records(qcrx.run(*RX, "--input", tmp_path / "a.sigmf-meta", "--output", "-", *options).stdout)
        expected = [gap_ns + record.time_ns for gap_ns in (0, 10**9) for record in sent]
        assert [record.time_ns - start_ns for record in found] == pytest.approx(expected, abs=2 * SAMPLE_NS)
    assert "give now, seconds since 1970" in qcrx.error(*RX, "--input", "-", "--output", "-", "--start-time", "noon")


@pytest.mark.smoke
@pytest.mark.parametrize("through", ["stdout", "fifo"])
def test_a_pipe_gets_the_header_at_once_and_each_packet_while_the_input_is_open(qcrx, send, hear, tmp_path, through):
    samples = np.concatenate([send("legacy-24,vht20-4", 2)[0], np.zeros(100_000, np.complex64)])
    expected, _, _ = hear(samples)
    os.mkfifo(tmp_path / "fifo")
    rx = qcrx.start(*RX, *BARE, "--input", "-", "--output", "-" if through == "stdout" else tmp_path / "fifo",
                    stdin=subprocess.PIPE)
    with rx.stdout if through == "stdout" else open(tmp_path / "fifo", "rb") as pipe:
        header = read_exactly(pipe, FILE_HEADER_BYTES)
        rx.stdin.write(samples.tobytes())
        rx.stdin.flush()
        assert header + read_exactly(pipe, len(expected) - len(header)) == expected and len(records(expected)) == 2
        rx.stdin.close()
        assert pipe.read() == b"" and rx.wait() == 0


def test_live_samples_get_the_clocks_time_and_a_datagram_for_each_record(qcrx, send):
    samples, sent = send("vht20-4", 3)
    with zmq.Context() as context, context.socket(zmq.PUSH) as radio, socket.socket(type=socket.SOCK_DGRAM) as reader:
        reader.bind(("127.0.0.1", 0))
        reader.settimeout(120)
        before_ns = time.time_ns()
        qcrx.start(*RX, *BARE, "--input", f"zmq+pull://127.0.0.1:{radio.bind_to_random_port('tcp://127.0.0.1')}",
                   "--output", f"udp://127.0.0.1:{reader.getsockname()[1]}")
        radio.send(samples.tobytes() + bytes(800_000))
        found = records(b"".join(reader.recv(1 << 16) for _ in range(1 + len(sent))))
    assert mpdus_of(found) == mpdus_of(sent)
    assert before_ns < found[0].time_ns < found[-1].time_ns < time.time_ns() + 10**7


def test_the_live_view_and_the_metrics_show_the_kinds(qcrx, send, tmp_path):
    rx = qcrx.start(*RX, *BARE, "--input", "-", "--output", os.devnull, "--backend", "cpu", "--http", 0,
                    stdin=subprocess.PIPE)
    port = int(re.search(rb":(\d+)/", rx.stderr.readline())[1])
    assert status_of(port)["unreceivable"]["streams"] == 0
    rx.stdin.write(send("ht20-3:streams,vht20-4", 4)[0].tobytes() + bytes(800_000))
    rx.stdin.flush()
    wait_for(lambda: status_of(port)["packets"] == 2)
    assert 'qcrx_unreceivable_total{kind="streams"} 2\n' in fetch(port, "/metrics").text
    if shutil.which("chromium"):
        with browsing(f"http://127.0.0.1:{port}/", tmp_path / "profile") as page:
            wait_for(lambda: page.texts("#mode") == ["VHT20 MCS 4 LDPC"])
            shown = page.evaluate("document.body.innerText")
        assert re.search(r"streams\s+2", shown) and not re.search("Symbol rate|Roll-off|lock", shown)
