"""qcrx rx --carriers and qcrx scan, on a band from GNU Radio."""

import json
import os
import pty
import re
import signal
import socket
import subprocess
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from conftest import TOOLS, Program
from rx_helpers import PATIENCE_S, Vector, wait_for

SAMPLE_RATE_HZ, CENTRE_HZ = 2e6, 10.4925e9
FLAGS = ["--format", "ci16", "--sample-rate", SAMPLE_RATE_HZ]
SENDERS = [
    "-680e3,333e3,qpsk-1/2:short:pilots,3",
    "-300e3,200e3,16apsk-3/4:short:pilots,18",  # 15 dB above its neighbour, with hardly a gap.
    "0,125e3,qpsk-3/4:short,8,0,0.3",
    "0,125e3,qpsk-3/4:short,8,0.9",  # The same, back again.
    "720e3,250e3,qpsk-2/3:short:pilots+8psk-3/4:short:pilots,11,0.4,0.95",
]
FOREIGN_HZ, FOREIGN_SPS = 320e3, 10
OFFSETS_KHZ = [-680, -300, 0, 320, 720]
SENDERS_OF = {0: [0], 1: [1], 2: [2, 3], 4: [4]}  # By the index that the receiver gives.


@dataclass(frozen=True)
class Band:
    meta: Path
    data: Path
    sent: dict


def foreign_carrier(n_samples):
    """QPSK with no frames, at a roll-off of 0.35 and a power of 1."""
    rng = np.random.default_rng(1)
    pulses = np.zeros(n_samples, complex)
    pulses[::FOREIGN_SPS] = 1j ** rng.integers(4, size=len(pulses[::FOREIGN_SPS]))
    edge = np.clip((np.abs(np.fft.fftfreq(n_samples)) * FOREIGN_SPS - 0.5) / 0.35, -0.5, 0.5)
    x = np.fft.ifft(np.fft.fft(pulses) * np.cos(np.pi / 2 * (edge + 0.5)))
    return x / x.std() * np.exp(2j * np.pi * FOREIGN_HZ / SAMPLE_RATE_HZ * np.arange(n_samples))


@pytest.fixture(scope="module")
def band(gnuradio, tmp_path_factory):
    stem = tmp_path_factory.mktemp("band") / "band"
    Program(TOOLS / "dvbs2-band").run(stem, "--sample-rate", SAMPLE_RATE_HZ, "--seconds", 1.2, "--", *SENDERS)
    meta, data = stem.with_suffix(".sigmf-meta"), stem.with_suffix(".sigmf-data")
    values = np.fromfile(data, "<i2").astype(float)
    values += 0.5 * values.std() * foreign_carrier(len(values) // 2).view(float)
    np.rint(values).astype("<i2").tofile(data)
    facts = json.loads(meta.read_text())
    facts["captures"][0]["core:frequency"] = CENTRE_HZ
    meta.write_text(json.dumps(facts))
    return Band(meta, data, {index: b"".join(Path(f"{stem}.{i}.ts").read_bytes() for i in senders)
                             for index, senders in SENDERS_OF.items()})


def receive(qcrx, band, carriers, output, *options, **run_options):
    """The summary, and the messages."""
    result = qcrx.run("rx", "--input", band.meta, "--carriers", carriers, "--output", output, "--summary", "-",
                      *options, **run_options)
    return json.loads(result.stdout), result.stderr


def test_every_packet_of_every_carrier_comes_out_and_no_other(qcrx, band, tmp_path):
    summary, _ = receive(qcrx, band, "all", tmp_path / "{n}.ts")
    assert {int(path.stem): path.read_bytes() for path in tmp_path.iterdir()} == band.sent

    carriers = summary["carriers"]
    assert [each["index"] for each in carriers] == list(range(5))
    assert [each["frequency_offset_hz"] / 1e3 for each in carriers] == pytest.approx(OFFSETS_KHZ, abs=5)
    assert [each["locked"] for each in carriers] == [True, True, True, False, True]
    assert [each["output"] for each in carriers] == [str(tmp_path / f"{n}.ts") if n != 3 else None for n in range(5)]
    for key in ("frames", "frames_failed", "packets", "packets_undelivered", "payload_bytes"):
        assert summary[key] == sum(each[key] for each in carriers), key
    assert summary["samples"] == band.data.stat().st_size // 4
    assert [summary[key] for key in ("mode", "cfo_hz", "symbol_rate_hz", "esn0_db", "inverted")] == [None] * 5

    alone, = qcrx.json("rx", "--input", Vector("dvbs2/qpsk-1_2").meta, "--output", os.devnull, "--summary", "-")
    assert set(alone) <= set(summary) and set(alone) <= set(carriers[0]) and "carriers" not in alone


def test_listed_carriers_keep_the_lists_order_and_offsets(qcrx, band, tmp_path):
    summary, _ = receive(qcrx, band, "721k,-300k,320k", tmp_path / "{n}_{offset_khz}.ts")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "0_721.ts": band.sent[4], "1_-300.ts": band.sent[1]}
    assert len(summary["carriers"]) == 3


