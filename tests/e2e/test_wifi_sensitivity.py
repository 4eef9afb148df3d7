"""The whole Wi-Fi receiver in noise: a few points of scripts/wifi-sensitivity, and one with numpy's noise."""

import json
import os
import shlex
import subprocess

import numpy as np
import pytest
from wifi_pcap import mpdus


def test_thresholds_are_near_a_perfect_receivers(qcrx, root):
    modes = ["ht20-0", "vht20-4", "vht40-7", "vht80-9"]
    result = subprocess.run([root / "scripts" / "wifi-sensitivity", *modes, "--frames", "30"], capture_output=True,
                            env=os.environ | {"QCRX": shlex.join(qcrx.command)}, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert [-1.5 < json.loads(line)["loss_db"] < 0.5 for line in result.stdout.splitlines()] == [True] * len(modes)


@pytest.mark.parametrize(("echo", "tone", "esn0_db"), [(0, 0, 11.9), (0.9, 0, 21), (0, 0.3, 14)])
def test_mcs_4_loses_nothing_in_an_independent_channel(qcrx, tmp_path, echo, tone, esn0_db):
    signal, air, sent = ("--waveform", "wifi", "--sample-rate", "20M"), tmp_path / "air.cf32", tmp_path / "sent.pcap"
    qcrx.run("tx", *signal, "--modcod", "vht20-4", "--mpdu-bytes", 1458, "--frames", 40, "--sco", -40,
             "--output", air, "--sent", sent)
    samples = np.convolve(np.fromfile(air, np.complex64), [1, 0, 0, echo])
    envelope = np.convolve(np.abs(samples), np.ones(16), "same")
    samples /= np.sqrt(np.mean(np.abs(samples[envelope > 0.2 * envelope.mean()]) ** 2))
    times_s = np.arange(len(samples)) / 20e6
    samples = samples * np.exp(2j * np.pi * 232e3 * times_s) + tone * np.exp(2j * np.pi * 2.26e6 * times_s)
    noise_power = 64 / 56 * 10 ** (-esn0_db / 10)  # 56 of the 64 tones are in use.
    samples += np.sqrt(noise_power / 2) * np.random.default_rng(1).standard_normal(2 * len(samples)).view(complex)
    samples.astype(np.complex64).tofile(air)
    assert mpdus(qcrx.run("rx", *signal, "--input", air, "--output", "-").stdout) == mpdus(sent.read_bytes())
