"""What qcrx rx says when it is locked and nothing useful comes out."""

import json
import re

import numpy as np
import pytest

RATES = ("--sample-rate", "2M", "--symbol-rate", "1M")
SHORT_QPSK = ("--modcod", "qpsk-1/2:short")
FRAMED = ("--waveform", "framed", "--code", "wifi-648-1/2")
FIELD_BYTES = 869  # Of SHORT_QPSK.
TS, GENERIC = 0xF0, 0x70


@pytest.fixture
def send(qcrx):
    """send(*options) gives the samples."""
    def run(*options, frames=6, esn0=12, payload=None):
        source = ("--frames", frames) if payload is None else ("--payload", "bbframe", "--input", "-")
        return qcrx.run("tx", *RATES, "--format", "cf32", "--output", "-", "--esn0", esn0, *source, *options,
                        input=payload or b"").stdout

    return run


@pytest.fixture
def hear(qcrx, tmp_path):
    """hear(samples, *options) gives the summary, and the lines about the signal."""
    def run(samples, *options):
        result = qcrx.run("rx", "--input", "-", *RATES, "--format", "cf32", "--output", tmp_path / "output",
                          "--summary", "-", "--backend", "cpu", "--iterations", 10, *options, input=samples)
        return json.loads(result.stdout), [line for line in result.stderr.splitlines() if "--backend" not in line]

    return run


def assert_cause(heard, fault, words):
    summary, lines = heard
    assert len(lines) == 1 and re.search(words, lines[0]), lines
    assert summary["fault"] == fault and summary["reason"]
    assert ("gold" in lines[0]) == ("gold" in words)


def crc8(data):
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1 ^ (0xD5 if crc & 0x80 else 0)) & 0xFF
    return bytes([crc])


def bbframe(matype, field):
    lengths = (188 * 8 if matype == TS else 0).to_bytes(2, "big") + (8 * len(field)).to_bytes(2, "big")
    header = bytes([matype, 0]) + lengths + b"\x47\0\0"
    return header + crc8(header) + field.ljust(FIELD_BYTES, b"\0")


@pytest.mark.parametrize("frames", [1, 12])
@pytest.mark.parametrize("esn0", [2, 7])
def test_a_weak_signal_is_measured_against_its_mode(send, hear, frames, esn0):
    heard = hear(send("--modcod", "8psk-3/4:short:pilots", frames=frames, esn0=esn0))
    assert_cause(heard, "weak_signal", "8PSK 3/4 short pilots needs about 7.9 dB")
    assert float(re.search(r"Es/N0 is (\S+) dB", heard[1][0])[1]) == pytest.approx(esn0, abs=0.4)
    assert heard[0]["link_margin_db"] == pytest.approx(esn0 - 7.91, abs=0.5)


@pytest.mark.parametrize("mode", ["qpsk-1/2:short", "16apsk-3/4:short", "16apsk-3/4:short:pilots"])
def test_a_scrambling_code_is_told_from_phase_noise(send, hear, mode):
    heard = hear(send("--modcod", mode, "--gold", 5, "--cfo", 0.01, esn0=14), "--gold", 0)
    assert_cause(heard, "undecodable", "try --gold auto")
    assert heard[0]["esn0_db"] == pytest.approx(14, abs=1.5)
    degrees, esn0 = (11, 6) if "qpsk" in mode else (7, 14)
    heard = hear(send("--modcod", mode, "--phase-noise", degrees, esn0=esn0))
    assert heard[0]["frames_failed"] == heard[0]["frames"] > 0
    assert_cause(heard, "undecodable", "too much phase noise")


def test_lost_samples_are_named(send, hear):
    samples = np.frombuffer(send(*SHORT_QPSK, frames=8), np.complex64)
    summary, lines = hear(samples[np.arange(len(samples)) % 9000 < 8700].tobytes())
    assert_cause((summary, lines), "undecodable", "samples are being lost")


def test_packets_that_all_fail_their_crc(send, hear):
    packets = [bytes([serial]) * 187 for serial in range(1, 5)]
    frame = bbframe(TS, b"".join(packet + crc8(packet) for packet in packets))
    heard = hear(send(*SHORT_QPSK, payload=2 * frame))
    assert_cause(heard, "packets_flagged", "every packet fails its CRC-8.* after its")


