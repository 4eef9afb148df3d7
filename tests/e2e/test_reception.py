"""GNU Radio's transmitter, through GNU Radio's ZeroMQ sink, into `qcrx rx`: every packet must arrive.

A few MODCODs run by default, and all 28 at both sample rates if QCRX_THOROUGH is set.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

np = pytest.importorskip("numpy")
SENSITIVITY = Path(__file__).resolve().parents[2] / "scripts" / "sensitivity"
IDEAL_ESN0_DB = runpy.run_path(str(SENSITIVITY))["IDEAL_ESN0_DB"]

CASES = [("qpsk-1/4", 2), ("8psk-3/5", 2.4), ("16apsk-3/4", 2), ("32apsk-9/10", 2.4)]
if os.environ.get("QCRX_THOROUGH"):
    CASES = [(modcod, sps) for modcod in IDEAL_ESN0_DB for sps in (2, 2.4)]


@pytest.mark.parametrize(("modcod", "sps"), CASES)
def test_every_packet_arrives_over_zeromq(qcrx, make_signal, zmq_play, ts_score, tmp_path, modcod, sps):
    n_frames, esn0_db = 12, IDEAL_ESN0_DB[modcod] + 2
    signal = make_signal("--modcod", modcod, "--pilots", f"--esn0={esn0_db}", "--cfo", 0.05, "--sco", 20,
                         "--sps", sps, "--sample-rate", sps * 1e6, "--frames", n_frames)
    _, address = zmq_play(signal)
    qcrx.run("rx", "--input", f"zmq+pull://{address}", "--sample-rate", sps * 1e6, "--idle-exit", 1,
             "--output", tmp_path / "out.ts", "--summary", tmp_path / "summary.json")

    score = ts_score(signal.ts, tmp_path / "out.ts")
    assert score["correct"] == score["received"] == score["sent"], score
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["frames"], summary["frames_failed"]) == (n_frames, 0)
    assert summary["esn0_db"] == pytest.approx(esn0_db, abs=0.3)
    assert summary["cfo_hz"] == pytest.approx(50e3, abs=20)


def sensitivity(qcrx, *options):
    return subprocess.run([sys.executable, SENSITIVITY, "--qcrx", " ".join(qcrx.command), "--frames", "4",
                           "--seed", "1", *options], capture_output=True, text=True, check=False)


@pytest.mark.usefixtures("gnuradio")
def test_the_hardest_modes_decode_at_the_documented_margins(qcrx):
    run = sensitivity(qcrx, "--modcod", "qpsk-1/4", "8psk-3/5", "32apsk-3/4")
    assert run.returncode == 0, run.stdout + run.stderr
    assert "0 of 18 runs lost packets" in run.stdout


@pytest.mark.usefixtures("gnuradio")
def test_dvbs2x_decodes_at_the_documented_margins(qcrx):
    run = sensitivity(qcrx, "--quick", "--modcod", "qpsk-11/45:short", "16apsk-26/45", "256apsk-3/4")
    assert run.returncode == 0, run.stdout + run.stderr
    assert "0 of 8 runs lost packets" in run.stdout


@pytest.mark.usefixtures("gnuradio")
def test_the_sensitivity_table_shows_a_miss(qcrx, tmp_path):
    options = ["--modcod", "8psk-3/4", "--condition", "short", "--transmissions", tmp_path]
    assert sensitivity(qcrx, *options, "--prepare").returncode == 0
    assert sensitivity(qcrx, *options).returncode == 0
    run = sensitivity(qcrx, *options, "--shift=-2")
    assert run.returncode == 1
    assert run.stdout.count("**fails**") == 2


@pytest.mark.usefixtures("gnuradio")
def test_the_search_ends_one_step_above_a_loss(qcrx, tmp_path):
    log = tmp_path / "log"
    options = ["--search", "--modcod", "8psk-3/4", "--condition", "short", "--seed", "1", "2", "--log", log]
    run = sensitivity(qcrx, *options)
    assert run.returncode == 0, run.stdout + run.stderr
    found = [float(text) for text in run.stdout.splitlines()[2].split("|")[3:5]]
    outcomes = [json.loads(line) for line in log.read_text().splitlines()]
    for pilots, esn0_db in zip((True, False), found):
        def losses(at_db, pilots=pilots):
            return [outcome["score"]["sent"] - outcome["score"]["correct"] for outcome in outcomes
                    if outcome["cell"]["pilots"] == pilots and outcome["esn0_db"] == pytest.approx(at_db)]

        assert esn0_db == pytest.approx(IDEAL_ESN0_DB["8psk-3/4"], abs=0.5)
        assert losses(esn0_db) == [0, 0]
        assert any(losses(esn0_db - 0.05))


@pytest.mark.usefixtures("gnuradio")
def test_the_scripts_noise_is_that_of_dvbs2_signal(make_signal, tmp_path):
    script = runpy.run_path(str(SENSITIVITY))
    options = argparse.Namespace(transmissions=None, frames=4)
    with mock.patch("sys.argv"):
        recording = script["Recording"](options, tmp_path, script["Cell"]("8psk-3/4", "phase-noise", True), 2)
    recording.write(8.5)
    signal = make_signal("--modcod", "8psk-3/4", "--pilots", "--frames", 4, "--esn0", 8.5, "--cfo", 0.05, "--sco", 20,
                         "--phase-noise", 0.2, "--seed", 2)
    ours, theirs = (np.fromfile(path, np.complex64) for path in (f"{recording.name}.sigmf-data", signal.data))
    np.testing.assert_allclose(ours, theirs, atol=1e-6)
