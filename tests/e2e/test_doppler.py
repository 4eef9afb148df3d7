"""Cold starts anywhere in a low orbit's pass, on both waveforms."""

import json

import numpy as np
import pytest
from framed_link import Outcome

OVERHEAD_HZ_PER_S_PER_GHZ = -358.7


class Link:
    def __init__(self, qcrx, folder):
        self.qcrx, self.folder, self.sent = qcrx, folder, b""

    def send(self, both, *options):
        """Returns the samples."""
        result = self.qcrx.run("tx", *both, *options, "--output", "-", "--sent", self.folder / "sent")
        self.sent = (self.folder / "sent").read_bytes()
        return np.frombuffer(result.stdout, np.complex64)

    def receive(self, both, samples, *options):
        result = self.qcrx.run("rx", *both, *options, "--input", "-", "--output", "-",
                               "--summary", self.folder / "summary", input=samples.astype(np.complex64).tobytes())
        return Outcome(self.sent, result.stdout, json.loads((self.folder / "summary").read_text()), result.stderr)


@pytest.fixture
def link(qcrx, tmp_path):
    return Link(qcrx, tmp_path)


def ccsds(root, preset, sample_rate_hz, message_bits=None):
    code = ["--code", f"ccsds-ar4ja-{message_bits}-1/2"] if message_bits else []
    return ["-c", root / "conf" / f"ccsds-{preset}.ini", "--sample-rate", sample_rate_hz, *code]


def noise_like(samples, n_samples):
    parts = np.random.default_rng(1).standard_normal(2 * n_samples, np.float32)
    return parts.view(np.complex64) * np.std(samples) / 2


@pytest.mark.parametrize("channel", ["leo:2.2:66e3:-10", "leo:2.2:33e3:-10"])
def test_another_transmitter_in_s_band(receive_through, channel):
    assert receive_through("qpsk-1/2", channel, 0.7, frames=5).lost == 0


@pytest.mark.parametrize(("modcod", "esn0_db", "baud", "sps", "orbit", "frontend"), [
    ("qpsk-1/4:pilots", -1.3, 33e3, 2, "8.4:10", "liquid"),
    ("qpsk-1/2", 2, 10e3, 2, "2.2:-5", "fast"),
    ("qpsk-1/2:short", 1.6, 33e3, 5, "2.2:-150", "liquid"),
    ("8psk-3/4", 8.9, 66e3, 6, "8.4:40", "fast"),
    ("16apsk-3/4:pilots,dummy,qpsk-3/4:short", 11.2, 10e3, 3.3, "0.437:0", "liquid"),
    ("32apsk-4/5", 14.6, 250e3, 2, "8.4:-20", "fast"),
])
def test_dvbs2_from_the_first_frame_to_the_last(link, modcod, esn0_db, baud, sps, orbit, frontend):
    rate = ["--sample-rate", sps * baud]
    samples = link.send(rate, "--symbol-rate", baud, "--modcod", modcod, "--frames", 6, "--esn0", esn0_db,
                        "--channel", f"leo:{orbit}")
    outcome = link.receive(rate, samples, "--frontend", frontend)
    assert outcome.received == outcome.sent != b""


@pytest.mark.parametrize("sense", [1, -1], ids=["upright", "inverted"])
@pytest.mark.parametrize("waveform", ["dvbs2", "framed"])
def test_the_drift_and_the_offset_are_reported(link, root, waveform, sense):
    both = ["--sample-rate", 100e3] if waveform == "dvbs2" else ccsds(root, "ar4ja-qpsk", 100e3)
    both += ["--symbol-rate", 33e3]
    samples = link.send(both, "--frames", 4 if waveform == "dvbs2" else 120, "--esn0", 5, "--channel", "leo:2.2:-1")
    outcome = link.receive(both, samples if sense > 0 else samples.conj())
    drift_hz_per_s = sense * 2.2 * OVERHEAD_HZ_PER_S_PER_GHZ
    last_middle_s = len(samples) / 100e3 - 1 - (0.5 if waveform == "dvbs2" else 0.02)
    assert outcome.received == outcome.sent
    assert outcome.summary["drift_hz_per_s"] == pytest.approx(drift_hz_per_s, rel=0.05)
    assert outcome.summary["cfo_hz"] == pytest.approx(drift_hz_per_s * last_middle_s, abs=20)


