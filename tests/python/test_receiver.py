"""qcrx.Receiver."""

import configparser
import re
import subprocess
import sys
import zlib

import numpy as np
import pytest
import qcrx
from links import VECTORS, joined, recording

RECORDING = recording()
SAMPLES = RECORDING.samples
PAIRS = np.frombuffer(RECORDING.raw, np.int8).reshape(-1, 2)


def receive(*pieces, **options):
    with qcrx.Receiver(sample_rate=2e6, **options) as rx:
        return [packet for piece in pieces for packet in rx.process(piece)] + rx.flush()


@pytest.mark.parametrize("samples, sample_format", [
    (SAMPLES, None),
    (np.repeat(SAMPLES.astype(">c16"), 2)[::2], None),
    (SAMPLES, "cf64_be"),
    (RECORDING.raw, "ci8"),
    (PAIRS.ravel(), "cs8"),
    (np.asfortranarray(PAIRS.astype(">i2") * 256), "ci16"),
    (np.pad(PAIRS.reshape(-1, 1), [(0, 0), (2, 0)]).tobytes(), "ci24"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_samples_of_any_type_give_the_packets(samples, sample_format):
    assert joined(receive(samples, format=sample_format)) == RECORDING.expected


def test_wifi_gives_its_header_at_once_and_then_mpdus():
    with qcrx.Receiver(waveform="wifi", sample_rate=20e6) as rx:
        assert [packet.is_file_header for packet in rx.process([])] == [True]
        packets = rx.process(recording("wifi/ldpc").samples) + rx.flush()
        status = rx.status()
    assert {zlib.crc32(packet.payload) for packet in packets} == {0x2144DF1C}  # Of any MPDU whose FCS holds.
    assert (status["packets"], status["unreceivable"]["streams"], status["symbol_rate_hz"]) == (len(packets), 0, None)


def test_the_packets_do_not_depend_on_the_calls():
    cuts = np.sort(np.random.default_rng(1).integers(0, len(SAMPLES), 30))
    packets = receive([], *np.split(SAMPLES, cuts))
    assert packets == receive(SAMPLES)
    assert {(len(p.data), p.carrier, p.stream, p.flagged) for p in packets} == {(188, 0, None, False)}
    assert packets[0].sample < packets[-1].sample < len(SAMPLES)


def test_more_samples_than_the_queues_hold():
    packets = receive(np.tile(np.concatenate([SAMPLES, np.zeros_like(SAMPLES[:20_000])]), 20), memory="16M")
    assert joined(packets) == 20 * RECORDING.expected


def test_signals_may_follow_each_other():
    with qcrx.Receiver(sample_rate="2M") as rx:
        assert rx.flush() == []
        for _ in range(2):
            assert joined(rx.process(SAMPLES) + rx.flush()) == RECORDING.expected


def test_the_framed_waveform_takes_its_options():
    ini = configparser.ConfigParser()
    ini.read(VECTORS / "framed" / "wifi-qpsk.ini")
    options = {key.replace("-", "_"): value for name in ini if name != "vector" for key, value in ini[name].items()}
    framed = recording("framed/wifi-qpsk")
    with qcrx.Receiver(**{"sample_rate": 2e6, "format": framed.format} | options) as rx:
        assert joined(rx.process(framed.raw) + rx.flush()) == framed.expected


def test_the_carriers_of_a_band_are_told_apart():
    wide = np.fft.ifft(np.insert(np.fft.fft(SAMPLES), len(SAMPLES) // 2, np.zeros(len(SAMPLES))))
    turn = np.exp(2j * np.pi / 4 * np.arange(len(wide)))
    with qcrx.Receiver(sample_rate=4e6, carriers=np.array([-1e6, 1e6])) as rx:
        packets = rx.process(wide * turn + wide / turn) + rx.flush()
        assert [carrier["frequency_offset_hz"] for carrier in rx.carriers()] == pytest.approx([-1e6, 1e6], abs=5e4)
    assert all(joined(p for p in packets if p.carrier == index) == RECORDING.expected for index in (0, 1))


def test_the_status_has_the_manuals_keys(root):
    with qcrx.Receiver(sample_rate=2e6, backend="cpu") as rx:
        assert rx.status()["esn0_db"] is None
        rx.process(SAMPLES)
        rx.mark_gap(1000)
        rx.flush()
        status = rx.status()
    assert (status["samples"], status["samples_dropped"], status["gaps"]) == (len(SAMPLES), 1000, 1)
    assert (status["payload_bytes"], status["backend"]) == (len(RECORDING.expected), "cpu")
    assert status["mode"].startswith("QPSK 1/2")
    table = (root / "docs" / "receiver.md").read_text().split("## Status")[1].split("\n\n")[2]
    keys = {key for row in table.splitlines() for key in re.findall("`(.*?)`", row.split("|")[1])}
    assert keys - status.keys() == {"packets_undelivered"}


def test_it_says_why_nothing_comes_out():
    with qcrx.Receiver(sample_rate=2e6, payload="gse") as rx:
        rx.process(SAMPLES)
        rx.flush()
        assert any("`payload = ts`" in line for line in rx.messages())
        assert rx.messages() == []


@pytest.mark.parametrize("samples, sample_format, error, words", [
    (np.array([1j, 1, complex(0, np.nan)]), None, ValueError, r"samples\[2\] is NaN"),
    (np.zeros((2, 3), complex), None, ValueError, r"shape \(2, 3\)"),
    (np.zeros(4, np.int16), None, TypeError, 'int16.*format="ci16"'),
    (np.zeros(4, np.float32), None, TypeError, "float32.*complex"),
    (np.zeros(4, complex), "ci16", TypeError, "complex128.*int16"),
    (np.zeros(4, np.uint8), "ci8", TypeError, "uint8.*int8"),
    (np.zeros(5, np.int8), "ci8", ValueError, r"shape \(5,\)"),
    (bytes(9), None, ValueError, "9 bytes"),
    ("file.cf32", None, TypeError, "not str"),
])
def test_bad_samples_are_named_and_not_taken(samples, sample_format, error, words):
    with qcrx.Receiver(sample_rate=2e6, format=sample_format) as rx:
        with pytest.raises(error, match=words):
            rx.process(samples)
        assert rx.status()["samples"] == 0


@pytest.mark.parametrize("options, error, words", [
    ({}, ValueError, "`sample_rate`"),
    ({"sample_rate": 2e6, "symbol_rat": 1e6}, TypeError, "symbol_rat.*symbol_rate"),
    ({"sample_rate": float("nan")}, ValueError, "sample_rate"),
    ({"sample_rate": 2e6, "format": np.int16}, TypeError, "format"),
])
def test_bad_options_are_named(options, error, words):
    with pytest.raises(error, match=words):
        qcrx.Receiver(**options)


def test_the_example_receives_a_recording(root, tmp_path):
    command = [sys.executable, root / "examples" / "python" / "receive_recording.py"]
    printed = subprocess.check_output([*command, VECTORS / "dvbs2" / "8psk-3_4.sigmf-meta", tmp_path / "out.ts"])
    assert (tmp_path / "out.ts").read_bytes() == recording("dvbs2/8psk-3_4").expected
    assert printed.startswith(b"8PSK 3/4")
