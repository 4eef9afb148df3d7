"""GNU Radio's DVB-S2, with pilots and 2 dB above the ideal, through what radios and the sky do to it.

One mode runs by default. With QCRX_THOROUGH set, four do, for longer and on both front ends.
"""

import json
import os
import select
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

np = pytest.importorskip("numpy")

if os.environ.get("QCRX_THOROUGH"):
    MODES = {"qpsk-1/4": -0.35, "8psk-3/5": 7.5, "16apsk-3/4": 12.21, "32apsk-9/10": 18.05}
    N_FRAMES, FRONTENDS = 40, ("liquid", "fast")
else:
    MODES, N_FRAMES, FRONTENDS = {"16apsk-3/4": 12.21}, 14, ("auto",)
HIT = N_FRAMES - 5  # The frame at which an accident begins.


@pytest.fixture
def frontends(qcrx):
    return FRONTENDS + (("gpu",) if qcrx.run("devices", "--json").stdout else ())


@pytest.fixture(params=MODES)
def transmit(request, make_signal):
    """transmit(*options) is a signal at 1 Mbaud."""
    def make(*options, sps=2):
        return make_signal("--modcod", request.param, "--pilots", f"--esn0={MODES[request.param]}", "--cfo", 0.05,
                           "--sco", 20, "--frames", N_FRAMES, "--sps", sps, "--sample-rate", sps * 1e6, *options)

    return make


FAULTS = {
    "drift": ["--cfo-rate", 5000],
    "clock": ["--sco=-100"],
    "phase noise": ["--phase-noise", 0.4],
    "dc": ["--dc", 0.3, 0.3],
    "imbalance": ["--iq-imbalance", 1, 5],
    "quiet": ["--gain=-48", "--datatype", "ci16_le"],
    "clipped": ["--gain", 5, "--datatype", "ci16_le"],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_costs_nothing(receive, frontends, transmit, fault):
    for frontend in frontends:
        got = receive(transmit(*FAULTS[fault]), "--frontend", frontend)
        assert got.is_whole, got


def test_equal_neighbours_cost_nothing(receive, frontends, transmit):
    signal = transmit(sps=4)
    samples = np.fromfile(signal.data, np.complex64)
    level = json.loads(signal.meta.read_text())["global"]["truth:amplitude"]
    neighbour = np.fromfile(transmit("--esn0", 100, "--seed", 2, "--cfo", 0, sps=4).data, np.complex64)
    neighbour = np.resize(neighbour * level / np.std(neighbour), len(samples))
    for centre, delay in ((0.05 - 1.2, 0), (0.05 + 1.2, 12345)):
        samples = samples + np.roll(neighbour, delay) * np.exp(2j * np.pi * centre / 4 * np.arange(len(samples)))
    for frontend in frontends:
        got = receive(signal, "--frontend", frontend, samples=samples)
        assert got.is_whole, got


def scaled(gain):
    return lambda samples, first, end: np.concatenate((samples[:first], samples[first:] * gain))


def overwritten(value):
    return lambda samples, first, end: np.concatenate((samples[:first], np.full(end - first, value), samples[end:]))


def faded(samples, first, end):
    noise = np.random.default_rng(1).standard_normal(2 * (end - first)).view(complex) * np.std(samples) / 2
    return np.concatenate((samples[:first], noise, samples[end:]))


def cut(samples, first, end):
    return np.concatenate((samples[:first], samples[end:]))


# What happens, from and to how many frames after HIT, and whether lock is lost.
ACCIDENTS = {
    "20 dB up": (scaled(10), 0.4, 0.4, False),
    "20 dB down": (scaled(0.1), 0.4, 0.4, False),
    "NaN": (overwritten(np.nan), 0.3, 0.7, False),
    "Inf": (overwritten(np.inf), 0.99, 1.01, False),
    "silence": (overwritten(0), 0.2, 2.7, True),
    "fade": (faded, 0.5, 2.5, True),
    "short gap": (cut, 0.5, 0.51, True),
    "long gap": (cut, 0.3, 1.9, True),
}


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_an_accident_costs_only_the_frames_it_touches(receive, frontends, transmit, tmp_path, accident):
    spoil, start, stop, loses_lock = ACCIDENTS[accident]
    signal = transmit()
    frames = json.loads(signal.meta.read_text())["annotations"]
    first, end = (frames[HIT]["core:sample_start"] + int(at * frames[HIT]["core:sample_count"]) for at in (start, stop))
    sent = signal.ts.read_bytes()
    before = sent[:frames[HIT]["truth:first_ts_byte"] // 188 * 188]
    after = sent[-(-frames[HIT + int(stop) + 1]["truth:first_ts_byte"] // 188) * 188:]
    for frontend in frontends:
        got = receive(signal, "--frontend", frontend, samples=spoil(np.fromfile(signal.data, np.complex64), first, end))
        received = (tmp_path / "received.ts").read_bytes()
        assert (received.startswith(before), received.endswith(after), got.score["corrupt"]) == (True, True, 0), got
        assert got.summary["sync_losses"] == loses_lock


def test_packets_wait_for_no_more_than_2048_symbols(qcrx, make_signal):
    """That is 6 ms at 333 kbaud. The input pauses there, so a receiver that wants more never answers."""
    signal = make_signal("--modcod", "32apsk-3/4", "--frame", "short", "--pilots", "--esn0", 16, "--frames", 70,
                         "--sample-rate", 666e3, "--cfo", 0.05, "--sco", 20)
    frames = json.loads(signal.meta.read_text())["annotations"]
    samples, sent = np.fromfile(signal.data, np.complex64), signal.ts.read_bytes()
    receiver = qcrx.start("rx", "--input", "-", "--format", "cf32", "--sample-rate", "666k", "--output", "-",
                          stdin=subprocess.PIPE, bufsize=0)
    n_written, received = 0, b""
    with ThreadPoolExecutor() as pool:
        for following in frames[50:]:
            end = following["core:sample_start"] + 2 * 2048
            writing = pool.submit(receiver.stdin.write, samples[n_written:end].tobytes())
            n_written = end
            while len(received) < following["truth:first_ts_byte"] // 188 * 188:
                assert select.select([receiver.stdout], [], [], 60)[0], f"nothing by sample {end}"
                received += receiver.stdout.read(1 << 16)
            writing.result()
    assert sent.startswith(received)