@pytest.mark.parametrize(("modulation", "esn0_db", "seed"), [("apsk16", 11, 1), ("apsk16", 11, 3), ("qam16", 14, 3)])
def test_the_lopsided_spectrum_of_bare_zeros_does_not_move_the_mixer(link, tmp_path, modulation, esn0_db, seed):
    both = ["--waveform", "framed", "--code", "wimax-2304-1/2", "--modulation", modulation,
            "--sample-rate", 200e3, "--symbol-rate", 50e3]
    (tmp_path / "zeros").write_bytes(bytes(8000))
    samples = link.send(both, "--input", tmp_path / "zeros", "--esn0", esn0_db, "--cfo", 0.01, "--seed", seed)
    outcome = link.receive(both, samples)
    assert outcome.received == outcome.sent != b""


def test_a_drift_that_the_data_feigns_is_given_up(link, tmp_path):
    both = ["--waveform", "framed", "--code", "ccsds-ar4ja-4096-1/2", "--modulation", "apsk16", "--randomizer",
            "--sample-rate", 38400, "--symbol-rate", 9600]
    (tmp_path / "ones").write_bytes(b"\xff" * 4000)
    samples = link.send(both, "--input", tmp_path / "ones", "--esn0", 10, "--cfo", -0.013, "--seed", 99, "--gap", 700)
    outcome = link.receive(both, samples)
    assert outcome.received == outcome.sent != b""


def test_dvbs2_that_starts_after_noise(link):
    rate = ["--sample-rate", 132e3]
    samples = link.send(rate, "--symbol-rate", 33e3, "--modcod", "qpsk-1/2", "--frames", 5, "--esn0", 2.5,
                        "--channel", "leo:2.2:-40")
    outcome = link.receive(rate, np.concatenate([noise_like(samples, 500_000), samples]))
    assert outcome.received == outcome.sent
    assert "as shifted by Doppler" in outcome.messages