def test_a_stalled_output_and_a_full_disk_cost_the_others_nothing(qcrx, band, tmp_path):
    os.mkfifo(tmp_path / "0.ts")
    (tmp_path / "2.ts").symlink_to("/dev/full")
    summary, messages = receive(qcrx, band, "all", tmp_path / "{n}.ts", status=1)
    assert all((tmp_path / f"{n}.ts").read_bytes() == band.sent[n] for n in (1, 4))
    lost = [len(band.sent[n]) // 188 if n in (0, 2) else 0 for n in range(5)]
    assert [each["packets_undelivered"] for each in summary["carriers"]] == lost
    assert summary["packets_undelivered"] == sum(lost)
    assert "0.ts takes nothing" in messages and "No space left" in messages


def test_each_carrier_has_its_own_udp_port(qcrx, band):
    with socket.socket(type=socket.SOCK_DGRAM) as first, socket.socket(type=socket.SOCK_DGRAM) as second:
        for each in (first, second):
            each.bind(("127.0.0.1", 0))
            each.settimeout(PATIENCE_S)
        ports = [each.getsockname()[1] for each in (first, second)]
        for port, each, index in zip(ports, (first, second), (2, 4)):
            offset_khz = OFFSETS_KHZ[index]
            receive(qcrx, band, f"{offset_khz}k", f"udp://127.0.0.1:{{{port - offset_khz}+offset_khz}}")
            stream = b""
            while len(stream) < len(band.sent[index]):
                stream += each.recv(1316)
            assert stream == band.sent[index]


def test_topics_share_a_socket_and_a_live_band_has_metrics_for_each_carrier(qcrx, band, tmp_path):
    zmq = pytest.importorskip("zmq")
    address = f"ipc://{tmp_path}/packets"
    rx = qcrx.start("rx", "--input", "-", *FLAGS, "--carriers", "all", "--backend", "cpu", "--http", 0,
                    "--output", f"zmq+pub:{address}?topic=ts{{n}}/", "--summary", "-", stdin=subprocess.PIPE)
    view = re.search(rb"http://127\.0\.0\.1:\d+/", rx.stderr.readline())[0].decode()

    def fetch(path):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(view + path) as response:
            return response.read().decode()

    with zmq.Context() as context, context.socket(zmq.SUB) as subscriber, subscriber.get_monitor_socket(
            zmq.EVENT_HANDSHAKE_SUCCEEDED) as monitor:
        subscriber.rcvtimeo = monitor.rcvtimeo = 1000 * PATIENCE_S
        streams = {b"ts1/": b"", b"ts4/": b""}
        for topic in streams:
            subscriber.subscribe(topic)
        subscriber.connect(address)
        monitor.recv_multipart()
        rx.stdin.write(band.data.read_bytes())
        rx.stdin.flush()
        wait_for(lambda: json.loads(fetch("status.json"))["samples"] == band.data.stat().st_size // 4)
        wait_for(lambda: sum(each["packets"] > 0 for each in json.loads(fetch("status.json"))["carriers"]) == 4)
        metrics = dict(line.rsplit(" ", 1) for line in fetch("metrics").splitlines() if not line.startswith("#"))
        rx.send_signal(signal.SIGINT)
        while sum(map(len, streams.values())) < len(band.sent[1]) + len(band.sent[4]):
            topic, packets = subscriber.recv_multipart()
            streams[topic] += packets
    assert streams == {b"ts1/": band.sent[1], b"ts4/": band.sent[4]}
    carriers = json.loads(rx.stdout.readline())["carriers"]
    assert rx.wait(PATIENCE_S) == 0
    assert [each["packets"] - each["packets_undelivered"] for each in carriers] == [
        len(band.sent[n]) // 188 if n in (1, 4) else 0 for n in range(5)]

    assert [name for name in metrics if name.startswith("qcrx_packets_total")] == ["qcrx_packets_total"]
    assert float(metrics["qcrx_carriers"]) == 5
    assert float(metrics['qcrx_carrier_packets_total{carrier="1"}']) > 0
    assert float(metrics['qcrx_carrier_packets_total{carrier="3"}']) == 0
    assert float(metrics['qcrx_carrier_frequency_offset_hz{carrier="0"}']) == pytest.approx(-680e3, abs=1e3)


def test_a_terminal_gets_a_closing_line_for_each_carrier(qcrx, band):
    screen, device = pty.openpty()
    rx = qcrx.start("rx", "--input", band.meta, "--carriers", "-300k,320k", "--output", os.devnull, stderr=device)
    assert rx.wait(PATIENCE_S) == 0
    text = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(device)
    assert re.search(rf"carrier 0 at -300.0 kHz: \d+ frames, 0 failed; {len(band.sent[1]) // 188} packets to", text)
    assert re.search(r"carrier 1 at \+3\d\d.\d kHz: never locked", text)


@pytest.mark.parametrize(("arguments", "words"), [
    ("all --output out.ts", "put {n} or {offset_khz} in a file's name"),
    ("all --output -", "would share standard output"),
    ("all --output udp://127.0.0.1:5000", "{5000+n}"),
    ("all --output udp://127.0.0.1:{offset_khz}", "{5000+n}"),
    ("1k,2k,3k --output udp://127.0.0.1:{65534+n}", "the port must be"),
    ("all --output zmq+pub:ipc://socket", "?topic={n}/"),
    ("all --output {index}.ts", "'{index}' is not {n}"),
    ("all --output missing/{n}.ts", "cannot create files in missing/"),
    ("100.1k,100.4k --output {offset_khz}.ts", "carriers 0 and 1 would share 100.ts; use {n}"),
    ("all --output in{n}.ci16", "would overwrite the input"),
    ("all --output {n}.json --summary 2.json", "are the same file"),
    ("all --output {n}.ts --record vector", "a test vector holds one carrier"),
])
def test_what_cannot_work_is_refused_at_the_start(qcrx, tmp_path, arguments, words):
    (tmp_path / "in7.ci16").write_bytes(bytes(4000))
    assert words in qcrx.error("rx", "--input", "in7.ci16", *FLAGS, "--carriers", *arguments.split(), cwd=tmp_path)
    assert [(path.name, path.stat().st_size) for path in tmp_path.iterdir()] == [("in7.ci16", 4000)]


def test_scan_describes_every_carrier(qcrx, band):
    found = qcrx.json("scan", "--input", band.meta, "--json")

    def column(key):
        return [each[key] for each in found]

    assert column("frequency_offset_hz") == pytest.approx([1e3 * khz for khz in OFFSETS_KHZ], abs=5e3)
    assert column("frequency_hz") == pytest.approx([CENTRE_HZ + hz for hz in column("frequency_offset_hz")], abs=10)
    assert column("symbol_rate_hz") == pytest.approx([333e3, 200e3, 125e3, 200e3, 250e3], rel=0.05)
    assert column("rolloff") == pytest.approx([0.35] * 5, abs=0.12)
    ours = [each for each in found if each["mode"]]
    assert [each["esn0_db"] for each in ours] == pytest.approx([3, 18, 8, 11], abs=0.7)
    assert [each["link_margin_db"] for each in ours] == pytest.approx([2, 7.8, 4, 3.1], abs=0.7)
    assert column("modes") == [["QPSK 1/2 short pilots"], ["16APSK 3/4 short pilots"], ["QPSK 3/4 short"], [],
                               ["QPSK 2/3 short pilots", "8PSK 3/4 short pilots"]]
    assert column("mode")[3] is None and column("esn0_db")[3] > 5
    assert column("start_s") == pytest.approx([0, 0, 0, 0, 0.4], abs=0.06)
    assert column("stop_s") == pytest.approx([1.2, 1.2, 1.2, 1.2, 0.93], abs=0.06)
    assert column("away_s") == pytest.approx([0, 0, 0.63, 0, 0], abs=0.1)


def test_scan_prints_a_table_of_as_much_as_it_is_told_and_reads_rxs_ini_file(qcrx, band, tmp_path):
    (tmp_path / "rx.ini").write_text("[rx]\ninput = -\nformat = ci16\nsample-rate = 2M\noutput = out.ts\nhttp = 0\n")
    with band.data.open("rb") as samples:
        result = qcrx.run("scan", "-c", "rx.ini", "--seconds", 0.25, stdin=samples, cwd=tmp_path)
    heading, *rows = result.stdout.decode().splitlines()
    assert "offset kHz" in heading and "MHz" not in heading
    assert [row.split("  ")[-1].strip() for row in rows] == [
        "QPSK 1/2 short pilots", "16APSK 3/4 short pilots", "QPSK 3/4 short", "not ours to receive"]
    assert all("throughout" in row for row in rows)


def test_scan_finds_nothing_in_noise(qcrx):
    noise = np.random.default_rng(1).normal(0, 1000, 1000000).astype("<i2").tobytes()
    result = qcrx.run("scan", "--input", "-", *FLAGS, input=noise)
    assert not result.stdout and "no carrier in 0.25 s" in result.stderr
