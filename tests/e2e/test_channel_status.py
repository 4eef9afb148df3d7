"""The status reports the channel that qcrx tx applied."""

import os
import pty
import re
import subprocess

import numpy as np
import pytest
from rx_helpers import read_exactly

PLACES = (np.arange(32) + 0.5) / 32 - 0.5
INSIDE = np.abs(PLACES) < 0.4  # Beyond that, a symbol-spaced response mixes the carrier's two edges.


@pytest.fixture
def send(qcrx):
    def run(channel, modcod="8psk-3/4:pilots", esn0_db=13, *options):
        return qcrx.run("tx", "--output", "-", "--modcod", modcod, "--channel", channel, "--esn0", esn0_db,
                        "--cfo", 0.02, "--frames", 4, *options).stdout

    return run


@pytest.fixture
def summarise(qcrx):
    def run(samples, *options, sample_rate="2M"):
        return qcrx.json("rx", "--input", "-", "--output", os.devnull, "--sample-rate", sample_rate, "--summary", "-",
                         *options, input=samples)[0]

    return run


def mirrored(samples):
    return np.frombuffer(samples, np.complex64).conj().tobytes()


def assert_same_shape(reported, expected, tolerance):
    error = (np.array(reported) - expected)[INSIDE]
    assert np.abs(error - error.mean()).max() < tolerance


@pytest.mark.smoke
def test_nothing_is_known_without_a_signal(summarise):
    summary = summarise(bytes(8000))
    for key in ("drift_hz_per_s", "phase_noise_deg", "compression_db", "am_pm_deg", "tones", "isi_db",
                "response_gain_db", "response_delay_symbols"):
        assert summary[key] is None, key


@pytest.mark.parametrize("esn0_db", [7, 25])
@pytest.mark.parametrize("preset", ["ccsds-ar4ja-bpsk", "ccsds-ar4ja-qpsk", "wimax-16qam"])
def test_an_idle_link_shows_no_tones_or_echoes(qcrx, summarise, root, preset, esn0_db):
    link = ("-c", root / "conf" / f"{preset}.ini", "--symbol-rate", "1M")
    samples = qcrx.run("tx", *link, "--input", "-", "--output", "-", "--esn0", esn0_db, input=bytes(1152)).stdout
    summary = summarise(samples, *link)
    assert summary["packets"] > 0
    assert not summary["tones"] and summary["isi_db"] is None


def test_a_clean_channel_shows_nothing(send, summarise):
    summary = summarise(send("clean", "32apsk-4/5:pilots", 16))
    assert summary["tones"] == [] and summary["isi_db"] < -28
    assert abs(summary["compression_db"]) < 0.2 and abs(summary["am_pm_deg"]) < 1
    assert_same_shape(summary["response_gain_db"], 0, 0.3)
    assert_same_shape(summary["response_delay_symbols"], 0, 0.1)


@pytest.mark.parametrize("sign", [1, -1], ids=["upright", "mirrored"])
@pytest.mark.parametrize(("channel", "response"), [
    ("tilt:4", lambda f: 10 ** (4 * f / 20)),
    ("gd:1", lambda f: np.exp(-2j * np.pi * 4 * f ** 3 / 3)),
    ("echo:-12:2:0:90", lambda f: 1 + 0.251j * np.exp(-2j * np.pi * f * 2)),
], ids=["tilt", "gd", "echo"])
def test_the_response(send, summarise, channel, response, sign):
    samples = send(channel)
    summary = summarise(samples if sign > 0 else mirrored(samples))
    f, step = sign * PLACES, 1e-4
    assert_same_shape(summary["response_gain_db"], 20 * np.log10(np.abs(response(f))), 0.5)
    assert_same_shape(summary["response_delay_symbols"],
                      -np.angle(response(f + step) / response(f)) / (2 * np.pi * step), 0.2)
    if channel.startswith("echo"):
        assert summary["isi_db"] == pytest.approx(-12, abs=1)


@pytest.mark.parametrize("sign", [1, -1], ids=["upright", "mirrored"])
def test_tones(send, summarise, sign):
    samples = send("cw:22:-0.3+cw:16:0.13")
    tones = summarise(samples if sign > 0 else mirrored(samples))["tones"]
    assert [tone["offset_hz"] for tone in tones] == pytest.approx([sign * 130e3, sign * -300e3], abs=500)
    assert [tone["level_db"] for tone in tones] == pytest.approx([-16, -22], abs=1)


def test_the_framed_waveform_reports_its_channel_too(qcrx, summarise, root):
    link = ("-c", root / "conf" / "ccsds-c2-qpsk.ini")
    samples = qcrx.run("tx", "--output", "-", *link, "--frames", 6, "--esn0", 12,
                       "--channel", "echo:-12:2+cw:18:-0.2+walk:0.5").stdout
    summary = summarise(samples, *link, "--symbol-rate", "1M")
    assert summary["isi_db"] == pytest.approx(-12, abs=1.5)
    assert summary["tones"] == [{"offset_hz": pytest.approx(-200e3, abs=500), "level_db": pytest.approx(-18, abs=1.5)}]
    assert summary["phase_noise_deg"] == pytest.approx(0.5, rel=0.4)


