"""GNU Radio's transmitter, through GNU Radio's ZeroMQ sink, into `qcrx rx`: every packet must arrive.

A few MODCODs run by default, and all 28 at both sample rates if QCRX_THOROUGH is set.
"""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("numpy")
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
def test_the_sensitivity_table_shows_a_miss(qcrx, tmp_path):
    options = ["--modcod", "8psk-3/4", "--condition", "short", "--transmissions", tmp_path]
    assert sensitivity(qcrx, *options, "--prepare").returncode == 0
    assert sensitivity(qcrx, *options).returncode == 0
    run = sensitivity(qcrx, *options, "--shift=-2")
    assert run.returncode == 1
    assert run.stdout.count("**fails**") == 2
