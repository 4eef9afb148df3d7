"""tests/tools/dvbs2-channel, on which the tests of real channels rest."""

import numpy as np
import pytest


def test_lost_packets_are_counted(receive_through):
    assert receive_through("qpsk-1/2:short", "clean", 3).lost == 0
    weak = receive_through("qpsk-1/2:short", "clean", -3)
    assert weak.lost == weak.score["sent"] > 0


def test_tones_add_up(dvbs2_channel):
    carrier = np.ones(4000, np.complex64)
    lines = np.abs(np.fft.fft(dvbs2_channel.through(carrier, 2, "cw:20:0.1+cw:6:-0.3", seed=1))) / len(carrier)
    assert lines[[40, 240, -560]] == pytest.approx([1, 0.1, 0.501], abs=1e-3)


def test_an_echo_turns(dvbs2_channel):
    echo = dvbs2_channel.add_echo(np.ones(2000), 2, 1000, -20, 1.5, 0.5) - 1
    assert echo[[0, 1000]] == pytest.approx(0.1 * np.exp(1j * np.radians([45, 135])))
