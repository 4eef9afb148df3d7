"""qcrx tx --channel, against the formulas of tests/tools/dvbs2-channel."""

import json

import numpy as np
import pytest
from scipy import signal

LEVEL = 0.25
DVBS2 = ("--modcod", "32apsk-4/5", "--frame", "short", "--frames", 22)
FRAMED = ("--waveform", "framed", "--code", "wifi-648-1/2", "--modulation", "oqpsk", "--frames", 100)


@pytest.fixture
def send(qcrx):
    """send(channel, *options) gives the samples, at unit power."""
    def run(channel, *options, sps=2, baud=1e6):
        sent = qcrx.run("tx", "--output", "-", "--channel", channel, "--symbol-rate", baud, "--sample-rate", sps * baud,
                        *options)
        return np.frombuffer(sent.stdout, np.complex64) / LEVEL

    return run


def error_db(samples, expected):
    """After the best real gain, and away from the ends, where the tool's transforms wrap round."""
    inner = slice(2000, min(len(samples), len(expected)) - 2000)
    samples, expected = samples[inner], expected[inner]
    error = samples - expected * np.vdot(expected, samples).real / np.vdot(expected, expected).real
    return 10 * np.log10(np.mean(np.abs(error) ** 2) / np.mean(np.abs(samples) ** 2))


@pytest.mark.parametrize("waveform", [DVBS2, FRAMED], ids=["dvbs2", "framed"])
@pytest.mark.parametrize(("channel", "baud", "most_db"), [
    ("tilt:3", 1e6, -55), ("gd:-1.5", 1e6, -55), ("echo:-10:1.5", 1e6, -55), ("echo:-6:-0.3+echo:-20:200.7", 1e6, -55),
    ("echo:-8:2.2:40", 1e6, -55), ("cw:10:0.13+cw:3:-0.41", 1e6, -45), ("twta:3", 1e6, -40), ("twta:0", 1e6, -40),
    ("gd:0.5+twta:2+echo:-12:3+cw:15:0.2", 1e6, -40), ("leo:2.2:66e3:-10", 66e3, -48),
    ("tilt:-2+leo:0.4:1e5:100", 1e5, -48),
])
def test_a_channel_is_the_tools(send, dvbs2_channel, waveform, channel, baud, most_db):
    sps = 4 if "twta" in channel else 2
    clean = send("clean", *waveform, sps=sps, baud=baud)
    expected = dvbs2_channel.through(clean[:len(clean) // 4 * 4], sps, channel, seed=1)
    samples = send(channel, *waveform, "--cfo", dvbs2_channel.CARRIER_OFFSET, baud=baud)
    if ":40" not in channel:  # Over less than many turns, an echo's power depends on its phase.
        assert dvbs2_channel.power(samples) == pytest.approx(1, abs=0.01)
    assert error_db(samples, expected) < most_db


@pytest.mark.parametrize("sps", [1.2, 3.7, 16])
def test_any_sample_rate_gives_the_same_echo(send, dvbs2_channel, sps):
    clean = send("clean", *DVBS2, sps=sps)
    expected = clean + dvbs2_channel.filtered(clean, sps, lambda f: 0.5j * np.exp(-2j * np.pi * f * 2.6))
    assert error_db(send("echo:-6.0206:2.6:0:90", *DVBS2, sps=sps), expected) < -50


def test_gaps_change_neither_the_back_off_nor_es(send):
    steady, bursts = (send("echo:-3:0.4+twta:2", *DVBS2, "--gap", gap)[200:6000] for gap in (0, 9000))
    assert np.abs(steady - bursts).max() < 0.02


@pytest.mark.parametrize(("mask", "baud"), [("typical", 33e3), ("typical", 2e6), ("critical", 2e6), ("critical", 30e6)])
def test_phase_noise_follows_the_mask(send, dvbs2_channel, mask, baud):
    clean, noisy = (send(channel, "--frames", 30, sps=1, baud=baud) for channel in ("clean", f"pn:{mask}"))
    phase = np.unwrap(np.angle(noisy / clean).astype(float))
    hz, density = signal.welch(phase, baud, nperseg=16384, window="blackman", return_onesided=False, detrend="linear")
    mask_db = np.interp(np.log10(np.maximum(np.abs(hz), 1)), np.log10(dvbs2_channel.MASK_HZ),
                        dvbs2_channel.MASK_DBC[mask])
    for first in 2 ** np.arange(4, 13):
        octave = slice(first, 2 * first)
        excess_db = 10 * np.log10(np.mean(density[octave] / 10 ** (mask_db[octave] / 10)))
        assert abs(excess_db) < 0.7, f"from {hz[first]} Hz"


def test_a_walk_is_phase_noise(send):
    assert np.array_equal(send("walk:+3+walk:.4e+1", *DVBS2), send("clean", *DVBS2, "--phase-noise", 5))


def test_a_step_may_give_the_symbol_rate_and_come_from_a_file(qcrx, send, tmp_path):
    (tmp_path / "tx.ini").write_text("[tx]\nchannel = pn:typical:333k + leo:2.2:-10\n")
    qcrx.run("tx", "-c", tmp_path / "tx.ini", "--output", tmp_path / "sent.sigmf-data", *DVBS2)
    assert json.loads((tmp_path / "sent.sigmf-meta").read_text())["global"]["core:sample_rate"] == 666e3
    assert np.array_equal(np.fromfile(tmp_path / "sent.sigmf-data", np.complex64) / LEVEL,
                          send("pn:typical+leo:2.2:-10", *DVBS2, baud=333e3))


@pytest.mark.smoke
@pytest.mark.parametrize(("options", "words"), [
    ("eco:-10:1", "'eco:-10:1': a step is clean, echo"),
    ("tilt:1+echo:-10", "'echo:-10': it is written echo:DB:SYMBOLS"),
    ("gd:1:2", "'gd:1:2': it is written gd:SYMBOLS"),
    ("tilt:1+", "'': a step is"),
    ("echo:10:1", "'echo:10:1': DB must be from -100 to 0"),
    ("twta:nan", "'twta:nan'"),
    ("cw:10:", "'cw:10:'"),
    ("pn:bad", "typical or critical"),
    ("leo:2:0+leo:2:0", "at most one orbit"),
    ("pn:typical:1M+leo:2:2M:0", "the same in every step"),
    ("+".join(["tilt:1"] * 17), "at most 16 steps"),
    ("pn:typical:2M --symbol-rate 1M", "names 2000000 baud, but --symbol-rate is 1000000"),
    ("cw:10:1.2", "the samples reach 1"),
    ("leo:12:33k:-200", "raise --sample-rate"),
    ("echo:-3:1 --sample-rate 1M --symbol-rate 1M", "one sample a symbol"),
    ("echo:-3:1:5 --seamless", "turning echo"),
    ("echo:0:0:0:180", "cancels the whole signal"),
])
def test_names_the_step_and_the_rule(qcrx, options, words):
    assert words in qcrx.error("tx", "--output", "-", "--channel", *options.split())