def test_compression(send, summarise):
    """Against the rings' centres in the noiseless signal, at the times of the symbols."""
    def symbols(channel):
        samples = np.frombuffer(send(channel, "16apsk-3/4", 200, "--cfo", 0), np.complex64)[:100000]
        f = np.abs(np.fft.fftfreq(len(samples), 0.5))
        matched = np.fft.fft(samples) * np.cos(np.pi / 2 * np.clip((f - 0.4) / 0.2, 0, 1))
        fine = np.fft.ifft(np.insert(matched, len(f) // 2, np.zeros(7 * len(f))))
        return fine.reshape(-1, 16)

    clean, squeezed = symbols("clean"), symbols("twta:2")
    peak = np.argmax(np.mean(np.abs(clean) ** 2, axis=0))
    clean, squeezed = clean[100:, peak], squeezed[100:, peak]
    is_outer = np.abs(clean) > 0.75 * clean.std()
    outer, inner = (np.vdot(clean[ring], squeezed[ring]) / np.vdot(clean[ring], clean[ring])
                    for ring in (is_outer, ~is_outer))

    summary = summarise(send("twta:2", "16apsk-3/4:pilots", 15))
    assert summary["compression_db"] == pytest.approx(20 * np.log10(abs(inner / outer)), abs=0.5)
    assert summary["am_pm_deg"] == pytest.approx(np.angle(outer / inner, deg=True), abs=2)


@pytest.mark.parametrize(("modcod", "step_deg"), [
    ("qpsk-1/2:pilots", 2.5), ("qpsk-1/2:pilots", 1), ("8psk-3/4:pilots", 0.3), ("qpsk-1/2", 0)])
def test_phase_noise(send, summarise, modcod, step_deg):
    summary = summarise(send(f"walk:{step_deg}", modcod, 12))
    assert summary["phase_noise_deg"] == pytest.approx(step_deg, rel=0.2, abs=0.1)


@pytest.mark.parametrize("frames", [3, 8, 30])
@pytest.mark.parametrize("channel", ["walk:0.8", "pn:typical"])
def test_phase_noise_is_no_drift(qcrx, summarise, channel, frames):
    samples = qcrx.run("tx", "--output", "-", "--modcod", "8psk-3/4", "--frames", frames, "--esn0", 20,
                       "--channel", channel).stdout
    assert not summarise(samples)["drift_hz_per_s"]


def orbit_drift_hz_per_s(carrier_hz, time_s):
    angle = np.sqrt(3.986e14 / 6871e3 ** 3) * (time_s + np.arange(-1, 2))
    return -carrier_hz / 299792458 * np.diff(np.abs(6871e3 * np.exp(1j * angle) - 6371e3), 2)[0]


@pytest.mark.parametrize("sign", [1, -1], ids=["upright", "mirrored"])
@pytest.mark.parametrize(("ghz", "baud", "start_s"), [(2.2, 66e3, -10), (0.145, 100e3, 40), (0, 100e3, 0)])
@pytest.mark.parametrize("waveform", ["dvbs2", "framed"])
def test_drift(qcrx, summarise, root, waveform, ghz, baud, start_s, sign):
    link = ("-c", root / "conf" / "ccsds-ar4ja-qpsk.ini") if waveform == "framed" else ()
    frames = ("--frames", 160) if link else ("--modcod", "qpsk-1/2:pilots:short", "--frames", 20)
    samples = qcrx.run("tx", "--output", "-", *link, *frames, "--esn0", 6,
                       "--channel", f"leo:{ghz}:{baud}:{start_s}").stdout
    summary = summarise(samples if sign > 0 else mirrored(samples), *link, "--symbol-rate", baud, sample_rate=2 * baud)
    assert summary["drift_hz_per_s"] == pytest.approx(sign * orbit_drift_hz_per_s(ghz * 1e9, start_s + 1),
                                                      rel=0.03, abs=1)


@pytest.mark.parametrize(("channel", "told"), [
    ("clean", ""), ("echo:-12:2+cw:18:0.13", r"ISI -1\d dB, a tone of -\d+ dB at \+1\d\d\.\d kHz")])
def test_a_terminal_is_told_what_matters(qcrx, send, channel, told):
    screen, device = pty.openpty()
    with open(screen, "rb", buffering=0) as screen_file, open(device, "wb") as device_file:
        rx = qcrx.start("rx", "--input", "-", "--output", os.devnull, "--sample-rate", "2M", stdin=subprocess.PIPE,
                        stderr=device_file, env=os.environ | {"TERM": "xterm"})
        rx.communicate(send(channel), timeout=300)
        shown = b""
        while b" packets" not in shown:
            shown += read_exactly(screen_file, 1)
    assert re.fullmatch(told, "".join(re.findall(r"qcrx: channel: (.*)\r", shown.decode())))