@pytest.mark.parametrize(("frame", "options", "fault", "words"), [
    (bbframe(GENERIC, b"\xE0\x04\x00\x02no"), ("--payload", "gse"), "packets_dropped", "GSE.*type 0x0002"),
    (bbframe(GENERIC, b""), ("--payload", "gse"), "no_whole_packet", "no whole packet"),
    (bbframe(GENERIC, b"\xE0\x04\x08\x00ip"), (), "other_payload", "try --payload gse"),
], ids=["not IP", "empty", "other payload"])
def test_good_frames_that_give_nothing(send, hear, frame, options, fault, words):
    assert_cause(hear(send(*SHORT_QPSK, payload=5 * frame), *options), fault, words)


def test_a_stream_that_is_not_there(send, hear):
    assert_cause(hear(send(*SHORT_QPSK, "--isi", 4), "--isi", 7), "other_stream", r"\(ISI\) 7: the carrier holds 4")


def test_a_recording_shorter_than_a_frame(send, hear):
    assert_cause(hear(send("--modcod", "qpsk-1/2", frames=1)[:8 * 40000]), "no_whole_frame", "before a frame was whole")


def test_dummy_frames_alone(send, hear):
    samples = send("--modcod", "qpsk-1/2:short" + 12 * ",dummy", frames=13)
    assert_cause(hear(samples[8 * 2 * 9000:]), "dummy_frames", "only dummy frames")


@pytest.mark.parametrize(("sent", "esn0", "options", "fault", "words"), [
    ((), -1, (), "weak_signal", r"Es/N0 is -[01]\.\d dB, and qpsk wifi-648-1/2 needs about [12]\.\d dB"),
    ((), 12, ("--crc",), "frame_check", "fails its CRC-32"),
    (("--randomizer",), 12, (), "undecodable", "--randomizer"),
], ids=["weak", "no CRC", "randomised"])
def test_the_framed_waveform(send, hear, sent, esn0, options, fault, words):
    assert_cause(hear(send(*FRAMED, *sent, frames=20, esn0=esn0), *FRAMED, *options), fault, words)


@pytest.mark.parametrize("options", [SHORT_QPSK, FRAMED, ("--modcod", "qpsk-1/2:short,dummy,32apsk-8/9:short")])
def test_a_carrier_that_gives_packets_gets_no_line(send, hear, options):
    summary, lines = hear(send(*options, frames=30), *(FRAMED if options == FRAMED else ()))
    assert (lines, summary["fault"], summary["reason"]) == ([], None, None)


def test_frames_for_a_larger_dish_are_told_of_only_if_no_others_come(send, hear):
    schedule = ",".join(["qpsk-1/2:short"] + 12 * ["32apsk-8/9:short"])
    summary, lines = hear(send("--modcod", schedule, frames=52, esn0=8))
    assert (summary["frames_failed"], lines, summary["fault"]) == (48, [], None)
    schedule = ",".join(["qpsk-1/2:short"] + 160 * ["32apsk-8/9"])
    assert_cause(hear(send("--modcod", schedule, frames=161, esn0=8)), "weak_signal", "32APSK 8/9 normal needs")


def test_trouble_that_comes_and_goes_does_not_flood(send, hear):
    strong, weak = (np.frombuffer(send(*SHORT_QPSK, frames=100, esn0=esn0), np.complex64) for esn0 in (8, -2))
    frame = np.arange(len(strong)) // (len(strong) // 100)
    summary, lines = hear(np.where(frame % 10 == 0, strong, weak).tobytes())
    assert summary["frames_failed"] == 90
    assert ["too weak" in line for line in lines] == [True, False, True, False, True]
    assert "good packets" in lines[1]


@pytest.mark.parametrize("options", [SHORT_QPSK, FRAMED])
def test_a_warning_of_no_lock_is_followed_up(send, hear, options):
    noise = np.random.default_rng(1).standard_normal(2 * 2_600_000, np.float32) / 8
    summary, lines = hear(noise.tobytes() + send(*options, frames=20), *(FRAMED if options == FRAMED else ()))
    assert len(lines) == 2 and "no lock" in lines[0] and "locked on" in lines[1], lines
    assert summary["fault"] is None