@pytest.mark.parametrize("waveform", ["dvbs2", "framed"])
def test_a_carrier_is_found_again_after_a_long_fade(link, root, waveform):
    both = ["--sample-rate", 60e3] if waveform == "dvbs2" else ccsds(root, "ar4ja-qpsk", 60e3)
    both += ["--symbol-rate", 15e3]
    frames = ["--modcod", "qpsk-1/2:short", "--frames", 64] if waveform == "dvbs2" else ["--frames", 500]
    samples = link.send(both, *frames, "--esn0", 4, "--channel", "leo:2.2:-8").copy()
    first, end = len(samples) // 8, len(samples) * 3 // 4
    samples[first:end] = noise_like(samples, end - first)
    outcome = link.receive(both, samples)
    assert outcome.received.endswith(outcome.sent[-len(outcome.sent) // 8:])


def test_a_slow_carrier_beyond_any_orbit_is_only_named(link):
    rate = ["--sample-rate", 1e6]
    samples = link.send(rate, "--symbol-rate", 100e3, "--modcod", "qpsk-1/2:short", "--frames", 4,
                        "--esn0", 8, "--cfo", 3)
    outcome = link.receive(rate, samples)
    assert outcome.received == b""
    assert "no carrier at +0 Hz, but one of" in outcome.messages


@pytest.mark.parametrize("orbit", [[], ["--channel", "leo:2.2:-2"]])
def test_of_several_carriers_within_reach_only_one_that_drifts_is_taken(link, orbit):
    rate = ["--sample-rate", 300e3]
    options = ["--symbol-rate", 33e3, "--modcod", "qpsk-1/2:short", "--frames", 12]
    neighbour = link.send(rate, *options, "--cfo", -2, "--seed", 2)
    other = link.send(rate, *options, "--cfo", 2, "--esn0", 12, *orbit)
    count = min(len(neighbour), len(other))
    outcome = link.receive(rate, other[:count] + 0.6 * neighbour[:count])
    assert outcome.received == (outcome.sent if orbit else b"")


def test_a_weak_carrier_where_asked_comes_before_a_strong_one_within_reach(link):
    rate = ["--sample-rate", 200e3]
    options = ["--symbol-rate", 33e3, "--modcod", "qpsk-1/2:short", "--frames", 8]
    neighbour = link.send(rate, *options, "--cfo", 1.7, "--seed", 2)
    wanted = link.send(rate, *options, "--esn0", 2.5)
    n_samples = min(len(neighbour), len(wanted))
    outcome = link.receive(rate, wanted + 3 * np.pad(neighbour[:n_samples], (0, len(wanted) - n_samples)))
    assert outcome.received == outcome.sent


@pytest.mark.parametrize(("preset", "message_bits", "n_frames", "esn0_db", "baud", "sps", "orbit"), [
    ("ar4ja-bpsk", 1024, 40, -0.3, 33e3, 2, "2.2:-10"),
    ("ar4ja-qpsk", 1024, 60, 2.7, 10e3, 3, "2.2:5"),
    ("ar4ja-oqpsk", 1024, 60, 2.7, 33e3, 5, "2.2:-150"),
    ("ar4ja-bpsk", 16384, 4, -1, 33e3, 2, "8.4:0"),
    ("ar4ja-qpsk", 4096, 10, 2.2, 250e3, 2, "8.4:-30"),
    ("ar4ja-oqpsk", 16384, 5, 2, 33e3, 2, "2.2:20"),
    ("c2-qpsk", None, 12, 7.2, 10e3, 4, "0.437:-60"),
])
def test_ccsds_from_the_first_frame_to_the_last(link, root, preset, message_bits, n_frames, esn0_db, baud, sps, orbit):
    both = [*ccsds(root, preset, sps * baud, message_bits), "--symbol-rate", baud]
    outcome = link.receive(both, link.send(both, "--frames", n_frames, "--esn0", esn0_db, "--channel", f"leo:{orbit}"))
    assert outcome.received == outcome.sent != b""


def test_ccsds_at_a_rate_that_is_found(link, root):
    both = ccsds(root, "ar4ja-qpsk", 132e3, 16384)
    samples = link.send(both, "--symbol-rate", 33e3, "--frames", 6, "--esn0", 2, "--channel", "leo:8.4:-15")
    outcome = link.receive(both, samples, "--symbol-rate", "auto")
    assert outcome.received == outcome.sent != b""


def test_a_ccsds_stream_that_starts_later_is_joined(link, root):
    both = [*ccsds(root, "ar4ja-qpsk", 132e3), "--symbol-rate", 33e3]
    samples = link.send(both, "--frames", 40, "--esn0", 3, "--channel", "leo:2.2:-60")
    outcome = link.receive(both, np.concatenate([noise_like(samples, 100_000), samples]))
    assert outcome.sent.endswith(outcome.received)
    assert len(outcome.received) >= 30 * 128


def test_a_neighbour_does_not_draw_the_mixer_from_bursts(link, root):
    rates = ["--sample-rate", 200e3, "--symbol-rate", 33e3]
    neighbour = link.send(rates, "--modcod", "qpsk-1/2", "--rolloff", 0.35, "--frames", 3, "--cfo", 1.7)
    both = [*ccsds(root, "ar4ja-qpsk", 200e3), "--symbol-rate", 33e3]
    bursts = link.send(both, "--frames", 5, "--gap", 4000, "--esn0", 6)
    samples = neighbour.copy()
    samples[-len(bursts):] += bursts
    outcome = link.receive(both, samples)
    assert outcome.received == outcome.sent
